"""Printing the preface, chapters and appendices as one document.

In one document each font is embedded once, and a link to another chapter is an internal link.
"""

from dataclasses import asdict, dataclass
from typing import Any

from playwright.sync_api import Page
from pypdf import PdfReader

from tools.pdf.printing import open_document, print_document, read
from tools.pdf.source import PdfError, Source

PART, CHAPTER, SECTION, SUBSECTION = range(4)


@dataclass(frozen=True)
class Heading:
    """A heading, and where it was printed.

    Attributes:
        number: Such as "II", "4" or "4.2", or "" if it has none.
        title: Its text, with any maths as plain characters.
        anchor: The name of its destination in the PDF.
        listed: Whether the table of contents lists it.
        page: The index of its page in the body, from 0.
        top: Its height on that page, in points.
    """

    level: int
    number: str
    title: str
    anchor: str
    listed: bool
    page: int
    top: float

    @property
    def text(self) -> str:
        return f"{self.number} {self.title}".strip()


@dataclass(frozen=True)
class Body:
    """`pdfs` has the text, and then the index if there is one."""

    pdfs: list[PdfReader]
    headings: list[Heading]

    @property
    def length(self) -> int:
        return sum(len(pdf.pages) for pdf in self.pdfs)

    @property
    def preface_length(self) -> int:
        return next((each.page for each in self.headings if each.level == PART), self.length)


def print_body(page: Page, origin: str, source: Source, solutions: bool) -> Body:
    open_document(page, origin, source.title)
    parts = [asdict(part) for part in source.parts]
    _refuse(page.evaluate(read("assemble.js"), {"parts": parts, "solutions": solutions}))
    headings = page.evaluate(read("number_headings.js"))
    _refuse(page.evaluate(read("fit_and_inspect.js")))
    page.evaluate(read("place_figures.js"))

    # The index is printed last, when the pages that it refers to are known.
    index = page.locator("article.index")
    index.evaluate_all("all => all.forEach((index) => (index.hidden = true))")
    pdfs = [print_document(page)]
    if index.count():
        places = _places(pdfs)
        first = places[next(each["anchor"] for each in headings if each["level"] == PART)][0]
        labels = {anchor: number - first + 1 for anchor, (number, _) in places.items()}
        page.evaluate(read("fill_index.js"), labels)
        pdfs.append(print_document(page))
    places = _places(pdfs)
    for heading in headings:
        heading["page"], heading["top"] = places[heading["anchor"]]
    return Body(pdfs, [Heading(**heading) for heading in headings])


def destinations(pdf: PdfReader) -> Any:
    """The PDF's named destinations, each as [page, "/XYZ", left, top, zoom]."""
    return pdf.root_object["/Dests"]


def _places(pdfs: list[PdfReader]) -> dict[str, tuple[int, float]]:
    """For each anchor, the index of its page and its height on that page."""
    places, start = {}, 0
    for pdf in pdfs:
        indices = {page.indirect_reference: start + k for k, page in enumerate(pdf.pages)}
        for name, (page, _, _, top, _) in destinations(pdf).items():
            places[name.removeprefix("/")] = indices[page], float(top)
        start += len(pdf.pages)
    return places


def _refuse(problems: list[str]) -> None:
    if problems:
        raise PdfError("\n  ".join(["These cannot be printed. Correct them:", *problems]))
