"""Inputs and outputs as plain JSON, so that loading a student's output cannot execute code."""

from typing import Any

import numpy as np
import torch

NUMERIC = "biuf"


class Other:
    """A placeholder for a value that is not a numeric array. It keeps only the type's name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __repr__(self) -> str:
        return f"a {self.kind}"


def encode(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, tuple | list):
        return {"tuple" if isinstance(value, tuple) else "list": list(map(encode, value))}
    is_tensor = isinstance(value, torch.Tensor)
    try:
        array = value.numpy(force=True) if is_tensor else np.asarray(value)
        if array.dtype.kind not in NUMERIC or array.itemsize > 8:
            array = array.astype(float)
    except (TypeError, ValueError, RuntimeError):
        return {"other": type(value).__name__}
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
            return Other(kind)
        case {"dtype": str(dtype), "shape": list(shape), **rest} if len(rest) == 1:
            ((form, numbers),) = rest.items()
            if np.dtype(dtype).kind in NUMERIC:
                array = np.array(numbers, dtype).reshape(shape)
                if form == "tensor":
                    return torch.from_numpy(array)
                return array[()] if form == "scalar" else array
    raise ValueError("This is not an encoded value.")


def encode_inputs(inputs: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(value) for name, value in inputs.items()}


def decode_inputs(data: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(value) for name, value in data.items()}
