import json
import pickle

import numpy as np
import pytest

import belated


def test_the_command_gives_the_same_results(python):
    flags = "--learner dorm+,omd --pattern lossy --delay 0,3,9 --rounds 100 --seed 5 --json"
    printed = json.loads(python("-m", "belated", "simulate", *flags.split()))
    ours = belated.simulate(
        learner=["dorm+", "omd"], pattern="lossy", delay=range(0, 10, 3), rounds=100, seed=5
    )
    assert [it for it in ours.outcomes if it["delay"] != 6] == printed["outcomes"]


def test_the_summary_and_the_report_are_the_commands(python, tmp_path):
    page = tmp_path / "page.html"
    printed = python("-m", "belated", "simulate", "growth", "--rounds=256", "--report", page)
    ours = belated.simulate("growth", rounds=256)
    assert (repr(ours), ours.to_html()) == (printed.strip(), page.read_text(encoding="utf-8"))
    assert ours._repr_html_().startswith("<iframe")
    [axes] = ours.plot()["delay-regret"].axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert not any("$" in it.get_text() for it in axes.get_yticklabels(which="both"))
    assert axes.lines[0].get_ydata() == pytest.approx(ours.growth[0]["regrets"], rel=1e-3)

    copy = pickle.loads(pickle.dumps(ours))
    assert copy == ours
    with pytest.raises(belated.StateError, match="run it again"):
        copy.to_html()


def test_given_gradients_are_replayed():
    gradients = np.random.default_rng(0).normal(size=(50, 4))
    [outcome] = belated.simulate(learner="dorm", gradients=gradients, delay=2).outcomes
    run = belated.replay(belated.Learner("dorm", 4), gradients, 2)
    assert outcome["regret"] == run.certificate.regret


@pytest.mark.parametrize(
    "options", [{"experiment": "growth", "delay": 3}, {"lost": 0.5}, {"environment": "mars"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(belated.OptionError):
        belated.simulate(**options)
