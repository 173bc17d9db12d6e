"""Submissions as students send them. These run in this process, so that there can be many."""

import json
import random
import textwrap

import jupytext
import nbconvert
import nbformat
import pytest

import rlbook_lib as rl
from rlbook_lib.course.assigning.assignment import choose
from rlbook_lib.course.grading.answers import AnswerFinder
from rlbook_lib.course.cells import Unreadable, read_document
from rlbook_lib.course.grading.program import read_program
from rlbook_lib.course.grading.student_code import find_function
from rlbook_lib.exercises.catalogue import CHAPTERS
from tests.course.submissions import TARGET, as_bytes, code, notebook, place_of, text

WRONG = "def my_td_target(reward, next_value, terminated, discount):\n    return reward\n"
STUB = WRONG.replace("return reward", '"""Write it."""\n    raise NotImplementedError')
USES_HELPER = WRONG.replace(
    "return reward", "return reward + discount * later(next_value, terminated)"
)
HELPER = "def later(value, terminated):\n    return value.where(~terminated, ZERO)"
USES_MAX = TARGET.replace("return", "return max(0, 1) *")
ALARM = "open('it ran', 'w')"
CHECK = 'rl.check("dqn.td_target", my_td_target)'
HELPED = ["ZERO = 0.0", HELPER, f"{USES_HELPER}\n{CHECK}"]


@pytest.fixture(autouse=True)
def nothing_unrelated_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert list(tmp_path.iterdir()) == []


def found(content, name="a.ipynb"):
    program = read_program(read_document(as_bytes(content), name).code)
    return find_function(program, "dqn.td_target", "my_td_target")


def passes(content, name="a.ipynb"):
    return rl.check("dqn.td_target", found(content, name).function).passed


