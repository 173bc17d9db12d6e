"""Running a policy that is not one of our agents, as an entry of `compare`."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlbook_lib.adapters.source import EnvLike
from rlbook_lib.core.evaluation import evaluate
from rlbook_lib.core.history import History
from rlbook_lib.core.players import is_policy
from rlbook_lib.experiments.runs import Run, grid_steps

OBSERVATION_NAMES = {"obs", "observation", "state"}


def as_maker(entry: Any) -> Callable[[int], Any] | None:
    """A function from a seed to an agent or a policy, or None if `entry` is neither."""
    if hasattr(entry, "_player") and not isinstance(entry, type):
        return None  # one agent cannot be trained on several seeds
    if is_policy(entry) or (inspect.isfunction(entry) and _reads_an_observation(entry)):
        return lambda seed: entry
    return entry if callable(entry) else None


def _reads_an_observation(function: Callable[..., Any]) -> bool:
    return next(iter(inspect.signature(function).parameters), "") in OBSERVATION_NAMES


def run_baseline(
    policy: Any, name: str, seed: int, episodes: int, steps: int | None, env: EnvLike | None
) -> Run:
    """Score the policy. An untrained Stable-Baselines3 model is trained first."""
    if not (is_policy(policy) or callable(policy)):
        raise TypeError(
            f"The function for {name!r} must return an agent or a policy, not {policy!r}. To "
            "compare a policy function itself, write `lambda seed: my_policy`."
        )
    if env is None:
        raise TypeError(
            f"{name!r} has no environment of its own to be scored in. Give compare one, as in "
            "env='CartPole-v1'."
        )
    history, taken = History(), 0
    if getattr(policy, "num_timesteps", None) == 0:
        if steps is None:
            raise ValueError(
                f"{name!r} is untrained. Give compare steps=, to say for how long."
            )
        policy.learn(steps, callback=lambda variables, _: _record(policy, variables, history))
        taken = policy.num_timesteps
    elif hasattr(policy, "learn") and not hasattr(policy, "num_timesteps"):
        warnings.warn(
            f"{name!r} is scored as it is, without calling its learn method. Train it in the "
            "function that makes it, or make it a subclass of rl.Agent.",
            stacklevel=2,
        )
    return Run(seed, taken, history, float(evaluate(policy, episodes, seed, env=env).mean()))


def _record(model: Any, variables: dict[str, Any], history: History) -> bool:
    """Stable-Baselines3's `Monitor` wrapper reports each finished episode in `info`."""
    for info in variables["infos"]:
        if episode := info.get("episode"):
            history._add_episode(model.num_timesteps, episode["r"], episode["l"])
    return True


def with_flat_curve(run: Run, last_step: int) -> Run:
    """A fixed policy earns its score at every step, so it is drawn as a horizontal line."""
    history = History()
    rows = np.array([[step, run.score, 1] for step in grid_steps(last_step)])
    history.load_state_dict(history.state_dict() | {"return": rows})
    return replace(run, steps=last_step, history=history)
