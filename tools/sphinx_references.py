"""A Sphinx extension that numbers chapters and figures, and turns mentions into links.

The notebooks are plain Markdown, in which "equation (5)" and "Figure 2" are only words. On the
site they are links, and Figure 2 of chapter 11 is shown as Figure 11.2.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging

from tools.back_matter import REFERENCE
from tools.mentions import Mention, citations, numbered_mentions
from tools.numbering import page_numbers

logger = logging.getLogger(__name__)
NOT_PROSE = (
    *(nodes.literal, nodes.FixedTextElement, nodes.math, nodes.title),
    *(nodes.reference, addnodes.pending_xref),
)


def setup(app: Sphinx) -> dict[str, Any]:
    # After tools/sphinx_layout.py, and before Sphinx collects the titles for its menus.
    app.connect("doctree-read", _number_and_link, priority=300)
    return {"parallel_read_safe": True}


def _number_and_link(app: Sphinx, document: nodes.document) -> None:
    numbers = page_numbers(Path(app.srcdir))
    page = app.env.docname
    if page not in numbers:
        return
    if title := document.next_node(nodes.title):
        title.insert(0, nodes.inline(text=f"{numbers[page]}. ", classes=["rlbook-number"]))
    if numbers[page].isdigit():
        _Linker(app, document, numbers).link()


class _Linker:
    def __init__(self, app: Sphinx, document: nodes.document, numbers: dict[str, str]) -> None:
        self._app, self._document, self._numbers = app, document, numbers
        self._page = app.env.docname
        self._anchors: set[str] = set()
        # The entries of the list of references, by first author and year.
        self._works: dict[tuple[str, str], list[nodes.list_item]] = defaultdict(list)
        self._tooltips: dict[str, str] = {}

    def link(self) -> None:
        self._anchor_equations_and_exercises()
        self._anchor_works()
        for text in list(self._document.findall(nodes.Text)):
            if not _is_prose(text):
                continue
            if "rlbook-figure-number" in text.parent["classes"]:
                text.parent.replace(text, nodes.Text(self._with_chapter(text, self._page)))
            else:
                self._link_text(text)

    def _anchor_equations_and_exercises(self) -> None:
        for element in self._document.findall(nodes.Element):
            if isinstance(element, nodes.math_block):
                if tag := re.search(r"\\tag\{(\d+)\}", element.astext()):
                    element["ids"].append(f"equation-{tag[1]}")
            elif isinstance(element, nodes.section) and (
                exercise := re.match(r"Exercise (\d+):", element[0].astext())
            ):
                element["ids"].append(f"exercise-{exercise[1]}")
                element["classes"].append("rlbook-exercise")
            self._anchors.update([*element["ids"], element.get("anchor", "")])

    def _anchor_works(self) -> None:
        for section in self._document.findall(nodes.section):
            if section[0].astext() == "References":
                for item in section.findall(nodes.list_item):
                    if work := REFERENCE.fullmatch(f"- {item.astext()}"):
                        self._works[work["authors"].split(",")[0], work["year"]].append(item)
        for (surname, year), items in self._works.items():
            anchor = _work_anchor(surname, year)
            items[0]["ids"].append(anchor)
            self._anchors.add(anchor)
            self._tooltips[anchor] = "\n".join(item.astext() for item in items)

    def _link_text(self, text: nodes.Text) -> None:
        words = text.astext()
        mentions = list(numbered_mentions(words, text.parent.astext()))
        for surname, year in self._works:
            mentions += citations(words, surname, year, _work_anchor(surname, year))
        pieces: list[nodes.Node] = []
        done = 0
        for mention in sorted(mentions, key=lambda each: each.start):
            if mention.start >= done:  # a second author may be the first of another work
                pieces += [nodes.Text(words[done : mention.start]), self._link(text, mention)]
                done = mention.end
        if pieces:
            text.parent.replace(text, [*pieces, nodes.Text(words[done:])])

    def _link(self, text: nodes.Text, mention: Mention) -> nodes.Node:
        words = text.astext()[mention.start : mention.end]
        page = _page_named_after(text, mention) or self._page
        if mention.anchor.startswith("figure-") and page in self._numbers:
            words = self._with_chapter(words, page)
        link = nodes.reference("", words, internal=True, classes=["rlbook-mention"])
        if page != self._page:
            if self._app.config.single_page:
                return nodes.Text(words)
            address = self._app.builder.get_relative_uri(self._page, page)
            link["refuri"] = f"{address}#{mention.anchor}"
        elif mention.anchor in self._anchors:
            link["refid"] = mention.anchor
            if mention.anchor in self._tooltips:
                link["reftitle"] = self._tooltips[mention.anchor]
        else:
            logger.warning(
                f"The text mentions {words!r}, but this page has no {mention.anchor}. Correct "
                'the number, or name the chapter, as in "Exercise 1 of [GAE](gae.ipynb)".',
                location=self._page,
            )
            return nodes.Text(words)
        return link

    def _with_chapter(self, words: str, page: str) -> str:
        return re.sub(r"\d+", rf"{self._numbers[page]}.\g<0>", words)


def _work_anchor(surname: str, year: str) -> str:
    return nodes.make_id(f"reference {surname} {year}")


def _is_prose(text: nodes.Text) -> bool:
    ancestor = text.parent
    while ancestor is not None:
        if isinstance(ancestor, NOT_PROSE) or (
            isinstance(ancestor, nodes.section) and ancestor[0].astext() == "References"
        ):
            return False
        ancestor = ancestor.parent
    return True


def _page_named_after(text: nodes.Text, mention: Mention) -> str:
    """The other chapter in "Exercise 1 of [GAE](gae.ipynb)", or else ""."""
    if text.astext()[mention.end :] not in (" of ", " of the "):
        return ""
    # `index` compares by value, and two pieces of text may be equal.
    place = next(k for k, child in enumerate(text.parent.children) if child is text)
    following = text.parent.children[place + 1 : place + 2]
    is_link = following and isinstance(following[0], addnodes.pending_xref)
    return following[0]["reftarget"] if is_link else ""  # type: ignore[index]
