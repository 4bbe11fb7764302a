import datetime
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import belated

METHODS = [
    "auto",
    "dorm",
    "dorm+",
    "adahedged",
    "dub",
    "mlpoly",
    "boa",
    "fixed-share",
    "ridge",
    "mean",
    "median",
]
MODELS = ["sharp", "biased", "noisy"]


@pytest.mark.parametrize(
    ("flags", "options"),
    [(["--method", method], {"method": method}) for method in METHODS]
    + [
        (["--level", "80,95", "--loss", "absolute"], {"level": [80, 95], "loss": "Absolute"}),
        (["--lag", "48h", "--name", "mix"], {"lag": datetime.timedelta(days=2), "name": "mix"}),
        (["--models", "noisy", "--no-pool"], {"models": "noisy", "no_pool": True}),
    ],
)
def test_the_command_gives_the_same_bits(frame, tmp_path, python, flags, options):
    paths = {it: tmp_path / f"{it}.parquet" for it in ("in", "output", "weights", "certificates")}
    frame.to_parquet(paths["in"])
    outputs = [f"--{name}={path}" for name, path in paths.items() if name != "in"]
    summary = json.loads(
        python("-m", "belated", "combine", paths["in"], "--json", *outputs, *flags)
    )

    result = belated.combine(frame, **options)
    ours = {"output": result.forecasts, "weights": result.weights}
    for name, table in (ours | {"certificates": result.certificates}).items():
        theirs = pd.read_parquet(paths[name])
        pd.testing.assert_frame_equal(table, theirs, check_exact=True, check_dtype=False)
    assert result.summary["scores"] == summary["scores"]


def test_every_flag_is_a_keyword(frame, python):
    sections = python("-m", "belated", "combine", "-h").split("\n\n")
    text = "\n".join(it for it in sections if it.startswith(("Learning:", "Time:", "Columns:")))
    flags = set(re.findall(r"^ +--([a-z-]+)", text, re.M))
    with pytest.raises(belated.OptionError, match='no option "dealy"') as refusal:
        belated.combine(frame, dealy=1)
    keywords = set(str(refusal.value).split("choose from ")[1].split(", "))
    assert {"loss", "lag", "id-col"} <= flags
    assert {flag.replace("-", "_") for flag in flags} <= keywords


def test_weights_and_certificates_account_for_the_forecasts(frame):
    result = belated.combine(frame)
    blend = (result.weights[MODELS] * frame[MODELS]).sum(axis=1) + result.weights["correction"]
    np.testing.assert_allclose(blend, result.forecasts["Ensemble"], rtol=1e-12)
    certificates = belated.combine(frame, method="dorm+").certificates
    assert certificates["unique_id"].tolist() == ["a", "b", "c"]
    assert certificates.eval("excess_loss <= regret <= bound").all()
    assert set(result.scores["name"]) == {"Ensemble", "mean", "median", *MODELS}


def test_actuals_may_come_apart(frame):
    expected = belated.combine(frame).forecasts["Ensemble"]
    bare = frame.drop(columns="y")
    actuals = frame[["unique_id", "ds", "y"]].drop_duplicates()
    indexed = actuals.set_index(["unique_id", "ds"])["y"]
    for given in ({"actuals": actuals}, {"actuals": indexed}, {"y": frame["y"]}):
        result = belated.combine(bare, **given).forecasts
        assert result["Ensemble"].equals(expected)
        assert "y" not in result
    with pytest.raises(belated.DataError, match="another index"):
        belated.combine(bare, y=frame["y"][::-1])
    with pytest.raises(belated.OptionError, match="already"):
        belated.combine(frame, y=frame["y"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method is 'best', but must be one of auto, "),
        ({"delay": -1}, "delay is -1, but must be a whole number"),
        ({"delay": True}, "delay is True"),
        ({"threads": 0}, "threads is 0, but must be at least 1"),
        ({"level": [80, "x"]}, "level is 'x', but must be a number"),
        ({"level": float("nan")}, "level= takes"),
        ({"lag": "soon"}, 'lag= is "soon"'),
        ({"against": "--lag"}, 'against= names "--lag"'),
        ({"sheet": "a"}, "a frame is read already"),
    ],
)
def test_bad_options_are_named_as_keywords(frame, options, message):
    with pytest.raises(belated.OptionError, match=re.escape(message)):
        belated.combine(frame, **options)


def test_remedies_are_keywords(frame):
    with pytest.raises(belated.DataError, match=r"delay=N .* cutoff=TIME") as refusal:
        belated.combine(frame.drop(columns="cutoff"))
    assert "--" not in str(refusal.value)


