"""Joining the submissions of this run to the rows that earlier runs left."""

from collections.abc import Sequence
from dataclasses import replace

from rlbook_lib.course.grading.marks_file import student_key
from rlbook_lib.course.grading.store import Graded


def merge(
    earlier: Sequence[Graded], new: Sequence[Graded], source: str, is_whole: bool
) -> tuple[list[Graded], list[str]]:
    """Return the class's rows, and warnings.

    A student's new submission replaces their earlier one, and everyone else keeps their row.
    `is_whole` says that all of `source` was read, so that a file which is no longer there
    loses its row.
    """
    rows, warnings = [], []
    for student in dict.fromkeys(student_key(g.identity.student) for g in [*earlier, *new]):
        before, now = (
            [each for each in group if student_key(each.identity.student) == student]
            for group in (earlier, new)
        )
        elsewhere = [each for each in before if each.source != source]
        replaced = {content for each in elsewhere for content in each.replaces}
        if not now and is_whole:
            rows += elsewhere
            warnings += [
                f"{each.identity.path} is no longer in {source}, so its row was removed."
                for each in before
                if each.source == source
            ]
        elif not now:
            rows += before
        elif is_whole and now[0].identity.path and {each.content for each in now} <= replaced:
            rows += elsewhere  # the class's folder still holds the version that was replaced
            warnings.append(
                f"{before[0].identity.student} keeps the marks of {elsewhere[0].source}, which "
                f"replaced {now[0].identity.path}. To go back to that file, give --student."
            )
        else:
            if earlier and not (before or is_whole):
                warnings.append(f"{now[0].identity.student} had no row, so one was added.")
            rows += [_following(each, before) for each in now]
            warnings += [
                f"The row of {each.identity.student} came from {each.source}, and now comes "
                f"from {source}."
                for each in elsewhere[:1]
                if each.content != now[0].content
            ]
    return sorted(
        rows, key=lambda g: (g.identity.student.casefold(), g.identity.path)
    ), warnings


def _following(graded: Graded, before: Sequence[Graded]) -> Graded:
    replaces = {content for each in before for content in each.replaces}
    replaces |= {each.content for each in before if each.source != graded.source}
    same = [each.days_late for each in before if each.content == graded.content]
    return replace(
        graded,
        replaces=sorted(replaces - {graded.content}),
        days_late=same[0] if same else None,
    )
