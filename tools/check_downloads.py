"""Checking, as part of every build, that each notebook on the site can install and import."""

import ast
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Collection, Iterator
from email import message_from_bytes
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

from tools.downloads import NOTEBOOKS, published_setup
from tools.edition import Edition
from tools.library_wheel import NOT_SOURCE, DownloadError
from tools.outputs import code_cells
from tools.stamp import setup_source, setup_values

NEEDS: dict[str, str] = setup_values(setup_source(""))["NEEDS"]  # packages, by their module
WAS_INSTALLED = """
found = util.find_spec("rlbook_lib").origin
assert Path(found).resolve().is_relative_to(Path(sys.prefix).resolve()), found
"""


def check_downloads(
    root: Path, folder: Path, pages: Collection[str], edition: Edition, wheel: Path
) -> None:
    """Raise a DownloadError that lists what is wrong with the site in `folder`."""
    cell = published_setup(edition, wheel.name)
    problems = [*wheel_problems(root, wheel), *notebook_problems(folder, pages, cell)]
    if problems := problems or list(installation_problems(cell, wheel)):
        raise DownloadError("\n".join(["Readers could not run these notebooks.", *problems]))


def wheel_problems(root: Path, wheel: Path) -> Iterator[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        (record,) = (name for name in names if name.endswith(".dist-info/METADATA"))
        requirements = message_from_bytes(archive.read(record)).get_all("Requires-Dist", [])
    for path in sorted((root / "rlbook_lib").rglob("*")):
        name = path.relative_to(root)
        if (
            path.is_file()
            and not NOT_SOURCE("", [*name.parts])
            and name.as_posix() not in names
        ):
            yield (
                f"The wheel lacks {name.as_posix()}. List it in pyproject.toml, under "
                "tool.setuptools, or move it out of the library."
            )
    for requirement in requirements:
        package = re.split(r"[^\w.-]", requirement)[0]
        if "extra ==" not in requirement and package not in NEEDS.values():
            yield (
                f"The library depends on {package}, which the set-up cell does not install. "
                "Add it to NEEDS in tools/stamp.py, and run `make stamp`."
            )


def notebook_problems(folder: Path, pages: Collection[str], cell: str) -> Iterator[str]:
    offered = {folder / NOTEBOOKS / f"{page}.ipynb" for page in pages}
    for path in sorted(offered | set(folder.rglob("*.ipynb"))):
        name = path.relative_to(folder).as_posix()
        if not path.is_file():
            yield f"A button leads to {name}, which was not written."
            continue
        sources = [each.source for each in code_cells(nbformat.read(path, as_version=4))]
        if sources[:1] != [cell]:
            yield (
                f"{name} does not start with this build's set-up cell. List its notebook in "
                "_toc.yml, or remove the link to it and delete that file."
            )
        for module in sorted(_missing_modules(sources)):
            yield (
                f"{name} imports {module}, which nothing installs. Install it with pip in a "
                "cell of that notebook, as mbpa.ipynb does for mlxtend."
            )


def installation_problems(cell: str, wheel: Path) -> Iterator[str]:
    """Run the cell for real, beside the wheel, with the network sources taken out of it."""
    offline = re.sub(r'(?m)^(REPOSITORY|DOWNLOADS) = ".*"', r'\1 = ""', cell)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= {"PIP_NO_INDEX": "1", "PIP_NO_COMPILE": "0"}  # pip reads 0 as "do not compile"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(wheel, folder)
        command = [str(borrowing_python(Path(folder, "venv"))), "-c", offline + WAS_INSTALLED]
        result = subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, errors="replace"
        )
    if result.returncode:
        yield f"The set-up cell failed in a new environment:\n{result.stderr}"


def borrowing_python(folder: Path) -> Path:
    """A new environment that can import this one's packages, apart from the library."""
    venv.create(folder, symlinks=os.name != "nt")
    (packages,) = (
        path for path in folder.glob("**/site-packages") if "lib64" not in path.parts
    )
    paths = [*site.getsitepackages(), site.getusersitepackages()]
    # Python does not follow the .pth files in these, which is how the clone is installed.
    (packages / "borrowed.pth").write_text("\n".join(paths))
    return folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"


def imported_modules(source: str) -> set[str]:
    """The top-level modules that this code imports, apart from the standard library's."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


def _missing_modules(cells: list[str]) -> set[str]:
    available, missing = {"rlbook_lib", *NEEDS}, set()
    for cell in cells:
        for arguments in re.findall(r"\bpip\W+install\b(.*)", cell):
            available |= set(re.findall(r"\w+", arguments.replace("-", "_")))
        missing |= imported_modules(TransformerManager().transform_cell(cell)) - available
    return missing