def test_a_bad_cell_is_located(frame):
    frame["noisy"] = frame["noisy"].astype(object)
    frame.loc[7, "noisy"] = "oops"
    with pytest.raises(belated.DataError, match='"oops" is not a number') as refusal:
        belated.combine(frame)
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.table, error.position, error.column) == ("forecasts", 7, "noisy")


def test_too_few_windows_warn_at_the_callers_line(frame):
    with pytest.warns(belated.BelatedWarning, match="n_windows") as caught:
        belated.combine(frame[frame["cutoff"] < "2024-03-12"])
    assert caught[0].filename == __file__


def test_a_result_prints_and_pickles(frame):
    result = belated.combine(frame)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert "sharp" in repr(result)
    assert repr(copy) == repr(result)
    assert copy.forecasts.equals(result.forecasts)
    assert copy.weights.equals(result.weights)


@pytest.mark.parametrize("method", ["auto", "dorm+"])
def test_weights_that_are_worked_out_later_are_those_that_were_played(frame, method):
    kept = belated.combine(frame, method=method, keep_weights=True).weights
    assert belated.combine(frame, method=method).weights.equals(kept)


def test_weights_are_not_worked_out_from_columns_that_have_changed():
    y = np.arange(50.0)
    given = {"y": y, "a": y + 1, "b": y - 3}
    later, kept = (belated.combine(given, delay=0, keep_weights=it) for it in (False, True))
    given["b"] += 5
    with pytest.raises(belated.DataError, match=r"changed since.*keep_weights"):
        _ = later.weights
    assert len(kept.weights["a"]) == 50


def test_a_day_is_not_known_before_its_end_when_london_changes_its_clocks():
    given = {
        "cutoff": ["2024-03-29T23:30:00+00:00", "2024-03-30T23:30:00+00:00"],
        "ds": ["2024-03-30T00:00:00+00:00", "2024-04-01T00:00:00+01:00"],
        "y": [1.0, 1.0],
        "a": [1.0, 1.0],
        "b": [3.0, 3.0],
    }
    with pytest.warns(belated.BelatedWarning, match="Too few windows"):
        result = belated.combine(given, method="dorm+")
    assert list(result.forecasts["Ensemble"]) == [2.0, 2.0]


def test_the_verdict_names_every_winner_and_no_margin_of_zero(frame):
    assert "plus a correction of" in " ".join(str(belated.combine(frame)).split())
    given = {"y": [0.0] * 9, "a": [1.0] * 9, "b": [1.0001] * 9, "c": [1.0004] * 9}
    text = " ".join(str(belated.combine(given, delay=0, method="mean")).split())
    assert "lost to a, the median and b. The best of them had under 0.1% less" in text


def test_the_summary_fits_a_terminal(frame):
    assert max(map(len, str(belated.combine(frame, level=80)).splitlines())) <= 80


def test_actuals_as_people_hold_them():
    frame = pd.DataFrame({"a": [0.9, 0.8, 0.1, 0.7], "b": 0.5})

    def ensemble(**given):
        return belated.combine(frame, **given, delay=0, loss="log").forecasts.Ensemble.tolist()

    expected = ensemble(y=[1, 1, None, 0])
    assert ensemble(y=[1, 1, pd.NA, 0]) == expected
    assert ensemble(actuals=pd.Series([True, True, None, False])) == expected
    with pytest.raises(belated.DataError, match="holds values of another kind, not numbers"):
        ensemble(actuals=pd.Series(pd.to_timedelta([1, 1, 0, 0], "D")))
    with pytest.raises(belated.DataError, match="another index"):
        ensemble(actuals=pd.Series([1.0, 1, 0, 0])[::-1])


@pytest.mark.filterwarnings("ignore::belated.BelatedWarning")
def test_keys_are_matched_whatever_their_spelling_or_type():
    frame = pd.DataFrame({"unique_id": [1, 1, 1, 2], "ds": [1, 2, 3, 1], "a": 1.0, "b": 5.0})
    actuals = frame[["unique_id", "ds"]].assign(y=1.0, as_of=[2, 9, 9, 9])
    spelled = actuals.astype({"unique_id": float}).rename(columns={"as_of": "As Of"})
    result = belated.combine(frame, spelled.set_index("As Of"), delay=0, method="dorm+")
    assert result.forecasts.Ensemble.tolist() == [3, 3, 1, 3]
