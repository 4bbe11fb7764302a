"""What belated raises. A call that is refused changes nothing."""


class BelatedError(Exception):
    """The base of all of belated's exceptions."""


class DataError(BelatedError, ValueError):
    """Something is wrong with a frame or an array.

    Attributes:
        table: "forecasts" or "actuals", where a frame is at fault.
        position: The row, counted from 0 as by `iloc`, if one is at fault.
        column: The column's name, if one is at fault.
    """

    def __init__(
        self,
        message: str,
        table: str | None = None,
        position: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(message)
        self.table = table
        self.position = position
        self.column = column


class OptionError(BelatedError, ValueError):
    """An option is unknown, is out of range, or contradicts another."""


class StateError(BelatedError):
    """Saved state is damaged, is of another version, or does not fit this job."""


class TicketError(BelatedError, LookupError):
    """A ticket's round was answered or closed already, or was played by another learner."""


class BelatedWarning(UserWarning):
    """The result stands, but something about the input should probably change."""
