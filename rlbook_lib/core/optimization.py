"""The parts of a gradient step that every deep agent shares."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook_lib.core.adam import adam_step, all_finite, backpropagate, clip_length
from rlbook_lib.equations import flat_gradient

NOT_MADE = (
    ", so this update was not made. Lower learning_rate, scale the rewards down, or check any "
    "equation you replaced."
)


def require_finite_loss(loss: Tensor, step: int) -> None:
    if not math.isfinite(loss.item()):
        raise FloatingPointError(f"The loss is {loss.item()} at step {step}{NOT_MADE}")


def require_finite_gradients(gradients: list[Tensor], step: int) -> None:
    if not all_finite(gradients):
        raise FloatingPointError(f"The loss's gradient is not finite at step {step}{NOT_MADE}")


def descend(
    optimizer: torch.optim.Optimizer,
    loss: Tensor,
    learning_rate: float | tuple[float, ...],
    max_grad_norm: float | None,
    step: int,
) -> None:
    """One gradient step on the optimiser's own weights, at one rate or one for each group.

    `step` only names the place if the loss is not finite.
    """
    require_finite_loss(loss, step)
    groups = optimizer.param_groups
    backpropagate(loss, [weight for group in groups for weight in group["params"]])
    gradients = [
        [slope for weight in group["params"] if (slope := weight.grad) is not None]
        for group in groups
    ]
    require_finite_gradients([slope for slopes in gradients for slope in slopes], step)
    rates = learning_rate if isinstance(learning_rate, tuple) else [learning_rate] * len(groups)
    for group, rate, slopes in zip(groups, rates, gradients, strict=True):
        group["lr"] = rate
        if max_grad_norm is not None:
            clip_length(slopes, max_grad_norm)
    adam_step(optimizer)


@torch.no_grad()
def assign(parameters: Sequence[Tensor], vector: Tensor) -> None:
    """Copy a flat vector into the weights, which keep their own storage."""
    parts = vector.split([weight.numel() for weight in parameters])
    for weight, part in zip(parameters, parts, strict=True):
        weight.copy_(part.view_as(weight))


def minimize_by_lbfgs(
    loss: Callable[[], Tensor], parameters: Sequence[Tensor], iterations: int, step: int
) -> None:
    """Fit the weights with SciPy's L-BFGS-B, to which PyTorch supplies the gradient."""
    from scipy.optimize import minimize

    def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        assign(parameters, torch.from_numpy(vector))
        value = loss()
        return value.item(), flat_gradient(value, parameters).numpy(force=True).astype(float)

    require_finite_loss(first := loss(), step)
    require_finite_gradients([flat_gradient(first, parameters)], step)
    best = nn.utils.parameters_to_vector(parameters).numpy(force=True).astype(float)
    try:
        # SciPy's idle threads would spin on the other cores, and change the rounding.
        with _thread_pools().limit(limits=1, user_api="blas"):
            options = {"maxiter": iterations}
            result = minimize(loss_and_gradient, best, (), "L-BFGS-B", True, options=options)
        best = result.x if np.isfinite(result.fun) else best
    finally:
        assign(parameters, torch.from_numpy(best))  # the last point tried may not be the best


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def training_mode(network: nn.Module) -> Iterator[None]:
    """Batch norm uses the batch's statistics inside, and its running ones outside."""
    network.train()
    try:
        yield
    finally:
        network.eval()


def frozen_copy(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).requires_grad_(False)


def follow(
    target: nn.Module,
    online: nn.Module,
    tau: float,
    rule: Callable[[Tensor, Tensor, float], Tensor],
) -> None:
    """Move each of the target network's weights by `rule(target, online, tau)`."""
    old = _tensors(target)
    with torch.set_grad_enabled(False):
        moved = [
            rule(ours, theirs, tau) if ours.is_floating_point() else theirs  # batch norm counts
            for ours, theirs in zip(old, _tensors(online), strict=True)
        ]
        torch._foreach_copy_(old, moved)


def _tensors(network: nn.Module) -> list[Tensor]:
    """Its weights and buffers, which `parameters()` and `buffers()` are slow to list."""
    found, modules = [], [network]
    for module in modules:
        found += [*module._parameters.values(), *module._buffers.values()]
        modules += [child for child in module._modules.values() if child is not None]
    return [tensor for tensor in found if tensor is not None]
