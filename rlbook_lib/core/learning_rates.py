"""Learning-rate schedules, and passing their rates on to the optimisers."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.optim import Optimizer

from rlbook_lib._validation import NonNegative, checked

PROGRESS_GRID = np.linspace(0, 1, 1_001)


class RateFunction:
    """A learning rate f(progress_remaining), where the progress remaining falls from 1 to 0.

    A checkpoint cannot hold a function, so it holds `table`, the values on a grid. A loaded
    agent interpolates between those, unless it is given the function again.
    """

    def __init__(self, function: Callable[[float], float]) -> None:
        self._function = function
        self.table = np.array([self(remaining) for remaining in PROGRESS_GRID.tolist()])
        if not self.table.any():
            raise ValueError("learning_rate is zero throughout, so nothing would be learned.")

    @classmethod
    def from_table(cls, table: np.ndarray) -> "RateFunction":
        return cls(lambda remaining: float(np.interp(remaining, PROGRESS_GRID, table)))

    def __call__(self, remaining: float) -> float:
        return checked(f"learning_rate({remaining:g})", self._function(remaining), NonNegative)


def split_rate_function(settings: dict[str, Any]) -> tuple[dict[str, Any], RateFunction | None]:
    """If `learning_rate` is a function: the settings with its peak instead, and itself."""
    given = settings.get("learning_rate")
    if not callable(given):
        return settings, None
    if settings.get("anneal_learning_rate"):
        raise ValueError(
            "learning_rate is a function, so it is a schedule already. Leave out "
            "anneal_learning_rate."
        )
    function = RateFunction(given)
    peak = float(function.table.max())
    return settings | {"learning_rate": peak, "anneal_learning_rate": False}, function


def overridden(settings: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """`settings` under `overrides`, where a function as `learning_rate` replaces annealing."""
    if callable(overrides.get("learning_rate")):
        settings = {k: v for k, v in settings.items() if k != "anneal_learning_rate"}
    return settings | overrides


@dataclass
class _Followed:
    ratios: list[float]  # of each parameter group's rate to the agent's
    agent_rate: float  # when the groups' rates were last written
    written: list[float]


class OptimizerRates:
    """Keeps each optimiser's learning rates in proportion to the agent's.

    An optimiser is touched only when the agent's rate changes. So a PyTorch scheduler works on
    an agent with a constant rate, and gets a warning on one that has a schedule of its own.
    """

    def __init__(self) -> None:
        self._followed: dict[Optimizer, _Followed] = {}

    def follow(self, optimizers: Iterable[Optimizer], rate: float, peak: float) -> None:
        known, self._followed = self._followed, {}
        for optimizer in optimizers:
            followed = known.get(optimizer) or _Followed([], peak, [])
            self._followed[optimizer] = followed
            for group in optimizer.param_groups[len(followed.ratios) :]:
                followed.ratios.append(float(group["lr"]) / peak)
                followed.written.append(group["lr"])
            if rate == followed.agent_rate:
                continue
            if _rates(optimizer) != followed.written:
                warnings.warn(
                    "An optimiser's learning rate was changed from outside, as by a scheduler, "
                    "and the agent's own schedule has overwritten it. Set "
                    "anneal_learning_rate=False, or give the whole schedule as a function: "
                    "learning_rate=lambda progress_remaining: ...",
                    stacklevel=2,
                )
            _write(optimizer, followed, rate)

    def rewrite(self, rate: float) -> None:
        """Discard any other rates, such as those that came with an optimiser's saved state."""
        for optimizer, followed in self._followed.items():
            _write(optimizer, followed, rate)

    @property
    def set_outside(self) -> bool:
        return any(_rates(each) != its.written for each, its in self._followed.items())

    def in_use(self, default: float) -> float:
        """The rate of the first optimiser, which is the actor's if there is an actor."""
        for optimizer in self._followed:
            return optimizer.param_groups[0]["lr"]
        return default


def _rates(optimizer: Optimizer) -> list[float]:
    return [group["lr"] for group in optimizer.param_groups]


def _write(optimizer: Optimizer, followed: _Followed, rate: float) -> None:
    followed.agent_rate, followed.written = rate, [rate * ratio for ratio in followed.ratios]
    for group, written in zip(optimizer.param_groups, followed.written, strict=True):
        group["lr"] = written
