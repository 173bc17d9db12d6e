"""The base class of the book's goal-conditioned environments."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlbook_lib._messages import suggest
from rlbook_lib.envs.rendering import checked_render_mode


class GoalEnv(gym.Env, ABC):
    """An environment with Gymnasium's goal interface, in which a goal is a state.

    A step that reaches the goal has reward 0 and terminates the episode. Every other step has
    reward −1. `reset(options={"start": ..., "goal": ...})` sets the start, the goal or both.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 3}  # noqa: RUF012
    action_space: spaces.Discrete

    def __init__(self, state_space: spaces.Box, render_mode: str | None) -> None:
        self.render_mode, self._state_space = (
            checked_render_mode(self, render_mode),
            state_space,
        )
        keys = ("achieved_goal", "desired_goal", "observation")
        self.observation_space = spaces.Dict(dict.fromkeys(keys, state_space))
        self.state, self.goal = state_space.low.copy(), state_space.high.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        given = {
            name: self._checked_option(name, value) for name, value in (options or {}).items()
        }
        while True:
            self.state, self.goal = (
                given.get(name, self._sample_state()) for name in ("start", "goal")
            )
            if len(given) == 2 or not self.compute_terminated(self.state, self.goal, {}):
                return self._observation(), {}

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.action_space.n:
            raise ValueError(
                f"The action must be from 0 to {self.action_space.n - 1}, not {action}."
            )
        self._move(action)
        reached = bool(self.compute_terminated(self.state, self.goal, {}))
        return self._observation(), reached - 1.0, reached, False, {"is_success": reached}

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """The sparse reward: 0 if the goal is reached, and −1 if not. It accepts batches."""
        return self.compute_terminated(achieved_goal, desired_goal, info) - 1.0

    def render(self) -> Any:
        return self._render_rgb() if self.render_mode == "rgb_array" else None

    @abstractmethod
    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any: ...

    @abstractmethod
    def _sample_state(self) -> np.ndarray: ...

    @abstractmethod
    def _move(self, action: int) -> None: ...

    @abstractmethod
    def _render_rgb(self) -> np.ndarray: ...

    def _observation(self) -> dict[str, np.ndarray]:
        parts = {"achieved_goal": self.state, "desired_goal": self.goal}
        return {key: part.copy() for key, part in {**parts, "observation": self.state}.items()}

    def _checked_option(self, name: str, value: Any) -> np.ndarray:
        if name not in ("start", "goal"):
            raise ValueError(
                f"reset has no option {name!r}. {suggest(name, ['start', 'goal'])}"
            )
        state = np.array(value, np.float32)
        if state not in self._state_space:
            raise ValueError(
                f"The {name} must lie in {self._state_space}, and {value} does not."
            )
        return state
