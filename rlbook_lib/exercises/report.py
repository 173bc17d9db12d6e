"""The report that is printed after a check."""

import textwrap
from typing import Any

import numpy as np
import torch

from rlbook_lib._output import plain
from rlbook_lib.exercises.arrays import shorten
from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.exercise import Known

LONGEST_VALUE = 2000  # characters


def passing_report(exercise_id: str, case_count: int, printed: str, advice: str | None) -> str:
    lines = [f"✓ {exercise_id}: all {case_count} cases pass."]
    if advice:
        lines.append(f"Note: this costs no marks. {advice}")
    return "\n".join(lines + _printed("For one of the inputs", printed))


def failure_report(
    exercise_id: str,
    verdicts: dict[str, bool],
    trial: Known,
    result: Attempt,
    problem: str,
    hint: str | None,
) -> str:
    lines = [f"✗ {exercise_id}: {sum(verdicts.values())} of {len(verdicts)} cases pass."]
    lines += [f"  {'✓' if passed else '✗'} {name}" for name, passed in verdicts.items()]
    lines += ["", "The first input that fails:"]
    lines += [_labelled(f"  {name} = ", value) for name, value in trial.inputs.items()]
    lines += ["", _labelled("expected: ", trial.answer)]
    if result.output is not None:
        lines.append(shorten(_labelled("yours:    ", result.output), LONGEST_VALUE))
    lines.append(problem)
    if hint:
        lines += ["", f"Hint: {hint}"]
    return "\n".join(lines + _printed("For this input", result.printed))


def _printed(when: str, text: str) -> list[str]:
    excerpt = textwrap.indent(plain(text), "  | ", lambda line: True)
    return ["", f"{when}, your function printed:", excerpt] if text else []


def _labelled(label: str, value: Any) -> str:
    return label + _text(value).replace("\n\n", "\n").replace("\n", "\n" + " " * len(label))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",\n".join(map(_text, value))
    if isinstance(value, torch.Tensor):
        value = value.numpy(force=True)
    if isinstance(value, np.ndarray):
        # Four decimal places would show an array of small numbers as zeros.
        all_small = value.dtype.kind == "f" and (np.abs(value) < 0.01).all()
        return np.array2string(value, precision=4, suppress_small=not all_small, separator=", ")
    return repr(value) if isinstance(value, str) else str(value)
