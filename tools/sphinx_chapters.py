"""A Sphinx extension that gives each notebook its outputs, after running the stale ones."""

import re
from pathlib import Path
from typing import Any

import nbformat
from myst_nb.core.utils import coalesce_streams
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError

from tools.execution import ChapterError, up_to_date_outputs
from tools.outputs import OutputStore, code_cells
from tools.stamp import TITLE

NOT_ATTEMPTED = re.compile(r"(○ \S+: not attempted\..*\n)+")


class NotebookError(SphinxError):
    category = "Notebook error"


def setup(app: Sphinx) -> dict[str, Any]:
    executed: dict[str, str] = {}  # each notebook with its outputs, by page

    def run_notebooks(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
        paths = {Path(env.doc2path(page)): page for page in pages}
        notebooks = {p: nbformat.read(p, as_version=4) for p in paths if p.suffix == ".ipynb"}
        try:
            outputs = up_to_date_outputs(notebooks, OutputStore(Path(app.srcdir)))
        except ChapterError as error:
            raise NotebookError(str(error)) from None
        for path, notebook in notebooks.items():
            cells = zip(code_cells(notebook), outputs[path], strict=True)
            for number, (cell, shown) in enumerate(cells, start=1):
                cell.outputs, cell.execution_count = _for_readers(shown), number
                if cell.source.startswith(TITLE):  # only JupyterLab and Colab need it
                    cell.source = cell.source.partition("\n")[2]
            executed[paths[path]] = nbformat.writes(notebook)

    def add_outputs(app: Sphinx, page: str, source: list[str]) -> None:
        source[0] = executed.get(page, source[0])

    app.connect("env-get-outdated", _every_page)
    app.connect("env-before-read-docs", run_notebooks)
    app.connect("source-read", add_outputs)
    return {"parallel_read_safe": True}


def _for_readers(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """An exercise's check asks for an attempt, which nobody can make on a static page."""
    whole = coalesce_streams(outputs)  # a kernel may send one line in several messages
    return [each for each in whole if not NOT_ATTEMPTED.fullmatch(each.get("text", ""))]


def _every_page(app: Sphinx, env: BuildEnvironment, *changes: set[str]) -> list[str]:
    """Sphinx cannot see that a page depends on the library, so it must skip none."""
    return sorted(env.found_docs)
