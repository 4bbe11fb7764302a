"""numpy's arrays: as columns, as a dict of columns, and as a matrix of forecasts."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from belated._arrays import doubles, is_absent
from belated._frames.base import Frame, Roles
from belated._native import Column, Table
from belated.errors import DataError

_WIDEST = {"f": np.float64, "i": np.int64, "u": np.uint64}
_SHARED = {np.dtype(it) for it in (np.float64, np.float32, np.int64)}


def column(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Column:
    """A vector of numbers or times, shared where its layout allows."""
    dtype = values.dtype
    if dtype.kind == "M":
        return times(values)
    if not (dtype in _SHARED and values.flags.c_contiguous and values.flags.aligned):
        values = np.require(values, dtype if dtype in _SHARED else _WIDEST[dtype.kind], ["C", "A"])
    return Column.numbers(values, missing)


def key_column(values: NDArray[Any]) -> Column:
    """As `column`, where NaN is an empty cell and not a value."""
    return column(values, np.isnan(values) if values.dtype.kind == "f" else None)


def times(values: NDArray[Any], zone: str | None = None) -> Column:
    unit = np.datetime_data(values.dtype)[0]
    unit = unit if unit in ("s", "ms", "us", "ns") else "ns" if unit in ("ps", "fs", "as") else "s"
    values = values.astype(f"datetime64[{unit}]", copy=False)
    missing = np.isnat(values)
    return column(values.view(np.int64), missing if missing.any() else None).as_times(unit, zone)


def coded(codes: NDArray[Any], values: Column) -> Column:
    """The `values` at these positions; a negative one is an empty cell."""
    missing = codes < 0
    return column(codes, missing if missing.any() else None).as_codes(values)


def boxed(codes: NDArray[Any], values: list[Any], is_key: bool) -> Column:
    """As `coded`, of Python's objects. A key stays text, as a double might round it."""
    flags = bool | np.bool_
    is_number = (isinstance(it, Real | Decimal) and not isinstance(it, flags) for it in values)
    if values and not is_key and all(is_number):
        return column(doubles([*values, None], "values")[codes], codes < 0)
    # Rust reads numbers and times from text, as it does in a file. Booleans are as in Arrow.
    texts = [str(it).lower() if isinstance(it, flags) else str(it) for it in values]
    return coded(codes, Column.texts(texts))


def to_arrays(table: Table) -> dict[str, NDArray[Any]]:
    values = (table.values(at)[0] for at in range(len(table.names)))
    arrays = (np.array(it, dtype=object) if isinstance(it, list) else it for it in values)
    return dict(zip(table.names, arrays, strict=True))


def _any_column(values: NDArray[Any], is_key: bool) -> Column:
    if values.dtype.kind in "fiuM" and not isinstance(values, np.ma.MaskedArray):
        return key_column(values) if is_key else column(values)
    if values.dtype.kind in "cmV":
        return Column.opaque(len(values))
    cells = (values.astype(str) if values.dtype.kind == "S" else values).tolist()
    places: dict[str, int] = {}
    codes = [-1 if is_absent(it) else places.setdefault(str(it), len(places)) for it in cells]
    by_code = dict(zip(codes, cells, strict=True))
    distinct = [by_code[code] for code in range(len(places))]
    return boxed(np.array(codes, dtype=np.int64), distinct, is_key)


class DictFrame(Frame):
    """A mapping from names to columns gives dicts of arrays."""

    def __init__(self, data: Mapping[Any, Any], name: str, roles: Roles) -> None:
        self._data = {key: np.asanyarray(values) for key, values in data.items()}
        for key, values in self._data.items():
            if values.ndim != 1:
                problem = f"must be a vector, not of shape {values.shape}"
                raise DataError(f"{name}, column {key!r}: {problem}", name, None, str(key))
        columns = [(str(key), _any_column(it, roles.is_key(key))) for key, it in self._data.items()]
        self.table = Table(name, columns)

    def build(self, table: Table) -> Any:
        return to_arrays(table)

    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        items = list(self._data.items())
        own = items if columns is None else [items[at] for at in columns]
        at = slice(None) if rows is None else np.asarray(rows, dtype=np.intp)
        return {key: values[at] for key, values in own} | to_arrays(table)


class MatrixFrame(Frame):
    """A matrix with a column for each model, named "0", "1" and so on."""

    def __init__(self, data: NDArray[Any], name: str) -> None:
        self.table = Table.from_matrix(name, data)

    def build(self, table: Table) -> Any:
        return to_arrays(table)

    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        if columns is not None:
            return to_arrays(table)
        added = list(to_arrays(table).values())
        return added[0] if len(added) == 1 else np.column_stack(added)

    def weights(self, table: Table, keys: Sequence[int], repeats: int) -> Any:
        found, unused = to_arrays(table), np.zeros(len(table))
        return np.array([found.get(model, unused) for model in self.table.names]).T


def from_array(data: Any, name: str, roles: Roles) -> Frame:
    """A structured array is a dict of columns, and a vector of actuals is their one column."""
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return DictFrame({field: data[field] for field in fields}, name, roles)
    if name == "actuals":
        return DictFrame({roles.target: doubles(data, name)}, name, roles)
    return MatrixFrame(data, name)
