"""Return and advantage estimates for the steps of a rollout.

Arrays are (T,) or (T, n_envs), with time along the first axis. `next_value[t]` is the value of
the state that step t led to. At the end of an episode that is not the state of step t + 1,
which belongs to the next episode.
"""

import numpy as np

from rlbook_lib.equations._guards import Array, require_flags, require_same_shape
from rlbook_lib.equations.temporal_difference import td_target


def reward_to_go(reward: np.ndarray, last: np.ndarray, gamma: float) -> np.ndarray:
    """The discounted reward-to-go: G_t = r_t + γ G_{t+1}.

    `last` marks the final step of each episode, after which the sum stops.
    """
    require_same_shape(reward=reward, last=last)
    require_flags(last=last)
    returns, next_return = np.zeros(reward.shape), 0.0
    for t in reversed(range(len(reward))):
        returns[t] = next_return = reward[t] + gamma * next_return * ~last[t]
    return returns


def n_step_returns(
    reward: np.ndarray,
    next_value: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """Bootstrapped n-step returns: y_t = r_t + γ (1 − d_t) y_{t+1}.

    At a truncation, and at the last step of the rollout, V(s′) takes the place of y_{t+1}.
    """
    require_same_shape(reward=reward, next_value=next_value, truncated=truncated)
    require_flags(terminated=terminated, truncated=truncated)
    targets, next_target = np.zeros(reward.shape), next_value[-1]
    for t in reversed(range(len(reward))):
        next_target = np.where(truncated[t], next_value[t], next_target)
        targets[t] = next_target = td_target(reward[t], next_target, terminated[t], gamma)
    return targets


def gae(
    reward: np.ndarray,
    value: np.ndarray,
    next_value: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """Generalised advantage estimation (Schulman et al., 2016): Â_t = δ_t + γλ Â_{t+1}.

    The TD error is δ_t = r_t + γ (1 − d_t) V(s′) − V(s). The sum stops at a termination or a
    truncation, but only a termination masks V(s′). Time runs along the first axis.
    """
    require_same_shape(reward=reward, value=value, truncated=truncated)
    require_flags(truncated=truncated)
    td_error = td_target(reward, next_value, terminated, gamma) - value
    return reward_to_go(td_error, terminated | truncated, gamma * gae_lambda)


def standardize(advantage: Array) -> Array:
    """Advantage normalisation: (Â − mean) / standard deviation.

    A batch of one is returned unchanged, because subtracting its mean would make it zero.
    """
    if len(advantage) == 1:
        return advantage
    centred = advantage - advantage.mean()
    return centred / ((centred**2).mean() ** 0.5 + 1e-8)


def explained_variance(value: np.ndarray, target: np.ndarray) -> float:
    """The fraction of the targets' variance that the critic explains: 1 − Var(y − V) / Var(y).

    It is 1 if V matches every target, and 0 if V is constant.
    """
    require_same_shape(value=value, target=target)
    variance = target.var()
    return float(1 - (target - value).var() / variance) if variance > 1e-12 else 0.0
