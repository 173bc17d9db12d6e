"""Aggregate statistics over runs. Scores have shape (runs,) or (runs, tasks)."""

import numpy as np

from rlbook_lib.equations._guards import require_same_shape


def interquartile_mean(scores: np.ndarray, axis: int = 0) -> np.ndarray:
    """The interquartile mean (IQM): the mean without the lowest and highest ⌊n / 4⌋ scores."""
    ranked = np.sort(np.moveaxis(scores, axis, 0), axis=0)
    trim = len(ranked) // 4
    middle = ranked[trim : len(ranked) - trim].mean(axis=0)
    return middle + np.where(np.isnan(ranked[-1]), np.nan, 0)  # never trim away a NaN


def probability_of_improvement(x: np.ndarray, y: np.ndarray) -> float:
    """The probability of improvement, P(X > Y) + ½ P(X = Y).

    `x` and `y` are (runs, tasks). The mean is over all pairs of runs on a task, then over
    tasks.
    """
    if x.shape[1:] != y.shape[1:]:
        raise ValueError(
            f"x and y must cover the same tasks, but their shapes are {x.shape} and {y.shape}. "
            "Give both the shape (runs, tasks)."
        )
    x, y = x[:, None], y[None, :]
    return float(np.mean((x > y) + 0.5 * (x == y)))


def performance_profile(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The performance profile F(ℓ): the fraction of all runs that score above each level ℓ."""
    return (scores.reshape(-1, 1) > levels).mean(axis=0)


def stratified_resample(scores: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """One stratified bootstrap sample: each task's runs, resampled with replacement.

    `scores` and `noise` are (runs, tasks), and the noise is uniform on [0, 1).
    """
    require_same_shape(scores=scores, noise=noise)
    return np.take_along_axis(scores, (noise * len(scores)).astype(int), axis=0)