CELLS = {
    "a constant reused": [*HELPED, "ZERO = 1", f"for ZERO in [1, 2]:\n    {ALARM}"],
    "a helper reused": [*HELPED, "def later(x):\n    return x"],
    "a helper fixed, and checked again": ["ZERO = 1.0", *HELPED[1:], "ZERO = 0.0", CHECK],
    "a builtin reused": [USES_MAX, "max = 500"],
    "a star import below": [
        TARGET.replace("return", "return max(0, 1) *"),
        "from numpy import *",
    ],
    "its own name reused": [TARGET, "my_td_target = my_td_target(1, 2, 3, 4)", CHECK],
    "ours imported below": [
        TARGET,
        "from rlbook_lib.equations import td_target as my_td_target",
    ],
    "a sweep": [*HELPED, f"for ZERO in [1]:\n    {ALARM}\n    my_td_target()", CHECK],
    "an endless decay": ["ZERO = 0.0", f"while {ALARM}:\n    ZERO *= 0.9", *HELPED[1:]],
    "a line that failed": ["ZERO = 0.0", "ZERO = undefined", *HELPED[1:]],
    "a decorator that failed": [TARGET, f"@numba.njit\n{WRONG}"],
    "checked in a block": ["try:\n" + textwrap.indent(TARGET + CHECK, "  ") + "\nexcept: pass"],
    "an indented cell": [textwrap.indent(TARGET, "  ")],
    "a timed line": ["%time ZERO = 0.0", *HELPED[1:]],
    "another stub below": [TARGET, STUB.replace("Error", "Error()")],
    "renamed, by keyword": [
        WRONG.replace("return reward", "pass"),
        TARGET.replace("my_td", "other"),
        'rl.check("dqn.td_target", function=other_target)',
    ],
    "twice": [WRONG, TARGET],
    "the stub left below": [TARGET, STUB],
    "renamed": [
        STUB,
        TARGET.replace("my_td", "other"),
        'rl.check("dqn.td_target", other_target)',
    ],
    "another tried later": [TARGET, "f = print", 'rl.check("dqn.td_target", f)'],
    "errors": [f"{ALARM}\n1 / 0", TARGET, "def f(:\n  pass", "x = (1,\n", "  y = 1", "'''"],
    "an error in the same cell": [f"print('a'\n\n{TARGET}\nfor x in y\n    pass"],
    "an empty body above": [f"def f():\n\n{TARGET}"],
    "a loop": [f"{ALARM}\nwhile True:\n    torch.zeros(1)\n    reward = 1", TARGET],
    "magics": [
        f"!pip install x\n%cd y\nz = !ls\nif 1:\n    !ls\nmax?\npip install a\n{TARGET}"
    ],
    "a timed cell": [f"%%time\n{TARGET}"],
    "a shell cell": [TARGET, f"%%writefile a.py\n{WRONG}"],
    "colab": [
        f"from google.colab import drive\ndrive.mount('x')\nimport absent, torch\n{TARGET}"
    ],
    "helpers": ["ZERO = 0.0", HELPER, USES_HELPER],
    "helpers in reverse": [
        USES_HELPER,
        HELPER,
        "ZERO = T(HALF) - 0.5",
        "HALF = 0.5",
        "from torch import tensor as T",
    ],
    "a constant built up": [
        "D = {}\nD['z'] = 1.0\nD.update(z=0.0)\nZERO = D['z']",
        HELPER,
        USES_HELPER,
    ],
    "an import in a training cell": [
        f"if True:\n    from math import sin\n    {ALARM}\n    agent.learn()",
        "ZERO = sin(0)",
        HELPER,
        USES_HELPER,
    ],
    "a guarded import": [
        "try:\n    from absent import ZERO\nexcept ImportError:\n    ZERO = 0.0",
        HELPER,
        USES_HELPER,
    ],
    "a star import": ["from math import *\nZERO = sin(0)", HELPER, USES_HELPER],
    "a class": ["class K:\n    zero = 0.0\nZERO = K.zero", HELPER, USES_HELPER],
    "a name that training reuses": [
        "ZERO = 0.0",
        f"ZERO = {ALARM}.learn()",
        HELPER,
        USES_HELPER,
    ],
    "an unknown annotation": [TARGET.replace("discount)", "discount: Tensor)", 1)],
    "a lambda": ["my_td_target = lambda r, v, d, g: r + g * v * ~d"],
    "inside an if": ["if True:\n    " + TARGET.replace("\n", "\n    ")],
    "a line that starts with %": [
        TARGET.replace("next_value)\n", "next_value * (3\n    % 2))\n")
    ],
}


@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
def test_the_answer_is_found_among(cells):
    assert passes(list(map(code, cells)))


def test_the_lower_definition_counts_and_that_is_said():
    assert not passes([code(TARGET), code(WRONG)])
    assert "more than once" in found([code(TARGET), code(WRONG)]).remarks[0]


@pytest.mark.parametrize(
    ("source", "remark"),
    [
        (TARGET.replace("):", ")"), "has a syntax error"),
        ("x = 1", "no function named my_td_target"),
        ("my_td_target = 1 / 0", "raised ZeroDivisionError"),
        pytest.param("(" * 10_000, "no function", id="brackets"),
    ],
)
def test_a_missing_answer_has_a_cause(source, remark):
    result = found([code(source)])
    assert result.function is None
    assert remark in result.remarks[0]


def worked_on():
    book = notebook("dqn")
    book["cells"][place_of(book, "def my_td_target")]["source"] = f"%%time\n# café\n{TARGET}"
    book["cells"][place_of(book, "Answer to dqn.1")]["source"].append("\n\nIt is $6/5$.")
    return book


def written(content, name="a.ipynb"):
    answers = AnswerFinder(choose(["dqn"])).find(read_document(as_bytes(content), name).cells)
    return {key: [cell.source for cell in cells] for key, cells in answers.items() if cells}


def as_colab_exports(book):
    def piece(cell):
        source = "".join(cell["source"])
        if source.startswith("%%"):
            return "\n".join(f"# {line}" for line in source.split("\n"))
        return source if cell["cell_type"] == "code" else f'"""{source}\n"""'

    return "# -*- coding: utf-8 -*-\n" + "\n\n".join(map(piece, book["cells"]))


