"""Conversions from an environment's observations to the arrays that an agent sees."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import Space, spaces


class NotFiniteError(ValueError):
    """An observation that has no place for a NaN holds one."""


class ObservationAdapter(ABC):
    """`space` is what the agent sees. Calling it always makes a new array."""

    space: Space

    def __init__(self, original: Space) -> None:
        self.original = original

    def __call__(self, observation: Any) -> Any:
        try:
            return self._convert(observation)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise (NotFiniteError if isinstance(error, NotFiniteError) else ValueError)(
                f"The observation {observation!r:.200} does not fit the space {self.original}. "
                "Give one observation where one is asked for (reset returns the pair "
                "(observation, info)), and make observation_space describe what the "
                "environment returns."
            ) from error

    @abstractmethod
    def _convert(self, observation: Any) -> Any: ...


class FlatObservations(ObservationAdapter):
    """Any space that Gymnasium can flatten, as float32. Discrete parts become one-hot."""

    def __init__(self, original: Space) -> None:
        super().__init__(original)
        try:
            self._size = spaces.flatdim(original)
        except (ValueError, NotImplementedError):
            raise TypeError(
                f"The observation space {original} has no fixed size, so a network cannot "
                "read it. Encode it as a Box with gymnasium.wrappers.TransformObservation."
            ) from None
        self.space = spaces.Box(-np.inf, np.inf, (self._size,), np.float32)

    def _convert(self, observation: Any) -> np.ndarray:
        return _flattened(self.original, observation).reshape(self._size)


class ImageObservations(ObservationAdapter):
    """uint8 images with channels first, into which a stack of frames is folded.

    A frame's channel axis is the shorter of its outer two.
    """

    def __init__(self, original: spaces.Box) -> None:
        super().__init__(original)
        self._shape = (1, 1, *original.shape)[-4:]
        self._axes = (0, 3, 1, 2) if self._shape[3] < self._shape[1] else (0, 1, 2, 3)
        frames, channels, height, width = (self._shape[axis] for axis in self._axes)
        self._folded = (frames * channels, height, width)
        self.space = spaces.Box(0, 255, self._folded, np.uint8)

    def _convert(self, observation: Any) -> np.ndarray:
        given = np.asarray(observation)
        if given.dtype != np.uint8:
            _require_whole(given, 256)
        if given.squeeze().shape != tuple(side for side in self._shape if side > 1):
            raise ValueError("its axes are in another order")
        frames = given.astype(np.uint8).reshape(self._shape)
        return frames.transpose(self._axes).reshape(self._folded)


class StateIndices(ObservationAdapter):
    """One row of a table for each observation, all of whose parts must be discrete."""

    def __init__(self, original: Space) -> None:
        super().__init__(original)
        self._sizes = _sizes(original)
        if math.prod(self._sizes) >= 2**62:
            raise TypeError(f"A table cannot have a row for everything in {original}.")
        self.space = spaces.Discrete(math.prod(self._sizes))

    def _convert(self, observation: Any) -> int:
        index = 0
        for digit, size in zip(_digits(self.original, observation), self._sizes, strict=True):
            index = index * size + digit
        return index


def network_inputs(space: Space) -> ObservationAdapter:
    if (
        isinstance(space, spaces.Box)
        and space.dtype == np.uint8
        and len(space.shape) in (2, 3, 4)
        and (space.high == 255).all()
    ):
        return ImageObservations(space)
    return FlatObservations(space)


def _parts(space: spaces.Tuple | spaces.Dict, observation: Any) -> Iterable[tuple[Space, Any]]:
    if isinstance(space, spaces.Dict):
        return [(part, observation[key]) for key, part in space.spaces.items()]
    return zip(space, observation, strict=True)


def _flattened(space: Space, observation: Any) -> np.ndarray:
    """As `spaces.flatten`, which checks no range or size, and casts to the space's type."""
    if isinstance(space, spaces.Box):
        return np.array(observation, np.float32).reshape(space.low.size)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes, start = _sizes(space), 0
        one_hots = np.zeros(sum(sizes), np.float32)
        for digit, size in zip(_digits(space, observation), sizes, strict=True):
            one_hots[start + digit] = 1
            start += size
        return one_hots
    if isinstance(space, spaces.MultiBinary):
        return np.array(observation, np.float32).reshape(math.prod(space.shape))
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([_flattened(*pair) for pair in _parts(space, observation)])
    return np.array(spaces.flatten(space, observation), np.float32)


def _sizes(space: Space) -> list[int]:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [int(n) for n in space.nvec.flat]
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return [size for part in parts for size in _sizes(part)]
    raise TypeError(
        f"A table needs a row for every observation, and {space} cannot be counted off. Use "
        "rl.DQN, or bin it with gymnasium.wrappers.DiscretizeObservation."
    )


def _digits(space: Any, observation: Any) -> list[int]:
    if isinstance(space, spaces.Discrete):
        digit = np.asarray(observation).item() - int(space.start)
        if type(digit) is not int or not 0 <= digit < space.n:
            _require_whole(np.array(digit), space.n)
        return [int(digit)]
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [digit for pair in _parts(space, observation) for digit in _digits(*pair)]
    sizes = np.array(_sizes(space))
    start = space.start.ravel() if isinstance(space, spaces.MultiDiscrete) else 0
    digits = np.array(observation, float).reshape(len(sizes)) - start
    _require_whole(digits, sizes)
    return digits.astype(int).tolist()


def _require_whole(values: np.ndarray, sizes: Any) -> None:
    if not np.isfinite(values).all():
        raise NotFiniteError("not finite")
    if not ((values >= 0) & (values < sizes) & (values % 1 == 0)).all():
        raise ValueError("not a whole number within its range")
