"""Arguments and messages that several commands have."""

import argparse
import math
import sys
from collections.abc import Callable

from rlbook_lib._output import plain


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number, 0 or more, not {text!r}")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"give a number above 0, not {text!r}")
    return float(text)


def id_and_number(example: str) -> Callable[[str], tuple[str, float]]:
    """The type of an argument of the form ID=N. An error shows `example`."""

    def parse(text: str) -> tuple[str, float]:
        key, _, number = text.partition("=")
        try:
            return key, float(number)
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"write it as in {example}, not {text!r}"
            ) from None

    return parse


def warn(text: str) -> None:
    print(f"Warning: {plain(text)}", file=sys.stderr)
