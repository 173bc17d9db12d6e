import numpy as np
import pytest
import torch
from scipy import optimize, special, stats
from torch import tensor
from torch.testing import assert_close

from rlbook_lib import equations as eq


def test_projected_steps():
    action = tensor([[0.0, 0], [0.9, 0], [1, 0], [1, 0], [0.2, 0.2]])
    slope = tensor([[30.0, -40], [3, 4], [99, 1], [-3, 4], [0, 0]])
    expected = tensor([[0.3, -0.4], [1, 0.4], [1, 0.5], [0.7, 0.4], [0.2, 0.2]])
    assert_close(eq.projected_step(action, slope, 0.5, 1.0), expected)


def test_the_barrier_is_a_sum_of_binary_entropies():
    action = tensor([[0.0, 0.5], [1.0, -1.0]])
    expected = [stats.bernoulli([0.5, 0.75]).entropy().sum(), 0]
    np.testing.assert_allclose(eq.entropy_barrier(action), expected, 1e-6)


def test_neighbour_weights_and_their_loss():
    weights = eq.neighbour_weights(tensor([[0.0, 2.0]]), 1.0)
    assert_close(weights, tensor([[0.75, 0.25]]))
    logits = tensor([[[0.5, 0.5], [0.2, 0.8]]]).log() + 3
    loss = eq.neighbour_loss(logits, tensor([[1, 0]]), weights)
    assert loss.item() == pytest.approx(0.75 * np.log(2) + 0.25 * np.log(5))


@pytest.mark.parametrize("pull", [0, 3])
def test_adaptation_steps_end_at_the_maximum_of_a_gaussian_posterior(pull):
    original, observed = tensor(2.0), 10.0
    adapted = original
    for _ in range(200):
        adapted = eq.adaptation_step(adapted, original, adapted - observed, 0.1, pull)
    assert adapted.item() == pytest.approx((observed + pull * 2) / (1 + pull), rel=1e-4)


def test_a_reservoir_holds_every_example_equally_often():
    rng, held = np.random.default_rng(0), np.tile([0, 1, 2, -1], (20_000, 1))
    for seen in range(4, 11):
        slots = eq.reservoir_slot(np.array(seen), 3, rng.random(len(held)))
        held[np.arange(len(held)), slots] = seen - 1  # a dropped one lands in the spare column
    np.testing.assert_allclose(np.bincount(held[:, :3].ravel()) / len(held), 0.3, atol=0.012)


def random_planes(seed, count, size):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, size)), rng.normal(0, 0.5, count)


def barrier(action):
    return (special.entr((1 + action) / 2) + special.entr((1 - action) / 2)).sum()


def test_the_bundle_dual_is_the_maximum_of_the_averaged_plane_plus_the_barrier():
    (gradients, offsets), weights, beta = random_planes(0, 3, 2), np.array([0.2, 0.5, 0.3]), 0.7
    best = optimize.minimize(
        lambda a: -weights @ (gradients @ a + offsets) - beta * barrier(a),
        np.zeros(2),
        bounds=[(-1, 1)] * 2,
    )
    planes = tensor(gradients)[None], tensor(offsets)[None]
    action, objective = eq.bundle_dual(*planes, tensor(weights)[None, None], beta)
    np.testing.assert_allclose(action[0, 0], best.x, atol=1e-4)
    assert objective.item() == pytest.approx(-best.fun)


@pytest.mark.parametrize(("count", "size", "beta"), [(2, 1, 1.0), (4, 3, 0.3), (6, 2, 0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_newton_steps_on_the_dual_solve_the_bundles_own_problem(seed, count, size, beta):
    gradients, offsets = random_planes(seed, count, size)
    primal = optimize.minimize(  # the last variable is a height below every plane
        lambda x: -x[-1] - beta * barrier(x[:-1]),
        np.append(np.zeros(size), offsets.min()),
        method="SLSQP",
        bounds=[(-1 + 1e-9, 1 - 1e-9)] * size + [(None, None)],
        constraints={"type": "ineq", "fun": lambda x: gradients @ x[:-1] + offsets - x[-1]},
        tol=1e-12,
    )
    planes = tensor(gradients)[None], tensor(offsets)[None]
    weights, objectives = torch.eye(count, dtype=torch.float64)[:1], []
    for _ in range(40):
        weights = eq.bundle_newton_step(*planes, weights, beta)
        action, objective = eq.bundle_dual(*planes, weights[:, None], beta)
        objectives.append(objective.item())
    assert weights.min() >= 0
    assert weights.sum().item() == pytest.approx(1)
    assert np.diff(objectives).max() < 1e-12
    assert objectives[-1] == pytest.approx(-primal.fun, abs=1e-5)
    np.testing.assert_allclose(action[0, 0], primal.x[:-1], atol=1e-3)
