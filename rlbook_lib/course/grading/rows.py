"""A student's grade: the automatic marks, the written marks, overrides and penalties."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.tables import number
from rlbook_lib.course.grading.adjustments import DAYS_LATE, PENALTY, TOTAL, Adjustment
from rlbook_lib.course.grading.marking import Mark, points_of
from rlbook_lib.course.grading.marks_file import MarksFile
from rlbook_lib.course.grading.scheme import Item, total_points
from rlbook_lib.course.grading.store import Graded, Result

SECONDS_PER_DAY = 24 * 60 * 60


@dataclass
class Row:
    """One line of grades.csv.

    Attributes:
        points: By the exercise's id. One that has no mark yet is absent.
        notes: For the instructor.
        remarks: For the student, on the whole submission.
        comments: For the student, by the exercise's id.
        withheld: Why the total must not go into a gradebook yet, if it must not.
    """

    identity: Identity
    marks: Mapping[str, Mark]
    points: dict[str, float] = field(default_factory=dict)
    penalty: float = 0
    total: float = 0
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    withheld: str = ""
    has_written_answers: bool = False
    is_overridden: bool = False


@dataclass(frozen=True)
class RowMaker:
    """`counted` are the exercises that make up the total, and the rest is as in `Store`."""

    counted: Sequence[Item]
    by_hand: MarksFile
    late_penalty: float
    due: str

    def row(
        self,
        graded: Graded,
        result: Result,
        identity: Identity,
        adjustments: Mapping[str, Adjustment],
        changed: Collection[str],
    ) -> Row:
        """`identity` differs from the submission's for a member of a group."""
        row = Row(identity, {mark.id: mark for mark in result.marks}, notes=list(graded.notes))
        row.has_written_answers = bool(result.answers)
        self._add_marks(row, graded.identity.student, result)
        for item in self.counted:
            if override := adjustments.get(item.id):
                row.points[item.id] = override.value
                row.notes.append(f"{item.id}: overridden")
                said = _explained("The instructor set this mark", override)
                row.comments[item.id] = f"{row.comments.get(item.id, '')}\n{said}".strip()
        self._say_what_is_unfinished(row, result, adjustments, changed)
        self._add_penalties(row, graded, adjustments)
        if override := adjustments.get(TOTAL):
            row.total, row.withheld, row.is_overridden = override.value, "", True
            row.notes.append("total overridden")
            row.remarks.append(_explained("The instructor set the total", override))
        return row

    def _add_marks(self, row: Row, student: str, result: Result) -> None:
        for item in self.counted:
            if mark := row.marks.get(item.id):
                row.notes += mark.notes
                if mark.is_final:
                    row.points[item.id] = points_of(mark.score, item.points)
            elif result.unreadable and not self.by_hand.is_for(item.id):
                row.points[item.id] = 0
        row.points |= self.by_hand.marks(student)
        row.comments |= self.by_hand.comments(student)
        row.remarks.append(row.comments.pop("", ""))

    def _say_what_is_unfinished(
        self, row: Row, result: Result, overridden: Collection[str], changed: Collection[str]
    ) -> None:
        if unmarked := [item.id for item in self.counted if item.id not in row.points]:
            row.withheld = "it is not fully marked"
            row.notes.append(f"not marked yet: {', '.join(unmarked)}")
        if changed := [key for key in changed if key not in overridden]:
            row.withheld = "an answer has changed since it was marked"
            row.notes.append(f"changed since it was marked: {', '.join(changed)}")
        if result.unreadable:
            row.notes.insert(0, f"unreadable: {result.unreadable}")
            row.remarks.insert(0, f"Your file could not be read: {result.unreadable}.")
            by_hand = self.by_hand.is_for
            if any(not by_hand(i.id) and i.id not in overridden for i in self.counted):
                row.withheld = "the file could not be read"

    def _add_penalties(
        self, row: Row, graded: Graded, adjustments: Mapping[str, Adjustment]
    ) -> None:
        given = adjustments.get(DAYS_LATE)
        days = given.value if given else self._days_late(graded)
        if days:
            row.notes.insert(0, "late")
            row.penalty = total_points(self.counted) * self.late_penalty / 100 * days
        if row.penalty:
            lateness = f"{days:g} day{'s' * (days != 1)} late at {self.late_penalty:g}% a day"
            row.notes.insert(1, lateness)
            row.remarks.append(f"Late penalty: {number(row.penalty)} points, for {lateness}.")
        if given and given.reason:
            row.remarks.append(_explained(f"Days late: {days:g}", given))
        if other := adjustments.get(PENALTY):
            row.penalty += other.value
            row.remarks.append(_explained(f"Penalty: {number(other.value)} points", other))
        earned = sum(row.points.values())
        row.penalty = round(min(row.penalty, earned), 2)
        row.total = round(earned - row.penalty, 2)

    def _days_late(self, graded: Graded) -> int:
        """A day that has begun counts in full. Canvas says only that a file was late."""
        if graded.days_late is not None:
            return graded.days_late
        if self.due and graded.identity.submitted:
            submitted = datetime.fromisoformat(graded.identity.submitted).replace(tzinfo=None)
            delay = submitted - datetime.fromisoformat(self.due)
            return max(math.ceil(delay.total_seconds() / SECONDS_PER_DAY), 0)
        return int(graded.identity.late)


def _explained(what: str, adjustment: Adjustment) -> str:
    return f"{what}. {adjustment.reason}".strip()
