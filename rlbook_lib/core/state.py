"""Reading and restoring the state of an agent's parts, whatever their kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def state_of(parts: Mapping[str, Any]) -> dict[str, Any]:
    """A view, not a copy. A part is an array, a generator, or has a `state_dict`."""
    state: dict[str, Any] = {}
    for name, part in parts.items():
        if isinstance(part, np.random.Generator):
            state[name] = part.bit_generator.state
        else:
            state[name] = part if isinstance(part, np.ndarray) else part.state_dict()
    return state


def restore(parts: Mapping[str, Any], state: Mapping[str, Any]) -> None:
    for name, part in parts.items():
        if isinstance(part, np.random.Generator):
            part.bit_generator.state = state[name]
        elif isinstance(part, np.ndarray):
            part[...] = state[name]
        else:
            part.load_state_dict(state[name])
