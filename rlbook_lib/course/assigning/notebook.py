"""Writing an assignment as a notebook, blank or worked."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from rlbook_lib.course.assigning import wording
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.context import cited_equations, context_code
from rlbook_lib.course.assigning.own import OWN, examples_cell
from rlbook_lib.course.assigning.pinning import Pin
from rlbook_lib.course.problems import Problem, read_chapter
from rlbook_lib.course.worked import Worked, recorded_outputs

Cell = dict[str, Any]
OWN_TITLE = "Further exercises"
OWN_IMPORTS = "import numpy as np\nimport torch\n\nimport rlbook_lib as rl"


def build_notebook(assignment: Assignment, solved: bool = False) -> dict[str, Any]:
    cells = [_prose(_introduction(assignment, solved)), _code(_setup(assignment.pin))]
    parts = groupby(assignment.problems, lambda problem: problem.chapter)
    for number, (chapter, problems) in enumerate(parts, 1):
        cells += _part(assignment, number, chapter, list(problems), solved)
    points = "".join(f'        "{p.id}": {p.points:g},\n' for p in assignment.problems)
    arguments = f'    "{assignment.name}",\n    {{\n{points}    }},\n'
    if assignment.tolerances:
        arguments += f"    tolerances={json.dumps(assignment.tolerances)},\n"
    preview = f"rl.preview(\n{arguments})"
    cells += [_prose(wording.HOW_TO_SUBMIT), _code(preview)]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return {
        "cells": [cell | {"id": f"cell-{place}"} for place, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def notebook_text(assignment: Assignment, solved: bool = False) -> str:
    return json.dumps(build_notebook(assignment, solved), indent=1, ensure_ascii=False) + "\n"


def _prose(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def _code(text: str, outputs: Sequence[dict[str, Any]] = ()) -> Cell:
    extra = {"cell_type": "code", "execution_count": None, "outputs": list(outputs)}
    return _prose(text) | extra


def _title(chapter: str) -> str:
    return OWN_TITLE if chapter == OWN else read_chapter(chapter).title


def _introduction(assignment: Assignment, solved: bool) -> str:
    titles = dict.fromkeys(_title(problem.chapter) for problem in assignment.problems)
    rows = [
        f"| `{p.id}` | {p.title} | {'a program' if p.checked else 'a person'} | {p.points:g} |"
        for p in assignment.problems
    ]
    total = f"| | | **Total** | **{sum(p.points for p in assignment.problems):g}** |"
    table = "\n".join(
        ["| Id | Exercise | Marked by | Points |", "|---|---|---|--:|", *rows, total]
    )
    heading = f"# {'Solutions' if solved else 'Assignment'}: {'; '.join(titles)}"
    return "\n\n".join([heading, table, wording.SOLVED if solved else wording.HOW_TO_WORK])


def _setup(pin: Pin) -> str:
    """The chapters' own set-up cell, held to one commit."""
    values = {"REPOSITORY": pin.repository, "COMMIT": pin.commit, "DOWNLOADS": "", "WHEEL": ""}
    return re.sub(
        rf'(?m)^({"|".join(values)}) = ".*"',
        lambda line: f"{line[1]} = {json.dumps(values[line[1]])}",
        read_chapter("mdps").setup,
    )


def _part(
    assignment: Assignment, number: int, name: str, problems: list[Problem], solved: bool
) -> Iterator[Cell]:
    notes = [assignment.worked(problem) for problem in problems]
    heading = f"## Part {number}: {_title(name)}"
    if name == OWN:
        yield from [_prose(heading), _code(OWN_IMPORTS)]
    else:
        yield from _from_the_chapter(heading, problems, notes, assignment.pin, solved)
    for problem, worked in zip(problems, notes, strict=True):
        yield _prose(
            _with_absolute_links(
                wording.question(problem, worked.context), name, assignment.pin
            )
        )
        if problem.checked and name == OWN:
            yield _code(examples_cell(assignment.exercise(problem)))
        yield from _solution(problem, worked, assignment.pin) if solved else _blank(problem)


def _from_the_chapter(
    heading: str, problems: list[Problem], notes: list[Worked], pin: Pin, solved: bool
) -> list[Cell]:
    chapter = read_chapter(problems[0].chapter)
    texts = [problem.statement for problem in problems] + [each.context for each in notes]
    code = []
    for problem, worked in zip(problems, notes, strict=True):
        code += [problem.stub, *(block.text for block in worked.solution if block.is_code)]
        texts += [block.text for block in worked.solution if solved and not block.is_code]
    source = f"These exercises are from the chapter [{chapter.title}]({chapter.name}.ipynb)."
    if equations := cited_equations(chapter, texts):
        source += " They cite these of its equations."
    introduction = "\n\n".join([heading, source, *equations, wording.CHAPTER_CODE])
    needs = [name for worked in notes for name in worked.needs]
    return [
        _prose(_with_absolute_links(introduction, chapter.name, pin)),
        _code(context_code(chapter, code, needs)),
    ]


def _blank(problem: Problem) -> Iterator[Cell]:
    if problem.checked:
        yield _code(problem.stub)
        return
    yield _prose(f"{wording.answer_mark(problem)}\n\n{wording.PLACEHOLDER}")
    if problem.kind == "Experiment":
        yield _code(wording.CODE_PLACEHOLDER)


def _solution(problem: Problem, worked: Worked, pin: Pin) -> Iterator[Cell]:
    def with_outputs(code: str) -> Cell:
        return _code(code, recorded_outputs(problem.chapter, code))

    if problem.checked:
        after_the_stub = problem.stub.split("\n")[ast.parse(problem.stub).body[0].end_lineno :]
        yield with_outputs("\n".join([worked.answer, *after_the_stub]))
    else:
        yield _prose(wording.answer_mark(problem))
    for block in worked.solution:
        if block.is_code:
            yield with_outputs(block.text)
        else:
            yield _prose(_with_absolute_links(block.text, problem.chapter, pin))


def _with_absolute_links(text: str, chapter: str, pin: Pin) -> str:
    """A relative link is dead in a student's copy. With no address, only its words stay."""

    def absolute(link: re.Match[str]) -> str:
        if not pin.repository.startswith("https://"):
            return f"*{link[1]}*"
        path = posixpath.normpath(f"{read_chapter(chapter).path}/../{link[2]}")
        site = pin.repository.rstrip("/").removesuffix(".git")
        return f"[{link[1]}]({site}/blob/{pin.commit or 'main'}/{path})"

    relative = r"\[([^\]]+)\]\(([\w./]+\.(?:ipynb|md))\)"
    return text if chapter == OWN else re.sub(relative, absolute, text)
