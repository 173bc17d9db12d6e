"""What is particular to the input-convex agent. test_continuous_agents.py has the rest."""

import itertools

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

import rlbook_lib as rl
from rlbook_lib.memory.batches import ReplayBatch as Batch
from tests.environments import Bandit, quick

STATES = np.random.default_rng(0).uniform(-1, 1, (20, 2))


def bowl(x, action):
    return -np.square(action - 1.3 * x[np.arange(len(action)) % 2]).sum()


def two_peaks(x, action):
    return np.abs(action + 0.2 * x[0]).sum()


def trained(pay, size, steps=400, **settings):
    env = Bandit(pay, Box(-1, 1, (2,)), Box(-1, 1, (size,)))
    settings = {"hidden": (32, 32), "learning_starts": 200, "noise_std": 0.5, **settings}
    agent = quick(rl.ICNN, env, **settings)
    agent.learn(steps)
    return agent


@pytest.mark.parametrize(
    ("size", "hidden", "barrier"),
    [(1, (16, 16), 0), (3, (8, 8, 8), 0.1), (2, (16,), 0), (2, (), 0)],
)
def test_after_any_update_it_is_concave_in_the_action_though_the_rewards_are_convex(
    size, hidden, barrier
):
    agent = trained(two_peaks, size, 200, hidden=hidden, barrier=barrier, learning_rate=0.05)
    rng = np.random.default_rng(size)
    for _ in range(10):
        agent.learn(8)
        x, (a, b) = rng.normal(size=(500, 2)), rng.uniform(-1, 1, (2, 500, size))
        share = rng.random((500, 1))
        for critic in (agent.critic, agent.target_critic):
            points = (a, b, share * a + (1 - share) * b)
            qa, qb, between = (
                critic(*map(agent.to_tensor, (x, each))).detach()[0] for each in points
            )
            chord = torch.lerp(qb, qa, agent.to_tensor(share[:, 0]))
            assert (between >= chord - 1e-4 * (1 + chord.abs())).all()


@pytest.mark.parametrize(("size", "points"), [(1, 401), (2, 41), (3, 15)])
def test_the_solver_agrees_with_a_grid_search(size, points):
    agent = trained(bowl, size, solver_steps=12)
    grid = np.array(list(itertools.product(np.linspace(-1, 1, points), repeat=size)))
    for x in STATES:
        q = agent.q_values(np.tile(x, (len(grid), 1)), grid)
        assert agent.value(x) >= q.max() - 0.01 * np.ptp(q)
    best = (1.3 * STATES[:, np.arange(size) % 2]).clip(-1, 1)
    assert np.abs([agent.act(x) for x in STATES] - best).mean() < 0.2


def test_the_solver_reaches_a_corner_of_many_coordinates_and_the_barrier_holds_it_back():
    agents = [trained(lambda _, a: 0.0, 12, 1, hidden=(), barrier=b) for b in (0, 1, 1e-3)]
    for agent in agents:
        (layer,) = agent.critic.action_path
        layer.from_state.weight.data[:], layer.Y.data[:] = 0, -1  # Q rises by 1 in each
    plain, held, barely = (agent.act([0, 0]) for agent in agents)
    assert (plain == 1).all()
    assert held == pytest.approx(np.tanh(1), abs=0.02)  # where the barrier's slope is −1
    assert barely == pytest.approx(1 - 1e-4, abs=1e-6)


def test_the_path_starts_at_the_centre_and_the_action_is_its_best_point():
    agent = quick(rl.ICNN, Bandit(bowl, Box(-1, 1, (2,)), Box(0, 4, (1,))), solver_steps=7)
    agent.learn(100)
    for x in STATES:
        with torch.inference_mode():
            path = agent.solver_path(x)
        assert (path.shape, path[0]) == ((8, 1), 2)
        assert agent.value(x) == pytest.approx(agent.q_values([x] * 8, path).max(), abs=1e-5)


def test_each_sample_has_its_own_prediction_and_target_and_the_online_network_chooses():
    seen = []

    def spy(q, y):
        seen.append((q.detach(), y))
        return rl.equations.squared_loss(q, y)

    agent = trained(bowl, 1, 250, tau=1e-4, equations={"squared_loss": spy})
    x, after = torch.tensor(STATES, dtype=torch.float32).split(10)
    action, reward = x[:, :1], torch.arange(10.0)
    q = [
        agent.q_values([s], [a]).item() for s, a in zip(x.numpy(), action.numpy(), strict=True)
    ]
    later = [
        agent.target_critic(s[None], torch.tensor(agent.act(s.numpy()))[None]) for s in after
    ]
    agent.update(
        Batch(x, action, reward, after, torch.zeros(10, dtype=bool), torch.full((10,), 0.5))
    )
    np.testing.assert_allclose(seen[-1][0], [q], atol=1e-5)
    np.testing.assert_allclose(seen[-1][1], reward + 0.5 * torch.cat(later, dim=1), atol=1e-4)


@pytest.mark.parametrize(("size", "points"), [(1, 401), (2, 41), (3, 15)])
def test_the_bundle_entropy_method_agrees_with_a_grid_search(size, points):
    agent = trained(bowl, size, 300, solver="bundle", barrier=0.1, solver_steps=12)
    grid = np.array(list(itertools.product(np.linspace(-1, 1, points), repeat=size)))
    for x in STATES:
        q = agent.q_values(np.tile(x, (len(grid), 1)), grid)
        assert agent.value(x) >= q.max() - 0.01 * np.ptp(q)
        assert agent.value(x) == pytest.approx(agent.q_values([x])[0], abs=1e-4)


def test_one_plane_solves_a_linear_critic_exactly():
    bundle = {"solver": "bundle", "barrier": 2, "solver_steps": 1}
    agent = trained(lambda _, a: 0.0, 12, 1, hidden=(), **bundle)
    (layer,) = agent.critic.action_path
    layer.from_state.weight.data[:], layer.Y.data[:] = 0, -1
    assert agent.act([0, 0]) == pytest.approx(np.tanh(1 / 2), abs=1e-5)


def test_the_bundle_entropy_method_needs_a_barrier():
    with pytest.raises(ValueError, match="Set barrier above 0"):
        rl.ICNN("Pendulum-v1", solver="bundle")
