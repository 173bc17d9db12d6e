"""The chapters' random seeds, which the environment variable RLBOOK_SEED offsets together."""

import os

from rlbook_lib._validation import Whole, checked


def seed(k: int = 0) -> int:
    """The k-th seed, k + 1000 × RLBOOK_SEED. Set that variable to rerun with other seeds."""
    offset = os.environ.get("RLBOOK_SEED", "").strip() or "0"
    if not offset.isdecimal():
        raise ValueError(f"RLBOOK_SEED must be a whole number, 0 or more, not {offset!r}.")
    return checked("k", k, Whole) + 1000 * int(offset)
