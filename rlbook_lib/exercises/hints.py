"""Choosing the hint for a failed check. No hint is better than one that may be untrue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbook_lib.exercises.arrays import as_floats
from rlbook_lib.exercises.attempts import Attempt, evaluate, with_gradients
from rlbook_lib.exercises.exercise import Exercise, Known, Mistake, Symptom
from rlbook_lib.exercises.faults import Fault, difference, gradient_difference
from rlbook_lib.exercises.tolerances import Tolerances


@dataclass(frozen=True)
class Judged:
    """One trial, with what the student's function did on it."""

    case: str
    trial: Known
    result: Attempt
    tolerances: Tolerances
    fault: Fault | None


def choose_hint(exercise: Exercise, judged: Sequence[Judged]) -> str | None:
    if exercise.probing:
        return _diagnose(exercise.probing.symptoms, judged)
    returned = [each for each in judged if each.result.output is not None]
    values_are_right = not any(
        difference(each.result.output, each.trial.answer, each.tolerances) for each in returned
    )
    if values_are_right and not any(
        gradient_difference(each.result, each.trial.gradients, None) for each in returned
    ):
        return None
    for mistake in exercise.mistakes:
        if all(_agrees(mistake, each, values_are_right) for each in judged):
            return mistake.hint
    return None


def _diagnose(symptoms: Sequence[Symptom], judged: Sequence[Judged]) -> str | None:
    if any(each.fault and each.fault.kind for each in judged):  # some run has no usable values
        return None
    runs = [
        (each.trial.inputs, _arrays(each.result.output, each.trial.answer)) for each in judged
    ]
    with np.errstate(all="ignore"):
        hints = [symptom.hint for symptom in symptoms if symptom.fits(runs)]
    return hints[0] if len(hints) == 1 else None


def _arrays(output: Any, answer: Any) -> Any:
    if isinstance(answer, tuple):
        return tuple(map(_arrays, output, answer))
    return as_floats(output)


def _agrees(mistake: Mistake, judged: Judged, compare_gradients: bool) -> bool:
    """Whether the mistake does what the student's function did, even if that was right."""
    inputs, result = judged.trial.inputs, judged.result
    mistaken = evaluate(mistake.function, inputs)
    if mistaken.output is None or result.output is None:
        return bool(mistaken.error and result.error)
    if difference(result.output, mistaken.output, judged.tolerances):
        return False
    if not compare_gradients:
        return True
    names = list(judged.trial.gradients)
    gradients = with_gradients(mistaken, mistake.function, inputs, names).gradients
    return bool(gradients) and not gradient_difference(result, gradients, None)
