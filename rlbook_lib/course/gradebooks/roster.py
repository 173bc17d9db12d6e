"""Filling a column of the course's own gradebook export."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rlbook_lib._output import plain
from rlbook_lib.course.gradebooks.column import EXEMPT, NO_MARK, choose_column
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.people import ClassList
from rlbook_lib.course.gradebooks.person import Person
from rlbook_lib.course.gradebooks.tables import number, parse_number

# What an earlier run put in Moodle's feedback column, as opposed to an instructor's own words.
OUR_FEEDBACK = re.compile(r"(<p>)?[\w .-]+: feedback for .*?Total: [\d.]+ of ", re.S)


@dataclass(frozen=True)
class Entry:
    """`total` is None for work that is not marked yet, whose cell stays as it was."""

    identity: Identity
    total: float | None
    feedback: str = ""

    @property
    def label(self) -> str:
        return self.identity.path or self.identity.student

    @property
    def mark(self) -> str:
        return "not marked" if self.total is None else number(self.total)


class Roster:
    def __init__(self, path: Path, column: str | None, assignment_name: str) -> None:
        """Without `column`, it takes the one named as the assignment, or else adds it."""
        self.class_list = ClassList(path, assignment_name)
        chosen = choose_column(self.class_list, column, assignment_name)
        if not self.class_list.people:
            raise ValueError(f"{path} lists no students. It needs a row for each.")
        self._column, self.maximum = chosen.place, chosen.maximum
        self._table, self._worksheet = self.class_list.table, self.class_list.worksheet
        self._decimal_mark = self._find_decimal_mark()

    def days_late(self, identity: Identity) -> int | None:
        """The started days in a Moodle worksheet's status, or None. A team has its fewest."""
        if not self._worksheet:
            return None
        rows = [self._table.rows[p.row] for p in self.class_list.match(identity).people]
        days = [self._worksheet.days_late(row) for row in rows]
        return min((each for each in days if each is not None), default=None)

    def fill(
        self, entries: Sequence[Entry], most: float, out: Path
    ) -> tuple[list[str], list[str]]:
        """Write the filled copy. Return warnings, and a note or "" for each entry."""
        rows = [row.copy() for row in self._table.rows]
        scale, warnings = self._scale(most)
        matches = [self.class_list.match(entry.identity) for entry in entries]
        theirs: dict[Person, list[Entry]] = defaultdict(list)
        for entry, match in zip(entries, matches, strict=True):
            for person in match.people:
                theirs[person].append(entry)
            if not match.people:
                unmatched = f"No one student on the roster matches {entry.label}."
                warnings.append(f"{unmatched} {match.remark}".strip())
            elif match.remark:
                warnings.append(f"Check {entry.label}. {match.remark}")
        for person in self.class_list.people:
            warnings += self._fill_row(rows[person.row], person, theirs[person], scale)
        if (points := self.class_list.points_row) and not points[self._column].strip():
            rows[self._table.rows.index(points)][self._column] = self._written(most)
        replace(self._table, rows=rows).write(out)
        notes = [
            "duplicate" * any(len(theirs[person]) > 1 for person in match.people)
            if match.people
            else "not on the roster"
            for match in matches
        ]
        return warnings, notes

    def _scale(self, most: float) -> tuple[float, list[str]]:
        if self.maximum is None or number(self.maximum) == number(most):
            return 1, []
        differ = (
            f"The roster's column is out of {number(self.maximum)}, and these totals are out "
            f"of {number(most)}"
        )
        if self.maximum <= 0 or most <= 0:
            return 1, [f"{differ}. They were entered as they are."]
        return self.maximum / most, [f"{differ}, so they were scaled to the column's maximum."]

    def _fill_row(
        self, row: list[str], person: Person, entries: list[Entry], scale: float
    ) -> list[str]:
        name = person.identity.student
        if not entries:
            return [f"Missing: {name} has no submission."]
        warnings, differ = [], len({entry.mark for entry in entries}) > 1
        if len(entries) > 1:
            files = ", ".join(f"{entry.label} ({entry.mark})" for entry in entries)
            action = " They differ, so no grade was entered. Remove one." * differ
            warnings.append(f"Duplicate: {name} submitted {files}.{action}")
        if differ or entries[0].total is None:
            return warnings
        old, new = row[self._column].strip(), self._written(entries[0].total * scale)
        if EXEMPT.fullmatch(old):
            return [*warnings, f"{name} is marked {old!r}, which was kept in place of {new}."]
        if parse_number(old) != parse_number(new):
            row[self._column] = new
            if not NO_MARK.fullmatch(old):
                warnings.append(f"Replaced: {name} had {old}, and now has {new}.")
        place = self._worksheet.feedback if self._worksheet else None
        if place is not None and entries[0].feedback.strip() and _may_replace(row[place]):
            row[place] = _as_html(entries[0].feedback)
        return warnings

    def _written(self, mark: float) -> str:
        return number(mark).replace(".", self._decimal_mark)

    def _find_decimal_mark(self) -> str:
        """Follow this column, or else the others. Semicolons imply a decimal comma."""
        others = [n for n, kind in enumerate(self.class_list.kinds) if not kind]
        beside = [self._column, self._column + 1] if self._worksheet else [self._column]
        for places in (beside, others):
            cells = [
                c.strip() for row in self._table.rows for n in places for c in row[n : n + 1]
            ]
            marks = [found[1] for c in cells if (found := re.fullmatch(r"-?\d+([.,])\d+", c))]
            if marks:
                return max(".,", key=marks.count)
        return "," if self._table.delimiter == ";" else "."


def _may_replace(feedback: str) -> bool:
    return not feedback.strip() or bool(OUR_FEEDBACK.match(feedback))


def _as_html(text: str) -> str:
    lines = html.escape(plain(text).rstrip()).splitlines()
    indented = [re.sub(r"(?<![^ ]) ", "&nbsp;", line) for line in lines]
    return f"<p>{'<br>'.join(indented)}</p>"
