"""Spark gives one machine's numbers, bit for bit.

A few jobs run on two executor processes. Since each takes seconds, the many other cases run the
same steps on a stand-in for Spark's frames, in this process.
"""

import os
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyspark
import pytest
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

import belated
from belated.spark import _job, _parcels

pytestmark = pytest.mark.filterwarnings("ignore::belated.BelatedWarning")
KEYS = ["unique_id", "cutoff", "ds", "quantile", "kind", "key", "time"]
START = pd.Timestamp("2024-03-20")


def day(number):
    return START + pd.to_timedelta(number, "D")


def world(series=180, days=22):
    """Many more series than seats. They come and go, so seats change hands, and a model is late."""
    rng = np.random.default_rng(0)
    ids, issue, step = (it.ravel() for it in np.mgrid[:series, :days, 1:3])
    y = rng.normal(10, 2, (series, days + 3))[ids, issue + step]
    frame = pd.DataFrame(
        {
            "unique_id": ids,
            "cutoff": day(issue),
            "ds": day(issue + step),
            "y": y,
            "sharp": y + rng.normal(0, 0.5, len(y)),
            "v1.5": np.where(rng.random(len(y)) < 0.1, np.nan, y + rng.normal(1, 1, len(y))),
            "late": np.where(issue > 5, y + rng.normal(0, 0.2, len(y)), np.nan),
            "note": np.where(ids == 7, "checked", None),
            "region": np.where(ids % 5, "north", "south"),
        }
    )
    first, last = rng.choice([0, 0, 4, 15], series), rng.choice([2, days, days], series)
    frame = frame[(issue >= first[ids]) & (issue <= first[ids] + last[ids])]
    return frame.sample(frac=1, random_state=0)


def vintages(frame):
    """Dated actuals, of which some are revised and some are of a series without forecasts."""
    first = frame[["unique_id", "ds", "y"]].drop_duplicates()
    first = pd.concat([first, first[:3].assign(unique_id=[-1, -2, -3])])
    first = first.assign(as_of=first.ds + pd.Timedelta(days=1))
    return pd.concat(
        [first, first[::5].assign(y=9.0, as_of=first.as_of[::5].array + (day(3) - START))]
    )


def arrow(frame):
    return None if frame is None else pa.Table.from_pandas(frame, preserve_index=False)


def cells(table):
    """A table's columns in the order of its keys, with each double as its bits."""
    keys = [(name, "ascending") for name in KEYS if name in table.column_names]
    table = (
        table.sort_by(keys)
        if "unique_id" in table.schema.names or "key" in table.schema.names
        else table
    )
    plain = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        column = column.combine_chunks()
        plain[name] = (
            column.view(pa.int64()) if column.type == pa.float64() else column
        ).to_pylist()
    return list(plain.items())


def assert_same(ours, single, names=("forecasts", "weights", "certificates", "scores")):
    for name in names:
        assert cells(getattr(ours, name).toArrow()) == cells(getattr(single, name)), name
    assert ours.summary == single.summary
    assert str(ours) == str(single)


def entries(path):
    """The rows of a state's file."""
    kinds = "settings series pools issued actuals".split()
    query = " UNION ALL ".join(f"SELECT '{kind}' AS kind, * FROM {kind}" for kind in kinds)
    with closing(sqlite3.connect(path)) as database:
        return arrow(pd.read_sql(query, database))


# On a cluster


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # The optimising compiler costs more than it saves in so short a run.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": "2",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "Europe/Berlin",
        }
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        session = builder.getOrCreate()
        yield session
        session.stop()


def on(spark, frame, partitions=2):
    table = arrow(frame)
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    return spark.createDataFrame(table, schema).repartition(partitions)


def test_a_backtest_on_two_executors(spark):
    # Midnight in Berlin labels a day there, and only there. The clocks change in this span.
    frame = world()
    frame["cutoff"] += pd.Timedelta(hours=9)
    for name in ("cutoff", "ds"):
        frame[name] = frame[name].dt.tz_localize("Europe/Berlin")
    ours = belated.spark.combine(on(spark, frame, 3), batches=5, level=80)
    assert_same(ours, belated.combine(arrow(frame), level=80))
    assert "end of its day" in ours.summary["time_rule"]

    executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    tasks = [executors.apply(at).completedTasks() for at in range(executors.size())]
    assert sum(count > 0 for count in tasks) == 2


