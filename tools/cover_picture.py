"""The landing page's picture: a maze, solved by the library's own value iteration."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

import rlbook_lib as rl
from rlbook_lib import equations as eq
from rlbook_lib.envs.gridworld import MOVES, GridWorld

MAZE = """
....#........
....#..####..
..#.#.....#.G
..#.####..#..
..#.......###
..#####......
......#..##..
####..#...#..
S.........#..
"""
GAMMA = 0.93
CELL = 40  # the side of a cell, in the picture's units
WALL = "#14181e"
DESCRIPTION = (
    "A maze whose cells change from purple to yellow as they get closer to a star. An arrow "
    "in each cell points along a shortest route, and a white line follows the arrows from "
    "the bottom left corner to the star."
)


def solve(maze: GridWorld) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The optimal values, the greedy actions, and the states from the start to the goal."""
    P, r = rl.tabular_model(maze)
    values = eq.value_iteration(P, r, GAMMA)
    actions = eq.action_values(P, r, values, GAMMA).argmax(axis=1)
    trajectory = [int(maze.initial_state_distrib.argmax())]
    while MOVES[actions[state := trajectory[-1]]] != (0, 0):
        trajectory.append(int(P[state, actions[state]].argmax()))
    return values, actions, trajectory


def cover_picture() -> str:
    maze = GridWorld(MAZE)
    values, actions, trajectory = solve(maze)
    centres = (np.array(maze.cells)[:, ::-1] + 0.5) * CELL
    colours = colormaps["viridis"](values / values.max())
    shapes = []
    for state, (x, y) in enumerate(centres):
        shapes.append(
            f'<rect x="{x - 19:g}" y="{y - 19:g}" width="38" height="38" rx="4" '
            f'fill="{to_hex(colours[state])}"/>'
        )
        if state not in trajectory:
            down, right = MOVES[actions[state]]
            angle = np.degrees(np.arctan2(down, right))
            ink = WALL if values[state] > 0.6 * values.max() else "white"
            shapes.append(
                f'<path d="M-7 0H7M2 -5L7 0L2 5" stroke="{ink}" stroke-width="2" opacity=".7" '
                f'transform="translate({x:g} {y:g}) rotate({angle:g})"/>'
            )
    route = " ".join(f"{x:g},{y:g}" for x, y in centres[trajectory])
    angles = np.arange(10) * np.pi / 5
    star = np.stack([np.sin(angles), -np.cos(angles)], axis=1) * np.tile([16, 7], 5)[:, None]
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in centres[trajectory[-1]] + star)
    (x, y), (height, width) = centres[trajectory[0]], np.array(maze.walls.shape) * CELL
    return (
        f'<svg viewBox="-6 -6 {width + 12} {height + 12}" role="img" fill="none" '
        f'aria-label="{DESCRIPTION}" stroke-linecap="round" stroke-linejoin="round">'
        f'<rect x="-6" y="-6" width="{width + 12}" height="{height + 12}" fill="{WALL}"/>'
        f'{"".join(shapes)}<polyline points="{route}" stroke="white" stroke-width="5"/>'
        f'<circle cx="{x:g}" cy="{y:g}" r="10" fill="white"/>'
        f'<polygon points="{points}" fill="{WALL}"/></svg>'
    )
