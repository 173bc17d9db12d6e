"""The book's promise, as a list: each equation is shown in a chapter, and checked in a test."""

import ast
import inspect
import pkgutil
from importlib import import_module

import pytest

import rlbook_lib as rl
from tools.listings import first_listings
from tools.project import ROOT

SHOWN = set(first_listings())
TESTED = {
    getattr(node, "attr", None) or getattr(node, "id", None)
    for path in (ROOT / "tests" / "equations").glob("test_*.py")
    for function in ast.parse(path.read_text("utf-8")).body
    if isinstance(function, ast.FunctionDef)
    for node in ast.walk(function)
}


@pytest.mark.parametrize("name", rl.equations.__all__)
def test_a_chapter_shows_it_and_a_test_checks_it(name):
    assert name in SHOWN, "pass it to rl.show_source in the chapter that derives it"
    assert name in TESTED, "check it in tests/equations/"


def test_no_equation_is_left_out_of_the_list():
    for found in pkgutil.iter_modules(rl.equations.__path__):
        module = import_module(f"rlbook_lib.equations.{found.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and "_" not in (name[0], found.name[0]):
                assert name in rl.equations.__all__
