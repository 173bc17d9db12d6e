"""Tolerances and gradients, through the cell that an instructor's exercise gives a student."""

import json

import numpy as np
import pytest
import torch

import rlbook_lib as rl
from rlbook_lib.course.assigning.own import examples_cell, read_own
from rlbook_lib.exercises.catalogue import ADDED
from rlbook_lib.exercises.checking import inputs_of, judge, trials, try_on

TEMPLATE = '''"""A title

A question.
"""
import numpy as np
import torch
def solution(x):
    return {formula}
CASES = {{"drawn": lambda rng: {{"x": {draw}}}}}
EXAMPLE = CASES["drawn"](np.random.default_rng(0))
KNOWN = [(EXAMPLE, solution(**EXAMPLE))]
'''
UNIT = "rng.uniform(0.5, 1, 4)"


@pytest.fixture(autouse=True)
def forget_the_added_check():
    yield
    ADDED.pop("own.task", None)


def own(formula, draw=UNIT, extra=""):
    return read_own("task", TEMPLATE.format(formula=formula, draw=draw) + extra, 1)


def verdicts(task, function, seeds=range(5)):
    """Whether it passes the student's check, and the grader's with several seeds."""
    exec(examples_cell(task.exercise), {"rl": rl})
    found = {rl.check("own.task", function).passed}
    for seed in seeds:
        cases = trials(task.exercise, seed)
        del cases["known answers"]
        outcome = try_on(task.exercise, function, inputs_of(cases))
        found.add(judge(task.exercise, cases, outcome).passed)
    return found


def single(x):
    return x.astype(np.float32)


SCALES = {  # the solution, its inputs, a right answer and a wrong one
    "an off-by-one near 1e-4": (
        "2.5e-4 * (1 - x / 1000)",
        "rng.integers(0, 1001, 4)",
        lambda x: 2.5e-4 - single(x) * 2.5e-7,
        lambda x: 2.5e-4 * (1 - (x + 1) / 1000),
    ),
    "tiny": ("1e-12 * x", UNIT, lambda x: single(x) / 1e12, lambda x: 0 * x),
    "large terms that cancel": (
        "x - x.mean()",
        "1e4 * rng.integers(1, 4, 3) + 0.1",
        lambda x: single(x) - (single(x) / 3).sum(),
        lambda x: x - x.mean() + 1,
    ),
    "small answers from terms near 1": (
        "np.exp(x) - 1 - x",
        "rng.uniform(-0.03, 0.03, 4)",
        lambda x: np.exp(single(x)) - (1 + single(x)),
        lambda x: x**2 / 2 + 1e-5,
    ),
    "zero apart from rounding": (
        "(x - x.mean()).sum()",
        UNIT,
        lambda x: single(x).sum() - 4 * single(x).mean(),
        lambda x: 1e-3,
    ),
    "all zero": (
        "np.zeros(4)",
        UNIT,
        lambda x: np.log(np.exp(single(x))) - x,
        lambda x: x / 1000,
    ),
    "large and small entries": (
        "x * [1e6, 1e6, 1e-3, 1e-3]",
        UNIT,
        lambda x: single(x) / single(np.array([1e-6, 1e-6, 1e3, 1e3])),
        lambda x: x * [1e6, 1e6, 1e-3, 0],
    ),
    "a large output and a small one": (
        "100 * x, 1e-7 * x",
        UNIT,
        lambda x: (100 * single(x), 1e-7 * single(x)),
        lambda x: (100 * x, 1.01e-7 * x),
    ),
}


@pytest.mark.parametrize(("formula", "draw", "right", "wrong"), SCALES.values(), ids=SCALES)
def test_the_tolerance_scales_with_the_answers(formula, draw, right, wrong):
    task = own(formula, draw)
    assert verdicts(task, right) == {True}
    assert verdicts(task, wrong, seeds=[1]) == {False}


@pytest.mark.parametrize(
    ("extra", "error", "passes"),
    [
        ("", 5e-5, True),
        ("", 5e-3, False),
        ("TOLERANCE = 0.01", 5e-3, True),
        ("TOLERANCE = 0.01", 5e-2, False),
        ("TOLERANCE = 1e-9", 1e-7, False),
    ],
)
def test_an_instructors_tolerance_reaches_the_student_and_the_grader(extra, error, passes):
    assert verdicts(own("2 * x", extra=extra), lambda x: 2 * x * (1 + error), [1]) == {passes}


def test_a_tolerance_can_be_given_to_any_check():
    def rough(q):
        return 1.005 * q.amin(0).amax(1)

    assert not rl.check("double_dqn.maxmin_value", rough)
    assert rl.check("double_dqn.maxmin_value", rough, tolerance=0.01)


def test_an_instructors_gradients_reach_the_student_and_the_grader():
    task = own("x.square().sum()", f"torch.tensor({UNIT})", 'GRADIENTS = ["x"]')
    assert "gradient with respect to `x`" in task.problem.statement
    assert verdicts(task, lambda x: x @ x, [1]) == {True}
    assert verdicts(task, lambda x: x @ x.detach(), [1]) == {False}
    assert verdicts(task, lambda x: torch.tensor((x @ x).item()), [1]) == {False}


def test_a_small_change_to_an_input_is_noticed():
    def overwrites(x):
        x *= 2
        return x

    assert verdicts(own("2 * x", f"1e-8 * {UNIT}"), overwrites, []) == {False}


@pytest.mark.parametrize(
    ("formula", "draw", "extra", "message"),
    [
        ("x", UNIT, "TOLERANCE = -1", "TOLERANCE"),
        ("x", UNIT, "TOLERANCE = 'loose'", "TOLERANCE"),
        ("x", UNIT, "GRADIENTS = 'x'", "list of names"),
        ("x", UNIT, "GRADIENTS = ['y']", "list of names"),
        ("x", UNIT, "GRADIENTS = ['x']", "must be a tensor of floats"),
        ("x.detach()", f"torch.tensor({UNIT})", "GRADIENTS = ['x']", "No gradient flows"),
        ("{'x': x}", UNIT, "", "must be numbers"),
    ],
)
def test_a_bad_setting_is_explained(formula, draw, extra, message):
    with pytest.raises(ValueError, match=message):
        own(formula, draw, extra)


def test_a_released_add_check_call_still_works():
    examples = {"known answers": [[{"x": 1}, 2]], "drawn": [[{"x": 2e-6}, 4e-6]]}
    rl.add_check("own.task", json.dumps(examples))
    assert rl.check("own.task", lambda x: 2 * x)
    assert rl.check("own.task", lambda x: round(2 * x)).score == 0.5
