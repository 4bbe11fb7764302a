import json
from datetime import date, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import belated

WEEKS = [date(2025, 1, 4) + timedelta(weeks=week) for week in range(8)]
LEVELS = [0.25, 0.5, 0.75]


@pytest.fixture
def folder(tmp_path):
    """A hub of eight rounds, in which one team is right and two are too high."""
    days = [str(day) for day in WEEKS]
    ids = {"origin_date": days, "location": ["01"], "target_date": days}
    quantile = {"output_type_id": {"required": LEVELS}, "value": {"type": "double"}}
    task = {
        "task_ids": {name: {"required": None, "optional": it} for name, it in ids.items()},
        "output_type": {"quantile": quantile},
    }
    due = {"relative_to": "origin_date", "start": -6, "end": -3}
    rounds = {"round_id_from_variable": True, "round_id": "origin_date", "submissions_due": due}
    files = {
        "hub-config/tasks.json": json.dumps({"rounds": [{**rounds, "model_tasks": [task]}]}),
        "target-data/time-series.csv": "date,location,as_of,observation\n"
        + "".join(f"{day},01,{day + timedelta(4)},{50 + at}\n" for at, day in enumerate(WEEKS)),
    }
    for model, bias in {"a-right": 0, "b-high": 10, "c-higher": 20}.items():
        files[f"model-metadata/{model}.yml"] = "designated_model: true\n"
        for at, day in enumerate(WEEKS):
            rows = (f"{day},01,{day},quantile,{q},{48 + at + bias + 4 * q}\n" for q in LEVELS)
            header = "origin_date,location,target_date,output_type,output_type_id,value\n"
            files[f"model-output/{model}/{day}-{model}.csv"] = header + "".join(rows)
    for name, text in files.items():
        (tmp_path / "hub" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "hub" / name).write_text(text)
    return tmp_path / "hub"


def test_a_replay_is_the_commands(folder, python):
    result = belated.hub(folder)
    assert result.summary == json.loads(python("-m", "belated", "hub", folder, "--json"))
    assert repr(result) == python("-m", "belated", "hub", folder).strip()
    assert "a-right" in result.to_html()
    overall = result.scores.query("by == 'overall'").set_index("model_id")
    assert overall.vs_median["belated-ensemble"] < 0.8
    with pytest.raises(belated.OptionError, match="keep_weights=True"):
        _ = result.weights


@pytest.mark.parametrize(
    ("frame", "kind"), [(None, pd.DataFrame), ("polars", pl.DataFrame), ("pyarrow", pa.Table)]
)
def test_tables_come_in_the_chosen_library(folder, frame, kind):
    result = belated.hub(folder, frame=frame, keep_weights=True, exclude="b-high:2025-02-22")
    tables = [result.forecasts, result.weights, result.left_out, result.scores]
    assert all(isinstance(table, kind) for table in tables)
    assert [len(table) for table in tables[:3]] == [24, 24, 1]


def test_a_submission_is_written_under_the_hubs_name(folder, tmp_path):
    exclusions = tmp_path / "exclusions.csv"
    exclusions.write_text("model_id,from\nb-high,2025-02-01\n")
    result = belated.hub(folder, round=WEEKS[6], deadline=-4, name="our-mix", exclusions=exclusions)
    path = result.write(tmp_path)
    assert path == tmp_path / "2025-02-15-our-mix.csv"
    written = pl.read_csv(path, schema_overrides={"location": pl.String})
    assert list(written["location"]) == ["01"] * 3
    assert list(written["value"]) == list(result.forecasts.value)
    assert (result.weights["b-high"] == 0).all()


def test_faults_warn_and_mistakes_raise(folder):
    (folder / "model-output/b-high/2025-01-11-b-high.csv").write_text("")
    with pytest.warns(belated.BelatedWarning, match="1 fault"):
        assert list(belated.hub(folder).left_out.reason) == ["broken"]
    with pytest.raises(belated.OptionError, match=r"deadline=.* after the round's date"):
        belated.hub(folder, deadline=2)
    with pytest.raises(belated.DataError, match=r"tasks\.json"):
        belated.hub(folder / "model-output")


def test_the_report_shows_the_hubs_scores(folder, python, tmp_path):
    result, page = belated.hub(folder, exclude="c-higher"), tmp_path / "report.html"
    python("-m", "belated", "hub", folder, "--exclude", "c-higher", "--report", page)
    for html in (page.read_text(), result.to_html()):
        report = json.loads(html.split('id="report">')[1].split("</script>")[0])
        panels = {it["key"]: it for own in report["sections"] for it in own["views"][0]["panels"]}
        rows = [row["cells"] for row in panels["ranking"]["table"]["rows"]]
        overall = result.scores.query("by == 'overall'").set_index("model_id")
        assert {row[0]["text"]: row[1]["number"] for row in rows} == overall.score.to_dict()
        median = report["answers"]["duels"][1]
        assert median["gain"] == pytest.approx(1 - overall.vs_median["belated-ensemble"])
        assert panels["left-out"]["table"]["rows"][0]["cells"][0] == {"text": "c-higher"}


def test_a_lag_is_days_however_it_is_written(folder):
    actuals = folder / "target-data" / "time-series.csv"
    pd.read_csv(actuals, dtype=str).drop(columns="as_of").to_csv(actuals, index=False)
    with pytest.warns(belated.BelatedWarning):
        results = [belated.hub(folder, lag=it) for it in (7, "7d", "1w", timedelta(7), 1)]
    *same, other = (list(it.forecasts.value) for it in results)
    assert all(it == same[0] != other for it in same)
    for lag in (0, "36h", "1mo"):
        with pytest.raises(belated.OptionError, match="whole days"):
            belated.hub(folder, lag=lag)


def test_a_skipped_week_is_no_fault_of_the_data(folder):
    (folder / "model-output" / "b-high" / f"{WEEKS[3]}-b-high.csv").unlink()
    assert "NaN or infinite" not in belated.hub(folder).to_html()


def test_neither_choice_of_models_is_ignored(folder):
    with pytest.raises(belated.OptionError, match="models= or designated=True, not both"):
        belated.hub(folder, models="b-high", designated=True)


def test_a_submission_under_another_name_is_pointed_out(folder):
    belated.hub(folder, round="latest", name="our-mix").write(f"{folder}/model-output/our-mix/")
    with pytest.warns(belated.BelatedWarning, match="our-mix. If one is this ensemble.* name="):
        belated.hub(folder)
