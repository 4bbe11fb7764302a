"""However a table is stored, the numbers are the same and the caller's types come back."""

import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import belated

MODELS = ["sharp", "biased", "noisy"]


def ensemble(frame, **options):
    return np.asarray(belated.combine(frame, method="dorm+", **options).forecasts["Ensemble"])


def times(convert):
    return lambda it: it.assign(ds=convert(it["ds"]), cutoff=convert(it["cutoff"]))


def typed(**types):
    return lambda it: it.astype(types)


PANDAS = {
    "categorical ids": typed(unique_id="category"),
    "object ids": typed(unique_id=object),
    "python strings": typed(unique_id="string[python]"),
    "integer ids": lambda it: it.assign(unique_id=it["unique_id"].map(ord).astype("uint8")),
    "integer categories": lambda it: it.assign(
        unique_id=it["unique_id"].map(ord).astype("category")
    ),
    "narrow and nullable": typed(sharp="float32", biased="Float32", noisy="Float64"),
    "big-endian": lambda it: it.assign(sharp=it["sharp"].to_numpy().astype(">f8")),
    "objects": typed(sharp=object),
    "decimals": lambda it: it.assign(sharp=it["sharp"].map(decimal.Decimal)),
    "sparse": typed(sharp="Sparse[float]"),
    "arrow": lambda it: pa.table(it).to_pandas(types_mapper=pd.ArrowDtype),
    "nanoseconds": typed(ds="datetime64[ns]", cutoff="datetime64[s]"),
    "categorical times": typed(ds="category"),
    "dates": times(lambda it: it.dt.date),
    "text times": times(lambda it: it.astype(str)),
    "periods": times(lambda it: it.dt.to_period("D")),
    "a zone": times(lambda it: it.dt.tz_localize("Europe/Berlin")),
    "utc": times(lambda it: it.dt.tz_localize("UTC")),
    "an offset": times(
        lambda it: it.dt.tz_localize(datetime.timezone(-datetime.timedelta(hours=3.5)))
    ),
    "a dateutil zone": times(lambda it: it.dt.tz_localize("dateutil/Europe/Berlin")),
    "a repeated index": lambda it: it.set_axis([7] * len(it)),
    "a named index": lambda it: it.rename_axis("row"),
    "ids in the index": lambda it: it.set_index("unique_id"),
    "keys in the index": lambda it: it.set_index(["unique_id", "cutoff", "ds"]),
    "an unnamed index of times": lambda it: it.set_index("ds").rename_axis(None),
    "strided": lambda it: it.loc[it.index.repeat(2)].iloc[::2],
    "other columns": lambda it: it.assign(flag=True, lists=[[1]] * len(it), span=pd.Timedelta(1)),
}


@pytest.mark.parametrize("variant", PANDAS)
def test_pandas(frame, variant):
    given = PANDAS[variant](frame)
    before = PANDAS[variant](frame.copy())
    result = belated.combine(given, method="dorm+")
    np.testing.assert_array_equal(result.forecasts["Ensemble"], ensemble(frame))
    # pandas 2 cannot select from big-endian columns, so the expected frame is extended instead.
    expected = before.copy(deep=False)
    expected["Ensemble"] = ensemble(frame)
    pd.testing.assert_frame_equal(result.forecasts, expected)
    pd.testing.assert_frame_equal(given, before)
    assert result.weights.index.equals(given.index)
    ids = given.reset_index()["unique_id"]
    assert result.certificates["unique_id"].dtype == ids.dtype
    assert set(result.certificates["unique_id"]) == set(ids)


