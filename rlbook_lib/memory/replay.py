"""The replay buffer: a ring buffer of past transitions, which is sampled uniformly."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import Space

from rlbook_lib._state import is_stateless, load_attributes, save_attributes
from rlbook_lib.memory.transitions import Transitions


class Windows(NamedTuple):
    """B windows of n consecutive steps. A window ends early at a step marked `last`."""

    observation: np.ndarray  # (B, ...), at the first step
    action: np.ndarray  # (B, ...), at the first step
    rewards: np.ndarray  # (B, n)
    last: np.ndarray  # (B, n)
    next_observation: np.ndarray  # (B, ...), after the first `last` step, or else the nth
    terminated: np.ndarray  # (B,), at that same step


class ReplayBuffer:
    """Holds the latest `capacity` transitions, rounded up to a multiple of `n_envs`.

    Environments are interleaved, so the transition that follows index i is at i + n_envs. To
    sample in another way, as prioritised replay does, override `sample_indices`. The attributes
    that a subclass adds are saved with the buffer, except those that it names in `TRANSIENT`.

    Args:
        observations: The space of the observations, such as `agent.observation_space`.
        actions: The space of the actions, such as `agent.action_space`.
    """

    TRANSIENT: ClassVar[Sequence[str]] = ()
    _OWN: ClassVar[Sequence[str]] = ("n_envs", "capacity", "size", "_cursor", "_columns")

    def __init__(self, capacity: int, n_envs: int, observations: Space, actions: Space) -> None:
        self.n_envs = n_envs
        self.capacity = -(-capacity // n_envs) * n_envs
        self.size = 0
        self._cursor = 0
        self._columns = {
            "observation": self._column(observations.shape, observations.dtype),
            "action": self._column(actions.shape, actions.dtype),
            "reward": self._column((), np.float32),
            "next_observation": self._column(observations.shape, observations.dtype),
            "terminated": self._column((), bool),
            "truncated": self._column((), bool),
        }

    def __len__(self) -> int:
        return self.size

    def add(self, step: Transitions) -> slice:
        """Store one transition from each environment, and return the indices that they take."""
        slots = slice(self._cursor, self._cursor + self.n_envs)
        for column, values in zip(self._columns.values(), step, strict=True):
            column[slots] = values
        self._cursor = slots.stop % self.capacity
        self.size = min(self.size + self.n_envs, self.capacity)
        return slots

    def cut_episodes(self) -> None:
        """Mark the latest transitions as truncated, because new episodes follow them."""
        self._columns["truncated"][self._cursor - 1 - np.arange(self.n_envs)] = True

    def extend(self, steps: Transitions) -> None:
        """Store consecutive transitions. A few repeat if `n_envs` does not divide them."""
        rows = -(-len(steps.action) // self.n_envs)
        streams = np.arange(rows * self.n_envs).reshape(self.n_envs, rows) % len(steps.action)
        self.cut_episodes()
        for row in streams.T:
            self.add(Transitions(*(column[row] for column in steps)))
        self.cut_episodes()

    def at(self, slots: np.ndarray) -> Transitions:
        """The transitions at these indices."""
        return Transitions(*(column.take(slots, axis=0) for column in self._columns.values()))

    def draw_observations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._columns["observation"][rng.integers(self.size, size=count)]

    def sample_indices(
        self, batch_size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The indices of a minibatch, and their importance weights, or None if uniform."""
        return rng.integers(self.size, size=batch_size), None

    def sample(self, batch_size: int, rng: np.random.Generator, n_steps: int = 1) -> Windows:
        """A minibatch of windows of `n_steps` steps, as NumPy arrays."""
        indices, _ = self.sample_indices(batch_size, rng)
        return self.windows(indices, rng, n_steps)

    def windows(self, first: np.ndarray, rng: np.random.Generator, n_steps: int = 1) -> Windows:
        """The windows of `n_steps` steps that begin at the indices `first`."""
        stored = self._columns
        if n_steps == 1:  # the usual case, in which no window can end early
            step, last = self.at(first), np.ones((len(first), 1), bool)
            return Windows(*step[:2], step.reward[:, None], last, *step[3:5])
        slots, last = self._window_indices(first, n_steps)
        return self._gather(slots, stored["reward"][slots], last, stored["terminated"][slots])

    def _window_indices(self, first: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The (B, n) slots from each of `first` on, and which of them end their window."""
        stored = self._columns
        slots = (first[:, None] + self.n_envs * np.arange(n_steps)) % self.capacity
        newest = (self._cursor - 1 - slots) % self.capacity < self.n_envs
        last = stored["terminated"][slots] | stored["truncated"][slots] | newest
        last[:, -1] = True
        return slots, last

    def _gather(
        self, slots: np.ndarray, rewards: np.ndarray, last: np.ndarray, terminated: np.ndarray
    ) -> Windows:
        stored, final = self._columns, (np.arange(len(slots)), last.argmax(axis=1))
        return Windows(
            observation=stored["observation"].take(slots[:, 0], axis=0),
            action=stored["action"][slots[:, 0]],
            rewards=rewards,
            last=last,
            next_observation=stored["next_observation"].take(slots[final], axis=0),
            terminated=terminated[final],
        )

    def state_dict(self) -> dict[str, Any]:
        filled = {name: column[: self.size] for name, column in self._columns.items()}
        added = save_attributes(self, self._added_attributes())
        return {"cursor": self._cursor, "size": self.size, "columns": filled, "added": added}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._cursor, self.size = state["cursor"], state["size"]
        for name, column in self._columns.items():
            column[: self.size] = state["columns"][name]
        load_attributes(self, self._added_attributes(), state["added"])

    def _added_attributes(self) -> dict[str, Any]:
        skipped = {*self._OWN, *self.TRANSIENT}
        return {k: v for k, v in vars(self).items() if not (k in skipped or is_stateless(v))}

    def _column(self, shape: Any, dtype: Any) -> np.ndarray:
        try:
            return np.zeros((self.capacity, *shape), dtype)
        except (MemoryError, ValueError) as error:
            raise MemoryError(
                f"A replay buffer of {self.capacity:,} transitions does not fit in memory "
                f"({error}). Lower buffer_size."
            ) from None
