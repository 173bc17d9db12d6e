"""Reading a student's cells as Python statements, whatever else is among them."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from rlbook_lib.course.syntax import IMPORTS, Statement, describe, run_at_once

TRAINING = {"learn", "learn_from", "partial_fit", "compare", "check", "preview"}
MAGIC = re.compile(r"(\s*)(?:[!%?]|[\w, ]+=\s*[!%]|[\w.]+\?|(?:pip|cd|ls|conda) )")
TIMED_LINE = re.compile(r"^(\s*)%time +", re.M)
NOT_PYTHON = re.compile(r"\s*%%(?!time\b|capture\b|prun\b)")
# Colab's export turns a whole %%time cell into comments.
COMMENTED_CELL = re.compile(r"^# %%(?:time|capture)\b.*\n((?:#.*\n)+)", re.M)
STARTS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")


@dataclass(frozen=True)
class Check:
    """A call of `rl.check`."""

    name: str  # of the function that it is given
    place: int  # how many statements come before it


@dataclass
class Program:
    statements: list[Statement] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)  # a function's name: its syntax error
    checks: dict[str, list[Check]] = field(default_factory=dict)  # by the exercise's id


def read_program(pieces: list[str]) -> Program:
    program = Program()
    for piece in pieces:
        if not NOT_PYTHON.match(piece):
            piece = COMMENTED_CELL.sub(lambda m: re.sub(r"(?m)^# ?", "", m[1]), piece + "\n")
            _add_cell(program, TIMED_LINE.sub(r"\1", textwrap.dedent(piece)))
    return program


def _add_cell(program: Program, source: str) -> None:
    tree, source = _parse_what_can_be(source, program.broken)
    for top in tree.body:
        _add(program, top, source)


def _add(program: Program, top: ast.stmt, source: str) -> None:
    if (inner := _timed_cell(top)) is not None:
        return _add_cell(program, inner)
    nodes = list(run_at_once(top))
    trains = any(getattr(getattr(n, "func", None), "attr", "") in TRAINING for n in nodes)
    if trains and isinstance(top, ast.If | ast.Try | ast.With):  # it may hold an answer too
        for each in top.body:
            _add(program, each, source)
        return
    for key, name in _checks(nodes):
        program.checks.setdefault(key, []).append(Check(name, len(program.statements)))
    # Each import stands alone, to survive a training loop or a failing neighbour.
    imports = [describe(each, source) for each in _single_imports(nodes)]
    program.statements += imports
    if not trains and not isinstance(top, (*IMPORTS, ast.While)):
        statement = describe(top, source)
        if not isinstance(top, ast.Try):  # whose handler may define a fallback
            statement.binds.difference_update(*(each.binds for each in imports))
        program.statements.append(statement)


def _parse_what_can_be(source: str, broken: dict[str, str]) -> tuple[ast.Module, str]:
    """Drops IPython's magics, and each top-level statement that has a syntax error."""
    lines = source.replace("\0", "").split("\n")
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of the LaTeX in an export's strings
                return ast.parse("\n".join(lines)), "\n".join(lines)
        except (RecursionError, MemoryError):
            return ast.parse(""), ""
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if magic := MAGIC.match(lines[at]):
                lines[at] = f"{magic[1]}pass"
                continue
            if "expected an indented block" in error.msg:  # the fault is in the line above
                at -= 1
            starts = [n for n, line in enumerate(lines) if STARTS_A_STATEMENT.match(line)]
            first = max((n for n in starts if n <= at), default=0)
            end = min((n for n in starts if n > at), default=len(lines))
            if header := re.match(r"def (\w+)", lines[first]):
                broken[header[1]] = f"a syntax error ({error.msg})"
            if not any(lines[first:end]):
                return ast.parse(""), ""
            lines[first:end] = [""] * (end - first)


def _timed_cell(node: ast.stmt) -> str | None:
    """The code of a %%time or %%capture cell, as nbconvert writes it in a script."""
    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_cell_magic"),
                [ast.Constant("time" | "capture"), _, ast.Constant(str(code))],
            )
        ):
            return code
    return None


def _checks(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        match node:
            case ast.Call(
                ast.Attribute(attr="check"), [ast.Constant(str(key)), ast.Name(name)]
            ) | ast.Call(
                ast.Attribute(attr="check"),
                [ast.Constant(str(key))],
                [ast.keyword("function", ast.Name(name)), *_],
            ):
                yield key, name


def _single_imports(nodes: list[ast.AST]) -> Iterator[ast.stmt]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([each]), node) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [each], node.level), node)
