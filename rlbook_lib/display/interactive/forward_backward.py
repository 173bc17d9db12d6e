"""The interactive figure of a trained Forward-Backward model, and the export of its weights."""

import base64
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from matplotlib.figure import Figure
from torch import nn

from rlbook_lib import equations
from rlbook_lib._validation import checked
from rlbook_lib.adapters.model import tabular_model
from rlbook_lib.agents.forward_backward.agent import FB
from rlbook_lib.display.grids import plot_grid
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture
from rlbook_lib.display.interactive.maze import MAZE_SCRIPTS, Discount, as_maze, describe

MOST_WEIGHTS = 250_000  # which take 1.3 MB of the page


def zero_shot_policy(agent: FB, env: gym.Env | str) -> InteractiveFigure:
    """Paint rewards on a maze, and see at once the policy that a trained `FB` agent gives.

    The figure holds a copy of the agent's weights, and runs its network F in the browser. The
    task vector is that of `task_from_rewards`, with every cell counted once.

    Args:
        agent: An agent with the default kind of network, and a `gamma` of at most 0.99.
        env: The maze in which it was trained, with the rewards to show at first.
    """
    if not isinstance(agent, FB):
        raise TypeError(f"zero_shot_policy needs an rl.FB agent, not {type(agent).__name__}.")
    maze, gamma = as_maze(env), checked("The agent's gamma", agent.settings.gamma, Discount)
    spaces = agent._source.observations.original, agent.action_space
    if spaces != (maze.observation_space, maze.action_space):
        raise ValueError(
            f"This maze has {len(maze.cells)} cells and 5 actions, but the agent's spaces are "
            f"{spaces[0]} and {spaces[1]}. Pass the maze in which it was trained."
        )
    states = range(len(maze.cells))
    model = _export(agent, states)
    z = agent.task_from_rewards(states, maze.rewards)
    actions = agent.q_values(states, task=z).argmax(axis=1)
    V = equations.policy_evaluation(*tabular_model(maze), np.eye(5)[actions], gamma)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        plot_grid(maze, V, actions, ax=axes, title="FB's policy", label="true value")

    return InteractiveFigure(
        title="The zero-shot policy of a Forward-Backward model",
        scripts=[*MAZE_SCRIPTS, "forward_backward"],
        data={"maze": describe(maze), "gamma": gamma, "model": model},
        picture=static_picture(draw, height=3.2),
        alt="A maze with its rewards marked. Each cell shows the action of the "
        "Forward-Backward policy for that task, and is coloured by the policy's true value.",
    )


@torch.no_grad()
def _export(agent: FB, states: range) -> dict[str, Any]:
    """B and the state's input to F are tables. Only F's layers depend on the task."""
    layers = list(agent.F.layers.children())
    linear: list[Any] = layers[::2]
    is_perceptron = [type(layer) for layer in layers] == ([nn.Linear, nn.ReLU] * len(linear))[
        :-1
    ]
    if type(agent.F.layers) is not nn.Sequential or not is_perceptron:
        raise TypeError(
            "The figure can run only linear layers with ReLUs between them. Train the agent "
            "with its default network."
        )
    count = sum(weight.numel() for weight in agent.F.layers.parameters())
    if count > MOST_WEIGHTS:
        raise ValueError(
            f"F has {count:,} weights, and a figure holds at most {MOST_WEIGHTS:,}. Train the "
            "agent with a smaller hidden or z_dim."
        )
    inputs = agent.F.input_scale * agent.F.front(agent._state(agent.from_env(states)))
    return {
        "B": _encode(torch.as_tensor(agent.embed(states))),
        "inputs": _encode(inputs),
        "layers": [
            {
                "weight": _encode(each.weight),
                "bias": _encode(
                    torch.zeros(len(each.weight)) if each.bias is None else each.bias
                ),
            }
            for each in linear
        ],
    }


def _encode(matrix: torch.Tensor) -> dict[str, Any]:
    entries = matrix.numpy(force=True).astype("<f4")
    if not np.isfinite(entries).all():
        raise ValueError("The agent's weights are not finite. Train it again.")
    return {
        "columns": matrix.shape[-1],
        "entries": base64.b64encode(entries.tobytes()).decode(),
    }
