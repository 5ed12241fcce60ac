"""Failures that keep a seat from starting, with the cause and the fix apart, as `doctor` shows them."""

from ...errors import SeatError


class Obstacle(SeatError):
    """`cause` has no full stop, and `fix` is whole sentences."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}. {fix}".strip())
        self.cause = cause
        self.fix = fix


class NotLoggedIn(Obstacle):
    """There is no login, or it no longer works."""
