"""Installing the library as a reader would. These tests need a package index and git."""

import json
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from tools.project import ROOT, notebooks
from tools.stamp import setup_source, stamp

TRAIN = """
import rlbook_lib as rl, sys
assert rl.__file__.startswith(sys.prefix), rl.__file__
agent = rl.DQN("CartPole-v1", learning_starts=10)
agent.learn(50)
assert "Pause" in rl.animate(agent)._repr_html_()
assert not rl.check("dqn.td_target", lambda *inputs: None).attempted
"""


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(autouse=True)
def without_the_checkout_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    shutil.copytree(
        ROOT / "rlbook_lib", folder / "rlbook_lib", ignore=lambda *_: ["__pycache__"]
    )
    shutil.copytree(ROOT / "book", folder / "book")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for path in notebooks(folder):
        stamp(path, "")
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test", cwd=folder)
    return folder


def site_packages(python):
    script = "import site; print(site.getsitepackages()[-1])"
    return Path(run(python, "-c", script, cwd=python.parent).strip())


def readers_python(folder, without=()):
    """Like Colab's: it has our dependencies, apart from `without`, and not the library."""
    venv.create(folder)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    where = site_packages(python)
    for entry in Path(site.getsitepackages()[-1]).iterdir():
        if not entry.name.startswith(("rlbook", "__editable__", "__pycache__", *without)):
            (where / entry.name).symlink_to(entry)
    return python


def installed(python):
    packages = metadata.distributions(path=[str(site_packages(python))])
    return {(each.name, each.version) for each in packages}


def test_a_wheel_trains_outside_the_checkout(repository, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=tmp_path)
    python = readers_python(tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-index", *tmp_path.glob("*.whl"), cwd=tmp_path)
    run(python, "-c", TRAIN, cwd=tmp_path)

    (wheel,) = tmp_path.glob("*.whl")
    sources = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("rlbook_lib/**/*.py")}
    assert sources <= set(zipfile.ZipFile(wheel).namelist()), "list it in pyproject.toml"
    rlbook = python.with_name("rlbook")
    run(rlbook, "assign", "dqn", "--solutions", "--out", "hw", cwd=tmp_path)
    assert "image/png" in (tmp_path / "hw/dqn_solutions.ipynb").read_text("utf-8")
    graded = run(rlbook, "grade", "hw/dqn_solutions.ipynb", "--chapter", "dqn", cwd=tmp_path)
    assert "Mean: 25.0 of 25" in graded


def test_the_setup_cell_installs_from_git_what_is_missing_and_no_more(repository, tmp_path):
    python = readers_python(tmp_path / "venv", without=["joblib"])
    odd = site_packages(python) / "system_package-1.1build1.dist-info"  # as Ubuntu has
    odd.mkdir()
    (odd / "METADATA").write_text("Name: system-package\nVersion: 1.1build1\n")
    before = installed(python)
    unstamped = subprocess.run(
        [python, "-c", setup_source("")], cwd=tmp_path, capture_output=True, text=True
    )
    assert "run `pip install -e .`" in unstamped.stderr
    assert "set REPOSITORY" in unstamped.stderr
    assert installed(python) == before

    run(python, "-c", setup_source(repository.as_uri()) + TRAIN, cwd=tmp_path)
    after = installed(python)
    assert before < after
    assert {name.replace("_", "-") for name, _ in after - before} == {"joblib", "rlbook-lib"}


def test_an_assignment_installs_the_commit_that_it_was_written_from(repository, tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    assign = ["-m", "rlbook_lib", "assign", "dqn", "--repository", repository.as_uri(), "--out"]
    run(sys.executable, *assign, tmp_path / "first", cwd=repository)
    (repository / "rlbook_lib/__init__.py").write_text("raise SystemExit('a later commit')")
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
        "commit",
        "-am",
        "later",
        cwd=repository,
    )

    python = readers_python(tmp_path / "venv")
    cells = json.loads((tmp_path / "first/dqn.ipynb").read_bytes())["cells"]
    run(python, "-c", "".join(cells[1]["source"]), cwd=tmp_path)
    run(python, *assign, "second", cwd=tmp_path)  # now pip's record is all that it has to go on
    record = json.loads((tmp_path / "second/dqn.assignment.json").read_bytes())
    assert record["library"]["commit"] == commit
    assert record == json.loads((tmp_path / "first/dqn.assignment.json").read_bytes())
