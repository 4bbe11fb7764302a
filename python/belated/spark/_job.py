"""The Spark jobs of one call: deal, elect the leaders, let them lead, follow, add up."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from belated.errors import DataError, OptionError, StateError
from belated.spark import _parcels
from belated.spark._parcels import SPARK_SCHEMA, Parcel, Step
from belated.spark._result import Result
from belated.spark._steps import Steps

BATCH_BYTES = 80_000_000
FAN_IN = 32
STATE_COLUMNS = {"kind": "string", "key": "string", "time": "bigint", "value": "binary"}


def run(
    given: dict[str, DataFrame | None], options: dict[str, Any], reissue: bool, batches: int | None
) -> Result:
    if batches is not None and (not isinstance(batches, int) or batches < 1):
        raise OptionError(f"batches= takes a whole number from 1, not {batches!r}")
    frames, shared, size = _measure(given)
    schemas = {name: frame.limit(0).toArrow().schema for name, frame in frames.items()}
    steps = Steps(options, shared, reissue, schemas, batches or size // BATCH_BYTES + 1, FAN_IN)
    results, is_pooled = steps.rehearse()

    parcels = reduce(DataFrame.union, (_deal(steps, *named) for named in frames.items()))
    if steps.batches == 1:
        played = _keep(_by_batch(parcels, steps.lead))
    elif is_pooled:
        played = _lead_and_follow(steps, _keep(_shuffle(parcels)))
    else:
        played = _keep(_by_batch(parcels, steps.follow))

    totals = _keep(_by_batch(_where(played, "name", ["account", "error"]), steps.add_up))
    summary, text = pickle.loads(_collect(totals, "summary")[0].data)
    whole = played.union(totals)
    opened = {name: _open(whole, name, it) for name, it in results.items()}
    # A day's frame that had no rows comes back like any other.
    if "added" in opened and (empty := given["forecasts"]) is not None:
        opened["forecasts"] = empty.limit(0).crossJoin(opened["added"])
    return Result(opened, summary, text)


def _measure(
    given: dict[str, DataFrame | None],
) -> tuple[dict[str, DataFrame], pa.Table | None, int]:
    """The frames that are to be dealt, the state's shared entries, and about how many bytes."""
    frames = {name: frame for name, frame in given.items() if frame is not None}
    for name, frame in frames.items():
        if not isinstance(frame, DataFrame):
            kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
            raise TypeError(f"{name} must be a Spark frame, not {kind.removeprefix('builtins.')}")
    state = frames.pop("state", None)
    rows = {name: frame.count() for name, frame in frames.items()}
    size = sum(8 * rows[name] * len(frame.columns) for name, frame in frames.items())
    if not rows.get("forecasts") and (state is None or not rows.get("actuals")):
        raise DataError("forecasts: has no rows; it needs at least one forecast", "forecasts")
    if state is None:
        return frames, None, size

    if not STATE_COLUMNS.items() <= set(state.dtypes):
        raise StateError("state= takes the state of a result, or empty_state(spark)")
    state, is_shared = state.select(*STATE_COLUMNS), sql.col("kind").isin("settings", "pools")
    size += state.agg(sql.sum(sql.length("value"))).collect()[0][0] or 0
    # A day on which a frame has no rows is a day without that frame.
    frames = {name: frame for name, frame in frames.items() if rows[name]}
    own = state.where(~is_shared.eqNullSafe(True))
    return frames | {"state": own}, state.where(is_shared).toArrow(), size


def _deal(steps: Steps, name: str, frame: DataFrame) -> DataFrame:
    # Spark would take a dot in a column's name for a field of a struct.
    plain = frame.toDF(*(f"column{at}" for at in range(len(frame.columns))))
    return plain.mapInArrow(
        lambda rows: _parcels.write(lambda: steps.deal(name, rows)), SPARK_SCHEMA
    )


def _lead_and_follow(steps: Steps, parcels: DataFrame) -> DataFrame:
    """`parcels` are read up to three times, and are shuffled already."""
    candidates = _each_batch(parcels, steps.survey)
    if steps.batches > steps.fan_in:
        candidates = _by_batch(candidates, steps.merge)
    pools = _collect(_by_batch(candidates, steps.elect), "leaders")
    steps = replace(
        steps, leaders={leader: it.batch for it in pools for leader in pickle.loads(it.data)}
    )
    if not pools:
        return _keep(_each_batch(parcels, steps.follow))
    homes = _where(parcels, "batch", {leader % steps.batches for leader in steps.leaders})
    led = _keep(_by_batch(_each_batch(homes, steps.sample), steps.lead))
    steps = replace(steps, histories=[it.data for it in _collect(led, "history")])
    return led.union(_keep(_each_batch(parcels, steps.follow)))


def _shuffle(parcels: DataFrame) -> DataFrame:
    """Brings each batch's parcels together, one after another in one partition."""
    return parcels.repartition("batch").sortWithinPartitions("batch")


def _each_batch(shuffled: DataFrame, step: Step) -> DataFrame:
    return shuffled.mapInArrow(_parcels.on_batches(step), SPARK_SCHEMA)


def _by_batch(parcels: DataFrame, step: Step) -> DataFrame:
    return _each_batch(_shuffle(parcels), step)


def _keep(parcels: DataFrame) -> DataFrame:
    """Stores a step's parcels on the executors when they are first read.

    Unlike a cache, this forgets how they were made. So one day's plan does not hold all the days
    before, and a result does not change when its input's files do.
    """
    return parcels.localCheckpoint(eager=False)


def _where(parcels: DataFrame, column: str, values: Iterable[str | int]) -> DataFrame:
    return parcels.where(sql.col(column).isin(*values))


def _collect(parcels: DataFrame, name: str) -> list[Parcel]:
    """Brings some parcels to the driver, or raises what an executor refused."""
    return list(_parcels.read(_where(parcels, "name", [name, "error"]).toArrow().to_batches()))


def _open(parcels: DataFrame, name: str, schema: pa.Schema) -> DataFrame:
    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for parcel in _parcels.read(batches):
            yield from _parcels.unpack(parcel).to_batches()

    return _where(parcels, "name", [name]).mapInArrow(
        rows, from_arrow_schema(schema, prefer_timestamp_ntz=True)
    )
