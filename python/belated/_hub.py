"""A forecast hub's folder, replayed or submitted to."""

from __future__ import annotations

import os
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from belated import _native
from belated._frames import wrap
from belated._report import Reporting, framed
from belated._warn import warn_caller
from belated.errors import OptionError

if TYPE_CHECKING:
    from collections.abc import Sequence
    from datetime import date
    from pathlib import Path

    from belated._progress import Progress

# Each library, in order of preference, with what makes an empty frame of it.
_LIBRARIES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


class HubResult(Reporting):
    """A hub's ensemble with its account. Printing it gives the command's summary."""

    def __init__(self, found: _native.Hub, empty: Any) -> None:
        self._found = found
        self._tables = found.tables()
        self._frame = wrap(empty, "frame", _native.Options({}))

    @cached_property
    def forecasts(self) -> Any:
        """The ensemble in the hub's own columns: every round, or the one round's submission."""
        return self._frame.build(self._tables[0])

    @cached_property
    def scores(self) -> Any:
        """Everyone's score and coverage for each target: overall, by horizon and by location."""
        return self._frame.build(self._tables[1])

    @cached_property
    def left_out(self) -> Any:
        """Who was left out of which round, and why."""
        return self._frame.build(self._tables[2])

    @cached_property
    def weights(self) -> Any:
        """The rows of `forecasts`, with each model's weight and the `correction`."""
        if (table := self._tables[3]) is None:
            raise OptionError("a replay keeps its weights only with keep_weights=True")
        return self._frame.build(table)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return self._found.summary()

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Writes `forecasts` as CSV or Parquet, in the hub's types, and returns the file's path.

        Given a folder, a submission gets the name that the hub expects.
        """
        return self._found.write(os.fspath(path))

    def _report(self, brief: bool, series: str | None) -> _native.Report:
        return self._found.report(brief, series, False)

    def _repr_html_(self) -> str:
        return framed(self._report(True, None))

    def __repr__(self) -> str:
        return str(self._found)


def hub(
    folder: str | os.PathLike[str],
    *,
    round: str | date | None = None,
    deadline: int | str | date | None = None,
    exclude: str | Sequence[str] | None = None,
    frame: str | None = None,
    progress: Progress = None,
    **options: Any,
) -> HubResult:
    """Replays a hubverse folder, each round learning only from what was published by its deadline.

    Args:
        folder: The hub, with `hub-config`, `model-output` and `target-data`.
        round: Stop at this round, or at "latest", and make its submission.
        deadline: When forecasts are due: days from each round's date, such as -3, or with `round`
            a date. By default as in `tasks.json`, but never after the round's date.
        exclude: Models to leave out: "MODEL", "MODEL:DATE" or "MODEL:FROM..TO".
        frame: The type of the result's tables: pandas, polars or pyarrow. By default the first of
            these that is installed, or else dicts of arrays.
        progress: As for `combine`.
        **options: Any other option of `belated hub --help`, with underscores for hyphens: `name`,
            `target`, `models`, `designated`, `exclusions`, `actuals`, `method`, `max_weight` and
            so on. `keep_weights=True` keeps a replay's weights.

    Raises:
        DataError: The hub's configuration or actuals cannot be used.
        OptionError: An option is unknown or out of range.

    Warns:
        BelatedWarning: A team's file is at fault, or the actuals have no vintages.
    """
    empty = _empty_frame(frame)
    options.update(round=round, deadline=deadline, exclude=exclude)
    keywords = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in options.items()
    }
    result = HubResult(_native.hub(os.fspath(folder), keywords, progress), empty)
    warn_caller(result.summary["warnings"])
    return result


def _empty_frame(library: str | None) -> Any:
    from importlib.util import find_spec

    library = library or next(filter(find_spec, _LIBRARIES), None)
    if library is None:
        return {}
    if library not in _LIBRARIES:
        raise OptionError(f"frame is {library!r}, but must be one of {', '.join(_LIBRARIES)}")
    return getattr(import_module(library), _LIBRARIES[library])({})
