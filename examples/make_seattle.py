"""Make seattle.csv: five models' forecasts of Seattle's daily high and low temperatures.

The observations are NOAA's (public domain), as the vega_datasets package ships them.

    pip install statsforecast==2.0.3 vega_datasets==0.9.0
    python examples/make_seattle.py
"""

from pathlib import Path

from statsforecast import StatsForecast
from statsforecast.models import ARIMA, AutoETS, Naive, SeasonalNaive, Theta
from vega_datasets import local_data


def main() -> None:
    weather = local_data.seattle_weather().rename(columns={"date": "ds"})
    series = weather.melt("ds", ["temp_max", "temp_min"], var_name="unique_id", value_name="y")
    models = [
        Naive(),
        SeasonalNaive(season_length=365),
        AutoETS(model="ZZN"),
        ARIMA(order=(2, 0, 1)),
        Theta(season_length=365, decomposition_type="additive"),
    ]
    # Three days ahead, every second day of 2015: the windows overlap. Models are fitted once.
    forecasts = StatsForecast(models, freq="D").cross_validation(
        df=series, h=3, step_size=2, n_windows=182, level=[80], refit=False
    )
    forecasts.to_csv(Path(__file__).with_name("seattle.csv"), index=False, float_format="%.2f")


if __name__ == "__main__":
    main()
