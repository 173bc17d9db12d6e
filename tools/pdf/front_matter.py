"""The title page, the licence, the table of contents, and each page's running head."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from playwright.sync_api import Page
from pypdf import PdfReader

from tools.pdf.body import CHAPTER, SECTION, Body, Heading
from tools.pdf.printing import open_document, print_document
from tools.pdf.source import Source

LICENCE = "https://creativecommons.org/licenses/by/4.0/"
NUMERALS = [(100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix")]
NUMERALS += [(5, "v"), (4, "iv"), (1, "i")]
TITLE_PAGES = 2  # the title, and the licence on its back


@dataclass(frozen=True)
class Numbering:
    """Pages have Roman numerals until the first part, which begins on page 1.

    Attributes:
        front: The number of pages before the body.
        roman: That number, with the preface's pages.
    """

    front: int
    roman: int

    def label(self, index: int) -> str:
        """The number that is printed on a page, given its index in the whole book."""
        if index >= self.roman:
            return str(index - self.roman + 1)
        remainder, label = index + 1, ""
        for value, numeral in NUMERALS:
            count, remainder = divmod(remainder, value)
            label += numeral * count
        return label


@dataclass(frozen=True)
class FrontMatter:
    """`pdf` has the front pages, and then a sheet to lay over each page after the licence."""

    pdf: PdfReader
    numbering: Numbering


def print_front_matter(
    page: Page, origin: str, source: Source, body: Body, edition: str
) -> FrontMatter:
    def printed(html: str) -> PdfReader:
        open_document(page, origin, source.title, html)
        return print_document(page)

    def front_pages(numbering: Numbering) -> str:
        return _title_pages(source, edition) + _contents(body.headings, numbering)

    # The preface's page number depends on the length of the contents that list it.
    front = len(printed(front_pages(Numbering(0, 0))).pages)
    numbering = Numbering(front, front + body.preface_length)
    sheets = "".join(_running_heads(body, numbering))
    return FrontMatter(printed(front_pages(numbering) + sheets), numbering)


def _title_pages(source: Source, edition: str) -> str:
    title, author, address = escape(source.title), escape(source.author), source.repository
    main, comma, rest = title.partition(",")
    where = f', at <a href="{address}">{address}</a>' if address else ""
    return f"""
        <div class="title-page">
          <h1>{main}{comma}<small>{rest}</small></h1>
          <p class="author">{author[:1].upper()}{author[1:]}</p>
          <p class="edition">{edition}</p>
        </div>
        <div class="licence-page">
          <p><em>{title}</em><br>Copyright © {escape(str(source.year))} {author}</p>
          <p>The text, figures and exercises are licensed under the Creative Commons Attribution
          4.0 International licence (CC BY 4.0), <a href="{LICENCE}">{LICENCE}</a>. You may
          share and adapt them for any purpose if you credit the book, link to the licence and
          say whether you changed them. The code is under the MIT licence.</p>
          <p>Every chapter is a Jupyter notebook in the book’s repository{where}. The notebooks
          and the website also have the animations, the interactive figures, and the code that
          draws each figure and checks each result. The appendix that describes the library’s
          API is only on the website.</p>
        </div>"""


def _contents(headings: list[Heading], numbering: Numbering) -> str:
    # Chromium keeps a link only if its target is in the same document, so each row stands in
    # for its heading. Once the book is bound, the name leads to the heading itself.
    rows = (
        f'<a class="level-{heading.level}" id="{heading.anchor}" href="#{heading.anchor}">'
        f'<span class="number">{heading.number}</span>'
        f'<span class="title">{escape(heading.title)}</span><span class="leader"></span>'
        f"<span>{numbering.label(numbering.front + heading.page)}</span></a>"
        for heading in headings
        if heading.listed
    )
    return f'<nav class="contents"><h1>Contents</h1>{"".join(rows)}</nav>'


def _running_heads(body: Body, numbering: Numbering) -> Iterator[str]:
    """Even pages name the chapter and odd ones the section. Opening pages name neither."""

    def sheet(index: int, head: str) -> str:
        side = "opening" if not head else "even" if is_even(index) else "odd"
        spans = f"<span>{numbering.label(index)}</span><span>{escape(head)}</span>"
        return f'<div class="sheet"><div class="{side}">{spans}</div></div>'

    def is_even(index: int) -> bool:
        return (index - numbering.roman if index >= numbering.roman else index) % 2 == 1

    for index in range(TITLE_PAGES, numbering.front):
        yield sheet(index, "Contents" if index > TITLE_PAGES else "")
    chapter = section = ""
    for page in range(body.length):
        here = [heading for heading in body.headings if heading.page == page]
        for heading in here:
            if heading.level == CHAPTER:
                kind = "Chapter" if heading.number.isdigit() else "Appendix"
                prefix = f"{kind} {heading.number}. " if heading.number else ""
                chapter = section = prefix + heading.title
            elif heading.level == SECTION and heading.listed:
                section = heading.text
        index = numbering.front + page
        opens = any(heading.level <= CHAPTER for heading in here)
        yield sheet(index, "" if opens else chapter if is_even(index) else section)
