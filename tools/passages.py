"""The prose of a built page, divided into the passages that search can find.

A passage is a paragraph, a table's row, a question or a hyperparameter. Its text is HTML whose
only tags are `sub` and `sup`.
"""

import html
import re
from dataclasses import dataclass, field
from typing import Any

import lxml.html

from tools.inline_maths import OMITTED, as_html

SKIPPED_TAGS = {"pre", "script", "style", "svg", "button", "nav", "noscript", "thead"}
SKIPPED_CLASSES = {
    "cell",
    "cell_output",
    "headerlink",
    "toctree-wrapper",
    "rlbook-interactive",
    "rlbook-launch",
    "rlbook-recorded",
    "rlbook-screen-only",
    "rlbook-unsearched",
}
HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
TYPED_SUBSCRIPT = re.compile(r"(?<=\b\w)_(?:\{([^{} <]+)\}|(\w)\b)")  # a docstring's G_{t+1}
SEPARATORS = {"td": " · ", "th": " · ", "dt": " · ", "dd": " ", "p": " ", "br": " "}


@dataclass
class Passage:
    """One passage.

    Attributes:
        anchor: Its own id, or else that of the nearest element around it.
        name: The name in the library that it describes, if any.
    """

    anchor: str
    html: str
    name: str = ""


@dataclass
class Section:
    """The passages under a heading, or under the signature of `name` in the API reference."""

    anchor: str
    title: str
    name: str = ""
    passages: list[Passage] = field(default_factory=list)


def sections(page: str) -> list[Section]:
    """The sections of the page's article. The first is headed by the page's title."""
    found: list[Section] = []
    for article in lxml.html.fromstring(page).xpath("(//article)[1]"):
        _gather(article, "", found)
    return found


def _gather(element: Any, anchor: str, found: list[Section]) -> None:
    if _is_skipped(element):
        return
    anchor = element.get("id", anchor)
    if element.tag in HEADINGS:
        found.append(Section(anchor, _text(element)))
    elif element.tag == "dt" and "sig-object" in element.classes:
        name = anchor.removeprefix("rlbook_lib.")
        found.append(Section(anchor, name, name))
    elif _is_passage(element):
        text = _text(element)
        if found and text and not text.startswith("Bases: "):  # autodoc's, before a docstring
            found[-1].passages.append(Passage(anchor, text, _described_name(element)))
    else:
        for child in element:
            _gather(child, anchor, found)


def _is_skipped(element: Any) -> bool:
    if not isinstance(element.tag, str):  # a comment
        return True
    classes = set(element.get("class", "").split())
    is_displayed_maths = element.tag == "div" and "math" in classes
    is_label = element.tag == "summary" and element.get("id") is None  # questions have ids
    is_listed = element.tag in SKIPPED_TAGS or bool(classes & SKIPPED_CLASSES)
    return is_listed or is_displayed_maths or is_label


def _is_passage(element: Any) -> bool:
    if element.tag in ("li", "figcaption"):
        return element.find(".//p") is None
    return element.tag in ("p", "tr", "summary") or "rlbook-hyperparameter" in element.classes


def _described_name(element: Any) -> str:
    """A hyperparameter, or a row whose first cell holds only a name_like_this, describes it."""
    if element.tag == "tr":
        name = element[0].text_content().strip()
        return name if re.fullmatch(r"[\w.]+_\w+", name) else ""
    return element.findtext("dt/code", "")


def _text(element: Any) -> str:
    text = " ".join(_inline(element).split()).strip("· ")
    return TYPED_SUBSCRIPT.sub(r"<sub>\1\2</sub>", text)


def _inline(element: Any) -> str:
    if isinstance(element.tag, str) and "math" in element.classes:
        tex = element.text_content().strip().removeprefix(r"\(").removesuffix(r"\)")
        return as_html(tex) if element.tag == "span" else f" {OMITTED} "
    if _is_skipped(element):
        return ""
    pieces = [html.escape(element.text or "", quote=False)]
    for child in element:
        pieces += [_inline(child), html.escape(child.tail or "", quote=False)]
    return "".join(pieces) + SEPARATORS.get(element.tag, "")
