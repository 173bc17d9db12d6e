"""Picking out of a program the statements that some names depend on.

`assign` uses it to take an exercise's context from a chapter, and `grade` to take an answer
from a submission without running the rest.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement at the top level of a program."""

    node: ast.stmt
    source: str  # of the whole cell or file that it is in
    binds: set[str]
    changes: set[str]  # as in `x[0] = 1` and `x.append(1)`
    reads: set[str]
    reads_later: set[str]  # when a function that it defines is called

    @property
    def always_binds(self) -> bool:
        return isinstance(self.node, (ast.Assign, *DEFINITIONS, *IMPORTS))

    @property
    def text(self) -> str:
        first = min(n.lineno for n in [self.node, *getattr(self.node, "decorator_list", [])])
        return "\n".join(self.source.split("\n")[first - 1 : self.node.end_lineno])


def describe(node: ast.stmt, source: str) -> Statement:
    names = _Names([node])
    return Statement(node, source, names.binds, names.changes, names.reads, names.reads_later)


def statements(sources: Iterable[str]) -> list[Statement]:
    return [describe(node, source) for source in sources for node in ast.parse(source).body]


def as_source(program: Sequence[Statement]) -> str:
    """The statements as they were written, with the blank lines that PEP 8 asks for."""
    pieces = [statement.text for statement in program[:1]]
    for before, after in pairwise(program):
        if isinstance(before.node, DEFINITIONS) or isinstance(after.node, DEFINITIONS):
            pieces.append("\n")
        elif before.source != after.source or before.node.end_lineno != after.node.lineno - 1:
            pieces.append("")
        pieces.append(after.text)
    return "\n".join(pieces)


def free_names(program: Sequence[Statement]) -> set[str]:
    """The names that a program uses and must get from elsewhere."""
    bound: set[str] = set()
    free: set[str] = set()
    for statement in program:
        free |= statement.reads - bound
        bound |= statement.binds
    return free.union(*(statement.reads_later - bound for statement in program))


def needed_for(wanted: Iterable[str], program: Sequence[Statement]) -> list[Statement]:
    """The statements, in their order, that give `wanted` the values that they end with.

    A call into a module is taken not to change it.
    """
    modules = {name for s in program if isinstance(s.node, IMPORTS) for name in s.binds}
    called: dict[str, set[str]] = {}
    for statement in program:
        for name in statement.binds:
            called.setdefault(name, set()).update(statement.reads_later)

    def with_what_they_call(names: Iterable[str]) -> set[str]:
        found, new = set(), set(names)
        while new:
            found |= new
            new = set().union(*(called.get(name, ()) for name in new)) - found
        return found

    at_the_end = with_what_they_call(wanted)
    while True:
        need, chosen = set(at_the_end), []
        for statement in reversed(program):
            star = "*" in statement.binds
            if star or need & (statement.binds | (statement.changes - modules)):
                chosen.append(statement)
                need -= statement.binds if statement.always_binds else set()
                passed_on = set() if statement.binds else statement.reads_later
                need |= with_what_they_call(statement.reads | passed_on)
        # What is still needed may be defined further down, if cells were reordered.
        if need <= at_the_end:
            return chosen[::-1]
        at_the_end |= need


def run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it does not go into functions."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from run_at_once(child)


class _Names(ast.NodeVisitor):
    """The names of one scope. It visits in the order of evaluation, not of writing."""

    def __init__(self, nodes: Iterable[ast.AST], binds: Iterable[str] = ()) -> None:
        self.binds = set(binds)
        self.changes: set[str] = set()
        self.reads: set[str] = set()
        self.reads_later: set[str] = set()
        self.declared_global: set[str] = set()
        self._visit_all(nodes)

    def _visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.binds.add(node.id)
        elif node.id not in self.binds:
            self.reads.add(node.id)

    def visit_alias(self, node: ast.alias) -> None:
        self.binds.add(node.asname or node.name.split(".")[0])

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs) -> None:
        self.binds.update(filter(None, [node.name]))
        self.generic_visit(node)

    visit_MatchAs = visit_ExceptHandler

    def visit_Global(self, node: ast.Global) -> None:
        self.declared_global.update(node.names)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all([node.value, *node.targets])

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.visit(ast.Name(node.target.id, ast.Load()))
        self._visit_all([node.value, node.target])

    def visit_For(self, node: ast.For) -> None:
        self._visit_all([node.iter, node.target, *node.body, *node.orelse])

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
            self._note_change(node.value.func)
        self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if isinstance(node.ctx, ast.Store):
            self._note_change(node)
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def _note_change(self, node: ast.expr) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            self.changes.add(node.id)

    def visit_Lambda(self, node: ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.visit(node.args)
        arguments = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        inner = _Names(node.body if isinstance(node.body, list) else [node.body], arguments)
        local = inner.binds - inner.declared_global
        self.reads_later |= (inner.reads | inner.reads_later | inner.declared_global) - local

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._visit_all([*node.decorator_list, node.returns])
        self.visit_Lambda(node)
        self.binds.add(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._absorb(_Names([*node.decorator_list, *node.bases, *node.keywords, *node.body]))
        self.binds.add(node.name)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> None:
        loops = [part for g in node.generators for part in (g.iter, g.target, *g.ifs)]
        items = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        inner = _Names([*loops, *items])
        inner.reads_later -= inner.binds
        self._absorb(inner)

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def _absorb(self, inner: "_Names") -> None:
        self.reads |= inner.reads - self.binds
        self.reads_later |= inner.reads_later
