"""pandas frames, read column by column: that needs no pyarrow, and is quicker on small frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from belated._frames import numpy as arrays
from belated._frames.base import Frame, Roles, folded, same_name
from belated._native import Column, Table


class PandasFrame(Frame):
    """Levels of the index that have a role count as columns, after the frame's own."""

    def __init__(self, data: Any, name: str, roles: Roles) -> None:
        self._data = (
            data.to_frame(roles.target) if isinstance(data, pd.Series) else data.copy(deep=False)
        )
        self._levels = _key_levels(self._data, roles)
        keys = {folded(key) for key in roles.keys}
        self.table = Table(
            name,
            [
                (str(label), _column(values, folded(label) in keys))
                for label, values in (*self._data.items(), *self._levels)
            ],
        )

    def build(self, table: Table) -> Any:
        frame = pd.DataFrame(dict(enumerate(_values(table))), copy=False)
        frame.columns = table.names
        return frame

    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        if columns is None:
            frame = self._data.copy(deep=False)
            for name, values in zip(table.names, _values(table), strict=True):
                frame[name] = values
            return frame
        added, width = self.build(table), self._data.shape[1]
        own = self._data.iloc[:, [at for at in columns if at < width]]
        if rows is None:
            return pd.concat([own.reset_index(drop=True), added], axis=1).set_axis(own.index)
        positions = np.asarray(rows, dtype=np.intp)
        levels = [self._levels[at - width] for at in columns if at >= width]
        parts = [pd.Series(values.array, name=name) for name, values in levels]
        parts = [part.take(positions).reset_index(drop=True) for part in (*parts, own)]
        return pd.concat([*parts, added], axis=1)


def _key_levels(data: Any, roles: Roles) -> list[tuple[str, Any]]:
    """An index of times stands for the target times, whatever its name, if nothing else does."""
    index = data.index
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return []
    levels = [(str(name), index.get_level_values(at)) for at, name in enumerate(index.names)]
    found = [
        (name, values)
        for name, values in levels
        if roles.is_key(name) and not any(same_name(name, label) for label in data.columns)
    ]
    if any(same_name(name, roles.time) for name in (*data.columns, *index.names)):
        return found
    times = [
        values
        for name, values in levels
        if isinstance(values, pd.DatetimeIndex | pd.PeriodIndex) and not roles.is_key(name)
    ]
    return [*found, (roles.time, times[0])] if len(times) == 1 else found


def _column(values: Any, is_key: bool) -> Column:
    """A series or an index."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind not in "Ob":
        if dtype.kind not in "fiuM":
            return Column.opaque(len(values))
        return arrays.key_column(values.values) if is_key else arrays.column(values.values)
    array = values.array
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        import pyarrow as pa

        return Table.from_arrow("", pa.table([pa.array(array)], names=[""])).columns()[0][1]
    if isinstance(dtype, pd.CategoricalDtype):
        return arrays.coded(array.codes, _column(dtype.categories, is_key))
    if isinstance(dtype, pd.PeriodDtype):
        return arrays.times(array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.DatetimeTZDtype) and (zone := _zone_name(dtype.tz)):
        return arrays.times(array.tz_convert(None).to_numpy(), zone)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return arrays.column(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        return Column.opaque(len(values))
    return arrays.boxed(codes, distinct.tolist(), is_key)


def _zone_name(zone: Any) -> str | None:
    """The name under zoneinfo or pytz, or a fixed offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is None:
        return None
    hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"


def _values(table: Table) -> list[Any]:
    columns = (table.values(at) for at in range(len(table.names)))
    return [
        values if zone is None else pd.DatetimeIndex(values, tz="UTC").tz_convert(zone).array
        for values, zone in columns
    ]
