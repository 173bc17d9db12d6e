"""Which chapter shows the source of each equation."""

import ast
from functools import cache

import nbformat

from tools.contents import Entry, chapters
from tools.outputs import code_cells
from tools.project import ROOT


@cache
def first_listings() -> dict[str, Entry]:
    """For each equation, the first chapter that passes it to `rl.show_source`."""
    first: dict[str, Entry] = {}
    for chapter in chapters():
        notebook = nbformat.read(ROOT / "book" / f"{chapter.page}.ipynb", as_version=4)
        for node in ast.walk(ast.parse("\n".join(c.source for c in code_cells(notebook)))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "rl.show_source":
                for owner, _, name in (ast.unparse(each).rpartition(".") for each in node.args):
                    if owner == "eq":
                        first.setdefault(name, chapter)
    return first
