"""The settings that agents share. Each agent's file adds its own."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_type_hints

from rlbook_lib._messages import suggest
from rlbook_lib._validation import Count, NonNegative, Positive, Probability, Whole, checked
from rlbook_lib.core.schedule import Schedule
from rlbook_lib.equations import linear_schedule

OTHER_NAMES = {  # from other libraries, and too unlike ours for a guess by spelling
    "lr": "learning_rate",
    "discount": "gamma",
    "net_arch": "hidden",
    "policy_kwargs": "hidden",
    "lam": "gae_lambda",
    "polyak": "tau",
}


@dataclass(frozen=True, kw_only=True)
class CheckedSettings:
    """Each field is checked against its annotation."""

    def __post_init__(self) -> None:
        for name, annotation in get_type_hints(type(self), include_extras=True).items():
            object.__setattr__(self, name, checked(name, getattr(self, name), annotation))

    @classmethod
    def from_keywords(cls, agent_name: str, keywords: dict[str, Any]) -> Any:
        names = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in names:
                meant = OTHER_NAMES[name] if OTHER_NAMES.get(name) in names else name
                raise TypeError(
                    f"{agent_name} has no setting {name!r}. {suggest(meant, names)}"
                )
        return cls(**keywords)


@dataclass(frozen=True, kw_only=True)
class Settings(CheckedSettings):
    """A step is one transition, summed over environments."""

    total_steps: Count | None = None  # where a bare learn() stops and schedules end
    gamma: Probability = 0.99
    learning_rate: Positive = 1e-3
    anneal_learning_rate: bool = False  # linearly, to zero at total_steps
    n_envs: Count = 1
    workers: bool = False  # a process for each environment: pays only if stepping is slow
    threads: Count = 1  # PyTorch's; more help only wide networks and images
    keep_best: bool = False  # at total_steps, go back to the policy that evaluated best
    eval_interval: Count = 5_000  # steps between keep_best's evaluations
    eval_episodes: Count = 10
    log_interval: Count = 250  # steps over which each diagnostic is averaged

    @property
    def rollout(self) -> int:
        """The steps in one round of collecting and updating."""
        return self.n_envs


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    hidden: tuple[Count, ...] = (64, 64)
    normalize_observations: bool = False  # by their running mean and variance
    clip_observations: Positive = 10.0  # in standard deviations, when normalising
    max_grad_norm: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class BufferSettings(NetworkSettings):
    batch_size: Count = 32
    buffer_size: Count = 1_000_000
    learning_starts: Whole = 1_000  # random steps before the first update
    train_freq: Count = 4  # steps of *each* environment between rounds of updates
    gradient_steps: Count = 1  # updates in each round
    hindsight: Literal["final", "future", "episode"] | None = None  # where new goals come from
    hindsight_ratio: Probability = 0.8  # the share of each batch that gets one
    copy_info_dict: bool = False  # keep the numbers in each step's info, for compute_reward

    def update_is_due(self, schedule: Schedule, steps: int, stored: int) -> bool:
        """Counts the buffer as well as the steps, since a loaded agent's may be empty."""
        start = self.learning_starts
        warmed_up = steps > start and stored >= min(start, self.buffer_size)
        return warmed_up and schedule.crossed(steps, self.train_freq * self.n_envs)


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(BufferSettings):
    n_steps: Count = 1  # rewards in each target, before it bootstraps


@dataclass(frozen=True, kw_only=True)
class CriticSettings(NetworkSettings):
    """For agents with an actor and a critic."""

    critic_learning_rate: Positive | None = None  # None is learning_rate; annealed with it
    critic_l2: NonNegative = 0.0  # adds ½ critic_l2 ‖φ‖² to the critic's loss
    reward_scale: Positive = 1.0  # for learning only: returns and values are reported unscaled

    @property
    def critic_rate_ratio(self) -> float:
        return (self.critic_learning_rate or self.learning_rate) / self.learning_rate


@dataclass(frozen=True, kw_only=True)
class EpsilonSettings(Settings):
    exploration_initial_eps: Probability = 1.0
    exploration_final_eps: Probability = 0.1
    exploration_fraction: Probability = 0.1  # of total_steps, over which ε falls

    @classmethod
    def from_keywords(cls, agent_name: str, keywords: dict[str, Any]) -> Any:
        if "epsilon" in keywords:
            raise TypeError(
                f"{agent_name} has no setting 'epsilon', because ε follows a schedule. For a "
                "constant, set both exploration_initial_eps and exploration_final_eps."
            )
        settings = super().from_keywords(agent_name, keywords)
        if "exploration_final_eps" in keywords:
            return settings
        # A start below the default end must not make ε rise.
        end = min(settings.exploration_initial_eps, settings.exploration_final_eps)
        return replace(settings, exploration_final_eps=end)

    def epsilon_at(self, progress: float) -> float:
        start, end = self.exploration_initial_eps, self.exploration_final_eps
        return linear_schedule(start, end, progress, self.exploration_fraction)
