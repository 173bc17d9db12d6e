"""Regression losses for value estimates. No gradient flows into the target."""

from collections.abc import Iterable

import torch
from torch import Tensor

from rlbook_lib.equations._guards import require_same_shape


def squared_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """The mean of ½ δ², for the TD error δ = y − Q. Detaching y gives the semi-gradient."""
    require_same_shape(prediction=prediction, target=target)
    return 0.5 * (target.detach() - prediction).square().mean()


def huber_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """The Huber loss: the mean of ½ δ² where |δ| ≤ 1, and of |δ| − ½ elsewhere.

    The TD error is δ = y − Q. Each term's gradient with respect to Q is at most 1 in magnitude.
    """
    require_same_shape(prediction=prediction, target=target)
    abs_error = (target.detach() - prediction).abs()
    return torch.where(abs_error <= 1, 0.5 * abs_error.square(), abs_error - 0.5).mean()


def l2_penalty(parameters: Iterable[Tensor], coefficient: float) -> Tensor:
    """The L2 regularisation term ½ c ‖φ‖², over both the weights and the biases."""
    return 0.5 * coefficient * torch.stack([each.square().sum() for each in parameters]).sum()


def bootstrap_loss(q: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """The loss of a bootstrapped ensemble: L = mean_ki m_ki ½ (y_ki − Q_ki)².

    All are (K, B), for K members. The boolean `mask` says which members train on each
    transition. No gradient flows through the targets y.
    """
    require_same_shape(q=q, y=y, mask=mask)
    return 0.5 * (mask * (y.detach() - q).square()).mean()
