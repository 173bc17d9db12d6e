"""A small exam, and the ways in which its students answer it."""

import json

from rlbook_lib.course.exams.exam import set_exam
from rlbook_lib.course.exams.forms import sheet_notebook
from rlbook_lib.course.exams.students import Student
from rlbook_lib.course.gradebooks.identity import Identity

SEED = 604719283
QUESTIONS = ["gae.advantages_by_hand", "q_learning.exploring_target"]


def small_exam(ids=("s001", "s002", "007"), questions=QUESTIONS, seed=SEED):
    return set_exam(questions, seed, [Student(id, "", Identity(id)) for id in ids], "quiz")


def cells_of(exam, student):
    return ["".join(c["source"]) for c in json.loads(sheet_notebook(exam, student))["cells"]]


def filled(exam, student, answers):
    """The notebook's text, with each answer typed after its label."""
    text = "\n\n".join(cells_of(exam, student))
    for label, typed in answers.items():
        text = text.replace(f"**Answer {label}:** ", f"**Answer {label}:** {typed}")
    return text
