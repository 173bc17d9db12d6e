"""`rlbook grade`: from a folder of hand-ins to a gradebook, feedback and a page to mark."""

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
from rlbook_lib.course.grading.cells import Unreadable
from rlbook_lib.course.grading.isolation import Answer
from rlbook_lib.course.grading.marking import Limits, Marker
from rlbook_lib.course.grading.marks_file import MarksFile
from rlbook_lib.course.grading.results import Row, feedback, gradebook
from rlbook_lib.course.grading.roster import Roster
from rlbook_lib.course.grading.submissions import HandIn, find_hand_ins
from rlbook_lib.course.grading.tables import write_table
from rlbook_lib.course.grading.written_page import WrittenPage

PINNED = re.compile(r'^COMMIT = "(\w+)"', re.M)
GRADES_HEADER = re.compile(rb"\W*student\b.*\btotal\W+max\W+notes\b")


@dataclass(frozen=True)
class Places:
    """Where a run reads and writes. `others` are further inputs, which are not hand-ins."""

    hand_ins: Path
    csv: Path
    folder: Path
    marks: Path
    roster: Path | None = None
    others: Sequence[Path] = ()

    @property
    def not_hand_ins(self) -> list[Path]:
        return [self.csv, self.folder, self.marks, *filter(None, [self.roster]), *self.others]

    def require_nothing_is_lost(self) -> None:
        inputs = [self.hand_ins, self.marks, *filter(None, [self.roster]), *self.others]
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
        if self.hand_ins.resolve().is_relative_to(self.folder.resolve()):
            raise ValueError(f"{self.folder} holds the hand-ins. Give --out another folder.")


def grade_class(
    assignment: Assignment,
    places: Places,
    seed: int | None,
    limits: Limits,
    jobs: int | None = None,
    column: str | None = None,
) -> tuple[list[str], list[str]]:
    """Return a summary and the warnings, as lines. Bad input is refused before any work."""
    places.require_nothing_is_lost()
    roster = Roster(places.roster, column, assignment.name) if places.roster else None
    MarksFile(places.marks, assignment.written).require_this_assignment()
    with (
        find_hand_ins(places.hand_ins, places.not_hand_ins) as hand_ins,
        WrittenPage(assignment, places.folder / "written.html") as page,
    ):
        seed = _settle_seed(places.folder / "seed.txt", seed)
        run = _ClassRun(assignment, places, Marker(assignment, seed, limits), page)
        rows = run.grade(hand_ins, jobs or cpu_count())
        if assignment.written:
            page.write(places.marks)

    warnings = run.warnings(hand_ins)
    if assignment.checked and not any(row.total for row in rows):
        warnings.append(f"Every total is 0. Is {assignment.name} what these students were set?")
    most = sum(problem.points for problem in run.counted)
    written = {"Grades": places.csv, "Feedback": places.folder / "feedback"}
    if assignment.written:
        # Read afresh: a person may have been marking while this ran.
        MarksFile(places.marks, assignment.written).make_room_for(h.student for h in hand_ins)
        written |= {
            "Written answers": places.folder / "written.html",
            "Their marks": places.marks,
        }
    if roster:
        written["Filled roster"] = places.folder / "gradebook.csv"
        totals = [(row.hand_in, row.total) for row in rows]
        flagged, notes = roster.fill(totals, most, written["Filled roster"])
        warnings += flagged
        for row, note in zip(rows, notes, strict=True):
            row.notes += filter(None, [note])
    write_table(places.csv, gradebook(rows, run.counted))
    mean = sum(row.total for row in rows) / len(rows)
    summary = f"Hand-ins: {len(rows)}. Mean: {mean:.1f} of {most:g}. Seed: {seed}."
    return [summary, *(f"{name}: {path}" for name, path in written.items())], warnings


def _settle_seed(file: Path, seed: int | None) -> int:
    """Without one, draw one and keep it, so that regrading uses the same inputs."""
    if seed is None:
        kept = file.read_text("utf-8").strip() if file.exists() else ""
        seed = int(kept) if kept.isdecimal() else secrets.randbelow(10**9)
    with write_atomically(file) as out:
        out.write(f"{seed}\n".encode())
    return seed


