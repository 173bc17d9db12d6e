"""Choosing the hint for a failed check. No hint is better than one that may be untrue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbook_lib.exercises.arrays import as_floats, leaves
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
    if any(each.result.output is None for each in judged):
        return None
    values_are_right = not any(
        difference(each.result.output, each.trial.answer, each.tolerances) for each in judged
    )
    if values_are_right and not any(
        gradient_difference(each.result, each.trial.gradients, None) for each in judged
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
    """Whether the mistake gives the student's output on this trial, be it right or wrong."""
    inputs, result = judged.trial.inputs, judged.result
    mistaken = evaluate(mistake.function, inputs)
    if any(leaf is None for leaf in leaves(mistaken.output)):
        return False
    if difference(result.output, mistaken.output, judged.tolerances):
        return False
    if not compare_gradients:
        return True
    names = list(judged.trial.gradients)
    gradients = with_gradients(mistaken, mistake.function, inputs, names).gradients
    return bool(gradients) and not gradient_difference(result, gradients, None)