def test_a_state_handed_over_in_parquet(spark, tmp_path):
    frame, live = (
        world().drop(columns="note"),
        belated.Combiner(tmp_path / "state.db", loss="absolute"),
    )
    early, late = frame[frame.cutoff < day(13)], frame[frame.cutoff >= day(13)]
    empty = belated.spark.empty_state(spark)
    first = belated.spark.combine(on(spark, early), state=empty, loss="absolute")
    first.state.write.parquet(str(tmp_path / "monday"))
    live.predict(arrow(early))

    state = spark.read.parquet(str(tmp_path / "monday"))
    second = belated.spark.combine(on(spark, late), state=state, batches=3)
    assert_same(second, live.predict(arrow(late)), ["forecasts"])
    assert cells(second.state.toArrow()) == cells(entries(live.path))

    actuals = on(spark, late[["unique_id", "ds", "y"]].drop_duplicates())
    quiet = belated.spark.combine(on(spark, late).limit(0), actuals, state=second.state)
    assert (quiet.forecasts.columns, quiet.forecasts.count()) == (second.forecasts.columns, 0)


def test_an_executors_refusal_is_belateds_own(spark):
    frame = world(series=4)
    with pytest.raises(belated.DataError, match=r"forecasts, row \(unique_id=\d, .*a duplicate"):
        belated.spark.combine(on(spark, pd.concat([frame, frame[:1]])), batches=2)


def test_a_frame_of_the_other_kind_is_refused(spark):
    frame = world(series=2)
    with pytest.raises(TypeError, match=r"use belated\.spark\.combine"):
        belated.combine(on(spark, frame))
    with pytest.raises(TypeError, match=r"not pandas\.DataFrame"):
        belated.spark.combine(frame)


# In this process


class Local:
    """The little of a Spark frame that a job uses, in partitions of a few rows."""

    def __init__(self, table):
        self.table, self.schema, self.columns = table, table.schema, table.column_names

    def toArrow(self):
        return self.table

    def limit(self, rows):
        return Local(self.table[:rows])

    def toDF(self, *names):
        return Local(self.table.rename_columns(names))

    def union(self, other):
        return Local(pa.concat_tables([other.table, self.table]))

    def localCheckpoint(self, eager):
        return self

    def repartition(self, _):
        return self

    def sortWithinPartitions(self, key):
        return Local(self.table.sort_by(key))

    def mapInArrow(self, work, schema):
        batches = list(work(self.table.to_batches(1000)))
        return Local(
            pa.Table.from_batches(
                batches,
                None if batches else _parcels._SCHEMA if isinstance(schema, str) else schema,
            )
        )


@pytest.fixture
def spread(monkeypatch):
    def measure(given):
        frames = {name: Local(table) for name, table in given.items() if table is not None}
        if (state := given["state"]) is None:
            return frames, None, 0
        is_shared = pc.field("kind").isin(["settings", "pools"])
        return frames | {"state": Local(state.filter(~is_shared))}, state.filter(is_shared), 0

    def where(parcels, column, values):
        return Local(parcels.table.filter(pc.field(column).isin(list(values))))

    for name, stand_in in {
        "DataFrame": Local,
        "_measure": measure,
        "_where": where,
        "from_arrow_schema": lambda schema, **_: schema,
        "FAN_IN": 4,
    }.items():
        monkeypatch.setattr(_job, name, stand_in)
    monkeypatch.setattr(_parcels, "BYTES", 100_000)
    return lambda forecasts, actuals=None, **options: belated.spark.combine(
        arrow(forecasts), arrow(actuals), **options
    )


def case(name):
    frame = world().drop(columns="note")
    if name == "delay":
        return (
            frame[frame.ds - frame.cutoff == day(1) - START].drop(columns="cutoff"),
            None,
            {"delay": 2},
        )
    if name == "vintages":
        return frame, vintages(frame), {}
    if name == "quantiles":
        levels = [frame.assign(quantile=it, sharp=frame.sharp + it) for it in (0.1, 0.9)]
        return pd.concat(levels), None, {}
    if name == "intervals":
        ends = {"sharp-lo-80": frame.sharp - 1, "sharp-hi-80": frame.sharp + 1}
        return frame.assign(**ends), None, {"pool_by": "region"}
    if name == "ragged":
        hours = pd.to_timedelta(frame.unique_id % 11, "h")
        return frame.assign(cutoff=frame.cutoff + hours), None, {"lag": "1h"}
    return frame, None, {"method": "dorm+", "against": "late"}


CASES = ["delay", "vintages", "quantiles", "intervals", "ragged", "plain"]
NO_ENTRIES = pa.schema(
    {"kind": pa.string(), "key": pa.string(), "time": pa.int64(), "value": pa.binary()}
).empty_table()


@pytest.mark.parametrize("name", CASES)
def test_any_number_of_batches(spread, name):
    forecasts, actuals, options = case(name)
    single = belated.combine(arrow(forecasts), arrow(actuals), **options)
    for batches in (2, 9):
        assert_same(spread(forecasts, actuals, batches=batches, **options), single)


