"""A goal-conditioned maze with continuous states: a point in the unit square, and two walls."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rlbook_lib.envs.goal_env import GoalEnv

MOVES = np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)])  # stay, up, right, down, left
STEP_LENGTH, NOISE_STD, GOAL_RADIUS = 0.1, 0.01, 0.05


class ContinuousMaze(GoalEnv):
    """There are five actions: stay, up, right, down, left. A state is (x, y), with y upwards.

    A move has length 0.1, plus Gaussian noise with standard deviation 0.01. It stops at the
    edge of the square, and is cancelled if it would cross one of `walls`. The goal is reached
    when the agent is within 0.05 of it.
    """

    walls = ((0.25, 0.0, 0.4), (0.75, 0.6, 1.0))  # each wall is (x, lowest y, highest y)

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(spaces.Box(0, 1, (2,), np.float32), render_mode)
        self.action_space = spaces.Discrete(len(MOVES))

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return np.square(np.subtract(achieved_goal, desired_goal)).sum(axis=-1) < GOAL_RADIUS**2

    def _sample_state(self) -> np.ndarray:
        return self.np_random.random(2, np.float32)

    def _move(self, action: int) -> None:
        step = STEP_LENGTH * MOVES[action] + self.np_random.normal(0, NOISE_STD, 2)
        end = (self.state + step).clip(0, 1).astype(np.float32)
        (x0, y0), (x1, y1) = self.state.tolist(), end.tolist()
        for x, low, high in self.walls:
            if (x0 < x) != (x1 < x) and low <= y0 + (y1 - y0) * (x - x0) / (x1 - x0) <= high:
                return
        self.state = end

    def _render_rgb(self, side: int = 300) -> np.ndarray:
        down, x = (np.indices((side, side)) + 0.5) / side
        y = 1 - down
        image = np.full((side, side, 3), 245, np.uint8)
        image[np.hypot(x - self.goal[0], y - self.goal[1]) < GOAL_RADIUS] = (230, 159, 0)
        for wall, low, high in self.walls:
            image[(np.abs(x - wall) < 0.008) & (low <= y) & (y <= high)] = 70
        image[np.hypot(x - self.state[0], y - self.state[1]) < 0.02] = (0, 114, 178)
        return image
