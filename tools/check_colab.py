"""Run the chapters at Colab's versions, with no library until the set-up cell installs it.

Run it as `python -m tools.check_colab [--route] [NOTEBOOK...]`. It publishes the working tree
to a local git repository and a local web server. One notebook is then run by each route to the
library, and the others as Colab would open them. Each runs in an empty folder.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from tools.contents import chapters, expected_seconds
from tools.downloads import NOTEBOOKS
from tools.edition import Edition
from tools.project import ROOT, notebooks
from tools.rehearsal import Rehearsal, rehearse

FOLDER = ROOT / "_build" / "colab"
BEFORE = """
from importlib import metadata, util
assert util.find_spec("rlbook_lib") is None, "The library was installed before the set-up cell."
packages_before = {(package.name, package.version) for package in metadata.distributions()}
"""
AFTER = """
import sys
from importlib import metadata
import rlbook_lib
assert rlbook_lib.__file__.startswith(sys.prefix), rlbook_lib.__file__
origin = metadata.distribution("rlbook-lib").read_text("direct_url.json")
assert {origin!r} in origin, f"The library came by another route: {{origin}}"
changed = packages_before - {{(each.name, each.version) for each in metadata.distributions()}}
assert not changed, f"These packages were changed: {{changed}}"
"""


@dataclass(frozen=True)
class Trial:
    """`origin` is part of the address from which the library must be installed."""

    name: str
    notebook: NotebookNode
    origin: str
    saved_beside: Path | None = None


def make_environment(folder: Path = FOLDER) -> Path:
    venv.create(folder, clear=True, with_pip=True)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    torch = re.findall(r"^torch==\S+", (ROOT / "requirements-book.txt").read_text(), re.M)
    versions = ROOT / "tools" / "colab-versions.txt"
    _pip(python, "install", "--no-compile", "--requirement", str(versions), *torch)
    return python


def trials(rehearsal: Rehearsal, pages: list[str]) -> Iterator[Trial]:
    """The routes are tried with the first page. Each is set up just before it is yielded."""
    first, name = pages[0], Path(pages[0]).name
    rehearsal.publish()
    for page in pages:
        notebook = rehearsal.from_the_branch(page)
        yield Trial(f"{Path(page).name} from Colab's branch", notebook, rehearsal.url)
    yield Trial(f"{name} from the site", rehearsal.from_the_site(first), rehearsal.url)

    old_copy = rehearsal.from_the_site(first)
    rehearsal.publish()
    yield Trial(f"{name} after the site has changed", old_copy, rehearsal.remote.as_uri())

    folder = rehearsal.site.with_name("no-address")
    wheel = rehearsal.write_site(Edition(), folder)
    notebook = nbformat.read(folder / NOTEBOOKS / f"{first}.ipynb", as_version=4)
    yield Trial(f"{name} from a site with no address", notebook, wheel.name, wheel)


def run(trial: Trial, python: Path) -> None:
    _pip(python, "uninstall", "--yes", "--quiet", "rlbook-lib")
    notebook, new_cell = trial.notebook, nbformat.v4.new_code_cell
    after = AFTER.format(origin=trial.origin)
    notebook.cells = [new_cell(BEFORE), *notebook.cells, new_cell(after)]
    kernel = AsyncKernelManager()
    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel._kernel_spec = KernelSpec(argv=command, language="python")
    with tempfile.TemporaryDirectory() as folder:
        if trial.saved_beside:
            shutil.copy(trial.saved_beside, folder)
        NotebookClient(notebook, km=kernel, timeout=1_200).execute(
            cwd=folder, env=_variables(), cleanup_kc=True
        )


def _variables() -> dict[str, str]:
    """The last one silences a warning that Colab's version of ipykernel prints as it starts."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return variables | {"RLBOOK_STRICT": "1", "PYDEVD_DISABLE_FILE_VALIDATION": "1"}


def _pip(python: Path, *arguments: str) -> None:
    """Isolated, or pip would find the clone's own library in the current folder."""
    subprocess.run([python, "-I", "-m", "pip", "--quiet", *arguments], check=True)


def _pages(parser: argparse.ArgumentParser, paths: list[Path], route: bool) -> list[str]:
    """The shortest comes first."""
    if route and not paths:  # a project's notebook is shorter, but it trains nothing
        paths = [ROOT / "book" / f"{entry.page}.ipynb" for entry in chapters()]
    paths = [path.resolve() for path in paths] or notebooks()
    for path in paths:
        if path not in notebooks():
            parser.error(f"{path} is not a notebook in book/.")
    paths = sorted(paths, key=expected_seconds)[: 1 if route else None]
    return [path.relative_to(ROOT).with_suffix("").as_posix() for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("notebooks", nargs="*", type=Path, help="by default, all of them")
    add("--route", action="store_true", help="run only the shortest chapter, by each route")
    add("--python", type=Path, help="use this environment, and replace any library in it")
    options = parser.parse_args()
    pages, failed = _pages(parser, options.notebooks, options.route), []
    python = options.python.absolute() if options.python else make_environment()
    with tempfile.TemporaryDirectory() as folder, rehearse(ROOT, Path(folder)) as rehearsal:
        for trial in trials(rehearsal, pages):
            started = time.perf_counter()
            try:
                run(trial, python)
                print(f"{trial.name} ran in {time.perf_counter() - started:.0f} s", flush=True)
            except CellExecutionError as error:
                failed.append(trial.name)
                print(f"{trial.name} failed:\n{error}", flush=True)
    if failed:
        sys.exit(f"At Colab's versions, these fail: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
