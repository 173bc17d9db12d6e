"""The file in which a person marks the written answers. Regrading only adds to it."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rlbook_lib.course.assigning.own import OWN
from rlbook_lib.course.gradebooks.tables import as_text, parse_number, read_table, write_table
from rlbook_lib.course.problems import Problem
from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS

STUDENT, COMMENT = "student", "comment"


class MarksFile:
    """A row for each student, with a mark and a comment for each written exercise.

    A last column holds a comment on the whole submission. Any comment column may be absent.
    """

    def __init__(self, path: Path, problems: Sequence[Problem]) -> None:
        self.path, self._problems = path, problems
        self._table = read_table(path, names_a_student) if path.exists() else None
        header = self._table.header if self._table else [STUDENT]
        self._columns = [name.strip().casefold() for name in header]
        if STUDENT not in self._columns:
            raise ValueError(f"{path} needs a column named {STUDENT}, in its first row.")
        for name in [STUDENT, *(problem.id.casefold() for problem in problems)]:
            if self._columns.count(name) > 1:
                raise ValueError(f"{path} has two columns named {name}. Keep one.")
        self._rows: dict[str, dict[str, str]] = {}
        self._marks: dict[str, dict[str, float]] = {}
        for row in self._table.rows if self._table else []:
            if any(cell.strip() for cell in row):
                self._read_row(dict(zip(self._columns, row, strict=False)))

    def require_this_assignment(self, automatic: Iterable[str]) -> None:
        """Comments on other work must not reach this one's feedback."""

        def is_typed_in(name: str) -> bool:
            return any(row.get(name, "").strip() for row in self._rows.values())

        if overridden := [key for key in automatic if is_typed_in(key.casefold())]:
            raise ValueError(
                f"{self.path} has marks for {overridden[0]}, which is marked automatically. "
                "Remove that column, and override the marks in adjustments.csv."
            )
        ours = {problem.id.casefold() for problem in self._problems}
        others = [
            name
            for name in self._columns
            if name.partition(".")[0] in (*CHAPTERS, *PROJECTS, OWN)
            and "." in name
            and name.partition(" ")[0] not in ours
        ]
        if others and any(map(is_typed_in, [*others, COMMENT])):
            raise ValueError(
                f"{self.path} holds your marking of another assignment, which had "
                f"{others[0]}. Give this one a --csv and a --marks of its own."
            )

    @property
    def has_marks(self) -> bool:
        return any(self._marks.values())

    def marks(self, student: str) -> dict[str, float]:
        return self._marks.get(student_key(student), {})

    def comments(self, student: str) -> dict[str, str]:
        """By the exercise's id. The comment on the whole submission has an empty key."""
        row = self._rows.get(student_key(student), {})
        keys = ["", *(problem.id for problem in self._problems)]
        cells = {key: row.get(f"{key} {COMMENT}".strip().casefold(), "") for key in keys}
        return {key: cell.removeprefix("'") for key, cell in cells.items() if cell.strip()}

    def is_for(self, exercise_id: str) -> bool:
        return any(problem.id == exercise_id for problem in self._problems)

    def without_a_submission(self, students: Iterable[str]) -> list[str]:
        """The students who have marks but no submission, so that they can be reported."""
        present = set(map(student_key, students))
        missing = [key for key, marks in self._marks.items() if marks and key not in present]
        return [self._rows[key][STUDENT] for key in missing]

    def add_missing_rows_and_columns(self, students: Iterable[str]) -> None:
        columns = [
            name
            for problem in self._problems
            if problem.id.casefold() not in self._columns
            for name in (problem.id, f"{problem.id} {COMMENT}")
        ]
        columns = [name for name in [*columns, COMMENT] if name.casefold() not in self._columns]
        new = {student_key(each): each for each in students}
        new = {key: name for key, name in new.items() if key not in self._rows}
        names = self._columns + columns
        rows = [[each if name == STUDENT else "" for name in names] for each in new.values()]
        if self._table is None:
            # With a byte-order mark, or Excel would garble the accents in names.
            write_table(self.path, [names[:1] + columns, *rows], "utf-8-sig")
        elif columns or rows:
            self._table.header += columns
            self._table.rows[:] = [row + [""] * len(columns) for row in self._table.rows]
            self._table.rows += [list(map(as_text, row)) for row in rows]
            self._table.write(self.path)

    def _read_row(self, row: dict[str, str]) -> None:
        student, key = row[STUDENT], student_key(row[STUDENT])
        if key in self._rows:
            raise ValueError(f"{self.path} has two rows for {student!r}. Keep one.")
        self._rows[key], self._marks[key] = row, {}
        for problem in self._problems:
            if not (cell := row.get(problem.id.casefold(), "").strip()):
                continue
            mark = parse_number(cell)
            if mark is None or not 0 <= mark <= problem.points:
                raise ValueError(
                    f"{self.path} gives {student} {cell!r} for {problem.id}. Write a number "
                    f"from 0 to {problem.points:g}, or leave it empty."
                )
            self._marks[key][problem.id] = mark


def names_a_student(row: list[str]) -> bool:
    """Whether this is the header of one of our tables, and not a title above it."""
    return STUDENT in (cell.strip().casefold() for cell in row)


def student_key(student: str) -> str:
    """A spreadsheet may drop the ' before a name, and the zeros before a number."""
    key = unicodedata.normalize("NFC", as_text(student)).removeprefix("'").strip()
    key = key.replace("\N{NO-BREAK SPACE}", " ")  # as in a name copied from a web page
    return key.lstrip("0") if key.isdecimal() else key
