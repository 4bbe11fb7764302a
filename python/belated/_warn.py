"""The core's warnings, as Python's."""

import warnings
from collections.abc import Iterable

from belated.errors import BelatedWarning


def warn_caller(messages: Iterable[str]) -> None:
    """Issues each message at the line that called the function that calls this."""
    for message in messages:
        warnings.warn(message, BelatedWarning, stacklevel=3)
