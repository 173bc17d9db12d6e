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
