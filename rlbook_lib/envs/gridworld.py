"""A gridworld that is specified as text, and is small enough for dynamic programming."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from rlbook_lib._validation import Finite, Probability, checked
from rlbook_lib.envs.rendering import checked_render_mode

Cell = tuple[int, int]
Outcome = tuple[float, int, float, bool]  # probability, next state, reward, terminated

FOUR_ROOMS = """
###########
#....#....#
#.........#
#....#....#
#....#....#
##.####.###
#....#....#
#....#....#
#.........#
#....#...G#
###########
"""
TWO_ROOMS = """
...#...
.......
...#...
...#..G
"""
MOVES = ((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1))  # stay, up, right, down, left


class GridWorld(gym.Env):
    """There are five actions: stay, up, right, down, left. A move into a wall has no effect.

    The reward of a step is that of the cell that it is taken *from*. There are no terminal
    states.

    Args:
        layout: `#` is a wall, `.` a free cell, `G` a cell with reward 1 and `S` a start state.
            With no `S`, the start state is uniform over the free cells.
        rewards: {(row, column): reward}, in place of the layout's `G`.
        slip: The probability that the action is replaced by a uniformly random one.

    `cells[s]` is the (row, column) of state s, `state_at(row, column)` is its inverse, and `P`
    is the transition table in the format of Gymnasium's toy-text environments.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        layout: str = FOUR_ROOMS,
        rewards: Mapping[Cell, float] | None = None,
        slip: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = checked_render_mode(self, render_mode)
        grid = _parse(layout)
        self.walls = grid == "#"
        self.cells: list[Cell] = [(int(i), int(j)) for i, j in np.argwhere(~self.walls)]
        self._states = {cell: state for state, cell in enumerate(self.cells)}
        self.observation_space = gym.spaces.Discrete(len(self.cells))
        self.action_space = gym.spaces.Discrete(len(MOVES))

        symbols = grid[~self.walls]
        self.rewards = (symbols == "G") * float(rewards is None)
        for cell, reward in (rewards or {}).items():
            self.rewards[self.state_at(*cell)] = checked("A reward", reward, Finite)
        starts = symbols == "S" if "S" in symbols else np.ones(len(symbols))
        self.initial_state_distrib = starts / starts.sum()

        self.slip = checked("slip", slip, Probability)
        self.P = {
            state: {action: self._outcomes(state, action) for action in range(len(MOVES))}
            for state in range(len(self.cells))
        }
        self.state = 0

    def state_at(self, row: int, column: int) -> int:
        if (row, column) not in self._states:
            raise ValueError(
                f"({row}, {column}) is a wall or lies outside the maze. Choose a free cell; "
                "rows and columns count from 0 at the top left."
            )
        return self._states[row, column]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode. `options={"start": (row, column)}` sets the start state."""
        super().reset(seed=seed)
        if options and "start" in options:
            self.state = self.state_at(*options["start"])
        else:
            starts = self.initial_state_distrib
            self.state = int(self.np_random.choice(len(starts), p=starts))
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(MOVES):
            raise ValueError(f"The action must be from 0 to {len(MOVES) - 1}, not {action}.")
        reward = float(self.rewards[self.state])
        if self.slip and self.np_random.random() < self.slip:
            action = int(self.np_random.integers(len(MOVES)))
        self.state = self._move(self.state, action)
        return self.state, reward, False, False, {}

    def render(self) -> Any:
        if self.render_mode == "ansi":
            text = np.where(self.walls, "#", ".")
            text[~self.walls] = np.select([self.rewards > 0, self.rewards < 0], ["G", "X"], ".")
            text[self.cells[self.state]] = "A"
            return "\n".join("".join(row) for row in text)
        return self._render_rgb() if self.render_mode == "rgb_array" else None

    def _move(self, state: int, action: int) -> int:
        (row, column), (down, right) = self.cells[state], MOVES[action]
        return self._states.get((row + down, column + right), state)

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        probabilities = np.full(len(MOVES), self.slip / len(MOVES))
        probabilities[action] += 1 - self.slip
        reward = float(self.rewards[state])
        return [
            (float(probability), self._move(state, move), reward, False)
            for move, probability in enumerate(probabilities)
            if probability > 0
        ]

    def _render_rgb(self, side: int = 28) -> np.ndarray:
        colours = np.full((*self.walls.shape, 3), 70, np.uint8)
        colour_by_sign = np.array([(213, 94, 0), (245, 245, 245), (240, 228, 66)])
        colours[~self.walls] = colour_by_sign[np.sign(self.rewards).astype(int) + 1]
        image = colours.repeat(side, axis=0).repeat(side, axis=1)
        y, x = np.indices(image.shape[:2]) + 0.5
        centre_y, centre_x = (np.array(self.cells[self.state]) + 0.5) * side
        image[np.hypot(y - centre_y, x - centre_x) < 0.36 * side] = (0, 114, 178)
        return image


class TwoRooms(GridWorld):
    """A `GridWorld` of 25 cells: two rooms, joined by a doorway."""

    def __init__(self, layout: str = TWO_ROOMS, **options: Any) -> None:
        super().__init__(layout, **options)


def _parse(layout: str) -> np.ndarray:
    rows = layout.split()
    if len({len(row) for row in rows}) != 1:
        raise ValueError(
            "Every row of the layout must be the same length, with '.' and not a space for "
            f"a free cell. These rows have lengths {[len(row) for row in rows]}."
        )
    symbols = set("".join(rows))
    if not symbols <= set("#.GS") or symbols == {"#"}:
        raise ValueError(
            "A layout is made of '#' (wall), '.' (free), 'G' (goal) and 'S' (start), and "
            f"needs a free cell. This one contains {sorted(symbols)}."
        )
    return np.array([list(row) for row in rows])
