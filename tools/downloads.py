"""The notebooks that readers run: copies that know where their own library is.

The site serves them from downloads/notebooks/, and the same files go to Colab's branch.
"""

import json
import posixpath
import re
import shutil
import zipfile
from collections.abc import Collection
from pathlib import Path

from tools.edition import Edition
from tools.library_wheel import build_wheel
from tools.stamp import setup_source, stamped, write_notebook

FOLDER = "downloads"
NOTEBOOKS = f"{FOLDER}/notebooks"
ARCHIVE = f"{FOLDER}/notebooks.zip"
PAGE_LINK = re.compile(
    r"\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])+)\]"
    r"\((?P<path>[\w./-]+)(?P<suffix>\.ipynb|\.md)(?P<anchor>#[^)\s]*)?\)"
)


def write_downloads(
    root: Path, site: Path, pages: Collection[str], edition: Edition, solutions: bool = True
) -> Path:
    """Write the wheel, the notebook of each page and an archive of all. Return the wheel."""
    wheel = build_wheel(root, site / FOLDER, edition, solutions)
    cell = published_setup(edition, wheel.name)
    shutil.rmtree(site / NOTEBOOKS, ignore_errors=True)
    with zipfile.ZipFile(site / ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(wheel, wheel.name, zipfile.ZIP_STORED)
        for page in sorted(pages):
            notebook = stamped(root / f"{page}.ipynb", cell)
            for each in notebook.cells:
                if each.cell_type == "markdown":
                    each.source = with_working_links(each.source, page, pages, edition)
            write_notebook(notebook, path := site / NOTEBOOKS / f"{page}.ipynb")
            archive.write(path, path.name)
            _write_script(path)
    return wheel


def _write_script(notebook: Path) -> None:
    """For a page that is opened from disk. book/_static/launch.js says why."""
    arguments = json.dumps([notebook.name, notebook.read_text("utf-8")])
    notebook.with_suffix(".ipynb.js").write_text(f"rlbookSaveNotebook(...{arguments});\n")


def published_setup(edition: Edition, wheel: str) -> str:
    downloads = edition.site and f"{edition.site}/{FOLDER}"
    return setup_source(edition.pinned_repository, edition.commit, downloads, wheel)


def with_working_links(text: str, page: str, pages: Collection[str], edition: Edition) -> str:
    """A copy of a notebook is outside the book's folders, where its relative links are dead."""

    def replacement(link: re.Match[str]) -> str:
        target = posixpath.normpath(f"{page}/../{link['path']}")
        if edition.site:
            address = f"{edition.site}/{target}.html"
        elif edition.repository:
            version = edition.commit or "HEAD"
            address = f"{edition.repository}/blob/{version}/{target}{link['suffix']}"
        elif target in pages:  # it is in the same folder, in the archive or once downloaded
            address = f"{posixpath.basename(target)}.ipynb"
        else:
            return link["text"]
        return f"[{link['text']}]({address}{link['anchor'] or ''})"

    return PAGE_LINK.sub(replacement, text)
