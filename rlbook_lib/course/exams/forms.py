"""The blank forms in which answers are typed: a student's notebook, and the class's table."""

import json
import re
from pathlib import Path

from rlbook_lib.course.exams import wording
from rlbook_lib.course.exams.exam import Exam, label
from rlbook_lib.course.exams.problem import Variant
from rlbook_lib.course.exams.students import Student
from rlbook_lib.course.gradebooks.tables import read_table

ID_COLUMN, NAME_COLUMN, CODE_COLUMN = "id", "name", "paper"


def sheet_notebook(exam: Exam, student: Student) -> str:
    """Marking reads the cells' text alone, because some editors drop their metadata."""
    title = re.sub(r"\b_|_\b", r"\\_", exam.name)
    cells = [
        f"# {title}\n\n"
        f"Student id: {_verbatim(student.id)}\n\n"
        f"Paper code: {exam.code(student)}\n\n"
        f"These questions are worth {wording.points(exam.points)}, and their numbers were "
        f"drawn for you. {wording.PRECISION}\n\n{wording.IN_A_NOTEBOOK}"
    ]
    for index, variant in enumerate(exam.paper(student)):
        heading = wording.heading(index, exam.questions[index])
        cells += [f"## {heading}\n\n{question_text(variant)}", "**Working (optional):** "]
        cells += [f"**Answer {label(index, part)}:** " for part in range(len(variant.parts))]
    notebook = {
        "cells": [
            {
                "cell_type": "markdown",
                "id": f"cell-{number}",
                "metadata": {},
                "source": text.splitlines(keepends=True),
            }
            for number, text in enumerate(cells)
        ],
        "metadata": {"kernelspec": {"display_name": "Python 3", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def question_text(variant: Variant) -> str:
    prompts = (f"**({'abc'[k]})** {part.prompt}" for k, part in enumerate(variant.parts))
    return "\n\n".join([variant.statement, *prompts])


def answer_rows(exam: Exam) -> list[list[str]]:
    labels = exam.labels
    rows = [[s.id, s.name, exam.code(s), *[""] * len(labels)] for s in exam.students]
    return [[ID_COLUMN, NAME_COLUMN, CODE_COLUMN, *labels], *rows]


def read_answer_table(path: Path) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, in lower case, and the rows."""

    def names(row: list[str]) -> list[str]:
        return [cell.strip().lower() for cell in row]

    table = read_table(path, lambda row: ID_COLUMN in names(row))
    return names(table.header), [[cell.strip() for cell in row] for row in table.rows]


def holds_answers(path: Path) -> bool:
    columns, rows = read_answer_table(path)
    printed = (ID_COLUMN, NAME_COLUMN, CODE_COLUMN)
    return any(row[k] for k, name in enumerate(columns) if name not in printed for row in rows)


def _verbatim(text: str) -> str:
    """A code span, inside which neither Markdown nor maths is interpreted."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
