"""What `--report` adds to a run: python benchmarks/report.py target/release/belated"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

MODELS = 10
SHAPES = [(100_000, 20), (200, 5000), (1, 1_000_000)]


def table(series, rounds):
    rng = np.random.default_rng(0)
    ids, time = (it.ravel() for it in np.mgrid[:series, :rounds])
    y = rng.normal(size=len(ids))
    models = {f"m{at}": y + rng.normal(0, 1 + at / 4, len(y)) for at in range(MODELS)}
    return pl.DataFrame({"unique_id": ids, "cutoff": time, "ds": time + 2, "y": y, **models})


def seconds(*command):
    """The CPU time of one run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


with tempfile.TemporaryDirectory() as folder:
    source, out, page = (Path(folder) / it for it in ("in.parquet", "out.parquet", "report.html"))
    for series, rounds in SHAPES:
        table(series, rounds).write_parquet(source)
        for method in ("auto", "dorm+"):
            run = sys.argv[1], "combine", source, "--method", method, "-o", out
            times = [(seconds(*run), seconds(*run, "--report", page)) for _ in range(3)]
            plain, reported = np.min(times, axis=0)
            print(
                f"{series:,} series x {rounds:,} rounds, {method}: {plain:.2f} s, "
                f"{reported / plain - 1:+.0%} with a report of {page.stat().st_size / 1e6:.1f} MB"
            )
