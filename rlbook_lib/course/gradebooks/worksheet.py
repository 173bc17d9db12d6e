"""Moodle's grading worksheet, whose headers are translated but whose order is fixed.

The columns are: identifier, full name, other fields of the user, status, team, grade, maximum
grade or scale, whether the grade can be changed, two times, and feedback comments.
"""

import math
import re

from rlbook_lib.course.gradebooks.spelling import key
from rlbook_lib.course.gradebooks.tables import Table, parse_number

IDENTIFIER = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")
PARTICIPANT = re.compile(
    "partici|partecip|teilnehm|deelnem|delta[gk]|osallistu|uczestni|ucastni|учас|参加者|[参參][与與]者"
)
TEAM = {"group", "gruppe", "groupe", "grupo", "gruppo", "groep"}
MAXIMUM = {"maximumgrade", "bestwertung", "notemaximale", "calificacionmaxima"}
STATUS = {"status", "statut", "estado", "estatus", "stato"}
SECONDS = {
    r"years?|jahre?|ans?|années?|años?|anos?|ann[oi]|jaar|jaren": 365 * 86400,
    r"days?|tage?|jours?|d[ií]as?|giorn[oi]|dag|dagen": 86400,
    r"hours?|stunden?|heures?|horas?|or[ae]|uur|uren": 3600,
    r"min\w*": 60,
    r"s|se[ckg]\w*": 1,
}


class Worksheet:
    """The places of a worksheet's columns, each None if it cannot be found safely."""

    def __init__(self, table: Table, identifier: int) -> None:
        self.identifier, self._keys = identifier, [key(name) for name in table.header]
        while (
            not self._keys[-1] and len(self._keys) > 1
        ):  # from a delimiter that ends each line
            self._keys.pop()
        self._rows = [row for row in table.rows if self.participant(row)]
        self._maximum, self.grade = self._named(MAXIMUM), self._named({"grade"})
        if self.grade is None:
            fitting = [n for n in range(2, len(self._keys) - 1) if self._fits_grade(n)]
            self.grade = fitting[0] if len(fitting) == 1 else None
        self.status, self.team = self._named(STATUS), self._named(TEAM)
        self.feedback = self._named({"feedbackcomments"})
        if self.feedback is None:
            self.feedback = self._last_if_feedback()
        # Under anonymous marking there is no name, and the status comes second.
        has_name = len(self._keys) > 1 and 1 not in (self.status, self.team, self.grade)
        self.name = 1 if has_name and self._mostly_distinct(1) else None

    @classmethod
    def recognise(cls, table: Table) -> "Worksheet | None":
        for place, name in enumerate(table.header):
            if place and key(name) not in ("identifier", "id"):
                continue
            found = [IDENTIFIER.fullmatch(row[place].strip()) for row in table.rows]
            labels = {key(each["word"]) for each in found if each}
            if len(labels) == 1:
                sheet = cls(table, place)
                # Logins such as user1 look the same, so another word needs the whole layout.
                if PARTICIPANT.match(labels.pop()) or sheet._has_whole_layout():
                    return sheet
        return None

    @property
    def has_faulty_maximum(self) -> bool:
        return self._maximum is not None and self._constant(self._maximum) is None

    def participant(self, row: list[str]) -> str:
        found = IDENTIFIER.fullmatch(row[self.identifier].strip())
        return found["number"] if found else ""

    def teams(self, row: list[str]) -> list[str]:
        """The cells that may name the team. Its header is not known in every language."""
        if self.team is not None:
            return [row[self.team]]
        return row[2 : self.grade] if self.grade and self.status is None else []

    def maximum(self, column: int) -> float | None:
        """The maximum for a column of grades. It is in the next, unless its header is known."""
        return self._constant(column + 1 if self._maximum is None else self._maximum)

    def has_scale(self, column: int) -> bool:
        """A scale's items are listed on separate lines of one cell."""
        cells = self._cells(column + 1)
        is_list = len(cells) == 1 and len(min(cells).splitlines()) > 1
        return is_list or "scale" in self._keys

    def days_late(self, row: list[str]) -> int | None:
        """Read a status such as "Submitted for grading - 1 day 2 hours late"."""
        status = "" if self.status is None else row[self.status].strip().casefold()
        if not status or status.startswith("no submission"):
            return None
        # The parts with a colon give an extension's date, or how overdue missing work is.
        parts = [part for part in status.split(" - ") if ":" not in part]
        amounts = re.findall(r"(\d+)\s*([^\W\d]*)", " ".join(parts))
        seconds = [
            int(count) * length
            for count, unit in amounts
            for pattern, length in SECONDS.items()
            if re.fullmatch(pattern, unit)
        ]
        return math.ceil(sum(seconds) / 86400) if len(seconds) == len(amounts) else None

    def _named(self, names: set[str]) -> int | None:
        return next((n for n, name in enumerate(self._keys) if name in names), None)

    def _cells(self, column: int) -> set[str]:
        return {row[column].strip() for row in self._rows if column < len(self._keys)}

    def _constant(self, column: int) -> float | None:
        values = {parse_number(cell) for cell in self._cells(column)}
        return values.pop() if len(values) == 1 else None

    def _has_whole_layout(self) -> bool:
        if self.grade is None or len(self._keys) < self.grade + 5:
            return False
        return self._fits_grade(self.grade)

    def _mostly_distinct(self, column: int) -> bool:
        return len(self._cells(column)) > len(self._rows) / 2 or len(self._rows) < 3

    def _fits_grade(self, column: int) -> bool:
        """Grades come before one maximum or scale, and that comes before a word such as Yes."""
        if self.has_scale(column):
            return True
        are_numbers = all(parse_number(c) is not None for c in self._cells(column) - {""})
        are_words = all(c and parse_number(c) is None for c in self._cells(column + 2))
        return are_numbers and are_words and self._constant(column + 1) is not None

    def _last_if_feedback(self) -> int | None:
        """Feedback follows the time of grading, in which Moodle leaves no cell empty."""
        last = len(self._keys) - 1
        if self.grade is None or last < self.grade + 5:
            return None
        return last if "" in self._cells(last) and "" not in self._cells(last - 1) else None
