"""Soft actor-critic (Haarnoja et al., 2018): an off-policy actor that is paid for entropy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from rlbook_lib import equations
from rlbook_lib._validation import Count, Finite, NonNegative, Positive
from rlbook_lib.agents.off_policy import BALANCING, OffPolicyAgent, OffPolicySettings
from rlbook_lib.core.adam import adam
from rlbook_lib.core.optimization import descend, frozen_copy
from rlbook_lib.memory.replay import Batch
from rlbook_lib.networks.continuous import Critics, SquashedGaussianActor
from rlbook_lib.networks.feedforward import feedforward
from rlbook_lib.networks.policies import normal_like


@dataclass(frozen=True, kw_only=True)
class SACSettings(OffPolicySettings):
    """Entropy is that of the action in [−1, 1], whatever the environment's bounds."""

    hidden: tuple[Count, ...] = (256, 256)
    learning_rate: Positive = 3e-4
    batch_size: Count = 256
    ent_coef: NonNegative | Literal["auto"] = "auto"  # the temperature β: fixed, or learned
    initial_ent_coef: Positive = 1.0  # where a learned one starts
    target_entropy: Finite | None = None  # None is −1 for each coordinate of the action
    value_network: bool = False  # the original form, which bootstraps from a network for V


class SAC(OffPolicyAgent):
    """For a Box of actions with finite bounds. Its values include the future entropy bonus."""

    settings: SACSettings
    actor: SquashedGaussianActor
    _SETTINGS = SACSettings
    _EQUATIONS = (
        equations.squashed_log_prob,
        equations.soft_value,
        equations.temperature_loss,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "Pendulum-v1": {
            "total_steps": 8_000,
            "n_envs": 8,
            "gamma": 0.95,
            "hidden": (64, 64),
            "learning_rate": 1e-2,
            "batch_size": 128,
            "buffer_size": 8_000,
            "tau": 0.1,
            "initial_ent_coef": 0.1,
        },
        "InvertedPendulum-v5": {
            **BALANCING,
            "total_steps": 40_000,
            "learning_rate": 2e-3,
            "tau": 0.02,
            "initial_ent_coef": 0.1,
        },
    }

    def _build(self, observations: Box, actions: Box) -> None:
        settings = self.settings
        if settings.ent_coef != "auto":
            self._refuse_unused("temperature_loss", "ent_coef")
        sizes = observations.shape, settings.hidden, actions.shape[0]
        self.actor, self.critic = SquashedGaussianActor(*sizes), Critics(*sizes, count=2)
        super()._build(observations, actions)
        if settings.value_network:
            self.v = feedforward(observations.shape, settings.hidden, 1).to(self.device)
            self.critic_optimizer.add_param_group({"params": self.v.parameters()})
        self.target = frozen_copy(self.v if settings.value_network else self.critic)

        self.log_beta = nn.Parameter(
            self._tensor(np.array(math.log(settings.initial_ent_coef)))
        )
        self.temperature = nn.ParameterList([self.log_beta])  # a module, so that it is saved
        self.temperature_optimizer = adam([self.log_beta], settings.learning_rate)
        given = settings.target_entropy
        self.target_entropy = -float(self._action_size) if given is None else given
        if self.target_entropy >= self._action_size * math.log(2):
            raise ValueError(
                f"No policy can keep a target_entropy of {given}: a uniform action in [−1, 1] "
                f"has {self._action_size * math.log(2):.2f}, and that is the most. Lower it."
            )

    @property
    def beta(self) -> float:
        """The temperature."""
        fixed = self.settings.ent_coef
        return math.exp(self.log_beta.item()) if fixed == "auto" else fixed

    def sample(self, inputs: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Actions and their log densities. The gradient passes through both."""
        mean, log_std = self.actor(inputs)
        u = equations.gaussian_sample(mean, log_std, normal_like(mean, rng))
        return u.tanh(), self.equations.squashed_log_prob(mean, log_std, u)

    def choose(self, inputs: Tensor, rng: np.random.Generator | None) -> Tensor:
        mean, log_std = self.actor(inputs)
        if rng is None:
            return mean.tanh()
        return equations.gaussian_sample(mean, log_std, normal_like(mean, rng)).tanh()

    def iterate(self) -> None:
        self.replay.add(self._step(self.policy(self._observations, self.rng)))
        for batch in self._batches():
            self.update(batch)

    def update(self, batch: Batch) -> None:
        with torch.no_grad():
            next_value = self.next_value(batch.next_inputs)
            y = self.equations.td_target(
                batch.reward, next_value, batch.terminated, batch.discount
            )
        v_loss = self.v_loss(batch.inputs) if self.settings.value_network else None
        self._fit_critic(batch, y, v_loss)

        value, action, log_prob = self.soft_value(batch.inputs, self.critic)
        self._improve_actor(-value.mean(), action)

        if self.settings.ent_coef == "auto":
            loss = self.equations.temperature_loss(self.log_beta, log_prob, self.target_entropy)
            descend(self.temperature_optimizer, loss, self.learning_rate, None, self.steps)
        self._follow(self.target, self.v if self.settings.value_network else self.critic)
        self.history.log(self.steps, entropy=-log_prob.mean().item(), temperature=self.beta)

    def soft_value(self, inputs: Tensor, critic: nn.Module) -> tuple[Tensor, Tensor, Tensor]:
        """V(s), estimated from one fresh action; that action; and its log density."""
        action, log_prob = self.sample(inputs, self.rng)
        q = critic(inputs, action).min(dim=0).values  # the lower of the twins
        return self.equations.soft_value(q, log_prob, self.beta), action, log_prob

    def next_value(self, next_inputs: Tensor) -> Tensor:
        if self.settings.value_network:
            return self.target(next_inputs).squeeze(1)
        return self.soft_value(next_inputs, self.target)[0]

    def v_loss(self, inputs: Tensor) -> Tensor:
        with torch.no_grad():
            value = self.soft_value(inputs, self.critic)[0]
        return self.equations.squared_loss(self.v(inputs).squeeze(1), value)
