"""Find a submission's written answers by their text, since cell metadata is often lost."""

import re
from collections.abc import Iterable
from dataclasses import replace

from rlbook_lib.course.assigning import wording
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.notebook import build_notebook
from rlbook_lib.course.cells import Cell
from rlbook_lib.course.grading.released_wording import (
    letters,
    paragraph_key,
    paragraphs,
    released_keys,
)

BELONGS_TO_A_CHECK = re.compile(r"rl\.(check|add_check|preview)\(")
PLACEHOLDERS = re.compile(  # in a script, a comment is read as prose and loses its #
    f"{re.escape(wording.PLACEHOLDER)}|(# )?{re.escape(wording.CODE_PLACEHOLDER[2:])}"
)


class AnswerFinder:
    """An answer is whatever the student added between its question and the next."""

    def __init__(self, assignment: Assignment, other_ids: Iterable[str] = ()) -> None:
        self._ids = [*(problem.id for problem in assignment.written), *other_ids]
        # The student may have an earlier wording of a question than the chapter has now.
        self._headings = {key: p.id for p in assignment.written for key in released_keys(p.id)}
        self._headings |= {paragraph_key(p.heading): p.id for p in assignment.written}
        given = ["".join(cell["source"]) for cell in build_notebook(assignment)["cells"]]
        given += [problem.statement for problem in assignment.problems]  # as in the chapter
        given += [f"{problem.kind} {problem.effort}" for problem in assignment.problems]
        self._given = {paragraph_key(each) for text in given for each in paragraphs(text)}
        for problem in assignment.problems:
            self._given |= released_keys(problem.chapter)
            self._given |= released_keys(f"{problem.chapter}.{problem.number}")

    def find(self, cells: Iterable[Cell]) -> dict[str, list[Cell]]:
        answers: dict[str, list[Cell]] = {key: [] for key in self._ids}
        current: list[Cell] = []
        in_question = False
        for cell in cells:
            if cell.is_code:
                source = PLACEHOLDERS.sub("", cell.source).strip("\n")
                if source.strip() and not BELONGS_TO_A_CHECK.search(source):
                    current.append(replace(cell, source=source))
                continue
            for paragraph in paragraphs(cell.source):
                if mark := wording.ANSWER_MARK.match(paragraph):
                    current, paragraph = answers.get(mark[1], []), paragraph[mark.end() :]
                    in_question = False
                elif self._ends_an_answer(paragraph, in_question):
                    key = self._headings.get(paragraph_key(paragraph), "")
                    current, paragraph, in_question = answers.get(key, []), "", True
                paragraph = PLACEHOLDERS.sub("", paragraph).strip("\n")
                if paragraph and not self._was_given(paragraph, in_question):
                    current.append(Cell(paragraph, is_code=False))
            if cell.images:
                current.append(Cell("", is_code=False, images=cell.images))
        return answers

    def _ends_an_answer(self, paragraph: str, in_question: bool) -> bool:
        """Whether this heading is ours. A student's own "Part 1" or "Summary" is not."""
        if wording.LAST_SECTION.match(paragraph):
            return True
        if not (heading := wording.NEXT_SECTION.match(paragraph)):
            return False
        ours = heading[1].startswith("Exercise") or paragraph_key(paragraph) in self._given
        return ours or (in_question and not heading[1].startswith("Part"))

    def _was_given(self, paragraph: str, in_question: bool) -> bool:
        """Whether we wrote this. In an answer, a short match may be the student's result."""
        is_long = len(letters(paragraph)) > 80
        return paragraph_key(paragraph) in self._given and (in_question or is_long)
