"""Vectorised environments, in this process or in workers, with same-step automatic reset."""

import multiprocessing
import signal
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from rlbook_lib.adapters.source import EnvSource


class Outcome(NamedTuple):
    next_observation: np.ndarray  # at the end of an episode, its final observation
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: list[dict[str, Any]]  # empty unless `source.keeps_info`
    ended: list[int]
    showing: np.ndarray  # `next_observation`, or the reset observation where an episode ended


class SerialEnvs:
    """Steps the environments one after another, in this process.

    Gymnasium's SyncVectorEnv does the same, but its overhead exceeds the cost of a step in a
    small environment.
    """

    def __init__(self, source: EnvSource, count: int) -> None:
        self._envs = [source.first(), *(source.another() for _ in range(count - 1))]
        self._dtype, self._keeps_info = source.observations.space.dtype, source.keeps_info

    def reset(self, seeds: list[int]) -> np.ndarray:
        pairs = zip(self._envs, seeds, strict=True)
        return np.array([env.reset(seed=seed)[0] for env, seed in pairs], self._dtype)

    def step(self, actions: Any) -> Outcome:
        results, reset_obs = [], {}
        for index, env in enumerate(self._envs):
            results.append(result := env.step(actions[index]))
            if result[2] or result[3]:
                reset_obs[index] = env.reset()[0]
        observations, reward, terminated, truncated, infos = zip(*results, strict=True)
        showing = next_obs = np.array(observations, self._dtype)
        if reset_obs:
            showing = next_obs.copy()
            showing[list(reset_obs)] = list(reset_obs.values())
        kept = [info["kept"].numbers for info in infos] if self._keeps_info else []
        flags = np.array(terminated), np.array(truncated)
        return Outcome(next_obs, np.array(reward), *flags, kept, list(reset_obs), showing)

    def close(self, force: bool) -> None:
        for env in self._envs:
            env.close()


class ParallelEnvs:
    """Steps each environment in its own worker process."""

    def __init__(self, source: EnvSource, count: int) -> None:
        self._keeps_info = source.keeps_info
        self._envs = AsyncVectorEnv(
            [partial(_make_in_worker, source)] * count,
            # Shared memory cannot be passed to workers from inside a joblib process.
            shared_memory=False,
            # Gymnasium's default mode spends a step on each reset, which is not a transition.
            autoreset_mode=AutoresetMode.SAME_STEP,
        )

    def reset(self, seeds: Any) -> np.ndarray:
        return self._envs.reset(seed=seeds)[0]

    def step(self, actions: Any) -> Outcome:
        showing, reward, terminated, truncated, info = self._envs.step(actions)
        ended, next_obs, kept = np.flatnonzero(terminated | truncated).tolist(), showing, []
        if ended:
            next_obs = showing.copy()
            next_obs[ended] = np.stack(info["final_obs"][ended])
        if self._keeps_info:
            step_infos = [
                info["final_info"] if i in ended else info for i in range(len(reward))
            ]
            kept = [each["kept"][i].numbers for i, each in enumerate(step_infos)]
        return Outcome(next_obs, reward, terminated, truncated, kept, ended, showing)

    def close(self, force: bool) -> None:
        """With `force`, terminate the workers at once: after an error they may be hung."""
        self._envs.close(terminate=force)


def _make_in_worker(source: EnvSource) -> gym.Env:
    # Ctrl-C reaches the whole process group, and only the agent's process should act on it.
    # Gymnasium also calls this once in that process, to read the spaces.
    if multiprocessing.current_process().name.startswith("Worker<"):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return source.another()
