"""Saving and restoring the attributes of an object, whatever their types.

A value is either plain data (numbers, strings, arrays, tensors, and containers of them), which
is restored by assignment, or an object, whose state is loaded into an existing object.
"""

import copy
import inspect
import warnings
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

SCALARS = (type(None), bool, int, float, str, bytes, np.number, np.bool_, np.str_)
CONTAINERS = (list, tuple, set, deque)
DEEPEST_OBJECT = 4  # beyond this, objects probably refer to each other


class NotSaveableError(TypeError):
    """A value that a checkpoint has no way to hold."""


def is_plain(value: Any) -> bool:
    """Whether a checkpoint can hold the value itself, and give back an equal one."""
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    if isinstance(value, dict):
        return all(map(is_plain, value.items()))
    if type(value) in CONTAINERS:
        return all(map(is_plain, value))
    return isinstance(value, (*SCALARS, torch.Tensor))


def is_stateless(value: Any) -> bool:
    """Whether the value is code or a description, which training does not change."""
    descriptions = (type, partial, np.ufunc, gym.Space, torch.device, torch.dtype, np.dtype)
    return inspect.isroutine(value) or isinstance(value, descriptions)


def state_of(value: Any, depth: int = 0) -> Any:
    """The value's state as plain data. Arrays and tensors are shared, and not copied."""
    if is_plain(value):
        return value
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, torch.Generator):
        return value.get_state()
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        if is_plain(state := value.state_dict()):
            return state
    elif depth < DEEPEST_OBJECT:
        if isinstance(value, dict) and all(map(is_plain, value)):
            return {key: state_of(item, depth + 1) for key, item in value.items()}
        if type(value) in (list, tuple):
            return [state_of(item, depth + 1) for item in value]
        if _keeps_state_in_attributes(value):
            attributes = vars(value).items()
            return state_of({k: v for k, v in attributes if not is_stateless(v)}, depth + 1)
    raise NotSaveableError(type(value).__name__)


def restored(current: Any, state: Any) -> Any:
    """The value that had this state. An object is loaded in place, and returned."""
    if isinstance(current, np.random.Generator):
        current.bit_generator.state = state
    elif isinstance(current, torch.Generator):
        current.set_state(state)
    elif hasattr(current, "load_state_dict"):
        current.load_state_dict(state)
    elif isinstance(current, torch.Tensor) and isinstance(state, torch.Tensor):
        if not current.requires_grad:
            return state.to(current.device, copy=True)
        current.detach().copy_(state)  # in place, because an optimiser refers to it
    elif isinstance(current, dict) and isinstance(state, dict):
        filled = copy.copy(current)  # a defaultdict keeps its factory
        filled.clear()
        for key, item in state.items():
            filled[key] = restored(current.get(key), item)
        return filled
    elif type(current) in (list, tuple) and (not is_plain(current) or _has_weights(current)):
        return type(current)(restored(*pair) for pair in zip(current, state, strict=True))
    elif not is_plain(current) and _keeps_state_in_attributes(current):
        vars(current).update({k: restored(vars(current).get(k), v) for k, v in state.items()})
    else:
        return copy.deepcopy(state)
    return current


def save_attributes(owner: object, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The state of each attribute, with a warning about any that cannot be saved."""
    state, unsaved = {}, []
    for name, value in attributes.items():
        try:
            state[name] = state_of(value)
        except NotSaveableError as error:
            unsaved.append(name)
            warnings.warn(
                f"{type(owner).__name__}.{name} is not saved, because a checkpoint cannot hold "
                f"a {error}. Keep the state in arrays, tensors, numbers, lists or dicts, or "
                "give the object state_dict and load_state_dict methods. If it need not be "
                f"saved, set TRANSIENT = ({name!r},) in the class.",
                stacklevel=2,
            )
    objects = [name for name in state if not is_plain(attributes[name])]
    return {"state": state, "objects": objects, "unsaved": unsaved}


def load_attributes(
    owner: object, attributes: Mapping[str, Any], saved: Mapping[str, Any]
) -> None:
    """Restore what `save_attributes` returned, with a warning about anything that is lost.

    `attributes` holds the current values. A network or an optimiser that cannot be restored
    raises an error instead, since an agent without it would be of no use.
    """
    lost = [*saved["unsaved"]]
    for name in dict.fromkeys([*attributes, *saved["state"]]):
        current = attributes.get(name, getattr(owner, name, None))
        essential = isinstance(current, torch.nn.Module | torch.optim.Optimizer)
        if name in saved["objects"] and is_plain(current):  # there is no object to load into
            lost.append(name)
            continue
        try:
            value = restored(current, saved["state"][name])
        except (KeyError, ValueError):
            if essential or type(current).__module__.startswith("rlbook_lib."):
                raise
            lost.append(name)
            continue
        if value is not current or name not in attributes:
            vars(owner)[name] = value
    if lost:
        warnings.warn(
            f"{type(owner).__name__} was loaded without its {', '.join(sorted(set(lost)))}. "
            "Either the checkpoint does not hold it, or build() does not make the object to "
            "load it into.",
            stacklevel=2,
        )


def _has_weights(items: Any) -> bool:
    return any(getattr(item, "requires_grad", False) for item in items)


def _keeps_state_in_attributes(value: Any) -> bool:
    """True of an ordinary Python object, and false of one with state hidden in C or slots."""
    kind: Any = type(value)
    slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    ordinary = kind.__new__ is object.__new__ and hasattr(value, "__dict__") and not slots
    return ordinary and not isinstance(value, gym.Env)
