"""Variational inference with a mean-field Gaussian posterior over a network's weights."""

import torch
from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def weight_kl(
    mean: Tensor, log_std: Tensor, prior_mean: Tensor, prior_log_std: Tensor
) -> Tensor:
    """The KL divergence from a mean-field Gaussian posterior q to its prior p.

    KL(q ‖ p) = Σ [log (σ₀ / σ) + (σ² + (μ − μ₀)²) / 2σ₀² − ½], summed over the weights.
    """
    require_same_shape(
        mean=mean, log_std=log_std, prior_mean=prior_mean, prior_log_std=prior_log_std
    )
    log_std_ratio = log_std - prior_log_std
    shift = (mean - prior_mean) * torch.exp(-prior_log_std)
    return (0.5 * (torch.exp(2 * log_std_ratio) + shift.square() - 1) - log_std_ratio).sum()


def local_sample(x: Tensor, mean: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """The local reparameterisation trick (Kingma et al., 2015): x μ + √(x² σ²) ξ.

    This samples a linear layer's output as if each row of x had its own sample of the weights.
    `x` is (B, I), `mean` and `log_std` are (I, O), and the standard normal `noise` is (B, O).
    """
    variance = x.square() @ torch.exp(2 * log_std)
    return x @ mean + (variance + 1e-12).sqrt() * noise  # √ has an infinite gradient at 0


def elbo_loss(q: Tensor, y: Tensor, kl: Tensor, noise_std: float, n: int) -> Tensor:
    """The negative evidence lower bound (ELBO) per data point: mean (y − Q)² / 2σ_y² + KL / n.

    σ_y is `noise_std`, the standard deviation of the Gaussian likelihood, and `n` is the size
    of the data set. Constant terms are omitted.
    """
    require_same_shape(q=q, y=y)
    return (y.detach() - q).square().mean() / (2 * noise_std**2) + kl / n


def ewc_penalty(weights: Tensor, old_weights: Tensor, fisher: Tensor) -> Tensor:
    """Elastic weight consolidation (Kirkpatrick et al., 2017): ½ Σ_i F_i (θ_i − θ̄_i)².

    θ̄ are the weights after the old task, and F is the diagonal of its Fisher information.
    """
    require_same_shape(weights=weights, old_weights=old_weights, fisher=fisher)
    return 0.5 * (fisher.detach() * (weights - old_weights.detach()).square()).sum()
