"""What the actor-critics with a replay buffer share: warming up, batches, and reading values.

How each of them learns is wholly in its own file.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from rlbook_lib import equations
from rlbook_lib._validation import Count, Rate
from rlbook_lib.adapters.actions import BoundedActions
from rlbook_lib.core.adam import adam
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.batches import make_replay
from rlbook_lib.core.optimization import descend, follow
from rlbook_lib.core.settings import CriticSettings, ReplaySettings
from rlbook_lib.memory.replay import Batch, ReplayBuffer

BALANCING = {  # what TD3's and SAC's settings for InvertedPendulum-v5 have in common
    "n_envs": 4,
    "hidden": (64, 64),
    "normalize_observations": True,
    "anneal_learning_rate": True,
    "reward_scale": 0.1,
    "batch_size": 128,
    "buffer_size": 60_000,
}


@dataclass(frozen=True, kw_only=True)
class OffPolicySettings(ReplaySettings, CriticSettings):
    train_freq: Count = 1
    tau: Rate = 0.005  # how far the targets move, each time that they do


class OffPolicyAgent(Agent):
    """Inside the agent every action is in [−1, 1]. Only the environment sees its own bounds."""

    settings: OffPolicySettings
    replay: ReplayBuffer
    actor: nn.Module
    critic: nn.Module  # gives (K, B), with a row for each of K critics
    _ACTIONS = BoundedActions

    def _build(self, observations: Box, actions: Box) -> None:
        """Call it once `actor` and `critic` exist."""
        settings = self.settings
        self._action_size = actions.shape[0]
        if hasattr(self, "actor"):  # ICNN has none
            weights = self.actor.to(self.device).parameters()
            self.actor_optimizer = adam(weights, settings.learning_rate)
        self.critic_optimizer = adam(
            self.critic.to(self.device).parameters(), settings.learning_rate
        )
        self.replay = make_replay(self, settings)

    @abstractmethod
    def choose(self, inputs: Tensor, rng: np.random.Generator | None) -> Tensor:
        """The actor's (B, D) actions: exploring with `rng`, or greedy if it is None."""

    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        if rng is not None and self.steps < self.settings.learning_starts:
            return rng.uniform(-1, 1, (len(observations), self._action_size))
        with torch.set_grad_enabled(False):
            return self.choose(self._inputs(observations), rng).numpy(force=True)

    def q_values(self, observations: Iterable[Any], actions: Any = None) -> np.ndarray:
        """(B,) values of these actions, in the environment's units, or else of the greedy ones.

        With twin critics, it is the lower of the two.
        """
        batch = self._batch(observations)
        if actions is None:
            return self._values(batch)
        adapter: Any = self._source.actions
        return self._q(batch, adapter.inverse(actions, len(batch)))

    def _values(self, observations: np.ndarray) -> np.ndarray:
        return self._q(observations, self.policy(observations, None))

    @torch.no_grad()
    def _q(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        q = self.critic(self._inputs(observations), self._tensor(actions)).amin(dim=0)
        return q.numpy(force=True) / self.settings.reward_scale

    def _batches(self) -> Iterator[Batch]:
        """The batches that are due after the latest step, which may be none."""
        settings = self.settings
        if not settings.update_is_due(self._schedule, self.steps, len(self.replay)):
            return
        for _ in range(settings.gradient_steps):
            drawn = self.replay.sample(settings.batch_size, self.rng, settings.n_steps)
            if settings.n_steps == 1:
                reward, k = drawn.rewards[:, 0].astype(float), np.ones(settings.batch_size)
            else:
                reward, k = equations.n_step_reward(drawn.rewards, drawn.last, settings.gamma)
            yield Batch(
                inputs=self._inputs(drawn.observation),
                action=self._tensor(drawn.action),
                reward=self._tensor(reward * settings.reward_scale),
                next_inputs=self._inputs(drawn.next_observation),
                terminated=self._tensor(drawn.terminated),
                discount=self._tensor(settings.gamma**k),
            )

    def _fit_critic(self, batch: Batch, y: Tensor, other_loss: Tensor | None = None) -> None:
        """One step that moves every critic's Q(s, a) towards the (B,) targets."""
        settings, q = self.settings, self.critic(batch.inputs, batch.action)
        loss = self.equations.squared_loss(q, y.expand_as(q))
        total = loss if other_loss is None else loss + other_loss
        if settings.critic_l2:
            total = total + equations.l2_penalty(self.critic.parameters(), settings.critic_l2)
        rate = self.learning_rate * settings.critic_rate_ratio
        descend(self.critic_optimizer, total, rate, settings.max_grad_norm, self.steps)
        values, scale = q.detach().cpu().numpy(), settings.reward_scale
        q_mean, q_max = float(values.sum()) / values.size / scale, float(values.max()) / scale
        self.history.log(self.steps, loss=loss.item(), q_mean=q_mean, q_max=q_max)

    def _improve_actor(self, loss: Tensor, action: Tensor) -> None:
        """One step on the actor's weights alone, though the gradient passes through Q."""
        clip = self.settings.max_grad_norm
        descend(self.actor_optimizer, loss, self.learning_rate, clip, self.steps)
        self.history.log(self.steps, policy_loss=loss.item())
        self._log_saturation(action)

    def _log_saturation(self, action: Tensor) -> None:
        at_bound = np.abs(action.numpy(force=True)) > 0.99
        self.history.log(self.steps, saturation=np.count_nonzero(at_bound) / at_bound.size)

    def _follow(self, target: nn.Module, online: nn.Module) -> None:
        follow(target, online, self.settings.tau, self.equations.polyak_update)
