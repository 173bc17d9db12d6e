"""Finding a student's function in their code, and running just enough to define it."""

import __future__

import ast
import builtins
import linecache
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import rlbook_lib as rl
from rlbook_lib.course.grading.program import Program
from rlbook_lib.course.syntax import Statement, needed_for, run_at_once

# An assignment's own imports, so that deleting their cell costs nothing.
GIVEN = {"gym": gym, "np": np, "torch": torch, "rl": rl, "eq": rl.equations}
ALWAYS_BOUND = {*GIVEN, *dir(builtins), "*"}


@dataclass(frozen=True)
class Found:
    """`function` is None if there is none, and then `remarks` say why."""

    function: Any
    remarks: list[str]


def find_function(program: Program, exercise_id: str, name: str) -> Found:
    """The function as its last `rl.check` would find it, in a run from top to bottom."""
    checks = program.checks.get(exercise_id, [])
    statements, remarks = list(program.statements), []
    if checks and (other := checks[-1].name) != name and _definitions(statements, other):
        if all(map(_is_stub, _definitions(statements, name))):
            name = other
        else:
            remarks.append(f"{other} was checked last, but {name} was marked")
    checked_at = max((check.place for check in checks if check.name == name), default=0)
    before_the_check = set(statements[:checked_at])
    # A stub that was left in place must not hide an answer above it.
    statements = [
        s for s in statements if not (_is_stub(s) and _has_another_definition(s, statements))
    ]

    while True:
        namespace, failed = _run_all(_needed(statements, name, before_the_check))
        # A line that fails leaves the earlier value of its name, as it does in a notebook.
        dropped = [each for each in failed if _has_another_definition(each, statements)][:1]
        for each in dropped or failed:
            remarks.append(f"`{each.text.splitlines()[0].strip()}` raised {failed[each]}")
        if not dropped:
            break
        statements.remove(dropped[0])

    if name in program.broken:
        remarks.append(f"a definition of {name} has {program.broken[name]}")
    if len(_definitions(statements, name)) > 1:
        remarks.append(f"{name} is defined more than once, and the last was marked")
    if not callable(function := namespace.get(name)):
        return Found(None, remarks or [f"there is no function named {name}"])
    return Found(function, remarks)


def _definitions(statements: list[Statement], name: str) -> list[Statement]:
    """Written functions if there are any. Else other values, and last of all the stub."""
    binding = [each for each in statements if name in each.binds]
    attempts = [each for each in binding if not _is_stub(each)]
    return [each for each in attempts if _writes_a_function(each)] or attempts or binding[-1:]


def _needed(
    statements: list[Statement], name: str, before_the_check: set[Statement]
) -> list[Statement]:
    if not (definitions := _definitions(statements, name)):
        return []
    answer = definitions[-1]
    place = statements.index(answer)
    # What replaces the answer or calls it is the student's own test, and may be training.
    after = [each for each in statements[place + 1 :] if name not in each.binds | each.reads]
    above = [each for each in statements[:place] if name not in each.reads] + [answer]
    above += [each for each in after if each in before_the_check]
    # Cells may have been moved, so a name that is not bound above is sought below.
    below = [
        each
        for each in after
        if each not in before_the_check
        and not isinstance(each.node, ast.For)
        and ALWAYS_BOUND.isdisjoint(each.binds)
    ]
    return needed_for([name], below + above, imported=GIVEN)


def _has_another_definition(statement: Statement, statements: list[Statement]) -> bool:
    others = (each for each in statements if statement.binds & each.binds)
    return any(each is not statement and not _is_stub(each) for each in others)


def _writes_a_function(statement: Statement) -> bool:
    if isinstance(statement.node, ast.Assign):
        return isinstance(statement.node.value, ast.Lambda)
    return any(isinstance(node, ast.FunctionDef) for node in run_at_once(statement.node))


def _is_stub(statement: Statement) -> bool:
    if not isinstance(statement.node, ast.FunctionDef):
        return False
    stub = ("pass", "raise NotImplementedError")
    return all(
        isinstance(line, ast.Expr) or ast.unparse(line).startswith(stub)
        for line in statement.node.body
    )


def _run_all(pending: list[Statement]) -> tuple[dict[str, Any], dict[Statement, str]]:
    """The names that result, and the error of each statement that could not be run."""
    namespace: dict[str, Any] = {"__name__": "__main__", "display": print, **GIVEN}
    while True:  # again, for statements that came before what they need
        failed = {each: error for each in pending if (error := _run(each, namespace))}
        if len(failed) in (0, len(pending)):
            return namespace, failed
        pending = list(failed)


def _run(statement: Statement, namespace: dict[str, Any]) -> str | None:
    """What went wrong, if anything did."""
    file = f"<submission {id(statement.source)}>"
    linecache.cache[file] = (0, None, statement.source.splitlines(True), file)  # for tracebacks
    try:
        module = ast.Module([statement.node], type_ignores=[])
        exec(compile(module, file, "exec", __future__.annotations.compiler_flag), namespace)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    return None
