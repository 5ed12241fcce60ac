"""Runs a seat's commands on a copy of the project, inside bubblewrap. A command never runs in any other way.

workspace.py     one seat's folder, and its turns
commands.py      puts the rest together, and answers the model
copies.py        what the gate lets through, masked, as a repository of one commit
dependencies.py  the project's installed packages
toolchains.py    the folders of Python, Node, Rust and Go
bubblewrap.py    the system's programs, the command line and the probe
bounds.py        watches a command, and ends it
"""

from .bubblewrap import obstacle
from .commands import project_in
from .workspace import Workspace

__all__ = ["Workspace", "obstacle", "project_in"]
