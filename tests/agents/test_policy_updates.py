"""What is particular to REINFORCE, A2C, TRPO and PPO."""

import itertools

import numpy as np
import pytest
import torch
from torch import tensor

import rlbook_lib as rl
from rlbook_lib.memory.batches import RolloutBatch as Batch
from tests.agents.test_policy_agents import batches
from tests.environments import Bandit, Counter, OneState, quick, updates_made, weights


class Pays(Counter):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, [1.0, 0.0, 2.0][observation - 1], *rest


def test_reinforce_weighs_each_step_by_its_reward_to_go():
    (batch,) = batches(rl.REINFORCE(Pays, gamma=0.5, baseline=False, n_episodes=2), 1)
    assert batch.advantage.tolist() == [1.5, 1, 2] * 2


def test_reinforces_baseline_is_subtracted_and_is_fitted_to_the_returns():
    agent = rl.REINFORCE(Pays, gamma=0.5)
    values = tensor([agent.value(s) for s in range(3)])
    (batch,) = batches(agent, 1)
    torch.testing.assert_close(batch.target, tensor([1.5, 1, 2]))
    torch.testing.assert_close(batch.advantage, batch.target - values)


def test_a_short_episode_waits_for_a_long_one():
    lengths = itertools.cycle([2, 5])
    agent = rl.REINFORCE(lambda: Counter(next(lengths)), n_envs=2, gamma=1, baseline=False)
    for batch in batches(agent, 8):
        assert batch.inputs.argmax(1).tolist() == [0, 1, 0, 1, 2, 3, 4]
        assert batch.advantage.tolist() == [2, 1, 5, 4, 3, 2, 1]
    assert (agent.steps, agent.history.lengths.tolist()) == (14, [2, 5, 2, 5])


def test_waiting_works_in_worker_processes():
    here, there = (
        quick(rl.REINFORCE, "CartPole-v1", n_envs=2, workers=w) for w in (False, True)
    )
    for agent in (here, there):
        agent.learn(150)
        agent.close()
    assert len(set(here.history.lengths[:2])) == 2
    assert torch.equal(weights(here.network), weights(there.network))


def test_reinforce_says_so_if_an_episode_never_ends(monkeypatch):
    monkeypatch.setattr("rlbook_lib.core.collector.LONGEST_EPISODE", 50)
    with pytest.raises(RuntimeError, match=r"not ended after 50 steps.*TimeLimit"):
        rl.REINFORCE(OneState(terminates=False)).learn(5)


def test_reinforce_may_end_beyond_total_steps_and_is_then_finished():
    agent = quick(rl.REINFORCE, Counter(7), total_steps=10, anneal_learning_rate=True)
    agent.learn()
    assert (agent.steps, agent.learning_rate) == (14, pytest.approx(0.3 * 0.02))
    with pytest.warns(UserWarning, match="did nothing"):
        agent.learn()
    with pytest.raises(ValueError, match="annealed to zero"):
        agent.learn(1)


def test_compare_measures_an_agent_whose_rounds_are_uneven():
    make = {"it": lambda seed: quick(rl.REINFORCE, "CartPole-v1", seed=seed, total_steps=200)}
    runs = rl.compare(make, 2, measures={"steps": lambda agent: agent.steps}, n_jobs=1)
    assert (runs.final("it", "steps") >= 195).all()
    assert len(runs.curve("it", "steps").steps) > 20


@pytest.mark.parametrize("kind", [rl.A2C, rl.TRPO, rl.PPO])
def test_a_cut_episode_bootstraps_and_stays_out_of_the_returns(kind):
    agent = quick(kind, Counter(9), n_steps=2, n_envs=2, gamma=0.5, gae_lambda=1)
    tail = agent.value(2)
    (batch,) = batches(agent, 1)
    assert batch.target.tolist() == pytest.approx([1.5 + tail / 4] * 2 + [1 + tail / 2] * 2)
    assert (agent.steps, len(agent.history.returns)) == (4, 0)


@pytest.mark.parametrize("kind", [rl.A2C, rl.PPO])
def test_one_gradient_by_hand(kind):
    settings = {"hidden": (), "vf_coef": 0.25, "ent_coef": 0.5, "max_grad_norm": None}
    agent = kind("CartPole-v1", **settings, **({"n_epochs": 1} if kind is rl.PPO else {}))
    actor, critic = agent.network.actor_head.bias, agent.network.critic_head.bias
    actor.data = tensor([0.2, 0.8]).log()
    agent.update(Batch(torch.zeros(1, 4), tensor([0]), tensor([3.0]), tensor([2.0])))
    slope = -3 * 0.8 - 0.5 * 0.16 * np.log(4)  # dH/dz₀ = p₀ p₁ log (p₁ / p₀)
    assert actor.grad.tolist() == pytest.approx([slope, -slope])
    assert critic.grad.item() == pytest.approx(0.25 * 2 * (0 - 2))


