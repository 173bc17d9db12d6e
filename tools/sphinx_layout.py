"""A Sphinx extension that gives the notebooks' plain Markdown the structure of a book.

It finds figures, boxes, tables and equations by the way in which docs/writing.md says to write
them, and marks them for the style sheets in book/_static.
"""

import html
import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from tools.wide_equations import wide_form

# A quotation is a box of one of these kinds if it opens with these words in bold.
BOXES = {
    "algorithm": r"Algorithm\b.*",
    "definition": r"Definition\b.*",
    "theorem": r"(Theorem|Lemma|Proposition|Corollary)\b.*|.* theorem\.",
}
# The dark theme swaps a figure's light and dark, unless that would change what it says:
# when it shows an image or a colour map, or its caption names a colour that would not survive.
DRAWS_AN_IMAGE = re.compile(
    r"imshow|pcolormesh|contourf|plot_grid|rlbook-player|cmap=|colorbar"
)
NAMES_A_SHADE = re.compile(r"\b(black|white|yellow|(dark|bright|pale|light)(e?r|e?st)?)\b")


def setup(app: Sphinx) -> dict[str, Any]:
    for step in (_mark_boxes, _box_objectives, _gather_figures, _prepare_equations):
        app.connect("doctree-read", step, priority=200)
    app.connect("doctree-read", _keep_punctuation_with_maths, priority=600)
    app.connect("doctree-read", _let_long_names_break, priority=600)
    return {"parallel_read_safe": True}


def keeps_its_colours(code: str, caption: str) -> bool:
    """Whether the dark theme must only dim the figure, and not swap its light and dark."""
    return bool(DRAWS_AN_IMAGE.search(code) or NAMES_A_SHADE.search(caption))


def _mark_boxes(app: Sphinx, document: nodes.document) -> None:
    for quotation in document.findall(nodes.block_quote):
        opening = _bold_opening(quotation[0])
        kinds = (kind for kind, words in BOXES.items() if re.fullmatch(words, opening))
        quotation["classes"].append(f"rlbook-{next(kinds, 'note')}")


def _box_objectives(app: Sphinx, document: nodes.document) -> None:
    for paragraph in list(document.findall(nodes.paragraph)):
        if _bold_opening(paragraph) == "Learning objectives.":
            parent, place = paragraph.parent, paragraph.parent.index(paragraph)
            contents = parent.children[place : place + 2]
            parent[place : place + 2] = [
                nodes.container("", *contents, classes=["rlbook-objectives"])
            ]


def _gather_figures(app: Sphinx, document: nodes.document) -> None:
    """Each caption, and the output of the cell above it, go into one <figure>."""
    for caption in list(document.findall(nodes.paragraph)):
        if not (number := re.fullmatch(r"Figure (\d+)\.", _bold_opening(caption))):
            continue
        parent, place = caption.parent, caption.parent.index(caption)
        cell = parent.children[place - 1]
        outputs = [
            each
            for each in cell.findall(nodes.container)
            if each.get("nb_element") == "cell_code_output"
        ]
        keeps_colours = keeps_its_colours(cell.astext(), caption.astext())
        for output in outputs:
            output.parent.remove(output)
        caption["classes"].append("rlbook-caption")
        next(caption.findall(nodes.strong))["classes"].append("rlbook-figure-number")
        classes = "rlbook-figure" + " rlbook-true-colours" * keeps_colours
        anchor = f"figure-{number[1]}"
        opening = _html(f'<figure class="{classes}" id="{anchor}">')
        opening["anchor"] = anchor
        parent[place : place + 1] = [
            *(opening, *outputs, _html("<figcaption>"), caption),
            _html("</figcaption></figure>"),
        ]


def _prepare_equations(app: Sphinx, document: nodes.document) -> None:
    for block in list(document.findall(nodes.math_block)):
        if block.get("nowrap"):
            continue
        tex = block.astext()
        # Sphinx would wrap maths of several lines in `split`, inside which \tag is an error.
        block["nowrap"] = True
        block[:] = [nodes.Text(f"\\[{tex}\\]")]
        if wide := wide_form(tex):  # equations.js shows it wherever it fits
            marker = f'<template class="rlbook-wide-form" data-tex="{html.escape(wide)}">'
            block.parent.insert(block.parent.index(block) + 1, _html(f"{marker}</template>"))


def _keep_punctuation_with_maths(app: Sphinx, document: nodes.document) -> None:
    """A browser may break a line after any formula, and so start the next one with a comma."""
    for maths in list(document.findall(nodes.math)):
        parent, place = maths.parent, maths.parent.index(maths)
        after = parent.children[place + 1 : place + 2]
        if after and isinstance(after[0], nodes.Text):
            text = after[0].astext()
            if marks := re.match(r"[,.;:?)]+", text):
                unbroken = nodes.inline("", "", maths, nodes.Text(marks[0]))
                unbroken["classes"].append("rlbook-unbroken")
                parent[place : place + 2] = [unbroken, nodes.Text(text[marks.end() :])]


def _let_long_names_break(app: Sphinx, document: nodes.document) -> None:
    """In a table's narrow column, a long name breaks between its words, and not inside one."""
    for table in document.findall(nodes.table):
        for code in list(table.findall(nodes.literal)):
            if len(code.astext()) > 14 and not isinstance(code.parent, nodes.reference):
                words = " ".join(map(_breakable, code.astext().split()))
                code.replace_self(_html(f'<code class="literal notranslate">{words}</code>'))


def _breakable(name: str) -> str:
    parts = re.split(r"(?<=[a-z][_.(/])(?=\w)|(?<=[a-z])(?=[A-Z])", name)
    return "<wbr>".join(f'<span class="pre">{html.escape(part)}</span>' for part in parts)


def _bold_opening(paragraph: nodes.Node) -> str:
    parts = [part for part in paragraph.children if part.astext()]
    return parts[0].astext() if parts and isinstance(parts[0], nodes.strong) else ""


def _html(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")
