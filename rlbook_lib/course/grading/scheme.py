"""The mark scheme: what is marked and what it is worth, for an assignment or an exam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rlbook_lib.course.problems import Problem


class Item(Protocol):
    """An exercise, or a question of an exam."""

    @property
    def id(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def points(self) -> float: ...


@dataclass(frozen=True)
class Scheme:
    """`items` is in the order in which they were set, and `written` are marked by a person."""

    name: str
    items: Sequence[Item]
    written: Sequence[Problem] = ()

    @property
    def automatic(self) -> list[Item]:
        return [item for item in self.items if item not in self.written]


def total_points(items: Sequence[Item]) -> float:
    return round(sum(item.points for item in items), 2)
