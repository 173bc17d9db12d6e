"""The Forward-Backward (FB) representation of the successor measure.

It factorises the measure as M^z(s, a, x) ≈ F(s, a, z) · B(x) ρ(x), where ρ is the distribution
of states in the data. The embeddings F and B and the task vector z each have N coordinates.
Since B is the backward embedding, shapes in this module write n for the minibatch size.
"""

import math

import torch
from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def fb_loss(F: Tensor, B_s: Tensor, B_x: Tensor, next_F: Tensor, target_B_x: Tensor) -> Tensor:
    """The Forward-Backward TD loss (Touati and Ollivier, 2021). Every argument is (n, N).

    L = ½ mean_ij (F_i · B(x_j) − γ F̄_i · B⁻(x_j))² − mean_i F_i · B(s_i).

    `next_F` is γ (1 − d) F̄. The states x_j are sampled independently of the transitions i.
    """
    require_same_shape(F=F, B_s=B_s, next_F=next_F)
    error = F @ B_x.T - (next_F @ target_B_x.T).detach()  # row i, column j
    return 0.5 * error.square().mean() - (F * B_s).sum(dim=1).mean()


def orthonormality_loss(B_s: Tensor, B_x: Tensor) -> Tensor:
    """The orthonormality regulariser: ¼ mean_ij (B(s_i) · B(x_j))² − ½ mean_i ‖B(s_i)‖².

    For two independent batches, its expectation is ¼ ‖E[B Bᵀ] − I‖², up to a constant.
    """
    return 0.25 * (B_s @ B_x.T).square().mean() - 0.5 * B_s.square().sum(dim=1).mean()


def fb_value_loss(F: Tensor, B_s: Tensor, next_F: Tensor, z: Tensor) -> Tensor:
    """The TD loss of the action values F · z, for the reward B(s) · z that z stands for.

    L = ½ mean_i (F_i · z_i − B(s_i) · z_i − γ F̄_i · z_i)². Every argument is (n, N), and
    `next_F` is γ (1 − d) F̄. Only F receives a gradient.
    """
    require_same_shape(F=F, B_s=B_s, next_F=next_F, z=z)
    error = ((F - (B_s + next_F).detach()) * z.detach()).sum(dim=1)
    return 0.5 * error.square().mean()


def boltzmann_policy(q: Tensor, temperature: float) -> Tensor:
    """The Boltzmann (softmax) policy with temperature β: π(a) ∝ exp(Q(a) / β).

    `q` and the result are (n, A). At β = 0, the policy is uniform over the greedy actions.
    """
    shifted = q - q.amax(dim=1, keepdim=True)
    weight = (shifted == 0).to(q.dtype) if temperature == 0 else (shifted / temperature).exp()
    return weight / weight.sum(dim=1, keepdim=True)


def task_vector(B: Tensor, reward: Tensor) -> Tensor:
    """The task vector of a reward function: z = E_ρ[r(s) B(s)].

    `B` holds the (n, N) embeddings of states sampled from ρ, and `reward` their (n,) rewards.
    """
    require_same_shape(one_coordinate_of_B=B[:, 0], reward=reward)
    return reward @ B / len(reward)


def to_sphere(z: Tensor) -> Tensor:
    """Project z onto the sphere of radius √N, along the last axis: √N z / ‖z‖. Zero stays 0."""
    norm = z.norm(dim=-1, keepdim=True)
    return math.sqrt(z.shape[-1]) * z / torch.where(norm > 0, norm, 1)


def bounded_task(z: Tensor) -> Tensor:
    """Squash z into the open ball of radius √N: z / √(1 + ‖z‖² / N)."""
    return z * (1 + z.square().mean(dim=-1, keepdim=True)).rsqrt()
