import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Three series of 40 daily cutoffs, each forecast two days ahead by three models."""
    rng = np.random.default_rng(0)
    series, issue, step = (it.ravel() for it in np.mgrid[:3, :40, 1:3])
    start = pd.Timestamp("2024-03-10")
    y = rng.normal(10, 2, (3, 43))[series, issue + step]
    errors = {"sharp": (0, 0.3), "biased": (2, 0.5), "noisy": (0, 3)}
    return pd.DataFrame(
        {
            "unique_id": np.array(["b", "a", "c"])[series],
            "ds": start + pd.to_timedelta(issue + step, "D"),
            "cutoff": start + pd.to_timedelta(issue, "D"),
            "y": y,
            # Eighths are exact in single precision.
            **{
                name: np.round(8 * (y + rng.normal(*it, len(y)))) / 8 for name, it in errors.items()
            },
        }
    )


@pytest.fixture
def python():
    """Runs a new interpreter, and returns what it printed."""

    def run(*args, status=0):
        done = subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run
