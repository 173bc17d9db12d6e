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
    tau: Rate = 0.05  # the Polyak coefficient of the target networks
    exploration_final_eps: Probability = 1.0  # 1 collects data by a random walk

    z_dim: Count = 100  # the dimension of the task vectors, and of F's and B's outputs
    # The temperature of the policy in the backup, in the units of `q_mean`; 0 is greedy.
    temperature: NonNegative = 200.0
    ortho_coef: NonNegative = 1.0  # the weight of the orthonormality loss
    value_coef: NonNegative = 0.0  # the weight of the TD loss on the action values F · z
    # The fraction of training tasks that are B of a stored state or, with `hindsight`, of the
    # transition's goal. The rest have a random direction.
    goal_share: Probability = 0.5
    # Above 1, each such task is a sum of this many goals with standard normal rewards.
    goals_per_task: Count = 1
    # The length of a random task: √`z_dim` times 1 ("fixed"), a "uniform" draw, or a
    # half-"cauchy" draw of scale 0.5.
    z_radius: Literal["fixed", "uniform", "cauchy"] = "fixed"

    hidden: tuple[Count, ...] = (256, 256, 256)
    backward_hidden: tuple[Count, ...] = (256, 256, 256)  # B's hidden layers; `hidden` is F's
    # The standard deviation of B's initial first layer; None is PyTorch's initialisation.
    backward_init_std: Positive | None = None
    normalize_backward: bool = False  # scale B's output to a length of √`z_dim`
    normalize_goals: bool = False  # normalise B's input, as `normalize_observations` does F's
    # The points on each axis of a grid of radial basis functions, through which both F and B
    # see a bounded `Box`.
    rbf_grid: Count | None = None
    forward_input_scale: Positive = 1.0  # multiplies F's state input, which z can drown out
    # In a goal environment, F sees "all" keys but the desired goal, or only "observation".
    forward_input: Literal["all", "observation"] = "all"

    gpi_size: Count = 16  # the policies that `gpi=` consults, besides the task's own
    gpi_noise: NonNegative = 0.3  # the standard deviation that `gpi="noise"` adds to z

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rbf_grid and (self.normalize_observations or self.normalize_goals):
            raise ValueError(
                "rbf_grid spans the bounds of the raw observations. Switch off "
                "normalize_observations and normalize_goals, or leave it unset."
            )
