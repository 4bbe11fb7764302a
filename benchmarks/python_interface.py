"""The Python package beside opera and poold.

Usage: python benchmarks/python_interface.py
It needs a release build of belated, and pandas, polars, pyarrow and poold.
"""

import resource
import subprocess
import sys
import timeit
from collections import deque
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import poold
import pyarrow as pa
from peers import cpu_seconds, header, made_up, opera_seconds, rng, row

import belated

DELAY = 24


def inputs(y: np.ndarray, forecasts: np.ndarray) -> dict[str, dict[str, Any]]:
    """The arguments of `combine` for each kind of frame."""
    series, rounds, models = forecasts.shape
    ids = np.repeat([f"series {at}" for at in range(series)], rounds)
    columns = {f"m{at}": forecasts[..., at].flatten() for at in range(models)}
    frame = pd.DataFrame(
        {"unique_id": ids, "ds": np.tile(np.arange(rounds), series), "y": y.ravel(), **columns}
    )
    frames = {"pandas": frame, "polars": pl.from_pandas(frame), "pyarrow": pa.table(frame)}
    matrix = {"numpy": {"forecasts": forecasts[0], "y": y[0]}} if series == 1 else {}
    return {name: {"forecasts": it} for name, it in frames.items()} | matrix


def combine_seconds(given: dict[str, Any], repeats: int = 15, **options: Any) -> float:
    """The least time on the clock, as that is what a second thread shortens."""
    calls = timeit.repeat(
        lambda: belated.combine(**given, **options).forecasts, number=1, repeat=repeats
    )
    return min(calls)


def combining() -> None:
    kinds = ("pandas", "polars", "pyarrow", "numpy")
    header("series x rounds x models", "options", "opera", *kinds)
    for shape in [(1, 100_000, 8), (1, 20_000, 64), (1000, 200, 10)]:
        y, forecasts = made_up(*shape)
        peer, given = opera_seconds(y, forecasts, 7), inputs(y, forecasts).values()
        size, theirs = " x ".join(f"{it:,}" for it in shape), f"{peer * 1e3:.0f} ms" if peer else ""
        for options in ({}, {"threads": 1}, {"keep_weights": True}):
            ours = [combine_seconds(it, method="dorm+", delay=DELAY, **options) for it in given]
            cells = [f"{it * 1e3:.1f} ms" + (f" ({peer / it:.1f}x)" if peer else "") for it in ours]
            row(size, "".join(f"`{name}={it}`" for name, it in options.items()), theirs, *cells)

    small = inputs(*made_up(1, 100, 8))
    for method in ("dorm+", "auto"):
        ours = [combine_seconds(it, 200, method=method, delay=2) for it in small.values()]
        row("1 x 100 x 8", f"`{method}`", "", *(f"{it * 1e3:.2f} ms" for it in ours))


def play_ours(name: str, gradients: list[np.ndarray]) -> None:
    learner, waiting = belated.Learner(name, len(gradients[0])), deque()
    for gradient in gradients:
        waiting.append((learner.play()[0], gradient))
        if len(waiting) > DELAY:
            learner.feedback(*waiting.popleft())


def play_poold(name: str, gradients: list[np.ndarray]) -> None:
    models = [str(at) for at in range(len(gradients[0]))]
    learner = poold.create(name.replace("+", "plus"), model_list=models, T=len(gradients))
    losses = [{"fun": lambda w, g=g: g @ w, "grad": lambda w, g=g: g} for g in gradients]
    for t in range(len(gradients)):
        arrived = t - DELAY - 1
        learner.update_and_play([(arrived, losses[arrived])] if arrived >= 0 else [], hint=None)


def playing(name: str, dim: int) -> None:
    matrix = rng.uniform(size=(10_000, dim))
    many, few = list(matrix), list(matrix[:500])
    peer = cpu_seconds(lambda: play_poold(name, few), 3) / len(few)
    pair = cpu_seconds(lambda: play_ours(name, many)) / len(many)
    whole = cpu_seconds(lambda: belated.replay(belated.Learner(name, dim), matrix, DELAY))
    ours = [f"{it * 1e6:.2f} µs ({peer / it:,.0f}x)" for it in (pair, whole / len(many))]
    row(f"`{name}`, dim {dim:,}", f"{peer * 1e6:.0f} µs", *ours)


def start_seconds(code: str) -> float:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", code], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


if __name__ == "__main__":
    combining()
    header("a round", "poold", "`play` and `feedback`", "`replay`")
    for name in ("dorm+", "adahedged"):
        for dim in (8, 64, 1000):
            playing(name, dim)
    header("a new interpreter", "time")
    for code in ("pass", "import belated", "import pandas"):
        row(f"`{code}`", f"{min(start_seconds(code) for _ in range(5)) * 1e3:.0f} ms")
