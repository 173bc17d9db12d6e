"""Calling a student's function once, and comparing its output with the expected output."""

import copy
import sys
import threading
import traceback
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

import numpy as np
import torch

from rlbook_lib.exercises.arrays import Other
from rlbook_lib.exercises.exercise import Function, Inputs


@dataclass(frozen=True)
class Attempt:
    output: Any = None
    error: str | None = None
    blank: bool = False  # it raised NotImplementedError, or returned nothing
    changed: str | None = None  # the name of an input that it modified in place
    borrowed: bool = False  # it called the library code that it was meant to reimplement


def attempt(
    function: Function,
    inputs: Inputs,
    off_limits: Collection[CodeType] = (),
    run: Function | None = None,
) -> Attempt:
    """Call `function` on a copy of `inputs`, and record whether it runs `off_limits` code.

    If `run` is given, `run(function, *inputs)` is called instead. The projects use this,
    because their functions take an environment that is built from the inputs.
    """
    copies = copy.deepcopy(inputs)
    # Compare by identity: a student who writes the same lines gets an equal code object.
    forbidden_ids, borrowed = set(map(id, off_limits)), []

    def record_call(frame: FrameType, event: str, argument: Any) -> None:
        if id(frame.f_code) in forbidden_ids:
            borrowed.append(True)

    profiler = sys.getprofile()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # one NaN would otherwise warn on every trial
        sys.setprofile(record_call)
        threading.setprofile(record_call)
        try:
            output = run(function, *copies.values()) if run else function(*copies.values())
            profiler_replaced = sys.getprofile() is not record_call
        except NotImplementedError:
            return Attempt(blank=True)
        except (Exception, SystemExit) as error:
            return Attempt(error=_describe(error, function))
        finally:
            sys.setprofile(profiler if callable(profiler) else None)
            threading.setprofile(None)

    mutable = (name for name, value in inputs.items() if not isinstance(value, str))
    changed = (name for name in mutable if difference(copies[name], inputs[name]))
    return Attempt(
        output,
        blank=output is None or output is ...,
        changed=next(changed, None),
        borrowed=bool(borrowed) or profiler_replaced,
    )


def difference(actual: Any, expected: Any, tolerance: float = 1e-5) -> str | None:
    """Describe how `actual` differs from `expected`, or return None if they are close."""
    if isinstance(expected, tuple):
        if not isinstance(actual, tuple | list) or len(actual) != len(expected):
            return f"It should return {len(expected)} values, as a tuple."
        for position, pair in enumerate(zip(actual, expected, strict=True), 1):
            if problem := difference(pair[0], pair[1], tolerance):
                return f"Output {position}: {problem}"
        return None
    if isinstance(expected, torch.Tensor) and not isinstance(actual, torch.Tensor):
        return f"It should return a torch.Tensor, not {type(actual).__name__}."
    if isinstance(actual, torch.Tensor) and not isinstance(expected, torch.Tensor):
        return "It should return a NumPy array, not a torch.Tensor."
    try:
        expected_array, actual_array = _as_floats(expected), _as_floats(actual)
    except (TypeError, ValueError, RuntimeError):
        kind = actual.kind if isinstance(actual, Other) else type(actual).__name__
        return f"It should return an array of numbers, not this {kind}."
    if actual_array.shape != expected_array.shape:
        return f"The shape is {actual_array.shape}, and should be {expected_array.shape}."
    wrong = ~np.isclose(actual_array, expected_array, rtol=1e-4, atol=tolerance, equal_nan=True)
    if not wrong.any():
        return None
    index = tuple(np.argwhere(wrong)[0].tolist())
    where = f"Entry {list(index)}" if index else "The value"
    return f"{where} is {actual_array[index]:.6g}, and should be {expected_array[index]:.6g}."


def _as_floats(value: Any) -> np.ndarray:
    return np.asarray(
        value.numpy(force=True) if isinstance(value, torch.Tensor) else value, float
    )


def _describe(error: BaseException, function: Function) -> str:
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if frame.filename == file and frame.line]
    location = f"\n  at: {lines[-1]}" if lines else ""
    if "ambiguous" in str(error):  # NumPy's own advice, any() or all(), is wrong here
        location += "\n`if` does not work elementwise. Use np.where or torch.where."
    return f"It raised {type(error).__name__}: {error}{location}"
