"""Which files a chapter's outputs depend on, given the trace of a run.

`import rlbook_lib` imports every agent, so being imported does not make a module a dependency.
A chapter depends on a file to one of these extents:

- `content`: all of it, if the run called one of its functions or read it, as a listing does.
- `definitions`: all but its function bodies, if used code refers to a name that it defines.
  This covers constants, dataclass defaults and class attributes, which are used without a call.
- `side effects`: for any other imported module, only its imports of the library's modules and
  its statements that do more than define a name.
- `listing`: the names in a folder that the run listed.
"""

import ast
import hashlib
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)
# Like `__subclasses__`, this function hands out every agent's class without naming any.
LISTS_AGENTS = "rlbook_lib/core/registry.py/algorithms"
# This one names several agents on import, but changes each only for those who use it.
PATCHES_AGENTS = "rlbook_lib/agents/_released.py/install"
DECLARATIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Pass)


def find_dependencies(
    events: Mapping[str, set[Path]], notebook_code: str, root: Path
) -> dict[Path, str]:
    """The extent to which the run depends on each file."""
    calls = events["called"] | events["called-on-import"]
    used = {call.parent for call in calls} | (events["read"] - events["written"])
    if events["untraced"] or not events["started"]:
        used |= set(library_files(root))
    extents = dict.fromkeys(events["listed"], "listing") | dict.fromkeys(used, "content")
    unused = {path: _without_bodies(_parse(path)) for path in events["imported"] - used}

    # Words in strings count too, as in getattr(rl, "SAC").
    names = set(re.findall(r"\w+", notebook_code))
    for path in used & events["imported"]:
        ran = {call.name for call in calls - {root / PATCHES_AGENTS} if call.parent == path}
        names |= _names_used(_without_bodies(_parse(path), keep=ran))
    if root / LISTS_AGENTS in events["called"]:
        names.add("__subclasses__")
    while reached := [path for path, module in unused.items() if _is_reached(module, names)]:
        for path in reached:
            extents[path] = "definitions"
            names |= _names_used(unused.pop(path))
    return extents | dict.fromkeys(unused, "side effects")


def fingerprint(path: Path, extent: str) -> str:
    """A hash of as much of the file as `extent` covers."""
    try:
        if extent == "listing":
            names = sorted(child.name for child in path.iterdir())
            content = repr([name for name in names if not _is_incidental(name)]).encode()
        elif extent == "content":
            content = path.read_bytes()
        else:
            content = _import_time_code(path.read_bytes(), extent).encode()
    except (OSError, SyntaxError) as error:
        return type(error).__name__
    return hashlib.sha256(content).hexdigest()


def library_files(root: Path) -> Iterator[Path]:
    for path in sorted((root / "rlbook_lib").rglob("*")):
        if path.is_file() and not any(map(_is_incidental, path.relative_to(root).parts)):
            yield path


def _is_incidental(name: str) -> bool:
    return name == "__pycache__" or name.startswith(".")


@lru_cache(maxsize=1024)  # every chapter asks about the same modules
def _import_time_code(source: bytes, extent: str) -> str:
    module = ast.parse(source)
    if extent == "definitions" or _has_side_effects(module):
        return ast.dump(_without_bodies(module))
    # Imports decide which modules are loaded, and what a package's names refer to.
    return repr(_library_imports(module))


def _parse(path: Path) -> ast.Module:
    """A file that cannot be parsed was edited during the run, which the store detects."""
    with suppress(OSError, SyntaxError):
        return ast.parse(path.read_bytes())
    return ast.parse("")


def _without_bodies(tree: Node, keep: Container[str] = ()) -> Node:
    """Reduce each function to its signature and docstring, unless its name is in `keep`."""
    for node in ast.iter_child_nodes(tree):
        if not isinstance(node, ast.FunctionDef):
            _without_bodies(node, keep)
        elif node.name not in keep:
            node.body = node.body[: 0 if ast.get_docstring(node) is None else 1]
    return tree


def _library_imports(module: ast.Module) -> list[str]:
    lines = (ast.unparse(n) for n in module.body if isinstance(n, ast.Import | ast.ImportFrom))
    return [line for line in lines if re.match(r"\w+ (rlbook_lib|\.)", line)]


def _has_side_effects(module: ast.Module) -> bool:
    """Whether importing it does more than bind its own names, as a bare call does."""
    return not all(map(_only_binds_names, module.body))


def _only_binds_names(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(target=ast.Name()):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=[]):
            return True
        case ast.Assign(targets=targets):
            parts = (part for target in targets for part in ast.walk(target))
            return not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
    return isinstance(node, DECLARATIONS)


def _is_reached(module: ast.Module, names: set[str]) -> bool:
    # Code that walks the subclasses of a class can read any of them without naming it.
    if "__subclasses__" in names or _has_side_effects(module):
        return True
    return not names.isdisjoint(_names_defined(module))


def _names_defined(module: ast.Module) -> Iterator[str]:
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        else:
            for part in ast.walk(node):
                if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                    yield part.id


def _names_used(module: ast.Module) -> set[str]:
    """The names that it may look up in other modules: attributes, and imports that it uses."""
    nodes = list(ast.walk(module))
    variables = {node.id for node in nodes if isinstance(node, ast.Name)}
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.alias) and (node.asname or node.name in variables):
            names.add(node.name)
    return names
