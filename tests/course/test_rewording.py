"""A submission is graded alike, whichever published wording of the questions it has."""

import json
from dataclasses import replace

import pytest

from rlbook_lib.course.assigning import notebook as assigning
from rlbook_lib.course.assigning.assignment import choose
from rlbook_lib.course.cells import read_document
from rlbook_lib.course.grading.answers import ELSEWHERE, AnswerFinder
from rlbook_lib.course.grading.released_wording import released_keys
from tests.course.submissions import as_bytes, code, place_of, text
from tools.project import ROOT
from tools.record_wording import current_wording

FIXTURES = ROOT / "tests/fixtures/wording_v1"


@pytest.fixture
def finder(monkeypatch):
    """It belongs to a book in which no title, question or effort is the released one."""
    read_chapter = assigning.read_chapter
    monkeypatch.setattr(
        assigning, "read_chapter", lambda n: replace(read_chapter(n), title="New")
    )
    assignment = choose(["dqn.1", "dqn.2", "ppo.1"])
    problems = [
        replace(p, title=f"new {p.id}", statement="New text.", effort="easy · 1 minutes")
        for p in assignment.problems
    ]
    return AnswerFinder(replace(assignment, problems=problems))


def written(finder, book):
    answers = finder.find(read_document(as_bytes(book), "a.ipynb").cells)
    del answers[ELSEWHERE]
    return {key: [cell.source for cell in cells] for key, cells in answers.items()}


def test_an_assignment_in_the_released_wording(finder):
    book = json.loads((FIXTURES / "assigned.ipynb").read_bytes())
    assert written(finder, book) == {"dqn.1": [], "dqn.2": [], "ppo.1": []}
    book["cells"][place_of(book, "Answer to dqn.1")] = text("The mark is deleted.")
    book["cells"].insert(place_of(book, "Answer to dqn.2") + 1, code("mine()"))
    book["cells"][place_of(book, "Answer to ppo.1")]["source"].append("\n\nThe last.")
    assert written(finder, book) == {
        "dqn.1": ["The mark is deleted."],
        "dqn.2": ["mine()"],
        "ppo.1": ["The last."],
    }


def test_a_copy_of_a_released_chapter(finder):
    book = json.loads((FIXTURES / "chapter.ipynb").read_bytes())
    book["cells"].insert(place_of(book, "### Exercise 2"), text("The first."))
    book["cells"][place_of(book, "### Exercise 2")]["source"].append("\n\nThe second.")
    assert written(finder, book) == {
        "dqn.1": ["The first."],
        "dqn.2": ["The second."],
        "ppo.1": [],
    }


def test_the_current_wording_will_still_be_recognised_after_it_changes():
    missing = [name for name, keys in current_wording().items() if keys - released_keys(name)]
    assert not missing, f"Run `python -m tools.record_wording`. It lacks {', '.join(missing)}."
