"""Learners against delays and environments."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from belated import _native
from belated._report import Reporting, framed
from belated.errors import OptionError, StateError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from belated._progress import Progress


@dataclass(repr=False)
class Simulation(Reporting):
    """What `simulate` returns. Printing it gives the command's summary.

    Each list of dicts can be passed to a `DataFrame`. A notebook shows it as the report, which
    `to_html` writes and `plot` draws.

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
    _text: str
    _source: _native.Simulated | None = field(compare=False)

    def __repr__(self) -> str:
        return self._text

    def _report(self, brief: bool, series: str | None) -> _native.Report:
        if series is not None:
            raise OptionError("a simulation has no series; plot() draws its first setting")
        if self._source is None:
            raise StateError("a pickled simulation holds only its figures; run it again for this")
        return self._source.report()

    def _repr_html_(self) -> str | None:
        return framed(self._report(True, None)) if self._source else None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_source": None}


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
    found = _native.simulate({**options, "experiment": experiment}, gradients, progress)
    return Simulation(**found.fields(), _text=str(found), _source=found)
