"""The settings of the Forward-Backward agent."""

from dataclasses import dataclass
from typing import Literal

from rlbook_lib._validation import Count, NonNegative, Positive, Probability, Rate
from rlbook_lib.core.settings import BufferSettings, EpsilonSettings


@dataclass(frozen=True, kw_only=True)
class FBSettings(BufferSettings, EpsilonSettings):
    learning_rate: Positive = 5e-4
    batch_size: Count = 128
    train_freq: Count = 1
    tau: Rate = 0.05
    exploration_final_eps: Probability = 1.0  # 1 is a random walk

    z_dim: Count = 100
    temperature: NonNegative = 200.0  # of the policy in the backup; 0 is greedy
    ortho_coef: NonNegative = 1.0
    goal_share: Probability = 0.5  # of the z's, which are B(goal); the rest are drawn blind
    z_radius: Literal["fixed", "uniform", "cauchy"] = "fixed"

    hidden: tuple[Count, ...] = (256, 256, 256)  # F's
    backward_hidden: tuple[Count, ...] = (256, 256, 256)
    backward_init_std: Positive | None = None  # of B's first weights; None is PyTorch's choice
    normalize_backward: bool = False  # to a length of √z_dim
    normalize_goals: bool = False  # what B sees, as normalize_observations is for F
    rbf_grid: Count | None = None  # points on each axis, of bumps that both maps see
    forward_input: Literal["all", "observation"] = "all"  # of a goal environment's keys

    gpi_size: Count = 16  # the policies that GPI consults, besides the task's own
    gpi_noise: NonNegative = 0.3  # for gpi="noise", where z's coordinates are of size 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rbf_grid and (self.normalize_observations or self.normalize_goals):
            raise ValueError(
                "rbf_grid lays its bumps between the raw observations' bounds. Switch off "
                "normalize_observations and normalize_goals, or leave it unset."
            )
