"""Other people's machines: their systems, their indexes, older packages, and no PyTorch."""

import os
import runpy
import sys
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from support.browser import free_port
from support.checkouts import ROOT, copy_of_the_tree, run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NEEDS = PROJECT["dependencies"]
(TORCH,) = [each for each in map(Requirement, NEEDS) if each.name == "torch"]
PINS = ROOT / "binder/pins.txt"
installer = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/install.py")))


@pytest.mark.parametrize(
    "system, machine, kernel, has_torch",
    [
        ("linux", "x86_64", "5.15.0-122-generic", True),
        ("linux", "aarch64", "6.1.22.1", True),
        ("win32", "AMD64", "10", True),
        ("darwin", "x86_64", "24.1.0", False),  # Intel, macOS 15
        ("darwin", "arm64", "22.6.0", False),  # macOS 13
        ("darwin", "arm64", "23.0.0", True),
        ("darwin", "arm64", "25.2.0", True),
    ],
)
def test_pytorch_is_asked_for_where_it_has_a_build(system, machine, kernel, has_torch):
    where = {"sys_platform": system, "platform_machine": machine, "platform_release": kernel}
    assert TORCH.marker.evaluate(where) == has_torch


def test_the_cpu_build_is_offered_only_if_its_page_answers(tmp_path, capsys):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    page = f"http://127.0.0.1:{server.server_port}/"
    try:
        assert installer.cpu_build(page) == [f"--find-links={page}"]
        assert installer.cpu_build(page + "blocked/") == []
    finally:
        server.shutdown()
        server.server_close()
    assert installer.cpu_build(f"http://127.0.0.1:{free_port()}/") == []
    assert "4 GB more" in capsys.readouterr().out


def test_uv_follows_pips_settings(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[install]\nfind-links =\n  /a\n  /b\nindex-url = /file")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", "/variable")
    options, _ = installer.for_uv(installer.pip_settings(Path(sys.executable)))
    assert {"--find-links=/a", "--find-links=/b", "--index-url=/variable"} <= set(options)
    assert "--index-url=/file" not in options


def test_pip_takes_over_when_uv_fails(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho "$2 $*" >> {tmp_path}/calls\ntest "$2" = pip\n')
    python.chmod(0o755)
    assert installer.install(python, ["-e", "."], {})
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls] == ["pip", "uv", "pip"] and "-e ." in calls[-1]


def uv(*arguments, cwd, **variables):
    options, settings = installer.for_uv(installer.pip_settings(Path(sys.executable)))
    return run(
        sys.executable, "-m", "uv", "pip", *arguments, *options, cwd=cwd, **settings | variables
    )


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize(
    "platform, macos, has_torch",
    [
        ("x86_64-manylinux_2_28", "", True),
        ("x86_64-pc-windows-msvc", "", True),
        ("aarch64-apple-darwin", "14.0", True),
        ("aarch64-apple-darwin", "13.0", False),
        ("x86_64-apple-darwin", "13.0", False),
    ],
)
def test_the_pins_have_wheels_for(platform, macos, has_torch, python, tmp_path):
    extras = [PROJECT["optional-dependencies"][name] for name in ("api", "study", "labs", "test")]
    wanted = sum(extras, NEEDS) + ["torch"] * has_torch  # uv cannot be told a Mac's kernel
    (tmp_path / "wanted.in").write_text("\n".join(wanted))
    target = ("--python-platform", platform, "--python-version", python, "--only-binary", ":all:")
    version = {"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {}
    found = uv("compile", "wanted.in", "-c", PINS, *target, cwd=tmp_path, **version)
    assert "\npolars==" in found and ("\ntorch==" in found) == has_torch


WITHOUT_TORCH = """
import companion, importlib
for work in (
    lambda: companion.models.load("google/flan-t5-small", cache=False).generate(["New to all?"]),
    lambda: companion.embed.sentence_vectors(["New to all?"]),
    lambda: companion.worlds.untrained(["a", "b"]),
    lambda: importlib.import_module("companion.labs.recourse"),
):
    try:
        work()
    except companion.Unavailable as error:
        print(error)
"""


@pytest.mark.slow
def test_the_chapters_run_on_the_oldest_packages_and_five_without_pytorch(tmp_path):
    """These include Colab's versions of polars and ipywidgets."""
    book, python = copy_of_the_tree(tmp_path / "book"), tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env", cwd=tmp_path)
    install = partial(uv, "install", "--python", python, cwd=book)
    install("--resolution=lowest-direct", *(x for x in NEEDS if not x.startswith("torch")))
    install("--no-deps", "-e", ".")
    listed = run(sys.executable, "-m", "uv", "pip", "freeze", "--python", python, cwd=book)
    assert "polars==1.35." in listed and "ipywidgets==7.7." in listed and "torch==" not in listed

    here = {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}", "HF_HUB_OFFLINE": "1"}
    here |= {"HF_HOME": str(tmp_path / "hub"), "COMPANION_CACHE": str(tmp_path / "cache")}
    run("jupyter", "execute", *sorted(book.glob("chapters/0[0-245]_*.ipynb")), cwd=book, **here)
    assert run(python, "-c", WITHOUT_TORCH, cwd=book, **here).count("needs PyTorch") == 4

    install(*PROJECT["optional-dependencies"]["test"])
    readers = ("tests/tables", "tests/items/test_layouts.py")
    run(python, "-m", "pytest", "-q", "-m", "not slow", *readers, cwd=book, **here)

    install(*(line for line in PINS.read_text().split() if line.startswith("torch==")))
    run("jupyter", "execute", "chapters/03_world_models.ipynb", cwd=book, **here)
