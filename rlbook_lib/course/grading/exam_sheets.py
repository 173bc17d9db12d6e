"""Marking an exam, from submitted answer sheets or from a table of answers typed in."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rlbook_lib.course.cells import Unreadable
from rlbook_lib.course.exams.exam import Exam
from rlbook_lib.course.exams.marking import Sheet, mark_sheet, read_answers, read_sheet
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.matching import Matcher
from rlbook_lib.course.gradebooks.person import Person
from rlbook_lib.course.grading.examining import digest
from rlbook_lib.course.grading.marking import Mark
from rlbook_lib.course.grading.selection import Selection
from rlbook_lib.course.grading.store import Graded, Result, Store


def examine_table(
    exam: Exam, path: Path, store: Store, students: Sequence[str]
) -> list[Graded]:
    """`students` are names or ids. If there are none, every row with an answer is marked."""
    if not (sheets := read_answers(exam, path)):
        raise ValueError(f"{path} holds no answers yet. Type them in, and save it as CSV.")
    identities = {student.id: student.identity for student in exam.students}
    names = {s.student_id: {s.student_id, identities[s.student_id].student} for s in sheets}
    for student in students:
        if not any(student in each for each in names.values()):
            raise ValueError(f"{path} has no answers by {student!r}. Give a name or an id.")
    sheets = [s for s in sheets if not students or names[s.student_id] & set(students)]
    source = str(path.resolve())
    return [
        _stored(store, identities[sheet.student_id], source, Result(_marks(exam, sheet)))
        for sheet in sheets
    ]


def examine_sheets(exam: Exam, selection: Selection, store: Store) -> list[Graded]:
    """A student who submits someone else's sheet has answered someone else's questions."""
    matcher = Matcher([Person(s.id, s.name, s.identity) for s in exam.students], exam.name)
    graded = []
    for submission in selection.submissions:
        notes = list(submission.notes)
        try:
            sheet = read_sheet(exam, "\n\n".join(c.source for c in submission.read().cells))
            submitters = [person.id for person in matcher.match(submission.identity).people]
            if not submitters:
                notes.append(f"the sheet was set for {sheet.student_id}")
            elif sheet.student_id not in submitters:
                raise Unreadable(f"it is the sheet of {sheet.student_id}, not {submitters[0]}")
            result = Result(_marks(exam, sheet))
        except (Unreadable, ValueError) as cause:
            result = Result(unreadable=str(cause).removesuffix("."))
        graded.append(_stored(store, submission.identity, selection.source, result, notes))
    return graded


def _marks(exam: Exam, sheet: Sheet) -> list[Mark]:
    return [
        Mark(
            each.id,
            each.score,
            each.report,
            [f"{each.id}: {note}" for note in each.notes],
            each.attempted,
            each.mistake,
            needs_review=not each.readable,
            is_final=each.readable,
        )
        for each in mark_sheet(exam, sheet)
    ]


def _stored(
    store: Store, identity: Identity, source: str, result: Result, notes: Sequence[str] = ()
) -> Graded:
    store.put(key := digest(asdict(result)), result)
    return Graded(identity, source, key, key, notes)
