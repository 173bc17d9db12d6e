"""The last cell of an assignment, which shows a student what the grader will see."""

import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rlbook_lib._files import PathLike
from rlbook_lib._output import show_text
from rlbook_lib.course.assigning.assignment import Assignment, choose
from rlbook_lib.course.assigning.own import OWN, OwnExercise
from rlbook_lib.course.grading.answers import AnswerFinder
from rlbook_lib.course.cells import Cell, Document, Unreadable, read_document
from rlbook_lib.course.grading.launching import spawn_worker
from rlbook_lib.course.grading.marking import Limits, Marker
from rlbook_lib.course.problems import Problem
from rlbook_lib.course.worked import Worked
from rlbook_lib.exercises.catalogue import ADDED, find_exercise


def preview(name: str, points: Mapping[str, float], file: PathLike | None = None) -> None:
    """Grade this notebook as the instructor will, on other inputs, and print the marks.

    Args:
        name: The assignment's, which its file has too unless it was renamed.
        points: What each exercise is worth, by its id.
        file: The saved notebook, if it is not found without help.
    """
    try:
        document, origin = _this_notebook(name, file)
    except Unreadable as cause:
        show_text(f"✗ The grader could not read the file: {cause}.")
        return
    own_written = [key for key in points if key.startswith(f"{OWN}.") and key not in ADDED]
    own_written = [key for key in own_written if f'"{key}", ' not in "".join(document.code)]
    assignment = _assignment({k: v for k, v in points.items() if k not in own_written}, name)
    marker = Marker(assignment, 0, Limits())
    marks = marker.mark(marker.run(document.code, spawn_worker))

    lines = [f"Read from {origin}.", ""]
    for mark in marks:
        verdict, *rest = mark.report.split("\n")
        lines.append(f"{verdict} [{mark.points:g} of {mark.problem.points:g} points]")
        lines += [f"    {line}" for line in rest if line.startswith(("Note:", "It raised"))]
    if not all(cell.is_code for cell in document.cells):
        answers = AnswerFinder(assignment, own_written).find(document.cells)
        lines += [_describe(key, cells) for key, cells in answers.items()]
    earned, most = sum(m.points for m in marks), sum(m.problem.points for m in marks)
    show_text("\n".join([*lines, "", f"Checked exercises: {earned:g} of {most:g} points."]))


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


def _this_notebook(name: str, file: PathLike | None) -> tuple[Document, str]:
    if file is None and (live := _from_colab()):
        return read_document(live, ".ipynb"), "the notebook as it stands in Colab"
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    variables = shell.user_ns if shell else {}
    guesses = [variables.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    guesses += [Path(guess).name for guess in guesses if guess] + [f"{name}.ipynb"]
    for path in [Path(file)] if file else map(Path, filter(None, guesses)):
        if file or path.is_file():
            minutes = (time.time() - path.stat().st_mtime) / 60
            origin = f"{path.name}, as saved {minutes:.0f} minutes ago"
            return read_document(path.read_bytes(), path.name), origin
    code = list(variables.get("_ih", []))
    origin = (
        "the cells that have been run, because the saved file was not found. To see the "
        'written answers too, add file="its name.ipynb" to this call'
    )
    return Document([Cell(source, is_code=True) for source in code], code), origin


def _from_colab() -> bytes | None:
    """Colab keeps no file, and hands over the notebook only through this private call."""
    try:
        reply = sys.modules["google.colab._message"].blocking_request(
            "get_ipynb", timeout_sec=60
        )
        return json.dumps(reply["ipynb"]).encode()
    except Exception:
        return None
