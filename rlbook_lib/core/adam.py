"""PyTorch's Adam, with less Python around its fused kernel.

On a small network, `torch.optim.Adam.step` spends several times as long preparing as computing.
This is the only module that calls private PyTorch kernels. The tests hold it to PyTorch's own
Adam, bit for bit, and it falls back to that wherever the kernels are missing or do not apply.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from rlbook_lib.core.divergence import require_finite_gradients

KERNELS = (
    *("_fused_adam_", "_amp_foreach_non_finite_check_and_unscale_"),
    *("_foreach_add_", "_foreach_norm", "_foreach_mul_"),
)


def _undecorated(method: Any) -> Any:
    """PyTorch's decorator imports its whole compiler, which doubles the start-up time."""
    return getattr(method, "__wrapped__", method)


class Adam(torch.optim.Adam):
    """`step` raises `FloatingPointError`, and changes nothing, if a gradient is not finite."""

    _has_hooks = False
    add_param_group = _undecorated(torch.optim.Adam.add_param_group)
    state_dict = _undecorated(torch.optim.Adam.state_dict)

    def __init__(self, parameters: Iterable[Any], lr: float) -> None:
        fused = all(hasattr(torch, name) for name in KERNELS)
        super().__init__(parameters, lr=lr, fused=fused, foreach=None if fused else False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none:
            return super().zero_grad(set_to_none)
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None

    def clip_grad_norm(self, max_norm: float | None) -> None:
        """Apply `clip_grad_norm_` to each parameter group, unless `max_norm` is None."""
        if max_norm is None:
            return
        for group in self.param_groups:
            gradients = [each.grad for each in group["params"] if each.grad is not None]
            if not (gradients and group["fused"]):
                torch.nn.utils.clip_grad_norm_(group["params"], max_norm, foreach=False)
                continue
            norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
            if norm.item() + 1e-5 > max_norm:
                torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp(max=1))

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        work, gradients = [], []
        fast = closure is None and not self._has_hooks
        for group in self.param_groups:
            if weights := [weight for weight in group["params"] if weight.grad is not None]:
                usual = group["fused"] and not (group["amsgrad"] or group["weight_decay"])
                fast = (
                    fast and usual and all(weight.dtype is torch.float32 for weight in weights)
                )
                work.append((group, weights))
                gradients += [weight.grad for weight in weights]
        if not (fast and work and _kernels_work()):
            require_finite_gradients(gradients)
            return self._standard_step(closure)
        with torch.set_grad_enabled(False):
            if not _all_finite(gradients):
                require_finite_gradients(gradients)
            for group, weights in work:
                states = [self.state[weight] or self._new_state(weight) for weight in weights]
                _fused_step(group, weights, states)

    step.hooked = True  # type: ignore[attr-defined]  # or PyTorch adds its profiling wrapper

    def _new_state(self, weight: Tensor) -> dict[str, Tensor]:
        moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        self.state[weight] = {"step": weight.new_zeros(()), **moments}
        return self.state[weight]

    def _standard_step(self, closure: Callable[[], Any] | None) -> Any:
        """PyTorch's own step, with the wrapper that runs hooks applied exactly once."""
        step = torch.optim.Adam.step
        wrapped = getattr(step, "hooked", False)
        return (step if wrapped else self.profile_hook_step(step))(self, closure)

    def register_step_pre_hook(self, hook: Any) -> Any:
        self._has_hooks = True
        return super().register_step_pre_hook(hook)

    def register_step_post_hook(self, hook: Any) -> Any:
        self._has_hooks = True
        return super().register_step_post_hook(hook)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The implementation is chosen by this PyTorch, and not by the one that saved."""
        here = {name: self.defaults[name] for name in ("fused", "foreach")}
        groups = [group | here for group in state_dict["param_groups"]]
        load = _undecorated(torch.optim.Adam.load_state_dict)
        load(self, state_dict | {"param_groups": groups})


def _all_finite(gradients: list[Tensor]) -> bool:
    """In one call. The kernel serves mixed precision, and multiplies them by 1 as it looks."""
    one = _one(torch.float32, gradients[0].device)
    found = one.new_zeros(())
    torch._amp_foreach_non_finite_check_and_unscale_(gradients, found, one)
    return not found.item()


def _fused_step(group: dict[str, Any], weights: list[Tensor], states: list[Any]) -> None:
    counts = [state["step"] for state in states]
    torch._foreach_add_(counts, [_one(counts[0].dtype, counts[0].device)] * len(counts))
    torch._fused_adam_(
        weights,
        [weight.grad for weight in weights],  # type: ignore[misc]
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
def _kernels_work() -> bool:
    """Whether the kernels take these arguments, which a later PyTorch is free to change."""
    weight = torch.zeros(1)
    weight.grad = torch.ones(1)
    state = {"step": torch.zeros(()), "exp_avg": torch.zeros(1), "exp_avg_sq": torch.zeros(1)}
    group = {"lr": 0.5, "betas": (0.9, 0.999), "eps": 0.0, "maximize": False}
    try:
        _fused_step(group, [weight], [state])
        finds_nan = _all_finite([weight]) and not _all_finite([torch.full((1,), torch.nan)])
    except (AttributeError, TypeError, RuntimeError):
        return False
    return finds_nan and abs(weight.item() + 0.5) < 1e-4  # a first step is as long as lr


@cache
def _one(dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.ones((), dtype=dtype, device=device)
