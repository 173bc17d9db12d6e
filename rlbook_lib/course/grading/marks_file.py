"""The file in which a person marks the written answers. Regrading only adds to it."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rlbook_lib.course.assigning.own import OWN
from rlbook_lib.course.grading.tables import as_text, read_table, write_table
from rlbook_lib.course.problems import Problem
from rlbook_lib.exercises.catalogue import CHAPTERS

STUDENT, COMMENT = "student", "comment"


class MarksFile:
    """A row for each student, a column for each written exercise, and one for a comment."""

    def __init__(self, path: Path, problems: Sequence[Problem]) -> None:
        self.path, self._problems = path, problems
        table, self._delimiter = read_table(path) if path.exists() else ([[STUDENT]], ",")
        self._header, self._rows = table[0], table[1:]
        self._columns = [name.strip().casefold() for name in self._header]
        if STUDENT not in self._columns:
            raise ValueError(f"{path} needs a column named {STUDENT}, in its first row.")
        self._marks: dict[str, dict[str, float]] = {}
        self._comments: dict[str, str] = {}
        self._names: dict[str, str] = {}
        for row in self._rows:
            self._read_row(dict(zip(self._columns, row, strict=True)))

    def require_this_assignment(self) -> None:
        """Comments on other work must not reach this one's feedback."""
        ours = {problem.id.casefold() for problem in self._problems}
        others = [
            name
            for name in self._columns
            if name.partition(".")[0] in (*CHAPTERS, OWN) and "." in name and name not in ours
        ]
        typed = [
            cell
            for row in self._rows
            for name, cell in zip(self._columns, row, strict=True)
            if name in (*others, COMMENT) and cell.strip()
        ]
        if others and typed:
            raise ValueError(
                f"{self.path} holds your marking of another assignment, which had "
                f"{others[0]}. Give this one a --csv and a --marks of its own."
            )

    @property
    def has_marks(self) -> bool:
        return any(self._marks.values())

    def marks(self, student: str) -> dict[str, float]:
        return self._marks.get(_key(student), {})

    def comment(self, student: str) -> str:
        return self._comments.get(_key(student), "")

    def without_a_submission(self, students: Iterable[str]) -> list[str]:
        """The students who have marks but no submission, so that they can be reported."""
        present = set(map(_key, students))
        return [
            self._names[k] for k, marks in self._marks.items() if marks and k not in present
        ]

    def add_missing_rows_and_columns(self, students: Iterable[str]) -> None:
        wanted = [*(problem.id for problem in self._problems), COMMENT]
        columns = [name for name in wanted if name.casefold() not in self._columns]
        new = [each for each in dict.fromkeys(students) if _key(each) not in self._marks]
        if columns or new:
            rows = [row + [""] * len(columns) for row in self._rows]
            names = self._columns + columns
            rows += [[each if name == STUDENT else "" for name in names] for each in new]
            # With a byte-order mark, or Excel would garble the accents in names.
            write_table(
                self.path, [self._header + columns, *rows], self._delimiter, "utf-8-sig"
            )

    def _read_row(self, row: dict[str, str]) -> None:
        student, key = row[STUDENT], _key(row[STUDENT])
        if key in self._marks:
            raise ValueError(f"{self.path} has two rows for {student!r}. Keep one.")
        self._marks[key], self._names[key] = {}, student
        self._comments[key] = row.get(COMMENT, "").removeprefix("'")
        for problem in self._problems:
            if not (cell := row.get(problem.id.casefold(), "").strip()):
                continue
            try:
                mark = float(cell.replace(",", "."))
            except ValueError:
                mark = math.nan
            if not 0 <= mark <= problem.points:
                raise ValueError(
                    f"{self.path} gives {student} {cell!r} for {problem.id}. Write a number "
                    f"from 0 to {problem.points:g}, or leave it empty."
                )
            self._marks[key][problem.id] = mark


def _key(student: str) -> str:
    """A spreadsheet may drop the ' before a name, and the zeros before a number."""
    key = unicodedata.normalize("NFC", as_text(student)).removeprefix("'").strip()
    return key.lstrip("0") if key.isdecimal() else key