def test_batches_without_forecasts(spread):
    frame = world(series=3)
    actuals, options = vintages(frame), {"best_mix": True, "against": "sharp"}
    single = belated.combine(arrow(frame), arrow(actuals), **options)
    assert_same(spread(frame, actuals, batches=50, **options), single)


@pytest.mark.parametrize("name", ["delay", "vintages", "intervals", "plain"])
def test_daily_jobs_leave_the_state_files_bytes(spread, name, tmp_path):
    forecasts, actuals, options = case(name)
    state, live = NO_ENTRIES, belated.Combiner(tmp_path / "state.db", **options)
    issued = forecasts.get("cutoff", forecasts.ds)
    # The third job repeats the second, and the last repeats some of it.
    for batches, (first, end) in zip(
        (3, 7, 2, 5), ((0, 2), (2, 13), (2, 13), (11, 30)), strict=True
    ):
        today = forecasts[(issued >= day(first)) & (issued < day(end))]
        if actuals is not None:
            today, known = today.drop(columns="y"), actuals[actuals.as_of < day(end)]
            if len(known):
                state = spread(None, known, state=state, batches=batches).state.toArrow()
                live.observe(arrow(known))
        ours = spread(today, state=state, batches=batches, **options)
        assert_same(ours, live.predict(arrow(today)))
        state = ours.state.toArrow()
        assert cells(state) == cells(entries(live.path))


def test_one_cutoff_for_the_whole_frame_and_a_reissue(spread, tmp_path):
    frame, live = world().drop(columns="note"), belated.Combiner(tmp_path / "state.db")
    past = frame[frame.ds <= day(12)]
    state = spread(past, state=NO_ENTRIES, batches=3).state.toArrow()
    live.predict(arrow(past))

    today = frame[frame.cutoff == day(12)].drop(columns=["cutoff", "y"])
    first = spread(today, state=state, batches=4, cutoff=day(12))
    assert_same(first, live.predict(arrow(today), cutoff=day(12)))

    changed = today.assign(sharp=today.sharp + (today.unique_id % 3 == 0))
    again = {"state": first.state.toArrow(), "batches": 5, "cutoff": "2024-04-01"}
    with pytest.raises(belated.DataError, match="reissue=True"):
        spread(changed, **again)
    second = spread(changed, **again, reissue=True)
    assert second.summary["state"]["reissued"] == (today.unique_id % 3 == 0).sum()
    assert_same(second, live.predict(arrow(changed), cutoff=day(12), reissue=True))
    assert cells(second.state.toArrow()) == cells(entries(live.path))


def test_only_the_seated_series_meet(spread, monkeypatch):
    frame, met = world(series=600, days=3).drop(columns="note"), []
    lead = _job.Steps.lead

    def counting(steps, parcels):
        met.extend(parcels)
        return lead(steps, met)

    monkeypatch.setattr(_job.Steps, "lead", counting)
    spread(frame, batches=6)
    assert len(pa.concat_tables(map(_parcels.unpack, met))["unique_id"].unique()) == 64


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.assign(ds=it.ds.astype(str)), 'column "ds": holds text; cast it'),
        (lambda it: it.assign(late=it.late.astype(str)), 'column "late": holds numbers as text'),
        (lambda it: it.drop(columns="ds"), 'no column "ds"'),
        (lambda it: it.assign(y=range(len(it))), r"at forecasts, row \(unique_id=.*same target"),
        (
            lambda it: it.assign(unique_id=it.unique_id.where(it.unique_id != 1)),
            r'row \(unique_id=None, cutoff=2024.*column "unique_id": is empty.*a note$',
        ),
    ],
)
def test_bad_frames(spread, change, message):
    with pytest.raises(belated.DataError, match=message) as refusal:
        spread(change(world(series=6)), batches=3)
    assert refusal.value.position is None


def test_bad_states(spread):
    frame = world(series=6)
    state = spread(frame, state=NO_ENTRIES, batches=2).state.toArrow()
    for broken, options, message in [
        (pa.concat_tables([state, state]), {}, "an entry twice"),
        (state.filter(pc.field("kind") != "settings"), {}, "damaged"),
        (state.filter(pc.field("kind") != "series"), {}, "damaged"),
        (state, {"method": "boa"}, "conflicts with"),
    ]:
        with pytest.raises(belated.StateError, match=message):
            spread(frame, state=broken, batches=2, **options)
    changed = frame.assign(sharp=0.0)
    with pytest.raises(belated.DataError, match=r"already issued .* its actual is known$"):
        spread(changed, state=state, batches=2)
