"""Memory-based parameter adaptation (MbPA), and reservoir sampling for its memory."""

import numpy as np
from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def neighbour_weights(squared_distance: Tensor, softening: float) -> Tensor:
    """Inverse-distance kernel weights: c_k ∝ 1 / (ε + ‖x − x_k‖²).

    `squared_distance` is (B, K), for K neighbours, and ε is `softening`. Each row sums to 1.
    """
    kernel = 1 / (softening + squared_distance)
    return kernel / kernel.sum(dim=1, keepdim=True)


def neighbour_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The neighbours' weighted negative log-likelihood: −Σ_k c_k log p(y_k | x_k).

    `logits` is (B, K, C), for C classes. `labels` and `weights` are (B, K). Returns (B,).
    """
    require_same_shape(labels=labels, weights=weights)
    log_p = logits.log_softmax(dim=2).gather(2, labels[..., None]).squeeze(2)
    return -(weights * log_p).sum(dim=1)


def adaptation_step(
    adapted: Tensor, original: Tensor, gradient: Tensor, rate: float, pull: float
) -> Tensor:
    """One step of MbPA's local adaptation: θ′ ← θ′ − α (∇L + κ (θ′ − θ)).

    This is gradient descent on the loss plus a Gaussian prior centred on the `original`
    parameters θ. α is `rate`, and κ is `pull`, the precision of the prior.
    """
    regularised = adapted.lerp(original, rate * pull) if pull else adapted
    return regularised.sub(gradient, alpha=rate)


def reservoir_slot(seen: np.ndarray, capacity: int, noise: np.ndarray) -> np.ndarray:
    """Reservoir sampling (Vitter, 1985): the slot for the `seen`-th example, or −1 to drop it.

    The memory must be full, and `noise` uniform on [0, 1). Every example seen so far then has
    the same probability of being in the memory.
    """
    slot = (noise * seen).astype(int)
    return np.where(slot < capacity, slot, -1)
