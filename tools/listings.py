"""Which chapter shows the source of each equation, and of each class."""

import ast
import re
from functools import cache

import nbformat

from tools.contents import Entry, chapters
from tools.outputs import code_cells
from tools.project import ROOT


def first_listings() -> dict[str, Entry]:
    """For each equation, the first chapter that passes it to `rl.show_source`."""
    return _first_chapters(r"eq\.(\w+)$")


def teaching_chapters() -> dict[str, Entry]:
    """For each class, the first chapter that passes one of its methods to `rl.show_source`."""
    return _first_chapters(r"rl\.([A-Z]\w*)")


def _first_chapters(pattern: str) -> dict[str, Entry]:
    """By the name that the pattern's group finds in an argument of `rl.show_source`."""
    first: dict[str, Entry] = {}
    for argument, chapter in _listings():
        if name := re.match(pattern, argument):
            first.setdefault(name[1], chapter)
    return first


@cache
def _listings() -> list[tuple[str, Entry]]:
    listings = []
    for chapter in chapters():
        notebook = nbformat.read(ROOT / "book" / f"{chapter.page}.ipynb", as_version=4)
        for node in ast.walk(ast.parse("\n".join(c.source for c in code_cells(notebook)))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "rl.show_source":
                listings += [(ast.unparse(argument), chapter) for argument in node.args]
    return listings
