"""Codex, through its app server.

Codex reads with a shell, in a sandbox that leaves system folders open and cannot start in many containers. So a seat
gets no execution environment at all, runs in an empty folder, and reads the project through our own tools.

    driver.py     the process, and the JSON-RPC that it speaks
    settings.py   what a seat is run with, and what it keeps of the user's configuration
"""

from .driver import Codex

DRIVER = Codex
