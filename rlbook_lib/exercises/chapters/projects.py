"""The checks of the two projects, which train the student's agent on probe environments."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from rlbook_lib import equations
from rlbook_lib.core.runtime import torch_threads
from rlbook_lib.envs.probe import ENDING
from rlbook_lib.exercises.chapters._draws import Generator
from rlbook_lib.exercises.exercise import Exercise, Function, Inputs, Known, Probing
from rlbook_lib.exercises.solutions import dqn_project, ppo_project

DQN_STEPS, PPO_STEPS = 2000, 8192
STOP = [ENDING, ENDING]


def _probe(rng: Generator, reward: Any, following: Any, time_limit: int = 10) -> Inputs:
    """The two actions trade places at random, so that neither is always the better."""
    order = np.array([rng.permutation(2) for _ in reward])
    return {
        "reward": np.take_along_axis(np.array(reward, float).round(2), order, axis=1),
        "following": np.take_along_axis(np.array(following), order, axis=1),
        "time_limit": time_limit,
        "gamma": round(rng.uniform(0.5, 0.65), 2),
        "seed": int(rng.integers(1_000_000)),
    }


def _one_step(rng: Generator) -> Inputs:
    paid = rng.permutation([1, -1]) * rng.uniform(0.8, 2, 2)
    return _probe(rng, np.c_[paid, paid], [STOP, STOP])


def _corridor(rng: Generator) -> Inputs:
    paid = rng.choice([1, -1]) * rng.uniform(1.2, 2)
    return _probe(rng, [[0, 0], [0, 0], [paid, paid]], [[1, 1], [2, 2], STOP])


def _endless(rng: Generator) -> Inputs:
    first, ever_after = rng.choice([1, -1]) * rng.uniform(0.7, 1, 2) * [-1, 1]
    return _probe(rng, [[first] * 2, [ever_after] * 2], [[1, 1], [1, 1]], time_limit=2)


def _choice(rng: Generator) -> Inputs:
    best = rng.uniform(-1, 1.5, 3)
    return _probe(rng, np.c_[best, best - rng.uniform(0.8, 1.2, 3)], [STOP] * 3)


def _patience(rng: Generator) -> Inputs:
    now, later = rng.uniform(0.1, 0.2), rng.uniform(1.6, 2)
    return _probe(rng, [[now, 0], [later, later - 1]], [[ENDING, 1], STOP])


CASES = {
    "one step": _one_step,
    "a delayed reward": _corridor,
    "a time limit": _endless,
    "a choice": _choice,
    "a choice that pays later": _patience,
}
ADVICE = {
    "known answers": "This is one state and one step, so the value is the reward. Does the "
    "optimiser step, on a loss whose two sides have the same shape? Does an ending stop the "
    "bootstrap?",
    "one step": "The value must depend on the observation. Is each reward stored with the "
    "observation from before its step?",
    "a delayed reward": "Value must flow back through the next observation, times γ. If there "
    "is a target network, is it ever copied?",
    "a time limit": "A truncated step must bootstrap, and from its own last observation, not "
    "from the first one of the next episode.",
    "a choice": "Each update must concern the action that was taken, every action must be "
    "tried, and the better one must gain.",
    "a choice that pays later": "The first choice must be judged by the best that can follow "
    "it, and not by its own reward.",
}
ONE_STATE = {
    "reward": np.array([[1.0, 1.0]]),
    "following": np.array([STOP]),
    "time_limit": 10,
    "gamma": 0.5,
    "seed": 0,
}


def _best_q(
    reward: np.ndarray, following: np.ndarray, time_limit: int, gamma: float, seed: int
) -> np.ndarray:
    P = (following[..., None] == np.arange(len(reward))).astype(float)
    return equations.action_values(
        P, reward, equations.value_iteration(P, reward, gamma), gamma
    )


def _best_values_and_policy(*probe: Any) -> tuple[np.ndarray, np.ndarray]:
    q = _best_q(*probe)
    return q.max(axis=1), _where_it_matters(np.eye(2)[q.argmax(axis=1)], q)


def _where_it_matters(policy: np.ndarray, q: np.ndarray) -> np.ndarray:
    return policy[np.ptp(q, axis=1) > 0.1]


def _train(
    train: Function,
    steps: int,
    reward: np.ndarray,
    following: np.ndarray,
    time_limit: int,
    gamma: float,
    seed: int,
) -> Any:
    """What the trained function says about every state; None if none was returned."""
    make = partial(gym.make, "rlbook/Probe-v0", max_episode_steps=time_limit)
    env = make(reward=reward, following=following)
    env.reset(seed=seed)
    env.action_space.seed(seed)
    with torch_threads(1), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        learned = train(env, gamma, steps, seed)
        with torch.no_grad():
            return None if learned is None else learned(torch.eye(len(reward)))


def _run_dqn(train: Function, *probe: Any) -> np.ndarray | None:
    q = _train(train, DQN_STEPS, *probe)
    return None if q is None else torch.as_tensor(q).numpy(force=True)


def _run_ppo(train: Function, *probe: Any) -> tuple[np.ndarray, np.ndarray] | None:
    if (both := _train(train, PPO_STEPS, *probe)) is None:
        return None
    policy, value = (torch.as_tensor(each).numpy(force=True) for each in both)
    if policy.shape != (q := _best_q(*probe)).shape:
        raise ValueError(f"The probabilities come first, with the shape {q.shape}.")
    return value, _where_it_matters(policy, q)


ARGUMENTS = ("env", "gamma", "steps", "seed")
EXERCISES = [
    Exercise(
        id="dqn_project.train",
        solution=dqn_project.train_dqn,
        known=[Known(ONE_STATE, np.array([[1.0, 1.0]]))],
        cases=CASES,
        mistakes=(),
        probing=Probing(ARGUMENTS, _run_dqn, _best_q, 0.15, ADVICE),
    ),
    Exercise(
        id="ppo_project.train",
        solution=ppo_project.train_ppo,
        known=[Known(ONE_STATE, (np.array([1.0]), np.zeros((0, 2))))],
        cases=CASES,
        mistakes=(),
        probing=Probing(ARGUMENTS, _run_ppo, _best_values_and_policy, 0.15, ADVICE),
    ),
]
