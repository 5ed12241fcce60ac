"""Codex."""

from .driver import Codex

__all__ = ["DRIVER", "Codex"]

DRIVER = Codex
