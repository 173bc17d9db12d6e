"""A chapter's sections as the topics of a lecture, in the chapter's order."""

import html
import re
from dataclasses import replace

from tools.slides import excerpts, exhibits, markup, passages, selection
from tools.slides.excerpts import word_count
from tools.slides.items import BULLET_WORDS, line, list_items, steps, table_items, whole
from tools.slides.reading import RESULTS, Block, Section
from tools.slides.topics import LEAST_WORDS, Break, Exhibit, Item, Topic

LEFT_OUT = ("Exercises", "Key terms", "Further reading", "References")
OBJECTIVES, PREREQUISITES = "**Learning objectives.**", "**Prerequisites.**"
CELL_WORDS = 32  # a longer table cell loses its last sentences
PINNED_WIDTH, PINNED_ROWS = 64, range(4, 12)  # characters across, and rows
WIDE = re.compile(r'<table|<tex-display|class="printed columns')
SHORT_TOPIC = 110  # words of prose that can share a figure's slide


def outline(sections: list[Section]) -> list[Topic]:
    opening, *rest = sections
    rest = [section for section in rest if section.part not in LEFT_OUT]
    topics = _opening(opening)
    for section in rest:
        if section.part == "Summary":
            topics += _summary(section)
        else:
            blocks = passages.main_blocks(section, sections)
            topics += _SectionOutline(replace(section, blocks=blocks)).topics()
    return topics


def _opening(section: Section) -> list[Topic]:
    blocks = section.blocks
    at = next((n for n, b in enumerate(blocks) if b.text.startswith(OBJECTIVES)), len(blocks))
    topics = _SectionOutline(Section("Overview", "", blocks[:at])).topics()
    for block in blocks[at + 1 : at + 2]:
        lead = line(blocks[at].text.removeprefix(OBJECTIVES).strip(), blocks[at], "plain")
        items = [lead, *list_items(block, holds="objectives")]
        topics.insert(0, Topic("Learning objectives", "", items, in_contents=False))
    return topics


def _summary(section: Section) -> list[Topic]:
    lists = [block for block in section.blocks if block.kind == "list"]
    points = [item for block in lists for item in list_items(block)]
    topics = [Topic("Summary", "", points)] if points else []
    question = None
    for block in section.blocks:
        if found := re.search(r"<summary>(.*)</summary>", block.text, re.DOTALL):
            asked = line(found[1], block, "question", holds="questions")
            question = Topic("Review question", "", [asked], in_contents=False)
            topics.append(question)
        elif "</details>" in block.text:
            question = None
        elif question:
            for item in whole(block, "plain"):
                item.html, item.cost = f'<div class="answer">{item.html}</div>', Break.BAD
                question.items.append(item)
    questions = [topic for topic in topics if topic.title == "Review question"]
    for number, topic in enumerate(questions, start=1):
        topic.title += f" {number} of {len(questions)}"
    return topics


def _is_only_a_link(topics: list[Topic]) -> bool:
    """Whether they are only a sentence or two that lead on to something else."""
    defines_term = any("<strong>" in item.html for topic in topics for item in topic.items)
    is_short = sum(topic.words() for topic in topics) < LEAST_WORDS
    return is_short and not defines_term and all(topic.is_prose() for topic in topics)


