"""What is particular to bootstrapped DQN."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import rlbook_lib as rl
from tests.environments import Bandit, Counter, quick, weights


def test_the_priors_are_never_trained_and_keep_the_members_apart_where_there_are_no_data():
    agent = quick(rl.BootstrappedDQN, Counter, ensemble_size=8, prior_scale=10, gamma=0.5)
    before = weights(agent.prior)
    agent.learn(600)
    assert torch.equal(weights(agent.prior), before)
    seen, unseen = agent.q_samples(range(3)), agent.q_samples(range(50, 100))
    np.testing.assert_allclose(seen.max(axis=2), [[1.75, 1.5, 1]] * 8, atol=0.1)
    assert unseen.std(axis=0).mean() > 5 * seen.std(axis=0).mean()


def test_each_member_bootstraps_from_its_own_target_network_and_prior():
    seen = {}

    def spy(q, y, mask):
        seen["targets"] = y
        return rl.equations.bootstrap_loss(q, y, mask)

    agent = quick(rl.BootstrappedDQN, Counter, gamma=0.5, equations={"bootstrap_loss": spy})
    agent.learn(10)  # before the first update, so the target networks equal the online ones
    batch = agent.sample_batch()
    next_values = agent.q_samples(batch.next_obs.argmax(dim=1).tolist()).max(axis=2)
    agent.update(batch)
    expected = 1 + 0.5 * ~batch.terminated.numpy() * next_values
    np.testing.assert_allclose(seen["targets"], expected, rtol=1e-5)


def test_a_transition_keeps_its_mask_so_members_fit_different_means():
    rng = np.random.default_rng(0)
    data = Bandit(lambda *_: rng.normal())
    spread = {}
    for probability in (0.5, 1):
        settings = {"mask_probability": probability, "ensemble_size": 10, "batch_size": 128}
        agent = quick(rl.BootstrappedDQN, data, learning_starts=40, **settings)
        agent.learn(40)
        for _ in range(300):
            agent.update(agent.sample_batch())
        spread[probability] = agent.q_samples([0]).std(axis=0).mean()
    assert spread[0.5] > 0.1  # the standard error of a mean of 20 is 0.22
    assert spread[1] < spread[0.5] / 2


def test_one_member_is_followed_for_a_whole_episode():
    env = gym.make("rlbook/DeepSea-v0", size=6)
    agent = quick(rl.BootstrappedDQN, env, learning_starts=0, train_freq=10_000)
    agent.learn(6 * 30)
    stored = agent.replay.at(np.arange(6 * 30))
    greedy = agent.q_samples(stored.observation.argmax(axis=1)).argmax(axis=2)
    follows = (greedy == stored.action).reshape(3, 30, 6).all(axis=2)
    assert follows.any(axis=0).all()
    assert follows.any(axis=1).all()
    assert not follows.all(axis=1).any()


def test_the_greedy_policy_uses_the_mean_of_the_members():
    agent = quick(rl.BootstrappedDQN, Counter)
    mean = agent.q_samples(range(100)).mean(axis=0)
    assert [agent.act(state) for state in range(100)] == mean.argmax(axis=1).tolist()
    assert agent.value(7) == pytest.approx(mean[7].max(), abs=1e-6)
