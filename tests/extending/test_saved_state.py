"""Whatever a subclass keeps in an attribute is saved, or else there is a warning."""

import random
from collections import defaultdict, deque

import numpy as np
import pytest
import torch
from torch import nn

import rlbook_lib as rl
from tests.environments import Bandit, quick, weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Tally:
    def __init__(self):
        self.counts = np.zeros(2)


class HoarderSettings(rl.Settings):
    scale: float = 1.0


class Hoarder(rl.Agent):
    settings_class = HoarderSettings

    def build(self):
        self.scale, self.iterations = self.settings.scale, 0
        self.mean = self.best = np.zeros(2)  # one array at first, and two later
        self.table, self.recent = defaultdict(float), deque(maxlen=3)
        self.tally, self.heads = Tally(), [nn.Linear(1, 1), nn.Linear(1, 1)]
        self.weight = torch.zeros(1, requires_grad=True)
        self.optimizer = torch.optim.SGD([self.weight], 0.1, momentum=0.5)
        self.activation = np.tanh

    def policy(self, observations, rng):
        return np.zeros(len(observations), int)

    def iterate(self):
        step = self.step_envs(self.policy(self.current_observations, self.rng))
        self.iterations += 1
        self.mean = self.mean + self.rng.random(2)
        self.table[self.steps % 2, step.action.tobytes()] += 1
        self.recent.append({self.steps})
        self.tally.counts[1] += 1
        self.heads[1].bias.data += 1
        self.made_later = torch.full((1,), self.steps)
        self.gradient_step(self.optimizer, (self.weight - 1).square().sum())

    def everything(self):
        parts = self.iterations, self.mean, self.best, dict(self.table), self.recent
        return repr([parts, self.tally.counts, weights(self.heads[1]), self.weight])


def round_trip(agent, folder, **overrides):
    agent.save(folder / "agent")
    return rl.load(folder / "agent", **overrides)


def test_every_kind_of_attribute_comes_back_and_trains_on(tmp_path):
    agent = Hoarder("CartPole-v1")
    agent.learn(5)
    loaded = round_trip(agent, tmp_path)
    assert loaded.made_later.tolist() == [5]
    for each in (agent, loaded):
        each.learn(4)
    assert loaded.everything() == agent.everything()
    assert loaded.table["never seen"] == 0


def test_a_number_copied_from_a_setting_follows_an_override(tmp_path):
    assert round_trip(Hoarder("CartPole-v1"), tmp_path, scale=3).scale == 3


def test_a_number_that_build_would_not_repeat_comes_back(tmp_path):
    class Unseeded(Hoarder):
        def build(self):
            self.offset = np.random.default_rng().random()

    agent = Unseeded("CartPole-v1")
    assert round_trip(round_trip(agent, tmp_path), tmp_path).offset == agent.offset


def test_what_cannot_be_saved_gets_a_warning_on_saving_and_on_loading(tmp_path):
    agent = Hoarder("CartPole-v1")
    agent.dice = random.Random(0)
    with pytest.warns(UserWarning, match=r"Hoarder\.dice is not saved.*TRANSIENT"):
        agent.save(tmp_path / "agent")
    with pytest.warns(UserWarning, match="loaded without its dice"):
        rl.load(tmp_path / "agent")

    class Declared(Hoarder):
        TRANSIENT = ("dice",)

    agent = Declared("CartPole-v1")
    agent.dice = random.Random(0)
    assert not hasattr(round_trip(agent, tmp_path), "dice")


def test_a_network_that_build_does_not_make_gets_a_warning(tmp_path):
    agent = Hoarder("CartPole-v1")
    agent.late = nn.Linear(1, 1)
    with pytest.warns(UserWarning, match="loaded without its late"):
        assert not hasattr(round_trip(agent, tmp_path), "late")


def test_keep_best_restores_a_policy_that_is_a_plain_number():
    class Forgetful(rl.Agent):
        def build(self):
            self.action = 1

        def policy(self, observations, rng):
            return np.full(len(observations), self.action)

        def iterate(self):
            self.step_envs(self.policy(self.current_observations, None))
            self.action = int(self.steps < 3) if self.steps > 1 else self.action

    for interval in (1, 2):
        agent = Forgetful(
            Bandit(lambda _, action: action), keep_best=True, eval_interval=interval
        )
        assert agent.learn(5)["eval_return"].values[-1] == 0
        assert agent.act(0) == 1


def test_keep_best_leaves_the_logs_of_a_subclass_alone():
    agent = quick(rl.QLearning, "CliffWalking-v1", keep_best=True, eval_interval=1)
    agent.seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rlbook_lib.core.keep_best.evaluate", lambda a, *_: -np.array([a.steps]))
        agent.learn(4, lambda agent: agent.seen.append(agent.steps))
    assert agent.seen == [1, 2, 3, 4]
    assert np.count_nonzero(agent.q) == 1
