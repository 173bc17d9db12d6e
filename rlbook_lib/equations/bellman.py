"""The Bellman equations and dynamic programming, for a finite MDP whose model is known.

P[s, a, s′] is the probability of moving to s′ without terminating, so a row sums to less than 1
where the episode can terminate. r[s, a] is the expected reward, and policy[s, a] is π(a | s).
"""

import numpy as np

from rlbook_lib.equations._guards import require_discount, require_model, require_policy


def action_values(P: np.ndarray, r: np.ndarray, V: np.ndarray, gamma: float) -> np.ndarray:
    """Action values by one-step lookahead: Q(s, a) = r(s, a) + γ Σ_s′ P(s′ | s, a) V(s′).

    `P` is (S, A, S), `r` is (S, A) and `V` is (S,). Returns (S, A).
    """
    require_model(P, r)
    return r + gamma * P @ V


def bellman_expectation(
    P: np.ndarray, r: np.ndarray, policy: np.ndarray, V: np.ndarray, gamma: float
) -> np.ndarray:
    """The Bellman expectation backup: (T^π V)(s) = Σ_a π(a | s) Q(s, a)."""
    require_policy(P, policy)
    return (policy * action_values(P, r, V, gamma)).sum(axis=1)


def bellman_optimality(P: np.ndarray, r: np.ndarray, V: np.ndarray, gamma: float) -> np.ndarray:
    """The Bellman optimality backup: (T* V)(s) = max_a Q(s, a)."""
    return action_values(P, r, V, gamma).max(axis=1)


def policy_transitions(P: np.ndarray, policy: np.ndarray) -> np.ndarray:
    """The policy's (S, S) transition matrix: P^π(s, s′) = Σ_a π(a | s) P(s′ | s, a)."""
    require_policy(P, policy)
    return np.einsum("sa,sat->st", policy, P)


def policy_evaluation(
    P: np.ndarray, r: np.ndarray, policy: np.ndarray, gamma: float
) -> np.ndarray:
    """Exact policy evaluation: V^π is the solution of the linear system (I − γ P^π) V = r^π."""
    require_model(P, r)
    require_discount(gamma)
    system = np.eye(len(P)) - gamma * policy_transitions(P, policy)
    return np.linalg.solve(system, (policy * r).sum(axis=1))


def successor_representation(P: np.ndarray, policy: np.ndarray, gamma: float) -> np.ndarray:
    """The successor representation (Dayan, 1993): M^π = (I − γ P^π)⁻¹.

    M[s, s′] is the expected discounted number of visits to s′ from s, including time 0.
    """
    require_discount(gamma)
    return np.linalg.inv(np.eye(len(P)) - gamma * policy_transitions(P, policy))


def value_iteration(
    P: np.ndarray, r: np.ndarray, gamma: float, tolerance: float = 1e-8
) -> np.ndarray:
    """Value iteration: repeat V ← T* V until V is within `tolerance` of V* in every state."""
    require_discount(gamma)
    V = np.zeros(len(P))
    while True:
        V, previous = bellman_optimality(P, r, V, gamma), V
        change = np.abs(V - previous).max()
        if gamma * change <= (1 - gamma) * tolerance:
            return V
        if not (np.isfinite(change) and tolerance > 0):  # it cannot converge
            raise ValueError(
                "Value iteration needs a finite r, valid probabilities in P and a tolerance "
                "above 0."
            )
