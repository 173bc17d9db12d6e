"""Finding a submission's written answers by their text, since cell metadata is often lost."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from rlbook_lib.course.assigning import wording
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.notebook import build_notebook
from rlbook_lib.course.assigning.own import OWN
from rlbook_lib.course.cells import Cell
from rlbook_lib.course.grading.released_wording import (
    every_released_key,
    letters,
    paragraph_key,
    paragraphs,
    released_keys,
)
from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS

ELSEWHERE = ""  # the key of the student's text that is under no written question
BELONGS_TO_A_CHECK = re.compile(r"rl\.(check|add_check|preview)\(")
PLACEHOLDERS = re.compile(  # in a script, a comment is read as prose and loses its #
    f"{re.escape(wording.PLACEHOLDER)}|(# )?{re.escape(wording.CODE_PLACEHOLDER[2:])}"
)
OTHER_SCRIPT = re.compile(r"[^\W\x00-\x7f]{3}")  # which `paragraph_key` does not see
# These differ from one assignment to the next, so no list of released paragraphs has them.
GENERATED = re.compile(
    r"# (Assignment|Solutions): .*$|\| Id \| Exercise \| Marked by"
    r"|\*\w+ · .*(points?|minutes)\*$"
)


class AnswerFinder:
    """An answer is whatever the student added between its question and the next.

    No paragraph of the student's is dropped. What cannot be placed is filed under ELSEWHERE.
    """

    def __init__(self, assignment: Assignment, other_ids: Iterable[str] = ()) -> None:
        self._ids = [*(problem.id for problem in assignment.written), *other_ids]
        # The student may have an earlier wording of a question than the chapter has now.
        self._headings = {key: p.id for p in assignment.written for key in released_keys(p.id)}
        self._headings |= {paragraph_key(p.heading): p.id for p in assignment.written}
        given = ["".join(cell["source"]) for cell in build_notebook(assignment)["cells"]]
        for chapter in {problem.chapter for problem in assignment.problems} - {OWN}:
            given += read_chapter(chapter).prose  # a student may submit a copy of the chapter
            given += read_chapter(chapter).code
        self._given_code = {text.strip() for text in given}
        self._given = {paragraph_key(each) for text in given for each in paragraphs(text)}
        self._given |= every_released_key()

    def find(self, cells: Iterable[Cell]) -> dict[str, list[Cell]]:
        answers: dict[str, list[Cell]] = {key: [] for key in [*self._ids, ELSEWHERE]}
        key, in_answer = ELSEWHERE, False
        pieces = [*self._pieces(cells), (Cell("", is_code=False), False)]
        for (piece, in_given_cell), (following, _) in pairwise(pieces):
            text = piece.source
            if not piece.is_code and (mark := self._mark(text)):
                key, in_answer = mark[1] if mark[1] in answers else ELSEWHERE, True
                text = text[mark.end() :] if key else text
            elif not piece.is_code and self._starts_a_section(
                text, following.source, in_answer
            ):
                key, in_answer = self._headings.get(paragraph_key(text), ELSEWHERE), False
                continue
            text = PLACEHOLDERS.sub("", text).strip("\n")
            if piece.is_code:
                is_ours = not (in_answer and key) and bool(BELONGS_TO_A_CHECK.search(text))
                if not key:  # a helper is part of no written answer, but a result may be
                    has_output = piece.printed or piece.images
                    is_ours |= not has_output or text.strip() in self._given_code
            else:  # in an answer, a paragraph of ours may be the student's result or quotation
                is_ours = self._was_given(text) and (in_given_cell or not (in_answer and key))
            if piece.images and not piece.is_code:
                answers[key].append(piece)
            elif text.strip() and not is_ours:
                answers[key].append(replace(piece, source=text))
        return answers

    def _pieces(self, cells: Iterable[Cell]) -> Iterator[tuple[Cell, bool]]:
        """Each code cell, paragraph and set of pictures, and whether its whole cell is ours."""
        for cell in cells:
            if cell.is_code:
                yield cell, False
                continue
            texts = paragraphs(cell.source)
            is_given = len(letters(cell.source)) > 80 and all(map(self._was_given, texts))
            yield from ((Cell(text, is_code=False), is_given) for text in texts)
            if cell.images:
                yield Cell("", is_code=False, images=cell.images), False

    def _mark(self, paragraph: str) -> re.Match[str] | None:
        """A student's own "Answer to 1.a" is not one of our marks."""
        mark = wording.ANSWER_MARK.match(paragraph)
        if not mark or re.match(r"Answer to \w+\.\w+ +[a-z]", paragraph):  # a sentence
            return None
        if mark[1] in self._ids:
            return mark
        is_exactly_ours = paragraph.startswith(f"**Answer to {mark[1]}**")
        chapter, _, name = mark[1].partition(".")
        is_an_id = chapter == OWN or (chapter in (*CHAPTERS, *PROJECTS) and name.isdecimal())
        return mark if is_exactly_ours and is_an_id else None

    def _starts_a_section(self, paragraph: str, following: str, in_answer: bool) -> bool:
        """Whether this heading is ours. A student's own "Exercise 1" or "Summary" is not."""
        if "\n" in paragraph:
            return False
        if wording.LAST_SECTION.match(paragraph):
            return following.startswith("1. Save")
        if not (heading := wording.NEXT_SECTION.match(paragraph)):
            return False
        if heading[1].startswith("Exercise"):
            return self._was_given(paragraph) or bool(GENERATED.match(following))
        if heading[1].startswith("Part"):
            return self._was_given(paragraph)
        return following.startswith("- ") and (self._was_given(following) or not in_answer)

    def _was_given(self, paragraph: str) -> bool:
        if not letters(paragraph) or OTHER_SCRIPT.search(paragraph):
            return False
        return paragraph_key(paragraph) in self._given or bool(GENERATED.match(paragraph))
