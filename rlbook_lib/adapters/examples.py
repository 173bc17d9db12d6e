"""Checks on the examples and labels that a reader gives to a classifier."""

from typing import Any

import numpy as np
from torch import Tensor

from rlbook_lib._validation import checked_array


def checked_keys(keys: Any, size: int | None) -> np.ndarray:
    """As flat float32 rows, of this size if there is one."""
    keys = keys.numpy(force=True) if isinstance(keys, Tensor) else np.asarray(keys)
    if keys.ndim < 2 or not keys.size:
        raise ValueError(
            f"x needs a row for each example, but its shape is {keys.shape}. For one "
            "example, give x[None], and for one feature, x[:, None]."
        )
    flat = checked_array("x, flattened,", keys.reshape(len(keys), -1), (None, size))
    return flat.astype(np.float32)


def checked_labels(y: Any, count: int, known: list[Any]) -> np.ndarray:
    labels = np.asarray(np.asarray(y).tolist())  # an array of objects shows its real type
    if labels.shape != (count,):
        raise ValueError(
            f"y needs one label for each of the {count} examples, but its shape is "
            f"{labels.shape}. For one-hot rows, give y.argmax(axis=1)."
        )
    if labels.dtype.kind == "O" or (labels.dtype.kind == "f" and (labels % 1 != 0).any()):
        raise ValueError("y must hold labels, and it has fractions, NaN or None.")
    require_one_kind([*known, *np.unique(labels).tolist()])
    return labels


def require_one_kind(labels: list[Any]) -> None:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(f"The labels {labels} mix strings and numbers. Keep to one kind.")
