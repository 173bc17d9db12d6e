"""A Sphinx extension that gives the API reference an autodoc entry for each public name.

The names come from `rlbook_lib.__all__`, and from the `__all__` of each module that it lists.
"""

import inspect
import re
from typing import Any

from sphinx.application import Sphinx

import rlbook_lib as rl
from rlbook_lib.experiments.runs import Runs
from tools.agent_reference import hyperparameters, tuned_values
from tools.contents import Entry
from tools.listings import first_listings, teaching_chapters

MARK = "<!-- api -->"


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_css_file("api.css", priority=900)
    app.connect("source-read", _fill_in)
    app.connect("autodoc-process-docstring", _escape, priority=400)  # before napoleon
    app.connect("autodoc-process-docstring", _add_facts, priority=600)
    app.connect("autodoc-skip-member", _skip_aliases)
    return {"parallel_read_safe": True}


def reference() -> str:
    """The page's sections, as Markdown that holds autodoc directives."""
    groups: dict[str, list[str]] = {"Agents": [], "Functions": [], "Other classes": []}
    modules = {}
    # The base classes come first. Users meet `Runs` as a result, and never import it.
    public = {name: getattr(rl, name) for name in ["Agent", "Learner", *rl.__all__]}
    public["Runs"] = Runs
    for name, member in public.items():
        module = "rlbook_lib" if name in rl.__all__ else member.__module__
        if inspect.ismodule(member):
            modules[f"rl.{name}"] = [
                _directive(f"rlbook_lib.{name}", each, getattr(member, each))
                for each in member.__all__
            ]
        elif inspect.isclass(member):
            group = "Agents" if issubclass(member, rl.Learner) else "Other classes"
            groups[group].append(_directive(module, name, member))
        elif callable(member):
            groups["Functions"].append(_directive(module, name, member))
    return "\n\n".join(
        f"## {title}\n\n```{{eval-rst}}\n{''.join(directives)}```"
        for title, directives in (groups | modules).items()
    )


def _directive(module: str, name: str, member: Any) -> str:
    if not inspect.isclass(member):
        return f".. auto{'function' if callable(member) else 'data'}:: {module}.{name}\n\n"
    # Inherited methods are shown only if no other entry, or other library, documents them.
    documented = {each for each in vars(rl).values() if inspect.isclass(each)}
    elsewhere = [
        base.__name__
        for base in member.__mro__[1:]
        if base in documented or not base.__module__.startswith("rlbook_lib")
    ]
    options = [":members:", f":inherited-members: {', '.join(elsewhere)}"]
    if documented.intersection(member.__bases__):
        options.append(":show-inheritance:")
    return "\n   ".join([f".. autoclass:: {module}.{name}", *options]) + "\n\n"


def _fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    if MARK in source[0]:
        source[0] = source[0].replace(MARK, reference())


def _skip_aliases(app: Sphinx, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Class attributes that are classes, and a named tuple's fields, have nothing to say."""
    is_field = (inspect.getdoc(member) or "").startswith("Alias for field number")
    return True if inspect.isclass(member) or is_field else None


def as_rst(docstring: str) -> str:
    """Single backticks mark code. Elsewhere, the *, | and _ of plain-text maths are literal."""
    pieces = re.split(r"(`+[^`]+`+|^ *\*{1,2}\w+:|^ *>>> .*)", docstring, flags=re.M)
    for place, piece in enumerate(pieces):
        if place % 2 == 0:
            pieces[place] = re.sub(r"[*|]|_(?!\w)", r"\\\g<0>", piece)
        elif piece.startswith("`"):
            joined = pieces[place + 1][:1].isalnum()  # as in `Agent`s
            pieces[place] = f"``{piece.strip('`')}``" + ("\\ " if joined else "")
    return "".join(pieces)


def _escape(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    lines[:] = as_rst("\n".join(lines)).split("\n")


def _chapter_link(chapter: Entry) -> str:
    return f"the chapter :doc:`{chapter.title} </book/{chapter.page}>`"


def _add_facts(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    module, _, short_name = name.rpartition(".")
    if module == rl.equations.__name__ and (chapter := first_listings().get(short_name)):
        lines += ["", f"It is derived in {_chapter_link(chapter)}.", ""]
    elif what == "class" and issubclass(obj, rl.Learner) and not inspect.isabstract(obj):
        if chapter := teaching_chapters().get(short_name):
            lines += ["", f"It is taught in {_chapter_link(chapter)}.", ""]
        lines += ["", ".. raw:: html", "", f"   {hyperparameters(obj)}{tuned_values(obj)}", ""]
