"""Transitions as a reader holds them: a dict of columns, in the environment's own terms."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlbook_lib._messages import suggest
from rlbook_lib._validation import Count, checked
from rlbook_lib.adapters.actions import DiscreteActions
from rlbook_lib.adapters.observations import network_inputs
from rlbook_lib.adapters.source import EnvLike, EnvSource
from rlbook_lib.core.evaluation import episode_seeds
from rlbook_lib.memory.transitions import Transitions

REQUIRED = ("observation", "action", "next_observation")


def collect(
    env: EnvLike, steps: int, seed: int = 0, policy: Callable[[Any], Any] | None = None
) -> dict[str, Any]:
    """A data set of `steps` transitions, for `FB.learn_from`. The actions must be Discrete.

    Its keys are observation, action, reward, next_observation, terminated and truncated, each
    with an entry for every step. `policy(observation)` acts, or else actions are uniform.
    """
    source = EnvSource(env, network_inputs, DiscreteActions)
    (first_seed,), rng = episode_seeds(seed, 1)
    choices: Any = source.actions.space
    rows = []
    with source.another() as edge:
        world = edge.env
        observation = _copy(world.reset(seed=first_seed)[0])
        for draw in rng.integers(choices.n, size=checked("steps", steps, Count)):
            action = source.actions(draw) if policy is None else policy(observation)
            reached, reward, terminated, truncated, _ = world.step(action)
            reached = _copy(reached)
            rows.append((observation, action, reward, reached, terminated, truncated))
            observation = _copy(world.reset()[0]) if terminated or truncated else reached
    source.close()
    columns = zip(Transitions._fields, zip(*rows, strict=True), strict=True)
    return {
        name: list(values) if isinstance(values[0], dict | tuple) else np.array(values)
        for name, values in columns
    }


def read_dataset(data: Mapping[str, Any], source: EnvSource) -> Transitions:
    """The same in an agent's form. An episode is also cut wherever the steps do not join up."""
    if not isinstance(data, Mapping) or not data.keys() >= set(REQUIRED):
        raise TypeError(
            f"The data must be a dict with the keys {', '.join(REQUIRED)}, and may have "
            "reward, terminated and truncated. rl.collect makes one."
        )
    for name in data.keys() - set(Transitions._fields):
        raise ValueError(f"The data cannot have {name!r}. {suggest(name, Transitions._fields)}")
    columns = {name: _rows(column) for name, column in data.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    size = lengths["action"]
    if set(lengths.values()) != {size} or not size:
        raise ValueError(f"Each key needs an entry for every step, but they have {lengths}.")

    def numbers(name: str, kind: type) -> np.ndarray:
        return np.asarray(columns.get(name, np.zeros(size)), kind).reshape(size)

    before, after = (
        np.array([source.observations(each) for each in columns[name]])
        for name in ("observation", "next_observation")
    )
    action, reward = numbers("action", float) - source.actions(0), numbers("reward", float)
    choices: Any = source.actions.space
    if not np.isin(action, range(choices.n)).all():
        lowest, highest = source.actions(0), source.actions(choices.n - 1)
        raise ValueError(f"Every action must be a whole number from {lowest} to {highest}.")
    if not all(np.isfinite(each).all() for each in (before, after, reward)):
        raise ValueError("An observation or a reward is not finite. Remove those steps.")
    jumps = np.append((after[:-1] != before[1:]).any(axis=tuple(range(1, after.ndim))), True)
    endings = numbers("terminated", bool), numbers("truncated", bool) | jumps
    return Transitions(before, action.astype(int), reward, after, *endings)


def _rows(column: Any) -> Any:
    """A dict of arrays becomes a list of dicts."""
    if not isinstance(column, Mapping):
        return column
    parts = zip(*map(_rows, column.values()), strict=True)
    return [dict(zip(column, row, strict=True)) for row in parts]


def _copy(observation: Any) -> Any:
    """The environment may reuse its arrays."""
    if isinstance(observation, dict):
        return {key: _copy(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(map(_copy, observation))
    return np.array(observation) if isinstance(observation, np.ndarray | list) else observation
