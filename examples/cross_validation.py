"""From statsforecast's cross-validation to a scored combination, and on to next week's forecast."""

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, Naive, SeasonalNaive, WindowAverage
from utilsforecast.data import generate_series
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import mae

import belated

history = generate_series(n_series=5, freq="D", min_length=150, max_length=200, with_trend=True)
models = [Naive(), SeasonalNaive(season_length=7), HistoricAverage(), WindowAverage(window_size=7)]

# The windows overlap, so each forecast is issued while the last six still await their actuals.
forecaster = StatsForecast(models, freq="D")
backtest = forecaster.cross_validation(df=history, h=7, step_size=1, n_windows=60)
result = belated.combine(backtest, loss="absolute")
print(result, end="\n\n")

errors = evaluate(result.forecasts, metrics=[mae]).select_dtypes("number").mean()
print(errors.sort_values().to_string())

ours = result.scores.set_index("name")["loss"]
assert abs(errors["Ensemble"] - ours["Ensemble"]) < 1e-9

# Next week is one more window, whose actuals are not known yet.
future = forecaster.forecast(df=history, h=7)
future["cutoff"] = history.groupby("unique_id")["ds"].max()[future["unique_id"]].to_numpy()
both = belated.combine(pd.concat([backtest, future], ignore_index=True), loss="absolute")
print(both.forecasts[["unique_id", "ds", "Ensemble"]].tail(7))
