"""Putting a reader's function in place of one of the library's, for one agent only."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor

from rlbook_lib._messages import suggest

Equation = Callable[..., Any]


def choose_equations(
    agent_name: str, defaults: Sequence[Equation], replacements: Mapping[str, Equation]
) -> SimpleNamespace:
    if not isinstance(replacements, Mapping):
        raise TypeError("equations must map names to functions: {'td_target': my_td_target}.")
    chosen = {equation.__name__: equation for equation in defaults}
    for name, function in replacements.items():
        if name not in chosen:
            raise ValueError(f"{agent_name} uses no equation {name!r}. {suggest(name, chosen)}")
        _require_same_arguments(name, function, chosen[name])
        chosen[name] = _Replacement(function, chosen[name])
    return SimpleNamespace(**chosen)


class _Replacement:
    """Checks the type and shape of the first result, or a wrong one would fail later."""

    def __init__(self, function: Equation, original: Equation) -> None:
        self._function, self._original, self._checked = function, original, False

    def __call__(self, *arguments: Any) -> Any:
        result = self._function(*arguments)
        if not self._checked:
            name = self._original.__name__
            if result is None:
                raise TypeError(f"Your {name} returned nothing. Give it a `return`.")
            expected = self._original(*arguments)
            ours, theirs = _form(expected), _form(result)
            if theirs != ours:
                raise TypeError(f"Your {name} must return {ours}, and it returned {theirs}.")
            if getattr(expected, "requires_grad", False) and not result.requires_grad:
                raise TypeError(
                    f"Your {name} must pass gradients back. Keep to torch's functions, with no "
                    ".item() or .numpy(), and detach only what is to be held fixed."
                )
            self._checked = True
        return np.asarray(result) if isinstance(result, list) else result


def _form(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_form, value))})"
    kind = "a tensor" if isinstance(value, Tensor) else "an array"
    return f"{kind} of shape {tuple(np.shape(value))}"


def _require_same_arguments(name: str, function: Equation, original: Equation) -> None:
    if not callable(function):
        raise TypeError(f"equations[{name!r}] must be a function, not {function!r}.")
    parameters = inspect.signature(original).parameters.values()
    arguments = [each.name for each in parameters if each.default is each.empty]
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise TypeError(f"Your {name} must take ({', '.join(arguments)}).") from None
    except ValueError:
        pass  # a built-in function, which has no signature to check