POLARS = {
    "plain": lambda it: it,
    "lazy": lambda it: it.lazy(),
    "categorical": lambda it: it.cast({"unique_id": pl.Categorical}),
    "enum": lambda it: it.cast({"unique_id": pl.Enum(["c", "b", "a"])}),
    "narrow": lambda it: it.cast({"sharp": pl.Float32, "ds": pl.Date, "cutoff": pl.Date}),
    "decimal": lambda it: it.cast({"sharp": pl.Decimal(10, 3)}),
    "zoned": lambda it: it.with_columns(
        pl.col("ds", "cutoff").dt.replace_time_zone("Europe/Berlin")
    ),
    "chunked": lambda it: pl.concat([it[:7], it[7:100], it[100:]], rechunk=False),
    "sliced": lambda it: pl.concat([it[:3], it], rechunk=True)[3:],
    "other columns": lambda it: it.with_columns(
        lists=pl.lit([None]), objects=pl.Series([object()] * len(it)), nothing=None
    ),
}


@pytest.mark.parametrize("variant", POLARS)
def test_polars(frame, variant):
    given = POLARS[variant](pl.from_pandas(frame))
    result, schema = belated.combine(given, method="dorm+"), given.collect_schema()
    np.testing.assert_array_equal(result.forecasts["Ensemble"], ensemble(frame))
    assert result.forecasts.drop("Ensemble").schema == schema
    assert result.weights.schema["ds"] == schema["ds"]
    assert result.certificates.schema["unique_id"] == schema["unique_id"]
    assert isinstance(result.scores, pl.DataFrame)


ARROW = {
    "plain": lambda it: it.replace_schema_metadata({"owner": "me"}),
    "batch": lambda it: it.to_batches()[0],
    "chunked": lambda it: pa.concat_tables([it[:7], it[7:7], it[7:]]),
    "sliced": lambda it: pa.concat_tables([it[:3], it]).combine_chunks()[3:],
    "dictionary": lambda it: it.set_column(0, "unique_id", it[0].dictionary_encode()),
    "views": lambda it: it.set_column(0, "unique_id", it[0].cast(pa.string_view())),
}


@pytest.mark.parametrize("variant", ARROW)
def test_pyarrow(frame, variant):
    given = ARROW[variant](pa.table(frame))
    result = belated.combine(given, method="dorm+")
    np.testing.assert_array_equal(result.forecasts["Ensemble"], ensemble(frame))
    assert result.forecasts.drop_columns("Ensemble").schema.equals(
        given.schema, check_metadata=True
    )
    assert {type(it) for it in (result.weights, result.scores, result.certificates)} == {
        type(given)
    }
    assert result.certificates["unique_id"].to_pylist() == ["a", "b", "c"]


def test_streams_dicts_and_records(frame):
    columns = {name: values.to_numpy() for name, values in frame.items()}
    for given in (pa.table(frame).to_reader(), columns, frame.to_records(index=False)):
        np.testing.assert_array_equal(ensemble(given), ensemble(frame))


def test_every_kind_of_gap_is_an_absent_forecast(frame):
    frame.loc[5:60:3, "sharp"] = np.nan
    frame["noisy"] = frame["noisy"].round().mask(frame.index % 5 == 0)
    expected = ensemble(frame)
    masked = {name: it.to_numpy() for name, it in frame.items()}
    masked["sharp"] = np.ma.array(frame["sharp"].fillna(99), mask=frame["sharp"].isna())
    nullable = frame.astype({"sharp": "Float64", "noisy": "Int16"})
    for given in (
        nullable,
        masked,
        pl.from_pandas(frame),
        pl.from_pandas(frame, nan_to_null=False),
    ):
        np.testing.assert_array_equal(ensemble(given), expected)


@pytest.mark.parametrize("library", [lambda it: it, pl.from_pandas, pa.table])
def test_weights_of_intervals_have_a_row_for_each_level(frame, library):
    for model in MODELS:
        frame[f"{model}-lo-80"], frame[f"{model}-hi-80"] = frame[model] - 1, frame[model] + 1
    weights = belated.combine(library(frame)).weights
    np.testing.assert_array_equal(weights["quantile"], [0.1, 0.5, 0.9] * len(frame))
    np.testing.assert_array_equal(weights["ds"], frame["ds"].repeat(3))


