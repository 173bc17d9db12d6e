"""Gradient steps, target networks, and the training and evaluation modes of a network."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.linalg import vector_norm

from rlbook_lib.equations import flat_gradient, polyak_update

Network = TypeVar("Network", bound=nn.Module)


def gradient_step(
    optimizer: torch.optim.Optimizer, loss: Tensor, max_grad_norm: float | None = None
) -> None:
    """One step of gradient descent on `loss`, for the optimiser's own parameters only.

    The gradient of each parameter group is clipped to `max_grad_norm`. If the loss or its
    gradient is not finite, no step is taken, and a `FloatingPointError` is raised.
    """
    require_finite_loss(loss)
    groups = [[p for p in g["params"] if p.requires_grad] for g in optimizer.param_groups]
    optimizer.zero_grad()
    loss.backward(inputs=[parameter for group in groups for parameter in group])
    for group in groups:
        clip_gradient(group, max_grad_norm)
    optimizer.step()


def clip_gradient(parameters: Sequence[Tensor], max_norm: float | None) -> None:
    """Check that the gradient is finite, and clip it as PyTorch's `clip_grad_norm_` does."""
    gradients = [each.grad for each in parameters if each.grad is not None]
    if not gradients:
        return
    if max_norm is None:  # a sum is the cheapest way to find an entry that is not finite
        require_finite_gradient(sum([each.sum().item() for each in gradients]))
        return
    norm = vector_norm(torch.stack([vector_norm(each) for each in gradients]))
    require_finite_gradient(length := norm.item())
    if length + 1e-5 > max_norm:
        scale = (max_norm / (norm + 1e-6)).clamp(max=1)
        for gradient in gradients:
            gradient.mul_(scale)


class DivergenceError(FloatingPointError):
    """A loss or a gradient that is not finite. An agent sets the `step` at which it arose."""

    step: int | None = None

    def __str__(self) -> str:
        where = "" if self.step is None else f" at step {self.step}"
        return (
            f"{self.args[0]}{where}, so this update was not made. Lower learning_rate, scale "
            "the rewards down, or check any equation you replaced."
        )


def require_finite_loss(loss: Tensor) -> None:
    if not math.isfinite(loss.item()):
        raise DivergenceError(f"The loss is {loss.item()}")


def require_finite_gradient(summary: float) -> None:
    if not math.isfinite(summary):
        raise DivergenceError("The loss's gradient is not finite")


def frozen_copy(network: Network) -> Network:
    """A copy of the network that receives no gradients, to serve as its target network."""
    return copy.deepcopy(network).requires_grad_(False).eval()


@torch.no_grad()
def update_target(
    target: nn.Module,
    online: nn.Module,
    tau: float,
    rule: Callable[[Tensor, Tensor, float], Tensor] = polyak_update,
) -> None:
    """Move the target network a fraction `tau` of the way towards the online network.

    Buffers, such as the running statistics of batch normalisation, move with the weights.
    """
    for ours, theirs in zip(_tensors(target), _tensors(online), strict=True):
        ours.copy_(rule(ours, theirs, tau) if ours.is_floating_point() else theirs)


def _tensors(network: nn.Module) -> list[Tensor]:
    return [*network.parameters(), *network.buffers()]


@contextmanager
def evaluation_mode(network: nn.Module) -> Iterator[None]:
    """Inside an update, switch off the network's dropout and batch statistics for a block."""
    was_training = network.training
    if was_training:
        network.eval()
    try:
        yield
    finally:
        if was_training:
            network.train()


@torch.no_grad()
def assign(parameters: Sequence[Tensor], vector: Tensor) -> None:
    """Copy a flat vector into the parameters, which keep their own storage."""
    parts = vector.split([weight.numel() for weight in parameters])
    for weight, part in zip(parameters, parts, strict=True):
        weight.copy_(part.view_as(weight))


def minimize_by_lbfgs(
    loss: Callable[[], Tensor], parameters: Sequence[Tensor], iterations: int
) -> None:
    """Fit the parameters with SciPy's L-BFGS-B, to which PyTorch supplies the gradient."""
    from scipy.optimize import minimize

    def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        assign(parameters, torch.from_numpy(vector))
        value = loss()
        return value.item(), flat_gradient(value, parameters).numpy(force=True).astype(float)

    require_finite_loss(first := loss())
    require_finite_gradient(flat_gradient(first, parameters).sum().item())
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
