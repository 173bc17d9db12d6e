"""The interactive figure of tabular Q-learning."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib._validation import checked
from rlbook_lib.display.grids import WALL
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture
from rlbook_lib.display.interactive.maze import require_legible

GAMMA = 0.9
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left, as in CliffWalking-v1
OBSTACLES = {"#": ("", WALL), "C": ("cliff", "#4d4d4d"), "G": ("goal", "#007a59")}


def q_learning_steps(layout: str = "..... ..... SCCCG") -> InteractiveFigure:
    """Step through Q-learning's updates with γ = 0.9, on a cliff that can be redrawn.

    Every step gives a reward of −1, except that a step into the cliff gives −100 and returns
    the agent to the start. The static picture shows the optimal action values.

    Args:
        layout: Rows that are separated by spaces. `S` is the start, `G` a goal, `C` the cliff,
            `#` a wall and `.` the ground.
    """
    rows = checked("layout", layout, str).split()
    symbols = "".join(rows)
    if len(set(map(len, rows))) != 1 or set(symbols) - set("SGC#.") or symbols.count("S") != 1:
        raise ValueError(
            "A layout has rows of equal length, made of '.' (ground), '#' (wall), 'C' (cliff), "
            f"'G' (goal) and exactly one 'S' (start). This one is {layout!r}."
        )
    grid = np.array([list(row) for row in rows])
    require_legible(grid.shape)
    height = min(0.3 + 5.2 * len(rows) / len(rows[0]), 5)
    return InteractiveFigure(
        title="Q-learning",
        scripts=["board", "q_learning"],
        data={"layout": rows, "gamma": GAMMA, "alpha": 0.5, "epsilon": 0.1},
        picture=static_picture(partial(_draw, grid), height),
        alt="A grid with a start, a cliff and a goal. Each cell holds its four optimal action "
        "values. They rise towards the goal, and are below −100 for a step into the cliff.",
    )


def _optimal_action_values(grid: np.ndarray) -> np.ndarray:
    states = np.arange(grid.size).reshape(grid.shape)
    walled = np.pad(grid, 1, constant_values="#")
    P, r = np.zeros((grid.size, 4, grid.size)), np.full((grid.size, 4), -1.0)
    for (row, column), state in np.ndenumerate(states):
        for action, (down, right) in enumerate(MOVES):
            symbol = walled[row + down + 1, column + right + 1]
            if symbol == "#":
                P[state, action, state] = 1
            elif symbol == "C":
                P[state, action, states[grid == "S"]] = 1
                r[state, action] = -100
            elif symbol != "G":
                P[state, action, states[row + down, column + right]] = 1
    Q = equations.action_values(P, r, equations.value_iteration(P, r, GAMMA), GAMMA)
    return Q.reshape(*grid.shape, 4)


def _draw(grid: np.ndarray, figure: Figure) -> None:
    Q, axes = _optimal_action_values(grid), figure.subplots()
    size = min(10, 50 / max(grid.shape))
    write = partial(axes.text, ha="center", va="center", size=size)
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    for (row, column), symbol in np.ndenumerate(grid):
        centre = np.array([column, row])
        if symbol in OBSTACLES:
            name, colour = OBSTACLES[symbol]
            axes.fill(*(centre + corners).T, color=colour)
            write(column, row, name, color="white", weight="bold")
            continue
        for action, (down, right) in enumerate(MOVES):
            value = Q[row, column, action]
            is_best = np.isclose(value, Q[row, column].max())
            triangle = np.array([centre, *(centre + corners[[action, (action + 1) % 4]])])
            axes.fill(*triangle.T, fc="#cfe5f3" if is_best else "white", ec="0.85", lw=0.5)
            words = f"{value:.{1 if value > -9.95 else 0}f}".replace("-", "−")
            write(column + 0.29 * right, row + 0.34 * down, words)
        axes.fill(*(centre + corners).T, fill=False, ec="0.4", lw=0.8, zorder=2)
        if symbol == "S":
            write(column, row, "S", weight="bold")
    axes.set(aspect=1, title="the optimal action values, with the greedy actions shaded")
    axes.margins(0.005)
    axes.invert_yaxis()
    axes.set_axis_off()
