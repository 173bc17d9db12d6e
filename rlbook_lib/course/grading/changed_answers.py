"""Noticing that a written answer has changed since a person marked it."""

from collections import defaultdict
from collections.abc import Sequence

from rlbook_lib.course.grading.marks_file import MarksFile, student_key
from rlbook_lib.course.grading.store import Graded, Store


def changed_answers(
    store: Store, earlier: Sequence[Graded], by_hand: MarksFile, confirm: bool
) -> dict[str, list[str]]:
    """Return the ids of those answers, by student key, and update `store.marked`.

    A mark that is new, or whose value or comment is, was given to the answer that the last run
    put on the page, which is among `earlier`. `confirm` takes every mark to be for the present
    answer.
    """
    on_the_page, present = _digests(store, earlier), _digests(store, store.graded)
    changed = {}
    for student, digests in present.items():
        comments, recorded = by_hand.comments(student), store.marked.get(student, {})
        store.marked[student] = {}
        for key, mark in by_hand.marks(student).items():
            typed = f"{mark:g} {comments.get(key, '')}".strip()
            typed_before, marked = recorded.get(key, ["", ""])
            if confirm:
                marked = digests[key]
            elif typed != typed_before:
                marked = on_the_page.get(student, digests)[key]
            store.marked[student][key] = [typed, marked]
        changed[student] = [k for k, (_, d) in store.marked[student].items() if d != digests[k]]
    return changed


def _digests(store: Store, graded: Sequence[Graded]) -> dict[str, dict[str, str]]:
    """A student with several files has the digests of all of them, joined."""
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for each in graded:
        theirs = found[student_key(each.identity.student)]
        if store.has_result(each.key):
            for key, digest in store.result(each.key).digests.items():
                theirs[key].add(digest)
    return {
        student: defaultdict(str, {key: " ".join(sorted(each)) for key, each in theirs.items()})
        for student, theirs in found.items()
    }
