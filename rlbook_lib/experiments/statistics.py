"""Summaries over seeds, which lie along the first axis."""

from typing import NamedTuple

import numpy as np
import scipy  # it imports scipy.stats on first use, which saves each worker a second
from numpy.typing import ArrayLike

from rlbook_lib.equations import interquartile_mean


class Estimate(NamedTuple):
    """An interquartile mean, and the ends of its 95% bootstrap interval."""

    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate(values: ArrayLike) -> Estimate:
    """The interquartile mean over the first axis, which is the seeds, with its interval.

    Whole seeds are resampled, by a fixed generator, so one input always gives one interval.
    """
    values = np.asarray(values, float)
    if values.ndim == 0 or len(values) == 0:
        raise ValueError("Give a result, or a row of results, for each of one or more seeds.")
    centre = interquartile_mean(values)
    if len(values) < 2:  # one seed says nothing about the spread
        return Estimate(centre, centre * np.nan, centre * np.nan)
    interval = scipy.stats.bootstrap(
        (values,),
        interquartile_mean,
        n_resamples=2_000,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(centre, interval.low, interval.high)


def on_grid(steps: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The mean of the readings since each grid point's predecessor.

    Where there are none, the latest mean is carried on. Before the first it is NaN.
    """
    bins = np.searchsorted(grid, steps)
    counts = np.bincount(bins, minlength=len(grid))[: len(grid)]
    sums = np.bincount(bins, values, minlength=len(grid))[: len(grid)]
    means = np.divide(sums, counts, out=np.full(len(grid), np.nan), where=counts > 0)
    return means[np.maximum.accumulate(np.where(counts > 0, np.arange(len(grid)), 0))]
