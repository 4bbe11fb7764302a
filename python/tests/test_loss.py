import math

import numpy as np
import pytest

import belated

SQUARED = belated.Loss(lambda x, y: (x - y) * (x - y), lambda x, y: 2 * (x - y))


@pytest.mark.parametrize("method", ["dorm+", "adahedged", "mlpoly", "boa", "median"])
def test_callables_can_do_what_a_built_in_loss_does(frame, method):
    frame.loc[::7, "sharp"] = np.nan
    ours, theirs = (belated.combine(frame, loss=it, method=method) for it in (SQUARED, "squared"))
    for table in ("forecasts", "weights", "scores", "certificates"):
        assert getattr(ours, table).equals(getattr(theirs, table))
    assert "custom loss" in repr(ours)


def test_auto_follows_the_loss():
    def shortage(cost):
        return belated.Loss(
            lambda x, y: max(x - y, cost * (y - x)), lambda x, y: -cost if x < y else 1
        )

    y = np.random.default_rng(0).uniform(size=2000)
    for cost, quantile in [(9, 0.9), (1 / 9, 0.1)]:
        result = belated.combine([[0, 1]] * len(y), y=y, delay=3, loss=shortage(cost))
        assert result.forecasts[-500:].mean() == pytest.approx(quantile, abs=0.1)
        totals = result.summary["certificate"]
        assert totals["excess_loss"] <= totals["regret"] <= totals["bound"]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_its_exception_ends_the_job(frame, error):
    calls = []

    def slope(*at):
        calls.append(at)
        raise error

    with pytest.raises(error):
        belated.combine(frame, loss=SQUARED._replace(slope=slope))
    assert len(calls) == 1


@pytest.mark.parametrize("given", [math.nan, math.inf, None, "1"])
@pytest.mark.parametrize("part", ["value", "slope"])
def test_it_must_give_numbers(frame, part, given):
    with pytest.raises(belated.DataError, match=f"the loss's {part} at the forecast"):
        belated.combine(frame, loss=SQUARED._replace(**{part: lambda x, y: given}))


def test_what_it_cannot_do_is_refused(frame):
    with pytest.raises(belated.OptionError, match=r"Loss\(value, slope\)"):
        belated.combine(frame, loss=SQUARED.value)
    with pytest.raises(belated.OptionError, match="pinball"):
        belated.combine(frame, loss=SQUARED, quantile=0.9)
    with pytest.raises(belated.OptionError, match="built-in loss"):
        belated.combine(frame, loss=SQUARED, best_mix=True)
    with pytest.raises(belated.OptionError, match="loss is Loss"):
        belated.Combiner(loss=SQUARED)
