"""The book's chapters, and every checked exercise by its id.

Nothing is listed by hand. A chapter is a notebook in `book/`, and its checks are the
`EXERCISES` of the module with the same name in `chapters/`. The lists are computed on first
use, so checking one exercise imports the checks of that chapter only.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rlbook_lib._messages import suggest
from rlbook_lib.exercises.exercise import Exercise

# Both are in alphabetical order. The reading order is in the repository's _toc.yml.
CHAPTERS: tuple[str, ...]
PROJECTS: tuple[str, ...]
EXERCISES: dict[str, Exercise]
PROJECT_CHECKS: dict[str, Exercise]
ADDED: dict[str, Exercise] = {}  # by an assignment's notebook, for its instructor's own


def book_folder() -> Path:
    """A wheel carries a copy of book/ inside the package."""
    library = Path(__file__).resolve().parent.parent
    installed = library / "_book"
    return installed if installed.is_dir() else library.parent / "book"


def find_exercise(exercise_id: str) -> Exercise:
    chapter = str(exercise_id).partition(".")[0]
    likely = (_checks_in(chapter) or _checks_in("projects")) | ADDED
    if isinstance(exercise_id, str) and exercise_id in likely:
        return likely[exercise_id]
    if chapter == "own":
        raise ValueError(f"Run the cell that holds the examples of {exercise_id} first.")
    every = _chapter_checks() | _checks_in("projects") | ADDED
    raise ValueError(f"There is no exercise {exercise_id!r}. {suggest(exercise_id, every)}")


def _checks_in(module: str) -> dict[str, Exercise]:
    """Empty if there is no such module, as for a chapter with no coding exercise."""
    name = f"rlbook_lib.exercises.chapters.{module}"
    if not module.isidentifier() or module.startswith("_") or find_spec(name) is None:
        return {}
    return {exercise.id: exercise for exercise in import_module(name).EXERCISES}


def _chapter_checks() -> dict[str, Exercise]:
    chapters = _notebook_names(projects=False)
    return {key: check for name in chapters for key, check in _checks_in(name).items()}


def _notebook_names(projects: bool) -> tuple[str, ...]:
    paths = book_folder().glob("[!._]*/*.ipynb")
    return tuple(sorted(p.stem for p in paths if (p.parent.name == "projects") == projects))


_LISTS: dict[str, Callable[[], Any]] = {
    "CHAPTERS": lambda: _notebook_names(projects=False),
    "PROJECTS": lambda: _notebook_names(projects=True),
    "EXERCISES": _chapter_checks,
    "PROJECT_CHECKS": lambda: _checks_in("projects"),
}


@cache
def __getattr__(name: str) -> Any:
    if name not in _LISTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _LISTS[name]()
