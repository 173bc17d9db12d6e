"""Wording shared by error messages."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """Text for an error message: the closest match to `wrong`, if any, then all `choices`."""
    names = sorted(map(str, choices))
    nearest = get_close_matches(str(wrong), names, n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}The choices are: {', '.join(names) or 'none'}."
