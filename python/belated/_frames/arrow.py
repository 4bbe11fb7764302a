"""pyarrow's tables and batches, and any other Arrow stream."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from belated._frames.base import Frame
from belated._native import Table
from belated.errors import DataError


class ArrowFrame(Frame):
    """A record batch gives batches, and all else gives tables."""

    def __init__(self, data: Any, name: str) -> None:
        try:
            self._data = data if isinstance(data, pa.Table | pa.RecordBatch) else pa.table(data)
        except pa.ArrowInvalid as error:
            raise DataError(f"{name}: cannot be read as a table: {error}", name) from error
        self.table = Table.from_arrow(name, self._data)

    def build(self, table: Table) -> Any:
        reader = pa.RecordBatchReader.from_stream(table)
        return reader.read_all() if isinstance(self._data, pa.Table) else reader.read_next_batch()

    def extend(
        self, table: Table, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None
    ) -> Any:
        added = self.build(table)
        if columns is not None and not columns:
            return added
        own = self._data if columns is None else self._data.select(columns)
        arrays = own.columns if rows is None else [_take(it, rows) for it in own.columns]
        schema = pa.schema([*own.schema, *added.schema], own.schema.metadata)
        return type(own).from_arrays([*arrays, *added.columns], schema=schema)


def _take(column: Any, rows: Sequence[int]) -> Any:
    # pyarrow has no `take` for string views.
    plain = column.cast(pa.large_string()) if column.type == pa.string_view() else column
    return plain.take(pa.array(rows, pa.int64())).cast(column.type)
