"""Give every notebook its set-up cell, and fold the cells that a reader need not read.

Run it as `python -m tools.stamp`, and commit the result. The notebooks that the site offers are
copies, which tools/downloads.py stamps again.
"""

import ast
from pathlib import Path
from string import Template
from typing import Any

import nbformat
from nbformat import NotebookNode

from tools.project import ROOT, notebooks, repository_url

TAG = "setup"
FOLDED_TAGS = {TAG, "hide-input", "remove-input"}
# JupyterLab and Colab each have their own key. Both show the first line of a folded cell.
FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}
TITLE = "# @title "
# The cell is for readers, so it explains itself. `rlbook assign` fills in its first two values.
SETUP_CELL = Template("""\
# @title Set up
# This installs the book's library and any package that it lacks. No other package is changed.
import os
import subprocess
import sys
from functools import partial
from importlib import invalidate_caches, metadata, util
from pathlib import Path
from tempfile import mkdtemp

REPOSITORY = "$repository"
COMMIT = "$commit"
DOWNLOADS = "$downloads"
WHEEL = "$wheel"
NEEDS = {
    "charset_normalizer": "charset-normalizer",
    "cloudpickle": "cloudpickle",
    "filelock": "filelock",
    "gymnasium": "gymnasium",
    "IPython": "ipython",
    "joblib": "joblib",
    "latex2mathml": "latex2mathml",
    "markdown_it": "markdown-it-py",
    "matplotlib": "matplotlib",
    "nh3": "nh3",
    "numpy": "numpy",
    "pandas": "pandas",
    "PIL": "pillow",
    "psutil": "psutil",
    "pygame": "pygame-ce",
    "scipy": "scipy",
    "threadpoolctl": "threadpoolctl",
    "torch": "torch",
    "tqdm": "tqdm",
}
notebook_folder = Path.cwd()
pip_install = [sys.executable, "-m", "pip", "install", "--quiet"]
no_prompts = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
run_quietly = partial(subprocess.run, env=no_prompts, capture_output=True)


def library_is_ready():
    if util.find_spec("rlbook_lib") is None:
        return False
    if "rlbook_lib" in sys.modules or not (WHEEL or COMMIT):
        return True
    # A copy from another version of the book is replaced. One from a clone never is.
    for package in metadata.distributions(name="rlbook-lib"):
        origin = package.read_text("direct_url.json") or "dir_info"
        return any(mark and mark in origin for mark in ("dir_info", WHEEL, COMMIT))
    return True


def pip_error(*arguments):
    result = run_quietly([*pip_install, *arguments])
    invalidate_caches()
    return f"pip says: {result.stderr.decode(errors='replace')}" if result.returncode else ""


def install_missing_packages():
    missing = [name for module, name in NEEDS.items() if util.find_spec(module) is None]
    if not missing:
        return
    print(f"Installing {', '.join(missing)}.", flush=True)
    pins = Path(mkdtemp(), "installed.txt")
    with pins.open("w") as file:
        for name in {package.name for package in metadata.distributions()} - {None}:
            # pip rejects some of the version numbers that system packages have.
            if metadata.version(name).partition("+")[0].replace(".", "").isdigit():
                file.write(f"{name}=={metadata.version(name)}\\n")
    if error := pip_error("--constraint", pins.as_uri(), *missing):
        raise RuntimeError(f"The library's dependencies could not be installed. {error}")


def install_library():
    sources = [WHEEL] if Path(WHEEL).is_file() else []
    if DOWNLOADS:
        sources.append(f"{DOWNLOADS}/{WHEEL}")
    if REPOSITORY:
        sources.append(f"git+{REPOSITORY}@{COMMIT}" if COMMIT else f"git+{REPOSITORY}")
    if sources:
        install_missing_packages()
    errors = []
    for source in sources:
        # --no-deps, because Colab has pygame, pip would add pygame-ce, and the two collide.
        errors.append(pip_error("--no-deps", "--force-reinstall", "--retries=2", source))
        if not errors[-1]:
            print("The book's library is installed.")
            return
    if WHEEL:
        advice = (
            f"Download the library, {WHEEL}, from this chapter's page of the book. Put it in "
            f"{notebook_folder}, and run this cell again. If the page now offers a newer "
            "library, download the notebook again too."
        )
    else:
        advice = (
            "In a clone of the book's repository, run `pip install -e .` and restart the "
            "kernel. Or set REPOSITORY, above, to that repository's address, and run this "
            "cell again. A chapter opened or downloaded from the book's site needs neither."
        )
    if util.find_spec("rlbook_lib") is None:
        raise RuntimeError("\\n".join([f"The library is not installed. {advice}", *errors]))
    print(f"Warning: your library is from another version of the book. {advice}", *errors)


if not library_is_ready():
    install_library()""")


def setup_source(
    repository: str, commit: str = "", downloads: str = "", wheel: str = ""
) -> str:
    """The cell tries `wheel` beside the notebook, then under `downloads`, and then git."""
    return SETUP_CELL.substitute(
        repository=repository, commit=commit, downloads=downloads, wheel=wheel
    )


def setup_values(source: str) -> dict[str, Any]:
    """The constants that a set-up cell defines, by name."""
    return {
        ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
        for statement in ast.parse(source).body
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]).isupper()
    }


def fold(cell: NotebookNode) -> None:
    """Make JupyterLab and Colab fold the cell if, and only if, the site hides its code."""
    if FOLDED_TAGS.isdisjoint(cell.metadata.get("tags", [])):
        for key in FOLDED:
            cell.metadata.pop(key, None)
        return
    cell.metadata.update(FOLDED)
    if not cell.source.startswith(TITLE):
        cell.source = f"{TITLE}{_default_title(cell)}\n{cell.source}"


def _default_title(cell: NotebookNode) -> str:
    if "rl.show_source(" in cell.source:
        return "Show the library's code"
    if "mystnb" in cell.metadata:
        return "Draw the figure"
    return "Check the results" if "rl.claim(" in cell.source else "Supporting code"


def stamped(path: Path, source: str) -> NotebookNode:
    """The notebook with this set-up cell just after its title, in place of any earlier one."""
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if TAG not in cell.metadata.get("tags", [])]
    setup = nbformat.v4.new_code_cell(source, id=TAG, metadata={"tags": [TAG, "remove-cell"]})
    notebook.cells = [cells[0], setup, *cells[1:]]
    for cell in notebook.cells:
        fold(cell)
    return notebook


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        nbformat.write(notebook, file)


def stamp(path: Path, repository: str) -> None:
    write_notebook(stamped(path, setup_source(repository)), path)


def main(root: Path = ROOT) -> None:
    repository = repository_url(root)
    for path in notebooks(root):
        stamp(path, repository)
    print(f"Stamped {len(notebooks(root))} notebooks with {repository or 'no address'}.")


if __name__ == "__main__":
    main()
