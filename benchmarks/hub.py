"""A whole replay of a hub, beside the time that pandas takes just to read its files.

    python benchmarks/hub.py HUB [--command target/release/belated]

The ensemble's loss is also recomputed here from the files, with pandas alone.
"""

import argparse
import io
import json
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

TEXT = {"location": str}


def seconds(work: Callable[[], object]) -> np.ndarray:
    """The wall time and the CPU time of a call, that of child processes included."""

    def clocks() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = time.process_time() + children.ru_utime + children.ru_stime
        return np.array([time.perf_counter(), cpu])

    start = clocks()
    work()
    return clocks() - start


def read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=TEXT)


def data_files(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [it for it in found if it.suffix in (".csv", ".parquet")]


def print_losses(hub: Path, summary: dict, ours: pd.DataFrame) -> None:
    """Mean pinball loss from horizon 0 on, against the latest actuals."""
    unit = ["target", "location", "target_end_date"]
    keys = [*unit, "reference_date", "horizon", "output_type_id"]

    def quantiles(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame[(frame.output_type == "quantile") & (frame.horizon >= 0)]
        frame = frame.astype({"reference_date": str, "target_end_date": str, "horizon": int})
        return frame.assign(output_type_id=frame.output_type_id.astype(float).round(6))

    files = data_files(hub / "model-output")
    teams = quantiles(pd.concat(read(it).assign(model=it.parent.name) for it in files))
    truth = pd.concat(map(read, data_files(Path(summary["actuals"]))))
    truth = truth.rename(
        columns={"date": "target_end_date", "observation": "y", "oracle_value": "y"}
    )
    truth = truth.sort_values("as_of") if "as_of" in truth else truth
    truth = truth.astype({"target_end_date": str}).groupby(unit).y.last()
    for target in (it for it in summary["targets"] if it["output_type"] == "quantile"):
        inputs = teams.model.isin(target["models"])
        rivals = {"the median of its inputs": teams[inputs].groupby(keys).value.median()}
        for model in sorted(set(teams.model[~inputs & (teams.target == target["target"])])):
            own = teams.model == model
            rivals[model] = teams[own].groupby(keys).value.first()
            rivals[f"the median with {model}"] = teams[inputs | own].groupby(keys).value.median()
        rows = quantiles(ours[ours.target == target["target"]]).join(truth, on=unit, how="inner")
        for name, values in rivals.items():
            both = rows.join(values.rename("rival"), on=keys, how="inner")
            if len(both):
                mine, theirs = (pinball(both, column) for column in ("value", "rival"))
                print(f"{target['target']}: {mine / theirs:.3f} of {theirs:.5g}, {name}")


def pinball(rows: pd.DataFrame, column: str) -> float:
    error, level = rows.y - rows[column], rows.output_type_id
    return float(np.maximum(level * error, (level - 1) * error).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hub", type=Path)
    parser.add_argument("--command", default="belated")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    def run(*options: str) -> bytes:
        command = [arguments.command, "hub", arguments.hub, *options]
        return subprocess.run(command, check=True, capture_output=True).stdout

    summary = json.loads(run("--json"))
    files = data_files(arguments.hub / "model-output") + data_files(Path(summary["actuals"]))
    contenders = {"belated hub": run, "pandas, reading": lambda: [read(it) for it in files]}
    times = [[seconds(work) for work in contenders.values()] for _ in range(arguments.repeats)]
    least = np.min(times, axis=0)
    print(f"{len(files)} files")
    for name, (wall, cpu) in zip(contenders, least, strict=True):
        print(f"{name:16} {wall:7.3f} s wall {cpu:7.3f} s CPU")
    print("pandas / belated {:7.1f} x wall {:7.1f} x CPU".format(*least[1] / least[0]))
    print_losses(arguments.hub, summary, pd.read_csv(io.BytesIO(run("-o", "-")), dtype=TEXT))


if __name__ == "__main__":
    main()
