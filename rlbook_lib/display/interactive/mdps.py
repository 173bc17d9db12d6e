"""The interactive figure of value iteration."""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib._validation import checked
from rlbook_lib.adapters.model import tabular_model
from rlbook_lib.display.grids import plot_grid
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture
from rlbook_lib.display.interactive.maze import MAZE_SCRIPTS, Discount, as_maze, describe

SWEEPS = 8


def value_iteration(
    env: gym.Env | str = "rlbook/FourRooms-v0", gamma: float = 0.9
) -> InteractiveFigure:
    """Step through the sweeps of value iteration, and change the rewards and γ.

    Args:
        env: A maze made from 'rlbook/FourRooms-v0', with any layout, rewards and slip.
        gamma: The discount factor at which the slider starts, in hundredths up to 0.99.
    """
    maze, gamma = as_maze(env), checked("gamma", gamma, Discount)
    if not np.isclose(gamma, round(gamma, 2)):
        raise ValueError(f"The slider moves in hundredths, so use gamma={round(gamma, 2)}.")
    P, r = tabular_model(maze)
    V = np.zeros(len(P))
    for _ in range(SWEEPS):
        V = equations.bellman_optimality(P, r, V, gamma)
    actions = equations.action_values(P, r, V, gamma).argmax(axis=1)

    def draw(figure: Figure) -> None:
        title = f"{SWEEPS} sweeps, with γ = {gamma:g}"
        plot_grid(maze, V, actions, ax=figure.subplots(), title=title, label="value")

    return InteractiveFigure(
        title="Value iteration",
        scripts=[*MAZE_SCRIPTS, "mdps"],
        data={"maze": describe(maze), "gamma": gamma, "sweeps": SWEEPS},
        picture=static_picture(draw, height=4.5),
        alt=f"A maze after {SWEEPS} sweeps of value iteration. Each cell is coloured by its "
        "value, and marked with its greedy action. Cells far from every reward are still at 0.",
    )
