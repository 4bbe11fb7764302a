"""What a report holds, through the command and the package. `test_page.py` opens it."""

import json
import pickle
import re

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import belated

matplotlib.use("agg")


def data_of(page):
    return json.loads(re.search(r'id="report">(.*?)</script>', page, re.S)[1])


def panel(report, key, view=None):
    views = (it for section in report["sections"] for it in section["views"])
    panels = (it for own in views if view in (None, own["label"]) for it in own["panels"])
    return next((it for it in panels if it["key"] == key), None)


def lines(report, key, view=None):
    return {it["name"]: it["values"] for it in panel(report, key, view)["charts"][0]["lines"]}


def many(series, rounds, models=3):
    rng = np.random.default_rng(1)
    ids, time = (it.ravel() for it in np.mgrid[:series, :rounds])
    y = rng.normal(size=len(ids))
    forecasts = {f"m{at}": y + rng.normal(0, 1 + at, len(y)) for at in range(models)}
    keys = {"unique_id": ids, "cutoff": time, "ds": time + 1, "y": y}
    return pd.DataFrame(keys | forecasts)


def with_quantiles(frame):
    models = ["sharp", "biased", "noisy"]
    return pd.concat(
        frame.assign(quantile=level, **{name: frame[name] + shift for name in models})
        for level, shift in [(0.1, -1), (0.5, 0), (0.9, 1)]
    )


@pytest.mark.parametrize("shape", ["points", "quantiles", "tracked", "weighted"])
def test_curves_end_at_the_summarys_figures(frame, shape):
    frame.loc[::7, "noisy"] = np.nan
    options = {"tracked": {"level": 80}, "weighted": {"weight_col": "w"}}.get(shape, {})
    frame = with_quantiles(frame) if shape == "quantiles" else frame
    frame = frame.assign(w=frame.index % 3) if shape == "weighted" else frame
    result = belated.combine(frame, best_mix=True, **options)
    report, summary = data_of(result.to_html()), result.summary
    saved = lines(report, "all-loss")
    saved["best fixed mix"] = saved.pop("best fixed mixes")
    rivals = [it for it in summary["scores"] + summary["hindsight"] if it["name"] in saved]
    assert len(rivals) == len(saved) == 6
    for score in rivals:
        expected = score["rows"] * (score["loss"] - score["ensemble_loss"])
        assert saved[score["name"]][-1] == pytest.approx(expected, rel=1e-4)
    ends = [it[-1] for it in lines(report, "all-regret").values()]
    expected = [summary["certificate"][name] for name in ("bound", "regret", "excess_loss")]
    assert ends == pytest.approx(expected, rel=1e-4)


def test_a_series_curves_are_its_own(frame):
    result = belated.combine(frame, method="dorm+")
    report = data_of(result.to_html())
    last = result.weights.query("unique_id == 'c'").groupby("cutoff").last()
    for name, percents in lines(report, "weights", "c").items():
        assert percents == pytest.approx(100 * last[name], abs=0.01)
    latest = result.forecasts.query("unique_id == 'c'").groupby("ds").last()
    drawn = lines(report, "forecasts", "c")
    assert drawn["Ensemble"] == pytest.approx(latest["Ensemble"], rel=1e-4)
    assert drawn["actual"] == pytest.approx(latest["y"], rel=1e-4)
    bound, regret, excess = np.array(list(lines(report, "regret", "c").values()), float)[:, 1:]
    assert (excess <= regret).all() and (regret <= bound).all()


def test_skill_by_step(frame):
    result = belated.combine(frame)
    rows = result.forecasts
    errors = rows[["Ensemble", "sharp"]].sub(rows["y"], axis=0) ** 2
    losses = errors.groupby(rows["ds"] - rows["cutoff"]).sum()
    expected = 100 * (1 - losses["Ensemble"] / losses["sharp"])
    assert lines(data_of(result.to_html()), "steps")["sharp"] == pytest.approx(expected, rel=1e-4)


def test_a_replay_draws_what_a_trace_does_and_neither_changes_the_result(python, tmp_path):
    table, page = many(80, 12), tmp_path / "report.html"
    table.to_parquet(source := tmp_path / "forecasts.parquet")
    command = "-m", "belated", "combine", source, "--json"
    assert python(*command, "--report", page) == python(*command)
    traced, replayed = data_of(page.read_text()), data_of(belated.combine(table).to_html())
    assert traced["sections"] == replayed["sections"]
    assert traced["answers"] == replayed["answers"]


@pytest.mark.filterwarnings("ignore:Too few windows")
def test_a_state_reports_what_the_backtest_does(frame):
    live = belated.Combiner()
    for _, day in frame.groupby("cutoff"):
        result = live.predict(day)
    kept, whole = data_of(live.to_html()), data_of(belated.combine(frame).to_html())
    assert kept["answers"]["duels"] == whole["answers"]["duels"]
    for key in ["forecasts", "weights", "loss", "all-loss", "steps", "delays", "waiting"]:
        assert panel(kept, key) == panel(whole, key)
    today, final = (lines(it, "regret", "a") for it in (kept, whole))
    assert today["proved bound today"][-1] == pytest.approx(final["proved bound"][-1], rel=1e-4)
    assert "only this job's rows" in data_of(result.to_html())["sampling"][0]


