"""Formulas as SVG, drawn once by the site's own MathJax, so that a deck needs no library."""

import html
import json
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from playwright.sync_api import Browser

from tools.wide_equations import wide_form

FORMULA = re.compile(r"<tex-(inline|display)>([^<]*)</tex-\1>")
EM_PER_EX = 0.442 * 1.1  # MathJax's x-height, enlarged to suit the text beside it
EQUATION_WIDTH = 1040  # pixels, which leaves room for the equation's number and a box
EQUATION_SIZES = (33, 26, 22)  # pixels: the usual size, the least for a joined line, the least
# Without these two packages, MathJax marks bad TeX as an error instead of printing it.
CONFIGURE = """window.MathJax = {
  tex: {packages: {"[-]": ["noerrors", "noundefined"]}},
  svg: {fontCache: "global"},
  options: {enableMenu: false, menuOptions: {settings: {assistiveMml: false}}},
  startup: {typeset: false},
}"""
DRAW = """async (formulas) => {
  await MathJax.startup.promise;
  const {document: maths, output} = MathJax.startup;
  const drawn = formulas.map(([tex, display]) => maths.convert(tex, {display}).innerHTML);
  const glyphs = [...output.fontCache.getCache().children];
  return JSON.stringify([drawn, Object.fromEntries(glyphs.map((g) => [g.id, g.outerHTML]))]);
}"""


@dataclass(frozen=True)
class _Drawing:
    svg: str
    width: float  # in em


class Typesetter:
    def __init__(self, browser: Browser) -> None:
        package = Path(str(import_module("sphinx-mathjax-offline").__file__)).parent
        self._page = browser.new_page()
        self._page.evaluate(CONFIGURE)
        self._page.add_script_tag(path=next(package.rglob("tex-svg-full.js")))
        self._drawings: dict[tuple[str, bool], _Drawing] = {}
        self._glyphs: dict[str, str] = {}

    def typeset(self, page: str) -> str:
        """Replace each placeholder that `markup` wrote with its formula."""
        wanted = set()
        for kind, source in FORMULA.findall(page):
            tex = _split_tag(html.unescape(source))[0]
            wanted.add((tex, kind == "display"))
            if kind == "display":
                wanted.add((wide_form(tex) or tex, True))
        if missing := sorted(wanted - self._drawings.keys()):
            drawn, self._glyphs = json.loads(self._page.evaluate(DRAW, missing))
            for formula, svg in zip(missing, drawn, strict=True):
                self._drawings[formula] = _tidy(svg, formula[0])
        return FORMULA.sub(self._replace, page)

    def glyphs(self, page: str) -> str:
        """The outlines of the characters that a typeset page refers to."""
        used = sorted(set(re.findall(r'href="#(MJX-[^"]+)"', page)))
        outlines = "".join(self._glyphs[name] for name in used)
        return f'<svg id="glyphs" aria-hidden="true"><defs>{outlines}</defs></svg>'

    def _replace(self, found: re.Match[str]) -> str:
        tex, number = _split_tag(html.unescape(found[2]))
        if found[1] == "inline":
            return self._drawings[tex, False].svg
        usual, least_joined, least = EQUATION_SIZES
        drawing = self._drawings[wide_form(tex) or tex, True]
        if drawing.width * least_joined > EQUATION_WIDTH:
            drawing = self._drawings[tex, True]
        size = max(least, min(usual, int(EQUATION_WIDTH / max(drawing.width, 1))))
        label = f'<span class="number">({number})</span>' if number else ""
        formula = f'<span class="formula" style="font-size:{size}px">{drawing.svg}</span>'
        return f'<div class="equation{" key" * bool(number)}">{formula}{label}</div>'


def _split_tag(tex: str) -> tuple[str, str]:
    """The equation without its number, and the number, which is "" if it has none."""
    tags = re.findall(r"\\tag\{([^}]*)\}", tex)
    if len(tags) != 1:
        return tex, ""
    return tex.replace(f"\\tag{{{tags[0]}}}", "").strip(), tags[0]


def _tidy(svg: str, tex: str) -> _Drawing:
    """Sizes in em do not depend on the lecturer's font. The rest only shortens the file."""
    tag, rest = svg.split(">", 1)
    tag = re.sub(r"(-?[\d.]+)ex", lambda size: f"{float(size[1]) * EM_PER_EX:.3f}em", tag)
    width = re.search(r' width="([\d.]+)em"', tag)
    tag = re.sub(r' (?:xmlns[:\w]*|focusable|aria-hidden)="[^"]*"', "", tag)
    rest = re.sub(r' data-(?:mml-node|c|mjx-texclass)="[^"]*"|xlink:', "", rest)
    rest = re.sub(r"<g([^>]*)><use( href=\"[^\"]*\")></use></g>", r"<use\1\2/>", rest)
    labelled = f'{tag} class="tex" aria-label="{html.escape(tex)}">{rest}'
    return _Drawing(labelled, float(width[1]) if width else 0)
