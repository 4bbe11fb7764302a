"""Anything array-like as doubles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from belated.errors import DataError


def doubles(values: Any, name: str) -> NDArray[np.float64]:
    """An aligned array in row order, with NaN for None and for masked entries."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(np.float64), np.nan)
        return np.require(array, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"the {name} must be real numbers: {error}") from None
