"""Value functions and policies, drawn on the map of a gridworld."""

from typing import Any

import gymnasium as gym
import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from rlbook_lib.display.style import STYLE, new_figure
from rlbook_lib.envs.gridworld import MOVES, GridWorld

WALL = "#b8b8b8"  # a grey that the colour maps in use here do not contain
ARROWS: dict[str, Any] = {
    "angles": "xy",
    "units": "xy",
    "scale_units": "xy",
    "scale": 1.5,
    "width": 0.12,
    "headwidth": 3.5,
    "headlength": 3,
    "headaxislength": 3,
    "pivot": "middle",
    "color": "white",
    "edgecolor": "black",
    "linewidth": 0.4,
}


def plot_grid(
    env: gym.Env | str,
    values: np.ndarray | None = None,
    actions: np.ndarray | None = None,
    *,
    ax: Axes | None = None,
    title: str = "",
    label: str = "",
    **image_options: Any,
) -> Axes:
    """Colour each cell by `values`, and mark each with its entry of `actions`.

    A star marks a cell with a positive reward, and a cross one with a negative reward.

    Args:
        label: The label of the colour bar. Without it, no colour bar is drawn.
        **image_options: Passed to matplotlib's `imshow`, such as `vmin` and `vmax`.
    """
    grid = (gym.make(env) if isinstance(env, str) else env).unwrapped
    if not isinstance(grid, GridWorld):
        raise TypeError(f"plot_grid draws mazes made from 'rlbook/FourRooms-v0', not {grid}.")
    for name, array in {"values": values, "actions": actions}.items():
        if array is not None and np.shape(array) != (len(grid.cells),):
            raise ValueError(
                f"{name} needs one entry for each of the {len(grid.cells)} states, but its "
                f"shape is {np.shape(array)}. Reduce a table with .max(1) or .argmax(1)."
            )

    figure = ax.figure if ax else new_figure(4.6, 3.7)
    with mpl.rc_context(STYLE):
        axes = ax or figure.subplots()
        cell_values = np.full(grid.walls.shape, np.nan)
        cell_values[~grid.walls] = 0 if values is None else values
        blank = {"cmap": "binary", "vmin": 0, "vmax": 1} if values is None else {}
        image = axes.imshow(cell_values, **{**blank, **image_options})
        if label:
            figure.colorbar(image, ax=axes, label=label)
        axes.set(title=title, xlabel="column", ylabel="row", facecolor=WALL)
        axes.locator_params(integer=True, nbins=3, steps=[1, 2, 5, 10])
        axes.grid(False)
        axes.spines[:].set_visible(False)
        _draw_marks(axes, grid, actions)
    return axes


def _draw_marks(axes: Axes, grid: GridWorld, actions: np.ndarray | None) -> None:
    rows, columns = np.transpose(grid.cells)
    for marker, chosen in (("*", grid.rewards > 0), ("X", grid.rewards < 0)):
        axes.scatter(columns[chosen], rows[chosen], 110, "white", marker=marker, edgecolors="k")
    if actions is not None:
        unrewarded = grid.rewards == 0
        down, right = np.transpose(np.array(MOVES)[np.asarray(actions)[unrewarded]])
        axes.quiver(columns[unrewarded], rows[unrewarded], right, down, **ARROWS)
