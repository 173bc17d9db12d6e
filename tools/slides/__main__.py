"""Make each chapter's deck of slides, and check it: python -m tools.slides [NAME ...]"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import nbformat
import yaml

from tools.browser import open_browser
from tools.contents import chapters
from tools.execution import ChapterError, up_to_date_outputs, usable_cores
from tools.numbering import page_numbers
from tools.outputs import OutputStore
from tools.project import ROOT
from tools.slides import pages
from tools.slides.check import Checker
from tools.slides.layout import Layout
from tools.slides.notes import speaker_notes
from tools.slides.outline import outline
from tools.slides.reading import read_sections
from tools.slides.typesetting import Typesetter

MOST_BROWSERS = 4


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.slides", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="chapters (default: all)")
    parser.add_argument(
        "--site", type=Path, default=root / "_build" / "html", help="the built site's folder"
    )
    options = parser.parse_args(arguments)
    title = yaml.safe_load((root / "_config.yml").read_text("utf-8"))["title"]
    numbers = page_numbers(root)
    book = {
        entry.name: pages.Chapter(entry, int(numbers[f"book/{entry.page}"]), title)
        for entry in chapters(root)
    }
    if unknown := [name for name in options.names if name not in book]:
        parser.error(f"no chapter is named {unknown[0]!r}. Choose from: {', '.join(book)}.")
    if not options.site.is_dir():
        parser.error(f"there is no site in {options.site}. Run `make book` first.")

    folder = options.site / "downloads" / "slides"
    folder.mkdir(parents=True, exist_ok=True)
    faults = _write_decks([book[name] for name in options.names or book], folder, root)
    written = [chapter for name, chapter in book.items() if (folder / f"{name}.html").exists()]
    (folder / "index.html").write_text(pages.index(title, written), "utf-8")
    if faults:
        raise SystemExit("\n".join(["The slides have these faults:", *faults]))
    print(f"The slides are at {(folder / 'index.html').resolve().as_uri()}")


def _write_decks(wanted: list[pages.Chapter], folder: Path, root: Path) -> list[str]:
    """Returns the faults that the decks have."""
    paths = {root / "book" / f"{chapter.entry.page}.ipynb": chapter for chapter in wanted}
    notebooks = {path: nbformat.read(path, as_version=4) for path in paths}
    try:
        outputs = up_to_date_outputs(notebooks, OutputStore(root))
    except ChapterError as error:
        raise SystemExit(str(error)) from None
    waiting: SimpleQueue[Path] = SimpleQueue()
    for path in paths:
        waiting.put(path)
    faults: dict[Path, list[str]] = {}

    def work() -> None:
        """Playwright needs a browser for each thread."""
        with open_browser() as browser, suppress(Empty):
            typesetter = Typesetter(browser)
            layout, checker = Layout(browser, typesetter), Checker(browser)
            while True:
                path = waiting.get_nowait()
                chapter, sections = paths[path], read_sections(notebooks[path], outputs[path])
                slides = layout.slides(outline(sections), chapter.number)
                deck = folder / f"{chapter.entry.name}.html"
                notes = speaker_notes(slides, sections)
                deck.write_text(pages.deck(chapter, slides, notes, typesetter), "utf-8")
                faults[path] = checker.faults(deck)
                print(f"{deck.name}: {len(slides) + pages.FIRST_NUMBER - 1} slides", flush=True)

    count = min(len(paths), usable_cores(), MOST_BROWSERS)
    with ThreadPoolExecutor(count) as pool:
        for future in [pool.submit(work) for _ in range(count)]:
            future.result()
    return [fault for path in paths for fault in faults[path]]


if __name__ == "__main__":
    main()
