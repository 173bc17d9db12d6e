"""The deep Q-network (Mnih et al., 2015): Q-learning with replay and a target network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlbook_lib import equations
from rlbook_lib._validation import Count, Positive, Rate
from rlbook_lib.core.adam import adam
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.batches import make_replay
from rlbook_lib.core.optimization import descend, follow, frozen_copy
from rlbook_lib.core.replaceable import Equation
from rlbook_lib.core.settings import EpsilonSettings, ReplaySettings
from rlbook_lib.memory.replay import ReplayBuffer, Windows
from rlbook_lib.networks.feedforward import feedforward

FETCH_REACH = {  # FB shares these, so that the two can be compared
    "total_steps": 16_000,
    "n_envs": 4,
    "gamma": 0.8,
    "hidden": (128, 128),
    "normalize_observations": True,
    "anneal_learning_rate": True,
    "hindsight": "future",
    "batch_size": 128,
    "buffer_size": 16_000,
    "learning_starts": 2_000,
    "train_freq": 1,
    "exploration_final_eps": 0.2,
    "exploration_fraction": 0.3,
}


@dataclass(frozen=True, kw_only=True)
class QNetworkSettings(ReplaySettings, EpsilonSettings):
    learning_rate: Positive = 2.5e-4
    target_update_interval: Count = 10_000  # steps, summed over environments
    tau: Rate = 1.0  # 1 copies the network into the target; less is a Polyak average


@dataclass(frozen=True, kw_only=True)
class DQNSettings(QNetworkSettings):
    loss: Literal["huber", "mse"] = "huber"


class DQN(Agent):
    """For discrete actions, and any observations that can be flattened, or images."""

    settings: DQNSettings
    replay: ReplayBuffer
    _SETTINGS: ClassVar[type[QNetworkSettings]] = DQNSettings
    _EQUATIONS: ClassVar[Sequence[Equation]] = (
        equations.epsilon_greedy,
        equations.n_step_reward,
        equations.td_target,
        equations.squared_loss,
        equations.huber_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "CartPole-v1": {
            "total_steps": 64_000,
            "n_envs": 16,
            "normalize_observations": True,
            "learning_rate": 1e-3,
            "anneal_learning_rate": True,
            "loss": "mse",
            "n_steps": 10,
            "batch_size": 128,
            "buffer_size": 64_000,
            "train_freq": 1,
            "target_update_interval": 400,
            "exploration_fraction": 0.5,
            "keep_best": True,
            "eval_interval": 8_000,
        },
        "Acrobot-v1": {
            "total_steps": 320_000,
            "n_envs": 16,
            "learning_rate": 1e-3,
            "anneal_learning_rate": True,
            "n_steps": 3,
            "batch_size": 128,
            "buffer_size": 160_000,
            "train_freq": 1,
            "target_update_interval": 800,
            "exploration_fraction": 0.2,
            "exploration_final_eps": 0.01,
        },
        "rlbook/FetchReachDiscrete-v0": {
            **FETCH_REACH,
            "learning_rate": 1e-3,
            "loss": "mse",
            "target_update_interval": 4,
            "tau": 0.05,
        },
    }

    def _build(self, observations: Box, actions: Discrete) -> None:
        settings = self.settings
        self.network = self._network(observations, int(actions.n)).to(self.device)
        self.target_network = frozen_copy(self.network)
        self.optimizer = adam(self.network.parameters(), settings.learning_rate)
        self.replay = make_replay(self, settings)

    def _network(self, observations: Box, n_actions: int) -> nn.Module:
        unused = "squared_loss" if self.settings.loss == "huber" else "huber_loss"
        self._refuse_unused(unused, "loss")
        return feedforward(observations.shape, self.settings.hidden, n_actions)

    @property
    def epsilon(self) -> float:
        if self.steps < self.settings.learning_starts:
            return 1.0
        return self.settings.epsilon_at(self._schedule.progress(self.steps))

    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        q = self._q(observations)
        if rng is None:
            return q.argmax(axis=1)
        return self.equations.epsilon_greedy(q, self.epsilon, rng.random(len(q)))

    def iterate(self) -> None:
        settings = self.settings
        actions = self.policy(self._observations, self.rng)
        self.replay.add(self._step(actions))

        if settings.update_is_due(self._schedule, self.steps, len(self.replay)):
            for _ in range(settings.gradient_steps):
                batch = self.replay.sample(settings.batch_size, self.rng, settings.n_steps)
                self.update(batch)

        if self._every(settings.target_update_interval):
            rule = self.equations.polyak_update
            follow(self.target_network, self.network, settings.tau, rule)

    def update(self, batch: Windows) -> None:
        y = self.targets(batch)  # (B,)
        all_q = self.network(self._inputs(batch.observation))  # (B, A)
        q = all_q.gather(1, self._tensor(batch.action)[:, None]).squeeze(1)  # (B,)

        if self.settings.loss == "huber":
            loss = self.equations.huber_loss(q, y)
        else:
            loss = self.equations.squared_loss(q, y)
        clip = self.settings.max_grad_norm
        descend(self.optimizer, loss, self.learning_rate, clip, self.steps)
        self._record(loss, q.detach(), y)

    @torch.no_grad()
    def targets(self, batch: Windows) -> Tensor:
        gamma = self.settings.gamma
        reward, k = self.equations.n_step_reward(batch.rewards, batch.last, gamma)
        reward, terminated, discount = map(self._tensor, (reward, batch.terminated, gamma**k))
        next_value = self.next_value(self._inputs(batch.next_observation))
        return self.equations.td_target(reward, next_value, terminated, discount)

    def next_value(self, next_inputs: Tensor) -> Tensor:
        """max_a′ Q(s′, a′; θ⁻), from the target network."""
        return self.target_network(next_inputs).amax(dim=1)

    def q_values(self, observations: Iterable[Any]) -> np.ndarray:
        """(B, A) action values for a batch of the environment's observations."""
        return self._q(self._batch(observations))

    @torch.inference_mode()
    def _q(self, observations: np.ndarray) -> np.ndarray:
        return self.network(self._inputs(observations)).numpy(force=True)

    def _record(self, loss: Tensor, q: Tensor, y: Tensor) -> None:
        values, targets = q.numpy(force=True), y.numpy(force=True)
        self.history.log(
            self.steps,
            loss=loss.item(),
            td_error=np.abs(targets - values).sum() / len(values),
            q_mean=values.sum() / len(values),
            q_max=values.max(),
            epsilon=self.epsilon,
        )

    def _values(self, observations: np.ndarray) -> np.ndarray:
        return self._q(observations).max(axis=1)
