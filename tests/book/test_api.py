"""The API reference. The site's build, in which warnings are errors, renders it."""

import inspect

import pytest
from docutils.core import publish_doctree

import rlbook_lib as rl
from tools.sphinx_api import as_rst, reference


def public_members():
    for name in set(rl.__all__) - {"__version__"}:
        member = getattr(rl, name)
        if inspect.ismodule(member):
            yield from ((f"{name}.{each}", getattr(member, each)) for each in member.__all__)
        else:
            yield name, member


def test_every_public_name_has_an_entry_and_a_docstring():
    page = reference()
    for name, member in public_members():
        assert page.count(f":: rlbook_lib.{name}\n") == 1
        assert member.__doc__, f"give {name} a docstring"


def test_a_new_public_name_needs_no_edit(monkeypatch):
    monkeypatch.setattr(rl, "novelty", lambda: None, raising=False)
    monkeypatch.setattr(rl, "__all__", [*rl.__all__, "novelty"])
    assert ".. autofunction:: rlbook_lib.novelty\n" in reference()


@pytest.mark.parametrize(
    "text", ["|x| ≤ π(a|s) * 2", "Q* and *V, θ_ and θ_t", "`a * b`, `Agent`s and `**more`"]
)
def test_plain_text_maths_in_a_docstring_is_shown_as_written(text):
    document = publish_doctree(as_rst(text), settings_overrides={"halt_level": 1})
    assert document.astext() == text.replace("`", "")
