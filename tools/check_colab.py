"""Run the chapters as Colab would: at its versions, with no library until the set-up cell.

Run it as `python -m tools.check_colab [NOTEBOOK...]`. That cell installs this repository's
latest commit, so commit first. Each notebook runs in an empty folder.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tools.outputs import code_cells
from tools.project import ROOT, notebooks
from tools.stamp import setup_source

FOLDER = ROOT / "_build" / "colab"


def make_environment() -> Path:
    venv.create(FOLDER, clear=True, with_pip=True)
    python = FOLDER / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    torch = re.findall(r"^torch==\S+", (ROOT / "requirements-book.txt").read_text(), re.M)
    versions = ROOT / "tools" / "colab-versions.txt"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", versions, *torch], check=True)
    return python


def run(path: Path, python: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    code_cells(notebook)[0].source = setup_source(ROOT.as_uri())
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert rl.__file__.startswith(sys.prefix)")
    )
    kernel = AsyncKernelManager()
    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel._kernel_spec = KernelSpec(argv=command, language="python")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, km=kernel, timeout=1_200).execute(
            cwd=folder, env=variables | {"RLBOOK_STRICT": "1"}, cleanup_kc=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=notebooks())
    paths, python, failed = parser.parse_args().notebooks, make_environment(), []
    for path in paths:
        started = time.perf_counter()
        try:
            run(path, python)
            print(f"{path.stem} ran in {time.perf_counter() - started:.0f} s", flush=True)
        except CellExecutionError as error:
            failed.append(path.stem)
            print(f"{path.stem} failed:\n{error}", flush=True)
    if failed:
        sys.exit(f"At Colab's versions, these fail: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
