"""Finding what is wrong with one attempt, by comparing it with the expected output."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
from torch import Tensor

from rlbook_lib.exercises.arrays import Other, as_floats, leaves
from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.exercise import Exercise, Known
from rlbook_lib.exercises.tolerances import Tolerance, Tolerances

GRADIENT_TOLERANCE = 1e-3  # as a fraction of the gradient's largest entry
GRADIENT_MARGIN = 1e-5  # for rounding errors in a gradient that is close to zero
RETURNED_NONE = "It returned None. Does every path through the function end with a `return`?"
IN_PLACE = (
    "It changed its input `{name}` in place. That loses the marks for this case even if the "
    "result is right, because the caller may still need `{name}`. Statements such as "
    "`{name} += x` and `{name}[i] = x` write into the caller's array, and so does writing to a "
    "slice of it or to another name for it. Start with `{name} = {name}.{copy}()`."
)
KEEP_THE_GRAPH = (
    "Compute the result from the inputs with PyTorch operations only. NumPy, .item(), float(), "
    ".detach() and torch.tensor(...) all disconnect a value from the computation graph."
)
USED_BELOW = "because the rest of the cell passes your function to code that needs"
NOT_FINITE = (
    "An infinite or NaN intermediate value can cause this, even in the branch of a torch.where "
    "that is not selected."
)


@dataclass(frozen=True)
class Fault:
    """`kind` has none of the student's numbers. It is None if only some values are wrong."""

    message: str
    kind: str | None = None


def find_fault(
    exercise: Exercise, trial: Known, result: Attempt, tolerances: Tolerances
) -> Fault | None:
    if result.error:
        return Fault(result.error, result.error.partition("\n")[0].partition(":")[0])
    if result.output is None:
        return Fault(RETURNED_NONE, "It returned None")
    if result.changed:
        copy = "clone" if isinstance(trial.inputs.get(result.changed), Tensor) else "copy"
        message = IN_PLACE.format(name=result.changed, copy=copy)
        return Fault(message, "It changed an input in place")
    return (
        difference(result.output, trial.answer, tolerances)
        or gradient_difference(result, trial.gradients, exercise.tolerance)
        or (_missing_tensor(result.output, trial.answer) if exercise.needs_exact_form else None)
    )


def form_advice(actual: Any, expected: Any) -> str | None:
    """For a right output that earns its marks, but that an agent could not use as it is."""
    if isinstance(expected, tuple):
        return next(filter(None, map(form_advice, actual, expected)), None)
    shape, right_shape = as_floats(actual).shape, as_floats(expected).shape
    is_foreign = any(isinstance(each, Tensor | tuple) for each in [actual, *leaves(actual)])
    if is_foreign and not isinstance(expected, Tensor):
        wanted = "a NumPy array" if right_shape else "a Python or NumPy number"
        return f"Convert the result to {wanted}, {USED_BELOW} one."
    if shape != right_shape:
        return f"Change the result's shape from {shape} to (), {USED_BELOW} a scalar."
    return None


def difference(actual: Any, expected: Any, tolerances: Tolerances) -> Fault | None:
    """Describe how the numbers in `actual` differ from `expected`, if they are not close."""
    return _difference(actual, expected, chain(tolerances, repeat(tolerances[-1])))


