"""Successor features with generalised policy improvement (Barreto et al., 2017), on a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from rlbook_lib import equations
from rlbook_lib._memory import require_room
from rlbook_lib._validation import Finite, Rate, checked_array
from rlbook_lib.adapters.observations import StateIndices
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.settings import EpsilonSettings


@dataclass(frozen=True, kw_only=True)
class SuccessorSettings(EpsilonSettings):
    learning_rate: Rate = 0.1
    features: tuple[tuple[Finite, ...], ...] | None = None  # a row for each state; or one-hot
    tasks: tuple[tuple[Finite, ...], ...] = ()  # a row of weights for each policy to learn


class SuccessorFeatures(Agent):
    """Learns a policy for each of `tasks`, and a last one for the environment's own rewards.

    `psi` is their (K, S, A, N) table, `phi` the (S, N) features, and `w` the (K, N) tasks. The
    last of those is fitted to the rewards. `act`, `value`, `q_values`, `rl.evaluate` and
    `rl.animate` take any weights as `task=`, and use the best of all the policies.
    """

    settings: SuccessorSettings
    _SETTINGS = SuccessorSettings
    _OBSERVATIONS = StateIndices
    _OPTIONS = ("task",)
    _EQUATIONS = (equations.epsilon_greedy, equations.successor_target, equations.gpi_values)

    def _build(self, observations: Discrete, actions: Discrete) -> None:
        settings, n_states = self.settings, int(observations.n)
        width = len(settings.features[0]) if settings.features else n_states
        entries = n_states * width * (1 + (len(settings.tasks) + 1) * int(actions.n))
        require_room(f"A table of {n_states:,} states", 8 * entries, "Use rl.FB.")
        features = np.eye(n_states) if settings.features is None else settings.features
        self.phi = checked_array("features", features, (n_states, None))
        size = self.phi.shape[1]
        given = checked_array("tasks", settings.tasks or np.zeros((0, size)), (None, size))
        self.w = np.vstack([given, np.zeros(size)])
        self.psi = np.zeros((len(self.w), n_states, actions.n, size))

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon_at(self._schedule.progress(self.steps))

    def policy(
        self, observations: np.ndarray, rng: np.random.Generator | None, *, task: Any = None
    ) -> np.ndarray:
        q = self._q(observations, task)
        if rng is None:
            return q.argmax(axis=1)
        return self.equations.epsilon_greedy(q, self.epsilon, rng.random(len(q)))

    def iterate(self) -> None:
        step = self._step(self.policy(self._observations, self.rng))
        for s, a, reward, next_s, terminated, _ in zip(*step, strict=True):
            self.update(s, a, reward, next_s, terminated)

    def update(self, s: int, a: int, reward: float, next_s: int, terminated: bool) -> None:
        phi, gamma, alpha = self.phi[s], self.settings.gamma, self.learning_rate
        y = self.equations.successor_target(phi, self.psi[:, next_s], self.w, terminated, gamma)
        error, surprise = y - self.psi[:, s, a], reward - phi @ self.w[-1]
        self._record(error, surprise)
        self.psi[:, s, a] += alpha * error  # every policy learns from every step
        self.w[-1] += alpha * surprise * phi / (phi @ phi or 1)

    def task_from_rewards(self, observations: Iterable[Any], rewards: Any) -> np.ndarray:
        """The weights that fit these rewards best, by least squares."""
        phi = self.phi[self._batch(observations)]
        return equations.task_weights(phi, checked_array("rewards", rewards, (len(phi),)))

    def q_values(self, observations: Iterable[Any], *, task: Any = None) -> np.ndarray:
        """(B, A): the most that any of the policies would earn after each action."""
        return self._q(self._batch(observations), task)

    def _q(self, observations: np.ndarray, task: Any) -> np.ndarray:
        w = self.w[-1] if task is None else checked_array("task", task, self.w.shape[1:])
        return self.equations.gpi_values(self.psi[:, observations], w)

    def _record(self, error: np.ndarray, surprise: float) -> None:
        size = np.abs(error).mean()
        if not np.isfinite(size):
            raise FloatingPointError(
                f"A target is not finite at step {self.steps}, so this update was not made. "
                "Check any equation you replaced."
            )
        self.history.log(
            self.steps, td_error=size, reward_error=abs(surprise), epsilon=self.epsilon
        )

    def _values(self, observations: np.ndarray, task: Any = None) -> np.ndarray:
        return self._q(observations, task).max(axis=1)

    def _models(self) -> dict[str, Any]:
        return {"psi": self.psi, "w": self.w}
