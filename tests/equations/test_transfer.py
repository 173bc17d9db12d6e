"""Successor features, generalised policy improvement, and the Forward-Backward losses."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import tensor

import rlbook_lib as rl
from rlbook_lib import equations as eq

GAMMA = 0.9


def random_world(rng, states=6, actions=3):
    return rng.dirichlet(np.full(states, 0.3), (states, actions))


def exact_q(P, reward, policy):
    r = np.repeat(reward[:, None], P.shape[1], axis=1)
    return eq.action_values(P, r, eq.policy_evaluation(P, r, policy, GAMMA), GAMMA)


@pytest.mark.parametrize(
    ("strategy", "steps"), [("final", [4] * 3), ("future", [2, 3, 4]), ("episode", [0, 2, 4])]
)
def test_hindsight_steps(strategy, steps):
    noise = np.array([0, 0.5, 0.999])
    assert eq.hindsight_step(np.full(3, 2), np.full(3, 5), noise, strategy).tolist() == steps


@pytest.mark.parametrize("seed", range(5))
def test_successor_features_give_the_values_of_any_task(seed):
    rng = np.random.default_rng(seed)
    P, phi, w = random_world(rng), rng.normal(size=(6, 4)), rng.normal(size=4)
    policy = rng.dirichlet(np.ones(3), 6)
    psi = eq.successor_features(P, policy, phi, GAMMA)
    np.testing.assert_allclose(psi @ w, exact_q(P, phi @ w, policy))
    np.testing.assert_allclose(eq.task_weights(phi, phi @ w), w)


@pytest.mark.parametrize("seed", range(10))
def test_gpi_is_no_worse_than_any_of_its_policies_in_four_rooms(seed):
    rng = np.random.default_rng(seed)
    P, _ = rl.tabular_model(gym.make("rlbook/FourRooms-v0", slip=0.2 * (seed % 2)))
    phi, w = rng.normal(size=(68, 3)), rng.normal(size=3)
    policies = np.eye(5)[rng.integers(5, size=(4, 68))]
    psi = np.stack([eq.successor_features(P, each, phi, GAMMA) for each in policies])
    best_before = np.max([exact_q(P, phi @ w, each) for each in policies], axis=0)
    np.testing.assert_allclose(eq.gpi_values(psi, w), best_before)
    after = exact_q(P, phi @ w, np.eye(5)[eq.gpi_values(psi, w).argmax(axis=1)])
    assert (after >= best_before - 1e-9).all()
    assert (after > best_before + 0.1).any()


def test_each_policy_bootstraps_from_its_own_choice():
    next_psi = np.array([[[1.0, 0], [0, 9]], [[8, 0], [0, 2]]])
    arguments = np.array([1.0, 1]), next_psi, np.eye(2)
    assert eq.successor_target(*arguments, False, 0.5).tolist() == [[1.5, 1], [1, 2]]
    assert eq.successor_target(*arguments, True, 0.5).tolist() == [[1, 1], [1, 1]]


def test_the_fb_loss_has_the_gradient_of_the_bellman_error_on_densities():
    """Every pair of states is in the batch, in proportion, so the means are exact."""
    generator = torch.Generator().manual_seed(0)
    F, B, target_F, target_B = torch.randn(4, 3, 2, generator=generator, dtype=torch.float64)
    s, follows, rho = tensor([0, 0, 1, 2]), tensor([1, 2, 0]), tensor([0.5, 0.25, 0.25])
    weights = F.requires_grad_(), B.requires_grad_()
    loss = eq.fb_loss(F[s], B[s], B[s], GAMMA * target_F[follows[s]], target_B[s])

    backup = torch.diag(1 / rho) + GAMMA * target_F[follows] @ target_B.T
    error = 0.5 * (rho[:, None] * rho * (F @ B.T - backup) ** 2).sum()
    torch.testing.assert_close(*(torch.autograd.grad(each, weights) for each in (loss, error)))


def test_no_gradient_reaches_the_fb_target():
    parts = torch.ones(5, 2, 3).unbind()
    for part in parts:
        part.requires_grad_()
    gradients = torch.autograd.grad(eq.fb_loss(*parts), parts, allow_unused=True)
    assert [each is None for each in gradients] == [False, False, False, True, True]


def test_the_regularisers_mean_gradient_is_that_of_the_covariances_distance_from_i():
    B = torch.randn(3, 2, generator=torch.Generator().manual_seed(0)).requires_grad_()
    batches = [list(each) for each in itertools.product(range(3), repeat=2)]

    def gradient(losses):
        return torch.autograd.grad(torch.stack(losses).mean(), B)[0]

    exact = gradient([0.25 * (B.T @ B / 3 - torch.eye(2)).square().sum()])
    apart = gradient([eq.orthonormality_loss(B[s], B[x]) for s in batches for x in batches])
    reused = gradient([eq.orthonormality_loss(B[s], B[s]) for s in batches])
    torch.testing.assert_close(apart, exact)
    assert not torch.allclose(reused, exact, atol=0.05)


def test_minimised_alone_the_regulariser_gives_five_eigenvalues_of_one():
    B = torch.randn(20, 5, generator=torch.Generator().manual_seed(0)).requires_grad_()
    for _ in range(400):
        B.data -= 2 * torch.autograd.grad(eq.orthonormality_loss(B, B), B)[0]
    torch.testing.assert_close(torch.linalg.eigvalsh(B.T @ B / 20), torch.ones(5))


def test_boltzmann_policies():
    q = tensor([[0.0, 2 * np.log(3)], [5e30, 5e30]], dtype=torch.float32)
    torch.testing.assert_close(eq.boltzmann_policy(q, 2), tensor([[0.25, 0.75], [0.5, 0.5]]))
    assert eq.boltzmann_policy(q, 0).tolist() == [[0, 1], [0.5, 0.5]]


def test_task_vectors_and_their_lengths():
    assert eq.task_vector(tensor([[1.0, 2], [3, 0]]), tensor([4.0, -2])).tolist() == [-1, 4]
    z = tensor([[0.0, 3, 4, 0], [0, 0, 0, 0]])
    torch.testing.assert_close(eq.to_sphere(z), tensor([[0, 1.2, 1.6, 0], [0, 0, 0, 0]]))
    torch.testing.assert_close(
        eq.bounded_task(tensor([4.0, 4, 0, 0])), tensor([4.0, 4, 0, 0]) / 3
    )


def test_the_value_loss_is_the_td_loss_of_the_reward_that_z_stands_for():
    F, B, next_F, z = (
        tensor([row], requires_grad=True) for row in ([1.0, 2], [1.0, 0], [1.0, 1], [2.0, -1])
    )
    loss = eq.fb_value_loss(F, B, next_F, z)
    assert loss.item() == 4.5  # the value is 0, the reward 2, and the discounted next value 1
    loss.backward()
    assert F.grad.tolist() == [[-6, 3]]
    assert B.grad is next_F.grad is z.grad is None
