"""A gridworld, in the form that maze.js reads."""

from typing import Annotated, Any

import gymnasium as gym
import numpy as np

from rlbook_lib._validation import Range
from rlbook_lib.envs.gridworld import GridWorld

MAZE_SCRIPTS = ("board", "maze")
LONGEST_SIDE = 12  # with more cells than this across a phone's screen, their numbers overlap
# A figure solves its maze after every change, which takes too long for a γ nearer to 1.
Discount = Annotated[float, Range("a number from 0 to 0.99", 0, 0.99)]


def as_maze(env: gym.Env | str) -> GridWorld:
    maze = (gym.make(env) if isinstance(env, str) else env).unwrapped
    if not isinstance(maze, GridWorld):
        raise TypeError(f"This figure draws mazes made from 'rlbook/FourRooms-v0', not {maze}.")
    require_legible(np.ptp(maze.cells, axis=0) + 1)
    return maze


def require_legible(shape: Any) -> None:
    if max(shape) > LONGEST_SIDE:
        raise ValueError(
            f"This grid has {shape[0]} rows and {shape[1]} columns, and a figure has room for "
            f"{LONGEST_SIDE} of each. Use a smaller layout."
        )


def describe(maze: GridWorld) -> dict[str, Any]:
    """The walls around the outside are left out, to leave more room for the cells."""
    rows, columns = zip(*maze.cells, strict=True)
    return {
        "cells": maze.cells,
        "rewards": maze.rewards.tolist(),
        "slip": maze.slip,
        "rows": [min(rows), max(rows)],
        "columns": [min(columns), max(columns)],
    }
