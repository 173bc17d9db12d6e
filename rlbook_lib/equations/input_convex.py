"""Maximising an action value that is concave in the action, over the box [−1, 1]."""

import torch
from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def projected_step(action: Tensor, slope: Tensor, size: float, bound: float) -> Tensor:
    """A normalised step of projected gradient ascent: a ← clip(a + size · g / ‖g‖, ±bound).

    `action` and the gradient `slope` are (B, D). g is that gradient, set to zero in coordinates
    that are at a bound and point outwards. Where g = 0, the action does not move.
    """
    require_same_shape(action=action, slope=slope)
    g = slope * (action * slope.sign() < bound)
    norm = g.norm(dim=1, keepdim=True)
    return (action + size * g / torch.where(norm > 0, norm, 1)).clamp(-bound, bound)


def entropy_barrier(action: Tensor) -> Tensor:
    """The entropy barrier: Σ_i [−p_i log p_i − (1 − p_i) log (1 − p_i)], for p = (a + 1) / 2.

    It is concave, and its gradient grows without bound as an action approaches ±1.
    """
    p = (action + 1) / 2
    return (torch.special.entr(p) + torch.special.entr(1 - p)).sum(dim=-1)


def bundle_dual(
    gradients: Tensor, offsets: Tensor, weights: Tensor, beta: float
) -> tuple[Tensor, Tensor]:
    """The bundle entropy method's action and dual objective, for given weights λ.

    With m = Σ_k λ_k g_k, the action is a = tanh(m / β), and the objective is
    U(λ) = λ · h + β Σ_j log(2 cosh(m_j / β)). The K planes g_k · a + h_k have the (B, K, D)
    `gradients` and the (B, K) `offsets`. `weights` is (B, T, K), with T choices of λ for each
    row. Returns the (B, T, D) actions and the (B, T) objectives.
    """
    scaled = weights @ gradients / beta
    log_2_cosh = torch.logaddexp(scaled, -scaled).sum(dim=2)
    return scaled.tanh(), (weights * offsets[:, None]).sum(dim=2) + beta * log_2_cosh


def bundle_newton_step(
    gradients: Tensor, offsets: Tensor, weights: Tensor, beta: float
) -> Tensor:
    """A projected Newton step on `bundle_dual`'s objective. The weights λ are (B, K)."""
    action, _ = bundle_dual(gradients, offsets, weights[:, None], beta)  # (B, 1, D)
    heights = offsets + (gradients * action).sum(dim=2)  # the gradient of U
    hessian = (gradients * (1 - action.square()) / beta) @ gradients.mT  # (B, K, K)

    # This damping keeps a weight at zero while its plane is above the lowest one.
    excess = heights - heights.amin(dim=1, keepdim=True)
    ridge = 1e-9 * (beta + hessian.diagonal(dim1=1, dim2=2))
    hessian = hessian + torch.diag_embed(excess / (weights + 1e-9) + ridge)

    # Newton's direction, corrected so that the weights still sum to 1.
    sides = torch.stack([excess, torch.ones_like(excess)], dim=2)
    newton, correction = torch.linalg.solve(hessian, sides).unbind(dim=2)
    direction = correction * (newton.sum(dim=1) / correction.sum(dim=1))[:, None] - newton

    # Try several step sizes, of which the last is 0, and keep the best.
    sizes = weights.new_tensor([1, 1 / 2, 1 / 4, 1 / 8, 1 / 32, 1 / 128, 1 / 1024, 0])
    tried = (weights[:, None] + sizes[:, None] * direction[:, None]).clamp(min=0)
    tried = tried / tried.sum(dim=2, keepdim=True)
    _, objectives = bundle_dual(gradients, offsets, tried, beta)
    return tried[torch.arange(len(tried)), objectives.argmin(dim=1)]
