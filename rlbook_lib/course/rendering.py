"""A student's Markdown, maths and figures as HTML that can run nothing and load nothing."""

import base64
import binascii
import html
import re

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt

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
# JupyterLab takes the maths out before it reads the Markdown, so that a + at the start of a
# formula's line is not a bullet. The first alternative passes over code and escaped dollars.
CODE_OR_MATHS = re.compile(
    r"""
    (?P<code> ^[ ]*(?P<fence>```|~~~) .*? (?:^[ ]*(?P=fence)|\Z)
        | (?P<ticks>`+) [^`\n]+ (?P=ticks) | \\\$ )
    | \$\$ (?P<display> (?:\\.|[^\\$]|\$(?!\$))+ ) \$\$
    | \\\\\[ (?P<bracketed> .+? ) \\\\\]
    | (?P<environment> \\begin\{(?P<name>[a-z]+\*?)\} .*? \\end\{(?P=name)\} )
    | \$ (?P<inline> (?:\\.|[^\\$\n]|\n(?![ ]*\n))+ ) \$
    | \\\\\( (?P<parenthesised> .+? ) \\\\\)
    """,
    re.M | re.S | re.X,
)
ALIGNED = re.compile(r"\\(begin|end)\{(?:align|aligned|gather|gathered|eqnarray|multline)\*?\}")
UNNEEDED = re.compile(
    r"\\(?:begin|end)\{equation\*?\}|\\(?:nonumber|notag)\b|\\label\{[^{}]*\}"
)
# The converter does not know \arg, and leaves no space after the others.
OPERATOR = re.compile(r"\\(arg|log|ln|exp|sin|cos|tanh)(?![A-Za-z])")
SLOT = "\ue000"  # a private-use character, on each side of a formula's number
_PARSER = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def markdown(text: str) -> str:
    """HTML in the text is shown as it was typed, and so are links."""
    formulas: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        display = match["display"] or match["bracketed"] or match["environment"]
        latex = display or match["inline"] or match["parenthesised"]
        if re.search(
            r"(?:\A|\n) *>[^\n]*\Z", match.string[max(match.start() - 200, 0) : match.start()]
        ):
            latex = re.sub(r"\n *> ?", "\n", latex)  # the formula is inside a block quotation
        formulas.append(_maths(latex, is_display=bool(display)))
        return f"{SLOT}{len(formulas) - 1}{SLOT}"

    page = _PARSER.render(CODE_OR_MATHS.sub(set_aside, text.replace(SLOT, "\ufffd")))
    return re.sub(
        rf"{SLOT}(\d+){SLOT}", lambda slot: "".join(formulas[int(slot[1]) :][:1]), page
    )


def decode_image(encoded: str) -> tuple[bytes, str] | None:
    """The bytes and the suffix, if this is a PNG or a JPEG. An SVG could hold a script."""
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        return None
    return next(
        ((data, end) for start, end in IMAGE_TYPES.items() if data.startswith(start)), None
    )


def _maths(latex: str, is_display: bool) -> str:
    as_typed = f"<code>{html.escape(latex)}</code>"
    if len(latex) > LONGEST_FORMULA or re.search(r"\\(def|(re)?new[a-z]+|Declare)", latex):
        return as_typed  # a macro can expand for ever
    known = ALIGNED.sub(r"\\\1{align*}", UNNEEDED.sub("", latex)).strip()
    known = OPERATOR.sub(r"\\operatorname{\1}", known)
    try:
        mathml = convert(known, display="block" if is_display else "inline")
    except Exception:  # it has a class of its own for each way that LaTeX can be wrong
        return as_typed
    # The converter copies the contents of \text as they are, and a < would hide what follows.
    mathml = re.sub(
        r"(?<=<mtext>).*?(?=</mtext>)", lambda text: text[0].replace("<", "&lt;"), mathml
    )
    return nh3.clean(mathml, tags=MATHML_TAGS, attributes={"*": MATHML_ATTRIBUTES})
