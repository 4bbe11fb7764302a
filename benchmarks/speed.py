"""The crate's ensembles beside opera and a bare loop, in nanoseconds a round on one core.

Usage: python benchmarks/speed.py [METHOD...]
It needs numpy. opera is used where Rscript has it.
"""

import json
import subprocess
import sys

from peers import ROOT, header, made_up, opera_seconds, row

SHAPE = ("series", "rounds", "levels", "models")


def opera_nanoseconds(shape: dict[str, int], part: str) -> float | None:
    """opera learns each level on its own, so a round costs it one round for each."""
    series, rounds, levels, models = (shape[key] for key in SHAPE)
    # R's clock counts milliseconds, so a single series is run several times.
    runs = max(series * levels, 5)
    seconds = opera_seconds(*made_up(runs, rounds, models), 7, part)
    return seconds and 1e9 * seconds * levels / (runs * rounds)


def main() -> None:
    command = ["cargo", "bench", "--quiet", "-p", "belated", "--bench", "ensembles", "--"]
    lines = subprocess.check_output([*command, *sys.argv[1:]], cwd=ROOT, text=True).splitlines()
    shapes = [json.loads(line) for line in lines]
    header(" x ".join(SHAPE), *(" x ".join(f"{it[key]:,}" for key in SHAPE) for it in shapes))
    mixtures, kernels = (
        [opera_nanoseconds(shape, part) for shape in shapes] for part in ("mixture", "kernel")
    )
    for name, times in [("opera's `mixture`", mixtures), ("opera's C++ kernel", kernels)]:
        row(name, *(f"{time:,.0f}" if time else "" for time in times))
    for name in (key for key in shapes[0] if key not in SHAPE):
        times = [shape.get(name) for shape in shapes]
        cells = [
            "" if time is None else f"{time:,.0f}" + (f" ({peer / time:.1f}x)" if peer else "")
            for time, peer in zip(times, mixtures, strict=True)
        ]
        row("a bare loop" if name == "bare" else f"`{name}`", *cells)


if __name__ == "__main__":
    main()
