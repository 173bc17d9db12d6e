"""A Sphinx extension that replaces Sphinx's search with a search of the book's passages.

Sphinx's own index records only which pages hold a word, and includes code and TeX. This one is
made afresh from the built pages, so it holds nothing that they do not. It is a script, which a
page can load from a disk as well as from a server. book/_static/search.js shows the results.
"""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.config import Config

from tools.back_matter import spellings
from tools.passages import Passage, Section, sections

INDEX = "searchindex.js"
TEMPLATES = Path(__file__).parent / "templates"
QUESTION = re.compile(r"<summary>(?=[^<]*\?)")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", _add_templates)
    app.connect("builder-inited", _turn_off_sphinx_search)
    app.connect("doctree-read", _give_passages_ids, priority=900)  # after all other ids
    app.connect("html-collect-pages", _search_page)
    app.connect("build-finished", _write_index)
    app.add_js_file("search.engine.js", loading_method="defer")
    app.add_js_file("search.js", loading_method="defer")
    app.add_css_file("search.css", priority=900)
    return {"parallel_read_safe": True}


def _add_templates(app: Sphinx, config: Config) -> None:
    config.templates_path = [*config.templates_path, str(TEMPLATES)]


def _turn_off_sphinx_search(app: Sphinx) -> None:
    if isinstance(app.builder, StandaloneHTMLBuilder):
        app.builder.search = False
        # If this build fails, an earlier one's index, perhaps with solutions, must not remain.
        Path(app.outdir, INDEX).unlink(missing_ok=True)


def _give_passages_ids(app: Sphinx, document: nodes.document) -> None:
    ids = (f"passage-{number}" for number in count(1))
    for node in list(document.findall(nodes.Element)):
        if isinstance(node, nodes.raw) and node.astext().startswith("<details"):
            text = QUESTION.sub(lambda _: f'<summary id="{next(ids)}">', node.astext())
            node[:] = [nodes.Text(text)]
        elif _is_passage(node) and not node["ids"]:
            node["ids"].append(next(ids))


def _is_passage(node: nodes.Element) -> bool:
    is_in_a_row = isinstance(node.parent, nodes.entry)
    return isinstance(node, nodes.paragraph | nodes.row) and not is_in_a_row


def _search_page(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    yield "search", {"title": "Search"}, "search.html"


def _write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        pages = [_page(app, name) for name in app.env.collect_relations()]
        index = json.dumps(pages, ensure_ascii=False, separators=(",", ":"))
        Path(app.outdir, INDEX).write_text(f"rlbookSearchIndex = {index};", "utf-8")


def _page(app: Sphinx, name: str) -> dict[str, Any]:
    address = app.builder.get_target_uri(name)
    found = sections(Path(app.outdir, f"{name}.html").read_text("utf-8"))
    terms = app.env.metadata[name].get("key_terms", {})  # from tools/sphinx_terms.py
    return {
        "address": address,
        "sections": [_section(section) for section in found],
        "terms": [
            {"name": term, "spellings": spellings(term), "anchor": anchor}
            for term, anchor in terms.items()
        ],
    }


def _section(section: Section) -> dict[str, Any]:
    return _filled(section) | {"passages": list(map(_filled, section.passages))}


def _filled(record: Section | Passage) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if key != "name" or value}
