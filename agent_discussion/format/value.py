"""The base of every plain value that the package hands out."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Frozen, comparable, and equal to its own JSON read back."""

    # Building validators on first use keeps them out of every command's start-up.
    model_config = ConfigDict(frozen=True, defer_build=True)
