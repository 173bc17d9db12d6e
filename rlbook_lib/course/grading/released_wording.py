"""Recognising the book's own paragraphs, in any wording that has been published.

`python -m tools.record_wording` adds the current wording to the file beside this one.
"""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")
# A part's number and an exercise's points depend on the assignment.
VARIES = re.compile(r"(?<=^Part)\d+|(?<=minutes)\d+points?$")


def released_keys(name: str) -> set[str]:
    """The keys of a question, named as "dqn.1", or of the text around a chapter's questions."""
    return set(_released().get(name, "").split())


def every_released_key() -> set[str]:
    return {key for keys in _released().values() for key in keys.split()}


def paragraphs(text: str) -> list[str]:
    return [each for each in re.split(r"\n\s*\n", text.strip("\n")) if each.strip()]


def letters(text: str) -> str:
    """Keep only letters and digits, which survive changes of spacing and encoding."""
    return re.sub(r"\]\(.*?\)|[^A-Za-z0-9]", "", text)


def paragraph_key(paragraph: str) -> str:
    """These keys are stored, so the way that they are computed must never change."""
    return hashlib.sha256(VARIES.sub("", letters(paragraph)).encode()).hexdigest()[:12]


@cache
def _released() -> dict[str, str]:
    return json.loads(FILE.read_bytes())
