"""A tabular environment's rules, as the arrays that the Bellman equations take."""

import gymnasium as gym
import numpy as np


def tabular_model(env: gym.Env | str) -> tuple[np.ndarray, np.ndarray]:
    """P of shape (S, A, S) and r of shape (S, A), from the table in `env.unwrapped.P`.

    A transition that terminates adds its reward to r and nothing to P, so no value flows back
    from beyond an ending. Time limits are no part of the model.
    """
    world = (gym.make(env) if isinstance(env, str) else env).unwrapped
    table = getattr(world, "P", None)
    if table is None:
        raise TypeError(
            f"{type(world).__name__} has no transition table. Use an environment with "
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
