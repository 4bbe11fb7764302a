"""What a daily job costs, by the age of its state and by the number of its series.

python benchmarks/live.py target/release/belated
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

MODELS = 8


def write_days(path: Path, series: int, first: int, days: int) -> None:
    """One forecast a day for each series, with its actual."""
    random = np.random.default_rng(first)
    cutoffs = np.tile(np.arange(first, first + days), series)
    actuals = random.normal(100, 10, len(cutoffs))
    keys = {"unique_id": np.repeat(np.arange(series), days), "cutoff": cutoffs, "ds": cutoffs + 1}
    models = {f"m{at}": actuals + random.normal(at, 5, len(cutoffs)) for at in range(MODELS)}
    pl.DataFrame({**keys, "y": actuals, **models}).write_parquet(path)


class State:
    """A state that a backtest of `days` days has left."""

    def __init__(self, command: list[str], path: Path, series: int, days: int) -> None:
        self.command, self.path, self.series, self.day = command, path, series, 0
        self.run(days, series)

    def run(self, days: int, series: int) -> tuple[float, float]:
        """The milliseconds of the next job, on the clock and of the processor."""
        table = self.path.with_suffix(".parquet")
        write_days(table, series, self.day, days)
        self.day += days
        output = self.path.with_suffix(".out.parquet")
        start = time.perf_counter()
        job = subprocess.Popen(
            [*self.command, table, "--state", self.path, "-o", output], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(job.pid, 0)
        if status:
            raise SystemExit("a job failed")
        return 1e3 * (time.perf_counter() - start), 1e3 * (usage.ru_utime + usage.ru_stime)


def compare(cases: list[tuple[State, int]], repeats: int) -> None:
    """Times the cases in turns, so that all meet the same load."""
    ages = [state.day for state, _ in cases]
    turns = [[state.run(1, series) for state, series in cases] for _ in range(repeats)]
    for (state, series), age, times in zip(cases, ages, zip(*turns, strict=True), strict=True):
        clock, processor = (statistics.median(it) for it in zip(*times, strict=True))
        size = state.path.stat().st_size / 1e6
        print(
            f"| {state.series:,} | {age:,} | {series:,} "
            f"| {processor:,.1f} | {clock:,.1f} | {size:,.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("belated", help="the command")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--series", type=int, default=100_000, help="the largest state")
    arguments = parser.parse_args()
    command = [arguments.belated, "combine", "--method", arguments.method]
    print("| series | rounds each | series in the job | CPU ms | wall ms | file MB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:

        def state(series: int, days: int) -> State:
            return State(command, Path(folder, f"{series}-{days}.db"), series, days)

        for series in (1, 50):
            compare([(state(series, days), series) for days in (100, 10_000)], 21)
        large = [state(arguments.series // part, 10) for part in (100, 10, 1)]
        compare([(it, it.series) for it in large], 3)
        compare([(it, 10) for it in large], 21)


if __name__ == "__main__":
    main()
