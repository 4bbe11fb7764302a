"""How the package lives in a process: imports, threads, signals and forks."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import belated
from belated._progress import Display

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
# Hours of work, in steps of milliseconds.
ENDLESS = {"learner": "dorm", "repeats": 10_000, "delay": range(1000), "threads": 1}


def test_importing_loads_no_heavy_library(python):
    loaded = python("-c", "import belated, sys; print(*sys.modules)").split()
    assert "belated._native" in loaded
    assert not {"numpy", "pandas", "polars", "pyarrow"} & set(loaded)


@pytest.mark.parametrize(
    ("absent", "frame"),
    [
        ("pandas polars pyarrow", "columns"),
        ("polars pyarrow", "__import__('pandas').DataFrame(columns)"),
        ("pandas pyarrow", "__import__('polars').DataFrame(columns)"),
    ],
)
def test_no_frame_library_needs_another(python, absent, frame):
    code = f"""
import sys
sys.modules.update(dict.fromkeys({absent.split()}))
import belated
columns = dict(unique_id=["x"] * 4, y=[1, 2, 3, 4], a=[1, 2, 3, 4], b=[3, 4, 5, 6])
result = belated.combine({frame}, delay=0, method="dorm+")
print(*result.forecasts["Ensemble"], *result.weights["a"], *result.certificates["unique_id"])
"""
    assert python("-c", code).strip() == "2.0 2.0 3.0 4.0 0.5 1.0 1.0 1.0 x"


def test_the_command_reports_its_status(python):
    assert python("-m", "belated", "--version").split() == ["belated", belated.__version__]
    assert "absent.csv" in python("-m", "belated", "combine", "absent.csv", status=2)


def long_combine(progress):
    x = np.random.default_rng(0).normal(size=(601, 12_000))
    columns = {"unique_id": np.arange(12_000) // 10, **{f"m{at}": x[at] for at in range(600)}}
    belated.combine(columns, y=x[600], delay=0, method="ridge", threads=1, progress=progress)


def long_replay(progress):
    # Each checkpoint walks all open rounds, and none closes.
    learner, rounds = belated.Learner("dorm+", 2, window=10**6), 500_000
    try:
        belated.replay(learner, np.ones((rounds, 2)), 10**6, checkpoints=rounds, progress=progress)
    finally:
        assert learner.outstanding == 0


@posix
@pytest.mark.parametrize(
    ("stage", "call"),
    [
        ("simulating", lambda progress: belated.simulate(**ENDLESS, progress=progress)),
        ("combining", long_combine),
        ("replaying", long_replay),
    ],
)
def test_ctrl_c_stops_a_call_and_other_threads_run_meanwhile(stage, call, monkeypatch):
    monkeypatch.setattr("belated._progress._QUIET_SECONDS", 0)
    seen, has_begun = [], threading.Event()

    def interrupt():
        has_begun.wait()
        signal.raise_signal(signal.SIGINT)

    def progress(now, done, total):
        if now == stage:
            seen.append(done / total)
            has_begun.set()

    # A test run in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call(progress)
    signal.signal(signal.SIGINT, before)
    assert seen[-1] < 1


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_no_draft(tmp_path, stop):
    flags = ["--repeats=10000", "--rounds=100000", "--threads=1", "-o", tmp_path / "out.csv"]
    screen, terminal = os.openpty()
    command = subprocess.Popen(
        [sys.executable, "-m", "belated", "simulate", *flags], stderr=terminal
    )
    try:
        while command.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        command.send_signal(stop)
        assert command.wait(60) == -stop
    finally:
        command.kill()
        os.close(screen)
        os.close(terminal)
    assert not any(tmp_path.iterdir())


@posix
def test_ctrl_c_stops_the_command(tmp_path):
    os.mkfifo(pipe := tmp_path / "forecasts.csv")
    command = subprocess.Popen(
        [sys.executable, "-m", "belated", "combine", pipe],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # This returns once the command has opened the other end.
    with pipe.open("w"):
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == -signal.SIGINT


def test_progress_is_drawn_and_wiped(capsys, monkeypatch):
    monkeypatch.setattr("belated._progress._QUIET_SECONDS", 0)
    display = Display(True)
    display.show("combining", 1, 3)
    display.close()
    _, drawn, wiped, _ = capsys.readouterr().err.split("\r")
    assert drawn.startswith("combining ##########....................  33%")
    assert wiped == " " * len(drawn)


@posix
def test_a_fork_can_use_threads_again(python):
    code = """
import os, signal, numpy as np, belated
x = np.random.default_rng(0).normal(size=(4, 60_000))
columns = dict(unique_id=np.arange(60_000) // 100, y=x[0], a=x[1], b=x[2], c=x[3])
def run():
    result = belated.combine(columns, delay=1, method="dorm+", threads=2)
    return result.forecasts["Ensemble"].sum(), belated.simulate(rounds=20, threads=2)
before = run()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if run() == before else 1)
print(os.waitpid(child, 0)[1])
"""
    assert python("-c", code).strip() == "0"


def test_a_long_replay_equals_its_parts():
    gradients = np.random.default_rng(0).normal(size=(30_000, 8))
    whole, parts = (belated.Learner("dorm", 8) for _ in range(2))
    expected = [belated.replay(parts, it, delay=0).plays for it in np.split(gradients, 3)]
    np.testing.assert_array_equal(belated.replay(whole, gradients, 0).plays, np.vstack(expected))
