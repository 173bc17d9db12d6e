"""A Sphinx extension that finds the paragraph that introduces each key term, and indexes them.

Each chapter's metadata gets `key_terms`, which maps a term to its paragraph's id. Search puts
that paragraph first, and the appendix that holds `MARK` becomes the book's index.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.nodes import make_refnode

from tools.back_matter import bold_pattern
from tools.contents import chapters
from tools.term_index import Chapter, IndexEntry, index_entries

PREFIX = "term-"
MARK = "<!-- index -->"
INDEX_PAGE = "book/appendices/term_index"


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", _turn_off_sphinx_indices)
    app.connect("doctree-read", _anchor_key_terms)
    app.connect("doctree-resolved", _fill_in_index)
    app.connect("html-collect-pages", _redirect_to_index)
    return {"parallel_read_safe": True}


def _turn_off_sphinx_indices(app: Sphinx, config: Config) -> None:
    config.html_use_index = config.html_domain_indices = False


def _redirect_to_index(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    if INDEX_PAGE in app.env.found_docs:
        yield "genindex", {"destination": INDEX_PAGE}, "moved.html"


def _anchor_key_terms(app: Sphinx, document: nodes.document) -> None:
    lists = [s for s in document.findall(nodes.section) if s[0].astext() == "Key terms"]
    items = [item for section in lists for item in section.findall(nodes.list_item)]
    bold = list(document.findall(nodes.strong))
    anchors = app.env.metadata[app.env.docname]["key_terms"] = {}
    for item in items:
        name = next(item.findall(nodes.strong)).astext()
        first = next(b for b in bold if re.fullmatch(bold_pattern(name), b.astext(), re.I))
        passage = first.parent
        while not isinstance(passage, nodes.paragraph):
            passage = passage.parent
        if isinstance(passage.parent, nodes.entry):
            passage = passage.parent.parent  # the table's row
        if not passage["ids"]:
            passage["ids"].append(PREFIX + nodes.make_id(name))
        anchors[name] = passage["ids"][0]


def _fill_in_index(app: Sphinx, document: nodes.document, page: str) -> None:
    for mark in list(document.findall(nodes.raw)):
        if mark.astext().strip() == MARK:
            mark.replace_self(_index(app, page, index_entries(list(_chapters(app)))))


def _chapters(app: Sphinx) -> Iterator[Chapter]:
    for entry in chapters(Path(app.srcdir)):
        page = f"book/{entry.page}"
        if page in app.env.all_docs:
            terms = app.env.metadata[page]["key_terms"]
            yield Chapter(page, entry.label, terms, _paragraphs(app.env.get_doctree(page)))


def _paragraphs(document: nodes.document) -> dict[str, dict[str, str]]:
    """By section, and then by id. They end at the exercises, which hold the solutions."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for node in document.findall(nodes.Element):
        if isinstance(node, nodes.section) and node[0].astext() == "Exercises":
            break
        is_prose = isinstance(node, nodes.paragraph) and isinstance(node.parent, nodes.section)
        if is_prose and node["ids"]:
            found[node.parent["ids"][0]][node["ids"][0]] = node.astext()
    return found


def _index(app: Sphinx, page: str, entries: list[IndexEntry]) -> nodes.container:
    letters = nodes.paragraph(classes=["rlbook-index-letters"])
    index = nodes.container("", letters, classes=["rlbook-unsearched"])
    for letter, group in groupby(entries, lambda entry: entry.letter):
        anchor = f"letter-{letter.lower()}"
        letters += [nodes.reference("", letter, refid=anchor), nodes.Text(" ")]
        items = [nodes.list_item("", _line(app, page, entry)) for entry in group]
        terms = nodes.bullet_list("", *items, classes=["rlbook-index"])
        index += nodes.section("", nodes.title(text=letter), terms, ids=[anchor])
    return index


def _line(app: Sphinx, page: str, entry: IndexEntry) -> nodes.paragraph:
    line = nodes.paragraph(text=entry.term)
    for place, locator in enumerate(entry.locators):
        label = (nodes.strong if locator.introduces else nodes.inline)(text=locator.label)
        link = make_refnode(app.builder, page, locator.page, locator.anchor, label)
        line += [nodes.Text(", " if place else ": "), link]
    return line
