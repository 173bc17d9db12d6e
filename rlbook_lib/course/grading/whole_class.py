"""`rlbook grade`: from a folder of submissions to a gradebook, feedback and a page to mark."""

import secrets
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from joblib import cpu_count

from rlbook_lib._files import write_atomically
from rlbook_lib._messages import suggest
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.pinning import mismatch, this_library
from rlbook_lib.course.exams.exam import Exam
from rlbook_lib.course.gradebooks.groups import Groups
from rlbook_lib.course.gradebooks.roster import Roster
from rlbook_lib.course.grading.adjustments import Adjustments
from rlbook_lib.course.grading.changed_answers import changed_answers
from rlbook_lib.course.grading.exam_sheets import examine_sheets, examine_table
from rlbook_lib.course.grading.examining import Examiner
from rlbook_lib.course.grading.hand_edits import keep_edited_table, table_digest
from rlbook_lib.course.grading.marking import Limits
from rlbook_lib.course.grading.marks_file import MarksFile, student_key
from rlbook_lib.course.grading.merging import merge
from rlbook_lib.course.grading.naming import with_lasting_names
from rlbook_lib.course.grading.paths import Paths
from rlbook_lib.course.grading.publishing import Publisher
from rlbook_lib.course.grading.scheme import Scheme
from rlbook_lib.course.grading.selection import Selection, is_one_submission, select
from rlbook_lib.course.grading.store import Graded, Store
from rlbook_lib.course.grading.written_page import WrittenPage


@dataclass(frozen=True)
class Options:
    """The options of `rlbook grade`. Where one is None, the last run's value is kept."""

    seed: int | None = None
    limits: Limits = field(default_factory=Limits)
    jobs: int | None = None
    column: str | None = None
    students: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    rerun: bool = False
    confirm_marks: bool = False
    late_penalty: float | None = None
    due: str | None = None


