"""Collecting what a student's function prints, so that it does not hide the verdict."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

from rlbook_lib._output import plain
from rlbook_lib.exercises.arrays import shorten

KEPT_CHARACTERS = 600
KEPT_LINES = 10


class Printed:
    """The start of what was written to stdout and stderr.

    Attributes:
        capturing: While this is False, the text goes to the original streams.
    """

    def __init__(self) -> None:
        self.capturing = True
        self._text = ""

    def add(self, text: str) -> None:
        # One more character is kept than is shown, to tell whether any were left out.
        self._text += text[: KEPT_CHARACTERS + 1 - len(self._text)]

    @property
    def excerpt(self) -> str:
        lines = plain(shorten(self._text, KEPT_CHARACTERS)).strip("\n").split("\n")
        return "\n".join(lines[:KEPT_LINES] + ["…"] * (len(lines) > KEPT_LINES)).rstrip()


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, printed: Printed, original: TextIO) -> None:
        self._printed, self._original = printed, original

    def write(self, text: str) -> int:
        if not self._printed.capturing:
            self._original.write(text)
            self._original.flush()
        else:
            self._printed.add(text)
        return len(text)

    def fileno(self) -> int:
        return self._original.fileno()


@contextmanager
def capture_prints() -> Iterator[Printed]:
    printed = Printed()
    out, err = _Stream(printed, sys.stdout), _Stream(printed, sys.stderr)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield printed
    finally:
        printed.capturing = False  # a logging handler may have kept one of the streams
