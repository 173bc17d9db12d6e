"""A Sphinx extension that links to the PDF and the slides.

They are made from the built site, so the links are there only when RLBOOK_DOWNLOADS is set,
as it is by `make site`, which goes on to make them.
"""

import os
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from tools.contents import chapters

MARK = "<!-- downloads -->"


def setup(app: Sphinx) -> dict[str, Any]:
    if os.environ.get("RLBOOK_DOWNLOADS"):
        app.connect("source-read", _link_from_landing_page)
    return {"parallel_read_safe": True}


def _link_from_landing_page(app: Sphinx, page: str, source: list[str]) -> None:
    files = {"book.pdf": "PDF", "book-with-solutions.pdf": "PDF with solutions"}
    if not app.config.show_solutions:
        del files["book-with-solutions.pdf"]
    files["slides/index.html"] = "Slides"
    links = (f'<a href="{_address(page, file)}">{name}</a>' for file, name in files.items())
    source[0] = source[0].replace(MARK, f"<p>{' '.join(links)}</p>")


def _address(page: str, file: str) -> str:
    return f"{'../' * page.count('/')}downloads/{file}"
