"""Default threads: against one thread on busy cores, and against the release on quiet ones."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import pytest
from support.checkouts import ROOT, copy_of_the_release

pytestmark = pytest.mark.benchmark
SETTINGS = ("OMP_", "GOMP_", "KMP_", "OPENBLAS_", "MKL_")
DEFAULT = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
OURS = DEFAULT | {"PYTHONPATH": str(ROOT)}


def ratios(baseline, title):
    """For each kind of work, the median of our time over the baseline's, run in turns."""
    command = [sys.executable, Path(__file__).with_name("work.py")]
    runs = [
        [json.loads(subprocess.check_output(command, env=each)) for each in (OURS, baseline)]
        for _ in range(5)
    ]
    found = {name: median(ours[name] / base[name] for ours, base in runs) for name in runs[0][0]}
    print(f"\n{title}: " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in found.items()))
    return found


def test_busy_cores_cost_little_more_than_with_one_thread():
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        found = ratios(OURS | {"OMP_NUM_THREADS": "1"}, "busy, over one thread")
    found.pop("own regression")  # shown, though the library leaves the size of that pool alone
    assert max(found.values()) <= 1.3


def test_quiet_cores_lose_nothing_against_the_release(tmp_path):
    release = DEFAULT | {"PYTHONPATH": str(copy_of_the_release(tmp_path / "release"))}
    assert max(ratios(release, "quiet, over the release").values()) < 1.1
