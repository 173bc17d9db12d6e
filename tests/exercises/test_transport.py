"""An outcome that has been sent as JSON is judged exactly as `rl.check` judges the original."""

import json
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch

from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.catalogue import find_exercise
from rlbook_lib.exercises.checking import inputs_of, judge, trials, try_on
from rlbook_lib.exercises.exercise import Exercise, Known
from rlbook_lib.exercises.transport import decode_outcome, encode_outcome


def contains_itself():
    items = []
    items += [items, items]
    return items


class Unconvertible:
    def __array__(self, *arguments, **options):
        raise KeyError("\ud800" * 5000)


VECTOR, SCALAR, PAIR = np.array([1.0, 2.0]), 2.0, (np.array([1.0, 2.0]), 3)
OUTPUTS = {  # the expected answer, the output, and whether it passes
    "tensors": (VECTOR, lambda: list(torch.tensor([1.0, 2], requires_grad=True)), True),
    "numpy scalars": (VECTOR, lambda: (np.float16(1), np.int8(2)), True),
    "bfloat16": (VECTOR, lambda: torch.tensor([1, 2], dtype=torch.bfloat16), True),
    "long double": (VECTOR, lambda: np.array([1, 2], np.longdouble), True),
    "big endian": (VECTOR, lambda: np.array([1, 2], ">f4"), True),
    "objects": (VECTOR, lambda: np.array([1, Fraction(2)], object), True),
    "fractions": (VECTOR, lambda: [Fraction(1), Decimal(2)], True),
    "range": (VECTOR, lambda: range(1, 3), True),
    "real complex": (VECTOR, lambda: np.array([1, 2], complex), True),
    "complex": (VECTOR, lambda: np.array([1, 2 + 1j]), False),
    "generator": (VECTOR, lambda: (x for x in [1, 2]), False),
    "dict": (VECTOR, lambda: {1: 1, 2: 2}, False),
    "set": (VECTOR, lambda: {1, 2}, False),
    "digits": (VECTOR, lambda: ["1", "2"], False),
    "array of digits": (VECTOR, lambda: np.array(["1", "2"]), False),
    "ragged": (VECTOR, lambda: [1, [2, 3]], False),
    "with None": (VECTOR, lambda: [1, None], False),
    "not finite": (VECTOR, lambda: [np.nan, np.inf], False),
    "empty": (VECTOR, lambda: torch.zeros(0, 2), False),
    "sparse": (VECTOR, lambda: torch.tensor([1.0, 2.0]).to_sparse(), False),
    "huge": (VECTOR, lambda: np.broadcast_to(1.0, (10**5, 10**5)), False),
    "recursive": (VECTOR, contains_itself, False),
    "unconvertible": (VECTOR, Unconvertible, False),
    "fraction": (SCALAR, lambda: Fraction(4, 2), True),
    "one entry": (SCALAR, lambda: torch.tensor([2]), True),
    "digit": (SCALAR, lambda: "2", False),
    "bytes": (SCALAR, lambda: b"2", False),
    "long text": (SCALAR, lambda: "\ud800" * 5000, False),
    "huge integer": (SCALAR, lambda: 10**5000, False),
    "class": (SCALAR, lambda: np.ndarray, False),
    "named tuple": (PAIR, lambda: namedtuple("Pair", "a b")([1, 2], np.uint64(3)), True),
    "torch's tuple": ((2, 1), lambda: torch.tensor([1, 2]).max(0), True),
    "too few": (PAIR, lambda: (VECTOR,), False),
}


def judged_before_and_after_sending(exercise, function):
    cases = trials(exercise, 0)
    outcome = try_on(exercise, function, inputs_of(cases))
    text = json.dumps(encode_outcome(outcome), ensure_ascii=False).encode()
    received = decode_outcome(json.loads(text), len(inputs_of(cases)))
    return judge(exercise, cases, outcome), judge(exercise, cases, received)


@pytest.mark.parametrize(("answer", "function", "passes"), OUTPUTS.values(), ids=OUTPUTS)
def test_every_kind_of_output_gets_the_same_report(answer, function, passes):
    exercise = Exercise("own.constant", lambda: answer, [Known({}, answer)], {}, ())
    before, after = judged_before_and_after_sending(exercise, function)
    assert before == after
    assert (after.passed, after.attempted) == (passes, True)


@pytest.mark.parametrize(
    "function",
    [
        lambda q, a, data, w: print("x\n" * 50) or -w * q.mean() / q.abs().mean(),
        lambda q, a, data, w: -w * q.mean() / q.abs().mean() + ((a - data) ** 2).mean(),
        lambda q, a, data, w: -w * q.mean() / abs(q.numpy()).mean() + ((a - data) ** 2).mean(),
        lambda q, a, data, w: q.add_(1),
        lambda q, a, data, w: ...,
        lambda q: q,
    ],
)
def test_gradients_prints_and_refusals_get_the_same_report(function):
    before, after = judged_before_and_after_sending(find_exercise("td3.cloning_loss"), function)
    assert before == after
    assert not after.passed


(VALID,) = encode_outcome([Attempt(VECTOR)])
ARRAY = VALID["output"]


@pytest.mark.parametrize(
    "data",
    [
        None,
        {},
        [],
        [VALID, VALID],
        [3],
        [{}],
        [VALID | {"error": ["text"]}],
        [VALID | {"gradients": [1]}],
        [VALID | {"gradients": {"x": "1"}}],
        [VALID | {"output": {"list": 1}}],
        *([VALID | {"output": ARRAY | {"dtype": d}}] for d in ("O", "what", "f8,(", "U9")),
        [VALID | {"output": ARRAY | {"shape": [10**30]}}],
        [VALID | {"output": ARRAY | {"array": [10**400, {}]}}],
        [VALID | {"output": {"tensor": [1], "dtype": "longdouble", "shape": [1, 2]}}],
    ],
)
def test_malformed_data_raises_value_error(data):
    with pytest.raises(ValueError):
        decode_outcome(data, 1)


def test_long_strings_are_shortened():
    long = "x" * 100_000
    fields = dict.fromkeys(["output", "error", "changed", "printed", "gradient_error"], long)
    assert len(repr(decode_outcome([VALID | fields], 1))) < 5000
    assert len(decode_outcome(long, 1)) < 500
