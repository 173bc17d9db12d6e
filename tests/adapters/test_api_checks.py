"""Environments that break Gymnasium's API underneath a wrapper."""

import gymnasium as gym
import pytest

import rlbook_lib as rl
from tests.environments import Counter


class Unpacking(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, info


class Converting(gym.Wrapper):
    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        return observation, reward, done, False, info


def time_limited(env):
    return gym.wrappers.TimeLimit(env, 9)


def counter_with(**methods):
    return type("Changed", (Counter,), methods)()


@pytest.mark.parametrize("wrap", [lambda env: env, time_limited, Unpacking])
@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "step returned nothing"),
        ((0, 1, False, {}), "old Gym API"),
        ((0, 1), r"returned \(0, 1\)\. It must return five values"),
    ],
)
def test_a_wrong_result_is_named_under_any_wrapper(wrap, result, message):
    env = counter_with(step=lambda *_: result)
    with pytest.raises(TypeError, match=message):
        rl.QLearning(wrap(env)).learn(5)
    assert "step" not in vars(env)


def test_a_return_that_is_missing_only_at_termination_is_explained():
    env = counter_with(step=lambda self, a: Counter.step(self, a) if self.count < 2 else None)
    with pytest.raises(TypeError, match="Every path through step must return"):
        rl.QLearning(time_limited(env)).learn(5)


def test_a_wrapper_may_convert_the_old_api():
    env = counter_with(step=lambda *_: (0, 1.0, True, {}))
    assert rl.QLearning(time_limited(Converting(env))).learn(3).returns.tolist() == [1, 1, 1]


def test_a_reset_without_options_fails_only_under_a_wrapper():
    env = counter_with(reset=lambda self, seed=None: Counter.reset(self, seed=seed))
    assert rl.QLearning(env).learn(3).returns.tolist() == [3]
    with pytest.raises(TypeError, match="old Gym API"):
        rl.QLearning(time_limited(env)).learn(3)


@pytest.mark.parametrize("method", ["reset", "step"])
@pytest.mark.parametrize(("value", "message"), [(None, "NoneType"), (range(4), "got 4")])
def test_an_error_in_the_environments_own_code_is_left_as_it_is(method, value, message):
    def faulty(self, *arguments, **keywords):
        _, _, _, _, _ = value

    with pytest.raises((TypeError, ValueError), match=message):
        rl.QLearning(time_limited(counter_with(**{method: faulty}))).learn(3)
