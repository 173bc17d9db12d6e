"""Finding the places where prose mentions an equation, a figure, an exercise or a paper."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

SEPARATOR = r"(?:, and |, | and | to | or |–)"
NUMBERED = re.compile(rf"\b(?P<kind>Figure|Exercise)(?: \d+|s \d+(?:{SEPARATOR}\d+)+)\b")
EQUATION = re.compile(r"(?:\b[Ee]quation |(?<![^\s(]))\((?P<number>[1-9]\d?)\)")
# "Push left (0), do nothing (1)" numbers the actions. No equation has the number 0.
COUNTS_FROM_ZERO = re.compile(r"\s\(0\)")
# What may come between the first author's surname and the year.
COAUTHORS = r"(?: et al\.| and (?:[a-z]+ )?[A-Z][\w’-]+(?: [A-Z][\w-]+)?)?(?:’s)?"


@dataclass(frozen=True)
class Mention:
    """The characters from `start` to `end` refer to the element whose id is `anchor`."""

    start: int
    end: int
    anchor: str


def numbered_mentions(text: str, paragraph: str) -> Iterator[Mention]:
    """Those in one run of plain text. In "Figures 2 and 3", each number is a mention."""
    for phrase in NUMBERED.finditer(text):
        numbers = list(re.compile(r"\d+").finditer(text, *phrase.span()))
        for number in numbers:
            start = phrase.start() if len(numbers) == 1 else number.start()
            yield Mention(start, number.end(), f"{phrase['kind'].lower()}-{number[0]}")
    for phrase in EQUATION.finditer(text):
        if not (phrase[0].startswith("(") and COUNTS_FROM_ZERO.search(paragraph)):
            yield Mention(*phrase.span(), f"equation-{phrase['number']}")


def citations(text: str, surname: str, year: str, anchor: str) -> Iterator[Mention]:
    """Both "Mnih et al. (2015)" and "(Mnih et al., 2015)"."""
    name = f"(?i:{re.escape(surname[0])}){re.escape(surname[1:])}"  # "van" may start a sentence
    for phrase in re.finditer(rf"\b{name}{COAUTHORS}(?: \({year}\)|,? \(?{year}\b)", text):
        yield Mention(*phrase.span(), anchor)
