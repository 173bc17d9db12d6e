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
    """Where the goals lie in a flat observation, and what the environment makes of a pair.

    `achieved` and `desired` are slices of its last axis.
    """

    def __init__(self, env: gym.Env) -> None:
        whole: Any = env.observation_space
        if not has_goals(whole):
            raise TypeError(
                "hindsight needs a Dict observation with the keys 'achieved_goal' and "
                f"'desired_goal', not {whole}. Add them, or leave hindsight unset."
            )
        sizes = [spaces.flatdim(part) for part in whole.values()]
        ends = np.cumsum(sizes).tolist()
        self.parts = {
            key: slice(end - size, end)
            for key, size, end in zip(whole, sizes, ends, strict=True)
        }
        self.achieved, self.desired = self.parts["achieved_goal"], self.parts["desired_goal"]
        self.space = whole["achieved_goal"]
        if spaces.flatdim(self.space) != spaces.flatdim(whole["desired_goal"]):
            raise TypeError(
                f"An achieved goal must be able to stand for a desired one, but they are "
                f"{self.space} and {whole['desired_goal']}. Give both the same space."
            )
        self._rules = {
            name: _Rule(env.get_wrapper_attr(name), self.space)
            for name in ("compute_reward", "compute_terminated")
            if env.has_wrapper_attr(name)
        }

    def require_rewards(self) -> None:
        if "compute_reward" not in self._rules:
            raise TypeError(
                "hindsight must work out the reward for another goal. Give the environment a "
                "method compute_reward(achieved_goal, desired_goal, info)."
            )

    def reward(self, reached: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        """For arriving at each of the (B, ·) observations, with each of these goals."""
        return self._rules["compute_reward"](reached[:, self.achieved], goal, infos)

    def ends(self, reached: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        """Whether the goal would end the episode there: never, if the environment won't say."""
        if "compute_terminated" not in self._rules:
            return np.zeros(len(reached), bool)
        return self._rules["compute_terminated"](reached[:, self.achieved], goal, infos) != 0

    def ends_whatever_the_goal(
        self, reached: np.ndarray, terminated: np.ndarray, infos: Infos
    ) -> np.ndarray:
        """The endings that the real goal does not explain, such as a fall."""
        rows, ended = np.flatnonzero(terminated), terminated.copy()
        goal, infos = reached[rows, self.desired], [infos[row] for row in rows.tolist()]
        ended[rows] = ~self.ends(reached[rows], goal, infos)
        return ended


class _Rule:
    """Calls the environment's method on a whole batch, once it has proved able to take one."""

    def __init__(self, method: Callable[..., Any], space: gym.Space) -> None:
        self._method, self._space = method, space
        self._takes_batches: bool | None = None

    def __call__(self, achieved: np.ndarray, goal: np.ndarray, infos: Infos) -> np.ndarray:
        arguments = self._restore(achieved), self._restore(goal), np.array(infos, object)
        if self._takes_batches and len(goal) > 1:
            return np.asarray(self._method(*arguments), float)
        try:
            rows = [self._method(*row) for row in zip(*arguments, strict=True)]
        except KeyError as error:
            raise ValueError(
                f"The environment's rules for goals read {error} from info, which was not "
                "kept. Set copy_info_dict=True, and have step put a number or an array there."
            ) from error
        one_by_one = np.array(rows, float).reshape(len(goal))
        if self._takes_batches is None and len(np.unique(one_by_one)) > 1:  # else no proof
            self._takes_batches = False
            with suppress(Exception):  # whatever goes wrong, it works one at a time
                at_once = np.asarray(self._method(*arguments), float)
                same_shape = at_once.shape == one_by_one.shape
                self._takes_batches = same_shape and np.allclose(at_once, one_by_one)
        return one_by_one

    def _restore(self, flat: np.ndarray) -> Any:
        space = self._space
        if isinstance(space, spaces.Box | spaces.MultiBinary):
            return flat.reshape(len(flat), *space.shape).astype(space.dtype)
        if isinstance(space, spaces.Discrete):
            return flat.argmax(axis=1) + space.start
        return [spaces.unflatten(space, row) for row in flat]
