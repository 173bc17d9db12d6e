"""Q-learning with an input-convex network (Amos et al., 2017): a solver, and no actor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib._validation import Count, NonNegative, Positive, Rate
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
from rlbook_lib.networks.input_convex import ConcaveCritic

BARRIER_MARGIN = 1e-4  # the barrier's gradient is infinite at the bounds themselves


@dataclass(frozen=True, kw_only=True)
class ICNNSettings(NoiseSettings):
    hidden: tuple[Count, ...] = (200, 200)
    batch_size: Count = 256
    tau: Rate = 0.01
    barrier: NonNegative = 0.0  # the weight of the entropy barrier in Q, in scaled rewards
    # Projected "gradient" ascent, or the "bundle" entropy method, which needs a `barrier`.
    solver: Literal["gradient", "bundle"] = "gradient"
    # The solver's steps, each with one gradient of the critic. With many action coordinates,
    # raise this, and `solver_decay` for gradient ascent.
    solver_steps: Count = 12
    solver_step_size: Positive = 0.6  # ascent's first step size, times √D for D coordinates
    solver_decay: Rate = 0.75  # the size of each step, as a fraction of the one before
    newton_steps: Count = 3  # those of the bundle entropy method, after each new plane

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver == "bundle" and not self.barrier:
            raise ValueError(
                "The bundle entropy method needs the entropy barrier. Set barrier above 0, "
                "or use solver='gradient'."
            )


class ICNN(Agent):
    """Q-learning with an input-convex network (Amos et al., 2017), for a bounded `Box`.

    Its `critic` is concave in the action, so a solver can search for the greedy action, and no
    actor is needed. Inside the agent, every action is in [−1, 1].
    """

    settings_class = ICNNSettings
    ACTIONS = "continuous"
    EQUATIONS = (
        equations.projected_step,
        equations.bundle_newton_step,
        equations.ornstein_uhlenbeck,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    TRANSIENT = ("noise",)
    settings: ICNNSettings
    replay: ReplayBuffer

    def build(self) -> None:
        settings = self.settings

        def barrier(action: Tensor) -> Tensor:
            return settings.barrier * equations.entropy_barrier(action)

        sizes = self.observation_space.shape, settings.hidden, self.action_space.shape[0]
        bonus = barrier if settings.barrier else None
        self.critic = ConcaveCritic(*sizes, bonus, self.network_factory)
        self.target_critic = frozen_copy(self.critic)
        self.critic_optimizer = self.make_optimizer(
            self.critic.parameters(), settings.critic_learning_rate
        )
        self.replay = self.make_replay_buffer()
        self.noise = np.zeros((settings.n_envs, *self.action_space.shape))
        is_bundle = settings.solver == "bundle"
        self.refuse_unused("projected_step" if is_bundle else "bundle_newton_step", "solver")

    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        if rng is not None and self.steps < self.settings.learning_starts:
            return rng.uniform(-1, 1, (len(observations), *self.action_space.shape))
        with torch.no_grad():
            action = self.best_action(self.to_inputs(observations))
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
        with torch.no_grad(), evaluation_mode(self.critic):
            next_action = self.best_action(batch.next_obs)  # the online network selects it
            (next_q,) = self.target_critic(batch.next_obs, next_action)
            target = self.equations.td_target(
                batch.reward, next_q, batch.terminated, batch.discount
            )
        q = self.critic(batch.obs, batch.action)  # (1, B)
        critic_loss = loss = self.equations.squared_loss(q, target.expand_as(q))
        if settings.critic_l2:
            loss = loss + equations.l2_penalty(self.critic.parameters(), settings.critic_l2)
        self.gradient_step(self.critic_optimizer, loss)
        self.critic.keep_convex()

        rule = self.equations.polyak_update
        update_target(self.target_critic, self.critic, settings.tau, rule)
        metrics = {"loss": critic_loss, **critic_metrics(q, settings.reward_scale)}
        return metrics | {"saturation": saturation(next_action)}

    def best_action(self, obs: Tensor) -> Tensor:
        """The best of the solver's iterates, which need not be the last, as steps overshoot."""
        path, values = self.solve(obs)
        return path[values.argmax(dim=0), torch.arange(len(obs))]

    def solve(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        return self.bundle_entropy(obs) if self.settings.solver == "bundle" else self.climb(obs)

    @torch.inference_mode(False)  # it needs gradients, whatever the caller has switched off
    @torch.no_grad()
    def climb(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """Projected gradient ascent from a = 0: the (steps + 1, B, D) iterates, and their Q."""
        settings, q = self.settings, self.critic.given(obs)
        (action_size,) = self.action_space.shape
        path, values = [torch.zeros(len(obs), action_size, device=self.device)], []
        size = settings.solver_step_size * action_size**0.5
        bound = 1 - BARRIER_MARGIN * (settings.barrier > 0)
        for _ in range(settings.solver_steps):
            with torch.enable_grad():
                action = path[-1].detach().requires_grad_()
                values.append(q(action))
                (gradient,) = torch.autograd.grad(values[-1].sum(), action)  # rows do not mix
            path.append(self.equations.projected_step(path[-1], gradient, size, bound))
            size *= settings.solver_decay
        return torch.stack(path), torch.stack([*values, q(path[-1])])

    @torch.inference_mode(False)
    @torch.no_grad()
    def bundle_entropy(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """The bundle entropy method from a = 0: its (steps + 1, B, D) iterates, and their Q."""
        settings, beta = self.settings, self.settings.barrier
        network = self.critic.given(obs, with_bonus=False)  # −f, without the barrier
        path = [torch.zeros(len(obs), *self.action_space.shape, device=self.device)]
        values, gradients, offsets = [], [], []
        weights = path[0].new_ones(len(obs), 1).double()  # the first plane has all the weight
        for _ in range(settings.solver_steps):
            with torch.enable_grad():
                action = path[-1].detach().requires_grad_()
                values.append(network(action))
                (gradient,) = torch.autograd.grad(values[-1].sum(), action)
            gradients.append(gradient.double())  # nearly parallel planes need 64 bits
            offsets.append((values[-1] - (gradient * action).sum(dim=1)).double())
            planes = torch.stack(gradients, dim=1), torch.stack(offsets, dim=1)
            if len(gradients) > 1:
                weights = torch.nn.functional.pad(weights, (0, 1))  # the new plane starts at 0
                for _ in range(settings.newton_steps):
                    weights = self.equations.bundle_newton_step(*planes, weights, beta)
            best, _ = equations.bundle_dual(*planes, weights[:, None], beta)
            path.append(best[:, 0].float())
        actions = torch.stack(path)
        barrier = beta * equations.entropy_barrier(actions)
        return actions, torch.stack([*values, network(path[-1])]) + barrier

    def solver_path(self, observation: Any) -> np.ndarray:
        """The actions that the solver tries here, in order, in the environment's own space."""
        path, _ = self.solve(self.to_inputs(self.from_env([observation])))
        return np.array([self._source.actions(each) for each in path[:, 0].numpy(force=True)])

    def state_values(self, observations: np.ndarray) -> np.ndarray:
        return critic_values(self, observations)

    def q_values(self, observations: Iterable[Any], actions: Any = None) -> np.ndarray:
        """The (B,) values of these actions (in the environment's units), or of greedy ones."""
        return critic_values(self, self.from_env(observations), actions)
