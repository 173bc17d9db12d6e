"""Markdown as HTML, in which each formula is a <tex-inline> element until it is typeset."""

import html
import re

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

MARKDOWN = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, allow_labels=False)
MARKDOWN.add_render_rule(
    "math_inline",
    lambda self, tokens, index, *_: (
        f"<tex-inline>{html.escape(tokens[index].content)}</tex-inline>"
    ),
)
# A deck is copied and presented away from the site, so its links become plain text.
MARKDOWN.add_render_rule("link_open", lambda *_: "")
MARKDOWN.add_render_rule("link_close", lambda *_: "")
# A line may break on either side of a picture, which would part a formula from its comma.
PUNCTUATED_FORMULA = re.compile(r"\(?<tex-inline>[^<]*</tex-inline>(?:[,.;:?)]+|-?\w+)?")


def inline(text: str) -> str:
    rendered = MARKDOWN.renderInline(text)
    return PUNCTUATED_FORMULA.sub(r'<span class="maths">\g<0></span>', rendered)


def table(rows: list[list[str]]) -> str:
    head = "".join(f"<th>{inline(cell)}</th>" for cell in rows[0])
    body = "".join(
        f"<tr>{''.join(f'<td>{inline(cell)}</td>' for cell in row)}</tr>" for row in rows[1:]
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def equation(tex: str) -> str:
    return f"<tex-display>{html.escape(tex)}</tex-display>"


def number_figures(page: str, chapter: int) -> str:
    """Put the chapter's number before each figure's, as in "Figure 11.2"."""
    return re.sub(
        r"\bFigure \d+(?!\.?\d)|\bFigures \d+(?:(?:,| and| to) \d+)+(?!\.?\d)",
        lambda found: re.sub(r"\d+", rf"{chapter}.\g<0>", found[0]).replace(" ", "\xa0", 1),
        page,
    )