def as_node(book):
    return nbformat.reads(json.dumps(book), as_version=4)


SAVED = {
    "bom.ipynb": lambda book: as_bytes(book).decode().encode("utf-8-sig"),
    "utf16.ipynb": lambda book: as_bytes(book).decode().encode("utf-16"),
    "ansi.ipynb": lambda book: as_bytes(book).decode().encode("cp1252", "replace"),
    "crlf.ipynb": lambda book: (
        as_bytes(book).replace(b"\n", b"\r\n").replace(b'\\n"', b'\\r\\n"')
    ),
    "escaped.ipynb": lambda book: json.dumps(book, sort_keys=True, separators=(",", ":")),
    "bare.ipynb": lambda book: [
        {k: c[k] for k in ("cell_type", "source")} for c in book["cells"]
    ],
    "renamed.py": as_bytes,
    "colab.py": as_colab_exports,
    "windows.py": lambda book: as_colab_exports(book).replace("\n", "\r\n").encode("utf-8-sig"),
    "nbconvert.py": lambda book: nbconvert.PythonExporter().from_notebook_node(as_node(book))[
        0
    ],
    "jupytext.py": lambda book: jupytext.writes(as_node(book), "py:percent"),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_code_and_answers(name):
    content = SAVED[name](worked_on())
    assert passes(content, name)
    assert written(content, name) == {"dqn.1": ["It is $6/5$."]}


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_latex_in_an_export_hides_no_function(chapter):
    script = read_document(as_colab_exports(notebook(chapter)).encode(), "a.py")
    program = read_program(script.code)
    bound = {name for statement in program.statements for name in statement.binds}
    assert {problem.function for problem in choose([chapter]).checked} <= bound
    assert program.broken == {}


def test_an_unclosed_string_costs_only_its_own_cell_of_a_script():
    assert passes(f'# %%\nx = """\n# %%\n{TARGET}\n# %%\n"""Why."""', "a.py")


def test_a_students_own_headings_stay_in_their_answer():
    book = notebook("dqn")
    parts = ["### Part 1: the minimum", "Working.", "## Summary", "Done."]
    book["cells"].insert(place_of(book, "Answer to dqn.1") + 1, text("\n\n".join(parts)))
    assert written(book) == {"dqn.1": parts}


@pytest.mark.parametrize("heading", ["## Submit your work", "## Hand in"])
def test_the_last_section_ends_an_answer_under_either_of_its_names(heading):
    cells = [text("**Answer to dqn.1**"), text("Mine."), text(f"{heading}\n\n1. Save it.")]
    assert written(cells) == {"dqn.1": ["Mine."]}


@pytest.mark.parametrize("seed", range(5))
def test_cells_in_any_order(seed):
    book = worked_on()
    random.Random(seed).shuffle(book["cells"])
    assert passes(book)
    assert "It is $6/5$." in written(book)["dqn.1"]


def test_an_answer_needs_no_mark_and_may_run_over_several_cells():
    book = notebook("dqn")
    book["cells"][place_of(book, "Answer to dqn.2")] = text("# Mine\n\nOne half.")
    book["cells"][place_of(book, "### Exercise 1")]["source"].append("\n\nIn the question.")
    at = place_of(book, "# Your experiment")
    book["cells"][at:at] = [code("plot()"), text("It rises.")]
    assert written(book) == {
        "dqn.1": ["In the question."],
        "dqn.2": ["# Mine", "One half."],
        "dqn.6": ["plot()", "It rises."],
    }


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"[]", b"%PDF-1.4 \xff", b'{"cells": [1]}', b"[" * 100_000, b'{"cells": 1}'],
    ids=lambda content: ascii(content[:20]),
)
def test_what_is_no_notebook_is_unreadable(content):
    with pytest.raises(Unreadable):
        read_document(content, "a.ipynb")
