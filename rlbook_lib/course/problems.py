"""The exercises as the book words them, read from its notebooks."""

import ast
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rlbook_lib._messages import suggest
from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS, book_folder

POINTS = {"easy": 5, "medium": 10, "hard": 15}
PROJECT_POINTS = 50
HEADING = re.compile(
    r"### Exercise (?P<number>\d+): (?P<title>.*)\n\n"
    r"\*(?P<kind>.*) · (?P<difficulty>\w+) · (?P<minutes>\d+) minutes\*\n\n"
)
LIBRARY = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Problem:
    """One exercise.

    Attributes:
        id: Its check's id if it is checked, and otherwise "chapter.number".
        effort: Its difficulty and minutes, in words.
        stub: The cell that a student fills in, if it is checked.
        function: The name of the function in that cell.
    """

    id: str
    chapter: str
    number: int
    title: str
    kind: str
    effort: str
    statement: str
    points: float
    stub: str = ""
    function: str = ""

    @property
    def checked(self) -> bool:
        return bool(self.function)

    @property
    def heading(self) -> str:
        return f"### Exercise {self.number}: {self.title}"


@dataclass(frozen=True)
class Chapter:
    name: str
    path: str  # within the repository
    title: str
    setup: str
    code: list[str]  # the cells before the exercises
    equations: dict[int, str]
    problems: list[Problem]
    prose: list[str]  # every Markdown cell


@cache
def read_chapter(name: str) -> Chapter:
    if name not in (names := (*CHAPTERS, *PROJECTS)):
        raise ValueError(f"There is no chapter {name!r}. {suggest(name, names)}")
    (path,) = book_folder().glob(f"*/{name}.ipynb")
    cells = json.loads(path.read_text("utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells]
    is_code = [cell["cell_type"] == "code" for cell in cells]
    starts = [place for place, source in enumerate(sources) if HEADING.match(source)]
    setup, *code = [sources[place] for place in range(starts[0]) if is_code[place]]
    blocks = [block for source in sources[: starts[0]] for block in source.split("$$")[1::2]]
    tags = [(re.search(r"\\tag\{(\d+)\}", block), block) for block in blocks]
    return Chapter(
        name,
        f"book/{path.parent.name}/{path.name}",
        sources[0].split("\n")[0].removeprefix("# "),
        setup,
        code,
        {int(tag[1]): f"$${block}$$" for tag, block in tags if tag},
        [_problem(name, sources[p], sources[p + 1] if is_code[p + 1] else "") for p in starts],
        [source for source, code_cell in zip(sources, is_code, strict=True) if not code_cell],
    )


def find_problems(wanted: str) -> list[Problem]:
    """A chapter's exercises, or the one named as "dqn.4" or "dqn.masked_target"."""
    chapter, dot, _ = wanted.partition(".")
    problems = read_chapter(chapter).problems
    if not dot:
        return problems
    by_id = {key: p for p in problems for key in (p.id, f"{chapter}.{p.number}")}
    if wanted not in by_id:
        raise ValueError(f"There is no exercise {wanted!r}. {suggest(wanted, by_id)}")
    return [by_id[wanted]]


def _problem(chapter: str, text: str, stub: str) -> Problem:
    heading = HEADING.match(text)
    assert heading is not None
    check = re.search(r'rl\.check\("(.*?)"', stub)
    functions = [n.name for n in ast.parse(stub).body if isinstance(n, ast.FunctionDef)]
    return Problem(
        id=check[1] if check else f"{chapter}.{heading['number']}",
        chapter=chapter,
        number=int(heading["number"]),
        title=heading["title"],
        kind=heading["kind"],
        effort=f"{heading['difficulty']} · {heading['minutes']} minutes",
        statement=text[heading.end() :],
        points=PROJECT_POINTS if chapter in PROJECTS else POINTS[heading["difficulty"]],
        stub=stub,
        function=functions[0] if functions else "",
    )
