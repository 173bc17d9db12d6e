"""Functions, baselines and Stable-Baselines3 models, wherever a policy is played."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import rlbook_lib as rl
from tests.environments import Bandit, Counter, quick


def test_a_function_plays_the_same_episodes_as_the_agent_that_it_calls():
    agent = quick(rl.SAC, "Pendulum-v1")
    ours = rl.evaluate(agent, 2, max_steps=9)
    assert np.array_equal(rl.evaluate(agent.act, 2, max_steps=9, env="Pendulum-v1"), ours)
    animation = rl.animate(lambda x: agent.act(x), env="Pendulum-v1", max_steps=9)
    assert animation.total_reward == ours[0]


def test_a_policy_sees_the_environments_own_observations_and_actions():
    space = gym.spaces.Dict(side=gym.spaces.Discrete(2, start=5))
    env = Bandit(lambda x, action: action == x["side"], space, gym.spaces.Discrete(2, start=5))
    assert rl.evaluate(lambda x: x["side"], env=env).mean() == 1
    assert rl.collect(env, 20, policy=lambda x: x["side"])["reward"].sum() == 20


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_the_random_baseline_follows_its_seed(env):
    first, again, other = (rl.evaluate("random", 3, seed, env=env) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert len(np.unique(rl.collect(env, 20)["action"])) > 1


def test_an_object_is_reset_before_each_episode():
    class Once:
        def reset(self):
            self.left = [1]

        def act(self, observation):
            return self.left.pop()

    assert rl.evaluate(Once(), 3, env=Bandit(lambda _, action: action)).tolist() == [1, 1, 1]
    assert rl.collect(Bandit(lambda *_: 0), 3, policy=Once())["action"].tolist() == [1, 1, 1]


def test_an_sb3_model_acts_through_its_normaliser():
    envs = VecNormalize(DummyVecEnv([lambda: gym.make("Pendulum-v1")]))
    envs.obs_rms.mean += 3
    model = sb3.A2C("MlpPolicy", envs, seed=0, device="cpu")
    data = rl.collect("Pendulum-v1", 5, policy=model)
    expected, unnormalised = (
        model.predict(x, deterministic=True)[0]
        for x in (envs.normalize_obs(data["observation"]), data["observation"])
    )
    np.testing.assert_allclose(data["action"], expected, atol=1e-6)
    assert not np.allclose(expected, unnormalised, atol=1e-4)


def test_an_sb3_model_plays_a_tabular_task():
    model = sb3.A2C("MlpPolicy", "FrozenLake-v1", seed=0, device="cpu")
    assert rl.evaluate(model, 2, env="FrozenLake-v1", explore=True).shape == (2,)


def compare(entry, **options):
    return rl.compare({"it": entry}, 1, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.evaluate(lambda x: 0), "no environment of its own"),
        (lambda: rl.evaluate(rl.DQN, env=Counter), "is not a policy"),
        (lambda: rl.evaluate("uniform", env=Counter), "'random'"),
        (lambda: rl.evaluate(lambda x: 2, env=Counter), "not an action of Discrete"),
        (lambda: rl.evaluate(lambda x: None, env="Pendulum-v1"), "not an action of Box"),
        (lambda: compare("random"), "Give compare one"),
        (lambda: compare(lambda x: 0, env=Counter), "lambda seed: my_policy"),
        (lambda: compare(rl.QLearning(Counter)), "make an agent from a seed"),
        (lambda: compare(lambda _: sb3.A2C("MlpPolicy", Counter()), env=Counter), "steps="),
    ],
)
def test_what_cannot_be_played_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
