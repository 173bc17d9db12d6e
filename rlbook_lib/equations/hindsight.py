"""Goal selection strategies for hindsight experience replay (HER)."""

import numpy as np

from rlbook_lib.equations._guards import require_same_shape


def hindsight_step(
    t: np.ndarray, length: np.ndarray, noise: np.ndarray, strategy: str
) -> np.ndarray:
    """HER's goal selection: the step k whose achieved goal, that of s_{k+1}, relabels step t.

    An episode's steps are 0 to length − 1. "final" selects the last of them, "future" samples
    uniformly from step t onwards, and "episode" samples from them all. `t`, `length` and
    `noise` are (B,), and the noise is uniform on [0, 1).
    """
    require_same_shape(t=t, length=length, noise=noise)
    earliest = {"final": length - 1, "future": t, "episode": 0}
    if strategy not in earliest:
        raise ValueError(f"The strategy must be one of {list(earliest)}, not {strategy!r}.")
    return earliest[strategy] + (noise * (length - earliest[strategy])).astype(int)
