"""How far an output may be from the expected output.

An entry passes if its error is at most `relative` times the expected value, plus an absolute
margin. The margin is needed because terms that cancel leave a rounding error in an entry that
should be zero. It scales with the answers of the same case, so that it cannot hide an error in
answers that are all small.
"""

import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rlbook_lib.exercises.arrays import as_floats
from rlbook_lib.exercises.exercise import KNOWN_CASE, Exercise, Function, Inputs, Known

RELATIVE = 1e-4
MARGIN = 0.1  # the absolute margin, as a fraction of the relative error at the answers' size
ROUNDING_ERRORS = 10  # another formula may have this many times the solution's rounding error
CANCELLED = (
    1e-6  # float32 has a larger relative error than this only where terms have cancelled
)


@dataclass(frozen=True)
class Tolerance:
    relative: float = RELATIVE
    absolute: float = 0
    least: float = 0  # the allowed error is never less than this

    def allowed(self, expected: np.ndarray) -> np.ndarray:
        return np.maximum(self.relative * np.abs(expected) + self.absolute, self.least)


Tolerances = Sequence[Tolerance]  # one for each of a function's outputs


def outputs(answer: Any) -> list[np.ndarray]:
    """A tuple is several outputs, and anything else is one."""
    if isinstance(answer, tuple):
        return [output for each in answer for output in outputs(each)]
    return [as_floats(answer)]


def case_tolerances(
    exercise: Exercise, cases: Mapping[str, Sequence[Known]]
) -> dict[str, Tolerances]:
    if exercise.probing:  # a learned value has an error of its own, however small it should be
        chosen = exercise.tolerance
        default = Tolerance(least=exercise.probing.tolerance)
        tolerance = default if chosen is None else Tolerance(chosen, least=chosen)
        return {name: [tolerance] * len(outputs(cases[name][0].answer)) for name in cases}
    relative = RELATIVE if exercise.tolerance is None else exercise.tolerance
    # The grader leaves out the known answers, so they must not affect the other cases.
    generated = [trial for name in cases if name != KNOWN_CASE for trial in cases[name]]
    count = max(len(outputs(trial.answer)) for group in cases.values() for trial in group)
    overall = [
        min(_sizes(generated, position).max(initial=0) or 1, 1) for position in range(count)
    ]
    return {
        name: [_tolerance(group, k, relative, overall[k]) for k in range(count)]
        for name, group in cases.items()
    }


def rounding_errors(solution: Function, inputs: Inputs) -> tuple[float, ...]:
    """For each output, the largest error that float32 causes where terms have cancelled."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            single, double = (
                outputs(solution(*(_cast(each, precision) for each in inputs.values())))
                for precision in ("float32", "float64")
            )
            errors = [np.abs(low - high) for low, high in zip(single, double, strict=True)]
            return tuple(
                float(
                    error[np.isfinite(error) & (error > CANCELLED * abs(high))].max(initial=0)
                )
                for error, high in zip(errors, double, strict=True)
            )
    except Exception:  # the solution works in one precision only
        return ()


def _tolerance(
    trials: Sequence[Known], position: int, relative: float, overall: float
) -> Tolerance:
    sizes = _sizes(trials, position)
    largest = sizes.max(initial=0)
    if largest <= CANCELLED * overall:  # the answers are zero, apart from rounding
        size = overall
    else:  # the lower quartile, so that a few large entries do not hide the small ones
        size = max(min(largest, 1), np.quantile(sizes, 0.25, method="lower"))
    measured = max(
        (t.rounding[position] for t in trials if position < len(t.rounding)), default=0
    )
    # Rounding can also break a tie, which changes the answer by far more than this limit.
    rounding = min(ROUNDING_ERRORS * measured, MARGIN * RELATIVE * max(largest, 1))
    absolute = max(MARGIN * relative * size, rounding * min(relative / RELATIVE, 1))
    return Tolerance(relative, float(absolute))


def _sizes(trials: Sequence[Known], position: int) -> np.ndarray:
    """The absolute values of one output's finite and nonzero entries, over all the trials."""
    arrays = [a.ravel() for t in trials for a in outputs(t.answer)[position : position + 1]]
    sizes = np.abs(np.concatenate([np.zeros(0), *arrays]))
    return sizes[np.isfinite(sizes) & (sizes > 0)]


def _cast(value: Any, precision: str) -> Any:
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        return value.to(getattr(torch, precision), copy=True)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.astype(precision)
    if isinstance(value, float):
        return float(np.dtype(precision).type(value))
    return deepcopy(value)
