"""Splitting a cell into its top-level statements, which the grader runs one at a time.

Every statement is run, in order. The split only lets the grader go on with the next statement
when one has been skipped or interrupted.
"""

import ast
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rlbook_lib.course.syntax import describe

# Colab's export turns a whole %%time cell into comments.
COMMENTED_CELL = re.compile(r"^# %%(?:time|capture)\b.*\n((?:#.*\n)+)", re.M)
STARTS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
DEFINED_NAME = re.compile(r"^(?:def +|class +|(?=\w+ *=))(\w+)", re.M)
SHELL_ESCAPE = re.compile(r"get_ipython\(\)\.(?:system|getoutput)\(['\"](.*)['\"]\)")
LONGEST_QUOTATION = 60  # characters

Transform = Callable[[str], str]  # from IPython's syntax to Python's


@dataclass(frozen=True)
class Statement:
    """`syntax_error` is set if `source` cannot be run. The names are as in `syntax`."""

    source: str
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    node: ast.stmt | None = None
    syntax_error: str = ""

    @property
    def quotation(self) -> str:
        line = SHELL_ESCAPE.sub(r"!\1", self.source.strip().partition("\n")[0])
        return f"`{line[:LONGEST_QUOTATION]}{'…' * (len(line) > LONGEST_QUOTATION)}`"

    @property
    def is_magic(self) -> bool:
        return self.source.startswith("get_ipython()")


def split_cell(cell: str, transform: Transform) -> list[Statement]:
    """As in Jupyter, a syntax error anywhere keeps the whole cell from running."""
    try:
        tree = ast.parse(transform(cell))
        return [each for node in tree.body for each in _statements(node, transform)]
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return [_broken(cell, error)]


def split_script(script: str, transform: Transform) -> list[Statement]:
    """An export may not mark its cells, so a syntax error costs only its own statement."""
    script = COMMENTED_CELL.sub(lambda cell: re.sub(r"(?m)^# ?", "", cell[1]), script + "\n")
    found: list[Statement] = []
    lines = textwrap.dedent(script).split("\n")
    while True:
        try:
            ast.parse(transform("\n".join(["pass", *lines])))  # `pass` keeps the line numbers
        except SyntaxError as error:
            start, end = _statement_around(error, lines)
            before, broken, lines = lines[:start], lines[start:end], lines[end:]
            found += split_cell("\n".join(before), transform)
            found.append(_broken("\n".join(broken), error))
        except (ValueError, RecursionError, MemoryError) as error:
            return [*found, _broken("\n".join(lines), error)]
        else:
            return found + split_cell("\n".join(lines), transform)


def _statement_around(error: SyntaxError, lines: list[str]) -> tuple[int, int]:
    at = (error.lineno or 2) - 2
    if "expected an indented block" in error.msg:  # the fault is in the line above
        at -= 1
    at = max(0, min(at, len(lines) - 1))
    starts = [number for number, line in enumerate(lines) if STARTS_A_STATEMENT.match(line)]
    start = max((number for number in starts if number <= at), default=0)
    return start, min((number for number in starts if number > at), default=len(lines))


def _broken(source: str, error: Exception) -> Statement:
    cause = getattr(error, "msg", type(error).__name__)
    return Statement(source, set(DEFINED_NAME.findall(source)), syntax_error=cause)


def _statements(node: ast.stmt, transform: Transform) -> Iterator[Statement]:
    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                [ast.Constant("time" | "capture"), *_, ast.Constant(str(code))],
            )
        ):
            yield from split_cell(code, transform)
        case ast.Import(names) if len(names) > 1:  # one package may be missing here
            for name in names:
                yield from _statements(ast.Import([name]), transform)
        case _:
            source = ast.unparse(node)
            names_in = describe(node, source)
            yield Statement(source, names_in.binds, names_in.changes, names_in.reads, node)
