"""A Sphinx extension that adds the worked solutions, and fills in the lists of chapters."""

from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS
from tools.solutions import fold_solutions
from tools.teaching import fill_in


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("show_solutions", True, "env", bool)
    app.connect("source-read", add_to_page, priority=600)  # after the outputs are in
    return {"parallel_read_safe": True}


def add_to_page(app: Sphinx, page: str, source: list[str]) -> None:
    path = Path(page)
    if Path(app.env.doc2path(page)).suffix == ".md":
        source[0] = fill_in(source[0])
    elif path.name in (*CHAPTERS, *PROJECTS) and app.config.show_solutions:
        notebook = nbformat.reads(source[0], as_version=4)
        fold_solutions(notebook, path.name)
        source[0] = nbformat.writes(notebook)
