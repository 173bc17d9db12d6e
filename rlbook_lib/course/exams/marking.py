"""Reading what a student answered, and marking it against that student's numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rlbook_lib.course.exams.exam import Exam, label
from rlbook_lib.course.exams.forms import (
    CODE_COLUMN,
    ID_COLUMN,
    question_text,
    read_answer_table,
)
from rlbook_lib.course.exams.problem import Part, is_close
from rlbook_lib.course.exams.students import Student, one_line
from rlbook_lib.course.exams.typed import read_number
from rlbook_lib.course.exams.typesetting import decimal, numbers_in

ID_LINE = re.compile(r"^[ \t>#*_]*Student id[*_]*:[*_]*(.*)$", re.I | re.M)
CODE_LINE = re.compile(r"^[ \t>#*_]*Paper code[*_]*:[*_` ]*([A-Z]+)", re.I | re.M)
LANDMARK = re.compile(
    r"^#+ Question (?P<heading>[0-9]{1,3})\..*$"
    r"|^[ \t>#*_]*Answer ?(?P<number>[0-9]{1,3}) ?\(?(?P<letter>[a-z])\b\)?[*_]*:?[*_]*",
    re.I | re.M,
)
# These stand in for an answer that a person must look for in the notebook.
NO_LABEL = "[the label of this answer was deleted]"
ELSEWHERE = "[nothing follows the label, but numbers were typed elsewhere in the question]"
EXCEL_DATE = re.compile(r"[45]\d{4}")  # what remains of a fraction that Excel read as a date
LONGEST_QUOTE = 100  # characters


@dataclass(frozen=True)
class Sheet:
    """`answers` maps a part's label, such as "3(b)", to its text. An absent part is blank."""

    student_id: str
    answers: Mapping[str, str]


@dataclass(frozen=True)
class QuestionResult:
    id: str
    score: float
    attempted: bool
    report: str
    mistake: str | None
    notes: tuple[str, ...]
    readable: bool


@dataclass(frozen=True)
class _PartResult:
    report: str
    is_right: bool = False
    mistake: str | None = None
    note: str | None = None


def read_sheet(exam: Exam, text: str) -> Sheet:
    """`text` is all of a notebook's cells, joined by blank lines."""
    student = _owner(exam, text)
    headed, labelled = _sections(text)
    answers = {}
    for index, variant in enumerate(exam.paper(student)):
        printed = Counter(numbers_in(question_text(variant)))
        added_numbers = Counter(numbers_in(headed.get(index, ""))) - printed
        for part in range(len(variant.parts)):
            typed = labelled.get(label(index, part), NO_LABEL)
            answers[label(index, part)] = typed or (ELSEWHERE if added_numbers else "")
    return Sheet(student.id, answers)


def read_answers(exam: Exam, path: Path) -> list[Sheet]:
    columns, rows = read_answer_table(path)
    labels = exam.labels
    for name in [ID_COLUMN, *labels]:
        if columns.count(name) != 1:
            raise ValueError(
                f"{path} must have exactly one column named {name}. Fill in the "
                f"{exam.name}_answers.csv that `rlbook exam` wrote, and keep its first row."
            )
    sheets: dict[str, Sheet] = {}
    for cells in rows:
        row = dict(zip(columns, cells, strict=True))
        answers = {name: row[name] for name in labels}
        if not any(answers.values()):
            continue
        typed_id = row[ID_COLUMN]
        student = exam.find(typed_id) or exam.find(typed_id.removeprefix("'"))
        if student is None:
            raise ValueError(
                f"{path} has answers for {typed_id!r}, which is not one of this exam's ids. "
                "Copy the id from the student's paper."
            )
        if student.id in sheets:
            raise ValueError(f"{path} has two rows of answers for {student.id!r}. Keep one.")
        _require_same_paper(exam, student, row.get(CODE_COLUMN, ""), f"The row in {path}")
        sheets[student.id] = Sheet(student.id, answers)
    return list(sheets.values())


