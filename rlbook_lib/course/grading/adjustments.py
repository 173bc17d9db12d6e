"""The file in which an instructor overrides marks and sets penalties. Grading only reads it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rlbook_lib._messages import suggest
from rlbook_lib.course.gradebooks.tables import parse_number, read_table, write_table
from rlbook_lib.course.grading.marks_file import STUDENT, names_a_student, student_key
from rlbook_lib.course.grading.scheme import Scheme
from rlbook_lib.course.problems import Problem

HEADER = [STUDENT, "item", "value", "reason"]
TOTAL, PENALTY, DAYS_LATE = "total", "penalty", "days late"


@dataclass(frozen=True)
class Adjustment:
    value: float
    reason: str


class Adjustments:
    """Each row gives one student or group a value for an exercise, or for a special item."""

    def __init__(self, path: Path, scheme: Scheme) -> None:
        self.path = path
        self._most = {item.id: item.points for item in scheme.items}
        self._items = {key.casefold(): key for key in [*self._most, TOTAL, PENALTY, DAYS_LATE]}
        for item in scheme.items:
            if isinstance(item, Problem):
                self._items[f"{item.chapter}.{item.number}"] = item.id
        self._by_student: dict[str, dict[str, Adjustment]] = {}
        if path.exists():
            table = read_table(path, names_a_student)
            columns = [name.strip().casefold() for name in table.header]
            if not set(HEADER[:3]) <= set(columns):
                raise ValueError(f"{path} needs the columns {', '.join(HEADER)}.")
            for row in table.rows:
                if any(cell.strip() for cell in row):
                    self._read_row(dict(zip(columns, row, strict=False)))

    def __bool__(self) -> bool:
        return bool(self._by_student)

    def of(self, student: str, group: str = "") -> dict[str, Adjustment]:
        """By item. A member's value replaces their group's, but penalties add up."""
        own = self._by_student.get(student_key(student), {})
        shared = self._by_student.get(student_key(group), {}) if group else {}
        merged = shared | own
        if PENALTY in own and PENALTY in shared:
            first, second = shared[PENALTY], own[PENALTY]
            reason = f"{first.reason} {second.reason}".strip()
            merged[PENALTY] = Adjustment(first.value + second.value, reason)
        return merged

    def mentions(self, item: str) -> bool:
        return any(item in theirs for theirs in self._by_student.values())

    def unknown_students(self, names: Iterable[str]) -> list[str]:
        return sorted(self._by_student.keys() - set(map(student_key, names)))

    def create_if_missing(self) -> None:
        if not self.path.exists():
            write_table(self.path, [HEADER], "utf-8-sig")

    def _read_row(self, row: dict[str, str]) -> None:
        student, typed = row[STUDENT], row["item"].strip().casefold()
        if (item := self._items.get(typed)) is None:
            raise ValueError(
                f"{self.path} adjusts {row['item']!r} for {student}. The item must be an "
                f"exercise of this assignment, {TOTAL}, {PENALTY} or {DAYS_LATE}. "
                f"{suggest(typed, self._items)}"
            )
        value, most = parse_number(row["value"]), self._most.get(item)
        if value is None or value < 0 or (most is not None and value > most):
            allowed = "0 or more" if most is None else f"from 0 to {most:g}"
            raise ValueError(
                f"{self.path} gives {student} {row['value']!r} for {item}. Write a number that "
                f"is {allowed}."
            )
        theirs = self._by_student.setdefault(student_key(student), {})
        if item in theirs:
            raise ValueError(f"{self.path} adjusts {item} twice for {student}. Keep one row.")
        theirs[item] = Adjustment(value, row.get("reason", "").strip().removeprefix("'"))
