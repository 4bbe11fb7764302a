"""From statsforecast's cross-validation to a combined forecast, scored by utilsforecast."""

from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, Naive, SeasonalNaive, WindowAverage
from utilsforecast.data import generate_series
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import mae

import belated

history = generate_series(n_series=5, freq="D", min_length=200, max_length=200, with_trend=True)
models = [Naive(), SeasonalNaive(season_length=7), HistoricAverage(), WindowAverage(window_size=7)]

# The windows overlap, so each forecast is issued while the last six still await their actuals.
backtest = StatsForecast(models, freq="D").cross_validation(
    df=history, h=7, step_size=1, n_windows=60
)
result = belated.combine(backtest, loss="absolute")
print(result, end="\n\n")

errors = evaluate(result.forecasts, metrics=[mae]).select_dtypes("number").mean()
print(errors.sort_values().to_string())

ours = result.scores.set_index("name")["loss"]
assert abs(errors["Ensemble"] - ours["Ensemble"]) < 1e-9
