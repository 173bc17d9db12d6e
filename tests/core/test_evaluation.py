import gymnasium as gym
import numpy as np
import pytest

import rlbook_lib as rl
from rlbook_lib.core import keep_best
from tests.environments import Counter, OneState, all_q, quick


def test_returns_are_undiscounted_and_one_for_each_episode():
    agent = rl.QLearning(lambda: Counter(7), gamma=0.5, n_envs=3)
    assert rl.evaluate(agent, episodes=5).tolist() == [7] * 5
    assert rl.evaluate(agent, 2, max_steps=4).tolist() == [4, 4]
    assert rl.evaluate(agent, 1, env=Counter(9)).tolist() == [9]


def test_the_seed_alone_chooses_the_episodes():
    one, many = (rl.DQN("CartPole-v1", n_envs=n_envs) for n_envs in (1, 4))
    assert rl.evaluate(one, 10).tolist() == rl.evaluate(many, 10).tolist()
    assert rl.evaluate(one, 10).tolist() != rl.evaluate(one, 10, seed=1).tolist()
    assert rl.evaluate(one, 10).tolist() != rl.evaluate(one, 10, explore=True).tolist()


def test_an_endless_episode_is_cut_with_a_warning():
    with pytest.warns(UserWarning, match="max_steps"):
        assert rl.evaluate(rl.QLearning("CliffWalking-v1"), 1).tolist() == [-10_000]


@pytest.mark.filterwarnings("error")
def test_a_long_time_limit_is_honoured():
    agent = rl.QLearning(gym.wrappers.TimeLimit(OneState(length=-1), 10_050))
    assert rl.evaluate(agent, 1).tolist() == [10_050]


def test_another_environment_must_have_the_same_sizes():
    with pytest.raises(ValueError, match="same spaces"):
        rl.evaluate(rl.DQN("CartPole-v1"), env="Acrobot-v1")


@pytest.mark.parametrize("kind", [rl.QLearning, rl.DQN])
def test_keep_best_restores_the_best_once_even_across_a_checkpoint(kind, monkeypatch, tmp_path):
    scores, tables = iter([1.0, 9.0, 5.0, 2.0, 3.0]), []

    def scripted(agent, episodes, seed):
        tables.append(all_q(agent))
        return np.array([next(scores)])

    monkeypatch.setattr(keep_best, "evaluate", scripted)
    start = {"normalize_observations": True} if kind is rl.DQN else {"initial_value": 1}
    settings = {"keep_best": True, "eval_interval": 50, "total_steps": 180, **start}
    agent = quick(kind, "rlbook/FourRooms-v0", **settings)
    agent.learn(120)
    assert not np.array_equal(all_q(agent), tables[1])
    agent.save(tmp_path / "part")
    agent = rl.load(tmp_path / "part")
    assert agent.learn()["eval_return"].steps.tolist() == [50, 100, 150, 180]
    assert np.array_equal(all_q(agent), tables[1])
    assert not np.array_equal(tables[1], tables[3])
    agent.save(tmp_path / "whole")
    agent.learn(100)
    assert not np.array_equal(all_q(agent), tables[1])

    extended = rl.load(tmp_path / "whole", total_steps=200)
    extended.learn()
    assert np.array_equal(all_q(extended), tables[1])


def test_keep_best_does_not_disturb_training():
    plain, keeping = (
        quick(rl.DQN, "CartPole-v1", keep_best=keep, eval_interval=40).learn(200)
        for keep in (False, True)
    )
    assert plain.returns.tolist() == keeping.returns.tolist()
    assert len(keeping["eval_return"].values) == 5
