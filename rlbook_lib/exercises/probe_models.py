"""The values to which DQN and PPO converge on a probe environment, with or without a bug.

The tables stand in for networks that fit their targets exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlbook_lib.envs.probe import TERMINAL
from rlbook_lib.exercises.exercise import Inputs

SWEEPS = 100
GAE_LAMBDA = 0.95


@dataclass(frozen=True)
class Update:
    """How an agent computes its targets. The defaults are correct.

    Attributes:
        gamma: A discount factor that is used in place of the probe's.
        bootstraps_from: "next" for the step's own next observation, "reset" for the first one
            of the next episode when the step is truncated, or "same" for the current one.
        next_value: For DQN, the value of each state, given the table of action values.
        adds_value: For PPO, whether the critic's target is the advantage plus the value.
    """

    gamma: float | None = None
    bootstraps_on_termination: bool = False
    bootstraps_on_truncation: bool = True
    bootstraps_otherwise: bool = True
    bootstraps_from: str = "next"
    next_value: Callable[[np.ndarray], np.ndarray] = lambda q: q.max(axis=1)
    maximises_over_batch: bool = False
    adds_value: bool = True


def has_choice(q: np.ndarray) -> np.ndarray:
    """For each state, whether one action is clearly better than the other."""
    return np.ptp(q, axis=1) > 0.1


def learned_q(probe: Inputs, update: Update) -> np.ndarray:
    """DQN's action values. They are NaN where they would not converge."""
    weights = _time_weights(probe, np.full(probe["reward"].shape, 0.5))

    def sweep(q: np.ndarray) -> np.ndarray:
        return np.einsum("ts,tsa->sa", weights, _targets(probe, update, update.next_value(q)))

    return _fixed_point(sweep, np.zeros(probe["reward"].shape))


def learned_values(probe: Inputs, update: Update, policy: np.ndarray) -> np.ndarray:
    """The values of PPO's critic under `policy`. They are NaN where they would not converge."""
    weights, following = _time_weights(probe, policy), probe["following"]
    decay = _gamma(probe, update) * GAE_LAMBDA * (following != TERMINAL)

    def sweep(value: np.ndarray) -> np.ndarray:
        td_errors = _targets(probe, update, value) - value[:, None]
        advantage = np.zeros((len(weights) + 1, len(value)))
        for t in reversed(range(len(weights))):
            advantage[t] = (policy * (td_errors[t] + decay * advantage[t + 1, following])).sum(
                1
            )
        target = (weights * advantage[:-1]).sum(axis=0) + update.adds_value * value
        return (value + target) / 2  # a full step would oscillate if the value is not added

    return _fixed_point(sweep, np.zeros(len(policy)))


def _gamma(probe: Inputs, update: Update) -> float:
    return probe["gamma"] if update.gamma is None else update.gamma


def _targets(probe: Inputs, update: Update, value: np.ndarray) -> np.ndarray:
    """The one-step target for each time within an episode, state and action."""
    terminated, states = probe["following"] == TERMINAL, np.arange(len(value))[:, None]
    times = np.arange(1, probe["time_limit"] + 1)[:, None, None]
    truncated = (times == probe["time_limit"]) & ~terminated
    stays = terminated | (update.bootstraps_from == "same")  # a probe repeats its last state
    next_value = value[np.where(stays, states, probe["following"])]
    if update.bootstraps_from == "reset":
        next_value = np.where(truncated, value.mean(), next_value)
    if update.maximises_over_batch:
        next_value = next_value.max()
    bootstraps = np.select(
        [terminated, truncated],
        [update.bootstraps_on_termination, update.bootstraps_on_truncation],
        update.bootstraps_otherwise,
    )
    return probe["reward"] + _gamma(probe, update) * bootstraps * next_value


def _time_weights(probe: Inputs, policy: np.ndarray) -> np.ndarray:
    """For each time within an episode, the fraction of each state's visits that occur then."""
    arrives = probe["following"][..., None] == np.arange(len(policy))
    transition = np.einsum("sa,san->sn", policy, arrives)
    visits = [np.ones(len(policy))]
    for _ in range(probe["time_limit"] - 1):
        visits.append(visits[-1] @ transition)
    return np.array(visits) / np.sum(visits, axis=0)


def _fixed_point(sweep: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    for _ in range(SWEEPS):
        previous, values = values, sweep(values)
        if np.abs(values - previous).max() < 1e-4:
            break
    return np.where(np.abs(values - previous) < 0.01, values, np.nan)
