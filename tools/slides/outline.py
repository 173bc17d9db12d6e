"""A chapter's sections as the topics of a lecture, in the chapter's order."""

import html
import re
from collections.abc import Iterator

from tools.slides import excerpts, exhibits, markup, selection
from tools.slides.excerpts import word_count
from tools.slides.reading import Block, Section
from tools.slides.topics import LEAST_WORDS, Break, Exhibit, Item, Topic, table_items

LEFT_OUT = ("Exercises", "Key terms", "Further reading", "References")
OBJECTIVES, PREREQUISITES = "**Learning objectives.**", "**Prerequisites.**"
BULLET_WORDS, CELL_WORDS = 36, 32  # a longer bullet or table cell loses its last sentences
PINNED_WIDTH, PINNED_ROWS = 56, 11  # characters across, and rows
SHORT_TOPIC = 60  # words of prose that can share a figure's slide


def outline(sections: list[Section]) -> list[Topic]:
    opening, *rest = sections
    definitions = _key_terms(sections)
    rest = [section for section in rest if section.part not in LEFT_OUT]
    topics = _opening(opening, definitions)
    for section in rest:
        if section.part == "Summary":
            topics += _summary(section)
        else:
            topics += _SectionOutline(section, definitions).topics()
    return topics


def _opening(section: Section, definitions: dict[str, str]) -> list[Topic]:
    blocks = section.blocks
    at = next((n for n, b in enumerate(blocks) if b.text.startswith(OBJECTIVES)), len(blocks))
    topics = _SectionOutline(Section("Overview", "", blocks[:at]), definitions).topics()
    for block in blocks[at + 1 : at + 2]:
        lead = _line(blocks[at].text.removeprefix(OBJECTIVES).strip(), blocks[at], "plain")
        items = [lead, *_list_items(block, holds="objectives")]
        topics.insert(0, Topic("Learning objectives", "", items, in_contents=False))
    return topics


def _summary(section: Section) -> list[Topic]:
    lists = [block for block in section.blocks if block.kind == "list"]
    points = [item for block in lists for item in _list_items(block)]
    topics = [Topic("Summary", "", points)] if points else []
    question = None
    for block in section.blocks:
        if found := re.search(r"<summary>(.*)</summary>", block.text, re.DOTALL):
            asked = _line(found[1], block, "question", holds="questions")
            question = Topic("Review question", "", [asked], in_contents=False)
            topics.append(question)
        elif "</details>" in block.text:
            question = None
        elif question:
            for item in _whole(block, "plain"):
                item.html, item.cost = f'<div class="answer">{item.html}</div>', Break.BAD
                question.items.append(item)
    questions = [topic for topic in topics if topic.title == "Review question"]
    for number, topic in enumerate(questions, start=1):
        topic.title += f" {number} of {len(questions)}"
    return topics


