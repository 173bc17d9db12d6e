"""Arguments and messages that several commands have."""

import argparse
import math
import sys

from rlbook_lib._output import plain


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number, 0 or more, not {text!r}")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"give a number above 0, not {text!r}")
    return float(text)


def warn(text: str) -> None:
    print(f"Warning: {plain(text)}", file=sys.stderr)
