"""The outcome of `try_on` as plain JSON, to send it from a student's process to the grader."""

from typing import Any

from rlbook_lib.exercises.arrays import as_floats, decode, encode, shorten, snapshot
from rlbook_lib.exercises.attempts import Attempt, Outcome

LONGEST_MESSAGE = 1000  # characters, which is more than `try_on` writes
UNREADABLE = (TypeError, KeyError, AttributeError, OverflowError, RuntimeError, SyntaxError)


def encode_outcome(outcome: Outcome) -> Any:
    if isinstance(outcome, str):
        return outcome
    return [
        vars(each)
        | {
            "output": encode(each.output),
            "gradients": {name: encode(value) for name, value in each.gradients.items()},
        }
        for each in outcome
    ]


def decode_outcome(data: Any, expected_count: int) -> Outcome:
    """The student's code could have written `data`. Raise ValueError if it is malformed."""
    if isinstance(data, str):
        return shorten(data)
    if not isinstance(data, list) or len(data) != expected_count:
        raise ValueError(f"An outcome must be a list of {expected_count} attempts.")
    try:
        return list(map(_attempt, data))
    except UNREADABLE as error:
        raise ValueError("This is not an encoded attempt.") from error


def _attempt(data: dict[str, Any]) -> Attempt:
    return Attempt(
        output=snapshot(decode(data["output"])),
        error=_text(data["error"]),
        blank=bool(data["blank"]),
        changed=_text(data["changed"]),
        borrowed=bool(data["borrowed"]),
        printed=_text(data["printed"]) or "",
        gradients={
            shorten(name): None if value is None else as_floats(decode(value))
            for name, value in data["gradients"].items()
        },
        gradient_error=_text(data["gradient_error"]),
    )


def _text(value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError("This is not a string.")
    return shorten(value, LONGEST_MESSAGE) if value else None
