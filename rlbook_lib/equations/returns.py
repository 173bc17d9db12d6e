"""Discounted sums of rewards."""

import numpy as np

from rlbook_lib.equations._guards import require_flags, require_same_shape


def discounted_return(rewards: np.ndarray, gamma: float) -> np.ndarray:
    """The discounted return G = Σ_k γᵏ r_k, with time along the last axis."""
    rewards = np.asarray(rewards)
    return rewards @ gamma ** np.arange(rewards.shape[-1])


def n_step_reward(
    rewards: np.ndarray, last: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The reward part of an n-step return, Σ_{j<k} γʲ r_j, and its number of steps k.

    `rewards` and `last` are (B, n). k is n, or less if `last` marks an episode's end earlier.
    """
    require_same_shape(rewards=rewards, last=last)
    require_flags(last=last)
    in_episode = last.cumsum(axis=1) - last == 0  # up to and including the first `last`
    return discounted_return(rewards * in_episode, gamma), in_episode.sum(axis=1)
