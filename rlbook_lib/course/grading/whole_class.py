"""`rlbook grade`: from a folder of submissions to a gradebook, feedback and a page to mark."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count
from tqdm import tqdm

from rlbook_lib._files import write_atomically
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.pinning import mismatch, this_library
from rlbook_lib.course.grading.answers import AnswerFinder
from rlbook_lib.course.cells import Unreadable
from rlbook_lib.course.grading.isolation import Answer
from rlbook_lib.course.grading.launching import fork_worker
from rlbook_lib.course.grading.marking import Limits, Marker
from rlbook_lib.course.grading.marks_file import MarksFile
from rlbook_lib.course.grading.results import Row, feedback, gradebook
from rlbook_lib.course.grading.roster import Roster
from rlbook_lib.course.grading.submissions import Submission, find_submissions
from rlbook_lib.course.grading.tables import write_table
from rlbook_lib.course.grading.written_page import WrittenPage

PINNED = re.compile(r'^COMMIT = "(\w+)"', re.M)
GRADES_HEADER = re.compile(rb"\W*student\b.*\btotal\W+max\W+notes\b")


@dataclass(frozen=True)
class Paths:
    """Where a run reads and writes. `others` are further inputs, which are not submissions."""

    submissions: Path
    csv: Path
    folder: Path
    marks: Path
    roster: Path | None = None
    others: Sequence[Path] = ()

    @property
    def not_submissions(self) -> list[Path]:
        return [self.csv, self.folder, self.marks, *filter(None, [self.roster]), *self.others]

    def require_nothing_is_overwritten(self) -> None:
        inputs = [self.submissions, self.marks, *filter(None, [self.roster]), *self.others]
        if self.csv.suffix.lower() != ".csv" or self.csv.is_dir():
            raise ValueError(f"--csv must name a file that ends in .csv, not {self.csv}.")
        for output in (self.csv, self.folder / "gradebook.csv"):
            if output.resolve() in [path.resolve() for path in inputs]:
                raise ValueError(f"{output} is read, and would be written over. Rename it.")
        old = self.csv.read_bytes() if self.csv.exists() else b""
        if old and not GRADES_HEADER.match(old):
            raise ValueError(
                f"{self.csv} is not a file of grades that this command wrote, and would be "
                "written over. Give another --csv. To fill a gradebook, give it as --roster."
            )
        if self.submissions.resolve().is_relative_to(self.folder.resolve()):
            raise ValueError(f"{self.folder} holds the submissions. Give --out another folder.")


def grade_class(
    assignment: Assignment,
    paths: Paths,
    seed: int | None,
    limits: Limits,
    jobs: int | None = None,
    column: str | None = None,
) -> tuple[list[str], list[str]]:
    """Return a summary and the warnings, as lines. Bad input is refused before any work."""
    paths.require_nothing_is_overwritten()
    roster = Roster(paths.roster, column, assignment.name) if paths.roster else None
    MarksFile(paths.marks, assignment.written).require_this_assignment()
    with (
        find_submissions(paths.submissions, paths.not_submissions) as submissions,
        WrittenPage(assignment, paths.folder / "written.html") as page,
    ):
        seed = _choose_seed(paths.folder / "seed.txt", seed)
        run = _ClassRun(assignment, paths, Marker(assignment, seed, limits), page)
        rows = run.grade(submissions, jobs or cpu_count())
        if assignment.written:
            page.write(paths.marks)

    warnings = run.warnings(submissions)
    if assignment.checked and not any(row.total for row in rows):
        warnings.append(f"Every total is 0. Is {assignment.name} what these students were set?")
    most = sum(problem.points for problem in run.counted)
    written = {"Grades": paths.csv, "Feedback": paths.folder / "feedback"}
    if assignment.written:
        # Read afresh: a person may have been marking while this ran.
        MarksFile(paths.marks, assignment.written).add_missing_rows_and_columns(
            h.student for h in submissions
        )
        written |= {
            "Written answers": paths.folder / "written.html",
            "Their marks": paths.marks,
        }
    if roster:
        written["Filled roster"] = paths.folder / "gradebook.csv"
        totals = [(row.submission, row.total) for row in rows]
        flagged, notes = roster.fill(totals, most, written["Filled roster"])
        warnings += flagged
        for row, note in zip(rows, notes, strict=True):
            row.notes += filter(None, [note])
    write_table(paths.csv, gradebook(rows, run.counted))
    mean = sum(row.total for row in rows) / len(rows)
    summary = f"Submissions: {len(rows)}. Mean: {mean:.1f} of {most:g}. Seed: {seed}."
    return [summary, *(f"{name}: {path}" for name, path in written.items())], warnings


def _choose_seed(file: Path, seed: int | None) -> int:
    """If no seed is given, draw one and save it, so that regrading uses the same inputs."""
    if seed is None:
        kept = file.read_text("utf-8").strip() if file.exists() else ""
        seed = int(kept) if kept.isdecimal() else secrets.randbelow(10**9)
    with write_atomically(file) as out:
        out.write(f"{seed}\n".encode())
    return seed


class _ClassRun:
    def __init__(
        self, assignment: Assignment, paths: Paths, marker: Marker, page: WrittenPage
    ) -> None:
        self._assignment, self._marker, self._page = assignment, marker, page
        self._feedback = paths.folder / "feedback"
        self._finder = AnswerFinder(assignment)
        self._by_hand = MarksFile(paths.marks, assignment.written)
        self.counted = assignment.checked + assignment.written * self._by_hand.has_marks
        self._commits: Counter[str] = Counter()
        self._file_names: set[str] = set()
        self._unreadable: list[str] = []

    def grade(self, submissions: list[Submission], jobs: int) -> list[Row]:
        counts = Counter(submission.student for submission in submissions)
        pairs = zip(submissions, self._run_all(submissions, jobs), strict=True)
        progress = tqdm(pairs, "Grading", len(submissions), unit=" submissions")
        return [
            self._row(each, answers, counts[each.student] > 1) for each, answers in progress
        ]

    def warnings(self, submissions: list[Submission]) -> list[str]:
        now = this_library()
        lines = list(filter(None, [mismatch(self._assignment.pin, now)]))
        for commit, count in self._commits.items():
            if commit != self._assignment.pin.commit and not now.commit.startswith(commit):
                lines.append(
                    f"Submissions that pin commit {commit[:12]}: {count}. This library is at "
                    f"{now.commit[:12] or 'an unknown commit'}, so a check may have changed."
                )
        unmatched = self._by_hand.without_a_submission(each.student for each in submissions)
        lines += [f"{name} has marks, but no submission under that name." for name in unmatched]
        return lines + self._unreadable

    def _run_all(self, submissions: list[Submission], jobs: int) -> Iterator[list[Answer]]:
        def run(submission: Submission) -> list[Answer]:
            try:
                return self._marker.run(submission.read().code, fork_worker)
            except Unreadable:
                return []

        pool = ThreadPoolExecutor(jobs)  # each thread only watches a process
        try:
            yield from pool.map(run, submissions)
        finally:
            pool.shutdown(cancel_futures=True)

    def _row(self, submission: Submission, answers: list[Answer], duplicate: bool) -> Row:
        row = Row(submission, {problem.id: 0 for problem in self._assignment.checked})
        row.notes += ["late"] * submission.late + [
            "duplicate",
            submission.path.name,
        ] * duplicate
        remarks, marks, written = [], {}, {}
        try:
            document = submission.read()  # again, so that no figures wait in memory
        except Unreadable as cause:
            row.notes.append(f"unreadable: {cause}")
            remarks.append(f"Your file could not be read: {cause}.")
            self._unreadable.append(f"{submission.path} is unreadable: {cause}.")
        else:
            marks = {mark.problem.id: mark for mark in self._marker.mark(answers)}
            written = self._finder.find(document.cells)
            self._commits.update(set(PINNED.findall("\n".join(document.code))[:1]))
        row.points |= {key: mark.points for key, mark in marks.items()}
        row.points |= self._by_hand.marks(submission.student)
        row.notes += [note for mark in marks.values() for note in mark.notes]
        if unmarked := [p.id for p in self.counted if p.id not in row.points]:
            row.notes.append(f"not marked yet: {', '.join(unmarked)}")
        self._page.add(submission.student + f" ({submission.path.name})" * duplicate, written)
        remarks.append(self._by_hand.comment(submission.student))
        self._write_feedback(row, feedback(self._assignment, row, self.counted, marks, remarks))
        return row

    def _write_feedback(self, row: Row, text: str) -> None:
        stem = name = re.sub(r"[^\w ().-]", "_", row.submission.student).strip(". ")[:60] or "_"
        copies = 1
        while name.casefold() in self._file_names:
            copies += 1
            name = f"{stem} [{copies}]"
        self._file_names.add(name.casefold())
        with write_atomically(self._feedback / f"{name}.txt") as file:
            file.write(text.replace("\n", os.linesep).encode())
