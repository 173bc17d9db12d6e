"""What a deck is planned in: topics, each a run of items that is divided into slides later."""

from dataclasses import dataclass, field
from enum import IntEnum

from tools.slides import markup
from tools.slides.excerpts import word_count

LEAST_WORDS = 25  # prose that is shorter than this gets no slide of its own
TABLE_WORDS = 150  # a table with more is divided, even if it would fit


class Break(IntEnum):
    """The cost of starting a new slide at an item, against 100 for the slide itself."""

    GOOD = 0
    FAIR = 25
    POOR = 150
    BAD = 1000


@dataclass
class Item:
    """A sentence, an equation, a step or a table.

    Attributes:
        position: That of the block which it came from.
        holds: The required part of a deck that it supplies, if any.
        optional: It leads up to a figure, and shares the figure's slide only if there is room.
        rows: A table's cells, so that it can be divided.
    """

    html: str
    position: int
    words: int = 0
    cost: int = Break.GOOD
    holds: str = ""
    optional: bool = False
    rows: list[list[str]] = field(default_factory=list)


@dataclass
class Exhibit:
    """A figure or a table that stays in view on every slide of its topic.

    Attributes:
        placement: "beside" the text, "above" it, or "tall", which is beside the title too.
        fallback: What to show instead, if this turns out not to fit.
    """

    html: str
    placement: str
    position: int
    holds: str = ""
    fallback: "Exhibit | None" = None


@dataclass
class Topic:
    title: str
    part: str
    items: list[Item] = field(default_factory=list)
    exhibit: Exhibit | None = None
    style: str = ""
    in_contents: bool = True
    is_sparse: bool = False


def table_items(rows: list[list[str]], position: int, cost: int, holds: str = "") -> list[Item]:
    words = word_count(*(cell for row in rows for cell in row if not cell[-1:].isdigit()))
    item = Item(markup.table(rows), position, words // 2, cost, holds, rows=rows)
    return halve_table(item) if words > TABLE_WORDS and len(rows) > 2 else [item]


def halve_table(item: Item) -> list[Item]:
    """Both halves have the header, and the second must start a slide."""
    header, *rows = item.rows
    middle = (len(rows) + 1) // 2
    return [
        *table_items([header, *rows[:middle]], item.position, item.cost, item.holds),
        *table_items([header, *rows[middle:]], item.position, -Break.BAD, item.holds),
    ]
