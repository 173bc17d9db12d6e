"""The gradient of a function's output with respect to some of its inputs."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from rlbook_lib.exercises.arrays import as_floats, leaves
from rlbook_lib.exercises.exercise import Function, Inputs

NUDGE = 1e-4  # as a fraction of the input's largest entry
GOLDEN_RATIO = (1 + 5**0.5) / 2

Gradients = dict[str, np.ndarray | None]  # None if the output is not connected to that input


def differentiate(function: Function, inputs: Inputs, names: Sequence[str]) -> Gradients:
    """Backpropagate a fixed weighted sum of the outputs to the inputs called `names`.

    The weights differ from each other, so that errors in two outputs do not cancel. The inputs
    are first moved very slightly. Rounded inputs often lie exactly on a kink or a tie, where
    two correct formulas can have different subgradients.
    """
    with torch.inference_mode(False), torch.enable_grad():
        moved, start = deepcopy(inputs), 1
        for name in names:
            moved[name] = _nudged(moved[name], start).requires_grad_()
            start += moved[name].numel()
        output = function(*moved.values())
        total, start = torch.zeros((), dtype=torch.float64), 0
        for leaf in leaves(output):
            size = leaf.numel() if isinstance(leaf, Tensor) else np.size(leaf)
            if isinstance(leaf, Tensor):
                total = total + (leaf.flatten().cpu() * (1 - _spread(start, size) / 2)).sum()
            start += size
        if not total.requires_grad:
            return dict.fromkeys(names)
        found = torch.autograd.grad(total, [moved[name] for name in names], allow_unused=True)
    return {
        name: None if gradient is None else as_floats(gradient)
        for name, gradient in zip(names, found, strict=True)
    }


def _nudged(value: Tensor, start: int) -> Tensor:
    size = float(value.nan_to_num(0, 0, 0).abs().max()) if value.numel() else 0
    steps = (0.25 + 0.75 * _spread(start, value.numel())).reshape(value.shape)
    return (value.detach() + NUDGE * (size or 1) * steps).to(value.dtype)


def _spread(start: int, count: int) -> Tensor:
    """Well separated numbers in [0, 1), which are the same on every platform."""
    return torch.arange(start, start + count, dtype=torch.float64) * GOLDEN_RATIO % 1