class ClassRun:
    """One run of the command. Making it refuses bad input, before any work is done."""

    def __init__(self, task: Assignment | Exam, paths: Paths, options: Options) -> None:
        self._task, self._paths, self._options = task, paths, options
        self.summary: list[str] = []
        self.warnings: list[str] = []
        self._examiner: Examiner | None = None
        self._page = None
        if isinstance(task, Assignment):
            self._scheme = Scheme(task.name, task.problems, task.written)
            self._page = WrittenPage(task, paths.folder / "written.html")
        else:
            self._scheme = Scheme(task.name, task.questions)
        paths.require_nothing_is_overwritten()
        self._roster = Roster(paths.roster, options.column, task.name) if paths.roster else None
        automatic = [item.id for item in self._scheme.automatic]
        MarksFile(paths.marks, self._scheme.written).require_this_assignment(automatic)
        self._store = Store(paths.folder / "results")
        self._has_stored_results = bool(self._store.exercises)
        self._forget_another_assignment()
        class_list = self._roster.class_list if self._roster else None
        groups = paths.groups or paths.kept_groups
        self._groups = Groups(groups, class_list) if paths.groups or groups.exists() else None

    def run(self) -> None:
        store, paths, earlier = self._store, self._paths, self._store.graded
        if paths.submissions:
            self._grade(paths.submissions)
        elif not store.graded:
            raise ValueError(
                f"{paths.folder} holds no results of this assignment yet. Give the folder or "
                "zip of submissions, or the --csv of the run that graded them."
            )
        self._remove_rows()
        self._warn_of_stale_rows()
        self._keep_the_options()
        # Read afresh: a person may have been marking while the code ran.
        by_hand = MarksFile(paths.marks, self._scheme.written)
        changed = changed_answers(store, earlier, by_hand, self._options.confirm_marks)
        if by_hand.has_marks and not self._has_stored_results and paths.csv.exists():
            self.warnings.append(
                "There are no stored results, so the grader cannot tell whether a written "
                "answer has changed since you marked it. It will from now on."
            )
        self.warnings += keep_edited_table(paths.csv, store.table, paths.folder)
        store.save()
        publisher = Publisher(self._scheme, paths, store, by_hand, self._groups, changed)
        files = publisher.publish(self._roster, self._page)
        store.table = table_digest(paths.csv)
        store.save()
        self.summary = [" ".join([publisher.summary, *self.summary])]
        self.summary += [f"{name}: {path}" for name, path in files.items()]
        self.warnings += self._version_warnings() + publisher.warnings

    def _forget_another_assignment(self) -> None:
        store, ids = self._store, {item.id for item in self._scheme.items}
        is_renamed = store.name != self._scheme.name and ids != set(store.exercises)
        is_another = store.exercises and (is_renamed or ids.isdisjoint(store.exercises))
        has_adjustments = bool(Adjustments(self._paths.adjustments, self._scheme))
        source = self._paths.submissions
        is_partial = self._options.students or not source or is_one_submission(source)
        if is_another and (has_adjustments or is_partial or self._paths.kept_groups.exists()):
            raise ValueError(
                f"{self._paths.folder} holds the grading of another assignment, {store.name}. "
                "Give this one a --csv of its own."
            )
        if is_partial and (missing := [key for key in store.exercises if key not in ids]):
            raise ValueError(
                f"The class was graded on {missing[0]} too, and its column would be lost. Name "
                "the same exercises as before, or give another --csv."
            )
        if is_another:
            store.clear()
            self.warnings.append(
                f"The grades of another assignment, {store.name}, were replaced. Give each "
                "assignment a --csv of its own."
            )
        store.name, store.exercises = self._scheme.name, [i.id for i in self._scheme.items]

    def _grade(self, source: Path) -> None:
        store, students = self._store, self._options.students
        if isinstance(self._task, Exam) and source.suffix.lower() == ".csv":
            selection = Selection([], str(source.resolve()), is_whole=not students)
            new = examine_table(self._task, source, store, students)
        else:
            with select(source, self._paths, store.graded, students, store.name) as selection:
                self._require_no_row_is_lost(selection)
                new = self._examine(selection)
        new = new if selection.is_named else with_lasting_names(new, store)
        store.graded, warnings = merge(store.graded, new, selection.source, selection.is_whole)
        self.warnings += warnings
        if (kept := len(store.graded) - len(new)) > 0:
            self.summary.append(f"Rows kept from earlier runs: {kept}.")

    def _remove_rows(self) -> None:
        for student in self._options.remove:
            names = [each.identity.student for each in self._store.graded]
            if student not in names:
                raise ValueError(f"There is no row for {student!r}. {suggest(student, names)}")
            if set(names) == {student}:
                raise ValueError(f"{student} has the only row. Delete the output instead.")
            self._store.graded = [
                g for g in self._store.graded if g.identity.student != student
            ]

    def _warn_of_stale_rows(self) -> None:
        stale = filter(self._examiner.is_stale, self._store.graded) if self._examiner else ()
        for source, count in Counter(each.source for each in stale).items():
            self.warnings.append(
                f"Rows that were marked with another seed, check, limit or set of packages: "
                f"{count}, from {source}. Grade that again, so that everyone is marked alike."
            )

    def _examine(self, selection: Selection) -> list[Graded]:
        task, options = self._task, self._options
        if isinstance(task, Exam):
            return examine_sheets(task, selection, self._store)
        assert self._page is not None
        seed = _choose_seed(self._paths.folder / "seed.txt", options.seed)
        examiner = self._examiner = Examiner(
            task, seed, options.limits, self._store, self._page
        )
        rerun = options.rerun or not selection.is_whole
        jobs = options.jobs or cpu_count()
        new = examiner.examine(selection.submissions, selection.source, jobs, rerun)
        self.summary.append(f"Seed: {seed}.")
        if examiner.reused:
            self.summary.append(f"Unchanged, and not run again: {len(examiner.reused)}.")
        return new

    def _require_no_row_is_lost(self, selection: Selection) -> None:
        """The first release kept no results, so its rows cannot be carried over."""
        if self._has_stored_results:
            return
        coming = {student_key(each.identity.student) for each in selection.submissions}
        for student in self._paths.students_already_graded():
            if student_key(student) not in coming:
                raise ValueError(
                    f"{self._paths.csv} has a row for {student}, which would be lost, because "
                    f"{self._paths.folder} holds no stored results. Grade the whole class "
                    "once, or move that file away."
                )

    def _keep_the_options(self) -> None:
        store, options, paths = self._store, self._options, self._paths
        if options.late_penalty is not None:
            store.late_penalty = options.late_penalty
        store.due = options.due or store.due
        if paths.groups:
            content = paths.groups.read_bytes()
            with write_atomically(paths.kept_groups) as file:
                file.write(content)
        if roster := self._roster:
            days = [roster.days_late(each.identity) for each in store.graded]
            store.graded = [
                each if late is None else replace(each, days_late=late)
                for each, late in zip(store.graded, days, strict=True)
            ]

    def _version_warnings(self) -> list[str]:
        if not isinstance(self._task, Assignment):
            return []
        pin, now = self._task.pin, this_library()
        lines = list(filter(None, [mismatch(pin, now)]))
        commits = Counter(self._store.result(each.key).commit for each in self._store.graded)
        for commit, count in commits.items():
            if commit != pin.commit and not now.commit.startswith(commit):
                lines.append(
                    f"Submissions that pin commit {commit[:12]}: {count}. This library is at "
                    f"{now.commit[:12] or 'an unknown commit'}, so a check may have changed."
                )
        return lines


def _choose_seed(file: Path, seed: int | None) -> int:
    """If no seed is given, draw one and save it, so that regrading uses the same inputs."""
    if seed is None:
        kept = file.read_text("utf-8").strip() if file.exists() else ""
        seed = int(kept) if kept.isdecimal() else secrets.randbelow(10**9)
    with write_atomically(file) as out:
        out.write(f"{seed}\n".encode())
    return seed
