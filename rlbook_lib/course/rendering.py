"""A student's Markdown, maths and figures as HTML that can run nothing and load nothing."""

import base64
import binascii
import html
import re
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

MATHML_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd", "menclose"),
}
MATHML_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "stretchy", "fence", "accent", "mathvariant"),
    *("columnalign", "linethickness", "width", "minsize", "maxsize", "movablelimits"),
}
LONGEST_FORMULA = 3000  # characters
IMAGE_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}
# Colab pastes a picture into a text cell in this form.
PASTED_IMAGE = re.compile(r"!\[[^\]]*\]\(data:image/\w+;base64,([\w+/=\s]+)\)")


def markdown(text: str) -> str:
    """HTML in the text is shown as it was typed, and so are links."""
    return _PARSER.render(text)


def decode_image(encoded: str) -> tuple[bytes, str] | None:
    """The bytes and the suffix, if this is a PNG or a JPEG. An SVG could hold a script."""
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        return None
    return next(
        ((data, end) for start, end in IMAGE_TYPES.items() if data.startswith(start)), None
    )


def _maths(latex: str, options: dict[str, Any]) -> str:
    as_typed = f"<code>{html.escape(latex)}</code>"
    if len(latex) > LONGEST_FORMULA or re.search(r"\\(def|(re)?new[a-z]+|Declare)", latex):
        return as_typed  # a macro can expand for ever
    known = re.sub(r"\{(aligned|gathered)\}", "{align*}", latex)
    try:
        mathml = convert(known, display="block" if options["display_mode"] else "inline")
    except Exception:  # it has a class of its own for each way that LaTeX can be wrong
        return as_typed
    return nh3.clean(mathml, tags=MATHML_TAGS, attributes={"*": MATHML_ATTRIBUTES})


_PARSER = (
    MarkdownIt("js-default")
    .disable(["link", "image", "autolink", "reference"])
    .use(dollarmath_plugin, renderer=_maths, double_inline=True, allow_labels=False)
)
