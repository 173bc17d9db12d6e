"""Other ways to read a `ReplayBatch`, which subclasses written for version 0.1 rely on.

There, an actor-critic's batch was a named tuple of six tensors, and that of DQN or FB was the
`Windows` of NumPy arrays.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

RENAMED = {"inputs": "obs", "next_inputs": "next_obs"}
WINDOW_FIELDS = {"observation", "rewards", "last", "next_observation"}


class ReplayBatchAliases:
    def __getattr__(self, name: str) -> Any:
        if name in RENAMED:
            return getattr(self, RENAMED[name])
        if name not in WINDOW_FIELDS or self.windows is None:
            raise AttributeError(f"A batch has no {name!r}. It has {', '.join(vars(self))}.")
        view = getattr(self.windows, name).view()
        view.flags.writeable = False  # a change to it would not reach the tensors
        return view

    def __iter__(self) -> Iterator[Any]:
        return iter(list(vars(self).values())[:6])

    def _replace(self: Any, **changes: Any) -> Any:
        if changes.keys() & WINDOW_FIELDS:
            return self.windows._replace(**changes)
        return dataclasses.replace(self, **{RENAMED.get(k, k): v for k, v in changes.items()})
