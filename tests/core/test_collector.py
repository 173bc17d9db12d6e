import itertools
import os

import gymnasium as gym
import numpy as np
import pytest

from rlbook_lib import History
from rlbook_lib.adapters.actions import BoundedActions, DiscreteActions
from rlbook_lib.adapters.observations import StateIndices, network_inputs
from rlbook_lib.adapters.source import EnvSource
from rlbook_lib.core.collector import Collector
from rlbook_lib.memory.transitions import Transitions
from tests.environments import Bandit, Counter


def collect(source, steps, n_envs=1, workers=False, seed=0):
    history = History()
    collector = Collector(source, n_envs, workers, np.random.default_rng(seed), history)
    collector.start()
    actions = np.zeros((n_envs, *source.actions.space.shape), source.actions.space.dtype)
    rows = [collector.step(actions) for _ in range(steps)]
    collector.stop()
    return Transitions(*map(np.array, zip(*rows, strict=True))), history


def cartpole():
    return EnvSource("CartPole-v1", network_inputs, DiscreteActions)


def test_counters_of_lengths_two_and_three():
    lengths = itertools.cycle([2, 3])
    source = EnvSource(lambda: Counter(next(lengths)), StateIndices, DiscreteActions)
    steps, history = collect(source, 7, n_envs=2)
    assert (steps.next_observation == steps.observation + 1).all()
    assert steps.observation.T.tolist() == [[0, 1, 0, 1, 0, 1, 0], [0, 1, 2, 0, 1, 2, 0]]
    assert (steps.terminated == (steps.next_observation == [2, 3])).all()
    # The seventh step starts an episode in each, and neither is in the statistics.
    assert history.returns.tolist() == history.lengths.tolist() == [2, 3, 2, 2, 3]
    assert history.steps.tolist() == [4, 6, 8, 12, 12]


@pytest.mark.parametrize("workers", [False, True])
@pytest.mark.parametrize("flags", [(True, False), (False, True), (True, True)])
def test_the_two_kinds_of_ending_stay_apart(flags, workers):
    source = EnvSource(lambda: Counter(2, *flags), StateIndices, DiscreteActions)
    steps, _ = collect(source, 3, workers=workers)
    assert steps.next_observation[:, 0].tolist() == [1, 2, 1]
    assert (steps.terminated[1, 0], steps.truncated[1, 0]) == flags


def test_starts_differ_between_episodes_and_environments_and_repeat_on_a_rerun():
    steps, _ = collect(cartpole(), 40, n_envs=2)
    starts = [*steps.observation[0], *steps.observation[1:][steps.terminated[:-1]]]
    assert len({start.tobytes() for start in starts}) == len(starts) >= 6
    assert (collect(cartpole(), 40, n_envs=2)[0].observation == steps.observation).all()
    assert (collect(cartpole(), 40, n_envs=2, seed=1)[0].observation != steps.observation).all()


def test_workers_give_the_same_transitions():
    here, there = (collect(cartpole(), 40, 3, workers)[0] for workers in (False, True))
    for ours, theirs in zip(here, there, strict=True):
        assert np.array_equal(ours, theirs)


def test_workers_are_other_processes():
    source = EnvSource(lambda: Bandit(lambda *_: os.getpid()), StateIndices, DiscreteActions)
    steps, _ = collect(source, 1, n_envs=2, workers=True)
    assert len({os.getpid(), *steps.reward[0]}) == 3


def test_continuous_actions_arrive_in_the_environments_units():
    env = Bandit(lambda _, action: action[:1], action_space=gym.spaces.Box(2, 6, (2,), float))
    steps, _ = collect(EnvSource(env, StateIndices, BoundedActions), 1)
    assert steps.reward.tolist() == [[4]]
    assert steps.action.tolist() == [[[0, 0]]]
