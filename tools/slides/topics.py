"""What a deck is planned in: topics, each a run of items that is divided into slides later."""

from dataclasses import dataclass, field
from enum import IntEnum

LEAST_WORDS = 45  # prose that is shorter than this gets no slide of its own


class Break(IntEnum):
    """The cost of starting a new slide at an item, against 300 for the slide itself."""

    GOOD = 0
    FAIR = 25
    POOR = 150
    WORSE = 800
    BAD = 1000


@dataclass
class Item:
    """A sentence, an equation, a step or a table.

    Attributes:
        position: That of the block which it came from.
        holds: The required part of a deck that it supplies, if any.
        optional: It leads up to a figure, and shares the figure's slide only if there is room.
        is_result: It is a claim or a printed line, to be read with its interpretation.
        rows: A table's cells, so that it can be divided.
    """

    html: str
    position: int
    words: int = 0
    cost: int = Break.GOOD
    holds: str = ""
    optional: bool = False
    is_result: bool = False
    rows: list[list[str]] = field(default_factory=list)


@dataclass
class Exhibit:
    """A figure or a table that stays in view on every slide of its topic.

    Attributes:
        placement: "beside" the text, "above" it, "tall", which is beside the title too, or
            "whole", which leaves no room for text.
    """

    html: str
    placement: str
    position: int
    holds: str = ""


@dataclass
class Topic:
    """Some items under one title. After the layout, each topic is one slide.

    Attributes:
        style: A class for its slides in deck.css.
        interprets: It opens by saying what the results of the topic before it mean.
        is_sparse: It has so little text that the type is enlarged.
        fallback: What to show instead, if the exhibit turns out not to fit.
    """

    title: str
    part: str
    items: list[Item] = field(default_factory=list)
    exhibit: Exhibit | None = None
    style: str = ""
    in_contents: bool = True
    interprets: bool = False
    is_sparse: bool = False
    fallback: "Topic | None" = None

    def words(self) -> int:
        return sum(item.words for item in self.items)

    def is_prose(self) -> bool:
        is_bullet = (item.html.startswith('<p class="point">') for item in self.items)
        return not self.exhibit and all(is_bullet)
