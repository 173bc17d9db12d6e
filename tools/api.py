"""The API appendix, made from the library's signatures and docstrings."""

import ast
import inspect
import re
from typing import Any

import nbformat

import rlbook_lib as rl
from rlbook_lib.core.agent import Agent
from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import CHAPTERS
from rlbook_lib.experiments.runs import Runs
from tools.outputs import code_cells
from tools.project import ROOT

MARK = "<!-- api -->"
EVERY_AGENT = ("tuned", "learn", "act", "value", "save", "close", "steps", "learning_rate")
# A chapter prints these. They are the algorithm, and not something to call.
INSIDE = {"iterate", "update", "policy", "choose", "state_dict", "load_state_dict", "log"}


def fill_in(page: str) -> str:
    public = {name: getattr(rl, name) for name in rl.__all__}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    agents = {name: each for name, each in classes.items() if issubclass(each, Agent)}
    others = {name: each for name, each in classes.items() if name not in agents}
    parts = ["## Every agent", _entry("Agent", Agent)]
    parts += [_entry(f"agent.{name}", getattr(Agent, name)) for name in EVERY_AGENT]
    parts += ["## The agents", *(_agent(name, kind) for name, kind in agents.items())]
    parts += ["## Functions"]
    parts += [
        f"### rl.{name}\n\n{_entry(f'rl.{name}', each)}"
        for name, each in public.items()
        if inspect.isfunction(each)
    ]
    parts += [
        "## Other classes",
        *(_class(f"rl.{name}", each) for name, each in others.items()),
    ]
    parts += [_class("Runs", Runs), "## Equations", "All are in `rl.equations`."]
    for chapter, names in equations_by_chapter().items():
        path = read_chapter(chapter).path
        title = nbformat.read(ROOT / path, as_version=4).cells[0].source.splitlines()[0][2:]
        parts += [
            f"### {title}",
            f"[The chapter]({path.replace('book/', '../')}) derives these.",
        ]
        parts += [_entry(name, getattr(rl.equations, name)) for name in names]
    return page.replace(MARK, "\n\n".join(parts))


def equations_by_chapter() -> dict[str, list[str]]:
    """The equations whose source each chapter is the first to show."""
    first: dict[str, str] = {}
    for chapter in CHAPTERS:
        notebook = nbformat.read(ROOT / read_chapter(chapter).path, as_version=4)
        for node in ast.walk(ast.parse("\n".join(c.source for c in code_cells(notebook)))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "rl.show_source":
                for owner, _, name in (ast.unparse(each).rpartition(".") for each in node.args):
                    if owner == "eq":
                        first.setdefault(name, chapter)
    chapters = dict.fromkeys(first.values())
    return {chapter: [name for name in first if first[name] == chapter] for chapter in chapters}


def _agent(name: str, kind: Any) -> str:
    module = inspect.getdoc(inspect.getmodule(kind)) or ""
    defaults = ", ".join(f"`{key}={value!r}`" for key, value in vars(kind._SETTINGS()).items())
    lines = [f"### rl.{name}", _prose(module.splitlines()[0]), _prose(kind.__doc__)]
    lines += [
        f"<details>\n<summary>Settings and their defaults</summary>\n\n{defaults}\n\n</details>"
    ]
    if kind._TUNED:
        lines += [f"Tuned for {', '.join(f'`{env}`' for env in kind._TUNED)}."]
    manual = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
    own = [each for each in _methods(kind) if f"`{each}(" in manual or f".{each}(" in manual]
    lines += [
        _entry(f"agent.{each}", getattr(kind, each)) for each in own if each not in EVERY_AGENT
    ]
    return "\n\n".join(lines)


def _class(name: str, kind: Any) -> str:
    members = [_entry(f".{each}", getattr(kind, each)) for each in _methods(kind)]
    return "\n\n".join([f"### {name}", _entry(name, kind), *members])


def _methods(kind: Any) -> list[str]:
    """Those that are public, and have a docstring in the library."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("rlbook_lib")]
    names = dict.fromkeys(name for base in ours for name in vars(base) if name[0] != "_")
    members = {name: getattr(kind, name) for name in names if name not in INSIDE}
    return [
        name
        for name, member in members.items()
        if (inspect.isroutine(member) or isinstance(member, property)) and member.__doc__
    ]


def _entry(name: str, thing: Any) -> str:
    call = ""
    if not isinstance(thing, property):
        signature = inspect.signature(thing)
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        kept = [each for each in plain if each.name != "self"]
        call = str(signature.replace(parameters=kept, return_annotation=signature.empty))
    return f"**`{name}{call}`**\n\n{_prose(inspect.getdoc(thing) or '')}"


def _prose(docstring: str) -> str:
    """Arguments become a list. Outside backticks, what Markdown would act on is escaped."""
    pieces = inspect.cleandoc(docstring).split("`")
    pieces[::2] = [re.sub(r"([*_\[\]<>$|{}~\\])", r"\\\1", piece) for piece in pieces[::2]]
    text = "`".join(pieces)
    text = re.sub(r"^Args:\n", "", text, flags=re.M)
    text = re.sub(
        r"^Returns:\n +(\w)", lambda m: f"It returns {m[1].lower()}", text, flags=re.M
    )
    text = re.sub(
        r"^    ([\w\\*]+): ", lambda m: f"- `{m[1].replace(chr(92), '')}`: ", text, flags=re.M
    )
    return re.sub(r"^ {4,}", "  ", text, flags=re.M)
