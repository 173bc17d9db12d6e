"""Run the worked solutions, and keep what they show in book/solutions/recorded/.

Run it as `python -m tools.record_solutions [CHAPTER...]`. The experiments take too long for
every build, so the site and `rlbook assign --solutions` show these recordings.
"""

import argparse
import base64
import io
import json
import time
from typing import Any

import nbformat
from nbformat import NotebookNode
from PIL import Image

from rlbook_lib.course.assigning.assignment import choose
from rlbook_lib.course.assigning.notebook import notebook_text
from rlbook_lib.course.worked import code_key, recording_file
from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS
from tools.canonical_code import fingerprint, parse_behaviour
from tools.execution import execute
from tools.outputs import code_cells
from tools.project import ROOT
from tools.reachable_code import Library

CHECKER = "rlbook_lib/exercises/"


def solved_notebook(chapter: str) -> NotebookNode:
    """Its code cells, without the first and the last, which set up and hand in."""
    notebook = nbformat.reads(notebook_text(choose([chapter]), solved=True), as_version=4)
    notebook.cells = code_cells(notebook)[1:-1]
    return notebook


def program_key(notebook: NotebookNode) -> str:
    """Only the chapter's own cell may be reformatted: outputs are found by a cell's text."""
    from_the_chapter, *solutions = (cell.source for cell in notebook.cells)
    return fingerprint([parse_behaviour(from_the_chapter), *solutions])


def library_fingerprints(notebook: NotebookNode, library: Library) -> dict[str, str]:
    """The checker is left out, because it affects only the verdicts that it prints.

    tests/book/test_solutions.py compares those with today's verdicts directly.
    """
    reached = library.fingerprints(cell.source for cell in notebook.cells)
    return {path: key for path, key in reached.items() if not path.startswith(CHECKER)}


def changed_files(recorded: dict[str, str], current: dict[str, str]) -> list[str]:
    return sorted({path for path, _ in recorded.items() ^ current.items()})


def record(chapter: str, write: bool = True) -> None:
    notebook, path = solved_notebook(chapter), recording_file(chapter)
    path.parent.mkdir(exist_ok=True)
    library = library_fingerprints(notebook, Library(ROOT))  # before a long run, not after it
    execute(path, notebook)
    outputs = {
        code_key(cell.source): [
            _compact(output) for output in cell.outputs if output.get("name") != "stderr"
        ]
        for cell in notebook.cells[1:]  # not the chapter's own code
    }
    if write:
        recording = {"program": program_key(notebook), "library": library, "outputs": outputs}
        text = json.dumps(recording, indent=1, ensure_ascii=False) + "\n"
        path.write_text(text, "utf-8", newline="\n")


def _compact(output: dict[str, Any]) -> dict[str, Any]:
    """A figure with a palette is a third of the size, which matters under version control."""
    if "image/png" in output.get("data", {}):
        image = Image.open(io.BytesIO(base64.b64decode(output["data"]["image/png"])))
        smaller = io.BytesIO()
        image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(smaller, "png")
        output["data"]["image/png"] = base64.b64encode(smaller.getvalue()).decode()
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", default=[*CHAPTERS, *PROJECTS])
    parser.add_argument("--check", action="store_true", help="run them, and write nothing")
    options = parser.parse_args()
    for chapter in options.chapters:
        started = time.perf_counter()
        record(chapter, write=not options.check)
        print(f"{chapter} ran in {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
