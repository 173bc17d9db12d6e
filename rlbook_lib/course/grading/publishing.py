"""Writing everything that `rlbook grade` produces, from the stored results. It runs no code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from rlbook_lib.course.gradebooks.groups import Groups
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.roster import Entry, Roster
from rlbook_lib.course.gradebooks.tables import write_table
from rlbook_lib.course.gradebooks.uploads import write_uploads
from rlbook_lib.course.grading import written_page
from rlbook_lib.course.grading.adjustments import DAYS_LATE, TOTAL, Adjustments
from rlbook_lib.course.grading.class_statistics import statistics_table
from rlbook_lib.course.grading.marks_file import MarksFile, student_key
from rlbook_lib.course.grading.paths import Paths
from rlbook_lib.course.grading.reports import feedback, grades_table, write_feedback
from rlbook_lib.course.grading.rows import Row, RowMaker
from rlbook_lib.course.grading.scheme import Scheme, total_points
from rlbook_lib.course.grading.store import Graded, Result, Store

NAMES_SHOWN = 10  # in one warning


@dataclass(frozen=True)
class Outcome:
    """One submission. `rows` is `[row]`, or a row for each member if it is a group's."""

    graded: Graded
    row: Row
    rows: list[Row]
    is_readable: bool

    @property
    def file(self) -> str:
        return PurePosixPath(self.graded.identity.path).name


