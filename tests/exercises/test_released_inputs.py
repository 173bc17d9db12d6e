"""A released exercise keeps its generated inputs, so that regrading gives the same marks."""

import json

import numpy as np
import pytest

from rlbook_lib.exercises.catalogue import find_exercise
from rlbook_lib.exercises.checking import trials
from tools.project import ROOT

# For each exercise, the checksum of each generated case with seed 0. Never rewrite an entry.
RELEASED = json.loads((ROOT / "tests/fixtures/case_inputs.json").read_bytes())


def checksum(case):
    """A weighted sum, which unlike a hash tolerates another platform's rounding."""
    values = [v for trial in case for v in trial.inputs.values() if not isinstance(v, str)]
    numbers = np.nan_to_num(np.concatenate([np.asarray(v, float).ravel() for v in values]))
    return float(np.arcsinh(numbers) @ np.cos(np.arange(len(numbers))))


@pytest.mark.parametrize("exercise_id", RELEASED)
def test_the_generated_inputs_are_the_released_ones(exercise_id):
    exercise = find_exercise(exercise_id)
    cases = trials(exercise, 0)
    checksums = sorted(checksum(cases[name]) for name in exercise.cases)
    assert checksums == pytest.approx(RELEASED[exercise_id], abs=1e-3), (
        'To rename a case, write "new name": Renamed("first name", generator).'
    )
    if exercise.probing:
        assert set(exercise.probing.purposes) == set(cases)
