"""What was set: the questions, the students and the secret seed, and the record of them."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlbook_lib._messages import suggest
from rlbook_lib._version import __version__
from rlbook_lib.course.exams.bank import PROBLEMS
from rlbook_lib.course.exams.drawing import digest
from rlbook_lib.course.exams.problem import Problem, Variant
from rlbook_lib.course.exams.students import Student, normalised, require_distinct
from rlbook_lib.course.exams.typesetting import decimal
from rlbook_lib.course.formats import require_known_format
from rlbook_lib.course.gradebooks.identity import Identity

KIND, FORMAT = "exam", 1
RECORDED_PLACES = 8
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # neither a word, nor a number to a spreadsheet


def label(question: int, part: int) -> str:
    """The name of a part, such as 3(b). Both indices count from zero."""
    return f"{question + 1}({'abc'[part]})"


@dataclass(frozen=True)
class Exam:
    name: str
    seed: int = field(repr=False)
    questions: Sequence[Problem]
    students: Sequence[Student]
    _papers: dict[str, list[Variant]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def points(self) -> float:
        return sum(question.points for question in self.questions)

    @property
    def labels(self) -> list[str]:
        return list(self.answers(self.students[0]))

    def find(self, student_id: str) -> Student | None:
        key = normalised(student_id)
        return next((each for each in self.students if normalised(each.id) == key), None)

    def paper(self, student: Student) -> Sequence[Variant]:
        """The student's variant of each question."""
        key = normalised(student.id)
        if key not in self._papers:
            self._papers[key] = [problem.variant(self.seed, key) for problem in self.questions]
        return self._papers[key]

    def code(self, student: Student) -> str:
        """Letters that identify a paper, so that it is never marked with another's key."""
        key = [self.seed, normalised(student.id), *(problem.id for problem in self.questions)]
        return "".join(CODE_LETTERS[digest(place, key) % 20] for place in range(5))

    def answers(self, student: Student) -> dict[str, str]:
        return {
            label(number, index): decimal(part.answer, RECORDED_PLACES)
            for number, variant in enumerate(self.paper(student))
            for index, part in enumerate(variant.parts)
        }

    def to_json(self) -> str:
        record = {
            "kind": KIND,
            "format": FORMAT,
            "name": self.name,
            "library": __version__,
            "seed": self.seed,
            "questions": [{"id": each.id, "points": each.points} for each in self.questions],
            "students": [
                {
                    "id": student.id,
                    "name": student.name,
                    "identity": student.identity.to_json(),
                    "answers": self.answers(student),
                }
                for student in self.students
            ],
        }
        return json.dumps(record, indent=1, ensure_ascii=False) + "\n"


def set_exam(
    wanted: Iterable[str],
    seed: int,
    students: Sequence[Student],
    name: str = "exam",
    points: Mapping[str, float] | None = None,
) -> Exam:
    """`wanted` lists chapters and problems, in the order in which they are to be asked."""
    chosen = {problem.id: problem for each in wanted for problem in _problems_of(each)}
    if not chosen:
        raise ValueError("Name at least one chapter or problem. `rlbook exam --list` has them.")
    for key, value in (points or {}).items():
        if key not in chosen:
            raise ValueError(f"{key!r} is not in this exam. {suggest(key, chosen)}")
        if not (math.isfinite(value) and value >= 0):
            raise ValueError(f"The points for {key} must be 0 or more, not {value}.")
        chosen[key] = replace(chosen[key], points=value)
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise ValueError(f"{name!r} must do as a file's name. Use letters, digits, _ and -.")
    require_distinct(students)
    return Exam(name, seed, tuple(chosen.values()), tuple(students))


def is_exam_record(path: Path) -> bool:
    try:
        record = json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(record, dict) and record.get("kind") == KIND


def read_exam(path: Path) -> Exam:
    content = Path(path).read_bytes()
    damaged = (
        f"{path} is damaged, or is not the record of an exam. Give the .exam.json file that "
        "`rlbook exam` wrote."
    )
    if not is_exam_record(path):
        raise ValueError(damaged)
    try:
        return _from_record(json.loads(content), path)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(damaged) from error


def _from_record(record: dict[str, Any], path: Path) -> Exam:
    require_known_format(path, record["format"], FORMAT)
    remedy = f"Mark it with the library that set it (version {record['library']})"
    points = {each["id"]: each["points"] for each in record["questions"]}
    if unknown := [key for key in points if key not in PROBLEMS]:
        raise ValueError(f"{path} asks {unknown[0]}, which this library lacks. {remedy}.")
    students = [
        Student(each["id"], each["name"], Identity.from_json(each["identity"]))
        for each in record["students"]
    ]
    exam = set_exam(points, record["seed"], students, record["name"], points)
    for student, entry in zip(students, record["students"], strict=True):
        if exam.answers(student) != entry["answers"]:
            raise ValueError(
                f"This library draws other numbers for {student.id!r} than {path} records, so "
                f"it would use the wrong key. {remedy}, or restore the record if it was edited."
            )
    return exam


def _problems_of(wanted: str) -> list[Problem]:
    found = [each for each in PROBLEMS.values() if wanted in (each.id, each.chapter)]
    if found:
        return found
    chapter = wanted.partition(".")[0]
    in_chapter = [each.id for each in PROBLEMS.values() if each.chapter == chapter]
    choices = in_chapter or {each.chapter for each in PROBLEMS.values()}
    raise ValueError(f"No exam problem matches {wanted!r}. {suggest(wanted, choices)}")
