"""The instructions and headings that the printed paper and the notebook share."""

from rlbook_lib.course.exams.problem import Problem

PRECISION = (
    "Give each answer as one number: a fraction, or a decimal that is correct to three "
    "decimal places. Keep at least four decimal places in your working. A calculator with "
    "logarithms is all that you need. The parts of a question are worth the same."
)
ON_PAPER = "Write each answer in its box."
IN_A_NOTEBOOK = (
    "Type each answer after its label, by double-clicking the cell that holds the label. Only "
    "that number is marked, so keep your working in the cell that is provided for it. Leave "
    "the labels, the questions and the two lines above as they are. There is no code to run. "
    "When you have finished, save this notebook, and submit it as an `.ipynb` file."
)


def points(value: float) -> str:
    return f"{value:g} point{'' if value == 1 else 's'}"


def heading(index: int, question: Problem) -> str:
    return f"Question {index + 1}. {question.title} ({points(question.points)})"
