"""`belated combine` from file to file: at scale beside polars and R, and on many shapes.

Usage: python benchmarks/scale.py [retail[=SERIES]] [csv] [shapes]
It needs numpy and polars. R is used where Rscript has data.table and opera. The full retail table
takes 6 GB of disk and 8 GB of memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from peers import has_opera, header, release_command, rng, row

POLARS = """
import sys, polars as pl
frame = pl.read_parquet(sys.argv[1])
median = pl.concat_arr(pl.col("^m[0-9]+$")).arr.median()
frame.with_columns(Ensemble=median).write_parquet(sys.argv[2])
"""
R = """
suppressMessages({library(data.table); library(opera)})
files <- commandArgs(trailingOnly = TRUE)
setDTthreads(0)
table <- fread(files[1])
experts <- as.matrix(table[, grep("^m", names(table)), with = FALSE])
fit <- mixture(table$y, experts, model = "MLpol", loss.type = "square", use_cpp = TRUE)
fwrite(table[, Ensemble := as.vector(fit$prediction)], files[2])
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def cost(*command: object, repeats: int = 2) -> Cost:
    """The quickest of some runs, each without the files named `result` that another left."""
    # A small launcher keeps our own memory out of the child's peak.
    launcher = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, "
    launcher += "stdout=s.DEVNULL); u = r.getrusage(r.RUSAGE_CHILDREN); print(u[0] + u[1], u[2])"
    runs = []
    for _ in range(repeats):
        # Freeing the last run's files is work for the disk, and would be charged to the wrong run.
        for path in command:
            if isinstance(path, Path) and path.stem == "result":
                path.unlink(missing_ok=True)
        os.sync()
        start = time.perf_counter()
        used = subprocess.check_output([sys.executable, "-Sc", launcher, *map(str, command)])
        cpu, kilobytes = map(float, used.split())
        runs.append(Cost(time.perf_counter() - start, cpu, kilobytes / 1e6))
    return min(runs)


def table(series: int, windows: int, steps: int, models: int, stride: int = 0) -> pl.DataFrame:
    """Cross-validation output, with windows `stride` days apart or else end to end."""
    rows, stride = series * windows * steps, stride or steps
    ids, within = np.divmod(np.arange(rows, dtype=np.int32), windows * steps)
    cutoff = within // steps * stride
    day = cutoff + within % steps + 1
    days = windows * stride + steps + 1
    y = (10 + rng.normal(size=(series, days)))[ids, day]
    columns = {
        f"m{at}": y + rng.normal(0.1 * at / models, 1 + at % 3, rows) for at in range(models)
    }
    frame = pl.DataFrame({"unique_id": ids, "ds": day, "cutoff": cutoff, "y": y, **columns})
    times = pl.col("ds", "cutoff").cast(pl.Int64) * 3_600_000_000
    return frame.with_columns(
        pl.format("item_{}", "unique_id").alias("unique_id"), times.cast(pl.Datetime)
    )


def retail(belated: str, folder: Path, series: int) -> None:
    given, result = folder / "retail.parquet", folder / "result.parquet"
    header("series x windows x steps x models", "program", "seconds", "CPU", "peak GB", "table GB")
    for shape in [(series, 10), (series // 10, 10), (series // 10, 100)]:
        frame = table(*shape, 28, 10)
        frame.write_parquet(given)
        size, name = frame.estimated_size() / 1e9, f"{shape[0]:,} x {shape[1]} x 28 x 10"
        del frame
        programs = {"belated": [belated, "combine", given, "-o", result]}
        if shape[0] == series:
            programs["belated, one thread"] = [*programs["belated"], "--threads", 1]
            programs["polars' median"] = [sys.executable, "-c", POLARS, given, result]
        for program, command in programs.items():
            row(name, program, *(f"{figure:.2f}" for figure in (*cost(*command), size)))


def text(belated: str, folder: Path) -> None:
    given, result = folder / "long.csv", folder / "result.csv"
    table(1, 1_000_000, 1, 8).drop("unique_id", "cutoff").write_csv(given)
    header("CSV to CSV, a million rows x 8 models", "seconds", "CPU", "peak GB")
    ours = [belated, "combine", given, "--delay", 24, "--method", "dorm+", "-o", result]
    programs = {"belated, `dorm+`": ours}
    if has_opera():
        (folder / "peer.R").write_text(R)
        programs["data.table and opera"] = ["Rscript", folder / "peer.R", given, result]
    else:
        print("R is left out: it needs Rscript with data.table and opera")
    for program, command in programs.items():
        row(program, *(f"{figure:.2f}" for figure in cost(*command, repeats=3)))


def shapes(belated: str, folder: Path) -> None:
    usual, models = table(1000, 36, 28, 10), pl.col("^m[0-9]+$")
    levels = pl.DataFrame({"quantile": np.arange(1, 24) / 24})
    sparse = {
        f"m{at}": pl.when(pl.Series(rng.random(usual.height) < 0.2)).then(f"m{at}")
        for at in range(10)
    }
    cases = {
        "1,000 series, 10 models": (usual, []),
        "`dorm+`": (usual, ["--method", "dorm+"]),
        "`median`": (usual, ["--method", "median"]),
        "one long series": (table(1, 1_000_000, 1, 10), []),
        "100,000 series of 10 rows": (table(100_000, 10, 1, 10), []),
        "overlapping windows": (table(100, 360, 28, 10, stride=1), []),
        "1,000 models": (table(1, 10_000, 1, 1000), []),
        "23 levels": (table(100, 110, 4, 10).join(levels, how="cross"), []),
        "80% missing": (usual.with_columns(**sparse), []),
        "unsorted": (usual.sample(fraction=1, shuffle=True, seed=0), []),
        "long ids": (usual.with_columns(pl.col("unique_id").str.pad_start(200, "x")), []),
        "single precision": (usual.with_columns(models.cast(pl.Float32)), []),
        "`--level 80,95`": (usual, ["--level", "80,95"]),
        "`--weights`": (usual, ["--weights", folder / "result.pq"]),
        "`--report`": (usual, ["--report", folder / "result.html"]),
        "`--state`": (usual, ["--state", folder / "result.db"]),
        "CSV": (usual, []),
    }
    header("table or option", "rows", "seconds", "CPU", "peak GB")
    for name, (frame, options) in cases.items():
        extension = "csv" if name == "CSV" else "parquet"
        given, result = folder / f"given.{extension}", folder / f"result.{extension}"
        (frame.write_csv if name == "CSV" else frame.write_parquet)(given)
        figures = cost(belated, "combine", given, "-o", result, *options)
        row(name, f"{frame.height:,}", *(f"{figure:.2f}" for figure in figures))


def main() -> None:
    belated = release_command()
    print(f"{os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ["retail", "csv", "shapes"]:
            name, _, series = part.partition("=")
            if name == "retail":
                retail(belated, Path(folder), int(series or 100_000))
            else:
                {"csv": text, "shapes": shapes}[name](belated, Path(folder))


if __name__ == "__main__":
    main()
