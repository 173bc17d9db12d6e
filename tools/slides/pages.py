"""Writing a deck and the list of decks as HTML, from the templates beside this file."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tools.contents import Entry
from tools.slides import markup
from tools.slides.topics import Topic
from tools.slides.typesetting import Typesetter

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["inline"] = markup.inline
TEMPLATES.filters["holds"] = lambda slide: " ".join(
    sorted({each.holds for each in [*slide.items, slide.exhibit] if each and each.holds})
)
GLYPHS = "<!-- glyphs -->"
FIRST_NUMBER = 3  # the title and the contents come before the first topic


@dataclass(frozen=True)
class Chapter:
    """A chapter, with its number and the book's title."""

    entry: Entry
    number: int
    book: str


def deck(chapter: Chapter, slides: list[Topic], notes: list[str], maths: Typesetter) -> str:
    contents: dict[str, int] = {}
    for number, slide in enumerate(slides, start=FIRST_NUMBER):
        if slide.in_contents:
            contents.setdefault(slide.part or slide.title, number)
    page = TEMPLATES.get_template("deck.html").render(
        chapter=chapter,
        slides=list(zip(slides, notes, strict=True)),
        contents=contents,
        first=FIRST_NUMBER,
    )
    page = maths.typeset(markup.number_figures(page, chapter.number))
    return page.replace(GLYPHS, maths.glyphs(page))


def proof(topics: list[Topic], chapter: int, maths: Typesetter) -> str:
    """Each topic on a single slide, however long it is, to be measured."""
    page = TEMPLATES.get_template("proof.html").render(topics=topics)
    return maths.typeset(markup.number_figures(page, chapter))


def index(book: str, chapters: list[Chapter]) -> str:
    return TEMPLATES.get_template("index.html").render(book=book, chapters=chapters)