def misaligned(matrix):
    return np.frombuffer(b"\0" + matrix.tobytes(), offset=1).reshape(matrix.shape)


@pytest.mark.parametrize(
    "layout",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        misaligned,
        lambda it: it.astype(np.float32),
        lambda it: it.repeat(2, axis=0)[::2],
        lambda it: it[::-1].copy()[::-1],
    ],
)
def test_matrices(layout):
    # Twelve models, since "10" sorts before "2".
    matrix = np.random.default_rng(1).integers(0, 20, (150, 12)).astype(float)
    y = matrix[:, 2] + 0.5
    result = belated.combine(layout(matrix), y=layout(y), delay=2, method="dorm+")
    np.testing.assert_array_equal(result.forecasts, ensemble(pd.DataFrame(matrix), y=y, delay=2))
    np.testing.assert_allclose((result.weights * matrix).sum(axis=1), result.forecasts)
    assert result.certificates["model"].tolist() == ["2"]


def test_several_id_columns_keep_their_types(frame):
    frame["north"], frame["store"] = frame["unique_id"] == "a", (frame["unique_id"] == "b") + 7
    result = belated.combine(frame, id_col=["north", "store"], method="dorm+")
    np.testing.assert_array_equal(result.forecasts["Ensemble"], ensemble(frame, models=MODELS))
    assert result.certificates[["north", "store"]].dtypes.equals(frame[["north", "store"]].dtypes)


def test_an_index_of_times_orders_the_rounds(frame):
    one = frame.query("unique_id == 'a'").drop_duplicates("ds").set_index("ds")[["y", *MODELS]]
    one = one.rename_axis("date")
    np.testing.assert_array_equal(ensemble(one[::-1], delay=1)[::-1], ensemble(one, delay=1))


def test_later_changes_to_the_frame_do_not_reach_the_result(frame):
    result = belated.combine(frame)
    frame["y"] = 0
    assert result.forecasts["y"].all()


ODD = [None, np.nan, np.inf, -1, 2**63, 1e308, "", "é\0", b"x", True, 1j, [1], pd.Timestamp.max]


@pytest.mark.parametrize("column", ["unique_id", "ds", "cutoff", "y", "sharp"])
def test_odd_columns_are_used_or_refused(frame, column):
    outcomes = set()
    for value in ODD:
        for values in ([value] * len(frame), [value, *frame[column][1:]]):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", belated.BelatedWarning)
                try:
                    result = belated.combine(frame.assign(**{column: values}))
                except belated.BelatedError:
                    outcomes.add("refused")
                else:
                    assert len(result.forecasts) == len(frame)
    assert "refused" in outcomes


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame(),
        pl.DataFrame(),
        pa.table({}),
        pa.chunked_array([[1.0]]),
        {},
        {"y": [1, 2], "a": [1]},
        {"y": [[1]], "a": [1]},
        [[1, 2], [3]],
        np.zeros((0, 2)),
        np.zeros((2, 0)),
        np.zeros((0, 10**12)),
        np.zeros((2, 2, 2)),
        np.array([["a"]]),
    ],
)
def test_what_is_no_table_is_refused(given):
    with pytest.raises(belated.DataError):
        belated.combine(given, delay=0)


def test_a_path_is_refused_with_advice():
    with pytest.raises(TypeError, match="read the file first"):
        belated.combine("forecasts.csv")


def test_broken_arrow_arrays_are_refused():
    stray = pa.DictionaryArray.from_arrays([0, 10**9], ["a"], safe=False)
    for ids in (stray, pa.array([b"a", b"\xff"]).view(pa.string())):
        with pytest.raises(belated.DataError, match="cannot be read"):
            belated.combine(pa.table({"unique_id": ids, "y": [1, 2], "a": [1, 2]}), delay=0)
