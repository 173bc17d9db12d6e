"""Unhealthy signs in a training history. Each is a rule of thumb, set to raise few alarms."""

from collections.abc import Callable

import numpy as np

from rlbook_lib.core.history import EPISODE_SERIES, History

Rule = Callable[[np.ndarray], str | None]
FEW = 10  # episodes or readings, from which little can be told
LONGEST_HORIZON = 1_000  # steps, where γ is 1 or not known


def unhealthy_readings(history: History, gamma: float | None = None) -> dict[str, str]:
    """For each series that looks wrong, what it shows and what to try."""
    found = {
        "return": _returns(history.returns),
        "updates": _no_updates(history),
        **{name: _runaway(history, name, gamma) for name in ("q_mean", "value_mean")},
    }
    for name, rule in RULES.items():
        if name in history and len(values := history[name].values) >= FEW:
            found[name] = rule(values)
    return {name: text for name, text in found.items() if text}


def _returns(returns: np.ndarray) -> str | None:
    if not len(returns):
        return "No episode has finished. Train for longer, or add a time limit."
    if len(returns) < FEW:
        return None
    if np.ptp(returns) == 0:
        return (
            f"Every episode returned {returns[0]:g}, so nothing tells a good one from a bad "
            "one. Make the task easier at first, explore more, or check the reward."
        )
    window = min(len(returns) // 5, 20)
    means = np.convolve(returns, np.ones(window) / window, "valid")
    start, peak, end = means[0], means.max(), means[-1]
    noise = np.diff(returns).std() / np.sqrt(2 * window)  # of one mean
    if peak - end > max(8 * noise, 0.6 * (peak - start)):
        return (
            f"It reached {peak:.4g}, and has fallen to {end:.4g}. Lower or anneal "
            "learning_rate, or set keep_best. If it fell from the start, check the loss's sign."
        )
    return None


def _no_updates(history: History) -> str | None:
    if set(history.names) <= {*EPISODE_SERIES, "eval_return", "evaluation"}:
        return "No update was logged. The run may be shorter than learning_starts."
    return None


def _runaway(history: History, name: str, gamma: float | None) -> str | None:
    if name not in history or not history.returns.any():
        return None
    horizon = LONGEST_HORIZON if gamma is None or gamma == 1 else 1 / (1 - gamma)
    sizes, latest = np.abs(history.returns), history[name].values[-1]
    most = max(sizes.max(), (sizes / history.lengths).max() * horizon)
    if abs(latest) <= 3 * most:
        return None
    return (
        f"It is {latest:.3g}, and the rewards seen explain about {most:.3g} at most. Values "
        "are feeding on themselves: move the target more slowly, lower learning_rate or gamma, "
        "and check that endings are masked."
    )


def _kl(values: np.ndarray) -> str | None:
    early = values[: len(values) // 2]
    if np.quantile(values, 0.9) > 0.2:
        return (
            f"One update in ten moves the policy by {np.quantile(values, 0.9):.2g} or more, "
            "where 0.01 is usual. Lower learning_rate or n_epochs."
        )
    if early.max() < 1e-7:
        return "The policy hardly moves. Raise learning_rate, or see if gradients reach it."
    return None


def _entropy(values: np.ndarray) -> str | None:
    is_discrete = values.min() >= 0
    if is_discrete and np.median(values[len(values) // 10 :][: len(values) // 4]) < 0.02:
        return "The policy stopped exploring early. Lower learning_rate, or raise ent_coef."
    return None


def _explained_variance(values: np.ndarray) -> str | None:
    if np.quantile(values, 0.9) < 0.02:
        return (
            "The critic never did better than a constant. Scale the rewards, normalise the "
            "observations, or raise critic_learning_rate."
        )
    return None


def _late(values: np.ndarray) -> float:
    return float(np.median(values[-(len(values) // 4) :]))


def _above(limit: float, text: str) -> Rule:
    return lambda values: text.format(_late(values)) if _late(values) > limit else None


RULES: dict[str, Rule] = {
    "kl": _kl,
    "entropy": _entropy,
    "explained_variance": _explained_variance,
    "clip_fraction": _above(0.5, "{:.0%} of samples are clipped. Lower learning_rate."),
    "saturation": _above(
        0.95,
        "{:.0%} of actions are at a bound, where the actor's gradient vanishes. Unless that is "
        "the best policy, lower learning_rate or normalise the observations.",
    ),
    "edge_mass": _above(
        0.9, "{:.0%} of the targets' mass is on the end atoms. Widen v_min and v_max."
    ),
    "step_share": lambda values: (
        "Most line searches fail. Raise cg_damping, or lower target_kl."
        if np.mean(values == 0) > 0.5
        else None
    ),
}
