"""Gradient descent on least squares, where each gradient comes back after a random wait."""

from collections import defaultdict

import numpy as np

import belated

ROUNDS, DIM = 5000, 5
rng = np.random.default_rng(0)
truth = np.array([1.0, -0.5, 0.0, 0.25, 0.75])
features = rng.normal(size=(ROUNDS, DIM))
targets = features @ truth + rng.normal(0, 0.1, ROUNDS)

learner = belated.Learner("omd", dim=DIM, geometry="ball", radius=2.0, step=0.003)
on_the_way = defaultdict(list)
for t in range(ROUNDS):
    ticket, x = learner.play()
    gradient = (features[t] @ x - targets[t]) * features[t]
    on_the_way[t + rng.integers(50)].append((ticket, gradient))
    for ticket, gradient in on_the_way.pop(t, []):
        learner.feedback(ticket, gradient)

certificate = learner.certificate(truth)
print(learner)
print("estimate:", x.round(2))
print(f"regret to the truth: {certificate.regret:.1f}, proved bound: {certificate.bound:.1f}")

assert np.abs(x - truth).max() < 0.05
assert certificate.regret <= certificate.bound
