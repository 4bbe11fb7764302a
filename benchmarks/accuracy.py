"""The command's accuracy on real forecasts, with no option but the loss.

Usage: python benchmarks/accuracy.py DATA [OPTION...]
DATA holds sets/*.parquet, the scorer score.py, the peers' scores in peers.csv, and a README.md
with each set's loss. It needs polars and numpy. Options are passed on to `belated combine`.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from peers import header, release_command, row

PEERS = ("opera", "poold", "profoc")


def main() -> None:
    data, options, belated = Path(sys.argv[1]), sys.argv[2:], release_command()
    table = (data / "README.md").read_text()
    losses = re.findall(r"^\| (\w+) \| (pinball|absolute|squared) \|", table, re.MULTILINE)
    with (data / "peers.csv").open() as file:
        runs = [run for run in csv.DictReader(file) if run["method"].startswith(PEERS)]

    header("set", "loss", "belated", "best peer", "which", "bound / loss", "80% holds", "95% holds")
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, loss in losses:
            given, result = data / "sets" / f"{name}.parquet", Path(folder) / "result.parquet"
            combine = [belated, "combine", given, "--loss", loss, "--json", *options]
            summary = json.loads(subprocess.check_output([*combine, "-o", result]))
            scorer = [sys.executable, data / "score.py", given, result, "--loss", loss]
            ours.append(float(subprocess.check_output(scorer)))
            best = min((it for it in runs if it["set"] == name), key=lambda it: float(it["score"]))
            theirs.append(float(best["score"]))

            if loss != "pinball":
                summary = json.loads(subprocess.check_output([*combine, "--level", "80,95"]))
            held = {it["level"]: f"{it['coverage']:.1f}%" for it in summary["intervals"]}
            totals = summary["certificate"]
            bound = "" if totals["bound"] is None else f"{totals['bound'] / totals['loss']:.2f}"
            scores = f"{ours[-1]:.3f}", f"{theirs[-1]:.3f}", best["method"]
            row(name, loss, *scores, bound, held.get(80, ""), held.get(95, ""))
    overall = (f"**{geometric_mean(scores):.3f}**" for scores in (ours, theirs))
    row("**overall**", "", *overall, "", "", "", "")
    left_out = [geometric_mean(ours[:at] + ours[at + 1 :]) for at in range(len(ours))]
    print(f"\nWith one set left out, overall is {min(left_out):.3f} to {max(left_out):.3f}.")


if __name__ == "__main__":
    main()
