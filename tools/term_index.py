"""The entries of the book's index: where each key term is introduced, and where it is used."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from tools.back_matter import sort_key, spellings

FEWEST_USES = 3  # a chapter that uses a term less often only mentions it in passing
MOST_OTHER_CHAPTERS = 3
ABBREVIATION = re.compile(r" \(([A-Z][A-Za-z0-9]*[A-Z0-9])\)")


@dataclass(frozen=True)
class Chapter:
    """A chapter's text.

    Attributes:
        terms: For each of its key terms, the id of the passage that introduces it.
        sections: For each section, the text of each paragraph, by the paragraph's id.
    """

    page: str
    label: str
    terms: dict[str, str]
    sections: dict[str, dict[str, str]]

    def uses(self, phrases: set[str]) -> int:
        return _count(phrases, self._whole)

    def main_use(self, phrases: set[str]) -> str:
        """The id of the first paragraph that has a phrase, in the section that has most."""
        section = max(self._plain, key=lambda each: _count(phrases, "".join(each.values())))
        return next(anchor for anchor, text in section.items() if _count(phrases, text))

    @cached_property
    def _plain(self) -> list[dict[str, str]]:
        return [
            {anchor: _comparable(text) for anchor, text in section.items()}
            for section in self.sections.values()
        ]

    @cached_property
    def _whole(self) -> str:
        return "".join(text for section in self._plain for text in section.values())


@dataclass(frozen=True)
class Locator:
    page: str
    anchor: str
    label: str
    introduces: bool


@dataclass(frozen=True)
class IndexEntry:
    letter: str
    term: str
    locators: list[Locator]


def index_entries(chapters: list[Chapter]) -> list[IndexEntry]:
    """An entry for each term, under its name in the glossary, and one for its abbreviation."""
    listings: dict[str, list[tuple[str, Chapter]]] = defaultdict(list)
    for chapter in chapters:
        for term in chapter.terms:
            listings[sort_key(term.partition(" (")[0])].append((term, chapter))
    entries = []
    for key, listed in sorted(listings.items()):
        locators = [Locator(c.page, c.terms[term], c.label, True) for term, c in listed]
        phrases = {_comparable(each) for term, _ in listed for each in spellings(term)}
        others = [c for c in chapters if c.page not in {each.page for each in locators}]
        name = listed[0][0]
        abbreviation = ABBREVIATION.search(name)
        # One word, such as "baseline", often has another sense in another chapter.
        if " " in key or abbreviation:
            locators += _main_uses(phrases, others)
        entries.append(IndexEntry(key[0].upper(), name, locators))
        if abbreviation:
            short, full = abbreviation[1], name.replace(abbreviation[0], "")
            entries.append(IndexEntry(short[0], f"{short} ({full})", locators))
    return sorted(entries, key=lambda entry: sort_key(entry.term.partition(" (")[0]))


def _main_uses(phrases: set[str], chapters: list[Chapter]) -> list[Locator]:
    uses = {chapter.page: chapter.uses(phrases) for chapter in chapters}
    most = sorted(uses, key=lambda page: -uses[page])[:MOST_OTHER_CHAPTERS]
    return [
        Locator(chapter.page, chapter.main_use(phrases), chapter.label, False)
        for chapter in chapters
        if chapter.page in most and uses[chapter.page] >= FEWEST_USES
    ]


def _comparable(text: str) -> str:
    """Lower-case words without a final s, between spaces, so that only whole words match."""
    words = re.findall(r"\w+", text.lower())
    return "".join(f" {word.removesuffix('s')} " for word in words)


def _count(phrases: set[str], text: str) -> int:
    return sum(map(text.count, phrases))
