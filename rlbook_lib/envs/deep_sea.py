"""DeepSea (Osband et al., 2019): a deep exploration task with one rewarded action sequence."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlbook_lib._validation import Count, Whole, checked
from rlbook_lib.envs.rendering import checked_render_mode


class DeepSea(gym.Env):
    """The agent starts at the top left of a grid, and descends a row at each of `size` steps.

    Each step also moves left or right. Moving right gives a reward of −0.01 / size, and moving
    right at every step gives a further reward of 1 on the last. The observation is row × size +
    column. The terminal observation repeats the bottom row.

    Args:
        layout_seed: The seed for `right[row, column]`, the action that moves right in each
            cell.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, size: int = 14, layout_seed: int = 0, render_mode: str | None = None
    ) -> None:
        self.size = checked("size", size, Count)
        self.render_mode = checked_render_mode(self, render_mode)
        rng = np.random.default_rng(checked("layout_seed", layout_seed, Whole))
        self.right = rng.integers(2, size=(self.size, self.size))
        self.observation_space = gym.spaces.Discrete(self.size**2)
        self.action_space = gym.spaces.Discrete(2)
        self.row = self.column = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.row = self.column = 0
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if action not in (0, 1):
            raise ValueError(f"The action must be 0 or 1, not {action}.")
        edge, right = self.size - 1, bool(action == self.right[self.row, self.column])
        reward = right * ((self.column == edge) - 0.01 / self.size)
        terminated = self.row == edge
        self.row = min(self.row + 1, edge)
        self.column = min(self.column + 1, edge) if right else max(self.column - 1, 0)
        return self.row * self.size + self.column, reward, terminated, False, {}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        depth = np.linspace(0, 1, self.size)[:, None, None].repeat(self.size, axis=1)
        colours = (1 - depth) * np.array([190, 225, 245]) + depth * np.array([0, 70, 120])
        colours[np.triu_indices(self.size, 1)] = 245  # unreachable cells
        colours[-1, -1] = (240, 228, 66)
        colours[self.row, self.column] = (213, 94, 0)
        side = max(280 // self.size, 1)
        return colours.astype(np.uint8).repeat(side, axis=0).repeat(side, axis=1)
