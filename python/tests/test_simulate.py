import json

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
    assert repr(ours).split()[:4] == ["environment", "pattern", "delay", "learner"]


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
