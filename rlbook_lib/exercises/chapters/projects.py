"""The checks for the two projects, which train the student's agent on probe environments."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from rlbook_lib import equations
from rlbook_lib.core.runtime import torch_threads
from rlbook_lib.envs.probe import TERMINAL
from rlbook_lib.exercises.chapters._draws import Generator
from rlbook_lib.exercises.exercise import Exercise, Function, Inputs, Known, Probing, Renamed
from rlbook_lib.exercises.probe_models import has_choice
from rlbook_lib.exercises.solutions import dqn_project, ppo_project
from rlbook_lib.exercises.symptoms import DQN_SYMPTOMS, PPO_SYMPTOMS

DQN_STEPS, PPO_STEPS = 2000, 8192
TERMINATE = [TERMINAL, TERMINAL]


def _probe(rng: Generator, reward: Any, following: Any, time_limit: int = 10) -> Inputs:
    """Swap each state's two actions at random, so that neither is always the optimal one."""
    order = np.array([rng.permutation(2) for _ in reward])
    return {
        "reward": np.take_along_axis(np.array(reward, float).round(2), order, axis=1),
        "following": np.take_along_axis(np.array(following), order, axis=1),
        "time_limit": time_limit,
        "gamma": round(rng.uniform(0.5, 0.65), 2),
        "seed": int(rng.integers(1_000_000)),
    }


def _one_step(rng: Generator) -> Inputs:
    reward = rng.permutation([1, -1]) * rng.uniform(0.8, 2, 2)
    return _probe(rng, np.c_[reward, reward], [TERMINATE, TERMINATE])


def _delayed_reward(rng: Generator) -> Inputs:
    reward = rng.choice([1, -1]) * rng.uniform(1.2, 2)
    return _probe(rng, [[0, 0], [0, 0], [reward, reward]], [[1, 1], [2, 2], TERMINATE])


def _continuing(rng: Generator) -> Inputs:
    first, later = rng.choice([1, -1]) * rng.uniform(0.7, 1, 2) * [-1, 1]
    return _probe(rng, [[first] * 2, [later] * 2], [[1, 1], [1, 1]], time_limit=2)


def _choice(rng: Generator) -> Inputs:
    best = rng.uniform(-1, 1.5, 3)
    return _probe(rng, np.c_[best, best - rng.uniform(0.8, 1.2, 3)], [TERMINATE] * 3)


def _delayed_choice(rng: Generator) -> Inputs:
    now, later = rng.uniform(0.1, 0.2), rng.uniform(1.6, 2)
    return _probe(rng, [[now, 0], [later, later - 1]], [[TERMINAL, 1], TERMINATE])


CASES: dict[str, Function] = {
    "one step": _one_step,
    "a delayed reward": _delayed_reward,
    "a truncation": Renamed("a time limit", _continuing),
    "a choice": _choice,
    "a choice with a delayed reward": Renamed("a choice that pays later", _delayed_choice),
}
PURPOSES = {
    "known answers": (
        "This probe has one state, and every step terminates the episode, so the value is the "
        "reward."
    ),
    "one step": (
        "This probe has two states, and every step terminates the episode. It tests whether "
        "the value depends on the observation."
    ),
    "a delayed reward": (
        "This probe is a chain of three states, with a reward on the last step only. It tests "
        "whether that reward propagates back, discounted by γ at each step."
    ),
    "a truncation": (
        "This probe never terminates, and is truncated after two steps. It tests whether the "
        "values include the rewards that would follow the truncation."
    ),
    "a choice": (
        "In this probe, every step terminates the episode, and each state has a better and a "
        "worse action. It tests whether the agent learns to tell them apart."
    ),
    "a choice with a delayed reward": (
        "In this probe, the first state offers a small reward at once, or a move to a state "
        "with a larger one. It tests whether a value includes the best action of the next "
        "state."
    ),
}
ONE_STATE = {
    "reward": np.array([[1.0, 1.0]]),
    "following": np.array([TERMINATE]),
    "time_limit": 10,
    "gamma": 0.5,
    "seed": 0,
}


def _optimal_q(
    reward: np.ndarray, following: np.ndarray, time_limit: int, gamma: float, seed: int
) -> np.ndarray:
    P = (following[..., None] == np.arange(len(reward))).astype(float)
    return equations.action_values(
        P, reward, equations.value_iteration(P, reward, gamma), gamma
    )


def _optimal_values_and_policy(*probe: Any) -> tuple[np.ndarray, np.ndarray]:
    q = _optimal_q(*probe)
    return q.max(axis=1), _without_ties(np.eye(2)[q.argmax(axis=1)], q)


def _without_ties(policy: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The policy's rows for the states in which one action is clearly better."""
    return policy[has_choice(q)]


def _train(
    train: Function,
    steps: int,
    reward: np.ndarray,
    following: np.ndarray,
    time_limit: int,
    gamma: float,
    seed: int,
) -> Any:
    """Train, then evaluate the returned function on every state. None if none is returned."""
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
    if (outputs := _train(train, PPO_STEPS, *probe)) is None:
        return None
    policy, value = (torch.as_tensor(each).numpy(force=True) for each in outputs)
    if policy.shape != (q := _optimal_q(*probe)).shape:
        raise ValueError(f"Return the action probabilities first, with the shape {q.shape}.")
    return value, _without_ties(policy, q)


ARGUMENTS = ("env", "gamma", "steps", "seed")
EXERCISES = [
    Exercise(
        id="dqn_project.train",
        solution=dqn_project.train_dqn,
        known=[Known(ONE_STATE, np.array([[1.0, 1.0]]))],
        cases=CASES,
        mistakes=(),
        probing=Probing(ARGUMENTS, _run_dqn, _optimal_q, 0.15, PURPOSES, DQN_SYMPTOMS),
    ),
    Exercise(
        id="ppo_project.train",
        solution=ppo_project.train_ppo,
        known=[Known(ONE_STATE, (np.array([1.0]), np.zeros((0, 2))))],
        cases=CASES,
        mistakes=(),
        probing=Probing(
            ARGUMENTS, _run_ppo, _optimal_values_and_policy, 0.15, PURPOSES, PPO_SYMPTOMS
        ),
    ),
]