def test_many_series_are_sampled_worst_first():
    result = belated.combine(many(1500, 8), method="dorm+")
    report = data_of(result.to_html())
    assert report["sampling"][0].startswith("100 of the 1,500 series have their own charts")
    rows = result.forecasts
    rows["mean"] = rows[["m0", "m1", "m2"]].mean(axis=1)
    rows["median"] = rows[["m0", "m1", "m2"]].median(axis=1)
    errors = rows[["Ensemble", "mean", "median"]].sub(rows["y"], axis=0) ** 2
    losses = errors.groupby(rows["unique_id"]).sum()
    ratios = losses["Ensemble"] / losses[losses[["mean", "median"]].sum().idxmin()]
    listed = [row["cells"][0]["text"] for row in panel(report, "series")["table"]["rows"]]
    assert listed[:40] == [str(it) for it in ratios.nlargest(40).index]
    assert sum(it or 0 for bars in lines(report, "spread").values() for it in bars) == 1500


def test_a_long_series_shows_its_latest_targets():
    report = data_of(belated.combine(many(1, 12_000), method="dorm+").to_html())
    assert panel(report, "forecasts")["charts"][0]["x"] == list(range(2001, 12_001))
    assert len(panel(report, "loss")["charts"][0]["x"]) == 300
    assert "latest 10,000 targets" in " ".join(report["sampling"])
    assert "best fixed mix (estimated)" in lines(report, "loss")


def test_overlapping_forecasts_leave_fewer_stretches():
    def sureness(horizon):
        table = many(1, 60).assign(ds=lambda it: it["cutoff"] + horizon)
        return data_of(belated.combine(table).to_html())["answers"]["sureness"]

    assert "over 20 stretches" in sureness(1)
    assert "over 6 stretches" in sureness(4)
    assert "too short to tell" in sureness(12)


def test_faults_in_the_data_are_named(frame):
    frame = frame.assign(copy=frame["sharp"], grams=1000 * frame["sharp"])
    frame.loc[frame["cutoff"] > "2024-04-10", "noisy"] = np.nan
    first = frame[["unique_id", "ds", "y"]].drop_duplicates().assign(as_of=lambda it: it["ds"])
    revised = first.assign(y=1.25 * first["y"], as_of=first["ds"] + pd.Timedelta(days=3))
    result = belated.combine(frame.drop(columns="y"), pd.concat([first, revised]))
    report = data_of(result.to_html())
    found = " ".join(it["text"] for it in report["answers"]["findings"])
    assert re.search("grams has .* Check its units", found)
    assert "It may be a copy" in found
    assert "noisy gave no forecast in the latest issue" in found
    assert lines(report, "gaps") == {"noisy": [100] * 32 + [0] * 8}
    assert "100.0% of the rounds that have one, by 20.0%" in panel(report, "revisions")["note"]
    assert lines(report, "delays") == {"of the rounds": [50, 50]}


def test_lines_break_between_seasons():
    table = many(1, 60).query("not 20 <= cutoff < 40")
    drawn = panel(data_of(belated.combine(table).to_html()), "forecasts")["charts"][0]
    assert drawn["x"] == [*range(1, 22), *range(40, 61)]
    for line in drawn["lines"]:
        assert [at for at, it in enumerate(line["values"]) if it is None] == [20, 21]


def test_a_custom_loss_is_drawn_and_its_failure_raised(frame):
    scale = {"is": 2}
    loss = belated.Loss(lambda x, y: scale["is"] * abs(x - y), lambda x, y: 2 * np.sign(x - y))
    ours, theirs = (belated.combine(frame, loss=it, method="dorm+") for it in (loss, "absolute"))
    twice, once = (lines(data_of(it.to_html()), "loss")["mean"][-1] for it in (ours, theirs))
    assert twice == pytest.approx(2 * once, rel=1e-3)
    scale.clear()
    with pytest.raises(KeyError):
        ours.to_html()


def test_a_report_never_replaces_a_table(frame, python, tmp_path):
    table = tmp_path / "forecasts.csv"
    table.write_text("kept")
    command = "-m", "belated", "combine", "--state", tmp_path / "state", "--report", table
    assert "end its name with .html" in python(*command, status=2)
    with pytest.raises(belated.OptionError, match=r"\.html"):
        belated.combine(frame).to_html(table)
    assert [it.read_text() for it in tmp_path.iterdir()] == ["kept"]


def test_plot(frame):
    result = belated.combine(frame.rename(columns={"noisy": r"_$\bad$"}), level=80)
    figures, report = result.plot(), data_of(result.to_html())
    assert {"forecasts", "weights", "all-loss", "regret", "steps", "coverage"} < set(figures)
    for figure in figures.values():
        figure.canvas.draw()
    legend = figures["weights"].axes[0].get_legend()
    assert r"_$\bad$" in [text.get_text() for text in legend.get_texts()]
    one = result.plot("c")
    assert list(one) == ["forecasts", "weights", "loss", "regret"]
    drawn = one["regret"].axes[0].lines[0].get_ydata()
    assert drawn[-1] == lines(report, "regret", "c")["proved bound"][-1]
    plt.close("all")
    with pytest.raises(belated.OptionError, match='no series "d"'):
        result.plot("d")


def test_a_pickled_result_shows_as_text(frame):
    assert pickle.loads(pickle.dumps(belated.combine(frame)))._repr_html_() is None