class Publisher:
    """`changed` lists, by student key, the written answers that changed after being marked."""

    def __init__(
        self,
        scheme: Scheme,
        paths: Paths,
        store: Store,
        by_hand: MarksFile,
        groups: Groups | None,
        changed: dict[str, list[str]],
    ) -> None:
        self._scheme, self._paths, self._store = scheme, paths, store
        self._groups, self._changed = groups, changed
        self._by_hand = by_hand
        self._adjustments = Adjustments(paths.adjustments, scheme)
        has_begun = self._by_hand.has_marks or any(
            self._adjustments.mentions(problem.id) for problem in scheme.written
        )
        self._written_are_counted = has_begun or not scheme.written
        self._counted = [*scheme.automatic, *(scheme.written if has_begun else [])]
        self._maker = RowMaker(self._counted, self._by_hand, store.late_penalty, store.due)
        self._outcomes = [self._outcome(graded) for graded in store.graded]
        self._rows = [row for outcome in self._outcomes for row in outcome.rows]
        self._note_duplicates()
        self.warnings: list[str] = []
        self._without_work = self._rows_from_overrides()
        self._rows += self._without_work

    @property
    def summary(self) -> str:
        mean = sum(row.total for row in self._rows) / len(self._rows)
        most = total_points(self._counted)
        return f"Submissions: {len(self._outcomes)}. Mean: {mean:.1f} of {most:g}."

    def publish(
        self, roster: Roster | None, page: written_page.WrittenPage | None
    ) -> dict[str, Path]:
        """Return the files that were written, by what they hold."""
        paths = self._paths
        files = {"Grades": paths.csv, "Feedback": paths.folder / "feedback"}
        texts = [self._feedback(row, each) for each in self._outcomes for row in each.rows]
        texts += [feedback(self._scheme, row, self._counted, "") for row in self._without_work]
        write_feedback(files["Feedback"], self._rows, texts)
        if page and self._scheme.written:
            page.write(self._page_entries(), paths.marks)
            students = [each.identity.student for each in self._store.graded]
            self._by_hand.add_missing_rows_and_columns(students)
            files |= {"Written answers": page.path, "Their marks": paths.marks}
        self._adjustments.create_if_missing()
        readable = [each.row for each in self._outcomes if each.is_readable]
        write_table(paths.statistics, statistics_table(self._scheme, readable), "utf-8-sig")
        files |= {"Overrides and penalties": paths.adjustments, "Statistics": paths.statistics}
        if roster:
            self._fill(roster, texts)
            files["Filled roster"] = paths.gradebook
        elif paths.gradebook.exists():
            self.warnings.append(
                f"{paths.gradebook} is from an earlier run. Give --roster again."
            )
        uploads = [(o.graded.identity, self._feedback(o.row, o)) for o in self._outcomes]
        files |= write_uploads(paths.folder, uploads)
        write_table(paths.csv, grades_table(self._rows, self._counted))
        self._warn_of_what_needs_attention()
        return files

    def _outcome(self, graded: Graded) -> Outcome:
        result, identity = self._store.result(graded.key), graded.identity
        changed = self._changed.get(student_key(identity.student), [])
        make = partial(self._maker.row, graded, result, changed=changed)
        group = self._groups.members(identity) if self._groups else None
        if group is None:
            row = make(identity, self._adjustments.of(identity.student))
            row.notes += ["in no group"] * bool(self._groups)
            return Outcome(graded, row, [row], not result.unreadable)
        name, members = group
        rows = [make(member, self._adjustments.of(member.student, name)) for member in members]
        for row in rows:
            row.notes.append(f"group {name}, submitted as {identity.student}")
        row = make(replace(identity, student=name), self._adjustments.of(name))
        if any(each.total != row.total for each in rows):
            row.remarks.append("This is the group's total. Some members' own totals differ.")
        return Outcome(graded, row, rows, not result.unreadable)

    def _rows_from_overrides(self) -> list[Row]:
        """A total may be set for a student who submitted nothing."""
        names = [row.identity.student for o in self._outcomes for row in [o.row, *o.rows]]
        rows, unknown = [], self._adjustments.unknown_students(names)
        for name in unknown:
            if TOTAL in (adjustments := self._adjustments.of(name)):
                graded = Graded(Identity(name), "", "", "", ["no submission"])
                rows.append(self._maker.row(graded, Result(), graded.identity, adjustments, []))
        self._warn(
            f"{self._paths.adjustments} names students who have no submission. Of their rows, "
            "only a total is applied",
            unknown,
        )
        return rows

    def _note_duplicates(self) -> None:
        counts = Counter(row.identity.student for row in self._rows)
        for outcome in self._outcomes:
            for row in outcome.rows:
                row.notes += ["duplicate", outcome.file] * (counts[row.identity.student] > 1)

    def _feedback(self, row: Row, outcome: Outcome) -> str:
        return feedback(self._scheme, row, self._counted, outcome.file)

    def _page_entries(self) -> list[written_page.Entry]:
        counts = Counter(graded.identity.student for graded in self._store.graded)

        def entry(outcome: Outcome) -> written_page.Entry:
            student = outcome.graded.identity.student
            return written_page.Entry(
                student + f" ({outcome.file})" * (counts[student] > 1),
                lambda: self._store.result(outcome.graded.key).answers,
                self._changed.get(student_key(student), []),
            )

        return list(map(entry, self._outcomes))

    def _fill(self, roster: Roster, texts: Sequence[str]) -> None:
        most = total_points(self._counted)
        if not self._written_are_counted:
            self._withhold_code_only_totals(roster.maximum, most)
        entries = [
            Entry(row.identity, None if row.withheld else row.total, text)
            for row, text in zip(self._rows, texts, strict=True)
        ]
        warnings, notes = roster.fill(entries, most, self._paths.gradebook)
        self.warnings += warnings
        withheld = defaultdict(list)
        for row, note in zip(self._rows, notes, strict=True):
            row.notes += filter(None, [note])
            withheld[row.withheld].append(row.identity.student)
        for reason, students in withheld.items():
            if reason:
                self._warn(f"No grade was entered in the roster, because {reason}", students)

    def _withhold_code_only_totals(self, maximum: float | None, most: float) -> None:
        """Before any written answer has a mark, a total covers only the coding exercises."""
        self.warnings.append(
            "No written answer has a mark yet, so the totals cover only the coding exercises."
        )
        if most and maximum == most:  # the column is evidently for the code alone
            return
        for row in self._rows:
            is_partial = row.has_written_answers or maximum is not None or not most
            if is_partial and not (row.withheld or row.is_overridden):
                row.withheld = "the written answers are not marked"

    def _warn_of_what_needs_attention(self) -> None:
        outcomes, rows = self._outcomes, self._rows
        for each in outcomes:
            if not each.is_readable:
                cause = self._store.result(each.graded.key).unreadable
                self.warnings.append(f"{each.graded.identity.path} is unreadable: {cause}.")
        self._warn(
            f"A mark may not be the one that the student expects. Read the notes in "
            f"{self._paths.csv} for",
            (o.row.identity.student for o in outcomes if _needs_review(o.row)),
        )
        self._warn(
            "A written answer has changed since you marked it. Change its mark or its comment, "
            "or give --confirm-marks to keep them. This concerns",
            (student for student, keys in self._changed.items() if keys),
        )
        submitters = [each.graded.identity.student for each in outcomes]
        for name in self._by_hand.without_a_submission(submitters):
            self.warnings.append(f"{name} has marks, but no submission under that name.")
        self._warn(
            "Several files were submitted as one student's, and only one was marked. The notes "
            "name the others for",
            (
                o.graded.identity.student
                for o in outcomes
                if "not marked" in str(o.graded.notes)
            ),
        )
        if self._adjustments.mentions(DAYS_LATE) and not self._store.late_penalty:
            self.warnings.append("Days late cost nothing until you give --late-penalty.")
        if self._store.late_penalty:
            self._warn(
                "The site does not say how late these were, so each counts as one day. Enter "
                "any other number as `days late` in the adjustments",
                (
                    o.row.identity.student
                    for o in outcomes
                    if o.graded.identity.late and o.graded.days_late is None
                ),
            )
            if not any("late" in row.notes for row in rows):
                self.warnings.append(
                    "No submission is known to be late, so the late penalty changed nothing. "
                    "Give --due, or enter `days late` in the adjustments."
                )
        marks = [mark for row in rows for mark in row.marks.values()]
        if marks and not any(mark.attempted for mark in marks):
            self.warnings.append(
                f"Nobody attempted anything. Is {self._scheme.name} what this class was set?"
            )

    def _warn(self, message: str, students: Iterable[str]) -> None:
        if names := list(dict.fromkeys(students)):
            more = len(names) - NAMES_SHOWN
            listed = "; ".join(names[:NAMES_SHOWN]) + f"; and {more} more" * (more > 0)
            self.warnings.append(f"{message}: {listed}.")


def _needs_review(row: Row) -> bool:
    return any(
        mark.needs_review and f"{mark.id}: overridden" not in row.notes
        for mark in row.marks.values()
    )
