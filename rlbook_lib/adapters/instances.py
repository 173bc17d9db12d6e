"""Care for an environment that the reader made and still holds: copying it, and watching it."""

import copy
import warnings
from types import CellType, FunctionType
from typing import Any

import gymnasium as gym
import numpy as np


def layers(env: gym.Env) -> list[gym.Env]:
    """Each wrapper, outermost first, and then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def independent_copy(env: gym.Env) -> gym.Env:
    """A deep copy, mended where `deepcopy` would leave it tied to the original."""
    if isinstance(env.unwrapped, gym.utils.EzPickle):
        warnings.warn(
            f"A copy of {type(env.unwrapped).__name__} is made anew from its constructor's "
            "arguments, and loses any later change. If you made one, give a function instead.",
            stacklevel=2,
        )
    # A generator of the environment's own would otherwise give every copy the same numbers.
    memo: dict[int, Any] = {
        id(value): value.spawn(1)[0]
        for layer in layers(env)
        for value in vars(layer).values()
        if isinstance(value, np.random.Generator)
    }
    try:
        twin = copy.deepcopy(env, memo)
    except Exception as error:
        raise TypeError(
            f"A second environment is needed, and {env} cannot be copied ({error}). Give a "
            "function that makes one instead: `lambda: MyEnv()`."
        ) from error
    twins = {id(old): new for old, new in zip(layers(env), layers(twin), strict=True)}
    for layer in twins.values():
        for name, value in vars(layer).items():
            if isinstance(value, FunctionType):
                vars(layer)[name] = _rebound(value, twins)
    return twin


def fingerprint(env: gym.Env) -> list[Any]:
    """Its plain attributes and generators, some of which any `reset` or `step` changes."""
    values = [value for layer in layers(env) for value in vars(layer).values()]
    return [
        *(
            repr(value)
            for value in values
            if isinstance(value, int | float | np.number | tuple)
        ),
        *(value.tobytes() for value in values if isinstance(value, np.ndarray)),
        *(repr(v.bit_generator.state) for v in values if isinstance(v, np.random.Generator)),
    ]


def _rebound(function: FunctionType, twins: dict[int, gym.Env]) -> FunctionType:
    """A wrapper's lambda may read the environment, and must then read the copy."""
    scope = function.__globals__
    named = {
        name: twins[id(scope[name])]
        for name in function.__code__.co_names
        if name in scope and id(scope[name]) in twins
    }
    cells = tuple(
        CellType(twins[id(cell.cell_contents)]) if id(cell.cell_contents) in twins else cell
        for cell in function.__closure__ or ()
    )
    scope = {**scope, **named} if named else scope
    rebound = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    rebound.__kwdefaults__ = function.__kwdefaults__
    return rebound
