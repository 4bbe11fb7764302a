"""Learners against delays and environments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from belated import _native

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from belated._progress import Progress

_SHOWN = ("environment", "pattern", "delay", "learner", "regret", "bound")


class Simulation(NamedTuple):
    """What `simulate` returns. Each list of dicts can be passed to a `DataFrame`.

    Attributes:
        experiment: Its name, if it was a named one.
        description: What that experiment does, and what to look for.
        seed: The seed that reproduces these results.
        findings: The experiment's own figures, each with a `name` and a `value`.
        growth: Regret against the delay with its `exponent`, wherever there were three delays.
        outcomes: One for each environment, pattern, delay and learner, with the mean `regret`, its
            `standard_error`, the `bound`, the count of `violations`, and the `curve` over time.
    """

    experiment: str | None
    description: str | None
    seed: int
    findings: list[dict[str, Any]]
    growth: list[dict[str, Any]]
    outcomes: list[dict[str, Any]]

    def __repr__(self) -> str:
        rows = [_SHOWN, *([_cell(outcome[name]) for name in _SHOWN] for outcome in self.outcomes)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        return "\n".join([*table, *(f"{it['name']}: {_cell(it['value'])}" for it in self.findings)])


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)


def simulate(
    experiment: str | None = None,
    *,
    learner: str | Sequence[str] | None = None,
    environment: str | Sequence[str] | None = None,
    pattern: str | Sequence[str] | None = None,
    delay: int | Sequence[int] | None = None,
    gradients: ArrayLike | None = None,
    progress: Progress = None,
    **options: Any,
) -> Simulation:
    """Runs every learner in every environment, under every pattern at every delay.

    Args:
        experiment: equivalence, growth, tuning, hints, pool or counter-example, in place of lists.
        learner: Names with options after colons, such as "omd:geometry=ball:step=0.1".
        environment: adversary, constant, stochastic, drifting or switching; by default all.
        pattern: How delays vary: constant (the default), random, heavy-tailed, batched or lossy.
        delay: The mean delays, in rounds.
        gradients: Your own, with a row for each round, in place of an environment.
        progress: As for `combine`.
        **options: `rounds`, `dim`, `repeats`, `seed`, `lost`, `comparator` and `threads`, as in
            `belated simulate --help`.

    Examples:
        >>> old, new = belated.simulate("tuning").outcomes[:2]
        >>> round(old["regret"]), round(new["regret"])
        (2111, 424)
    """
    options.update(learner=learner, environment=environment, pattern=pattern, delay=delay)
    return Simulation(
        **_native.simulate({**options, "experiment": experiment}, gradients, progress)
    )
