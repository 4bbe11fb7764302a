"""What the executors do. Each step takes parcels and gives parcels, and knows nothing of Spark."""

import pickle
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from belated import _native
from belated._frames.base import Roles
from belated.errors import DataError
from belated.spark._parcels import Parcel, deal, gather, pack, unpack

Tables = dict[str, pa.Table]


@dataclass
class Steps:
    """What a job's executors are told, and what they do with it.

    Attributes:
        shared: The settings and the pools of the state, if there is one.
        schemas: Those of the job's input tables, by name.
        batches: How many batches the series are dealt into.
        fan_in: How many batches' candidates one task merges before the pool's own task has them.
        leaders: For the hash of each series that leads, the batch in which its pool does so.
        histories: What the leaders' pools have learned.
    """

    options: dict[str, Any]
    shared: pa.Table | None
    reissue: bool
    schemas: dict[str, pa.Schema]
    batches: int
    fan_in: int
    leaders: dict[int, int] = field(default_factory=dict)
    histories: list[bytes] = field(default_factory=list)

    def rehearse(self) -> tuple[dict[str, pa.Schema], bool]:
        """Plays no rows at all, which checks the options against the columns.

        Returns the schemas of the results, and whether series learn from each other.
        """
        spread, tables = self._spread(), self._tables([])
        products, account, is_pooled = spread.follow(_native_tables(tables), [])
        results = self._results(tables, products)
        results["scores"] = _scores(spread.add_up([account])[2])
        return {name: table.schema for name, table in results.items()}, is_pooled

    def deal(self, name: str, rows: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
        """Sends each row of an input table to its series' batch."""
        spread = self._spread()
        for table in gather(rows):
            table = table.rename_columns(self.schemas[name].names).combine_chunks()
            yield from deal(name, table, _hashes(spread, name, table) % np.uint64(self.batches))

    def survey(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Finds a batch's candidates for the seats of each pool."""
        parcels = list(parcels)
        if any(parcel.name == "forecasts" for parcel in parcels):
            spread, tables = self._spread(keep_weights=False, best_mix=False), self._tables(parcels)
            with _rows_named(spread, tables):
                pools = spread.survey(_native_tables(tables))
            group = parcels[0].batch // self.fan_in
            yield from (Parcel((pool + group) % 2**63, "candidates", it) for pool, it in pools)

    def merge(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Shortens some batches' candidates for one pool."""
        pool, merged = _native.Spread.merge([parcel.data for parcel in parcels])
        yield Parcel(pool % 2**63, "candidates", merged)

    def elect(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Names one pool's leaders."""
        parcels = list(parcels)
        leaders = _native.Spread.leaders([parcel.data for parcel in parcels])
        yield Parcel(parcels[0].batch % self.batches, "leaders", pickle.dumps(leaders))

    def sample(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Copies the leaders' rows to the batches of their pools."""
        spread, leaders = self._spread(), self._leaders()
        batches = np.array([self.leaders[leader] for leader in leaders.tolist()])
        for parcel in parcels:
            table = unpack(parcel)
            hashes = _hashes(spread, parcel.name, table)
            if (leads := np.isin(hashes, leaders)).any():
                theirs = batches[leaders.searchsorted(hashes[leads])]
                yield from deal(parcel.name, table.filter(leads), theirs)

    def lead(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Plays a batch that has all the leaders of its pools."""
        spread, tables = self._spread(), self._tables(parcels)
        with _rows_named(spread, tables):
            (products, account, _), history = spread.lead(_native_tables(tables))
        yield from self._packed(tables, products, account)
        yield Parcel(0, "history", history)

    def follow(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Plays the series of a batch that did not lead."""
        spread, tables = self._spread(), self._tables(parcels)
        for name, table in tables.items():
            if self.leaders:
                leads = np.isin(_hashes(spread, name, table), self._leaders())
                tables[name] = table.filter(~leads) if leads.any() else table
        with _rows_named(spread, tables):
            products, account, _ = spread.follow(_native_tables(tables), self.histories)
        yield from self._packed(tables, products, account)

    def add_up(self, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        """Makes the summary and the state's shared entries from every batch's account."""
        summary, text, scores, shared = self._spread().add_up([it.data for it in parcels])
        yield Parcel(0, "summary", pickle.dumps((summary, text)))
        yield from pack("scores", _scores(scores))
        yield from pack("state", pa.table(shared))

    def _spread(self, **changes: Any) -> _native.Spread:
        shared = None if self.shared is None else _native.Table.from_arrow("state", self.shared)
        return _native.Spread(_native.Options(self.options | changes), shared, self.reissue)

    def _leaders(self) -> NDArray[np.uint64]:
        return np.sort(np.fromiter(self.leaders, np.uint64))

    def _tables(self, parcels: Iterable[Parcel]) -> Tables:
        pieces: dict[str, list[pa.Table]] = {name: [] for name in self.schemas}
        for parcel in parcels:
            pieces[parcel.name].append(unpack(parcel))
        return {
            name: pa.concat_tables(own or [self.schemas[name].empty_table()]).combine_chunks()
            for name, own in pieces.items()
        }

    def _results(self, tables: Tables, products: dict[str, _native.Table]) -> Tables:
        results = {name: pa.table(table) for name, table in products.items()}
        added, given = results.pop("added"), tables.get("forecasts")
        if given is None:
            results.pop("weights", None)
            results["added"] = added
        else:
            results["forecasts"] = pa.table(
                [*given.columns, *added.columns], [*given.column_names, *added.column_names]
            )
        if self.shared is None:
            del results["state"]
        # Rust has ids as text, in all columns but the last six.
        certificates = results["certificates"]
        keyed = tables["actuals"] if given is None else given
        names = certificates.column_names
        for at, name in enumerate(names[:-6]):
            ids = certificates[at].cast(keyed.field(name).type)
            certificates = certificates.set_column(at, name, ids)
        return results | {"certificates": certificates}

    def _packed(
        self, tables: Tables, products: dict[str, _native.Table], account: bytes
    ) -> Iterator[Parcel]:
        for name, table in self._results(tables, products).items():
            yield from pack(name, table)
        yield Parcel(0, "account", account)


def _native_tables(tables: Tables) -> dict[str, _native.Table]:
    return {name: _native.Table.from_arrow(name, table) for name, table in tables.items()}


def _hashes(spread: _native.Spread, name: str, table: pa.Table) -> NDArray[np.uint64]:
    with _rows_named(spread, {name: table}):
        return spread.hashes(name, _native.Table.from_arrow(name, table))


def _scores(scores: _native.Table) -> pa.Table:
    # Spark has no unsigned integers.
    table = pa.table(scores)
    at = table.column_names.index("series_won")
    return table.set_column(at, "series_won", table[at].cast(pa.int64()))


@contextmanager
def _rows_named(spread: _native.Spread, tables: Tables) -> Iterator[None]:
    """Makes errors name rows by their keys, since their numbers in a batch mean nothing."""

    def name(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            return found[0]
        if found[1] is None:
            return "another row" if found[0].startswith("row") else ""
        roles = Roles(*spread.options().roles)
        row = tables[found[1]].slice(int(found[2]) - 1, 1).to_pylist()[0]
        keys = ", ".join(f"{key}={cell}" for key, cell in row.items() if roles.is_key(key))
        return f"{found[1]}, row ({keys})"

    try:
        yield
    except DataError as error:
        raise DataError(_ROWS.sub(name, str(error)), error.table, None, error.column) from None


# The user's own quoted text, which stays; a row of a named table; and all other talk of numbers.
_ROWS = re.compile(
    r'"(?:[^"\\]|\\.)*"|(forecasts|actuals), row (\d+)|row \d+'
    r"|\. Likewise rows? [\d, ]+(?:and [\d,]+ more)?| ?\(rows are counted from 1\)"
)