def gradient_difference(
    result: Attempt, expected: Mapping[str, np.ndarray | None], tolerance: float | None
) -> Fault | None:
    if not expected:
        return None
    start = "The value is right, but"
    if result.gradient_error:
        return Fault(
            f"{start} the function fails when its inputs require gradients.\n"
            f"{result.gradient_error}\n{KEEP_THE_GRAPH} Avoid in-place operations too.",
            "It fails when its inputs require gradients",
        )
    finite = [np.abs(g[np.isfinite(g)]) for g in expected.values() if g is not None]
    largest = max((each.max(initial=0) for each in finite), default=0)
    allowed = max(GRADIENT_TOLERANCE, tolerance or 0) * largest
    for name, gradient in expected.items():
        right = np.zeros(()) if gradient is None else gradient
        found = result.gradients.get(name)
        if found is None or (gradient is not None and found.shape != right.shape):
            if (np.abs(right) > allowed).any():
                message = f"{start} no gradient flows back to `{name}`. {KEEP_THE_GRAPH}"
                return Fault(message, "No gradient flows back to an input")
            continue
        right = np.broadcast_to(right, found.shape)
        close = np.abs(found - np.nan_to_num(right)) <= allowed + GRADIENT_MARGIN
        # Where the solution has no finite gradient, any gradient is accepted.
        if (wrong := np.isfinite(right) & ~close).any():
            count = sum(as_floats(leaf).size for leaf in leaves(result.output))
            summed = "" if count == 1 else "a weighted sum of "
            return Fault(
                f"{start} the gradient of {summed}the result with respect to `{name}` is "
                f"wrong. {_first_wrong_entry(wrong, found, right, digits=3)}"
                + ("" if np.isfinite(found[wrong]).all() else f" {NOT_FINITE}"),
                "The gradient is wrong",
            )
    return None


def _difference(actual: Any, expected: Any, tolerances: Iterator[Tolerance]) -> Fault | None:
    if isinstance(expected, tuple):
        if not isinstance(actual, tuple | list) or len(actual) != len(expected):
            message = f"It should return {len(expected)} values, as a tuple."
            return Fault(message, "The number of outputs is wrong")
        faults = [
            replace(fault, message=f"Output {position}: {fault.message}")
            for position, pair in enumerate(zip(actual, expected, strict=True), 1)
            if (fault := _difference(pair[0], pair[1], tolerances))
        ]
        # A wrong type or shape in any output is reported before wrong values.
        return min(faults, key=lambda fault: fault.kind is None, default=None)
    right, found = as_floats(expected), _floats_or_none(actual)
    if found is None:
        kind = actual.kind if isinstance(actual, Other) else type(actual).__name__
        wanted = "an array of numbers" if right.ndim else "a number"
        return Fault(f"It should return {wanted}, not this {kind}.", "The type is wrong")
    if right.ndim == 0 and found.size == 1:
        found = found.reshape(())
    if found.shape != right.shape:
        message = f"The shape is {found.shape}, and should be {right.shape}."
        return Fault(message, "The shape is wrong")
    with np.errstate(all="ignore"):
        close = np.isfinite(right) & (np.abs(found - right) <= next(tolerances).allowed(right))
    wrong = ~(close | (found == right) | (np.isnan(found) & np.isnan(right)))
    return Fault(_first_wrong_entry(wrong, found, right)) if wrong.any() else None


def _missing_tensor(actual: Any, expected: Any) -> Fault | None:
    """Writing PyTorch code that an agent can run is part of such an exercise."""
    if isinstance(expected, tuple):
        return next(filter(None, map(_missing_tensor, actual, expected)), None)
    if isinstance(expected, Tensor) and not isinstance(actual, Tensor):
        message = f"The numbers are right, but it must return a torch.Tensor, {USED_BELOW} one."
        return Fault(message, "The type is wrong")
    return None


def _floats_or_none(value: Any) -> np.ndarray | None:
    try:
        return as_floats(value)
    except (TypeError, ValueError):
        return None


def _first_wrong_entry(
    wrong: np.ndarray, found: np.ndarray, right: np.ndarray, digits: int = 6
) -> str:
    index = tuple(np.argwhere(wrong)[0].tolist())
    while digits < 17 and f"{found[index]:.{digits}g}" == f"{right[index]:.{digits}g}":
        digits += 1
    where = f"Entry {list(index)}" if index else "The value"
    return f"{where} is {found[index]:.{digits}g}, and should be {right[index]:.{digits}g}."
