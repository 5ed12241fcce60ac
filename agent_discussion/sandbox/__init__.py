"""Runs a seat's commands on a copy of the project, inside bubblewrap. A command never runs in any other way."""

from .bubblewrap import obstacle

__all__ = ["obstacle"]
