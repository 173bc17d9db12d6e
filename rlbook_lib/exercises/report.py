"""The report that is printed after a failed check."""

from typing import Any

import numpy as np
import torch

from rlbook_lib.exercises.exercise import Known


def failure_report(
    exercise_id: str,
    verdicts: dict[str, bool],
    trial: Known,
    output: Any,
    problem: str,
    hint: str | None,
) -> str:
    lines = [f"✗ {exercise_id}: {sum(verdicts.values())} of {len(verdicts)} cases pass."]
    lines += [f"  {'✓' if passed else '✗'} {name}" for name, passed in verdicts.items()]
    lines += ["", "The first input that fails:"]
    lines += [_labelled(f"  {name} = ", value) for name, value in trial.inputs.items()]
    lines += ["", _labelled("expected: ", trial.answer)]
    if output is not None:
        lines.append(_labelled("yours:    ", output))
    lines.append(problem)
    if hint:
        lines += ["", f"Hint: {hint}"]
    return "\n".join(lines)


def _labelled(label: str, value: Any) -> str:
    return label + _text(value).replace("\n\n", "\n").replace("\n", "\n" + " " * len(label))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",\n".join(map(_text, value))
    if isinstance(value, torch.Tensor):
        value = value.numpy(force=True)
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=4, suppress_small=True, separator=", ")
    return str(value)
