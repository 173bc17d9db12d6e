"""Q-learning with an input-convex network (Amos et al., 2017): a solver, and no actor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib._validation import Count, NonNegative, Positive, Rate
from rlbook_lib.agents.noisy import NoiseSettings, NoisyAgent
from rlbook_lib.core.optimization import frozen_copy
from rlbook_lib.memory.replay import Batch
from rlbook_lib.networks.input_convex import ConcaveCritic

BARRIER_MARGIN = 1e-4  # its slope is infinite at the bounds themselves


@dataclass(frozen=True, kw_only=True)
class ICNNSettings(NoiseSettings):
    hidden: tuple[Count, ...] = (200, 200)
    batch_size: Count = 256
    tau: Rate = 0.01
    barrier: NonNegative = 0.0  # the weight of the entropy barrier in Q, in scaled rewards
    solver_steps: Count = 12
    solver_step_size: Positive = 0.6  # of the first step, times √D for D coordinates
    solver_decay: Rate = 0.75  # each step is this much of the one before


class ICNN(NoisyAgent):
    """For a Box of actions with finite bounds. Its values are concave in the action."""

    settings: ICNNSettings
    critic: ConcaveCritic
    _SETTINGS = ICNNSettings
    _EQUATIONS = (
        equations.projected_step,
        equations.ornstein_uhlenbeck,
        equations.td_target,
        equations.squared_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "Pendulum-v1": {
            "total_steps": 12_000,
            "n_envs": 8,
            "gamma": 0.97,
            "hidden": (64, 64),
            "normalize_observations": True,
            "learning_rate": 5e-3,
            "anneal_learning_rate": True,
            "reward_scale": 0.1,
            "batch_size": 128,
            "buffer_size": 12_000,
            "tau": 0.05,
            "noise": "gaussian",
            "solver_steps": 5,
            "solver_decay": 0.6,
        },
    }

    def _build(self, observations: Box, actions: Box) -> None:
        settings = self.settings

        def barrier(action: Tensor) -> Tensor:
            return settings.barrier * equations.entropy_barrier(action)

        bonus = barrier if settings.barrier else None
        self.critic = ConcaveCritic(
            observations.shape, settings.hidden, actions.shape[0], bonus
        )
        super()._build(observations, actions)
        self.target_critic = frozen_copy(self.critic)
        self._bound = 1 - BARRIER_MARGIN * (settings.barrier > 0)

    def update(self, batch: Batch) -> None:
        with torch.no_grad():
            next_action = self.best_action(batch.next_inputs)  # the online network chooses
            (next_q,) = self.target_critic(batch.next_inputs, next_action)
            y = self.equations.td_target(batch.reward, next_q, batch.terminated, batch.discount)
        self._fit_critic(batch, y)
        self.critic.keep_convex()
        self._follow(self.target_critic, self.critic)
        self._log_saturation(next_action)

    def best_action(self, inputs: Tensor) -> Tensor:
        """The best point on the path, since a step can overshoot."""
        path, values = self.climb(inputs)
        return path[values.argmax(dim=0), torch.arange(len(inputs))]

    @torch.inference_mode(False)  # it needs gradients, whatever the caller has switched off
    @torch.no_grad()
    def climb(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The solver's (steps + 1, B, D) actions, starting from 0, and their values."""
        settings, q = self.settings, self.critic.given(inputs)
        path, values = [torch.zeros(len(inputs), self._action_size, device=self.device)], []
        size = settings.solver_step_size * self._action_size**0.5
        for _ in range(settings.solver_steps):
            with torch.enable_grad():
                action = path[-1].detach().requires_grad_()
                values.append(q(action))
                (slope,) = torch.autograd.grad(values[-1].sum(), action)  # rows do not mix
            path.append(self.equations.projected_step(path[-1], slope, size, self._bound))
            size *= settings.solver_decay
        return torch.stack(path), torch.stack([*values, q(path[-1])])

    def solver_path(self, observation: Any) -> np.ndarray:
        """The actions that the solver tries here, in order, in the environment's own space."""
        path, _ = self.climb(self._inputs(self._batch([observation])))
        return np.array(
            [self._source.actions(action) for action in path[:, 0].numpy(force=True)]
        )
