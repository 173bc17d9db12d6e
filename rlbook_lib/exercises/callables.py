"""What can be learned about a student's function without calling it."""

import dis
import inspect
from collections.abc import Sequence
from functools import partial
from types import CodeType

import numpy as np
from torch import nn

from rlbook_lib.exercises.exercise import Function

DEEPEST_WRAPPING = 20


def accepts(function: Function, arguments: Sequence[str]) -> bool:
    """False only if the function certainly cannot be called with this many arguments."""
    try:
        # A decorator may supply some of the arguments, so only the outer function counts.
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # many built-in functions have no signature
        return True
    try:
        signature.bind(*arguments)
    except TypeError:
        return False
    return True


def is_stub(function: Function) -> bool:
    """Whether the body is only a docstring, `pass`, `...` or `raise NotImplementedError`."""
    code = _innermost_code(function)
    if code is None or set(code.co_names) - {"NotImplementedError"}:
        return False
    instructions = list(dis.get_instructions(code))
    if any("FAST" in each.opname or "DEREF" in each.opname for each in instructions):
        return False  # it uses a variable
    constants = [each.argval for each in instructions if each.opcode in dis.hasconst]
    return all(each is None or each is ... or isinstance(each, str) for each in constants)


def _innermost_code(function: Function) -> CodeType | None:
    for _ in range(DEEPEST_WRAPPING):
        if isinstance(function, partial):
            function = function.func
        elif isinstance(function, np.vectorize):
            function = function.pyfunc
        elif isinstance(function, nn.Module):
            function = function.forward
        elif inspect.ismethod(function):
            function = function.__func__
        elif inspect.isfunction(type(function).__call__):
            function = getattr(function, "__wrapped__", type(function).__call__)
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            return function.__code__ if inspect.isfunction(function) else None
    return None