class _SectionOutline:
    def __init__(self, section: Section, definitions: dict[str, str]) -> None:
        self._section, self._definitions = section, definitions
        self._blocks = selection.without_proofs(section.blocks)
        self._topics = [self._new()]

    def topics(self) -> list[Topic]:
        for index, block in enumerate(self._blocks):
            before = self._blocks[index - 1].kind if index else ""
            if block.kind in exhibits.KINDS:
                self._add_exhibit(block)
            elif block.kind == "caption":
                self._add_caption(block)
            elif block.kind in selection.RESULTS:
                self._add_result(block)
            elif block.kind == "blockquote":
                self._add_quotation(block)
            elif block.kind == "paragraph":
                self._add_paragraph(index, before)
            elif block.kind == "list":
                self._add_text(_list_items(block, BULLET_WORDS, style="point listed"))
            elif self._is_data_table(block):
                self._pin_table(block)
            elif block.kind == "table" and not selection.is_worked_example(self._section):
                rows = [[excerpts.shorten(c, CELL_WORDS) for c in row] for row in block.rows]
                self._add_text(table_items(rows, block.position, Break.POOR))
            else:
                self._add_text(_whole(block))
        return [topic for topic in self._topics if topic.exhibit or _is_worth_showing(topic)]

    def _new(self) -> Topic:
        title, part = self._section.title, self._section.part
        return Topic(title, "" if part == title else part)

    def _add_text(self, items: list[Item]) -> None:
        last = self._topics[-1]
        if items and last.style != "example" and (last.exhibit or last.style):
            self._topics.append(self._new())
        self._topics[-1].items += items

    def _add_paragraph(self, index: int, before: str) -> None:
        items, last = self._paragraph(index, before), self._topics[-1]
        after = "".join(block.kind for block in self._blocks[index + 1 : index + 2])
        if before == "caption" and after == "claim":
            last.items += items  # it says how the figure's result was measured
            return
        if after in exhibits.KINDS and before != "equation" and not _is_prose(last):
            self._topics.append(self._new())  # it leads to the figure, and may join it
        self._add_text(items)

    def _is_data_table(self, block: Block) -> bool:
        """Whether it is a worked example's only table, and narrow enough to sit by the steps."""
        others = [b.kind for b in self._blocks if b is not block and b.kind != "paragraph"]
        columns = zip(*block.rows, strict=True)
        width = sum(3 + max(map(excerpts.printed_length, column)) for column in columns)
        return (
            selection.is_worked_example(self._section)
            and block.kind == "table"
            and set(others) <= {"claim", "listing"}
            and width <= PINNED_WIDTH
            and len(block.rows) <= PINNED_ROWS
        )

    def _pin_table(self, block: Block) -> None:
        topic = self._topics[-1]
        topic.exhibit = Exhibit(markup.table(block.rows), "beside", block.position)
        topic.style = "example"

    def _add_exhibit(self, block: Block) -> None:
        topic, last = self._new(), self._topics[-1]
        topic.exhibit = exhibits.exhibit(block)
        if not last.exhibit and _is_prose(last) and _words(last) <= SHORT_TOPIC:
            topic.items = self._topics.pop().items
            for item in topic.items:
                item.optional = True
        if block.kind == "animation":
            topic.items.append(_line(exhibits.description(block), block, "plain"))
        self._topics.append(topic)

    def _add_caption(self, block: Block) -> None:
        self._topics[-1].items += _whole(block, "caption")

    def _add_result(self, block: Block) -> None:
        if block.kind == "printed":
            style = "printed columns" if re.search(r"\S  +\S", block.text) else "printed"
            lines = block.text.splitlines()
            items = [
                Item(
                    f'<p class="{style}">{html.escape(line)}</p>', block.position, 0, Break.POOR
                )
                for line in lines
            ]
            items[0].cost = Break.FAIR
        else:
            words = word_count(re.sub(r"<[^>]*>", " ", block.text))
            cost = Break.FAIR if self._topics[-1].exhibit else 2 * Break.POOR
            items = [Item(block.text, block.position, words // 2, cost, "results")]
        if block.kind == "result table" or "columns" in items[0].html[:30]:
            self._add_text(items)  # it needs the slide's whole width
        else:
            self._topics[-1].items += items

    def _add_quotation(self, block: Block) -> None:
        first, *rest = block.children
        found = re.match(r"\*\*(.+?)\*\*", first.text)
        name = found[1] if found else ""
        if name.startswith("Algorithm"):
            topic = Topic(name, self._section.part, style="algorithm")
            for child in rest:
                is_list = child.kind == "list"
                topic.items += _steps(child) if is_list else _whole(child)
            self._topics.append(topic)
        elif re.search(r"(?i)theorem|lemma|definition|proposition|corollary", name):
            items = [item for child in block.children for item in _whole(child, "plain", False)]
            for item in items:
                item.html, item.cost = f'<div class="theorem">{item.html}</div>', Break.BAD
            items[0].cost = Break.GOOD
            self._add_text(items)

    def _paragraph(self, index: int, before: str) -> list[Item]:
        block = self._blocks[index]
        chosen = selection.choose(self._section, self._blocks, index)
        heading, text = excerpts.split_heading(block.text)
        parts = excerpts.sentences(text)
        groups = {run.start: run for run in excerpts.group(parts, chosen, BULLET_WORDS)}
        items = []
        for number, sentence in enumerate(parts):
            terms = [_term(bold) for bold in re.findall(r"\*\*(.+?)\*\*", sentence)]
            defined = [self._definitions.pop(t) for t in terms if t in self._definitions]
            if number not in chosen:
                items += [_line(each, block, "definition", Break.FAIR) for each in defined]
            elif number in groups:
                follows_equation = number == 0 and before == "equation" and not heading
                cost: int = Break.GOOD
                if follows_equation or number - 1 in chosen:
                    cost = Break.POOR
                if not excerpts.stands_alone(sentence):
                    cost += Break.POOR
                style = "point"
                if follows_equation and sentence[0].islower():
                    style, cost = "plain", Break.BAD
                items.append(
                    _line(" ".join(parts[n] for n in groups[number]), block, style, cost)
                )
        if heading and items:
            items[0].cost = Break.BAD
            items.insert(0, _line(heading.removesuffix("."), block, "run-in"))
        return items


def _line(text: str, block: Block, style: str, cost: int = Break.GOOD, holds: str = "") -> Item:
    line = f'<p class="{style}">{markup.inline(text)}</p>'
    return Item(line, block.position, word_count(text), cost, holds)


def _whole(block: Block, style: str = "point", by_sentence: bool = True) -> list[Item]:
    """All of a block, with nothing left out."""
    if block.kind in ("paragraph", "caption"):
        parts = excerpts.sentences(block.text) if by_sentence else [block.text]
        groups = excerpts.group(parts, set(range(len(parts))), BULLET_WORDS)
        return [
            _line(" ".join(parts[n] for n in run), block, style, Break.POOR) for run in groups
        ]
    if block.kind == "equation":
        holds = "equations" if "\\tag" in block.text else ""
        return [Item(markup.equation(block.text), block.position, 0, Break.BAD, holds)]
    if block.kind == "table":
        return table_items(block.rows, block.position, Break.POOR)
    return _list_items(block) if block.kind == "list" else []


def _list_items(
    block: Block, words: int = 1000, holds: str = "", style: str = "point"
) -> list[Item]:
    if block.start is not None:
        return _steps(block, holds="", first_cost=Break.BAD)
    items = []
    for entry in block.children:
        first, *rest = entry.children
        text = first.text if rest else excerpts.shorten(first.text, words)
        items.append(_line(text, block, style, Break.FAIR * 2, holds))
        items += [item for child in rest for item in _whole(child)]
    items[0].cost = Break.BAD
    return items


def _steps(block: Block, holds: str = "pseudocode", first_cost: int = Break.GOOD) -> list[Item]:
    """A numbered list as rows with their full numbers, such as 2.1.3, so it can be divided."""
    items: list[Item] = []
    depth_before = 0
    for number, depth, child in _numbered(block, "", 0):
        for item in _whole(child, "plain", by_sentence=False):
            item.html = (
                f'<div class="step" style="--depth:{depth}">'
                f'<span class="number">{number}</span>{item.html}</div>'
            )
            # A loop's first step stays with the line that opens the loop.
            is_bound = depth > depth_before or not number
            item.cost = Break.BAD if is_bound else Break.FAIR * (1 + 2 * max(0, depth - 1))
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


def _key_terms(sections: list[Section]) -> dict[str, str]:
    """Each key term's entry, which stands in for a sentence that defines it in passing."""
    lists = [b for s in sections if s.part == "Key terms" for b in s.blocks if b.kind == "list"]
    entries = [entry.children[0].text for block in lists for entry in block.children]
    return {_term(e.split("**")[1]): excerpts.shorten(e, BULLET_WORDS) for e in entries}


def _term(name: str) -> str:
    return re.sub(r" \(.*\)$", "", name).lower().removesuffix("s")


def _words(topic: Topic) -> int:
    return sum(item.words for item in topic.items)


def _is_prose(topic: Topic) -> bool:
    return all(item.html.startswith('<p class="point">') for item in topic.items)


def _is_worth_showing(topic: Topic) -> bool:
    return not _is_prose(topic) or _words(topic) >= LEAST_WORDS
