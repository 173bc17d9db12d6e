"""The zip that Gradescope builds an autograder from. It includes a copy of this library."""

import io
import zipfile
from importlib import metadata

from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.problems import LIBRARY, book_folder

SETUP = """\
#!/usr/bin/env bash
set -euo pipefail
cd /autograder/source
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv
python3 -m venv venv
# The CPU build. PyPI's brings gigabytes of CUDA, and needs more memory than there is.
venv/bin/pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu \\
  --requirement torch.txt
venv/bin/pip install --no-cache-dir --requirement requirements.txt
"""

# Gradescope copies this file to /autograder, beside source/, submission/ and results/.
RUN = """\
#!/usr/bin/env bash
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
cd "$root/source"
venv/bin/python -m rlbook_lib.course.grading.gradescope "$root"
"""
# What the autograder imports, and what a student's answer may import. Gradescope's Python may
# be too old for the instructor's version of one, and then gets the newest that it can run.
PACKAGES = (
    *("charset-normalizer", "cloudpickle", "filelock", "gymnasium", "ipython", "joblib"),
    *("matplotlib", "numpy", "pillow", "psutil", "scipy", "threadpoolctl", "tqdm"),
)
OPTIONAL_PACKAGES = ("ipywidgets", "pandas", "pygame-ce", "scikit-learn", "seaborn", "sympy")


def gradescope_bundle(assignment: Assignment, seed: int) -> bytes:
    if not assignment.checked:
        raise ValueError("An autograder needs at least one coding exercise. Add one.")
    texts = {
        "setup.sh": SETUP,
        "run_autograder": RUN,
        "requirements.txt": _requirements(),
        "torch.txt": f"torch=={_version('torch')}\n",
        "assignment.json": assignment.to_json(),
        "seed.txt": f"{seed}\n",
    }
    files = {name: text.encode() for name, text in texts.items()}
    for path in LIBRARY.rglob("*"):
        relative = path.relative_to(LIBRARY.parent)
        # A wheel's copy of the book is left out, because the notebooks are added below.
        if path.suffix in (".py", ".json", ".html") and "_book" not in relative.parts:
            files[relative.as_posix()] = path.read_bytes()
    for path in book_folder().glob("*/*.ipynb"):
        files[f"book/{path.parent.name}/{path.name}"] = path.read_bytes()

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as bundle:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # undated, so the same call gives the same zip
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            bundle.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _requirements() -> str:
    """The instructor's own packages, so that an answer finds the same ones in both places."""
    lines = [f"torch=={_version('torch')}"]
    for name in (*PACKAGES, *OPTIONAL_PACKAGES):
        if version := _version(name):
            lines.append(f"{name}<={version}")
        elif name in PACKAGES:
            lines.append(name)
    return "\n".join(lines) + "\n"


def _version(package: str) -> str:
    """Without a suffix such as +cpu. It is empty if the package is not installed."""
    try:
        return metadata.version(package).partition("+")[0]
    except metadata.PackageNotFoundError:
        return ""
