"""Joining the front matter and the body, with running heads, bookmarks and page labels."""

from pathlib import Path
from typing import Any

from pypdf import PageObject, PdfWriter
from pypdf.constants import PageLabelStyle
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    Fit,
    IndirectObject,
    NameObject,
)

from tools.pdf.body import PART, Body, destinations
from tools.pdf.front_matter import TITLE_PAGES, FrontMatter
from tools.pdf.source import Source


def bind(source: Source, front: FrontMatter, body: Body, file: Path) -> None:
    book = PdfWriter()
    numbering = front.numbering
    for page in front.pdf.pages[: numbering.front]:
        book.add_page(page)
    places = book.root_object[NameObject("/Dests")] = DictionaryObject()
    for pdf in body.pdfs:
        added = {page.indirect_reference: book.add_page(page) for page in pdf.pages}
        for name, (target, *position) in destinations(pdf).items():
            places[name] = ArrayObject([added[target].indirect_reference, *position])
    sheets = front.pdf.pages[numbering.front :]
    for page, sheet in zip(book.pages[TITLE_PAGES:], sheets, strict=True):
        _overlay(book, page, sheet)

    book.set_page_label(0, numbering.roman - 1, PageLabelStyle.LOWERCASE_ROMAN)
    if numbering.roman < len(book.pages):
        book.set_page_label(numbering.roman, len(book.pages) - 1, PageLabelStyle.DECIMAL)
    _add_bookmarks(book, body, numbering.front)
    book.add_metadata({"/Title": source.title, "/Author": source.author})
    book.page_mode = "/UseOutlines"
    book.write(file)


def _overlay(book: PdfWriter, page: Any, sheet: PageObject) -> None:
    """Draws the sheet as a form. `merge_page` would parse the whole page, which is slow."""

    def stream(data: bytes, **entries: Any) -> IndirectObject:
        content = DecodedStreamObject()
        content.set_data(data)
        content.update({NameObject(f"/{key}"): value for key, value in entries.items()})
        return book._add_object(content.flate_encode() if entries else content)

    drawing = sheet.get_contents()
    assert drawing is not None
    form = stream(
        drawing.get_data(),
        Subtype=NameObject("/Form"),
        BBox=sheet.mediabox,
        Resources=sheet["/Resources"].clone(book),
    )
    forms = page["/Resources"].setdefault(NameObject("/XObject"), DictionaryObject())
    forms[NameObject("/RunningHead")] = form
    page[NameObject("/Contents")] = ArrayObject(
        [stream(b"q\n"), page.raw_get("/Contents"), stream(b"\nQ /RunningHead Do")]
    )


def _add_bookmarks(book: PdfWriter, body: Body, first_page: int) -> None:
    book.add_outline_item(title="Contents", page_number=TITLE_PAGES)
    parents: dict[int, IndirectObject] = {}
    for heading in body.headings:
        parents = {level: item for level, item in parents.items() if level < heading.level}
        parents[heading.level] = book.add_outline_item(
            title=heading.text,
            page_number=first_page + heading.page,
            parent=parents[max(parents)] if parents else None,
            fit=Fit.xyz(top=heading.top),
            is_open=heading.level == PART,
        )
