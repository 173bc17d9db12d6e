"""Reading the finished PDF back with PDFium, to check what a reader will see."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2  # type: ignore[import-untyped]
from pypdf import PdfReader

from tools.pdf.body import Heading, destinations
from tools.pdf.front_matter import TITLE_PAGES

# In points. They are a little less than the margins in typography.css, since letters may lean.
SIDE_MARGIN = 72
HEAD_AND_FOOT = 60


def check_pdf(file: Path, headings: list[Heading], front: int, solutions: int) -> list[str]:
    """The problems of a book with these headings, front pages and number of solutions."""
    problems = []
    texts, numbers, found = [], [], 0
    with closing(pypdfium2.PdfDocument(file)) as pdf:
        labels = [pdf.get_page_label(index) for index in range(len(pdf))]
        for label, page in zip(labels, pdf, strict=True):
            width, height = page.get_size()
            text = page.get_textpage()
            texts.append(text.get_text_bounded(0, HEAD_AND_FOOT, width, height - HEAD_AND_FOOT))
            head = text.get_text_bounded(bottom=height - HEAD_AND_FOOT)
            numbers.append(_letters(head + text.get_text_bounded(top=HEAD_AND_FOOT)))
            left = text.get_text_bounded(right=SIDE_MARGIN)
            if spill := f"{left}{text.get_text_bounded(left=width - SIDE_MARGIN)}".strip():
                problems.append(f"page {label} has text in its margin: {spill[:60]!r}")
            found += _count_lines(text, "Solution")
            page.close()

    for label, head in list(zip(labels, numbers, strict=True))[TITLE_PAGES:]:
        if not (head.startswith(label) or head.endswith(label)):
            problems.append(f"page {label} does not show its number: {head!r}")
    contents = "\n".join(texts[TITLE_PAGES:front])
    problems += _check_contents(contents, dict(zip(labels, texts, strict=True)), headings)
    if found != solutions:
        problems.append(f"this edition should have {solutions} solutions, but has {found}")
    return [*problems, *_check_links(file, labels)]


def _count_lines(text: pypdfium2.PdfTextPage, word: str) -> int:
    """The number of lines on a page that have this word and nothing else."""
    count, search = 0, text.search(word, match_case=True)
    while match := search.get_next():
        _, bottom, _, top = text.get_charbox(match[0])
        middle = (bottom + top) / 2
        line = text.get_text_bounded(bottom=middle - 1, top=middle + 1)
        count += "".join(line.split()) == word
    return count


def _check_contents(
    contents: str, texts: dict[str, str], headings: list[Heading]
) -> Iterator[str]:
    """Reads each entry's page number in the contents, and looks for the heading there."""
    listed = [heading.text for heading in headings if heading.listed]
    unread = _letters(contents).removeprefix("contents")
    for title, following in zip(listed, [*map(_letters, listed[1:]), "$"], strict=True):
        entry = re.match(rf"{_letters(title)}(\d+?|[ivxlc]+?)(?={following})", unread)
        if entry is None:
            yield f"the contents have no page number for {title!r}, or lack the next entry"
            return
        if _letters(title) not in _letters(texts.get(entry[1], "")):
            yield f"the contents put {title!r} on page {entry[1]}, but it is not there"
        unread = unread[entry.end() :]


def _check_links(file: Path, labels: list[str]) -> Iterator[str]:
    pdf = PdfReader(file)
    for label, page in zip(labels, pdf.pages, strict=True):
        for reference in page.annotations or []:
            link = reference.get_object()
            address = link["/A"].get("/URI", "") if "/A" in link else ""
            if re.match(r"file:|https?://(127\.0\.0\.1|localhost)\b", address):
                yield f"page {label} links to {address}, which a reader cannot open"
            elif not address and link.get("/Dest") not in destinations(pdf):
                yield f"page {label} has a link that leads nowhere"


def _letters(text: str) -> str:
    """Without spaces, ligatures and styles of letter, which differ from one font to another."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).lower()
