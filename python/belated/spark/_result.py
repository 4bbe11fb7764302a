"""What `belated.spark.combine` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from belated.errors import OptionError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Result:
    """Spark frames with the columns of `belated.Result`. Printing it gives the command's summary.

    Only the scores are in any order.

    Attributes:
        summary: What the command prints with `--json`.
    """

    def __init__(self, frames: dict[str, DataFrame], summary: dict[str, Any], text: str) -> None:
        self._frames = frames
        self._text = text
        self.summary = summary

    @property
    def forecasts(self) -> DataFrame:
        """The input with `Ensemble` added, and `Ensemble-lo-80` and so on for any intervals."""
        return self._require("forecasts", "the job had no forecasts")

    @property
    def weights(self) -> DataFrame:
        """Each row's keys, every model's weight, and the `correction`."""
        return self._require("weights", "there are no weights without forecasts and keep_weights")

    @property
    def scores(self) -> DataFrame:
        """The ensemble, the mean, the median and each model, best first, on comparable rows."""
        return self._frames["scores"]

    @property
    def certificates(self) -> DataFrame:
        """For each series, its best `model` and `excess_loss <= regret <= bound` against it."""
        return self._frames["certificates"]

    @property
    def state(self) -> DataFrame:
        """The whole state after the job: the `kind`, `key`, `time` and `value` of each entry."""
        return self._require("state", "a backtest has no state; pass state=empty_state(spark)")

    def _require(self, name: str, problem: str) -> DataFrame:
        if name not in self._frames:
            raise OptionError(problem)
        return self._frames[name]

    def __repr__(self) -> str:
        return self._text
