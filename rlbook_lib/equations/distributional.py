"""Distributional Bellman backups, for a categorical distribution on N evenly spaced atoms."""

import torch
from torch import Tensor

from rlbook_lib.equations._guards import require_flags, require_same_shape


def shifted_atoms(
    reward: Tensor, atoms: Tensor, terminated: Tensor, discount: Tensor
) -> Tensor:
    """The distributional Bellman backup of each atom: r + γᵏ (1 − d) z_j.

    `atoms` is (N,). The other arguments are (B,), and `discount` is γᵏ. Returns (B, N).
    """
    require_same_shape(reward=reward, terminated=terminated, discount=discount)
    require_flags(terminated=terminated)
    return reward[:, None] + (discount * ~terminated)[:, None] * atoms


def project(values: Tensor, probabilities: Tensor, atoms: Tensor) -> Tensor:
    """C51's categorical projection onto the atoms (Bellemare et al., 2017).

    Each value is clipped to the support, and its probability is split between the two adjacent
    atoms by linear interpolation. `values` and `probabilities` are (B, M). Returns (B, N).
    """
    require_same_shape(values=values, probabilities=probabilities)
    last = len(atoms) - 1
    position = ((values - atoms[0]) / (atoms[-1] - atoms[0]) * last).clamp(0, last)
    lower = position.long().clamp(0, last - 1)  # so that atom lower + 1 always exists
    upper_mass = (position - lower) * probabilities
    result = probabilities.new_zeros(len(values), len(atoms))
    result = result.scatter_add(1, lower, probabilities - upper_mass)
    return result.scatter_add(1, lower + 1, upper_mass)


def cross_entropy_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The mean cross-entropy −Σ_i m_i log p_i, between the target m and p = softmax(logits).

    Both arguments are (B, N). No gradient flows into the target.
    """
    require_same_shape(logits=logits, target=target)
    return -(target.detach() * torch.log_softmax(logits, dim=1)).sum(dim=1).mean()
