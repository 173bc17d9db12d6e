"""Successor features, for rewards that are linear in N features: r(s) = φ(s) · w.

The discounted sum of features includes time 0, as in the successor representation.
"""

import numpy as np

from rlbook_lib.equations._guards import require_flags
from rlbook_lib.equations.bellman import successor_representation


def successor_features(
    P: np.ndarray, policy: np.ndarray, phi: np.ndarray, gamma: float
) -> np.ndarray:
    """Exact successor features: Ψ^π(s, a) = φ(s) + γ Σ_s′ P(s′ | s, a) (M^π φ)(s′).

    `phi` is (S, N), and the result is (S, A, N).
    """
    return phi[:, None] + gamma * P @ (successor_representation(P, policy, gamma) @ phi)


def successor_target(
    phi: np.ndarray, next_psi: np.ndarray, tasks: np.ndarray, terminated: bool, gamma: float
) -> np.ndarray:
    """The TD targets for K policies' successor features: y_k = φ(s) + γ (1 − d) Ψ_k(s′, a_k).

    Each policy is greedy for its own task: a_k = argmax_a Ψ_k(s′, a) · w_k. For one transition,
    `phi` is (N,), `next_psi` is (K, A, N) and `tasks` is (K, N). Returns (K, N).
    """
    require_flags(terminated=np.asarray(terminated))
    greedy_action = np.einsum("kan,kn->ka", next_psi, tasks).argmax(axis=1)
    return phi + gamma * (not terminated) * next_psi[np.arange(len(tasks)), greedy_action]


def task_weights(phi: np.ndarray, reward: np.ndarray) -> np.ndarray:
    """Task weights by least squares: the minimum-norm w that minimises Σ_i (φ_i · w − r_i)².

    `phi` is (B, N), and `reward` is (B,).
    """
    return np.linalg.lstsq(phi, reward, rcond=None)[0]


def gpi_values(psi: np.ndarray, task: np.ndarray) -> np.ndarray:
    """The action values of generalised policy improvement (GPI): max_k Ψ_k(s, a) · w.

    `psi` is (K, B, A, N), for K policies, and `task` is (N,) or (B, N). Returns (B, A).
    """
    return (psi * task[..., None, :]).sum(axis=-1).max(axis=0)
