"""The settings of memory-based parameter adaptation."""

from dataclasses import dataclass

from rlbook_lib._validation import Count, NonNegative, Positive, Whole
from rlbook_lib.core.settings import CheckedSettings
from rlbook_lib.memory.episodic import WritePolicy


@dataclass(frozen=True, kw_only=True)
class MbPASettings(CheckedSettings):
    hidden: tuple[Count, ...] = (100,)
    learning_rate: Positive = 1e-3
    batch_size: Count = 32
    n_epochs: Count = 1  # passes over the examples of each partial_fit
    threads: Count = 1

    memory_size: Whole = 5_000
    write_policy: WritePolicy = "reservoir"
    neighbour_reads: bool = False  # a prediction makes its neighbours new again
    replay_size: Whole = 0  # remembered examples that join each training batch

    n_neighbours: Count = 8
    softening: Positive = 1e-3  # ε in a neighbour's weight, 1 / (ε + distance²)
    adaptation_steps: Whole = 10
    adaptation_rate: Positive = 0.05
    adaptation_pull: NonNegative = 0.0  # towards the trained weights

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.neighbour_reads and self.write_policy not in ("oldest", "lru"):
            raise ValueError(
                f"neighbour_reads refreshes ages, which {self.write_policy!r} ignores. Set "
                "write_policy to 'oldest' or 'lru'."
            )
        if self.adaptation_rate * self.adaptation_pull > 1:
            raise ValueError(
                "adaptation_rate × adaptation_pull is above 1, so a step would overshoot the "
                "trained weights. Lower one of them."
            )
