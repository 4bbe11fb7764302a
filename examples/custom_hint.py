"""A hint of your own: losses with a weekly rhythm, which arrive ten days late."""

import numpy as np

import belated

WEEK, DELAY = 7, 10


class SameWeekday:
    """Expects each outstanding loss to repeat the latest one seen on its weekday."""

    def __init__(self, experts: int) -> None:
        self.latest = np.zeros((WEEK, experts))
        self.newest = 0

    def arrived(self, number: int, losses: np.ndarray) -> None:
        self.latest[number % WEEK] = losses
        self.newest = number

    def __call__(self, outstanding: int) -> np.ndarray:
        """A guess at the sum of the outstanding losses, the coming one included."""
        rounds = self.newest + 1 + np.arange(outstanding)
        return self.latest[rounds % WEEK].sum(axis=0)


rng = np.random.default_rng(0)
losses = np.tile(rng.uniform(size=(WEEK, 3)), (100, 1)) + rng.normal(0, 0.02, (100 * WEEK, 3))

bounds = {}
for name, hint in {"none": "none", "recent": "recent", "same weekday": SameWeekday(3)}.items():
    learner = belated.Learner("adahedged", dim=3, hint=hint)
    certificate = belated.replay(learner, losses, delay=DELAY).certificate
    print(f"{name:>12}: regret {certificate.regret:6.2f}, proved bound {certificate.bound:6.2f}")
    bounds[name] = certificate.bound

# The bound holds for any hint, and a good one tightens it.
assert bounds["same weekday"] < bounds["none"]
