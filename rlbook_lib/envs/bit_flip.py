"""Bit flipping (Andrychowicz et al., 2017): a sparse reward that random actions rarely find."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rlbook_lib._validation import Count, checked
from rlbook_lib.envs.goal_env import GoalEnv


class BitFlip(GoalEnv):
    """Action i flips bit i, and the goal is a pattern of bits. Each bit is −1 or 1.

    An episode is truncated after `n_bits` steps, so it succeeded if its return exceeds −n_bits.
    """

    def __init__(self, n_bits: int = 15, render_mode: str | None = None) -> None:
        self.n_bits = checked("n_bits", n_bits, Count)
        super().__init__(spaces.Box(-1, 1, (self.n_bits,), np.float32), render_mode)
        self.action_space = spaces.Discrete(self.n_bits)
        self._steps = 0

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, _, info = super().step(action)
        self._steps += 1
        return observation, reward, terminated, self._steps >= self.n_bits, info

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return np.equal(achieved_goal, desired_goal).all(axis=-1)

    def _checked_option(self, name: str, value: Any) -> np.ndarray:
        bits = super()._checked_option(name, value)
        if (np.abs(bits) != 1).any():
            raise ValueError(f"Each bit of the {name} must be -1 or 1, but they are {value}.")
        return bits

    def _sample_state(self) -> np.ndarray:
        self._steps = 0
        return 2 * self.np_random.integers(2, size=self.n_bits).astype(np.float32) - 1

    def _move(self, action: int) -> None:
        self.state[action] *= -1

    def _render_rgb(self, side: int = 30) -> np.ndarray:
        """Draw the state's bits above the goal's, with a bar between each pair that differs."""
        on = np.stack([self.state, self.goal])[..., None] > 0
        top, bottom = np.where(on, (0, 114, 178), (225, 225, 225))
        mismatch = np.where((self.state != self.goal)[:, None], (213, 94, 0), (255, 255, 255))
        rows = np.stack([top, mismatch, bottom]).repeat([side, side // 3, side], axis=0)
        image = rows.repeat(side, axis=1).astype(np.uint8)
        image[:, np.arange(image.shape[1]) % side < 3] = 255
        return image