class _SectionOutline:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._blocks = section.blocks
        self._chosen = selection.choose(section, self._blocks)
        self._topics = [self._new()]

    def topics(self) -> list[Topic]:
        for index, block in enumerate(self._blocks):
            before = self._blocks[index - 1].kind if index else ""
            if block.kind in exhibits.KINDS:
                self._add_exhibit(block)
            elif block.kind == "caption":
                self._add_caption(block, self._blocks[index - 1])
            elif block.kind in RESULTS:
                self._add_result(block)
            elif block.kind == "blockquote":
                self._add_quotation(block)
            elif block.kind == "paragraph":
                self._add_paragraph(index, before)
            elif block.kind == "list":
                self._add_text(list_items(block, style="point listed"))
            elif self._is_data_table(block):
                self._pin_table(block)
            elif block.kind == "table" and not selection.is_worked_example(self._section):
                rows = [[excerpts.shorten(c, CELL_WORDS) for c in row] for row in block.rows]
                self._add_text(table_items(rows, block.position, Break.POOR))
            else:
                self._add_text(whole(block))
        topics = [topic for topic in self._topics if topic.items or topic.exhibit]
        return [] if _is_only_a_link(topics) else topics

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
        if not items:
            return
        if after in exhibits.KINDS and before not in ("equation", "table"):
            if not last.is_prose() or last.interprets:
                self._topics.append(self._new())  # it leads to the figure, and may join it
        elif selection.interprets(self._blocks, index):
            items[0].cost = Break.WORSE
            if last.exhibit and last.style != "example":
                self._topics.append(replace(self._new(), interprets=True))
        self._add_text(items)

    def _is_data_table(self, block: Block) -> bool:
        """Whether it is a worked example's only table, and can sit beside the steps."""
        others = [b.kind for b in self._blocks if b is not block and b.kind != "paragraph"]
        columns = zip(*block.rows, strict=True)
        width = sum(3 + max(map(excerpts.printed_length, column)) for column in columns)
        return (
            selection.is_worked_example(self._section)
            and block.kind == "table"
            and set(others) <= {"claim", "listing"}
            and width <= PINNED_WIDTH
            and len(block.rows) in PINNED_ROWS
        )

    def _pin_table(self, block: Block) -> None:
        topic = self._topics[-1]
        topic.exhibit = Exhibit(markup.table(block.rows), "beside", block.position)
        topic.style = "example"

    def _add_exhibit(self, block: Block) -> None:
        topic, last = self._new(), self._topics[-1]
        topic.exhibit = exhibits.exhibit(block)
        is_narrow = last.is_prose() and not last.interprets
        if block.kind == "animation" and not last.exhibit and not last.style:
            is_narrow = not any(WIDE.search(item.html) for item in last.items)
        if is_narrow and last.words() <= SHORT_TOPIC and block.kind != "interactive":
            topic.items = self._topics.pop().items
            for item in topic.items:
                item.optional = True
        elif is_narrow and block.kind == "interactive" and _is_only_a_link([last]):
            self._topics.pop()
        if block.kind == "animation":
            topic.items.append(line(exhibits.description(block), block, "plain"))
        self._topics.append(topic)

    def _add_caption(self, block: Block, figure: Block) -> None:
        self._topics[-1].items += whole(block, "caption")
        if figure.kind == "interactive":
            # The figure fills its slide, so only the label and the first sentence go under it.
            caption = markup.inline(" ".join(excerpts.sentences(block.text)[:2]))
            self._topics[-1] = exhibits.made_live(self._topics[-1], figure, caption)
            self._topics.append(self._new())

    def _add_result(self, block: Block) -> None:
        if block.kind == "printed":
            style = "printed columns" if re.search(r"\S  +\S", block.text) else "printed"
            lines = block.text.splitlines()
            items = [
                Item(
                    f'<p class="{style}">{html.escape(each)}</p>', block.position, 0, Break.POOR
                )
                for each in lines
            ]
            items[0].cost = Break.FAIR
        else:
            text = re.sub(r"<[^>]*>", " ", block.text)
            words = word_count(text)
            cost = Break.FAIR if self._topics[-1].exhibit else 2 * Break.POOR
            items = [Item(block.text, block.position, words // 2, cost, "results")]
        so_far = self._topics[-1].items
        if so_far and so_far[-1].is_result and not self._topics[-1].exhibit:
            items[0].cost = Break.WORSE
        for item in items:
            item.is_result = True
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
                if child.kind == "list":
                    labelled = topic.items and "run-in" in topic.items[-1].html[:20]
                    topic.items += steps(
                        child, first_cost=Break.BAD if labelled else Break.GOOD
                    )
                elif label := re.fullmatch(r"\*([^*]+)\*", child.text):
                    topic.items.append(line(label[1], child, "run-in"))
                else:
                    topic.items += whole(child)
            self._topics.append(topic)
        elif re.search(r"(?i)theorem|lemma|definition|proposition|corollary", name):
            items = [item for child in block.children for item in whole(child, "plain", False)]
            for item in items:
                item.html, item.cost = f'<div class="theorem">{item.html}</div>', Break.BAD
            items[0].cost = Break.GOOD
            self._add_text(items)

    def _paragraph(self, index: int, before: str) -> list[Item]:
        block = self._blocks[index]
        chosen = self._chosen.get(index, set())
        heading, text = excerpts.split_heading(block.text)
        parts = excerpts.sentences(text)
        groups = {run.start: run for run in excerpts.group(parts, chosen, BULLET_WORDS)}
        items: list[Item] = []
        for number, sentence in enumerate(parts):
            if number in groups:
                follows_equation = number == 0 and before == "equation" and not heading
                cost: int = Break.GOOD
                if follows_equation or number - 1 in chosen or (before, number) == ("table", 0):
                    cost = Break.POOR
                if not excerpts.stands_alone(sentence):
                    cost += Break.POOR if number else 3 * Break.FAIR
                if len(items) == 1 and before not in ("equation", *RESULTS):
                    cost += Break.POOR  # a paragraph's first point should not end a slide
                style = "point"
                if follows_equation and sentence[0].islower():
                    style, cost = "plain", Break.BAD
                items.append(
                    line(" ".join(parts[n] for n in groups[number]), block, style, cost)
                )
        if heading and items:
            items[0].cost = Break.BAD
            items.insert(0, line(heading.removesuffix("."), block, "run-in"))
        return items
