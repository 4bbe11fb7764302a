"""The algorithms and bounds of the theory, as functions of a run.

A learner keeps its own certificate as it goes. These functions are for checking the mathematics,
on whole arrays with a row for each round.

Examples:
    A delayed learner plays what an undelayed one plays on bad hints:

    >>> gradients = [1.0, -0.5, 1.0, 1.0, -1.0, 0.5]
    >>> learner = belated.Learner("ftrl", dim=1, geometry="ball", step=0.25)
    >>> delayed = belated.replay(learner, gradients, delay=2).plays
    >>> hints = belated.theory.hints_for_delay(gradients, delay=2)
    >>> undelayed = belated.theory.Geometry("ball", dim=1).ftrl(gradients, hints, lambdas=4)
    >>> delayed.tolist() == undelayed.tolist()
    True
"""

from belated._native import Geometry, exact_hints, hints_for_delay, huber, regret

__all__ = ["Geometry", "exact_hints", "hints_for_delay", "huber", "regret"]
