"""Inputs and outputs as plain JSON, so that loading a student's output cannot execute code."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import torch

NUMERIC = "biuf"
LARGEST_OUTPUT = 25_000  # numbers
DEEPEST_OUTPUT = 10  # nested lists
LONGEST_TEXT = 400  # characters


@dataclass(frozen=True, repr=False)
class Other:
    """A placeholder for a value that is not a numeric array. It keeps only the type's name."""

    kind: str

    def __repr__(self) -> str:
        return f"a {self.kind}"


def encode(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, tuple | list):
        return {"tuple" if isinstance(value, tuple) else "list": list(map(encode, value))}
    if isinstance(value, Other):
        return {"other": value.kind}
    try:
        array = _numeric_array(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return {"other": type(value).__name__}
    is_tensor = isinstance(value, torch.Tensor)
    kind = "tensor" if is_tensor else "scalar" if isinstance(value, np.generic) else "array"
    return {kind: array.ravel().tolist(), "dtype": array.dtype.name, "shape": list(array.shape)}


def decode(data: Any) -> Any:
    match data:
        case None | bool() | int() | float() | str():
            return data
        case {"tuple": list(items)}:
            return tuple(map(decode, items))
        case {"list": list(items)}:
            return list(map(decode, items))
        case {"other": str(kind)}:
            return Other(shorten(kind))
        case {"dtype": str(dtype), "shape": list(shape), **rest} if len(rest) == 1:
            ((form, numbers),) = rest.items()
            if dtype.isalnum() and np.dtype(dtype).kind in NUMERIC:
                array = np.array(numbers, dtype).reshape(shape)
                if form == "tensor":
                    return torch.from_numpy(array)
                return array[()] if form == "scalar" else array
    raise ValueError("This is not an encoded value.")


def encode_inputs(inputs: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(value) for name, value in inputs.items()}


def decode_inputs(data: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(value) for name, value in data.items()}


def snapshot(output: Any) -> Any:
    """A copy of a function's output, of bounded size, that `encode` represents exactly.

    `rl.check` and the grader both judge this copy, so they agree on every kind of output.
    """
    size = 0.0
    for count in _sizes(output, DEEPEST_OUTPUT):
        if (size := size + count) > LARGEST_OUTPUT:
            return Other(f"very large {type(output).__name__}")
    return decode(encode(_bounded(output)))


def as_floats(value: Any) -> np.ndarray:
    """Raise TypeError or ValueError unless `value` is a rectangular array of numbers."""
    if isinstance(value, tuple | list):
        return np.array([as_floats(each) for each in value], float)
    return _numeric_array(value).astype(float)


def leaves(value: Any) -> list[Any]:
    """The arrays, tensors and numbers inside nested tuples and lists, in order."""
    if isinstance(value, tuple | list):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def shorten(text: str, longest: int = LONGEST_TEXT) -> str:
    """At most `longest` characters, all of which can be written to a UTF-8 file."""
    short = text if len(text) <= longest else text[: longest - 1] + "…"
    return short.encode(errors="replace").decode()


def _numeric_array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    array = np.asarray(value)
    if array.dtype.kind == "c" and not array.imag.any():  # as from np.linalg.eig
        array = array.real
    if array.dtype.kind in NUMERIC:
        return array if array.itemsize <= 8 else array.astype(float)
    if array.dtype == object and all(isinstance(x, Real | Decimal) for x in array.flat):
        return array.astype(float)
    raise TypeError("This is not an array of numbers.")


def _sizes(value: Any, depth: int) -> Iterator[float]:
    if isinstance(value, tuple | list):
        yield 0.1 if depth else math.inf  # so that a list of empty lists is bounded too
        for each in value:
            yield from _sizes(each, depth - 1)
    elif isinstance(value, range):
        yield len(value)
    elif isinstance(shape := getattr(value, "shape", ()), tuple):
        yield max(math.prod(shape), 1)


def _bounded(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(_bounded, value))
    if isinstance(value, str):
        return shorten(str(value))
    if type(value) is int and value.bit_length() > 1000:  # it would overflow a float
        return math.inf if value > 0 else -math.inf
    return value
