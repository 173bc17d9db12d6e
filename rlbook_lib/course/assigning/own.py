"""An instructor's own exercise, from a Python file. The teaching appendix gives the form."""

import ast
import inspect
import json
import keyword
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from torch import Tensor

from rlbook_lib._validation import NonNegative, checked
from rlbook_lib.course.problems import POINTS, Problem
from rlbook_lib.course.syntax import as_source, needed_for, statements
from rlbook_lib.course.worked import Block, Worked
from rlbook_lib.exercises.arrays import LARGEST_OUTPUT, encode_inputs
from rlbook_lib.exercises.attempts import attempt
from rlbook_lib.exercises.checking import encode_examples, trials
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known
from rlbook_lib.exercises.faults import find_fault
from rlbook_lib.exercises.tolerances import case_tolerances, outputs

OWN = "own"
NUMBERS_ONLY = "Inputs and answers must be numbers, arrays or tensors."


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
    text = encode_examples(trials(exercise, 0))
    tolerance = "" if exercise.tolerance is None else f", tolerance={exercise.tolerance!r}"
    comment = "# Run this cell as it is. It holds the examples for the check below."
    return f'{comment}\nrl.add_check("{exercise.id}", {text!r}{tolerance})'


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
        statement=statement.strip() + _gradient_notice(exercise),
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
    known = [Known(inputs, answer) for inputs, answer in module["KNOWN"]]
    exercise = Exercise(exercise_id, module["solution"], known, module["CASES"], mistakes=())
    arguments = list(inspect.signature(exercise.solution).parameters)
    gradients = module.get("GRADIENTS", ())
    if not isinstance(gradients, list | tuple) or any(g not in arguments for g in gradients):
        raise ValueError(f"GRADIENTS must be a list of names from {arguments}.")
    for trial in (trial for group in trials(exercise, 0).values() for trial in group):
        _require_valid_inputs(trial.inputs, arguments, gradients)
        _require_valid_answer(trial.answer)
    exercise = replace(
        exercise,
        tolerance=checked("TOLERANCE", module.get("TOLERANCE"), NonNegative | None),
        gradients=tuple(dict.fromkeys(gradients)),
    )
    _require_that_the_solution_passes(exercise)
    return exercise


def _require_valid_inputs(
    inputs: Inputs, arguments: list[str], gradients: Sequence[str]
) -> None:
    if not isinstance(inputs, dict) or list(inputs) != arguments:
        raise ValueError(f"Inputs must be a dict with the keys {arguments}, in that order.")
    if '{"other":' in json.dumps(list(encode_inputs(inputs).values())):
        raise ValueError(NUMBERS_ONLY)
    for name in gradients:
        if not isinstance(inputs[name], Tensor) or not inputs[name].is_floating_point():
            raise ValueError(f"`{name}` is in GRADIENTS, so it must be a tensor of floats.")


def _require_valid_answer(answer: Any) -> None:
    try:
        size = sum(output.size for output in outputs(answer))
    except (TypeError, ValueError):
        raise ValueError(NUMBERS_ONLY) from None
    if size > LARGEST_OUTPUT:
        raise ValueError(f"An answer may have at most {LARGEST_OUTPUT:,} numbers.")


def _require_that_the_solution_passes(exercise: Exercise) -> None:
    cases = trials(exercise, 0)
    tolerances = case_tolerances(exercise, cases)
    named = [(name, trial) for name, group in cases.items() for trial in group]
    for name, trial in named:
        result = attempt(exercise.solution, trial.inputs, gradients=exercise.gradients)
        if result.changed:
            raise ValueError(f"`solution` writes into its input `{result.changed}`.")
        if fault := find_fault(exercise, trial, result, tolerances[name]):
            raise ValueError(
                f"`solution` fails its own check on {trial.inputs}. {fault.message}"
            )
    if exercise.gradients and all(g is None for _, t in named for g in t.gradients.values()):
        raise ValueError("No gradient flows from `solution` back to the inputs in GRADIENTS.")


def _gradient_notice(exercise: Exercise | None) -> str:
    if exercise is None or not exercise.gradients:
        return ""
    names = ", ".join(f"`{name}`" for name in exercise.gradients)
    return (
        f"\n\nThe check also tests the gradient with respect to {names}, so use only PyTorch "
        "operations, through which gradients can flow."
    )


def _stub(name: str, exercise: Exercise) -> str:
    lines = [f"def {name}({', '.join(exercise.known[0].inputs)}):"]
    if description := inspect.getdoc(exercise.solution):
        lines.append('    """' + description.replace("\n", "\n    ") + '"""')
    lines += ["    raise NotImplementedError", "", "", f'rl.check("{exercise.id}", {name})']
    return "\n".join(lines)
