"""What runs inside Gradescope: `python -m rlbook_lib.course.grading.gradescope ROOT`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain
from rlbook_lib.course.assigning.assignment import Assignment, read_assignment
from rlbook_lib.course.cells import Document, Unreadable
from rlbook_lib.course.grading.launching import spawn_worker
from rlbook_lib.course.grading.marking import Limits, Marker
from rlbook_lib.course.grading.submissions import find_submissions

# Gradescope's defaults are 768 MB, half a CPU and ten minutes, for this process and the other.
MEGABYTES = 450
CPU_SECONDS = 240  # for all of the exercises together


def results(assignment: Assignment, submission: Path, seed: int) -> dict[str, Any]:
    try:
        name, document = _read(submission)
    except (Unreadable, ValueError) as cause:
        return {"score": 0, "output": plain(f"Your submission could not be read: {cause}")}
    marker = Marker(assignment, seed, Limits(megabytes=MEGABYTES, total_seconds=CPU_SECONDS))
    answers = marker.run(document.code, spawn_worker)
    tests = [
        {
            "name": f"{mark.problem.id}: {mark.problem.title}",
            "score": mark.points,
            "max_score": mark.problem.points,
            "output": plain(mark.report),
            "visibility": "after_published",
        }
        for mark in marker.mark(answers)
    ]
    # Shown at once, so it holds nothing that the student's code made after seeing the inputs.
    seen = f"{name} was read. The marks appear when the grades are published."
    return {"output": plain(seen), "tests": tests}


def _read(submission: Path) -> tuple[str, Document]:
    with find_submissions(submission) as files:
        for suffix in (".ipynb", ".py", ""):
            if found := [each for each in files if suffix in each.path.name.lower()]:
                break
        if len(found) > 1:
            raise Unreadable(f"there are {len(found)} files to choose from. Submit only one.")
        return found[0].path.name, found[0].read()


def main(root: Path) -> None:
    started, source = time.monotonic(), root / "source"
    seed = int((source / "seed.txt").read_text("utf-8"))
    report = results(read_assignment(source / "assignment.json"), root / "submission", seed)
    report |= {
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "execution_time": round(time.monotonic() - started),
    }
    with write_atomically(root / "results" / "results.json") as file:
        file.write(json.dumps(report, indent=1).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
