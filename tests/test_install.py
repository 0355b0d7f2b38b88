"""The book outside the checkout: from a wheel, from a git URL, and as Binder builds it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
import zipfile
from pathlib import Path

import pytest
from support.browser import free_port, wait_for
from support.checkouts import ROOT, copy_of_the_tree, run

pytestmark = pytest.mark.slow
SMALL = "google/flan-t5-small"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree's files."""
    folder = copy_of_the_tree(tmp_path_factory.mktemp("clone"))
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    stray = clone / "chapters/.ipynb_checkpoints/stray.ipynb"
    stray.parent.mkdir()
    stray.write_text("{}")
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=clone)
    return next(folder.glob("*.whl"))


def environment_without_companion(folder):
    """A new environment that borrows this one's dependencies, but not its editable install."""
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def test_the_wheel_carries_the_book_and_no_solutions(wheel, clone):
    names = set(zipfile.ZipFile(wheel).namelist())
    tracked = run("git", "ls-files", "chapters", "data", cwd=clone).splitlines()
    assert any("/solutions/" in name for name in tracked)
    expected = {f"companion/_book/{name}" for name in tracked if "/solutions/" not in name}
    assert {name for name in names if "/_book/" in name} == expected
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"companion"}
    library = run("git", "ls-files", "companion", cwd=clone).splitlines()
    assert any("/templates/" in name for name in library) and names >= set(library)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_book_opens_runs_and_audits(way, wheel, clone, tmp_path):
    programs = environment_without_companion(tmp_path / "env")
    source = wheel if way == "wheel" else f"git+{clone.as_uri()}"
    python, command = programs / "python", programs / "companion"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", source, cwd=tmp_path)
    where = run(python, "-c", "import companion; print(companion.__file__)", cwd=tmp_path)
    assert where.startswith(str(tmp_path))

    port = free_port()
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]
    options += [f"--LabApp.app_dir={sys.prefix}/share/jupyter/lab"]
    server = subprocess.Popen([command, "lab", "book", *options], cwd=tmp_path)
    try:
        wait_for(f"http://127.0.0.1:{port}/api", server)
        url = f"http://127.0.0.1:{port}/api/contents/00_start_here.ipynb?token=t"
        assert b"Start here" in urllib.request.urlopen(url).read()
    finally:
        server.terminate()
        server.wait(60)

    book = tmp_path / "book"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    offline["COMPANION_CACHE"] = str(tmp_path / "cache")
    for chapter in book.glob("0[0-25]_*.py" if way == "wheel" else "00_*.py"):
        run(python, chapter.name, cwd=book, **offline)

    (book / "00_start_here.py").write_text("# my edit")
    run(command, "lab", "book", "--copy-only", cwd=tmp_path)
    assert (book / "00_start_here.py").read_text() == "# my edit"

    shutil.copy(ROOT / "data/items/science.csv", tmp_path)
    run(command, "audit", "science.csv", "--model", SMALL, "--out", "out", cwd=tmp_path, **offline)
    assert "flan-t5-small" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_binders_steps_give_a_working_book(clone, tmp_path):
    user = ("--user-id", "1000", "--user-name", "jovyan")
    recipe = run(sys.executable, "-m", "repo2docker", "--no-build", *user, ".", cwd=clone)
    # requirements.txt names pins.txt, so the repository must be copied before it is installed.
    assert recipe.index("src/ ${REPO_DIR}") < recipe.rindex("binder/requirements.txt")
    assert "binder/postBuild" in recipe

    ignored = [Path(line).name for line in (clone / "binder/.dockerignore").read_text().split()]
    home = shutil.copytree(clone, tmp_path / "home", ignore=shutil.ignore_patterns(*ignored))
    needs = home / "binder/requirements.txt"  # PyTorch's own index is only there to save space
    lines = [line for line in needs.read_text().splitlines() if "index-url" not in line]
    needs.write_text("\n".join(lines))
    run(sys.executable, "-m", "venv", tmp_path / "env", cwd=tmp_path)
    path = f"{tmp_path / 'env/bin'}{os.pathsep}{os.environ['PATH']}"
    run("pip", "install", "--no-compile", "-r", "binder/requirements.txt", cwd=home, PATH=path)
    assert "not fetched" not in run("bash", "binder/postBuild", cwd=home, PATH=path)
    run("pip", "check", cwd=home, PATH=path)
    chapters = ["chapters/00_start_here.ipynb", "chapters/04_hie_design.ipynb"]
    run("jupyter", "execute", *chapters, cwd=home, PATH=path)
    assert not list(home.rglob("solutions"))
