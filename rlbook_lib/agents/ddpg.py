"""Deep deterministic policy gradient (Lillicrap et al., 2016): an actor in place of the max."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rlbook_lib import equations
from rlbook_lib._validation import Count, Positive, Rate
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.inspection import (
    critic_metrics,
    critic_values,
    saturation,
)
from rlbook_lib.core.learner import Metrics
from rlbook_lib.core.optimization import (
    evaluation_mode,
    frozen_copy,
    update_target,
)
from rlbook_lib.core.settings import (
    NoiseSettings,
)
from rlbook_lib.memory.batches import ReplayBatch
from rlbook_lib.memory.replay import ReplayBuffer
from rlbook_lib.networks.continuous import (
    LateActionCritic,
    Normalization,
    deterministic_actor,
)


@dataclass(frozen=True, kw_only=True)
class DDPGSettings(NoiseSettings):
    hidden: tuple[Count, ...] = (400, 300)
    learning_rate: Positive = 1e-4
    critic_learning_rate: Positive | None = 1e-3
    batch_size: Count = 64
    tau: Rate = 0.001
    # "layer" or "batch" normalisation, in the actor, and in the critic before the action joins.
    normalization: Normalization = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalization == "batch" and self.batch_size < 2:
            raise ValueError("Batch norm needs a batch_size of 2 or more. Or use 'layer'.")


class DDPG(Agent):
    """Deep deterministic policy gradient (Lillicrap et al., 2016), for a bounded `Box`.

    It is an off-policy actor-critic. `critic` learns Q(s, a) as in DQN, and `actor` learns the
    action that maximises it. Inside the agent, every action is in [−1, 1].
    """

    settings_class = DDPGSettings
    ACTIONS = "continuous"
    EQUATIONS = (
        equations.ornstein_uhlenbeck,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    TRANSIENT = ("noise",)
    settings: DDPGSettings
    replay: ReplayBuffer

    def build(self) -> None:
        settings, make = self.settings, self.network_factory
        sizes = self.observation_space.shape, settings.hidden, self.action_space.shape[0]
        self.actor = deterministic_actor(*sizes, settings.normalization, make)
        self.critic = LateActionCritic(*sizes, settings.normalization, make)
        self.target_actor = frozen_copy(self.actor)
        self.target_critic = frozen_copy(self.critic)
        self.actor_optimizer = self.make_optimizer(self.actor.parameters())
        self.critic_optimizer = self.make_optimizer(
            self.critic.parameters(), settings.critic_learning_rate
        )
        self.replay = self.make_replay_buffer()
        self.noise = np.zeros((settings.n_envs, *self.action_space.shape))

    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        if rng is not None and self.steps < self.settings.learning_starts:
            return rng.uniform(-1, 1, (len(observations), *self.action_space.shape))
        with torch.no_grad():
            action = self.actor(self.to_inputs(observations))
        if rng is not None:  # outside training, the noise has no earlier value to continue from
            noise = self.settings.stationary_noise_std * self.normal_noise(action.shape, rng)
            action = (action + noise).clamp(-1, 1)
        return action.numpy(force=True)

    def explore(self, observations: np.ndarray) -> np.ndarray:
        """The behaviour policy: the greedy action, plus each environment's own noise."""
        settings = self.settings
        if self.steps < settings.learning_starts:
            return self.policy(observations, self.rng)  # uniformly random
        draw = self.rng.standard_normal(self.noise.shape)
        self.noise = self.equations.ornstein_uhlenbeck(
            self.noise, draw, settings.mean_reversion, settings.noise_std
        )
        return (self.policy(observations, None) + self.noise).clip(-1, 1)

    def iterate(self) -> None:
        step = self.step_envs(self.explore(self.current_observations))
        self.replay.add(step)
        self.noise[step.terminated | step.truncated] = 0  # each episode starts with no noise
        for _ in range(self.updates_due()):
            self.train_step(self.sample_batch())  # calls update, and logs its metrics

    def on_reset(self) -> None:
        super().on_reset()
        self.noise[:] = 0

    def update(self, batch: ReplayBatch) -> Metrics:
        settings = self.settings

        # Critic: regress Q(s, a) onto a target that comes from the two target networks.
        with torch.no_grad():
            next_action = self.target_actor(batch.next_obs)
            (next_q,) = self.target_critic(batch.next_obs, next_action)
            target = self.equations.td_target(
                batch.reward, next_q, batch.terminated, batch.discount
            )
        q = self.critic(batch.obs, batch.action)  # (1, B)
        critic_loss = loss = self.equations.squared_loss(q, target.expand_as(q))
        if settings.critic_l2:
            loss = loss + equations.l2_penalty(self.critic.parameters(), settings.critic_l2)
        self.gradient_step(self.critic_optimizer, loss)

        # Actor: maximise Q(s, μ(s)). The gradient passes through the critic, which stays fixed.
        action = self.actor(batch.obs)
        with evaluation_mode(self.critic):  # in case it has batch normalisation
            actor_loss = -self.critic(batch.obs, action).mean()
        self.gradient_step(self.actor_optimizer, actor_loss)

        rule = self.equations.polyak_update
        update_target(self.target_critic, self.critic, settings.tau, rule)
        update_target(self.target_actor, self.actor, settings.tau, rule)
        metrics = {"loss": critic_loss, **critic_metrics(q, settings.reward_scale)}
        return metrics | {"policy_loss": actor_loss, "saturation": saturation(action)}

    def state_values(self, observations: np.ndarray) -> np.ndarray:
        return critic_values(self, observations)

    def q_values(self, observations: Iterable[Any], actions: Any = None) -> np.ndarray:
        """The (B,) values of these actions (in the environment's units), or of greedy ones."""
        return critic_values(self, self.from_env(observations), actions)
