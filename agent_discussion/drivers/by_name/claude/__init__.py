"""Claude."""

from .driver import Claude

__all__ = ["DRIVER", "Claude"]

DRIVER = Claude
