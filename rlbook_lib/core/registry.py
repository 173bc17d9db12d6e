"""The registry of agents: every subclass of `Learner` is listed here when it is defined."""

import inspect
import json
from importlib.resources import files
from typing import Any

_CLASSES: list[Any] = []


def register(kind: type) -> None:
    _CLASSES.append(kind)


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("rlbook_lib.")


def is_algorithm(kind: type) -> bool:
    """Whether this is one of the book's algorithms, and not a base class or a reader's."""
    return kind.__module__.startswith("rlbook_lib.agents.") and not inspect.isabstract(kind)


def algorithms(base: type) -> list[Any]:
    """The book's algorithms that subclass `base`."""
    return [kind for kind in _CLASSES if is_algorithm(kind) and issubclass(kind, base)]


def checkpoint_name(kind: type) -> str:
    """A reader's class keeps its module's name, so that it never passes for one of ours."""
    return kind.__name__ if is_ours(kind) else f"{kind.__module__}.{kind.__qualname__}"


def find_class(name: str) -> Any:
    """The class with this checkpoint name, or None. Of two definitions, the later one wins."""
    return next((kind for kind in reversed(_CLASSES) if checkpoint_name(kind) == name), None)


def tuned_settings(kind: type) -> dict[str, dict[str, Any]]:
    """The contents of the nearest file in `tuned/` along the class's ancestry."""
    for base in filter(is_ours, kind.__mro__):
        path = files("rlbook_lib") / "tuned" / f"{base.__name__}.json"
        if path.is_file():
            return json.loads(path.read_text("utf-8"))
    return {}
