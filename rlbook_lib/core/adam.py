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


class Adam(torch.optim.Adam):
    def __init__(self, parameters: Iterable[Any], lr: float) -> None:
        fused = hasattr(torch, "_fused_adam_") and hasattr(torch, "_foreach_add_")
        super().__init__(parameters, lr=lr, fused=fused, foreach=None if fused else False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none:
            return super().zero_grad(set_to_none)
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        work = []
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            states = [self.state.get(weight) for weight in weights]
            usual = group["fused"] and not (group["amsgrad"] or group["weight_decay"])
            if closure or self._has_hooks or not (usual and all(states) and _kernel_works()):
                return self._standard_step(closure)
            work += [(group, weights, states)] if weights else []
        with torch.no_grad():
            for group, weights, states in work:
                _fused_step(group, weights, states)

    step.hooked = True  # type: ignore[attr-defined]  # or PyTorch adds its profiling wrapper

    def _standard_step(self, closure: Callable[[], Any] | None) -> Any:
        """PyTorch's own step, with the wrapper that runs hooks applied exactly once."""
        step = torch.optim.Adam.step
        wrapped = getattr(step, "hooked", False)
        return (step if wrapped else self.profile_hook_step(step))(self, closure)

    _has_hooks = False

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
        super().load_state_dict(state_dict | {"param_groups": groups})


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
def _kernel_works() -> bool:
    """Whether the kernel takes these arguments, which a later PyTorch is free to change."""
    weight = torch.zeros(1)
    weight.grad = torch.ones(1)
    state = {"step": torch.zeros(()), "exp_avg": torch.zeros(1), "exp_avg_sq": torch.zeros(1)}
    group = {"lr": 0.5, "betas": (0.9, 0.999), "eps": 0.0, "maximize": False}
    try:
        _fused_step(group, [weight], [state])
    except (AttributeError, TypeError, RuntimeError):
        return False
    return abs(weight.item() + 0.5) < 1e-4  # Adam's first step has the size of its rate


@cache
def _one(dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.ones((), dtype=dtype, device=device)
