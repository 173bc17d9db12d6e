"""Twin delayed DDPG (Fujimoto et al., 2018): three guards against an overrating critic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib._validation import Count, NonNegative
from rlbook_lib.agents.off_policy import BALANCING, OffPolicyAgent, OffPolicySettings
from rlbook_lib.core.adam import updates_made
from rlbook_lib.core.optimization import frozen_copy
from rlbook_lib.memory.replay import Batch
from rlbook_lib.networks.continuous import Critics, deterministic_actor
from rlbook_lib.networks.policies import normal_like


@dataclass(frozen=True, kw_only=True)
class TD3Settings(OffPolicySettings):
    """Noise is in units where the action's bounds are at ±1."""

    hidden: tuple[Count, ...] = (400, 300)
    batch_size: Count = 100
    noise_std: NonNegative = 0.1  # for exploring
    twin_critics: bool = True
    policy_delay: Count = 2  # critic updates for each of the actor's; 1 is no delay
    target_policy_noise: NonNegative = 0.2  # 0 is no smoothing
    target_noise_clip: NonNegative = 0.5


class TD3(OffPolicyAgent):
    """For a Box of actions with finite bounds."""

    settings: TD3Settings
    critic: Critics
    _SETTINGS = TD3Settings
    _EQUATIONS = (
        equations.smoothed_action,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "Pendulum-v1": {
            "total_steps": 20_000,
            "n_envs": 8,
            "gamma": 0.97,
            "hidden": (64, 64),
            "learning_rate": 5e-3,
            "critic_learning_rate": 1e-2,
            "anneal_learning_rate": True,
            "reward_scale": 0.1,
            "batch_size": 128,
            "buffer_size": 20_000,
            "tau": 0.1,
            "noise_std": 0.2,
        },
        "InvertedPendulum-v5": {
            **BALANCING,
            "total_steps": 60_000,
            "gamma": 0.98,
            "learning_rate": 3e-4,
            "critic_learning_rate": 3e-3,
            "learning_starts": 3_000,
            "tau": 0.05,
            "noise_std": 0.2,
            "target_policy_noise": 0.1,
        },
    }

    def _build(self, observations: Box, actions: Box) -> None:
        sizes = observations.shape, self.settings.hidden, actions.shape[0]
        self.actor = deterministic_actor(*sizes)
        self.critic = Critics(*sizes, count=2 if self.settings.twin_critics else 1)
        super()._build(observations, actions)
        self.target_actor, self.target_critic = (
            frozen_copy(self.actor),
            frozen_copy(self.critic),
        )

    def choose(self, inputs: Tensor, rng: np.random.Generator | None) -> Tensor:
        action = self.actor(inputs)
        if rng is None:
            return action
        return (action + self.settings.noise_std * normal_like(action, rng)).clamp(-1, 1)

    def iterate(self) -> None:
        self.replay.add(self._step(self.policy(self._observations, self.rng)))
        for batch in self._batches():
            self.update(batch)

    def update(self, batch: Batch) -> None:
        self._fit_critic(batch, self.targets(batch))

        if updates_made(self.critic_optimizer) % self.settings.policy_delay == 0:
            action = self.actor(batch.inputs)
            self._improve_actor(-self.critic.first(batch.inputs, action).mean(), action)
            self._follow(self.target_critic, self.critic)
            self._follow(self.target_actor, self.actor)

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        sigma, limit = self.settings.target_policy_noise, self.settings.target_noise_clip
        action = self.target_actor(batch.next_inputs)
        action = self.equations.smoothed_action(
            action, normal_like(action, self.rng), sigma, limit
        )
        next_q = self.target_critic(batch.next_inputs, action).amin(dim=0)  # (2, B) to (B,)
        return self.equations.td_target(batch.reward, next_q, batch.terminated, batch.discount)
