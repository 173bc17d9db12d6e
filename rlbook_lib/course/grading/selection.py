"""Choosing the submissions that a run grades: the whole class, or only some students."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rlbook_lib._messages import suggest
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.submissions import Submission, find_submissions
from rlbook_lib.course.grading.marks_file import student_key
from rlbook_lib.course.grading.paths import Paths
from rlbook_lib.course.grading.store import Graded


@dataclass(frozen=True)
class Selection:
    """`is_whole` says whether these are all of the submissions in a folder or a zip.

    `is_named` says that the instructor has said whose the submission is.
    """

    submissions: Sequence[Submission]
    source: str
    is_whole: bool
    is_named: bool = False


@contextmanager
def select(
    source: Path, paths: Paths, earlier: Sequence[Graded], students: Sequence[str], name: str
) -> Iterator[Selection]:
    """`name` is the assignment's, and `students` are the names given to --student."""
    # A file in the class's folder is read as part of it, so that it keeps its student's name.
    place = source.resolve()
    known = {Path(each.source) for each in earlier}
    around = [folder for folder in place.parents if folder in known and place.exists()]
    is_one_file = is_one_submission(source)
    if students and is_one_file and not any(_file(each) == place for each in earlier):
        around = []
    replacements = [Path(g.source) for g in earlier if g.replaces and Path(g.source) != place]
    skip = [*paths.not_submissions, *filter(Path.is_file, replacements)]
    with find_submissions(around[0] if around else source, skip, name) as found:
        if around:
            inside = PurePosixPath(place.relative_to(around[0]).as_posix())
            found = [s for s in found if PurePosixPath(s.identity.path).is_relative_to(inside)]
        if not found:
            raise ValueError(
                f"{source} is not the file that is marked for its student. To mark it instead, "
                "give --student and their name."
            )
        if students and is_one_file:
            found = [_as_the_work_of(found[0], students, earlier)]
        elif students:
            found = _of_students(found, students, earlier)
        is_whole = not (around or students or is_one_file)
        yield Selection(
            found, str(around[0] if around else place), is_whole, bool(students and is_one_file)
        )


def is_one_submission(source: Path) -> bool:
    return source.is_file() and source.suffix.lower() not in (".zip", ".csv")


def _file(graded: Graded) -> Path:
    return Path(graded.source, graded.identity.path)


def _of_students(
    found: Sequence[Submission], students: Sequence[str], earlier: Sequence[Graded]
) -> list[Submission]:
    chosen = []
    for student in dict.fromkeys(map(student_key, students)):
        rows = [g.identity for g in earlier if student_key(g.identity.student) == student]
        ids = {identity.site_id for identity in rows} - {""}
        if not (theirs := [s for s in found if s.identity.site_id in ids]):
            theirs = [s for s in found if student_key(s.identity.student) == student]
        if not theirs:
            names = [each.identity.student for each in found]
            raise ValueError(
                f"There is no submission by {student!r}. {suggest(student, names)}"
            )
        chosen += theirs
    return chosen


def _as_the_work_of(
    submission: Submission, students: Sequence[str], earlier: Sequence[Graded]
) -> Submission:
    """A file that came by another route, such as email, takes the place of their row."""
    if len(students) > 1:
        raise ValueError("One file is one student's work. Give --student only one name.")
    rows = [
        g.identity
        for g in earlier
        if student_key(g.identity.student) == student_key(students[0])
    ]
    if not rows:
        identity = Identity(students[0], submission.identity.path)
        return replace(submission, identity=identity)
    if submission.identity.site:  # its name says when it was submitted
        return replace(
            submission, identity=replace(submission.identity, student=rows[0].student)
        )
    note = f"marked from {PurePosixPath(submission.identity.path).name}"
    return replace(submission, identity=rows[0], notes=(*submission.notes, note))
