"""Seats whose program speaks the Agent Client Protocol (ACP).

A program runs in an empty folder with its own tools turned off, and reads the project through our tools, so all that
it sees has passed the gate. Each maker's driver is a subclass of `AcpDriver` that says how to start its program, which
model the user chose, and how to tell that a reply was cut short.

    driver.py       a seat's life: start the program, confirm the model, send prompts
    link.py         JSON-RPC with the program
    selectors.py    the model and effort that a session offers
    turn.py         gathers one prompt's updates into a reply
    permissions.py  answers a program that asks before it uses a tool
    server.py       offers our tools to the program, from a process that the program starts
    log.py          follows a file to which a program appends JSON lines
"""
