"""Statistics over seeds. In every array of results, the first axis is the seed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rlbook_lib.equations import interquartile_mean


class Estimate(NamedTuple):
    """An interquartile mean, and the bounds of its 95% bootstrap confidence interval."""

    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate(values: ArrayLike) -> Estimate:
    """The interquartile mean over seeds, with its 95% bootstrap confidence interval.

    The first axis of `values` is the seed, and whole seeds are resampled. The bootstrap's
    random generator is fixed, so the same input always gives the same interval.
    """
    values = np.asarray(values, float)
    if values.ndim == 0 or len(values) == 0:
        raise ValueError("Give a result, or a row of results, for each of one or more seeds.")
    iqm = interquartile_mean(values)
    if len(values) < 2:  # one seed gives no estimate of the variance
        return Estimate(iqm, iqm * np.nan, iqm * np.nan)
    interval = stats.bootstrap(
        (values,),
        interquartile_mean,
        n_resamples=2_000,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(iqm, interval.low, interval.high)


def on_grid(steps: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Resample a series onto `grid`, averaging the values since the previous grid point.

    An empty bin repeats the latest mean. Bins before the first value are NaN.
    """
    bins = np.searchsorted(grid, steps)
    counts = np.bincount(bins, minlength=len(grid))[: len(grid)]
    sums = np.bincount(bins, values, minlength=len(grid))[: len(grid)]
    means = np.divide(sums, counts, out=np.full(len(grid), np.nan), where=counts > 0)
    return means[np.maximum.accumulate(np.where(counts > 0, np.arange(len(grid)), 0))]
