"""Making submissions, and running the commands on them."""

import csv
import json
import re

from rlbook_lib.cli import main
from rlbook_lib.course.assigning.assignment import choose
from rlbook_lib.course.assigning.notebook import build_notebook
from rlbook_lib.course.cells import read_document
from rlbook_lib.course.grading.answers import AnswerFinder
from tools.project import ROOT

APPENDIX = (ROOT / "book/appendices/teaching.md").read_text("utf-8")
SHRINK = re.search(r"```python\n(.*?)```", APPENDIX, re.S)[1]  # its own example
TARGET = """\
def my_td_target(reward, next_value, terminated, discount):
    return torch.where(terminated, reward, reward + discount * next_value)
"""


def notebook(*wanted, solved=False):
    return build_notebook(choose(wanted), solved)


def code(source):
    return {"cell_type": "code", "source": source}


def text(source):
    return {"cell_type": "markdown", "source": source}


def place_of(book, words):
    (place,) = [n for n, cell in enumerate(book["cells"]) if words in "".join(cell["source"])]
    return place


def as_bytes(content):
    if isinstance(content, list):
        content = {"cells": content}
    if isinstance(content, dict):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    return content.encode() if isinstance(content, str) else content


def written(content, name="a.ipynb"):
    """The text of each written answer to the chapter `dqn` that is not empty."""
    answers = AnswerFinder(choose(["dqn"])).find(read_document(as_bytes(content), name).cells)
    return {key: [cell.source for cell in cells] for key, cells in answers.items() if cells}


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def rlbook(*arguments):
    return main(list(map(str, arguments)))


def read_csv(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def grade(source, *options):
    """The rows by student. The grader's files go beside `source`."""
    grades = source.parent / "grades.csv"
    assert rlbook("grade", source, "--csv", grades, *options) == 0
    return {row["student"]: row for row in read_csv(grades)}
