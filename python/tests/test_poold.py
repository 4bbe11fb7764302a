"""The learners against `poold`, the reference implementation of Flaspohler et al. (2021)."""

import numpy as np
import poold
import pytest

import belated


@pytest.mark.parametrize("delay", [0, 1, 5])
@pytest.mark.parametrize("name", ["dorm", "dorm+", "adahedged", "dub"])
def test_plays_agree(name, delay):
    gradients = np.random.default_rng(delay).uniform(0, 1, (120, 4)) + np.array([0, 0.1, 0.05, 0.2])
    peer = poold.create(name.replace("+", "plus"), model_list=list("abcd"), T=len(gradients))

    def arrival(t):
        return t, {"fun": lambda w: gradients[t] @ w, "grad": lambda w: gradients[t]}

    theirs = [
        peer.update_and_play([arrival(t - delay - 1)] if t > delay else [], hint=None).copy()
        for t in range(len(gradients))
    ]
    ours = belated.replay(belated.Learner(name, dim=4, centred=False), gradients, delay).plays
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)
