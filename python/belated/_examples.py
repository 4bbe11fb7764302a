"""The caller's examples in the forms that Rust reads: a dict, a table or compressed rows."""

import sys
from collections.abc import Mapping
from typing import Any

from belated._frames import wrap
from belated._native import Options, Table
from belated.errors import DataError


def as_dict(x: Any) -> dict[Any, Any]:
    """One example that is not a plain dict."""
    if isinstance(x, Mapping) or (hasattr(x, "items") and getattr(x, "ndim", 0) == 1):
        return dict(x.items())
    if isinstance(x, str | bytes) or hasattr(type(x), "columns"):
        raise TypeError("x must be one example, such as a dict; predict_many takes a frame")
    starts, columns, values = _compressed(x, one_row=True)
    if len(starts) != 2:
        raise DataError(f"x has {len(starts) - 1} rows; predict_many takes several")
    return dict(zip(columns.tolist(), values.tolist(), strict=True))


def as_many(data: Any, *named: Any) -> tuple[Any, list[Any]]:
    """Many examples. A column's name in `named` becomes that column, which is no feature."""
    is_frame = isinstance(data, Mapping) or hasattr(type(data), "columns")
    if hasattr(data, "tocsr") or not (is_frame or hasattr(data, "__arrow_c_stream__")):
        if any(isinstance(it, str) for it in named):
            raise TypeError("only a frame has columns to name")
        is_dicts = isinstance(data, list | tuple) and (not data or isinstance(data[0], Mapping))
        return list(data) if is_dicts else _compressed(data, one_row=False), list(named)
    table = wrap(_columns_alone(data), "X", Options({})).table
    names = [it for it in named if isinstance(it, str)]
    for name in names:
        if name not in table.names:
            raise DataError(f"X has no column {name!r}", "X", None, name)
    # An empty stand-in keeps the number of rows, and gives no feature.
    rest = [(name if name not in names else "", it) for name, it in table.columns()]
    return Table("X", rest), [_column(data, it) if isinstance(it, str) else it for it in named]


def as_list(values: Any) -> list[Any]:
    if isinstance(values, str | bytes):
        raise TypeError("ids must be a sequence with an id for each example")
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def _column(data: Any, name: str) -> Any:
    return (data.select(name).collect() if hasattr(data, "collect") else data)[name]


def _columns_alone(data: Any) -> Any:
    """A pandas frame without its index, which holds no feature."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame):
        return data
    if {str(it) for it in set(data.dtypes)} == {"float64"} and data.columns.is_unique:
        # One array is far quicker to take apart than a frame.
        return dict(zip(data.columns, data.to_numpy().T, strict=True))
    return data.reset_index(drop=True)


def _compressed(matrix: Any, one_row: bool) -> tuple[Any, Any, Any]:
    """Where each row starts, the column of each non-zero, and its value."""
    import numpy as np

    from belated._arrays import doubles

    is_sparse = hasattr(matrix, "tocsr")
    matrix = matrix if is_sparse else doubles(matrix, "features")
    if one_row and matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    if matrix.ndim != 2:
        raise DataError(f"the features must have a row for each example, not shape {matrix.shape}")
    if is_sparse:
        rows = matrix.tocsr()
        if one_row and not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        starts, columns, values = rows.indptr, rows.indices, doubles(rows.data, "features")
    else:
        count, width = matrix.shape
        starts, columns = np.arange(count + 1) * width, np.tile(np.arange(width), count)
        values = matrix.ravel()
    return np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(columns, np.int64), values
