"""Find a submission's written answers by their text, since cell metadata is often lost."""

import re
from collections.abc import Iterable
from dataclasses import replace

from rlbook_lib.course.assigning import wording
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.notebook import build_notebook
from rlbook_lib.course.grading.cells import Cell

BELONGS_TO_A_CHECK = re.compile(r"rl\.(check|add_check|preview)\(")
PLACEHOLDERS = re.compile(  # in a script, a comment is read as prose and loses its #
    f"{re.escape(wording.PLACEHOLDER)}|(# )?{re.escape(wording.CODE_PLACEHOLDER[2:])}"
)


class AnswerFinder:
    """An answer is whatever the student added between its question and the next."""

    def __init__(self, assignment: Assignment, other_ids: Iterable[str] = ()) -> None:
        self._ids = [*(problem.id for problem in assignment.written), *other_ids]
        self._headings = {
            _letters(problem.heading): problem.id for problem in assignment.written
        }
        given = ["".join(cell["source"]) for cell in build_notebook(assignment)["cells"]]
        given += [problem.statement for problem in assignment.problems]  # as in the chapter
        given += [f"{problem.kind} {problem.effort}" for problem in assignment.problems]
        self._given = {_letters(paragraph) for text in given for paragraph in _paragraphs(text)}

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
            for paragraph in _paragraphs(cell.source):
                if mark := wording.ANSWER_MARK.match(paragraph):
                    current, paragraph = answers.get(mark[1], []), paragraph[mark.end() :]
                    in_question = False
                elif self._ends_an_answer(paragraph, in_question):
                    key = self._headings.get(_letters(paragraph), "")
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
        ours = heading[1].startswith("Exercise") or _letters(paragraph) in self._given
        return ours or (in_question and not heading[1].startswith("Part"))

    def _was_given(self, paragraph: str, in_question: bool) -> bool:
        """Whether we wrote this. In an answer, a short match may be the student's result."""
        letters = _letters(paragraph)
        return letters in self._given and (in_question or len(letters) > 80)


def _paragraphs(text: str) -> list[str]:
    return [
        paragraph for paragraph in re.split(r"\n\s*\n", text.strip("\n")) if paragraph.strip()
    ]


def _letters(text: str) -> str:
    """Keep only letters and digits, which survive changes of spacing and encoding."""
    return re.sub(r"\]\(.*?\)|[^A-Za-z0-9]", "", text)
