"""Forecasts combined day after day."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from belated import _native
from belated._frames import wrap
from belated._report import Reporting
from belated._result import Result
from belated._warn import warn_caller
from belated.errors import DataError

if TYPE_CHECKING:
    from os import PathLike
    from pathlib import Path

    from belated._progress import Progress


class Explanation(dict[str, Any]):
    """What `belated explain --json` gives, as a dict. Printing it gives the command's text."""

    def __init__(self, fields: dict[str, Any], text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text


class Combiner(Reporting):
    """Combines forecasts as they come, with the result of one backtest that knew the same.

    Each call changes the state completely or not at all, and may be repeated. A combiner in memory
    is pickled whole, and one on a file as its path.

    Args:
        state: The file to continue or to start, as for `belated combine --state`. Without one, the
            state is in memory.
        keep_weights: False saves the memory of `Result.weights`.
        progress: As for `combine`.
        **options: As for `combine`, and `window` and `wait`. Those left out are the state's.

    Raises:
        StateError: The file is no usable state, or was made with other options.

    Examples:
        >>> live = belated.Combiner(method="dorm+")
        >>> monday = live.predict({"ds": [1], "a": [10.0], "b": [14.0]}, cutoff=0)
        >>> live.observe({"ds": [1], "y": [10.5]})["actuals"]
        1
        >>> live.predict({"ds": [2], "a": [9.0], "b": [15.0]}, cutoff=1).forecasts["Ensemble"]
        array([9.])
    """

    def __init__(
        self,
        state: str | PathLike[str] | None = None,
        *,
        keep_weights: bool = True,
        progress: Progress = None,
        **options: Any,
    ) -> None:
        self._options = {**options, "keep_weights": keep_weights}
        self._progress = progress
        self._native = _native.Combiner(state, _native.Options(self._options))

    @property
    def path(self) -> Path | None:
        """The state's file, if it has one."""
        return self._native.path()

    def observe(self, actuals: Any) -> dict[str, int]:
        """Takes a frame of actuals. Each series learns from them just before its next cutoff.

        Actuals that were sent before are ignored, and a changed value is a revision.

        Returns:
            How many were new (`actuals`), how many `revisions`, and how many `outdated` vintages.
        """
        table = wrap(actuals, "actuals", self._native.options()).table
        counts = ("actuals", "revisions", "outdated")
        if not len(table):
            return dict.fromkeys(counts, 0)
        outcome = self._native.run(None, table, self._call(), False, self._progress)
        warn_caller(outcome.warnings())
        changes = outcome.summary()["state"]
        return {name: changes[name] for name in counts}

    def predict(self, forecasts: Any, *, cutoff: Any = None, reissue: bool = False) -> Result:
        """Combines a frame of forecasts, and takes any actuals that it carries.

        Forecasts that were issued before come back as they were.

        Args:
            forecasts: As for `combine`, with a column of target times.
            cutoff: The time at which all of them are issued, if they have no column of cutoffs.
            reissue: Whether they may replace forecasts that were issued with other inputs.

        Returns:
            As for `combine`. The scores and certificates cover the whole life of these series.

        Raises:
            DataError: A forecast was issued with other inputs, or is dated before what the state
                has learned.
        """
        frame = wrap(forecasts, "forecasts", self._native.options())
        if not len(frame.table):
            raise DataError("forecasts: has no rows; it needs at least one forecast", "forecasts")
        outcome = self._native.run(frame.table, None, self._call(cutoff), reissue, self._progress)
        warn_caller(outcome.warnings())
        return Result(frame, outcome)

    def explain(self, id: Any = None, *, cutoff: Any = None, time: Any = None) -> Explanation:
        """Accounts for an issued forecast; with no arguments, gives the state's overview.

        Args:
            id: The series; a tuple if there are several id columns.
            cutoff: The issue time; by default the latest.
            time: One target time; by default all of the issue's.
        """
        if id is None and cutoff is None and time is None:
            return Explanation(*self._native.overview(self._call(), self._progress))
        parts = [] if id is None else id if isinstance(id, tuple | list) else [id]
        cutoff, time = (None if it is None else str(it) for it in (cutoff, time))
        return Explanation(*self._native.explain([str(it) for it in parts], cutoff, time))

    def certificates(self) -> dict[str, Any]:
        """Every series' certificate, as columns from which any library builds a frame."""
        table = self._native.certificates(self._call(), self._progress)
        return {name: table.values(at)[0] for at, name in enumerate(table.names)}

    def save(self, path: str | PathLike[str]) -> None:
        """Copies the state to a new file."""
        self._native.save(path)

    def _report(self, brief: bool, series: str | None) -> _native.Report:
        return self._native.report(brief, series, self._progress)

    def _call(self, cutoff: Any = None) -> _native.Options:
        return _native.Options({"cutoff": cutoff, "threads": self._options.get("threads")})

    def __repr__(self) -> str:
        given = [f"{name}={it!r}" for name, it in self._options.items() if name != "keep_weights"]
        return f"Combiner({', '.join([repr(str(self.path)), *given] if self.path else given)})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self.path or self._native.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        home = state["_native"]
        if isinstance(home, bytes):
            self._native = _native.Combiner.from_bytes(home)
        else:
            self._native = _native.Combiner(home, _native.Options(self._options))
