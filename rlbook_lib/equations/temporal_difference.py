"""Temporal-difference (TD) targets from sampled transitions, and the tabular TD update."""

import numpy as np

from rlbook_lib.equations._guards import Array, require_flags, require_same_shape


def td_target(
    reward: Array, next_value: Array, terminated: Array, discount: Array | float
) -> Array:
    """The TD target after k steps: y = r + γᵏ (1 − d) V(s′), where `discount` is γᵏ.

    d is `terminated`. A truncation by a time limit is not a termination, so it bootstraps.
    """
    require_same_shape(
        reward=reward, next_value=next_value, terminated=terminated, discount=discount
    )
    require_flags(terminated=terminated)
    return reward + discount * next_value * ~terminated


def q_learning_target(
    reward: np.ndarray, next_q: np.ndarray, terminated: np.ndarray, gamma: float
) -> np.ndarray:
    """The Q-learning target: y = r + γ (1 − d) max_a′ Q(s′, a′).

    `next_q` is (B, A). `reward` and `terminated` are (B,).
    """
    return td_target(reward, next_q.max(axis=1), terminated, gamma)


def sarsa_target(
    reward: np.ndarray,
    next_q: np.ndarray,
    next_action: np.ndarray,
    terminated: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """The SARSA target: y = r + γ (1 − d) Q(s′, a′), where a′ is the action taken next.

    `next_q` is (B, A). The other arrays are (B,).
    """
    return td_target(reward, next_q[np.arange(len(next_q)), next_action], terminated, gamma)


def td_update(estimate: float, target: float, learning_rate: float) -> float:
    """The TD update: Q ← Q + α (y − Q), which moves Q a fraction α of the way to the target."""
    return estimate + learning_rate * (target - estimate)
