"""polars frames. A lazy one is collected."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from belated._frames.base import Frame, Roles
from belated._native import Table
from belated.errors import DataError


class PolarsFrame(Frame):
    def __init__(self, data: Any, name: str, roles: Roles) -> None:
        if isinstance(data, pl.Series):
            data = data.to_frame(roles.target)
        self._data = data.collect() if isinstance(data, pl.LazyFrame) else data.clone()
        stand_ins = [
            stand_in.alias(column)
            for at, (column, dtype) in enumerate(self._data.schema.items())
            if (stand_in := _stand_in(at, dtype)) is not None
        ]
        portable = self._data.with_columns(stand_ins) if stand_ins else self._data
        self.table = Table.from_arrow(name, portable)

    def build(self, table: Table) -> Any:
        names = table.names
        if len(set(names)) < len(names):
            raise DataError(f"polars needs distinct column names, but these are {names}")
        return pl.DataFrame(table)

    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        if columns is not None and not columns:
            return self.build(table)
        own = self._data if columns is None else self._data[:, list(columns)]
        return (own if rows is None else own[pl.Series(rows, dtype=pl.Int64)]).hstack(
            self.build(table)
        )


def _stand_in(column: int, dtype: Any) -> Any:
    """What Rust is shown for a type that polars exports in a way of its own, or that has no use."""
    if dtype.is_nested() or dtype == pl.Object:
        return pl.struct(opaque=pl.lit(False))
    if dtype == pl.Null:
        return pl.nth(column).cast(pl.Float64)
    if str(dtype) in ("Int128", "UInt128"):
        return pl.nth(column).cast(pl.String)
    return None
