"""A whole frame of forecasts, combined in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from belated import _native
from belated._frames import wrap
from belated._frames.base import same_name
from belated._loss import Loss
from belated._result import Result
from belated._warn import warn_caller
from belated.errors import DataError, OptionError

if TYPE_CHECKING:
    from collections.abc import Sequence
    from datetime import timedelta

    from belated._progress import Progress


def combine(
    forecasts: Any,
    actuals: Any = None,
    *,
    y: Any = None,
    loss: str | Loss | None = None,
    method: str | None = None,
    level: float | Sequence[float] | None = None,
    models: Sequence[str] | None = None,
    delay: int | None = None,
    lag: str | int | timedelta | None = None,
    keep_weights: bool = False,
    progress: Progress = None,
    **options: Any,
) -> Result:
    """Combines several models' forecasts, learning only from the actuals known at each cutoff.

    Args:
        forecasts: A pandas, polars or pyarrow frame, or a dict of columns, with a row for each
            series (`unique_id`), issue time (`cutoff`) and target time (`ds`), the actual (`y`),
            and a column for each model. Or a matrix with a column for each model.
        actuals: A frame of actuals, matched by series and time. With a column `as_of`, it may hold
            revisions.
        y: The actuals as a vector, one for each row of `forecasts`.
        loss: squared (the default), absolute, percentage, log, pinball (the default for
            quantiles), or a `Loss` of your own.
        method: auto (the default), dorm, dorm+, adahedged, dub, mlpoly, boa, fixed-share, ridge,
            mean or median.
        level: The coverages in percent of intervals to add, such as `[80, 95]`.
        models: The columns to combine; by default, every other column of numbers.
        delay: For forecasts without issue times: how many of a series' latest actuals are still
            unknown when a forecast is made.
        lag: How long after its time an actual is known, such as "6h", "2d" or "1mo".
        keep_weights: Whether to keep every row's weights on the way. Otherwise `Result.weights`
            works them out when it is first read, which takes as long as the call did.
        progress: Whether to show the progress of a long call; by default, in a terminal or a
            notebook. A callable is given `(stage, done, total)` instead.
        **options: Any other option of `belated combine --help`, with underscores for hyphens:
            `id_col`, `time_col`, `cutoff_col`, `target_col`, `hint`, `quantile`, `name`,
            `max_weight`, `threads` and so on.

    Returns:
        The forecasts with `Ensemble` added, the weights, the scores and the certificates, each in
        the caller's frame type.

    Raises:
        DataError: The frame cannot be used as it is.
        OptionError: An option is unknown or out of range.

    Warns:
        BelatedWarning: There is too little history to learn from, or another sign of a mistake.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"y": [1.0, 2, 3, 4], "good": [1, 2, 3, 4], "poor": [3, 4, 5, 6]})
        >>> result = belated.combine(frame, delay=0, method="dorm+")
        >>> result.forecasts
             y  good  poor  Ensemble
        0  1.0     1     3       2.0
        1  2.0     2     4       2.0
        2  3.0     3     5       3.0
        3  4.0     4     6       4.0
    """
    if callable(loss):
        raise OptionError("a loss of your own needs its slope too: pass belated.Loss(value, slope)")
    named, own = (None, loss) if isinstance(loss, Loss) else (loss, None)
    options.update(loss=named, method=method, level=level, models=models, delay=delay, lag=lag)
    settings = _native.Options({**options, "keep_weights": keep_weights})
    frame = wrap(forecasts, "forecasts", settings)
    table = frame.table
    if y is not None:
        if actuals is not None:
            raise OptionError("give the actuals as a frame or as y=, not both")
        table = _with_actuals(table, forecasts, y, settings.roles[2])
    known = None if actuals is None else wrap(actuals, "actuals", settings).table
    if known is not None and len(known) == len(table):
        time = settings.roles[1]
        if not all(any(same_name(name, time) for name in it.names) for it in (table, known)):
            from belated._arrays import require_aligned

            require_aligned(forecasts, actuals, "actuals")
    outcome = _native.combine(table, known, settings, own, progress)
    warn_caller(outcome.warnings())
    return Result(frame, outcome)


def _with_actuals(table: _native.Table, forecasts: Any, y: Any, name: str) -> _native.Table:
    from belated._arrays import doubles, require_aligned

    if isinstance(y, str):
        raise OptionError(
            f"y= takes the actuals themselves; name their column with target_col={y!r}"
        )
    if any(same_name(name, own) for own in table.names):
        raise OptionError(f"the forecasts have a column {name!r} already; leave out y=")
    require_aligned(forecasts, y, "y")
    values = doubles(y, "actuals")
    if values.shape not in ((len(table),), (len(table), 1)):
        raise DataError(f"y has shape {values.shape}, but the forecasts have {len(table)} rows")
    column = _native.Column.numbers(values.ravel())
    return _native.Table("forecasts", [*table.columns(), (name, column)])
