"""Filling a column of the course's own gradebook export."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rlbook_lib._messages import suggest
from rlbook_lib.course.grading.submissions import Submission
from rlbook_lib.course.grading.tables import number, read_table, write_table

SITE_IDS = {"id", "identifier"}  # Canvas's gradebook, and Moodle's grading worksheet
FULL_NAMES = {"student", "name", "fullname", "studentname"}
FIRST_NAMES, LAST_NAMES = {"firstname", "givenname"}, {"lastname", "surname", "familyname"}
LOGINS = {"sisuserid", "sisloginid", "idnumber", "studentid", "sid", "username", "login"}
EMAILS = {"email", "emailaddress"}
IDENTITY = SITE_IDS | FULL_NAMES | FIRST_NAMES | LAST_NAMES | LOGINS | EMAILS
POINTS_ROW = "pointspossible"


class Roster:
    def __init__(self, path: Path, column: str | None, assignment: str) -> None:
        """Without `column`, it takes the one named as the assignment, or else adds it."""
        (self._header, *self._rows), self._delimiter = read_table(path)
        self._kinds = [_letters(name) for name in self._header]
        if IDENTITY.isdisjoint(self._kinds):
            raise ValueError(
                f"The first row of {path} names no column that tells students apart. It "
                "needs one such as Student, Name, ID or Email."
            )
        self._column = self._find_column(column, assignment)
        self._by_key: dict[str, set[int]] = defaultdict(set)
        self._students = [n for n, row in enumerate(self._rows) if self._is_student(row)]
        for place in self._students:
            for key in self._keys(self._rows[place]):
                self._by_key[key].add(place)
        self._assignment = assignment

    def fill(
        self, totals: Sequence[tuple[Submission, float]], most: float, out: Path
    ) -> tuple[list[str], list[str]]:
        """Write the filled copy. Return warnings, and a note or "" for each submission."""
        places = [self._match(submission) for submission, _ in totals]
        theirs: dict[int | None, list[tuple[Submission, float]]] = defaultdict(list)
        for place, pair in zip(places, totals, strict=True):
            theirs[place].append(pair)
        warnings = [f"No one student on the roster matches {h.path}." for h, _ in theirs[None]]
        for place in self._students:
            row, scores = self._rows[place], {total for _, total in theirs[place]}
            if len(scores) == 1:
                row[self._column] = number(scores.pop())
            if not theirs[place]:
                warnings.append(f"Missing: {self._name(row)} has no submission.")
            elif len(theirs[place]) > 1:
                files = ", ".join(f"{h.path} ({number(total)})" for h, total in theirs[place])
                action = " They differ, so no grade was entered. Remove one." if scores else ""
                warnings.append(f"Duplicate: {self._name(row)} submitted {files}.{action}")
        warnings += self._fill_points_possible(most)
        write_table(out, [self._header, *self._rows], self._delimiter)
        notes = [
            "not on the roster" if place is None else "duplicate" * (len(theirs[place]) > 1)
            for place in places
        ]
        return warnings, notes

    def _find_column(self, column: str | None, assignment: str) -> int:
        titles = [
            _letters(re.sub(r"^Assignment: | \((\d+|Real)\)$", "", n)) for n in self._header
        ]
        for wanted in [column] if column else [assignment, "Grade"]:
            for names in (self._kinds, titles):
                if names.count(_letters(wanted)) == 1:
                    return names.index(_letters(wanted))
        if column:
            raise ValueError(
                f"The roster has no one column {column!r}. {suggest(column, self._header)}"
            )
        for row, cell in [(self._header, assignment), *((row, "") for row in self._rows)]:
            row.append(cell)
        self._kinds.append("")
        return len(self._header) - 1

    def _cells(self, row: list[str], kinds: set[str]) -> list[str]:
        pairs = zip(self._kinds, row, strict=True)
        return [cell.strip() for kind, cell in pairs if kind in kinds and cell.strip()]

    def _is_student(self, row: list[str]) -> bool:
        """Canvas puts rows of settings under the header."""
        return bool(self._cells(row, IDENTITY)) and _letters(row[0]) != POINTS_ROW

    def _name(self, row: list[str]) -> str:
        parts = self._cells(row, FIRST_NAMES) + self._cells(row, LAST_NAMES)
        return (self._cells(row, FULL_NAMES) or [" ".join(parts)])[0] or self._cells(
            row, IDENTITY
        )[0]

    def _keys(self, row: list[str]) -> set[str]:
        words = re.split(r"[,\s]+", self._name(row))
        names = ["".join(words[turn:] + words[:turn]) for turn in range(len(words))]
        logins = self._cells(row, LOGINS | EMAILS | SITE_IDS)
        logins += [each.partition("@")[0] for each in logins]
        ids = [f"#{re.sub(r'^Participant ', '', each)}" for each in self._cells(row, SITE_IDS)]
        return {*map(_letters, names + logins), *ids} - {""}

    def _match(self, submission: Submission) -> int | None:
        """Find the row by the site's id, a full name or a login. None if that is ambiguous."""
        name = re.sub(r"\s*\(\d+\)$", "", submission.student)
        bare = re.sub(re.escape(self._assignment), "", name, flags=re.I)
        names = [name, bare, submission.path.stem, *reversed(submission.path.parent.parts)]
        keys = [f"#{submission.site_id}"]
        # In Canvas's own export, the same name under another id is someone else.
        if not (submission.site_id and {"id", "section"} <= set(self._kinds)):
            keys += map(_letters, names)
        places = next(filter(None, map(self._by_key.get, keys)), set())
        return min(places) if len(places) == 1 else None

    def _fill_points_possible(self, most: float) -> list[str]:
        for row in (row for row in self._rows if _letters(row[0]) == POINTS_ROW):
            stated = row[self._column] = row[self._column].strip() or number(most)
            if re.fullmatch(r"\d+(\.\d*)?", stated) and float(stated) != most:
                return [
                    f"The roster's column is out of {stated}, and these totals of {most:g}."
                ]
        return []


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
