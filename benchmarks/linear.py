"""`belated learn` and `belated.LinearModel` beside Vowpal Wabbit and river.

python benchmarks/linear.py accuracy DATA   # DATA/streams holds flights.vw.gz and the others
python benchmarks/linear.py speed
python benchmarks/linear.py python
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

VW_MODES = ["", "--coin", "--ftrl"]
DELAY = 1000

# Prints the wall and CPU seconds of the run alone, without Python's start.
VW_SCRIPT = """
import sys, time, vowpalwabbit
wall, cpu = time.perf_counter(), time.process_time()
vowpalwabbit.Workspace(sys.argv[1]).finish()
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def run_vw(options: str) -> tuple[float, float]:
    printed = subprocess.check_output([sys.executable, "-c", VW_SCRIPT, f"--quiet {options}"])
    wall, cpu = map(float, printed.split())
    return wall, cpu


def run_belated(command: str, *options: object) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = time.perf_counter(), cpu()
    subprocess.run([command, "learn", *map(str, options)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start[0], cpu() - start[1]


def vw_predictions(lines: list[str], due: np.ndarray, options: str, folder: Path) -> np.ndarray:
    """Asks each example without its label, and shows it again with it just before example `due`."""
    order = np.argsort(np.concatenate([2 * np.arange(len(lines)) + 1, 2 * due]), kind="stable")
    events = [line[line.index("|") :] for line in lines] + lines
    (folder / "events.vw").write_text("".join(events[at] for at in order))
    run_vw(f"-d {folder / 'events.vw'} -p {folder / 'vw.txt'} {options}")
    return np.loadtxt(folder / "vw.txt", usecols=0)[order < len(lines)]


def river_streams() -> Iterator[tuple[str, str, list[str]]]:
    """The data sets that come with river, as they are: no scaling, no shuffling."""
    from river import datasets

    def line(x: dict[str, Any], y: float) -> str:
        words = [f"{k}={v}" if isinstance(v, str) else f"{k}:{v}" for k, v in x.items()]
        return f"{y} |f {' '.join(words)}\n"

    for data in (datasets.Phishing(), datasets.Shuttle(), datasets.Bananas()):
        yield type(data).__name__, "logistic", [line(x, 1 if y else -1) for x, y in data]
    for data in (datasets.TrumpApproval(), datasets.ChickWeights()):
        yield type(data).__name__, "squared", [line(x, y) for x, y in data]


def accuracy(command: str, data: Path, folder: Path) -> None:
    def compare(name: str, loss: str, lines: list[str], delay: int | Path) -> None:
        count, logistic = len(lines), loss == "logistic"
        if isinstance(delay, Path):
            times = pl.read_parquet(delay)
            due = np.searchsorted(times["cutoff"].to_numpy(), times["ds"].to_numpy())
            timing, shown = ("--times", delay), "real times"
        else:
            due, timing, shown = np.arange(count) + delay + 1, ("--delay", delay), f"{delay:,}"
        (folder / "in.vw").write_text("".join(lines))
        run_belated(command, folder / "in.vw", "--loss", loss, *timing, "-o", folder / "out.txt")
        link = "--link logistic" if logistic else ""
        runs = [np.loadtxt(folder / "out.txt")] + [
            vw_predictions(lines, due, f"--loss_function {loss} {link} {mode}", folder)
            for mode in VW_MODES
        ]
        y = np.array([float(line.split()[0]) for line in lines])
        if logistic:
            losses = [-np.log(np.where(y > 0, p, 1 - p).clip(1e-15)).mean() for p in runs]
        else:
            losses = [((p - y) ** 2).mean() for p in runs]
        cells = [f"{value:.4g}" for value in losses] + [f"{losses[0] / min(losses[1:]):.3f}"]
        print("|", " | ".join([name, loss, shown, *cells]), "|", flush=True)

    print("| stream | loss | delay | belated | VW | VW `--coin` | VW `--ftrl` | to the best VW |")
    print("|---" * 8 + "|")
    streams = data / "streams"
    with gzip.open(streams / "flights.vw.gz", "rt") as file:
        flights = file.readlines()
    for delay in (0, streams / "flights_times.parquet", 1000, 10_000):
        compare("flights", "logistic", flights, delay)
    files = [("rcv1_small", "logistic"), ("vw_0002_regression", "squared")]
    small = [(n, loss, (streams / f"{n}.vw").read_text().splitlines(True)) for n, loss in files]
    for name, loss, lines in [*small, *river_streams()]:
        for delay in (0, 50):
            compare(name, loss, lines, delay)


def clicks(rows: int, numbers: int = 13, categories: int = 27) -> pl.DataFrame:
    """Made-up clicks with 40 features; the categories have from 3 to 100,000 skewed values."""
    random = np.random.default_rng(0)
    columns, margin = {}, np.full(rows, -1.0)
    for at in range(numbers):
        values = random.lognormal(size=rows)
        columns[f"n{at}"] = pl.Series(values.round(3))
        margin += random.normal(0, 0.1) * values
    for at, size in enumerate(np.geomspace(3, 100_000, categories).astype(int)):
        codes = (size ** random.random(rows)).astype(int)
        columns[f"c{at}"] = "v" + pl.Series(codes).cast(pl.String)
        margin += random.normal(0, 0.3, size + 1)[codes]
    return pl.DataFrame({"y": np.where(random.logistic(size=rows) < margin, 1, -1), **columns})


def write_vw(frame: pl.DataFrame, path: Path) -> None:
    words = [pl.format(f"{c}{'=' if c[0] == 'c' else ':'}{{}}", c) for c in frame.columns[1:]]
    lines = frame.select(pl.concat_str("y", pl.lit("|f"), *words, separator=" "))
    lines.write_csv(path, include_header=False)


def speed(command: str, rows: int, folder: Path) -> None:
    mixed = clicks(rows)
    write_vw(mixed, folder / "mixed.vw")
    write_vw(clicks(rows, 0, 40), folder / "categories.vw")
    write_vw(clicks(rows, 40, 0), folder / "numbers.vw")
    write_vw(mixed.head(1000), folder / "small.vw")
    mixed.write_csv(folder / "mixed.csv")
    mixed.write_parquet(folder / "mixed.parquet")
    print("| input | belated wall, CPU (s) | VW wall, CPU (s) | times faster |")
    print("|---" * 4 + "|")
    texts = ["mixed.vw", "categories.vw", "numbers.vw", "small.vw"]
    for name in [*texts, "mixed.csv", "mixed.parquet"]:
        path, ours, theirs = folder / name, [], []
        for _ in range(3):
            ours.append(run_belated(command, path, "--loss", "logistic", "--delay", DELAY))
            theirs.append(run_vw(f"-d {path.with_suffix('.vw')} --loss_function logistic"))
        a, b = np.min(ours, axis=0), np.min(theirs, axis=0)
        cells = f"{a[0]:.3f}, {a[1]:.3f} | {b[0]:.3f}, {b[1]:.3f}"
        print(f"| {name} | {cells} | {b[0] / a[0]:.1f}, {b[1] / a[1]:.1f} |", flush=True)


def one_at_a_time(rows: int) -> None:
    from river import linear_model

    import belated

    frame = clicks(rows)
    labels = (frame["y"] > 0).to_list()
    examples = [
        dict((f"{k}={v}", 1.0) if isinstance(v, str) else (k, v) for k, v in row.items())
        for row in frame.drop("y").iter_rows(named=True)
    ]

    def by_id() -> None:
        model = belated.LinearModel(loss="logistic")
        for at, x in enumerate(examples):
            model.predict(x, id=at)
            if at >= DELAY:
                model.learn(at - DELAY, labels[at - DELAY])

    def by_river_calls(model: Any) -> None:
        waiting: deque[Any] = deque()
        for example in zip(examples, labels, strict=True):
            model.predict_proba_one(example[0])
            waiting.append(example)
            if len(waiting) > DELAY:
                model.learn_one(*waiting.popleft())

    def rate(work: Callable[[], None]) -> float:
        start = time.process_time()
        work()
        return rows / (time.process_time() - start)

    ways = {
        "river's LogisticRegression": lambda: by_river_calls(linear_model.LogisticRegression()),
        "`predict` and `learn`, by id": by_id,
        "`predict_proba_one` and `learn_one`": lambda: by_river_calls(
            belated.LinearModel(loss="logistic")
        ),
    }
    rates = np.max([[rate(work) for work in ways.values()] for _ in range(3)], axis=0)
    print("| | examples a CPU second | times river |\n|---|---|---|")
    for name, value in zip(ways, rates, strict=True):
        print(f"| {name} | {value:,.0f} | {value / rates[0]:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed", "python"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--command", default="target/release/belated")
    parser.add_argument("--rows", type=int, default=400_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.part == "accuracy":
            if arguments.data is None:
                parser.error("accuracy needs the data folder")
            accuracy(arguments.command, arguments.data, Path(folder))
        elif arguments.part == "speed":
            speed(arguments.command, arguments.rows, Path(folder))
        else:
            one_at_a_time(arguments.rows // 10)


if __name__ == "__main__":
    main()
