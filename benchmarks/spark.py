"""What Spark adds to the cost of combining: python benchmarks/spark.py [--series N] [--cores N]

Each job goes from Parquet to Parquet on this machine, with `auto`. Spark's CPU time is that of its
JVM and its Python workers, read from /proc, so this needs Linux.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from peers import cpu_seconds
from pyspark.sql import SparkSession

import belated

WINDOWS, STEPS, MODELS = 10, 28, 10


def forecasts(series: int) -> pa.Table:
    rng = np.random.default_rng(0)
    ids, window, step = (it.ravel() for it in np.mgrid[:series, :WINDOWS, 1 : STEPS + 1])
    cutoff = window * STEPS
    y = rng.normal(100, 10, len(ids))
    models = {f"m{at}": y + rng.normal(at / 4, 1 + at / 2, len(y)) for at in range(MODELS)}
    return pa.table({"unique_id": ids, "cutoff": cutoff, "ds": cutoff + step, "y": y, **models})


def family_seconds() -> float:
    """The CPU time so far of this process and all below it, living or ended."""
    parents, ticks = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        process = int(stat.parent.name)
        parents[process], ticks[process] = int(fields[1]), sum(map(int, fields[11:15]))
    family = [os.getpid()]
    for member in family:
        family.extend(child for child, parent in parents.items() if parent == member)
    return sum(ticks[member] for member in family) / os.sysconf("SC_CLK_TCK")


def report(name: str, rows: int, work: Callable[[], object]) -> None:
    cpu, wall = family_seconds(), time.perf_counter()
    work()
    cpu, wall = family_seconds() - cpu, time.perf_counter() - wall
    print(f"{name:32} {rows:>12,} rows {cpu:7.2f} CPU s {wall:7.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--cores", type=int, default=2)
    args = parser.parse_args()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "4g",
    }
    spark = SparkSession.builder.master(f"local[{args.cores}]").config(map=settings).getOrCreate()

    with tempfile.TemporaryDirectory() as folder:
        given, out = f"{folder}/in.parquet", f"{folder}/out"

        def alone() -> None:
            result = belated.combine(pq.read_table(given), progress=False)
            pq.write_table(result.forecasts, f"{out}.parquet")

        def on_spark() -> None:
            # A single batch would skip the steps that a large job needs.
            frame, batches = spark.read.parquet(given), max(2, rows // 700_000)
            result = belated.spark.combine(frame, keep_weights=False, batches=batches)
            result.forecasts.write.parquet(out, mode="overwrite")

        def idle() -> None:
            frame = spark.read.parquet(given)
            same = frame.mapInArrow(lambda batches: batches, frame.schema)
            same.write.parquet(out, mode="overwrite")

        # The first size only warms the JVM, and the second shows the fixed cost.
        for at, series in enumerate((args.series // 10, 200, args.series)):
            rows = series * WINDOWS * STEPS
            pq.write_table(forecasts(series), given, row_group_size=250_000)
            if at == 0:
                on_spark()
                continue
            print(f"{'one process':32} {rows:>12,} rows {cpu_seconds(alone, 1):7.2f} CPU s")
            report("Spark", rows, on_spark)
            report("Spark, passing rows through", rows, idle)
    spark.stop()


if __name__ == "__main__":
    main()
