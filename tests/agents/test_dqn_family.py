"""What is particular to Double DQN and C51."""

import numpy as np
import pytest
import torch
from torch import tensor

import rlbook_lib as rl
from tests.agents.test_dqn import BATCH
from tests.environments import Bandit, Counter, all_q, quick, updates_made


def test_double_dqns_target_by_hand():
    agent = rl.DoubleDQN("CartPole-v1", hidden=(), gamma=0.5)
    agent.network[0].bias.data = tensor([5.0, 9.0])
    agent.target_network[0].bias.data = tensor([8.0, -40.0])
    assert agent.targets(BATCH).tolist() == [1 + 2 / 2 - 40 / 4, 3]


def test_c51s_target_takes_the_action_with_the_best_mean_under_the_target_network():
    agent = rl.C51("CartPole-v1", hidden=(), gamma=0.5, n_atoms=3, v_min=0, v_max=8)
    # Action 0 has the likeliest atom and the online network's vote. Action 1 has the mean.
    agent.network[0][0].bias.data = tensor([0.0, 0, 9, 9, 0, 0])
    agent.target_network[0][0].bias.data = tensor([0.1, 0.8, 0.1, 0.25, 0.25, 0.5]).log()
    # The first row's values are 2 + z / 4 = (2, 3, 4), and the second's are all 3.
    expected = tensor([[0.1875, 0.8125, 0], [0.25, 0.75, 0]])
    torch.testing.assert_close(agent.targets(BATCH), expected)


def test_c51_learns_a_return_with_two_modes():
    class Coin(Bandit):
        def step(self, action):
            return 0, 3.0 * (self.np_random.random() < 0.3), True, False, {}

    agent = quick(rl.C51, Coin(None), exploration_final_eps=1, anneal_learning_rate=True)
    agent.learn(600)
    (p,) = agent.return_probabilities([0]).mean(axis=1)
    assert p[np.isin(agent.atoms, [0, 3])] == pytest.approx([0.7, 0.3], abs=0.06)
    assert agent.history["edge_mass"].values.max() == 0


def test_returns_beyond_the_atoms_show_as_mass_at_the_edge():
    agent = quick(rl.C51, Bandit(lambda *_: 50.0))
    agent.learn(100)
    assert agent.history["edge_mass"].values == pytest.approx([1])
    assert agent.value(0) == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("kind", [rl.DoubleDQN, rl.C51])
@pytest.mark.parametrize("n_steps", [1, 3])
def test_values_along_a_chain(kind, n_steps):
    agent = quick(kind, Counter(3), gamma=0.5, n_steps=n_steps, exploration_final_eps=1)
    agent.learn(300)
    np.testing.assert_allclose(all_q(agent, 3), [[1.75] * 2, [1.5] * 2, [1] * 2], atol=0.06)
    assert updates_made(agent.optimizer) == 280
