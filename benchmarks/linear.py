"""`belated learn` and `belated.LinearModel` beside Vowpal Wabbit and river.

python benchmarks/linear.py accuracy DATA   # DATA/streams holds flights.vw.gz and the others
python benchmarks/linear.py speed
python benchmarks/linear.py python
python benchmarks/linear.py batches
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

VW_MODES = ["", "--coin", "--ftrl"]
DELAY = 1000
REPEATS = 5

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


def shown_loss(value: float) -> str:
    """Four significant digits, without an exponent."""
    places = 3 - int(np.floor(np.log10(value)))
    return f"{round(value, places):.{max(places, 0)}f}"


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
        cells = [shown_loss(value) for value in losses] + [f"{losses[0] / min(losses[1:]):.3f}"]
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


def write_libsvm(frame: pl.DataFrame, path: Path) -> None:
    """Gives each category an index of its own, and writes the same line for Vowpal Wabbit."""
    words, start = [], 1
    for name in frame.columns[1:]:
        if name[0] == "c":
            words.append(pl.format("{}:1", pl.col(name).str.slice(1).cast(int) + start))
        else:
            words.append(pl.format(f"{start}:{{}}", name))
        start += frame[name].str.slice(1).cast(int).max() + 1 if name[0] == "c" else 1
    for target, bar in [(path, []), (path.with_suffix(".vw"), [pl.lit("|f")])]:
        lines = frame.select(pl.concat_str("y", *bar, *words, separator=" "))
        lines.write_csv(target, include_header=False)


def speed(command: str, rows: int, folder: Path) -> None:
    mixed = clicks(rows)
    write_vw(mixed, folder / "mixed.vw")
    write_vw(clicks(rows, 0, 40), folder / "categories.vw")
    write_vw(clicks(rows, 40, 0), folder / "numbers.vw")
    write_vw(mixed.head(1000), folder / "small.vw")
    write_libsvm(mixed, folder / "indexed.svm")
    (folder / "mixed.vw.gz").write_bytes(gzip.compress((folder / "mixed.vw").read_bytes(), 6))
    mixed.write_csv(folder / "mixed.csv")
    mixed.write_csv(folder / "quoted.csv", quote_style="non_numeric")
    mixed.write_parquet(folder / "mixed.parquet")
    print("| input | belated wall, CPU (s) | VW wall, CPU (s) | times faster |")
    print("|---" * 4 + "|")
    for title, own, text in [
        ("text, 13 numbers and 27 categories", "mixed.vw", "mixed.vw"),
        ("text, 40 categories", "categories.vw", "categories.vw"),
        ("text, 40 numbers", "numbers.vw", "numbers.vw"),
        ("the first, 1,000 lines only", "small.vw", "small.vw"),
        ("the first, gzipped", "mixed.vw.gz", "mixed.vw.gz"),
        ("the first, as libsvm", "indexed.svm", "indexed.vw"),
        ("the first, as CSV", "mixed.csv", "mixed.vw"),
        ("the first, as CSV with its text in quotes", "quoted.csv", "mixed.vw"),
        ("the first, as Parquet", "mixed.parquet", "mixed.vw"),
    ]:
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(run_belated(command, folder / own, "--loss", "logistic", "--delay", DELAY))
            theirs.append(run_vw(f"-d {folder / text} --loss_function logistic"))
        a, b = np.min(ours, axis=0), np.min(theirs, axis=0)
        cells = f"{a[0]:.3f}, {a[1]:.3f} | {b[0]:.3f}, {b[1]:.3f}"
        print(f"| {title} | {cells} | {b[0] / a[0]:.1f}, {b[1] / a[1]:.1f} |", flush=True)


def print_rates(rows: int, ways: dict[str, Callable[[], object]]) -> None:
    """Times each way beside the first, which is river's."""

    def rate(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return rows / (time.process_time() - start)

    rates = np.max([[rate(work) for work in ways.values()] for _ in range(REPEATS)], axis=0)
    print("| | examples a CPU second | times river |\n|---|---|---|")
    for name, value in zip(ways, rates, strict=True):
        print(f"| {name} | {value:,.0f} | {value / rates[0]:.1f} |")


def one_hot(frame: pl.DataFrame) -> list[dict[str, float]]:
    """The rows as river takes them: each category is a key of its own."""
    return [
        dict((f"{k}={v}", 1.0) if isinstance(v, str) else (k, v) for k, v in row.items())
        for row in frame.iter_rows(named=True)
    ]


def one_at_a_time(rows: int) -> None:
    from river.linear_model import LogisticRegression

    from belated import LinearModel

    frame = clicks(rows)
    labels, examples = (frame["y"] > 0).to_list(), one_hot(frame.drop("y"))

    def by_id(model: LinearModel) -> None:
        for at, x in enumerate(examples):
            model.predict(x, id=at)
            if at >= DELAY:
                model.learn(at - DELAY, labels[at - DELAY])

    def by_river_calls(model: Any) -> None:
        for at, x in enumerate(examples):
            model.predict_proba_one(x)
            if at >= DELAY:
                model.learn_one(examples[at - DELAY], labels[at - DELAY])

    ways = {
        "river's LogisticRegression": lambda: by_river_calls(LogisticRegression()),
        "`predict` and `learn`, by id": lambda: by_id(LinearModel("logistic")),
        "`predict_proba_one` and `learn_one`": lambda: by_river_calls(LinearModel("logistic")),
    }
    print_rates(rows, ways)


def batches(rows: int) -> None:
    """river's batches are dense, so it gets 40 numbers, a delay's worth of rows at a time."""
    from river.linear_model import LogisticRegression
    from scipy.sparse import csr_array

    from belated import LinearModel

    numbers, mixed = clicks(rows, 40, 0), clicks(rows)
    y, dense = (numbers["y"] > 0).to_pandas(), numbers.drop("y").to_pandas()
    parts = [(dense[at : at + DELAY], y[at : at + DELAY]) for at in range(0, rows, DELAY)]

    def by_river() -> None:
        model = LogisticRegression()
        for x, labels in parts:
            model.predict_proba_many(x)
            model.learn_many(x, labels)

    def by_id() -> None:
        model = LinearModel("logistic")
        for x, labels in parts:
            model.predict_many(x, labels.index)
            model.learn_many(labels.index, labels)

    def replay(x: Any, labels: Any) -> Callable[[], object]:
        return lambda: LinearModel("logistic").replay(x, labels, delay=DELAY)

    ways = {
        "river's `predict_proba_many` and `learn_many`, pandas": by_river,
        "`predict_many` and `learn_many`, pandas": by_id,
        "`replay`, pandas": replay(dense, y),
        "`replay`, numpy": replay(dense.to_numpy(), y),
        "`replay`, scipy sparse": replay(csr_array(dense.to_numpy()), y),
        "`replay`, pandas, 13 numbers and 27 categories": replay(mixed.to_pandas(), "y"),
        "`replay`, polars, the same": replay(mixed, "y"),
    }
    print_rates(rows, ways)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed", "python", "batches"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--command", default="target/release/belated")
    parser.add_argument("--rows", type=int, default=200_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.part == "accuracy":
            if arguments.data is None:
                parser.error("accuracy needs the data folder")
            accuracy(arguments.command, arguments.data, Path(folder))
        elif arguments.part == "speed":
            speed(arguments.command, arguments.rows, Path(folder))
        elif arguments.part == "python":
            one_at_a_time(arguments.rows // 5)
        else:
            batches(arguments.rows)


if __name__ == "__main__":
    main()
