"""Numbers, sums and tables as LaTeX and Markdown."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from rlbook_lib.course.exams.arithmetic import Number

PLACES = 4


def decimal(x: Number, places: int = PLACES) -> str:
    """Rounded as on paper, with halves away from zero, and with no trailing zeros."""
    unit = 10**places
    digits = (2 * abs(x.numerator) * unit + x.denominator) // (2 * x.denominator)
    text = f"{digits // unit}.{digits % unit:0{places}}".rstrip("0").rstrip(".")
    return f"-{text}" if x < 0 and digits else text


def num(x: Number) -> str:
    """The braces stop a minus sign from being spaced as a subtraction."""
    return f"{{{decimal(x)}}}" if x < 0 else decimal(x)


def par(x: Number) -> str:
    """A number that follows an operator, in parentheses if it is negative."""
    return f"({num(x)})" if x < 0 else num(x)


def signed(x: Number) -> str:
    return f"{'-' if x < 0 else '+'} {decimal(max(x, -x))}"


def equals(x: Number) -> str:
    relation = "=" if 10**PLACES % x.denominator == 0 else r"\approx"
    return f"{relation} {num(x)}"


def listed(values: Iterable[Number]) -> str:
    return r",\ ".join(map(num, values))


def added(values: Sequence[Number]) -> str:
    return " ".join([num(values[0]), *map(signed, values[1:])])


def products(left: Iterable[Number], right: Iterable[Number]) -> str:
    return " + ".join(rf"{par(a)} \times {par(b)}" for a, b in zip(left, right, strict=True))


def series(values: Sequence[Number], factor: Number) -> str:
    """The terms of a discounted sum."""
    powers = [par(factor), *(f"{par(factor)}^{k}" for k in range(2, len(values)))]
    later = (rf"{power} \times {par(v)}" for power, v in zip(powers, values[1:], strict=True))
    return " + ".join([num(values[0]), *later])


def row(cells: Sequence[object]) -> str:
    texts = (f"${decimal(cell)}$" if isinstance(cell, Number) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"


def table(header: Sequence[object], *rows: Sequence[object]) -> str:
    rule = "|---" + "|:-:" * (len(header) - 1) + "|"
    return "\n".join([row(header), rule, *map(row, rows)])


def unwrapped(text: str) -> str:
    """Text from an indented string in the source, with each paragraph on one line."""
    lines = "\n".join(line.strip() for line in text.strip().split("\n"))
    return re.sub(r"(?<=[^\n|])\n(?=[^\n])", " ", lines)


def numbers_in(text: str) -> list[Fraction]:
    return [Fraction(found) for found in re.findall(r"-?\d{1,9}(?:\.\d{1,9})?", text)]