def mark_sheet(exam: Exam, sheet: Sheet) -> list[QuestionResult]:
    student = exam.find(sheet.student_id)
    if student is None:
        raise ValueError(f"{sheet.student_id!r} is not one of this exam's ids.")
    results = []
    for index, variant in enumerate(exam.paper(student)):
        labels = [label(index, part) for part in range(len(variant.parts))]
        typed = [sheet.answers.get(each, "").strip() for each in labels]
        parts = list(map(_mark_part, variant.parts, labels, typed))
        notes = tuple(part.note for part in parts if part.note)
        results.append(
            QuestionResult(
                id=exam.questions[index].id,
                score=sum(part.is_right for part in parts) / len(parts),
                attempted=any(typed),
                report="\n".join(part.report for part in parts),
                mistake=next((part.mistake for part in parts if part.mistake), None),
                notes=notes,
                readable=not notes,
            )
        )
    return results


def _mark_part(part: Part, name: str, typed: str) -> _PartResult:
    key = f"The answer is {decimal(part.answer)}."
    if not typed:
        return _PartResult(f"{name} Not answered. {key}")
    given = read_number(typed, part.is_probability)
    if given is None or EXCEL_DATE.fullmatch(typed):
        quote = one_line(typed)
        quote = quote if len(quote) <= LONGEST_QUOTE else f"{quote[:LONGEST_QUOTE]}..."
        quote = quote if typed in (NO_LABEL, ELSEWHERE) else f'"{quote}"'
        return _PartResult(
            f"{name} Your answer could not be read as one number, so it must be marked by "
            f"hand: {quote}",
            note=f"{name} could not be read as one number: {quote}. {key}",
        )
    if is_close(given, part.answer):
        return _PartResult(f"{name} {decimal(given)} is right.", is_right=True)
    report = f"{name} {decimal(given)} is wrong. {key}"
    if feedback := part.diagnose(given):
        report += f" A common mistake gives your number. {feedback}"
    return _PartResult(report, mistake=feedback and f"{name[-3:]} {feedback}")


def _owner(exam: Exam, text: str) -> Student:
    lines = [line.strip() for line in ID_LINE.findall(text)]
    if not lines:
        raise ValueError(
            "The line 'Student id:' is missing, so this is not a whole answer sheet. Restore "
            "the sheet's first cell."
        )
    typed = re.sub(r"^(`+)(.*)\1$", r"\2", lines[0]).strip()
    student = exam.find(typed)
    if student is None:
        raise ValueError(
            f"The sheet's student id, {typed[:LONGEST_QUOTE]!r}, is not one of this exam's. "
            "Restore the sheet's first cell, or give the record of the right exam."
        )
    for code in CODE_LINE.findall(text):
        _require_same_paper(exam, student, code, "The sheet")
    return student


def _require_same_paper(exam: Exam, student: Student, code: str, where: str) -> None:
    if code and code.upper() != exam.code(student):
        raise ValueError(
            f"{where} has the paper code {code[:LONGEST_QUOTE]}, but {student.id!r} was set "
            f"{exam.code(student)}. It belongs to another student or another exam, so its "
            "numbers differ. Check the id, and that this is the right record."
        )


def _sections(text: str) -> tuple[dict[int, str], dict[str, str]]:
    """The text under each question's heading, and the text after each answer's label."""
    headed: dict[int, str] = {}
    labelled: dict[str, str] = {}
    marks = list(LANDMARK.finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    for mark, end in zip(marks, ends, strict=False):
        body = text[mark.end() : end].strip()
        if mark["heading"]:
            index = int(mark["heading"]) - 1
            headed[index] = f"{headed.get(index, '')}\n{body}"
        else:
            name = f"{int(mark['number'])}({mark['letter'].lower()})"
            labelled[name] = f"{labelled.get(name, '')}\n{body}".strip()
    return headed, labelled
