"""Observation normalisation by a running mean and variance."""

from typing import Any

import numpy as np


class Normalizer:
    """Standardises and clips observations. Only `update` changes the running statistics."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        self.clip = clip
        self.frozen = False
        self.count = 0
        self.mean = np.zeros(shape)
        self.variance = np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        """Merge the batch's mean and variance into the running ones, weighted by count."""
        if self.frozen:
            return
        batch = batch.astype(np.float64)
        self.count += len(batch)
        weight = len(batch) / self.count
        delta = batch.mean(axis=0) - self.mean
        within = (1 - weight) * self.variance + weight * batch.var(axis=0)
        self.variance = within + weight * (1 - weight) * delta**2
        self.mean = self.mean + weight * delta

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        standardised = (batch - self.mean) / np.sqrt(self.variance + 1e-8)
        return standardised.clip(-self.clip, self.clip).astype(np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {"count": self.count, "mean": self.mean, "variance": self.variance}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.count, self.mean, self.variance = state["count"], state["mean"], state["variance"]
