import numpy as np
import pytest
import torch
from scipy import stats
from torch import tensor
from torch.distributions import Normal, kl_divergence

from rlbook_lib import equations as eq


def normal(seed, *shape):
    return torch.randn(
        *shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64
    )


def test_the_kl_is_pytorchs():
    mean, log_std, prior_mean, prior_log_std = normal(0, 4, 3, 2)
    expected = kl_divergence(
        Normal(mean, log_std.exp()), Normal(prior_mean, prior_log_std.exp())
    )
    assert eq.weight_kl(mean, log_std, prior_mean, prior_log_std) == pytest.approx(
        expected.sum()
    )


def test_a_local_sample_is_distributed_as_if_the_weights_were_drawn():
    x, (mean, log_std) = normal(0, 1, 3), normal(1, 2, 3, 2)
    local = eq.local_sample(x.expand(5000, 3), mean, log_std, normal(2, 5000, 2))
    whole = (x @ (mean + log_std.exp() * normal(3, 5000, 3, 2)))[:, 0]
    assert stats.ks_2samp(local, whole).pvalue.min() > 0.01


def test_a_row_of_zeros_has_a_finite_gradient():
    log_std = torch.zeros(2, 1, requires_grad=True)
    eq.local_sample(torch.zeros(1, 2), torch.ones(2, 1), log_std, torch.ones(1, 1)).backward()
    assert log_std.grad.isfinite().all()


def test_at_the_exact_posterior_the_bound_is_the_evidence_and_has_no_slope():
    y, sigma, n = tensor([0.5, 1.5, 1.6], dtype=torch.float64), 0.7, 3
    variance = 1 / (1 / 4 + n / sigma**2)  # under a prior of N(0, 2²)
    mean = (variance * y.sum() / sigma**2).requires_grad_()
    log_std = tensor(0.5 * np.log(variance), requires_grad=True)
    kl = eq.weight_kl(mean, log_std, tensor(0.0), tensor(np.log(2)))
    draws = (mean + log_std.exp() * sign for sign in (-1, 1))  # exact, for a quadratic
    loss = sum(eq.elbo_loss(w.expand(n), y, kl, sigma, n) for w in draws) / 2

    evidence = stats.multivariate_normal(np.zeros(n), 4 + sigma**2 * np.eye(n)).logpdf(y)
    assert -n * (loss.item() + np.log(sigma * np.sqrt(2 * np.pi))) == pytest.approx(evidence)
    assert torch.autograd.grad(loss, [mean, log_std]) == pytest.approx((0, 0), abs=1e-9)


def test_the_ewc_penalty_is_a_linear_models_loss_when_its_inputs_are_orthogonal():
    x = tensor([[2.0, 0], [0, 3], [-2, 0]])
    old = tensor([1.0, -1], requires_grad=True)
    new = tensor([1.5, 1], requires_grad=True)
    penalty = eq.ewc_penalty(new, old, fisher=x.square().mean(dim=0))
    assert penalty.item() == pytest.approx(0.5 * (x @ new - x @ old).square().mean().item())
    penalty.backward()
    assert new.grad.tolist() == pytest.approx([8 / 3 * 0.5, 3 * 2])
    assert old.grad is None


def test_the_bootstrap_loss_trains_each_member_on_its_own_transitions_only():
    q = tensor([[1.0, 2], [0, 5]], requires_grad=True)
    y = tensor([[3.0, 9], [1, 2]], requires_grad=True)
    loss = eq.bootstrap_loss(q, y, mask=tensor([[True, False], [True, True]]))
    assert loss.item() == (2 + 0 + 0.5 + 4.5) / 4
    loss.backward()
    assert q.grad.tolist() == [[-2 / 4, 0], [-1 / 4, 3 / 4]]
    assert y.grad is None
