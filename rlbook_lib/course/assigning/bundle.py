"""The zip that Gradescope builds an autograder from. It includes a copy of this library."""

import io
import zipfile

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
venv/bin/pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch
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
REQUIREMENTS = "gymnasium>=1.2\nmatplotlib>=3.8\nnumpy>=1.26\npsutil>=5.9\nscipy>=1.15\ntqdm\n"


def gradescope_bundle(assignment: Assignment, seed: int) -> bytes:
    if not assignment.checked:
        raise ValueError("An autograder needs at least one coding exercise. Add one.")
    texts = {
        "setup.sh": SETUP,
        "run_autograder": RUN,
        "requirements.txt": REQUIREMENTS,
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
