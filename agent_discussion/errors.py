"""What can go wrong. Each message names the cause and the fix, and each class has its exit code."""


class DiscussionError(Exception):
    """The base of every error that this package raises on purpose."""

    exit_code = 5


class InputError(DiscussionError):
    """Bad usage or input."""

    exit_code = 2


class NotADiscussion(InputError):
    """Someone's notes, or any other file that must not be written to."""


class Refused(DiscussionError):
    """The rules do not allow this now. Nothing was written."""

    exit_code = 3


class StorageError(DiscussionError):
    """The file could not be read, locked or written."""


class BudgetSpent(DiscussionError):
    """The run has paused before a further call, or a further request of one."""


class SeatError(DiscussionError):
    """A seat gave no reply. A `passing` failure is worth another try, after `retry_after` seconds if that is known."""

    def __init__(self, message: str, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after