@pytest.mark.parametrize("kind", [rl.A2C, rl.PPO])
@pytest.mark.parametrize("shared", [False, True])
def test_the_critics_loss_reaches_the_actors_layers_only_through_a_shared_trunk(kind, shared):
    agent = kind("CartPole-v1", shared_trunk=shared, ent_coef=0)
    before = weights(agent.network.trunk)
    agent.update(Batch(torch.ones(1, 4), tensor([0]), tensor([0.0]), tensor([5.0])))
    assert torch.equal(weights(agent.network.trunk), before) != shared


@pytest.mark.parametrize(
    ("n_steps", "batch_size", "minibatches"),
    [(64, 16, 4), (65, 64, 2), (8, None, 1), (8, 64, 1)],
)
def test_ppo_takes_epochs_times_minibatches_steps(n_steps, batch_size, minibatches):
    agent = rl.PPO("CartPole-v1", n_steps=n_steps, batch_size=batch_size, n_epochs=3)
    agent.learn(1)
    assert updates_made(agent.optimizer) == 3 * minibatches
    assert weights(agent.network).isfinite().all()


def test_each_epoch_uses_every_step_once_in_a_new_order():
    agent = rl.PPO(Counter, batch_size=4)
    first, second = (torch.cat(list(agent.minibatches(10))).tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_the_clip_stops_many_epochs_on_one_batch():
    def chance_after(clip_range):
        settings = {"n_steps": 200, "n_epochs": 100, "batch_size": None, "learning_rate": 3e-3}
        agent = rl.PPO(Bandit(lambda _, a: a), hidden=(), clip_range=clip_range, **settings)
        agent.learn(1)
        return agent.action_probabilities([0])[0, 1], agent.history["clip_fraction"].values[0]

    (held, outside), (free, never) = chance_after(0.2), chance_after(100)
    assert 0.6 < held < 0.66 < 0.74 < free
    assert (outside, never) == (1, 0)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_each_of_trpos_steps_gains_and_uses_most_of_its_limit(env):
    agent = rl.TRPO(env, n_steps=100, n_critic_updates=2, target_kl=0.02, log_interval=1)
    agent.learn(800)
    kl = agent.history["kl"].values
    assert 0.01 < np.median(kl) <= kl.max() <= 0.02
    assert agent.history["policy_loss"].values.max() < 0


def test_annealing_shrinks_trpos_limit():
    agent = quick(rl.TRPO, "CartPole-v1", anneal_learning_rate=True, log_interval=1)
    agent.learn(100)
    assert (agent.history["kl"].values <= np.linspace(0.01, 0.001, 10)).all()


@pytest.mark.parametrize("spoil", [lambda x: -x, lambda x: 1e6 * x, lambda x: x * np.nan])
def test_a_failed_line_search_restores_the_weights_exactly(spoil):
    def step(*arguments):
        return spoil(rl.equations.trust_region_step(*arguments))

    agent = quick(rl.TRPO, "Pendulum-v1", equations={"trust_region_step": step})
    before = [each.clone() for each in agent.network.actor_parameters()]
    agent.learn(1)
    assert all(map(torch.equal, agent.network.actor_parameters(), before))
    assert agent.history["step_share"].values.tolist() == [0]


def test_lbfgs_finds_the_ridge_regression():
    agent = rl.TRPO("CartPole-v1", hidden=(), critic_l2=0.3, n_critic_updates=50)
    data = torch.randn(20, 5, generator=torch.Generator().manual_seed(0))
    agent.fit_critic(Batch(data[:, :4], None, None, data[:, 4]))
    design = torch.cat([data[:, :4], torch.ones(20, 1)], dim=1)
    ridge = torch.linalg.solve(design.T @ design + 6 * torch.eye(5), design.T @ data[:, 4])
    torch.testing.assert_close(weights(agent.network.critic_head), ridge, atol=1e-3, rtol=0)


def test_a_replaced_loss_that_passes_no_gradient_is_named():
    def loss(log_prob, advantage):
        return tensor(rl.equations.policy_gradient_loss(log_prob, advantage).item())

    with pytest.raises(TypeError, match="must pass gradients back"):
        rl.A2C(Counter, equations={"policy_gradient_loss": loss}).learn(5)
