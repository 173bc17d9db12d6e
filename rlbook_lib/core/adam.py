"""PyTorch's backward pass, gradient clipping and Adam, with less Python around their kernels.

On a small network the time goes on calls and not on arithmetic, and `Adam.step` spends several
times as long preparing as computing. The tests hold all three to PyTorch's own, bit for bit.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor


def adam(parameters: Iterable[Any], learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, lr=learning_rate, fused=True)


def updates_made(optimizer: torch.optim.Optimizer) -> int:
    """Adam counts its steps, and a checkpoint keeps the count."""
    return next((int(state["step"]) for state in optimizer.state.values()), 0)


def backpropagate(loss: Tensor, weights: list[Tensor]) -> None:
    """Set each weight's `grad`. No gradient is worked out for any other."""
    for weight in weights:
        weight.grad = None
    if loss.ndim or not loss.requires_grad:
        loss.backward(inputs=weights)  # which says what is wrong with it
        return
    seed, engine = _one(loss.dtype, loss.device), torch.autograd.Variable._execution_engine
    engine.run_backward((loss,), (seed,), False, False, tuple(weights), True, True)


def all_finite(gradients: list[Tensor]) -> bool:
    """In one call. It was made for mixed precision, and multiplies them by 1 as it looks."""
    if not gradients:
        return True
    one = _one(torch.float32, gradients[0].device)
    found = torch.zeros_like(one)
    torch._amp_foreach_non_finite_check_and_unscale_(gradients, found, one)
    return not found.item()


def clip_length(gradients: list[Tensor], limit: float) -> None:
    """Scale them in place, so that as one vector they are no longer than `limit`."""
    if not gradients:
        return
    length = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
    if length.item() + 1e-5 > limit:
        torch._foreach_mul_(gradients, (limit / (length + 1e-6)).clamp(max=1))


def adam_step(optimizer: torch.optim.Optimizer) -> None:
    """`optimizer.step()`, which is still called where there is more to do than usual."""
    work = []
    for group in optimizer.param_groups:
        weights = [weight for weight in group["params"] if weight.grad is not None]
        states: list[Any] = [optimizer.state.get(weight) for weight in weights]
        usual = type(optimizer) is torch.optim.Adam and group["fused"] and not group["amsgrad"]
        if not (usual and all(states)) or group["weight_decay"]:
            optimizer.step()
            return
        work += [(group, weights, states)] if weights else []

    with torch.set_grad_enabled(False):
        for group, weights, states in work:
            counts = [state["step"] for state in states]
            torch._foreach_add_(counts, [_one(counts[0].dtype, counts[0].device)] * len(counts))
            torch._fused_adam_(
                weights,
                [weight.grad for weight in weights],
                [state["exp_avg"] for state in states],
                [state["exp_avg_sq"] for state in states],
                [],
                counts,
                lr=group["lr"],
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                eps=group["eps"],
                weight_decay=0.0,
                amsgrad=False,
                maximize=group["maximize"],
            )


@cache
def _one(dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.ones((), dtype=dtype, device=device)
