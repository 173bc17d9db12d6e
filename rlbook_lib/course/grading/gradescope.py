"""What runs inside Gradescope: `python -m rlbook_lib.course.grading.gradescope ROOT`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain
from rlbook_lib.course.assigning.assignment import Assignment, read_assignment
from rlbook_lib.course.cells import Unreadable
from rlbook_lib.course.gradebooks.submissions import find_submissions
from rlbook_lib.course.grading.marking import Limits, Marker, points_of
from rlbook_lib.course.running.isolation import Supervisor
from rlbook_lib.course.running.launching import spawn_worker

SECONDS = 540  # Gradescope stops an autograder after ten minutes by default


def results(assignment: Assignment, submission: Path, seed: int) -> dict[str, Any]:
    """The limits are those of `rlbook grade`, so that the marks are the same."""
    supervisor = Supervisor(spawn_worker, deadline=time.monotonic() + SECONDS)
    try:
        file, helpers = _choose_file(submission)
        with find_submissions(file) as (found, *_):
            document, helpers = found.read(), helpers | found.helper_files()
        marks = Marker(assignment, seed, Limits(), supervisor).mark(document, helpers)
    except (Unreadable, ValueError) as cause:
        return {"score": 0, "output": plain(f"Your submission could not be read: {cause}")}
    except TimeoutError:
        advice = "Remove its slow cells and endless loops, and submit it again."
        return {"score": 0, "output": f"Your submission took too long to mark. {advice}"}
    tests = [
        {
            "name": f"{problem.id}: {problem.title}",
            "score": points_of(mark.score, problem.points),
            "max_score": problem.points,
            "output": plain(mark.report),
            "visibility": "after_published",
        }
        for problem, mark in zip(assignment.checked, marks, strict=True)
    ]
    # Shown at once, so it holds nothing that the student's code made after seeing the inputs.
    seen = f"{file.name} was read. The marks appear when the grades are published."
    if helpers:
        seen += f" These files can be imported, but are not marked: {', '.join(helpers)}."
    return {"output": plain(seen), "tests": tests}


def _choose_file(folder: Path) -> tuple[Path, dict[str, bytes]]:
    """The notebook, or else the script, and the Python files that were submitted with it."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    ]
    for suffix in (".ipynb", ".py", ".zip", ""):
        if found := [path for path in files if suffix in path.name.lower()]:
            break
    if len(found) != 1:
        raise Unreadable(f"there are {len(found)} files to choose from. Submit only one.")
    helpers = [path for path in files if path.suffix == ".py" and path not in found]
    return found[0], {path.name: path.read_bytes() for path in helpers}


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
