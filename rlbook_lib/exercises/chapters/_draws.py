"""Random inputs for the checks, rounded so that a student can read one that fails."""

from typing import Any

import numpy as np
import torch

Generator = np.random.Generator


def numbers(rng: Generator, *shape: int, low: float = -3, high: float = 3) -> np.ndarray:
    return rng.uniform(low, high, shape).round(2)


def discount(rng: Generator) -> float:
    return round(rng.uniform(0.5, 0.95), 2)


def terminations(rng: Generator, size: int, any_terminated: bool) -> np.ndarray:
    """A mix of True and False if `any_terminated`, and otherwise all False."""
    return rng.permutation(np.arange(size) % 2 == 0) & any_terminated


def floats(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)


def rollout(
    rng: Generator, terminates: bool = False, truncates: bool = False
) -> dict[str, Any]:
    """Five steps of two environments, with a termination and a truncation if requested."""
    reward, value, next_value = numbers(rng, 3, 5, 2)
    terminated, truncated = np.zeros((2, 5, 2), bool)
    terminated[rng.integers(4), 0], truncated[rng.integers(4), 1] = terminates, truncates
    if terminates and truncates:
        truncated |= terminated
    continues = ~(terminated | truncated)[:-1]
    next_value[:-1][continues] = value[1:][continues]
    flags = {"terminated": terminated, "truncated": truncated, "gamma": discount(rng)}
    return {"reward": reward, "value": value, "next_value": next_value, **flags}
