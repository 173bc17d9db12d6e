"""The last cell of an assignment, which shows a student what the grader will see."""

from collections.abc import Mapping
from dataclasses import replace

from rlbook_lib._files import PathLike
from rlbook_lib._output import show_text
from rlbook_lib.course.assigning.assignment import Assignment, choose
from rlbook_lib.course.assigning.own import OWN, OwnExercise
from rlbook_lib.course.cells import Cell, Unreadable
from rlbook_lib.course.grading.answers import ELSEWHERE, AnswerFinder
from rlbook_lib.course.grading.marking import Limits, Marker, points_of
from rlbook_lib.course.grading.open_notebook import this_notebook
from rlbook_lib.course.problems import Problem, find_problems
from rlbook_lib.course.running.isolation import Supervisor
from rlbook_lib.course.running.launching import spawn_worker
from rlbook_lib.course.worked import Worked
from rlbook_lib.exercises.catalogue import ADDED, find_exercise


def preview(
    name: str,
    points: Mapping[str, float],
    file: PathLike | None = None,
    *,
    tolerances: Mapping[str, float] | None = None,
) -> None:
    """Grade this notebook as the instructor will, on other inputs, and print the marks.

    Args:
        name: The assignment's, which its file has too unless it was renamed.
        points: What each exercise is worth, by its id.
        file: The saved notebook, if it is not found without help.
        tolerances: Those that the instructor set, by the exercise's id.
    """
    try:
        document, origin = this_notebook(name, file)
    except Unreadable as cause:
        show_text(f"✗ The grader could not read the file: {cause}.")
        return
    points = {_id(key): value for key, value in points.items()}
    own_written = [key for key in points if key.startswith(f"{OWN}.") and key not in ADDED]
    own_written = [key for key in own_written if f'"{key}", ' not in "".join(document.code)]
    assignment = _assignment({k: v for k, v in points.items() if k not in own_written}, name)
    assignment = replace(assignment, tolerances=tolerances or {})
    marks = Marker(assignment, 0, Limits(), Supervisor(spawn_worker)).mark(document, {})
    earned = {mark.id: points_of(mark.score, points[mark.id]) for mark in marks}

    lines = [f"Read from {origin}.", ""]
    for mark in marks:
        verdict, *rest = mark.report.split("\n")
        lines.append(f"{verdict} [{earned[mark.id]:g} of {points[mark.id]:g} points]")
        lines += [f"    {line}" for line in rest if line.startswith(("Note:", "It raised"))]
    if not all(cell.is_code for cell in document.cells):
        answers = AnswerFinder(assignment, own_written).find(document.cells)
        elsewhere = answers.pop(ELSEWHERE)
        lines += [_describe(key, cells) for key, cells in answers.items()]
        if elsewhere and not all(answers.values()):
            lines.append(
                f'Note: the text that begins "{elsewhere[0].source[:40]}" is under no written '
                'question. If it is an answer, move it below its "Answer to" line.'
            )
    total, most = sum(earned.values()), sum(points[key] for key in earned)
    show_text("\n".join([*lines, "", f"Checked exercises: {total:g} of {most:g} points."]))


def _id(key: str) -> str:
    """An exercise may also be named by its number."""
    return key if key.startswith(f"{OWN}.") else find_problems(key)[0].id


def _assignment(points: Mapping[str, float], name: str) -> Assignment:
    ours = {key: value for key, value in points.items() if not key.startswith(f"{OWN}.")}
    assignment = choose(ours, points=ours, name=name) if ours else Assignment(name, [])
    own = {}
    for key in (key for key in points if key not in ours):
        function = key.removeprefix(f"{OWN}.")
        problem = Problem(key, OWN, 0, function, "Coding", "", "", points[key], "", function)
        own[key] = OwnExercise("", problem, Worked(), find_exercise(key))
    problems = [*assignment.problems, *(each.problem for each in own.values())]
    return replace(assignment, problems=problems, own=own)


def _describe(key: str, cells: list[Cell]) -> str:
    if not cells:
        return f"○ {key}: no answer found."
    words = sum(len(cell.source.split()) for cell in cells if not cell.is_code)
    code, figures = sum(c.is_code for c in cells), sum(len(c.images) for c in cells)
    return f"✎ {key}: answer found. Words: {words}. Code cells: {code}. Figures: {figures}."
