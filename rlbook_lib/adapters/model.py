"""The model of a tabular environment, as the arrays that the Bellman equations take."""

import gymnasium as gym
import numpy as np


def tabular_model(env: gym.Env | str) -> tuple[np.ndarray, np.ndarray]:
    """The transition probabilities P, (S, A, S), and the expected rewards r, (S, A).

    They are read from the table in `env.unwrapped.P`. A terminating transition adds its reward
    to r and nothing to P, so a terminal state has value 0. Time limits are not part of the
    model.
    """
    unwrapped = (gym.make(env) if isinstance(env, str) else env).unwrapped
    table = getattr(unwrapped, "P", None)
    if table is None:
        raise TypeError(
            f"{type(unwrapped).__name__} has no transition table. Use an environment with "
            "P[state][action] = [(probability, next_state, reward, terminated), ...], such "
            "as 'rlbook/FourRooms-v0' or 'CliffWalking-v1'."
        )
    n_states, n_actions = len(table), len(table[0])
    P, r = np.zeros((n_states, n_actions, n_states)), np.zeros((n_states, n_actions))
    for state, action in np.ndindex(n_states, n_actions):
        for probability, next_state, reward, terminated in table[state][action]:
            r[state, action] += probability * reward
            P[state, action, next_state] += probability * (not terminated)
    return P, r
