"""Standardising observations by their running mean and variance."""

from typing import Any

import numpy as np


class Normalizer:
    """Only `update` moves the statistics, so acting and evaluating leave them alone."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        self.clip = clip
        self.frozen = False
        self.count = 0
        self.mean = np.zeros(shape)
        self.variance = np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        """Pool the batch's moments with those so far, weighted by their counts."""
        if self.frozen:
            return
        batch = batch.astype(np.float64)
        self.count += len(batch)
        share = len(batch) / self.count
        shift = batch.mean(axis=0) - self.mean
        within = (1 - share) * self.variance + share * batch.var(axis=0)
        self.variance = within + share * (1 - share) * shift**2
        self.mean = self.mean + share * shift

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        standard = (batch - self.mean) / np.sqrt(self.variance + 1e-8)
        return standard.clip(-self.clip, self.clip).astype(np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {"count": self.count, "mean": self.mean, "variance": self.variance}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.count, self.mean, self.variance = state["count"], state["mean"], state["variance"]
