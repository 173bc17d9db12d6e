"""Dividing topics into slides, by the sizes that their items have in a browser."""

from dataclasses import dataclass, replace
from itertools import pairwise

from playwright.sync_api import Browser

from tools.slides import pages
from tools.slides.items import halve_table
from tools.slides.topics import LEAST_WORDS, Break, Topic
from tools.slides.typesetting import Typesetter

SLIDE_COST = 300
UNEVENNESS_COST = 250  # for a slide that is empty; it falls with the square of the empty part
WORDS = 130  # each word over this on a slide costs WORD_COST
WORD_COST = 6
SLACK = 12  # pixels left free, in case the lecturer's browser breaks a line elsewhere
MEASURE = """async () => {
  // An interactive figure draws itself again in the frame after it learns its width.
  if (document.querySelector(".live")) {
    for (const frame of [1, 2]) await new Promise(requestAnimationFrame);
  }
  return [...document.querySelectorAll(".slide")].map((slide) => {
    const text = slide.querySelector(".text"), exhibit = slide.querySelector(".exhibit");
    return [
      text.clientHeight,
      [...text.children].map((item) => item.offsetHeight),
      !exhibit || exhibit.scrollHeight <= exhibit.clientHeight + 1,
    ];
  });
}"""


@dataclass(frozen=True)
class Sizes:
    room: int
    heights: list[int]
    exhibit_fits: bool = True


class Layout:
    def __init__(self, browser: Browser, typesetter: Typesetter) -> None:
        self._page = browser.new_page(reduced_motion="reduce")
        self._typesetter = typesetter

    def slides(self, topics: list[Topic], chapter: int) -> list[Topic]:
        """The topics, each divided into as many as it takes for every one to fit a slide."""
        topics, sizes = list(topics), self._measure(topics, chapter)
        for index in range(len(topics)):
            while (smaller := _made_to_fit(topics[index], sizes[index])) is not None:
                topics[index], sizes[index] = smaller, self._measure([smaller], chapter)[0]
        topics = _with_lead_ins_placed(topics, sizes)
        sizes = self._measure(topics, chapter)
        slides: list[Topic] = []
        for topic, size in zip(topics, sizes, strict=True):
            if topic.interprets and slides and slides[-1].exhibit:
                self._add_interpretation(slides, topic, size, chapter)
            else:
                slides += divide(topic, size)
        return slides

    def _add_interpretation(
        self, slides: list[Topic], topic: Topic, sizes: Sizes, chapter: int
    ) -> None:
        """Put it on the figure's slide if it fits, or else bring the last results to it."""
        last = slides[-1]
        if topic.is_prose():
            joined = replace(last, items=[*last.items, *topic.items])
            size = self._measure([joined], chapter)[0]
            if sum(size.heights) <= size.room - SLACK:
                slides[-1] = joined
                return
        if last.items and all(item.is_result for item in last.items):
            slides.pop()
            results = [replace(item, cost=Break.WORSE) for item in last.items]
            topic = replace(topic, items=[*results, *topic.items])
            sizes = self._measure([topic], chapter)[0]
        slides += divide(topic, sizes)

    def _measure(self, topics: list[Topic], chapter: int) -> list[Sizes]:
        self._page.set_content(pages.proof(topics, chapter, self._typesetter))
        return [Sizes(*each) for each in self._page.evaluate(MEASURE)]


def _made_to_fit(topic: Topic, sizes: Sizes) -> Topic | None:
    """The topic with a smaller exhibit or with a table halved, if it needs and allows one."""
    if topic.fallback and not sizes.exhibit_fits:
        return topic.fallback
    for index, (item, height) in enumerate(zip(topic.items, sizes.heights, strict=True)):
        if height > sizes.room - SLACK and len(item.rows) > 2:
            items = [*topic.items[:index], *halve_table(item), *topic.items[index + 1 :]]
            return replace(topic, items=items)
    return None


def _with_lead_ins_placed(topics: list[Topic], sizes: list[Sizes]) -> list[Topic]:
    """A lead-in that would crowd its figure's slide joins the text before it."""
    placed: list[Topic] = []
    for topic, size in zip(topics, sizes, strict=True):
        lead_in = [item for item in topic.items if item.optional]
        if lead_in and sum(size.heights) > size.room - SLACK:
            text = Topic(topic.title, topic.part, lead_in)
            last = placed[-1] if placed else None
            if last and last.title == topic.title and _is_open_text(last):
                placed[-1] = replace(last, items=[*last.items, *lead_in])
            elif text.words() >= LEAST_WORDS:
                placed.append(text)
            else:
                lead_in = []
            topic = replace(topic, items=topic.items[len(lead_in) :])
        placed.append(topic)
    return placed


def _is_open_text(topic: Topic) -> bool:
    """Whether more prose can follow it without seeming to be about an earlier result."""
    has_results = topic.interprets or any(item.is_result for item in topic.items)
    return not (topic.exhibit or topic.style or has_results)


def divide(topic: Topic, sizes: Sizes) -> list[Topic]:
    """An item that is too tall for any slide gets one to itself, and fails the check."""
    starts = _cheapest_starts(topic, sizes)
    return [
        replace(
            topic,
            items=topic.items[start:stop],
            is_sparse=_is_sparse(topic, start, stop, sizes),
        )
        for start, stop in pairwise([*starts, len(topic.items)])
    ]


def _is_sparse(topic: Topic, start: int, stop: int, sizes: Sizes) -> bool:
    """Whether the slide is only a few lines of text, which can be set in larger type."""
    is_text = all(item.html.startswith("<p") for item in topic.items[start:stop])
    is_short = sum(sizes.heights[start:stop]) < 0.5 * sizes.room
    return is_text and is_short and not topic.exhibit


def _cheapest_starts(topic: Topic, sizes: Sizes) -> list[int]:
    """The first item of each slide, by dynamic programming as in breaking lines of text."""
    room, items = max(1, sizes.room - SLACK), topic.items
    best: list[tuple[float, list[int]]] = [(0, [])]  # for the first n items
    for stop in range(1, len(items) + 1):
        options = []
        for start in reversed(range(stop)):
            height = sum(sizes.heights[start:stop])
            if height > room and start < stop - 1:
                break
            words = sum(item.words for item in items[start:stop])
            cost = (
                SLIDE_COST
                + (items[start].cost if start else 0)
                + UNEVENNESS_COST * max(0, 1 - height / room) ** 2
                + WORD_COST * max(0, words - WORDS)
            )
            options.append((best[start][0] + cost, [*best[start][1], start]))
        best.append(min(options))
    return best[-1][1] or [0]
