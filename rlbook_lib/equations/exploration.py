"""Exploration: ε-greedy policies, a schedule for ε, and temporally correlated action noise."""

import numpy as np


def epsilon_greedy_policy(q: np.ndarray, epsilon: float) -> np.ndarray:
    """The ε-greedy policy: π(a | s) = ε / A + (1 − ε) [a is greedy].

    `q` and the result are (B, A). Tied greedy actions split the probability 1 − ε equally.
    """
    greedy = q == q.max(axis=1, keepdims=True)
    return epsilon / q.shape[1] + (1 - epsilon) * greedy / greedy.sum(axis=1, keepdims=True)


def epsilon_greedy(q: np.ndarray, epsilon: float, noise: np.ndarray) -> np.ndarray:
    """Sample an ε-greedy action for each row of `q`. `noise` is (B,), uniform on [0, 1)."""
    cumulative = epsilon_greedy_policy(q, epsilon).cumsum(axis=1)
    return (noise[:, None] >= cumulative[:, :-1]).sum(axis=1)


def linear_schedule(start: float, end: float, progress: float, fraction: float = 1.0) -> float:
    """Anneal linearly from `start` to `end` as `progress` goes from 0 to `fraction`.

    After that, the value stays at `end`.
    """
    return end if progress >= fraction else start + (end - start) * progress / fraction


def ornstein_uhlenbeck(
    previous: np.ndarray, noise: np.ndarray, pull: float, sigma: float
) -> np.ndarray:
    """One step of an Ornstein–Uhlenbeck process: x ← (1 − κ) x + σ ξ.

    The `noise` ξ is standard normal, and κ is `pull`, the rate of mean reversion. With κ = 1,
    successive values are independent.
    """
    return (1 - pull) * previous + sigma * noise
