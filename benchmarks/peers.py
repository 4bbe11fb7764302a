"""What the benchmarks share: made-up data, timing, tables, and the peers."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
rng = np.random.default_rng(0)


def release_command() -> str:
    """Builds the command, and returns its path."""
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    return str(ROOT / "target" / "release" / "belated")


def made_up(series: int, rounds: int, models: int) -> tuple[np.ndarray, np.ndarray]:
    y = rng.normal(size=(series, rounds))
    errors = rng.normal(size=(series, rounds, models)) * rng.uniform(0.5, 2, (series, 1, models))
    return y, y[..., None] + errors


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of a call, over all of this process's threads."""
    least = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        least = min(least, time.process_time() - start)
    return least


def has_opera() -> bool:
    if shutil.which("Rscript") is None:
        return False
    return subprocess.run(["Rscript", "-e", "library(opera)"], capture_output=True).returncode == 0


def opera_seconds(
    y: np.ndarray, forecasts: np.ndarray, repeats: int = 3, part: str = "mixture"
) -> float | None:
    """The CPU time of opera's MLpol, or None where R lacks opera.

    `y` has the shape (series, rounds) and `forecasts` (series, rounds, models). This is opera at
    its quickest: a call for each series, without delay, and with the data already in matrices.
    `part="kernel"` times its C++ loop alone.
    """
    if not has_opera():
        print("opera is left out: it needs Rscript and install.packages('opera')")
        return None
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "series.bin"
        np.concatenate([y[:, None], forecasts.transpose(0, 2, 1)], axis=1).tofile(data)
        script = Path(__file__).with_name("opera.R")
        command = ["Rscript", *map(str, (script, data, *forecasts.shape, repeats, part))]
        return float(subprocess.run(command, capture_output=True, check=True).stdout)
