"""The one kind of row that Spark moves between the steps of a job.

A parcel holds many rows of a table in Arrow's own format, or a message. So Spark converts each row
just once on its way in and once on its way out, and one step can give back several tables.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from belated.errors import BelatedError

SPARK_SCHEMA = "batch long, name string, data binary"
_SCHEMA = pa.schema({"batch": pa.int64(), "name": pa.string(), "data": pa.binary()})
# Rows are gathered to about this size before they are dealt, and no parcel is much larger.
BYTES = 1 << 25


class Parcel(NamedTuple):
    batch: int
    name: str
    data: bytes


Step = Callable[[Iterable[Parcel]], Iterable[Parcel]]


def pack(name: str, table: pa.Table, batch: int = 0) -> Iterator[Parcel]:
    """A table as parcels; none if it has no rows."""
    rows = max(1, len(table) * BYTES // max(1, table.nbytes))
    for start in range(0, len(table), rows):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.slice(start, rows))
        yield Parcel(batch, name, sink.getvalue().to_pybytes())


def unpack(parcel: Parcel) -> pa.Table:
    return pa.ipc.open_stream(parcel.data).read_all()


def deal(name: str, table: pa.Table, batches: NDArray[Any]) -> Iterator[Parcel]:
    """Packs each row for the batch that `batches` gives it."""
    order = np.argsort(batches, kind="stable")
    table, found = table.take(order), np.unique(batches, return_counts=True)
    start = 0
    for batch, count in zip(found[0].tolist(), found[1].tolist(), strict=True):
        yield from pack(name, table.slice(start, count), batch)
        start += count


def gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's small record batches, as tables that are worth dealing."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def read(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    """The parcels in Spark's rows. One that holds an error raises it."""
    for batch in batches:
        for parcel in map(Parcel, *(column.to_pylist() for column in batch.columns)):
            if parcel.name == "error":
                raise pickle.loads(parcel.data)
            yield parcel


def write(work: Callable[[], Iterable[Parcel]]) -> Iterator[pa.RecordBatch]:
    """Spark's rows for what `work` gives.

    A refusal travels on as a parcel. Raised here, it would be retried and then reach the user
    inside a Java stack trace.
    """

    def row(parcel: Parcel) -> pa.RecordBatch:
        return pa.record_batch([[cell] for cell in parcel], schema=_SCHEMA)

    try:
        yield from map(row, work())
    except BelatedError as error:
        yield row(Parcel(0, "error", pickle.dumps(error)))


def on_batches(step: Step) -> Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]:
    """A function for `mapInArrow` that gives `step` each run of parcels of one batch."""

    def work(rows: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
        for _, parcels in groupby(read(rows), lambda parcel: parcel.batch):
            yield from step(parcels)

    return lambda rows: write(lambda: work(rows))
