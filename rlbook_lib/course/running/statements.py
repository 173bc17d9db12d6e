"""Splitting a cell into its top-level statements, which the grader runs one at a time.

Every statement is run, in order. The split only lets the grader go on with the next statement
when one has been skipped or interrupted.
"""

import ast
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from rlbook_lib.course.syntax import describe

# Colab's export turns a whole %%time cell into comments.
COMMENTED_CELL = re.compile(r"^# %%(?:time|capture)\b.*\n((?:#.*\n)+)", re.M)
STARTS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")
DEFINED_NAME = re.compile(r"^(?:def +|class +|(?=\w+ *=))(\w+)", re.M)
SHELL_ESCAPE = re.compile(r"get_ipython\(\)\.(?:system|getoutput)\(['\"](.*)['\"]\)")
UNFINISHED = re.compile("unterminated triple-quoted|was never closed|unexpected EOF")
PARSING_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
MOST_PIECES = 300  # of a script, that are tried as one statement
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
    except PARSING_ERRORS as error:
        return [_broken(cell, error)]


def split_script(script: str, transform: Transform) -> list[Statement]:
    """An export may not mark its cells, so a syntax error costs only its own statement."""
    script = COMMENTED_CELL.sub(lambda cell: re.sub(r"(?m)^# ?", "", cell[1]), script + "\n")
    script = textwrap.dedent(script)
    if not _syntax_error(script, transform):
        return split_cell(script, transform)
    lines, found = script.split("\n"), []
    starts = [n for n, line in enumerate(lines) if n == 0 or STARTS_A_STATEMENT.match(line)]
    pieces = ["\n".join(lines[start:end]) for start, end in pairwise([*starts, len(lines)])]
    while pieces:
        count = _pieces_in_a_statement(pieces, transform)
        source, pieces = "\n".join(pieces[:count]), pieces[count:]
        found += [
            each
            for cell in _as_cells(source, transform)
            for each in split_cell(cell, transform)
        ]
    return found


def _pieces_in_a_statement(pieces: list[str], transform: Transform) -> int:
    """A string or a bracket may go on at the start of a line, and a decorator always does."""
    for count in range(1, min(len(pieces), MOST_PIECES) + 1):
        if not (error := _syntax_error("\n".join(pieces[:count]), transform)):
            return count
        if not (UNFINISHED.search(error) or pieces[count - 1].startswith("@")):
            break
    return 1


def _as_cells(source: str, transform: Transform) -> list[str]:
    """Jupyter accepts a cell that is indented as a whole. An export puts it after another."""
    if _syntax_error(source, transform):
        for gap in islice(re.finditer(r"\n\n+(?= )", source), MOST_PIECES):
            cells = [source[: gap.start()], textwrap.dedent(source[gap.end() :])]
            if not any(_syntax_error(cell, transform) for cell in cells):
                return cells
    return [source]


def _syntax_error(source: str, transform: Transform) -> str:
    try:
        ast.parse(transform(source))
    except PARSING_ERRORS as error:
        return str(error) or type(error).__name__
    return ""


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
