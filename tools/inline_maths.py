"""Inline TeX as text with subscripts and superscripts, for the excerpts of search results."""

import html
import re
from functools import cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

SCRIPTS = {
    "msub": ["sub"],
    "msup": ["sup"],
    "msubsup": ["sub", "sup"],
    "munder": ["sub"],
    "munderover": ["sub", "sup"],
}
ACCENTS = {"^": "\u0302", "~": "\u0303", "¯": "\u0304", "―": "\u0304", "˙": "\u0307"}
RELATIONS = set("=<>≤≥≈≠∈←→∝∼~≐≪≫")
OMITTED = "…"


@cache
def as_html(tex: str) -> str:
    """A formula that cannot be converted is shown as an ellipsis, and never as TeX."""
    try:
        text = _linear(convert_to_element(tex))
    except Exception:  # the converter's errors have no common base class
        return OMITTED
    return OMITTED if "\\" in text else " ".join(text.split())


def _linear(element: Element) -> str:
    parts = [_linear(child) for child in element]
    if element.tag == "msup" and set(parts[1]) <= set("′″"):  # primes are already raised
        return "".join(parts)
    if element.tag in SCRIPTS:
        base, *scripts = parts
        # An excerpt may be cut at any space, so there must be none inside a tag.
        return base + "".join(
            f"<{tag}>{''.join(script.split())}</{tag}>"
            for tag, script in zip(SCRIPTS[element.tag], scripts, strict=True)
        )
    if element.tag == "mover":
        return parts[0] + ACCENTS.get(parts[1].strip(), "")
    if element.tag == "mfrac":
        return "/".join(map(_bracketed, parts))
    if element.tag == "msqrt":
        return "√" + _bracketed("".join(parts))
    if element.tag == "mspace":
        return "" if element.get("width", "").startswith(("-", "negative")) else " "
    text = html.unescape(element.text or "")
    if text in RELATIONS or (len(text) > 1 and text.isalpha()):  # as in "x = log p"
        text = f" {text} "
    return html.escape(", " if text == "," else text, quote=False) + "".join(parts)


def _bracketed(part: str) -> str:
    is_one_symbol = re.fullmatch(r"[\d.]+|.", re.sub(r"<(su[bp])>.*?</\1>", "", part))
    return part if is_one_symbol else f"({part.strip()})"
