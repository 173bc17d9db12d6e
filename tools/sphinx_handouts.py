"""A Sphinx extension that links to the PDFs and the slides.

They are made from the built site, so the links are there only when RLBOOK_HANDOUTS is set.
`make site` sets it, and goes on to make them.
"""

import os
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from tools.contents import chapters

MARK = "<!-- handouts -->"
WITH_SOLUTIONS = "book-with-solutions.pdf"


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _link_from_landing_page)
    app.connect("builder-inited", _withdraw_solutions)
    return {"parallel_read_safe": True}


def slides_file(root: Path, page: str) -> str:
    """The path of the page's deck within the site, or "" if the site will have none."""
    if _is_offered() and page in (f"book/{chapter.page}" for chapter in chapters(root)):
        return f"downloads/slides/{Path(page).name}.html"
    return ""


def _is_offered() -> bool:
    return bool(os.environ.get("RLBOOK_HANDOUTS"))


def _withdraw_solutions(app: Sphinx) -> None:
    """An earlier build may have left the edition with solutions in the site's folder."""
    if not app.config.show_solutions:
        Path(app.outdir, "downloads", WITH_SOLUTIONS).unlink(missing_ok=True)


def _link_from_landing_page(app: Sphinx, page: str, source: list[str]) -> None:
    if not _is_offered():
        return
    files = {"book.pdf": "PDF"}
    if app.config.show_solutions:
        files[WITH_SOLUTIONS] = "PDF with solutions"
    files["slides/index.html"] = "Slides"
    folder = "../" * page.count("/") + "downloads"
    links = (f'<a href="{folder}/{file}">{name}</a>' for file, name in files.items())
    source[0] = source[0].replace(MARK, f"<p>{' '.join(links)}</p>")
