"""The worked solutions in book/solutions/, and what their code showed when it was run."""

import hashlib
import inspect
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rlbook_lib.course.problems import Problem, book_folder
from rlbook_lib.course.syntax import as_source, needed_for, statements
from rlbook_lib.exercises.catalogue import find_exercise

CODE_BLOCK = re.compile(r"(?:<!-- alt: ([^\n]*) -->\n+)?^```python\n(.*?)\n```$", re.M | re.S)
NEEDS = re.compile(r"<!-- needs: (.*) -->")


@dataclass(frozen=True)
class Block:
    text: str
    is_code: bool = False
    alt: str = ""  # of the figure that the code draws


@dataclass(frozen=True)
class Worked:
    """What goes with one exercise.

    Attributes:
        context: What a student who has not got the chapter open must be told.
        needs: Names from the chapter that a student needs, beyond those in the solution.
        answer: The function, if the exercise is checked.
    """

    context: str = ""
    needs: tuple[str, ...] = ()
    answer: str = ""
    solution: tuple[Block, ...] = ()
    rubric: str = ""


@cache
def worked(problem: Problem) -> Worked:
    text = (book_folder() / "solutions" / f"{problem.chapter}.md").read_text("utf-8")
    section = _sections(text, "##")[f"Exercise {problem.number}"]
    parts = _sections(NEEDS.sub("", section), "###")
    return Worked(
        context=parts.get("Context", ""),
        needs=tuple(" ".join(NEEDS.findall(section)).split()),
        answer=_answer(problem) if problem.checked else "",
        solution=_blocks(parts["Solution"]),
        rubric=parts.get("Rubric", ""),
    )


def recording_file(chapter: str) -> Path:
    return book_folder() / "solutions" / "recorded" / f"{chapter}.json"


def code_key(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def recorded_outputs(chapter: str, code: str) -> list[dict[str, Any]]:
    """The notebook outputs of this cell. There are none if it has changed since it ran."""
    path = recording_file(chapter)
    cells = json.loads(path.read_text("utf-8"))["outputs"] if path.exists() else {}
    return cells.get(code_key(code), [])


def _sections(text: str, marks: str) -> dict[str, str]:
    _, *pieces = re.split(rf"^{marks} (.*)\n", text, flags=re.M)
    return {name: body.strip() for name, body in zip(pieces[::2], pieces[1::2], strict=True)}


def _blocks(text: str) -> tuple[Block, ...]:
    first, *rest = CODE_BLOCK.split(text)
    blocks = [Block(first.strip())]
    for alt, code, prose in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        blocks += [Block(code, True, alt or ""), Block(prose.strip())]
    return tuple(block for block in blocks if block.text)


def _answer(problem: Problem) -> str:
    """The check's own solution with its imports and helpers, under the stub's name."""
    solution = find_exercise(problem.id).solution
    module = Path(inspect.getfile(solution)).read_text("utf-8")
    source = as_source(needed_for([solution.__name__], statements([module])))
    return source.replace(f"def {solution.__name__}(", f"def {problem.function}(")
