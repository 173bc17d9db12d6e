"""Environments side by side, in this process or in workers. One that ends is reset at once."""

import multiprocessing
import signal
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from rlbook_lib.adapters.source import EnvSource


class Outcome(NamedTuple):
    next_observation: np.ndarray  # what each step led to
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: list[dict[str, Any]]  # empty, unless the source keeps them
    ended: list[int]
    showing: np.ndarray  # as `next_observation`, but a new episode's first where one ended


class SerialEnvs:
    """Gymnasium's SyncVectorEnv does this too, but costs more than a small world's step."""

    def __init__(self, source: EnvSource, count: int) -> None:
        self._envs = [source.first(), *(source.another() for _ in range(count - 1))]
        self._dtype, self._keeps_info = source.observations.space.dtype, source.keeps_info

    def reset(self, seeds: list[int]) -> np.ndarray:
        pairs = zip(self._envs, seeds, strict=True)
        return np.array([env.reset(seed=seed)[0] for env, seed in pairs], self._dtype)

    def step(self, actions: Any) -> Outcome:
        rows, starts = [], {}
        for lane, env in enumerate(self._envs):
            rows.append(row := env.step(actions[lane]))
            if row[2] or row[3]:
                starts[lane] = env.reset()[0]
        seen, reward, terminated, truncated, infos = zip(*rows, strict=True)
        showing = following = np.array(seen, self._dtype)
        if starts:
            showing = following.copy()
            showing[list(starts)] = list(starts.values())
        kept = [info["kept"].numbers for info in infos] if self._keeps_info else []
        flags = np.array(terminated), np.array(truncated)
        return Outcome(following, np.array(reward), *flags, kept, list(starts), showing)

    def close(self, force: bool) -> None:
        for env in self._envs:
            env.close()


class ParallelEnvs:
    def __init__(self, source: EnvSource, count: int) -> None:
        self._keeps_info = source.keeps_info
        self._envs = AsyncVectorEnv(
            [partial(_make_in_worker, source)] * count,
            # Shared memory cannot be handed on from inside one of joblib's processes.
            shared_memory=False,
            # Gymnasium's default spends a step on each reset, and that step is no transition.
            autoreset_mode=AutoresetMode.SAME_STEP,
        )

    def reset(self, seeds: Any) -> np.ndarray:
        return self._envs.reset(seed=seeds)[0]

    def step(self, actions: Any) -> Outcome:
        showing, reward, terminated, truncated, info = self._envs.step(actions)
        ended, following, kept = np.flatnonzero(terminated | truncated).tolist(), showing, []
        if ended:
            following = showing.copy()
            following[ended] = np.stack(info["final_obs"][ended])
        if self._keeps_info:
            holders = [info["final_info"] if i in ended else info for i in range(len(reward))]
            kept = [each["kept"][i].numbers for i, each in enumerate(holders)]
        return Outcome(following, reward, terminated, truncated, kept, ended, showing)

    def close(self, force: bool) -> None:
        """`force` does not wait for the workers, which may be stuck or dead after an error."""
        self._envs.close(terminate=force)


def _make_in_worker(source: EnvSource) -> gym.Env:
    # Ctrl-C reaches the whole process group, and only the agent's process should act on it.
    # Gymnasium also calls this once in that process, to read the spaces.
    if multiprocessing.current_process().name.startswith("Worker<"):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return source.another()
