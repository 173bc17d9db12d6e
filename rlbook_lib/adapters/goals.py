"""Gymnasium's goal interface, for observations that have been flattened."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Infos = Sequence[dict[str, Any]]


def has_goals(space: gym.Space) -> bool:
    return isinstance(space, spaces.Dict) and {"achieved_goal", "desired_goal"} <= {*space}


class Goals:
    """Locates the goals in a flat observation, and computes rewards and terminations for them.

    `achieved` and `desired` are slices of the observation's last axis.
    """

    def __init__(self, env: gym.Env) -> None:
        dict_space: Any = env.observation_space
        if not has_goals(dict_space):
            raise TypeError(
                "hindsight needs a Dict observation with the keys 'achieved_goal' and "
                f"'desired_goal', not {dict_space}. Add them, or leave hindsight unset."
            )
        sizes = [spaces.flatdim(part) for part in dict_space.values()]
        ends = np.cumsum(sizes).tolist()
        self.parts = {
            key: slice(end - size, end)
            for key, size, end in zip(dict_space, sizes, ends, strict=True)
        }
        self.achieved, self.desired = self.parts["achieved_goal"], self.parts["desired_goal"]
        self.space = dict_space["achieved_goal"]
        if spaces.flatdim(self.space) != spaces.flatdim(dict_space["desired_goal"]):
            raise TypeError(
                "Relabelling replaces a desired goal with an achieved goal, but their spaces "
                f"are {dict_space['desired_goal']} and {self.space}. Give both the same space."
            )
        self._methods = {
            name: _GoalMethod(env.get_wrapper_attr(name), self.space)
            for name in ("compute_reward", "compute_terminated")
            if env.has_wrapper_attr(name)
        }

    def require_rewards(self) -> None:
        if "compute_reward" not in self._methods:
            raise TypeError(
                "hindsight must recompute the reward for a relabelled goal. Give the "
                "environment a method compute_reward(achieved_goal, desired_goal, info)."
            )

    def reward(self, next_obs: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        """The reward for reaching each of a batch of next observations, given its goal."""
        return self._methods["compute_reward"](next_obs[:, self.achieved], goal, infos)

    def ends(self, next_obs: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        """Whether each next observation is terminal, given its goal.

        This is always False if the environment has no `compute_terminated` method.
        """
        if "compute_terminated" not in self._methods:
            return np.zeros(len(next_obs), bool)
        return self._methods["compute_terminated"](next_obs[:, self.achieved], goal, infos) != 0

    def terminated_for_any_goal(
        self, next_obs: np.ndarray, terminated: np.ndarray, infos: Infos
    ) -> np.ndarray:
        """The terminations that reaching the original goal does not explain, such as a fall."""
        rows, unexplained = np.flatnonzero(terminated), terminated.copy()
        goal, infos = next_obs[rows, self.desired], [infos[row] for row in rows.tolist()]
        unexplained[rows] = ~self.ends(next_obs[rows], goal, infos)
        return unexplained


class _GoalMethod:
    """Calls an environment's `compute_reward` or `compute_terminated` on a batch.

    The method is called once for each row until a batched call has been seen to give the same
    results. After that, it is called once for each batch.
    """

    def __init__(self, method: Callable[..., Any], space: gym.Space) -> None:
        self._method, self._space = method, space
        self._is_vectorised: bool | None = None

    def __call__(self, achieved: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        arguments = self._unflatten(achieved), self._unflatten(goal), np.array(infos, object)
        if self._is_vectorised and len(goal) > 1:
            return np.asarray(self._method(*arguments), float)
        try:
            rows = [self._method(*row) for row in zip(*arguments, strict=True)]
        except KeyError as error:
            raise ValueError(
                f"compute_reward or compute_terminated reads {error} from info, which was not "
                "stored. Set copy_info_dict=True, and have step put a number or an array "
                "there."
            ) from error
        per_row = np.array(rows, float).reshape(len(goal))
        # If every row has the same result, agreement would not show that batching works.
        if self._is_vectorised is None and len(np.unique(per_row)) > 1:
            self._is_vectorised = False
            with suppress(Exception):  # on any error, keep calling it row by row
                batched = np.asarray(self._method(*arguments), float)
                same_shape = batched.shape == per_row.shape
                self._is_vectorised = same_shape and np.allclose(batched, per_row)
        return per_row

    def _unflatten(self, flat: np.ndarray) -> Any:
        space = self._space
        if isinstance(space, spaces.Box | spaces.MultiBinary):
            return flat.reshape(len(flat), *space.shape).astype(space.dtype)
        if isinstance(space, spaces.Discrete):
            return flat.argmax(axis=1) + space.start
        return [spaces.unflatten(space, row) for row in flat]
