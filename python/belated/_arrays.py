"""Anything array-like as doubles, row for row with its frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from belated.errors import DataError


def is_absent(value: object) -> bool:
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def require_aligned(frame: Any, other: Any, name: str) -> None:
    """Refuses pandas objects that are to be matched by row, but whose indexes say otherwise."""
    ours: Any = getattr(frame, "index", None)
    theirs = getattr(other, "index", None)
    if hasattr(ours, "equals") and hasattr(theirs, "equals") and not ours.equals(theirs):
        raise DataError(
            f"{name} has another index than the rows that it goes with; align it, or pass "
            f"{name}.to_numpy()"
        )


def doubles(values: Any, name: str) -> NDArray[np.float64]:
    """An aligned array in row order, with NaN for None, NA and masked entries."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(np.float64), np.nan)
        elif array.dtype.kind == "O":
            cells = [np.nan if is_absent(it) else it for it in array.flat]
            array = np.array(cells, dtype=np.float64).reshape(array.shape)
        return np.require(array, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"the {name} must be real numbers: {error}") from None
