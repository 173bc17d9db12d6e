"""Building the wheel of the library that the site serves."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.edition import PACKAGED, Edition
from tools.project import notebooks
from tools.stamp import setup_source, stamped, write_notebook

BUILD = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
ANSWER = re.compile(r"^(### (?:Solution|Rubric)\n).*?(?=^###? |\Z)", re.M | re.S)
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*~", "*.orig", "_static")


class DownloadError(Exception):
    """The site would offer a notebook that cannot install what it needs."""


def copy_sources(root: Path, folder: Path) -> None:
    for name in PACKAGED:
        if (root / name).is_dir():
            shutil.copytree(root / name, folder / name, ignore=NOT_SOURCE)
        else:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder)


def build_wheel(root: Path, folder: Path, edition: Edition, solutions: bool = True) -> Path:
    """Leave one wheel in `folder`. One that was built from the same files is reused.

    Its build tag is a hash of those files, so a notebook that names it gets no other version.
    """
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, "source")
        copy_sources(root, source)
        if not solutions:
            _remove_solutions(source / "book" / "solutions")
        # `rlbook assign` reads these copies to learn which commit it should pin.
        cell = setup_source(edition.pinned_repository, edition.commit)
        for path in notebooks(source):
            write_notebook(stamped(path, cell), path)
        tag = f"0{_hash(source)}"  # a build tag must start with a digit

        folder.mkdir(parents=True, exist_ok=True)
        for wheel in folder.glob("rlbook_lib-*.whl"):
            if f"-{tag}-" not in wheel.name:
                wheel.unlink()
        if not any(folder.glob("rlbook_lib-*.whl")):
            built = _run_setuptools(source, Path(temporary, "dist"))
            name, version, rest = built.name.split("-", 2)
            shutil.move(built, folder / f"{name}-{version}-{tag}-{rest}")
    return next(folder.glob("rlbook_lib-*.whl"))


def _remove_solutions(folder: Path) -> None:
    """The rest of each file stays, because `rl.preview` reads the exercises' contexts."""
    shutil.rmtree(folder / "recorded", ignore_errors=True)
    for path in folder.glob("*.md"):
        text = ANSWER.sub(r"\1\nThis is left out of this copy.\n\n", path.read_text("utf-8"))
        path.write_text(text, "utf-8")


def _run_setuptools(source: Path, folder: Path) -> Path:
    """pip would download a second setuptools, and the site must build without a network."""
    command = [sys.executable, "-c", BUILD, str(folder)]
    result = subprocess.run(command, cwd=source, capture_output=True, errors="replace")
    if result.returncode:
        raise DownloadError(f"The library's wheel could not be built:\n{result.stderr}")
    return next(folder.glob("*.whl"))


def _hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:10]
