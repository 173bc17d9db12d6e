"""Which of a notebook's variables an answer uses, and which of them a skipped line affects.

This decides only what the notes say, and whether a run is repeated with more time. It never
decides which code is run.
"""

import dis
import gc
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rlbook_lib.course.running.statements import Statement

MOST_OBJECTS = 2000  # that one search looks into


@dataclass(frozen=True)
class Incident:
    """A statement that did not do here what it would have done for the student."""

    description: str  # such as "`import numba` raised ModuleNotFoundError"
    needs_time: bool = False


@dataclass
class Usage:
    """The global names that some code reads and assigns, including through its helpers."""

    reads: set[str] = field(default_factory=set)
    assigns: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)  # the constants in those helpers
    has_own_function: bool = False


class Dependencies:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._affected: dict[str, Incident] = {}

    def usage(self, names: Iterable[str] = (), objects: Iterable[Any] = ()) -> Usage:
        """Follow live objects, so that wrappers, closures and methods are seen through."""
        usage, seen = Usage(set(names)), {id(self._namespace)}
        waiting = deque([*objects, *map(self._namespace.get, usage.reads)])
        while waiting and len(seen) < MOST_OBJECTS:
            if id(value := waiting.popleft()) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, FunctionType) and value.__globals__ is self._namespace:
                reads, assigns = _global_names(value.__code__)
                waiting.extendleft(map(self._namespace.get, reads - usage.reads))
                usage.reads |= reads
                usage.assigns |= assigns
                usage.strings |= {c for c in value.__code__.co_consts if isinstance(c, str)}
                usage.has_own_function = True
            waiting.extend(_parts(value))
        return usage

    def incidents(self, names: Iterable[str]) -> dict[str, Incident]:
        return {name: self._affected[name] for name in sorted(names) if name in self._affected}

    def affect(self, statement: Statement, incident: Incident, arguments_too: bool) -> None:
        """`arguments_too` covers a change made through an argument, as in `fill(table)`."""
        usage = self.usage(statement.reads)
        changed = statement.changes | (usage.reads if arguments_too else set())
        names = statement.binds | usage.assigns | set(filter(self._is_mutable, changed))
        for name in names:
            if not isinstance(self._namespace.get(name), ModuleType):
                self._affected[name] = incident

    def clear(self, names: Iterable[str]) -> None:
        for name in names:
            self._affected.pop(name, None)

    def _is_mutable(self, name: str) -> bool:
        value = self._namespace.get(name)
        return not (value is None or isinstance(value, Number | str | FunctionType | type))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        return [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
    is_foreign_class = isinstance(value, type) and value.__module__ != "__main__"
    if is_foreign_class or isinstance(value, ModuleType):
        return []
    return gc.get_referents(value)[:MOST_OBJECTS]


@cache
def _global_names(code: CodeType) -> tuple[set[str], set[str]]:
    instructions = list(dis.get_instructions(code))
    reads = {each.argval for each in instructions if each.opname == "LOAD_GLOBAL"}
    assigns = {each.argval for each in instructions if each.opname == "STORE_GLOBAL"}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_reads, inner_assigns = _global_names(inner)
            reads, assigns = reads | inner_reads, assigns | inner_assigns
    return reads, assigns
