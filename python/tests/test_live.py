"""`belated.Combiner`."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import belated

KEYS = ["unique_id", "ds"]


def days(frame):
    return [rows for _, rows in frame.groupby("cutoff")]


@pytest.mark.parametrize("method", ["auto", "dorm+", "ridge"])
@pytest.mark.parametrize("on_file", [False, True])
def test_days_give_the_backtest(frame, tmp_path, method, on_file):
    live = belated.Combiner(tmp_path / "s.db" if on_file else None, method=method, level=80)
    actuals = frame[[*KEYS, "y"]].drop_duplicates()
    results = []
    for day in days(frame):
        cutoff = day["cutoff"].iloc[0]
        live.observe(actuals[actuals["ds"] <= cutoff])
        results.append(live.predict(day.drop(columns=["y", "cutoff"]), cutoff=cutoff))
        live = pickle.loads(pickle.dumps(live))
    whole = belated.combine(frame, method=method, level=80)
    for name, dropped in [("forecasts", ["y", "cutoff"]), ("weights", ["cutoff"])]:
        found = pd.concat(getattr(result, name) for result in results).sort_index()
        wanted = getattr(whole, name).drop(columns=dropped)
        pd.testing.assert_frame_equal(found, wanted, check_exact=True)
    live.observe(actuals)
    assert list(live.certificates()["excess_loss"]) == list(whole.certificates["excess_loss"])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_results_have_the_callers_type(frame, convert):
    given = convert(frame)
    result = belated.Combiner().predict(given)
    assert {type(it) for it in (result.forecasts, result.certificates)} == {type(given)}


def test_the_command_continues_a_saved_state(frame, tmp_path, python):
    *past, today = days(frame.rename(columns={"unique_id": "site"}))
    live = belated.Combiner(id_col="site", method="mlpoly")
    live.predict(pd.concat(past))
    live.save(tmp_path / "s.db")
    today.to_parquet(tmp_path / "in.parquet", index=False)
    files = [tmp_path / "in.parquet", "--state", tmp_path / "s.db", "-o", tmp_path / "out.parquet"]
    python("-m", "belated", "combine", *files)
    issued = list(pd.read_parquet(tmp_path / "out.parquet")["Ensemble"])
    assert issued == list(live.predict(today).forecasts["Ensemble"])
    again = belated.Combiner(tmp_path / "s.db").predict(today)
    assert (list(again.forecasts["Ensemble"]), again.summary["state"]["repeated"]) == (issued, 6)
    with pytest.raises(belated.StateError, match=r'method="mlpoly".*method="boa"'):
        belated.Combiner(tmp_path / "s.db", method="boa")


def test_other_inputs_need_a_reissue(frame):
    live, day = belated.Combiner(method="mean"), days(frame.drop(columns="y"))[0]
    first = live.predict(day).forecasts["Ensemble"]
    changed = day.assign(noisy=day["noisy"] + [0, 0, 3, 0, 0, 0])
    with pytest.raises(belated.DataError, match="reissue=True") as refusal:
        live.predict(changed)
    assert refusal.value.position == 2
    second = live.predict(changed, reissue=True).forecasts["Ensemble"]
    np.testing.assert_allclose(second - first, [0, 0, 1, 0, 0, 0])


@pytest.mark.parametrize("levels", [[], [0.1, 0.5, 0.9]])
def test_a_young_state_is_not_told_to_find_more_history(frame, levels):
    live = belated.Combiner()
    for day in days(frame)[:3]:
        day = pd.concat(day.assign(quantile=it) for it in levels) if levels else day
        assert live.predict(day).summary["warnings"] == []


def test_weights_that_were_not_kept_are_refused(frame):
    result = belated.Combiner(keep_weights=False).predict(frame)
    with pytest.raises(belated.OptionError, match="keep_weights"):
        _ = result.weights


def test_rounding_is_no_correction():
    live = belated.Combiner()
    first = live.predict({"ds": [1], "a": [29.1], "b": [18.1], "c": [11.2]}, cutoff=0)
    live.observe({"ds": [1], "y": [20.0]})
    assert "correction" not in f"{first} {live.explain()}"
    assert "A learned correction" not in live.to_html()


def test_a_forecast_is_explained(frame):
    live = belated.Combiner()
    row = live.predict(frame).forecasts.iloc[45]
    assert live.observe(frame[[*KEYS, "y"]].iloc[[45]].assign(y=-1.0))["revisions"] == 1
    account = live.explain(row["unique_id"], cutoff=row["cutoff"], time=row["ds"])
    (found,) = account["rounds"]
    assert found["levels"][0]["forecast"] == row["Ensemble"]
    assert [it["value"] for it in found["actuals"]] == [row["y"], -1.0]
    assert "revised to -1" in str(account)
    assert [series["id"] for series in live.explain()["series"]] == ["a", "b", "c"]
    with pytest.raises(belated.OptionError, match="no series"):
        live.explain("z")


def test_threads_take_turns(frame):
    live = belated.Combiner(no_pool=True)
    with ThreadPoolExecutor(3) as threads:
        results = threads.map(live.predict, [rows for _, rows in frame.groupby("unique_id")])
    found = pd.concat(result.forecasts for result in results).sort_index()
    pd.testing.assert_frame_equal(found, belated.combine(frame, no_pool=True).forecasts)


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "docs" / "live.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
