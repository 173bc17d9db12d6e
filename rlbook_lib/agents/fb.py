"""Forward-Backward (Touati and Ollivier, 2021): policies for all rewards, from none."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlbook_lib import equations
from rlbook_lib.adapters.goals import has_goals
from rlbook_lib.agents.dqn import FETCH_REACH
from rlbook_lib.agents.fb_settings import FBSettings
from rlbook_lib.agents.fb_tasks import Digest, FBTasks
from rlbook_lib.agents.fb_views import views
from rlbook_lib.core.adam import adam
from rlbook_lib.core.batches import make_replay
from rlbook_lib.core.callbacks import CallbackLike
from rlbook_lib.core.datasets import read_dataset
from rlbook_lib.core.history import History
from rlbook_lib.core.optimization import descend, follow, frozen_copy
from rlbook_lib.equations import to_sphere
from rlbook_lib.memory.replay import Windows
from rlbook_lib.memory.transitions import Transitions
from rlbook_lib.networks.forward_backward import Backward, Forward

_FOUR_ROOMS = {
    "total_steps": 52_000,
    "n_envs": 8,
    "learning_starts": 4_000,
    "buffer_size": 52_000,
    "learning_rate": 6e-3,
    "anneal_learning_rate": True,
    "tau": 0.2,
    "z_dim": 72,
    "temperature": 1000.0,
    "hidden": (128, 128),
    "backward_hidden": (),
    "backward_init_std": 1.0,
}


class FB(FBTasks):
    """For discrete actions, and any observations that can be flattened, or images.

    It never learns from rewards. `act`, `value`, `q_values`, `rl.evaluate` and `rl.animate`
    take `task=` and `gpi=`, and those that act take `temperature=` for a Boltzmann policy.
    """

    _SETTINGS = FBSettings
    _EQUATIONS = (
        equations.fb_loss,
        equations.orthonormality_loss,
        equations.boltzmann_policy,
        equations.task_vector,
        equations.gpi_values,
        equations.epsilon_greedy,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "rlbook/FourRooms-v0": _FOUR_ROOMS,
        "rlbook/ContinuousMaze-v0": {
            **_FOUR_ROOMS,
            "total_steps": 112_000,
            "n_envs": 16,
            "buffer_size": 112_000,
            "learning_starts": 16_000,
            "learning_rate": 7e-3,
            "tau": 0.3,
            "z_dim": 80,
            "temperature": 400.0,
            "goal_share": 1.0,
            "backward_init_std": 0.1,
            "normalize_backward": True,
            "rbf_grid": 18,
            "forward_input": "observation",
        },
        "rlbook/FetchReachDiscrete-v0": {
            **FETCH_REACH,
            "learning_rate": 4e-3,
            "hindsight_ratio": 0.5,
            "tau": 0.1,
            "z_dim": 50,
            "temperature": 50.0,
            "goal_share": 1.0,
            "backward_hidden": (128, 128),
            "normalize_backward": True,
            "normalize_goals": True,
        },
    }

    def _build(self, observations: Box, actions: Discrete) -> None:
        settings, source = self.settings, self._source
        self._goals = source.goals if has_goals(source.observations.original) else None
        self._state, self._goal = views(source, self._goals, settings, self.device)
        self.normalizer = None  # each view has its own
        self._n_actions = int(actions.n)
        self.F = Forward(self._state.shape, settings.hidden, self._n_actions, settings.z_dim)
        self.B = Backward(
            self._goal.shape,
            settings.backward_hidden,
            settings.z_dim,
            settings.backward_init_std,
            settings.normalize_backward,
        )
        weights = [*self.F.to(self.device).parameters(), *self.B.to(self.device).parameters()]
        self.optimizer = adam(weights, settings.learning_rate)
        self.target_F, self.target_B = frozen_copy(self.F), frozen_copy(self.B)
        self.replay = make_replay(self, settings, goals_only=True)
        self._digest = Digest(self._digest_data)
        self._pursued = torch.zeros(settings.n_envs, settings.z_dim, device=self.device)
        self._stale = np.ones(settings.n_envs, bool)  # each episode pursues a z of its own
        self._offline = False

    def iterate(self) -> None:
        settings = self.settings
        if not self._offline:
            self._gather()
        if self._update_is_due():
            for _ in range(settings.gradient_steps):
                self.update(self.replay.sample(settings.batch_size, self.rng))

    def update(self, batch: Windows) -> None:
        settings, size = self.settings, len(batch.action)
        z = self.draw_tasks(batch.observation)  # (B, N)
        x = self._goal(self.replay.draw_observations(size, self.rng))  # independent of batch

        all_F = self.F(self._state(batch.observation), z)  # (B, A, N)
        F = all_F[torch.arange(size), self._tensor(batch.action)]  # (B, N)
        B_s, B_x = self.B(self._goal(batch.observation)), self.B(x)
        loss = self.equations.fb_loss(F, B_s, B_x, self.next_F(batch, z), self.target_B(x))
        ortho = self.equations.orthonormality_loss(B_s, B_x)

        total = loss + settings.ortho_coef * ortho
        descend(self.optimizer, total, self.learning_rate, settings.max_grad_norm, self.steps)
        follow(self.target_F, self.F, settings.tau, self.equations.polyak_update)
        follow(self.target_B, self.B, settings.tau, self.equations.polyak_update)
        self._record(loss, ortho, (F * z).sum(dim=1))

    @torch.no_grad()
    def next_F(self, batch: Windows, z: Tensor) -> Tensor:
        """γ (1 − d) Σ_a π_z(a | s′) F⁻(s′, a, z)."""
        F = self.target_F(self._state(batch.next_observation), z)  # (B, A, N)
        q = (F * z[:, None]).sum(dim=2)
        pi = self.equations.boltzmann_policy(q, self.settings.temperature)
        self.history.log(self.steps, entropy=torch.special.entr(pi).sum(dim=1).mean().item())
        discount = self.settings.gamma * self._tensor(~batch.terminated)
        return discount[:, None] * (pi[..., None] * F).sum(dim=1)

    @torch.no_grad()
    def draw_tasks(self, observations: np.ndarray) -> Tensor:
        """A z for each observation: B of a goal, or else a random direction and radius."""
        count = len(observations)
        if self._goals is not None and self.settings.hindsight:
            goals = observations[:, self._goals.desired]
        else:
            goals = self._goal.part(self.replay.draw_observations(count, self.rng))
        is_goal = self._tensor(self.rng.random((count, 1)) < self.settings.goal_share)
        from_goals = to_sphere(self.B(self._goal.encode(goals)))
        return torch.where(is_goal, from_goals, self._draw_blind(count, self.rng))

    def _draw_blind(self, count: int, rng: np.random.Generator) -> Tensor:
        direction = to_sphere(self._tensor(rng.standard_normal((count, self.settings.z_dim))))
        if self.settings.z_radius == "fixed":
            return direction
        uniform = rng.random((count, 1))
        half_cauchy = 0.5 * np.tan(uniform * np.pi / 2)
        radius = uniform if self.settings.z_radius == "uniform" else half_cauchy
        return self._tensor(radius) * direction

    def learn_from(
        self,
        data: Mapping[str, Any] | None = None,
        steps: int | None = None,
        callback: CallbackLike | Sequence[CallbackLike] | None = None,
    ) -> History:
        """`learn`, with a data set such as `rl.collect` makes in place of the environment.

        The data join the buffer; give none to go on with what is there. Steps are counted as if
        they were taken, so the schedule and the updates are those of `learn`, with no warm-up.
        With no `steps` and no `total_steps`, it counts one for each transition.
        """
        transitions = None if data is None else read_dataset(data, self._source)
        size = len(self.replay if transitions is None else transitions.action)
        if not 0 < size <= self.replay.capacity:
            raise ValueError(
                f"There are {size:,} transitions, for a buffer of {self.replay.capacity:,}. "
                + ("Make the agent with a larger buffer_size." if size else "Give some data.")
            )
        steps = size if steps is None and self.settings.total_steps is None else steps
        copy.copy(self._schedule).plan(self.steps, steps)  # refuses before anything is stored
        self._collector.stop()
        if transitions is not None:
            self.replay.extend(self._without_goal_endings(transitions, []))
            self._notice(transitions)
            self._digest.forget()
        self._offline = True
        try:
            return self.learn(steps, callback)
        finally:
            self._offline = False

    @property
    def epsilon(self) -> float:
        if self.steps < self.settings.learning_starts:
            return 1.0
        return self.settings.epsilon_at(self._schedule.progress(self.steps))

    def _explore(self, q: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.equations.epsilon_greedy(q, self.epsilon, rng.random(len(q)))

    @torch.no_grad()
    def _gather(self) -> None:
        observations = self._observations
        q = np.zeros((len(observations), self._n_actions))
        if self.epsilon < 1 and len(self.replay):  # a random walk needs no network
            if self._stale.any():
                self._pursued[self._stale] = self.draw_tasks(observations[self._stale])
                self._stale[:] = False
            F = self.F(self._state(observations), self._pursued)
            q = (F * self._pursued[:, None]).sum(dim=2).numpy(force=True)
        step = self._step(self._explore(q, self.rng))
        self._stale |= step.terminated | step.truncated
        self.replay.add(self._without_goal_endings(step, self._collector.infos))
        self._notice(step)

    def _without_goal_endings(
        self, step: Transitions, infos: list[dict[str, Any]]
    ) -> Transitions:
        """Reaching an episode's goal only cuts it short, since F serves every goal."""
        if self._goals is None or not step.terminated.any():
            return step
        infos = infos or [{}] * len(step.action)
        ended = self._goals.ends_whatever_the_goal(
            step.next_observation, step.terminated, infos
        )
        return step._replace(terminated=ended, truncated=step.truncated | step.terminated)

    def _notice(self, step: Transitions) -> None:
        self._state.notice(step.observation)
        self._goal.notice(step.observation)
        if not self.optimizer.state:  # later, a loaded digest is better than a refilling buffer
            self._digest.forget()

    def _update_is_due(self) -> bool:
        settings = self.settings
        if self._offline:
            return self._every(settings.train_freq * settings.n_envs)
        return settings.update_is_due(self._schedule, self.steps, len(self.replay))

    def _begin_round(self) -> None:
        if self._offline:
            self._collector.steps += self.settings.n_envs
        else:
            super()._begin_round()

    def _on_restart(self) -> None:
        super()._on_restart()
        self._stale[:] = True

    def _record(self, loss: Tensor, ortho: Tensor, q: Tensor) -> None:
        self._digest.forget()
        self.history.log(
            self.steps, loss=loss.item(), ortho_loss=ortho.item(), q_mean=q.mean().item()
        )

    def _models(self) -> dict[str, Any]:
        named = {"normalizer": self._state.normalizer, "goal_normalizer": self._goal.normalizer}
        used = {name: part for name, part in named.items() if part is not None}
        return {**super()._models(), **used, "digest": self._digest}
