"""Copy an environment instance that the reader holds, and detect that they have used it."""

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
    """Make a deep copy whose generators and wrapper functions are not tied to the original."""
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
        duplicate = copy.deepcopy(env, memo)
    except Exception as error:
        raise TypeError(
            f"A second environment is needed, and {env} cannot be copied ({error}). Give a "
            "function that makes one instead: `lambda: MyEnv()`."
        ) from error
    copies = {id(old): new for old, new in zip(layers(env), layers(duplicate), strict=True)}
    for layer in copies.values():
        for name, value in vars(layer).items():
            if isinstance(value, FunctionType):
                vars(layer)[name] = _rebound(value, copies)
    return duplicate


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


def _rebound(function: FunctionType, copies: dict[int, gym.Env]) -> FunctionType:
    """Make a wrapper's function read the copy wherever it read the original environment.

    It goes on sharing its other variables, such as a log or a curriculum's level. cloudpickle
    would freeze those, and would not rebind a function that it can import.
    """
    scope = function.__globals__
    named = {
        name: copies[id(scope[name])]
        for name in function.__code__.co_names
        if name in scope and id(scope[name]) in copies
    }
    cells = tuple(
        CellType(copies[id(cell.cell_contents)]) if id(cell.cell_contents) in copies else cell
        for cell in function.__closure__ or ()
    )
    scope = {**scope, **named} if named else scope
    rebound = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    rebound.__kwdefaults__ = function.__kwdefaults__
    return rebound
