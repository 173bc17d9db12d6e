"""What the policy-gradient agents share: the networks, acting, and gathering fresh steps.

How each of them learns is wholly in its own file.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib._validation import Count, Finite, Probability
from rlbook_lib.adapters.actions import sampled_actions
from rlbook_lib.core.adam import adam
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.optimization import descend
from rlbook_lib.core.settings import CriticSettings
from rlbook_lib.memory.rollouts import Batch, Rollout
from rlbook_lib.memory.transitions import Transitions
from rlbook_lib.networks.policies import ActorCritic, Categorical, Gaussian


@dataclass(frozen=True, kw_only=True)
class OnPolicySettings(CriticSettings):
    normalize_advantage: bool = False  # to mean 0 and standard deviation 1, over each batch
    log_std_init: Finite = 0.0  # for continuous actions, whose bounds are at ±1
    ortho_init: bool = True  # orthogonal first weights, and a nearly uniform first policy


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(OnPolicySettings):
    n_steps: Count = 2_048  # steps of *each* environment in a rollout
    gae_lambda: Probability = 0.95

    @property
    def rollout(self) -> int:
        return self.n_steps * self.n_envs


class OnPolicyAgent(Agent):
    """The normaliser stands still until a rollout has been learned from.

    Otherwise the policy being improved would not be the one that collected the data.
    """

    settings: OnPolicySettings
    _ACTIONS = sampled_actions

    def _build(self, observations: Box, actions: Box | Discrete) -> None:
        settings = self.settings
        if not settings.normalize_advantage:
            self._refuse_unused("standardize", "normalize_advantage")
        self.network = ActorCritic(
            observations.shape,
            actions,
            settings.hidden,
            getattr(settings, "shared_trunk", False),
            settings.log_std_init,
            settings.ortho_init,
        ).to(self.device)
        self._critic_parameters = self.network.critic_parameters()
        groups = self.network.actor_parameters(), self._critic_parameters
        self.optimizer = adam([{"params": group} for group in groups], settings.learning_rate)

    @torch.inference_mode()
    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        return self.network.actor(self._inputs(observations)).choose(rng).numpy(force=True)

    @torch.no_grad()
    def action_probabilities(self, observations: Iterable[Any]) -> np.ndarray:
        """The (B, A) table of π(a | s), for a batch of the environment's observations."""
        policy = self.network.actor(self._inputs(self._batch(observations)))
        if not isinstance(policy, Categorical):
            raise TypeError(
                "Continuous actions have a density, and no table of probabilities. Use "
                "act(observation) for the mean, or act(observation, explore=True) to sample."
            )
        return policy.logits.double().softmax(dim=1).numpy(force=True)

    def _values(self, observations: np.ndarray) -> np.ndarray:
        return self._critic(observations) / self.settings.reward_scale

    @torch.no_grad()
    def _critic(self, observations: np.ndarray) -> np.ndarray:
        return self.network.critic(self._inputs(observations)).numpy(force=True)

    def _collect(self, n_steps: int) -> Rollout:
        """(n_steps, n_envs) steps of the current policy. Episodes run on between rollouts."""
        steps = [
            self._collector.step(self.policy(self._observations, self.rng))
            for _ in range(n_steps)
        ]
        return self._rollout(Transitions(*map(np.array, zip(*steps, strict=True))))

    def _rollout(self, steps: Transitions) -> Rollout:
        before, after = self._flat(steps.observation), self._flat(steps.next_observation)
        self._normalize_later(before)
        values = self._critic(np.concatenate([before, after])).reshape(2, *steps.reward.shape)
        reward = steps.reward * self.settings.reward_scale
        flags = steps.terminated, steps.truncated
        return Rollout(steps.observation, steps.action, reward, values[0], values[1], *flags)

    def _as_batch(self, rollout: Rollout, advantage: np.ndarray) -> Batch:
        """The critic's target is V + Â. Only after that may Â be standardised."""
        target = (rollout.value + advantage).ravel()
        advantage = advantage.ravel()
        if self.settings.normalize_advantage:
            advantage = self.equations.standardize(advantage)
        action = rollout.action.reshape(
            len(target), *rollout.action.shape[rollout.value.ndim :]
        )
        inputs = self._inputs(self._flat(rollout.observation))
        return Batch(inputs, *map(self._tensor, (action, advantage, target)))

    def _flat(self, observations: np.ndarray) -> np.ndarray:
        return observations.reshape(-1, *self._observations.shape[1:])

    def _critic_loss(self, value: Tensor, target: Tensor) -> Tensor:
        loss = self.equations.squared_loss(value, target)
        if self.settings.critic_l2:
            loss = loss + equations.l2_penalty(self._critic_parameters, self.settings.critic_l2)
        return loss

    def _descend(self, loss: Tensor) -> None:
        """One step of Adam. Actor and critic have their own rates, and are clipped apart."""
        rates = self.learning_rate, self.learning_rate * self.settings.critic_rate_ratio
        descend(self.optimizer, loss, rates, self.settings.max_grad_norm, self.steps)

    @torch.no_grad()
    def _record(
        self, batch: Batch, old: Categorical | Gaussian, value: Tensor | None, **readings: float
    ) -> None:
        """`old` and `value` are from before the update, so the critic is judged on new data."""
        self.history.log(
            self.steps,
            entropy=old.entropy().mean().item(),
            kl=self.network.actor(batch.inputs).kl_from(old).mean().item(),
            **readings,
        )
        if value is not None:
            values, targets = value.numpy(force=True), batch.target.numpy(force=True)
            self.history.log(
                self.steps,
                value_loss=0.5 * np.square(targets - values).mean(),
                value_mean=values.mean() / self.settings.reward_scale,
                explained_variance=equations.explained_variance(values, targets),
            )
