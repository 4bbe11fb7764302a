"""A whole run of a learner in one call."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, NamedTuple

from belated import _native
from belated.errors import DataError, OptionError

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from belated._progress import Progress

    Gradient = Callable[[int, NDArray[np.float64]], ArrayLike]


class Replay(NamedTuple):
    """What `replay` returns.

    Attributes:
        plays: A row for each round.
        certificate: The regret and its bound, once everything that ever arrives has arrived.
        curve: The arrays `round`, `regret`, `bound` and `measured`, at the checkpoints.
        lost: The tickets of the rounds whose gradient never arrived. They are still open.
    """

    plays: NDArray[np.float64]
    certificate: _native.Certificate
    curve: dict[str, NDArray[Any]]
    lost: list[_native.Ticket]

    def __repr__(self) -> str:
        return (
            f"<Replay of {len(self.plays):,} rounds, {len(self.lost):,} lost: {self.certificate}>"
        )


def replay(
    learner: _native.Learner,
    gradients: ArrayLike | Gradient,
    delay: ArrayLike | Sequence[int | None],
    *,
    rounds: int | None = None,
    hints: ArrayLike | None = None,
    confidences: ArrayLike | None = None,
    comparator: ArrayLike | None = None,
    checkpoints: int = 0,
    progress: Progress = None,
) -> Replay:
    """Plays a round for each gradient, and delivers each after its delay.

    The result is that of calling `play` and `feedback` by hand. Gradients that are still on their
    way after the last play are then delivered in order. A call that fails or is interrupted leaves
    the learner as it was.

    Args:
        learner: It goes on from where it stands, and keeps what it learns.
        gradients: A row for each round. Or, for losses of your own, a callable `(t, x)` that gives
            the gradient of round `t`, counted from 0, at the point `x` that was played.
        delay: After how many further plays a gradient arrives: one number, or one for each round
            with None, NaN or infinity for never.
        rounds: How many rounds to play, where `gradients` is a callable.
        hints: A row for each round, as `Learner.play` takes it.
        confidences: Likewise.
        comparator: The point to measure regret against; by default the best in hindsight.
        checkpoints: At how many evenly spaced rounds to record `Replay.curve`.
        progress: As for `combine`.

    Examples:
        >>> run = belated.replay(belated.Learner("dorm+", dim=2), [[0.0, 1.0]] * 100, delay=3)
        >>> run.certificate.regret
        2.0
        >>> descent = belated.Learner("omd", dim=1, geometry="ball", step=0.1)
        >>> run = belated.replay(descent, lambda t, x: x - 0.5, delay=2, rounds=200)
        >>> run.plays[-1].round(6)
        array([0.5])
    """
    if not isinstance(learner, _native.Learner):
        raise TypeError(f"replay takes a learner, such as Learner('dorm+', dim=3), not {learner!r}")
    if callable(gradients) == (rounds is None):
        raise OptionError("give an array of gradients, or a callable together with rounds=")
    if min(checkpoints, rounds or 0) < 0:
        raise OptionError("rounds= and checkpoints= cannot be negative")
    if callable(gradients) or (callable(learner.hint) and hints is None):
        gradients, hints = _rehearse(learner, gradients, delay, rounds, hints, confidences)
    given = (gradients, delay, hints, confidences, comparator, checkpoints, progress)
    return Replay(**_native.replay(learner, *given))


def _rehearse(
    learner: _native.Learner,
    gradients: Any,
    delay: Any,
    rounds: int | None,
    hints: Any,
    confidences: Any,
) -> tuple[Any, Any]:
    """The gradients and hints that callables give to a copy of the learner.

    The learner itself then makes the same plays on these arrays, with every check and report of a
    plain replay.
    """
    from belated._arrays import doubles

    given = {"hints": hints, "confidences": confidences}
    if not callable(gradients):
        given["gradients"] = gradients
    arrays = {name: doubles(rows, name) for name, rows in given.items() if rows is not None}
    rounds = len(gradients) if rounds is None else rounds
    for name, rows in arrays.items():
        if rows.shape[:1] != (rounds,):
            raise DataError(f"the {name} have shape {rows.shape}, but there are {rounds} rounds")

    twin, guess = copy.copy(learner), learner.hint
    seen, guessed = [], []
    waiting: dict[int, list[tuple[_native.Ticket, Any]]] = {}
    delays = _native.delays(delay, rounds)
    for t in range(rounds):
        wait = delays if isinstance(delays, int) else delays[t]
        row = {name: rows[t] for name, rows in arrays.items()}
        if hints is None and callable(guess):
            # Copies, since a callable may reuse its array.
            row["hints"] = doubles(guess(twin.outstanding + 1), "hint").copy()
            guessed.append(row["hints"])
        ticket, x = twin.play(row.get("hints"), row.get("confidences"))
        seen.append(
            doubles(gradients(t, x) if callable(gradients) else row["gradients"], "gradient").copy()
        )
        if wait is not None:
            waiting.setdefault(t + wait, []).append((ticket, seen[-1]))
        for due in sorted(waiting) if t + 1 == rounds else [t]:
            for arrival in waiting.pop(due, []):
                twin.feedback(*arrival)
    return seen, guessed or hints
