"""Functions of exact numbers. Unlike `math`, `decimal` gives the same digits everywhere."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

Number = Fraction | int
_CONTEXT = Context(prec=20, rounding=ROUND_HALF_EVEN, Emin=-999, Emax=999, traps=[])


def log(x: Number) -> Fraction:
    return Fraction(_CONTEXT.ln(_decimal(x)))


def exp(x: Number) -> Fraction:
    return Fraction(_CONTEXT.exp(_decimal(x)))


def sqrt(x: Number) -> Fraction:
    return Fraction(_CONTEXT.sqrt(_decimal(x)))


def total(values: Iterable[Number]) -> Fraction:
    return Fraction(sum(values))


def mean(values: Sequence[Number]) -> Fraction:
    return total(values) / len(values)


def dot(left: Iterable[Number], right: Iterable[Number]) -> Fraction:
    return total(a * b for a, b in zip(left, right, strict=True))


def discounted(values: Iterable[Number], factor: Number) -> Fraction:
    return total(factor**k * value for k, value in enumerate(values))


def clip(x: Number, low: Number, high: Number) -> Fraction:
    return Fraction(max(low, min(x, high)))


def argmax(values: Sequence[Number]) -> int:
    return values.index(max(values))


def _decimal(x: Number) -> Decimal:
    return _CONTEXT.divide(x.numerator, x.denominator)
