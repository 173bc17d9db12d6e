"""Paragraphs, lists, pseudocode and tables as the items of a slide."""

from collections.abc import Iterator

from tools.slides import excerpts, markup
from tools.slides.excerpts import word_count
from tools.slides.reading import Block
from tools.slides.topics import Break, Item

BULLET_WORDS = 36
CAPTION_WORDS = 70  # a longer caption may be divided between slides
TABLE_WORDS = 150  # a table with more is divided, even if it would fit


def line(text: str, block: Block, style: str, cost: int = Break.GOOD, holds: str = "") -> Item:
    paragraph = f'<p class="{style}">{markup.inline(text)}</p>'
    return Item(paragraph, block.position, word_count(text), cost, holds)


def whole(block: Block, style: str = "point", by_sentence: bool = True) -> list[Item]:
    """All of a block, with nothing left out."""
    if block.kind in ("paragraph", "caption"):
        parts = excerpts.sentences(block.text) if by_sentence else [block.text]
        groups = excerpts.group(parts, set(range(len(parts))), BULLET_WORDS)
        if block.kind == "caption" and word_count(block.text) <= CAPTION_WORDS:
            groups = [range(len(parts))]
        return [
            line(" ".join(parts[n] for n in run), block, style, Break.POOR) for run in groups
        ]
    if block.kind == "equation":
        holds = "equations" if "\\tag" in block.text else ""
        return [Item(markup.equation(block.text), block.position, 0, Break.BAD, holds)]
    if block.kind == "table":
        return table_items(block.rows, block.position, Break.POOR)
    return list_items(block) if block.kind == "list" else []


def list_items(block: Block, holds: str = "", style: str = "point") -> list[Item]:
    if block.start is not None:
        return steps(block, holds="", first_cost=Break.BAD)
    items = []
    for entry in block.children:
        first, *rest = entry.children
        items.append(line(first.text, block, style, Break.POOR, holds))
        items += [item for child in rest for item in whole(child)]
    items[0].cost = Break.BAD
    return items


def steps(block: Block, holds: str = "pseudocode", first_cost: int = Break.GOOD) -> list[Item]:
    """A numbered list as rows with their full numbers, such as 2.1.3, so it can be divided."""
    items: list[Item] = []
    depth_before, base = 0, Break.FAIR if holds else Break.POOR
    for number, depth, child in _numbered(block, "", 0):
        for item in whole(child, "plain", by_sentence=False):
            item.html = (
                f'<div class="step" style="--depth:{depth}">'
                f'<span class="number">{number}</span>{item.html}</div>'
            )
            # A loop's first step stays with the line that opens the loop.
            is_bound = depth > depth_before or not number
            item.cost = Break.BAD if is_bound else base + 2 * Break.FAIR * depth
            item.holds, item.words, depth_before = holds, item.words * 5 // 6, depth
            items.append(item)
    items[0].cost = first_cost
    return items


def _numbered(block: Block, prefix: str, depth: int) -> Iterator[tuple[str, int, Block]]:
    for count, entry in enumerate(block.children, start=block.start or 1):
        number = f"{prefix}{count}"
        label = "•" if block.start is None else number
        for index, child in enumerate(entry.children):
            if child.kind == "list":
                yield from _numbered(child, f"{number}.", depth + 1)
            else:
                yield "" if index else label, depth, child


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
