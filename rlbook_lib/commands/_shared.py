"""Arguments and messages that several commands have."""

import argparse
import math
import sys
from pathlib import Path

from rlbook_lib.course.assigning.assignment import Assignment, choose
from rlbook_lib.course.grading.tables import plain


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number, 0 or more, not {text!r}")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"give a number above 0, not {text!r}")
    return float(text)


def add_choices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--add",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.py",
        help="an exercise of your own; may be repeated",
    )
    parser.add_argument(
        "--points",
        type=_id_and_points,
        action="append",
        default=[],
        metavar="ID=N",
        help="what an exercise is worth; may be repeated",
    )


def chosen(
    wanted: list[str], options: argparse.Namespace, name: str | None = None
) -> Assignment:
    own = {path.stem: path.read_text("utf-8-sig") for path in options.add}
    if len(own) < len(options.add):
        raise ValueError("Two files given to --add have the same name. Rename one.")
    return choose(wanted, own, dict(options.points), name)


def warn(text: str) -> None:
    print(f"Warning: {plain(text)}", file=sys.stderr)


def _id_and_points(text: str) -> tuple[str, float]:
    key, _, points = text.partition("=")
    try:
        return key, float(points)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write it as in dqn.4=20, not {text!r}") from None
