"""Which agents suit an environment, for when the one that was chosen does not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rlbook_lib.adapters.source import UnsuitedError


def descendants(kind: Any) -> Iterator[Any]:
    for child in kind.__subclasses__():
        yield child
        yield from descendants(child)


def with_alternatives(error: UnsuitedError, base: Any) -> TypeError:
    names = []
    for kind in descendants(base):
        ours = kind.__module__.startswith("rlbook_lib.agents.")
        if ours and hasattr(kind, "_SETTINGS"):
            with suppress(TypeError):
                kind._OBSERVATIONS(error.observation_space)
                kind._ACTIONS(error.action_space)
                names.append(f"rl.{kind.__name__}")
    suited = ", ".join(sorted(names)) or "none, as it stands"
    return TypeError(f"{error} The agents that suit this environment are: {suited}.")
