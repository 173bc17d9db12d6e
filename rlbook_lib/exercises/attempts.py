"""Calling a student's function on one input, and recording what it did."""

import copy
import sys
import threading
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import CodeType, FrameType
from typing import Any

from rlbook_lib.exercises.arrays import Other, encode, snapshot
from rlbook_lib.exercises.callables import is_stub
from rlbook_lib.exercises.errors import describe
from rlbook_lib.exercises.exercise import Function, Inputs
from rlbook_lib.exercises.gradients import Gradients, differentiate
from rlbook_lib.exercises.printing import Printed, capture_prints


@dataclass(frozen=True)
class Attempt:
    output: Any = None
    error: str | None = None
    blank: bool = False  # the function is an unfilled stub
    changed: str | None = None  # the name of an input that it modified in place
    borrowed: bool = False  # it called the library code that it was meant to reimplement
    printed: str = ""  # the start of what it printed
    gradients: Gradients = field(default_factory=dict)
    gradient_error: str | None = None  # raised only when its inputs required gradients


Outcome = list[Attempt] | str  # one attempt for each trial, or the reason that none was made


def attempt(
    function: Function,
    inputs: Inputs,
    off_limits: Collection[CodeType] = (),
    run: Function | None = None,
    gradients: Sequence[str] = (),
) -> Attempt:
    """Call `function` on a copy of `inputs`, and record whether it runs `off_limits` code.

    If `run` is given, `run(function, *inputs)` is called instead. The projects use this,
    because their functions take an environment that is built from the inputs. If `gradients`
    names some inputs, the function is called a second time, to differentiate it.
    """
    call = (lambda *values: run(function, *values)) if run else function
    with capture_prints() as printed, _watching(off_limits, printed) as borrowed:
        result = evaluate(call, inputs)
        excerpt = printed.excerpt
        if gradients and result.output is not None:
            result = with_gradients(result, call, inputs, gradients)
    if (result.output is None or isinstance(result.output, Other)) and is_stub(function):
        return Attempt(blank=True)
    return replace(result, printed=excerpt, borrowed=any(borrowed) and not result.error)


def evaluate(function: Function, inputs: Inputs) -> Attempt:
    """Call `function` on a copy of `inputs`, without watching what it calls or prints."""
    copies = copy.deepcopy(inputs)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one NaN would otherwise warn on every trial
            output = snapshot(function(*copies.values()))
            # As text, NaN is equal to itself.
            changed = [n for n in inputs if repr(encode(copies[n])) != repr(encode(inputs[n]))]
    except (Exception, SystemExit) as error:
        return Attempt(error=describe(error))
    return Attempt(output, changed=changed[0] if changed else None)


def with_gradients(
    result: Attempt, function: Function, inputs: Inputs, names: Sequence[str]
) -> Attempt:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return replace(result, gradients=differentiate(function, inputs, names))
    except (Exception, SystemExit) as error:
        return replace(result, gradient_error=describe(error))


@contextmanager
def _watching(off_limits: Collection[CodeType], printed: Printed) -> Iterator[list[bool]]:
    """Yield a list that will contain True if `off_limits` code ran, or may have run unseen."""
    # Compare by identity: a student who writes the same lines gets an equal code object.
    forbidden_ids, borrowed = set(map(id, off_limits)), [False]
    names = {"set_trace", *(code.co_name for code in off_limits)}

    def record_call(frame: FrameType, event: str, argument: Any) -> None:
        # This runs millions of times while a project trains, so the cheapest tests come first.
        if event != "call" or (code := frame.f_code).co_name not in names:
            return
        if id(code) in forbidden_ids:
            borrowed[0] = True
        elif code.co_name == "set_trace":
            printed.capturing = False  # the student needs to see the debugger's prompt

    profiler, thread_profiler = sys.getprofile(), threading.getprofile()
    try:
        threading.setprofile(record_call)
        sys.setprofile(record_call)
        yield borrowed
        borrowed.append(sys.getprofile() is not record_call)
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
        threading.setprofile(thread_profiler)
