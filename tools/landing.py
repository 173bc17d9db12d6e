"""The generated parts of the landing page: the map of the book, and the reading paths."""

import yaml

from tools.contents import Entry, chapters
from tools.numbering import page_numbers
from tools.project import ROOT


def book_map() -> str:
    """A card for each part, with its chapters and the question that each one answers."""
    numbers, by_page = page_numbers(), {f"book/{each.page}": each for each in chapters()}
    cards = []
    for part in yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))["parts"]:
        pages = [each["file"] for each in part["chapters"]]
        entries = [(numbers[page], by_page[page]) for page in pages if page in by_page]
        lines = [
            f"{n}. [{each.title}]({each.page}.ipynb) {each.question}" for n, each in entries
        ]
        if lines:
            cards += ['<div class="rlbook-part">', f"**{part['caption']}**", "\n".join(lines)]
            cards.append("</div>")
    return "\n\n".join(['<div class="rlbook-parts">', *cards, "</div>"])


def chapters_leading_to(names: list[str]) -> list[Entry]:
    """Those chapters and all that they build on, in reading order."""
    book = chapters()
    if unknown := set(names) - {chapter.name for chapter in book}:
        raise ValueError(
            f"A reading path leads to {sorted(unknown)}, but no chapter has that name. "
            "Use the name of a notebook in _toc.yml."
        )
    needed = set(names)
    for chapter in reversed(book):
        if chapter.name in needed:
            needed.update(chapter.prerequisites)
    return [chapter for chapter in book if chapter.name in needed]


def reading_path(names: list[str], after: list[str]) -> str:
    """The links of a path, for a reader who has already followed the path to `after`."""
    known = chapters_leading_to(after)
    path = [chapter for chapter in chapters_leading_to(names) if chapter not in known]
    return " → ".join(f"[{chapter.label}]({chapter.page}.ipynb)" for chapter in path)