class _ClassRun:
    def __init__(
        self, assignment: Assignment, places: Places, marker: Marker, page: WrittenPage
    ) -> None:
        self._assignment, self._marker, self._page = assignment, marker, page
        self._feedback = places.folder / "feedback"
        self._finder = AnswerFinder(assignment)
        self._by_hand = MarksFile(places.marks, assignment.written)
        self.counted = assignment.checked + assignment.written * self._by_hand.has_marks
        self._commits: Counter[str] = Counter()
        self._file_names: set[str] = set()
        self._unreadable: list[str] = []

    def grade(self, hand_ins: list[HandIn], jobs: int) -> list[Row]:
        counts = Counter(hand_in.student for hand_in in hand_ins)
        pairs = zip(hand_ins, self._run_all(hand_ins, jobs), strict=True)
        progress = tqdm(pairs, "Grading", len(hand_ins), unit=" hand-ins")
        return [
            self._row(each, answers, counts[each.student] > 1) for each, answers in progress
        ]

    def warnings(self, hand_ins: list[HandIn]) -> list[str]:
        now = this_library()
        lines = list(filter(None, [mismatch(self._assignment.pin, now)]))
        for commit, count in self._commits.items():
            if commit != self._assignment.pin.commit and not now.commit.startswith(commit):
                lines.append(
                    f"Hand-ins that pin commit {commit[:12]}: {count}. This library is at "
                    f"{now.commit[:12] or 'an unknown commit'}, so a check may have changed."
                )
        strays = self._by_hand.without_a_hand_in(each.student for each in hand_ins)
        lines += [f"{name} has marks, but no hand-in under that name." for name in strays]
        return lines + self._unreadable

    def _run_all(self, hand_ins: list[HandIn], jobs: int) -> Iterator[list[Answer]]:
        def run(hand_in: HandIn) -> list[Answer]:
            try:
                return self._marker.run(hand_in.read().code)
            except Unreadable:
                return []

        pool = ThreadPoolExecutor(jobs)  # each thread only watches a process
        try:
            yield from pool.map(run, hand_ins)
        finally:
            pool.shutdown(cancel_futures=True)

    def _row(self, hand_in: HandIn, answers: list[Answer], duplicate: bool) -> Row:
        row = Row(hand_in, {problem.id: 0 for problem in self._assignment.checked})
        row.notes += ["late"] * hand_in.late + ["duplicate", hand_in.path.name] * duplicate
        remarks, marks, written = [], {}, {}
        try:
            document = hand_in.read()  # again, so that no figures wait in memory
        except Unreadable as cause:
            row.notes.append(f"unreadable: {cause}")
            remarks.append(f"Your file could not be read: {cause}.")
            self._unreadable.append(f"{hand_in.path} is unreadable: {cause}.")
        else:
            marks = {mark.problem.id: mark for mark in self._marker.mark(answers)}
            written = self._finder.find(document.cells)
            self._commits.update(set(PINNED.findall("\n".join(document.code))[:1]))
        row.points |= {key: mark.points for key, mark in marks.items()}
        row.points |= self._by_hand.marks(hand_in.student)
        row.notes += [note for mark in marks.values() for note in mark.notes]
        if unmarked := [p.id for p in self.counted if p.id not in row.points]:
            row.notes.append(f"not marked yet: {', '.join(unmarked)}")
        self._page.add(hand_in.student + f" ({hand_in.path.name})" * duplicate, written)
        remarks.append(self._by_hand.comment(hand_in.student))
        self._write_feedback(row, feedback(self._assignment, row, self.counted, marks, remarks))
        return row

    def _write_feedback(self, row: Row, text: str) -> None:
        stem = name = re.sub(r"[^\w ().-]", "_", row.hand_in.student).strip(". ")[:60] or "_"
        copies = 1
        while name.casefold() in self._file_names:
            copies += 1
            name = f"{stem} [{copies}]"
        self._file_names.add(name.casefold())
        with write_atomically(self._feedback / f"{name}.txt") as file:
            file.write(text.replace("\n", os.linesep).encode())
