"""Gymnasium-Robotics' FetchReach-v4, with discrete actions that each move along one axis."""

from typing import Any

import gymnasium as gym
import numpy as np

MOVES = np.vstack([np.eye(3, 4), -np.eye(3, 4)]).astype(np.float32)  # the fingers stay shut


class AxisMoves(gym.ActionWrapper):
    """Six discrete actions, which move the gripper along +x, +y, +z, −x, −y and −z."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(len(MOVES))

    def action(self, action: Any) -> np.ndarray:
        return MOVES[action]


def discrete_fetch_reach(**options: Any) -> gym.Env:
    try:
        import gymnasium_robotics  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "This environment needs MuJoCo and Gymnasium-Robotics. Install them with "
            "`pip install 'gymnasium-robotics>=1.4' 'mujoco>=3.1,<4'`."
        ) from error
    return AxisMoves(gym.make("FetchReach-v4", **options).unwrapped)
