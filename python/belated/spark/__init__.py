"""`combine` on Apache Spark, with the numbers of one machine. It needs `belated[spark]`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from belated._warn import warn_caller
from belated.spark._result import Result

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

__all__ = ["Result", "combine", "empty_state"]


def combine(
    forecasts: DataFrame | None,
    actuals: DataFrame | None = None,
    *,
    state: DataFrame | None = None,
    reissue: bool = False,
    keep_weights: bool = True,
    batches: int | None = None,
    **options: Any,
) -> Result:
    """Combines a Spark frame of forecasts on the executors, as `belated.combine` would.

    The work is done in this call, and the result's frames read it from the executors' storage.

    Args:
        forecasts: As for `belated.combine`, with a column of target times. Times are dates,
            timestamps or integers, not text. None, if a state is only to take actuals.
        actuals: As for `belated.combine`.
        state: The `Result.state` of the last job, or `empty_state(spark)` for the first. Options
            that are left out are the state's. Without one, the job is a backtest.
        reissue: Whether forecasts may replace ones that the state issued with other inputs.
        keep_weights: False saves the storage of `Result.weights`.
        batches: Into how many batches the series are dealt. An executor's core holds one batch in
            memory at a time. By default each has about ten million cells. It changes no number.
        **options: As for `belated.combine`. `threads` is for each task, and 1 by default.

    Raises:
        DataError: A frame cannot be used as it is. The message names the row by its keys.
        OptionError: An option is unknown or out of range.
        StateError: The state is damaged, or was made with other options.

    Warns:
        BelatedWarning: As for `belated.combine`.
    """
    if find_spec("pyspark") is None:
        raise ModuleNotFoundError("belated.spark needs Spark: pip install 'pyspark[sql]>=4'")
    from belated.spark._job import run

    frames = {"forecasts": forecasts, "actuals": actuals, "state": state}
    result = run(frames, {"threads": 1, **options, "keep_weights": keep_weights}, reissue, batches)
    warn_caller(result.summary["warnings"])
    return result


def empty_state(spark: SparkSession) -> DataFrame:
    """The state to give to the first of a run of daily jobs."""
    return spark.sql("SELECT '' AS kind, '' AS key, 0L AS time, X'' AS value LIMIT 0")
