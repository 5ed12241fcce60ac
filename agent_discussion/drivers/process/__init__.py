"""The programs that we start, and how they end.

A maker's program may be renewing its login at any moment. If it is killed before it has saved the new token, the user
is logged out. So a program is ended in stages, and a small process of ours, the guard, sees the stages through. Nobody
waits for them, and they happen even if we are killed.

    program.py      the base of the drivers that start a maker's program once, and keep the conversation in it
    settings.py     reads such a program's settings files
    child.py        a running program, with its pipes
    launch.py       starts it in a group of its own, with `windows.py` for what Windows needs
    guard_link.py   says when each stage comes, and starts the guard
    guard.py        the guard's program
"""
