"""From a fresh clone to chapter 0's figures, with empty caches, against the release."""

import os
import shutil
import time

import pytest
from support.checkouts import copy_of_the_release, copy_of_the_tree, run

pytestmark = pytest.mark.benchmark


def first_run(clone):
    """The seconds that it takes, and the build of PyTorch that was installed."""
    fresh = {name: str(clone / name) for name in ("PIP_CACHE_DIR", "UV_CACHE_DIR", "MPLCONFIGDIR")}
    fresh |= {"PATH": f"{clone}/.venv/bin{os.pathsep}{os.environ['PATH']}", "MAKEFLAGS": ""}
    index = f"TORCH_INDEX={os.environ.get('TORCH_INDEX', '')}"
    start = time.perf_counter()
    run("make", "lab", "LAB_OPTIONS=--copy-only", "VENV=.venv", index, cwd=clone, **fresh)
    run("jupyter", "execute", "--inplace", "chapters/00_start_here.ipynb", cwd=clone, **fresh)
    seconds = time.perf_counter() - start
    assert "image/png" in (clone / "chapters/00_start_here.ipynb").read_text(encoding="utf-8")
    build = run("python", "-c", "import torch; print(torch.__version__)", cwd=clone, **fresh)
    shutil.rmtree(clone)
    return seconds, build.strip()


def test_the_first_run_takes_half_the_releases_time(tmp_path):
    ours, our_build = first_run(copy_of_the_tree(tmp_path / "ours"))
    release, its_build = first_run(copy_of_the_release(tmp_path / "release"))
    print(f"\n{ours:.0f} s against {release:.0f} s, or {ours / release:.2f}; torch {our_build}")
    assert our_build == its_build, "Set TORCH_INDEX, so that the release takes the CPU build too."
    assert ours <= release / 2
