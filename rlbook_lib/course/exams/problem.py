"""A problem of the bank, one student's variant of it, and the rules for a fair variant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from rlbook_lib.course.exams.arithmetic import Number
from rlbook_lib.course.exams.drawing import Draw, Unsuitable, require
from rlbook_lib.course.exams.typesetting import numbers_in, unwrapped

# Papers ask for three decimal places. The tolerance leaves room for rounding in the working.
ABSOLUTE_TOLERANCE = Fraction(5, 1000)
RELATIVE_TOLERANCE = Fraction(1, 1000)
SEPARATION = 4  # the least distance from the answer to a known wrong one, in tolerances
MOST_DRAWS = 10_000


def tolerance(value: Fraction) -> Fraction:
    return ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(value)


def is_close(given: Fraction, value: Number) -> bool:
    return abs(given - value) <= tolerance(Fraction(value))


@dataclass(frozen=True)
class Part:
    prompt: str
    answer: Fraction
    working: str
    mistakes: Mapping[str, Number]  # from a sentence of feedback to the value that prompts it
    is_probability: bool = False

    def diagnose(self, given: Fraction) -> str | None:
        """The feedback for a wrong answer, if exactly one known mistake gives that answer."""
        matches = [text for text, value in self.mistakes.items() if is_close(given, value)]
        return matches[0] if len(matches) == 1 else None


@dataclass(frozen=True)
class Variant:
    statement: str
    parts: Sequence[Part]

    @property
    def text(self) -> str:
        """Everything that the student is shown."""
        return "\n\n".join([self.statement, *(part.prompt for part in self.parts)])


@dataclass(frozen=True)
class Problem:
    id: str
    title: str
    points: float
    write: Callable[[Draw], Variant]

    @property
    def chapter(self) -> str:
        return self.id.partition(".")[0]

    def variant(self, seed: int, student: str) -> Variant:
        draw = Draw(seed, student, self.id)
        for _ in range(MOST_DRAWS):
            try:
                variant = self.write(draw)
                _require_fair(variant)
            except Unsuitable:
                continue
            parts = [
                replace(part, prompt=unwrapped(part.prompt), working=unwrapped(part.working))
                for part in variant.parts
            ]
            return Variant(unwrapped(variant.statement), parts)
        raise RuntimeError(f"{self.id} found no suitable numbers in {MOST_DRAWS} draws.")


def _require_fair(variant: Variant) -> None:
    """No mark is earned by a known mistake, by zero, or by copying a number on the page."""
    for part in variant.parts:
        _require_apart(part.answer, [0, *part.mistakes.values()])
    on_the_page = list(set(numbers_in(variant.text)))
    for part in variant.parts:
        _require_apart(part.answer, on_the_page)
        on_the_page.append(part.answer)


def _require_apart(answer: Fraction, others: Sequence[Number]) -> None:
    margin = SEPARATION * tolerance(answer)
    low, high = answer - margin, answer + margin
    require(not any(low <= other <= high for other in others))
