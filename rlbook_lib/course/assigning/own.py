"""An instructor's own exercise, from a Python file. The teaching appendix gives the form."""

import ast
import inspect
import json
import keyword
from dataclasses import dataclass
from numbers import Real
from typing import Any

from rlbook_lib.course.problems import POINTS, Problem
from rlbook_lib.course.syntax import as_source, needed_for, statements
from rlbook_lib.course.worked import Block, Worked
from rlbook_lib.exercises.arrays import decode, encode, encode_inputs
from rlbook_lib.exercises.attempts import attempt, difference
from rlbook_lib.exercises.checking import trials
from rlbook_lib.exercises.exercise import Exercise, Known

OWN = "own"


@dataclass(frozen=True)
class OwnExercise:
    source: str
    problem: Problem
    worked: Worked
    exercise: Exercise | None  # None for a written question


def read_own(name: str, source: str, number: int) -> OwnExercise:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(
            f"{name}.py gives its name to the exercise and its function. Rename it with "
            "letters, digits and _ only."
        )
    module: dict[str, Any] = {"__name__": name}
    try:
        exec(compile(source, f"{name}.py", "exec"), module)
        return _describe(name, source, number, module)
    except Exception as error:
        raise ValueError(f"{name}.py: {type(error).__name__}: {error}") from error


def examples_cell(exercise: Exercise) -> str:
    """Lets students check themselves, with sample answers and without the solution."""
    examples = {
        name: [[encode_inputs(trial.inputs), encode(trial.answer)] for trial in group]
        for name, group in trials(exercise, 0).items()
    }
    text = json.dumps(examples, separators=(",", ":"))
    comment = "# Run this cell as it is. It holds the examples for the check below."
    return f'{comment}\nrl.add_check("{exercise.id}", {text!r})'


def _describe(name: str, source: str, number: int, module: dict[str, Any]) -> OwnExercise:
    title, _, statement = (ast.get_docstring(ast.parse(source)) or "").partition("\n")
    if not statement.strip():
        raise ValueError("Start the file with a docstring: a title, then the question.")
    points = module.get("POINTS", POINTS["medium"])
    if not isinstance(points, Real) or not 0 <= float(points) < float("inf"):
        raise ValueError(f"POINTS must be a number, 0 or more, not {points!r}.")
    if "solution" not in module and "ANSWER" not in module:
        raise ValueError("Define a function `solution`, or ANSWER for a written question.")
    exercise = _exercise(f"{OWN}.{name}", module) if "solution" in module else None
    problem = Problem(
        id=f"{OWN}.{name}",
        chapter=OWN,
        number=number,
        title=title,
        kind="Coding" if exercise else "Written",
        effort="",
        statement=statement.strip(),
        points=float(points),
        stub=_stub(name, exercise) if exercise else "",
        function=name if exercise else "",
    )
    answer = as_source(needed_for(["solution"], statements([source]))) if exercise else ""
    notes = inspect.cleandoc(module.get("ANSWER", ""))
    worked = Worked(
        answer=answer.replace("def solution(", f"def {name}("),
        solution=(Block(notes),) if notes else (),
        rubric=inspect.cleandoc(module.get("RUBRIC", "")),
    )
    return OwnExercise(source, problem, worked, exercise)


def _exercise(exercise_id: str, module: dict[str, Any]) -> Exercise:
    if not module.get("KNOWN") or not module.get("CASES"):
        raise ValueError(
            "Define KNOWN, a list of (inputs, answer) worked on paper, and CASES, a dict "
            "of named functions that draw inputs from a NumPy generator."
        )
    known = [Known(*pair) for pair in module["KNOWN"]]
    exercise = Exercise(exercise_id, module["solution"], known, module["CASES"], mistakes=())
    arguments = list(inspect.signature(exercise.solution).parameters)
    for trial in (trial for group in trials(exercise, 0).values() for trial in group):
        if not isinstance(trial.inputs, dict) or list(trial.inputs) != arguments:
            raise ValueError(f"Inputs must be a dict with the keys {arguments}, in that order.")
        if '"other"' in json.dumps([encode_inputs(trial.inputs), encode(trial.answer)]):
            raise ValueError("Inputs and answers must be numbers, arrays or tensors.")
        result = attempt(exercise.solution, trial.inputs)
        if result.changed:
            raise ValueError(f"`solution` writes into its input `{result.changed}`.")
        if problem := result.error or difference(decode(encode(result.output)), trial.answer):
            raise ValueError(f"`solution` fails its own check on {trial.inputs}. {problem}")
    return exercise


def _stub(name: str, exercise: Exercise) -> str:
    lines = [f"def {name}({', '.join(exercise.known[0].inputs)}):"]
    if description := inspect.getdoc(exercise.solution):
        lines.append('    """' + description.replace("\n", "\n    ") + '"""')
    lines += ["    raise NotImplementedError", "", "", f'rl.check("{exercise.id}", {name})']
    return "\n".join(lines)
