"""Deep deterministic policy gradient (Lillicrap et al., 2016): an actor in place of the max."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib._validation import Count, Positive, Rate
from rlbook_lib.agents.noisy import NoiseSettings, NoisyAgent
from rlbook_lib.core.optimization import frozen_copy, training_mode
from rlbook_lib.memory.replay import Batch
from rlbook_lib.networks.continuous import LateActionCritic, Normalization, deterministic_actor


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(NoiseSettings):
    hidden: tuple[Count, ...] = (400, 300)
    learning_rate: Positive = 1e-4
    critic_learning_rate: Positive | None = 1e-3
    batch_size: Count = 64
    tau: Rate = 0.001
    normalization: Normalization = "none"  # inside the networks

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalization == "batch" and self.batch_size < 2:
            raise ValueError("Batch norm needs a batch_size of 2 or more. Or use 'layer'.")


class DDPG(NoisyAgent):
    """For a Box of actions with finite bounds."""

    settings: DDPGSettings
    _SETTINGS = DDPGSettings
    _EQUATIONS = (
        equations.ornstein_uhlenbeck,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "Pendulum-v1": {
            "total_steps": 16_000,
            "n_envs": 8,
            "gamma": 0.97,
            "hidden": (64, 64),
            "learning_rate": 3e-3,
            "critic_learning_rate": 1e-2,
            "anneal_learning_rate": True,
            "reward_scale": 0.1,
            "batch_size": 128,
            "buffer_size": 16_000,
            "tau": 0.05,
            "noise": "gaussian",
        },
    }

    def _build(self, observations: Box, actions: Box) -> None:
        settings = self.settings
        sizes = observations.shape, settings.hidden, actions.shape[0]
        self.actor = deterministic_actor(*sizes, settings.normalization).eval()
        self.critic = LateActionCritic(*sizes, settings.normalization).eval()
        super()._build(observations, actions)
        self.target_actor, self.target_critic = (
            frozen_copy(self.actor),
            frozen_copy(self.critic),
        )

    def update(self, batch: Batch) -> None:
        with torch.no_grad():
            next_action = self.target_actor(batch.next_inputs)
            (next_q,) = self.target_critic(batch.next_inputs, next_action)
            y = self.equations.td_target(batch.reward, next_q, batch.terminated, batch.discount)
        with training_mode(self.critic):  # only batch norm cares
            self._fit_critic(batch, y)

        with training_mode(self.actor):
            action = self.actor(batch.inputs)
        self._improve_actor(-self.critic(batch.inputs, action).mean(), action)

        self._follow(self.target_critic, self.critic)
        self._follow(self.target_actor, self.actor)

    def best_action(self, inputs: Tensor) -> Tensor:
        return self.actor(inputs)
