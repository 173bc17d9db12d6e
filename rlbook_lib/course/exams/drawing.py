"""Random numbers that depend on their key alone, on any platform and in any version."""

import hashlib
import json
from fractions import Fraction
from itertools import count, pairwise


class Unsuitable(Exception):
    """These numbers make a poor question, so others are drawn."""


def require(condition: bool) -> None:
    if not condition:
        raise Unsuitable


def digest(*key: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest(), "big")


class Draw:
    """A stream of exact numbers. A float argument stands for the decimal that was typed."""

    def __init__(self, *key: object) -> None:
        self._stream = (digest(*key, position) for position in count())

    def index(self, size: int) -> int:
        return next(self._stream) % size

    def among(self, *values: float) -> Fraction:
        return Fraction(str(values[self.index(len(values))]))

    def whole(self, low: int, high: int) -> Fraction:
        """A whole number other than zero, from `low` to `high` inclusive."""
        return self.distinct(1, low, high)[0]

    def tenths(self, low: int, high: int) -> Fraction:
        return self.whole(low, high) / 10

    def distinct(self, size: int, low: int, high: int) -> list[Fraction]:
        """Different whole numbers other than zero, from `low` to `high` inclusive."""
        left = [value for value in range(low, high + 1) if value]
        return [Fraction(left.pop(self.index(len(left)))) for _ in range(size)]

    def distribution(self, size: int) -> list[Fraction]:
        """Positive probabilities, in tenths."""
        cuts = [Fraction(0), *sorted(self.distinct(size - 1, 1, 9)), Fraction(10)]
        return [(high - low) / 10 for low, high in pairwise(cuts)]

    def discount(self) -> Fraction:
        return self.among(0.5, 0.6, 0.8, 0.9)
