"""What `combine` returns."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from belated._report import Reporting, framed
from belated.errors import OptionError, StateError

if TYPE_CHECKING:
    from belated._frames import Frame
    from belated._native import Outcome, Report


class Result(Reporting):
    """Combined forecasts with their account. Printing it gives the command's summary.

    A notebook shows it as the report, which `to_html` writes and `plot` draws.

    Every table has the type of the frame that was passed in, and is made when first asked for.
    """

    def __init__(self, frame: Frame, outcome: Outcome) -> None:
        self._source: tuple[Frame, Outcome] | None = frame, outcome

    @cached_property
    def forecasts(self) -> Any:
        """The input with `Ensemble` added, and `Ensemble-lo-80` and so on for any intervals.

        For a matrix, just the combined forecasts: a vector, or with intervals a matrix whose
        columns are the point forecast and then the ends from lowest to highest.
        """
        return self._frame.extend(self._outcome.added())

    @cached_property
    def weights(self) -> Any:
        """Each row's keys, every model's weight, and the `correction`.

        The forecast is the weighted sum of the models plus the correction. For a matrix, just the
        weights, in its shape.
        """
        if (found := self._outcome.weights(None)) is None:
            raise OptionError("the weights were not kept; leave out keep_weights=False")
        keys, repeats, table = found
        return self._frame.weights(table, keys, repeats)

    @cached_property
    def scores(self) -> Any:
        """The ensemble, the mean, the median and each model, best first, on comparable rows."""
        return self._frame.build(self._outcome.scores())

    @cached_property
    def certificates(self) -> Any:
        """For each series, its best `model` and `excess_loss <= regret <= bound` against it."""
        keys, rows, table = self._outcome.certificates()
        return self._frame.extend(table, keys, rows)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return self._outcome.summary()

    @property
    def _frame(self) -> Frame:
        return self._require_source()[0]

    @property
    def _outcome(self) -> Outcome:
        return self._require_source()[1]

    def _require_source(self) -> tuple[Frame, Outcome]:
        if self._source is None:
            raise StateError("a pickled result holds only its tables; call combine again for this")
        return self._source

    @cached_property
    def _text(self) -> str:
        return str(self._outcome)

    def __repr__(self) -> str:
        return self._text

    def _report(self, brief: bool, series: str | None) -> Report:
        return self._outcome.report(brief, series, False)

    def _repr_html_(self) -> str | None:
        return framed(self._report(True, None)) if self._source else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the finished tables."""
        names = ["forecasts", "scores", "certificates", "summary", "_text"]
        state = {name: getattr(self, name) for name in names} | {"_source": None}
        with suppress(OptionError, StateError):
            state["weights"] = self.weights
        return state
