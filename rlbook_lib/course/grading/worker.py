"""The process that runs one submission's code. It is given inputs, and never their answers.

In its scratch folder it reads job.json. For task k it writes k.started, and then k.json.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlbook_lib.course.grading.program import Program, read_program
from rlbook_lib.course.grading.student_code import find_function
from rlbook_lib.exercises.arrays import decode_inputs, encode
from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.catalogue import EXERCISES, PROJECT_CHECKS
from rlbook_lib.exercises.checking import try_on, withheld
from rlbook_lib.exercises.exercise import Exercise, Known

LARGEST_FILE = 50_000_000  # bytes that the student's code may write to one file


def main() -> None:
    folder = Path.cwd()
    job = json.loads((folder / "job.json").read_bytes())
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    program = None
    for number, task in enumerate(job["tasks"]):
        (folder / f"{number}.started").touch()
        program = program or read_program(job["code"])
        (folder / "draft").write_text(json.dumps(_answer(program, task)))
        (folder / "draft").replace(folder / f"{number}.json")


def _answer(program: Program, task: dict[str, Any]) -> dict[str, Any]:
    inputs = [decode_inputs(each) for each in task["inputs"]]
    own = Exercise(task["id"], withheld, [Known(inputs[0], None)], {}, ())
    exercise = (EXERCISES | PROJECT_CHECKS).get(task["id"], own)
    found = find_function(program, exercise.id, task["function"])
    if found.function is None:
        return {"outcome": "; ".join(found.remarks) + ".", "remarks": []}
    outcome = try_on(exercise, found.function, inputs)
    encoded = outcome if isinstance(outcome, str) else list(map(_as_json, outcome))
    return {"outcome": encoded, "remarks": found.remarks}


def _as_json(attempt: Attempt) -> dict[str, Any]:
    return vars(replace(attempt, output=encode(attempt.output)))


if __name__ == "__main__":
    main()
