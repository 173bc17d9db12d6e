import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from torch import tensor
from torch.testing import assert_close

from rlbook_lib import equations as eq
from rlbook_lib.core.runtime import torch_seeded_by
from rlbook_lib.networks.policies import ActorCritic

MATRIX = tensor([[4.0, 1.0], [1.0, 3.0]])


@pytest.mark.parametrize("scale", [1, 1e-8])
def test_conjugate_gradient_by_hand(scale):
    x = eq.conjugate_gradient(MATRIX.mv, scale * tensor([1.0, 2.0]), 10)
    assert_close(x / scale, tensor([1 / 11, 7 / 11]))


@pytest.mark.parametrize("seed", range(5))
def test_conjugate_gradient_is_exact_after_as_many_steps_as_unknowns(seed):
    *rows, g = torch.randn(7, 6, generator=torch.Generator().manual_seed(seed)).double()
    matrix = torch.stack(rows).T @ torch.stack(rows) + torch.eye(6)
    assert_close(eq.conjugate_gradient(matrix.mv, g, 6), torch.linalg.solve(matrix, g))


def test_a_zero_gradient_gives_a_zero_step():
    x = eq.conjugate_gradient(MATRIX.mv, torch.zeros(2), 10)
    assert eq.trust_region_step(x, MATRIX @ x, 0.01).tolist() == [0, 0]


def test_the_step_is_the_best_point_on_the_boundary():
    g, angle = tensor([1.0, 2.0]), torch.linspace(0, 2 * torch.pi, 5000)
    around = torch.stack([angle.cos(), angle.sin()], dim=1)
    around *= (0.02 / (around @ MATRIX * around).sum(1, keepdim=True)).sqrt()
    step = eq.trust_region_step(torch.linalg.solve(MATRIX, g), g, 0.01)
    assert_close(step, around[(around @ g).argmax()], atol=1e-4, rtol=0)


@pytest.mark.parametrize("actions", [Discrete(3), Box(-1, 1, (1,))])
def test_the_fisher_product_against_the_explicit_matrix(actions):
    """F = E[∇log π ∇log πᵀ], summed over actions or integrated by Gauss and Hermite's rule."""
    with torch_seeded_by(np.random.default_rng(0)):
        network = ActorCritic((2,), actions, (3,), False, -0.5, False).double()
        parameters, states = network.actor_parameters(), torch.randn(4, 2).double()
        v = torch.randn(sum(each.numel() for each in parameters)).double()

    fisher = torch.zeros(len(v), len(v)).double()
    for state in states:
        policy = network.actor(state[None])
        if isinstance(actions, Discrete):
            points, chances = torch.arange(3)[:, None], policy.logits[0].softmax(0).detach()
        else:
            nodes, chances = map(tensor, np.polynomial.hermite_e.hermegauss(5))
            points = (policy.mean + policy.log_std.exp() * nodes[:, None, None]).detach()
        for action, chance in zip(points, chances / chances.sum(), strict=True):
            score = eq.flat_gradient(policy.log_prob(action).sum(), parameters)
            fisher += chance * score.outer(score) / len(states)

    with torch.no_grad():
        old = network.actor(states)
    kl = network.actor(states).kl_from(old).mean()
    kl_gradient = eq.flat_gradient(kl, parameters, create_graph=True)
    assert_close(eq.fisher_vector_product(kl_gradient, parameters, v), fisher @ v)


def test_line_search():
    assert eq.line_search(lambda share: True, 0.5, 3) == 1
    assert eq.line_search(lambda share: share < 0.3, 0.5, 3) == 0.25
    assert eq.line_search(lambda share: share < 0.2, 0.5, 3) == 0
