"""A probe environment: a tiny MDP with known values, for locating a bug in an agent."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

TERMINAL = -1


class Probe(gym.Env):
    """A deterministic MDP, given by a table of rewards and a table of next states.

    Action a in state s gives the reward `reward[s][a]` and leads to the state
    `following[s][a]`, where −1 means termination. An episode starts in one of `starts`, or by
    default in any state.

    The observation is the state's one-hot vector. On termination it repeats the last state, so
    that an agent which wrongly bootstraps there learns the wrong value.
    """

    def __init__(
        self,
        reward: ArrayLike = ((0.0, 1.0),),
        following: ArrayLike = ((TERMINAL, TERMINAL),),
        starts: ArrayLike | None = None,
    ) -> None:
        self._reward, self._next_state = np.array(reward, float), np.array(following, int)
        if self._reward.ndim != 2 or self._reward.shape != self._next_state.shape:
            raise ValueError(
                "reward and following must both have a row for each state and a column for "
                f"each action, not the shapes {self._reward.shape} and "
                f"{self._next_state.shape}."
            )
        states, actions = self._reward.shape
        self._starts = np.arange(states) if starts is None else np.array(starts, int)
        if not {*self._next_state.flat} - {TERMINAL} | {*self._starts} <= {*range(states)}:
            raise ValueError(
                f"States run from 0 to {states - 1}, but following or starts contains another."
            )
        self.observation_space = gym.spaces.Box(0, 1, (states,), np.float32)
        self.action_space = gym.spaces.Discrete(actions)
        self._state = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self._starts[self.np_random.integers(len(self._starts))]
        return self._observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if int(action) not in range(self._reward.shape[1]):
            raise ValueError(f"The action must be in {self.action_space}, not {action}.")
        state_action = self._state, int(action)
        terminated = bool(self._next_state[state_action] == TERMINAL)
        self._state = self._state if terminated else self._next_state[state_action]
        return self._observation(), float(self._reward[state_action]), terminated, False, {}

    def _observation(self) -> np.ndarray:
        return (np.arange(len(self._reward)) == self._state).astype(np.float32)
