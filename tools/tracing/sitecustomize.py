"""Records which of the book's files a Python process uses, for tools/dependencies.py.

Python imports `sitecustomize` at start-up, and this folder is on a chapter's PYTHONPATH, so it
runs in the kernel and in every worker process. Each event is appended to a log at once, because
workers are often killed. An event is a kind and a path:

- `imported`: a module of the library was imported.
- `called`, `called-on-import`: one of its functions was called, after or during an import of
  the library. The function's name is appended to the path.
- `read`, `written`, `listed`: a file was opened, or a folder was listed.
- `untraced`: Python was started in a way that leaves this module out.

A profiler would slow every call down. Instead, each function of the library is compiled with
one extra statement, which reports its first call and after that costs one set lookup.
"""

import ast
import linecache
import marshal
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, source_hash
from types import CodeType, FrameType, ModuleType
from typing import Any

LOG = os.environ.get("RLBOOK_TRACE_LOG", "")
HERE = os.path.dirname(__file__)
ROOT = os.environ.get("RLBOOK_TRACE_ROOT", "")
WATCHED = tuple(os.path.join(ROOT, folder, "") for folder in ("rlbook_lib", "book"))
IMPORT_SYSTEM = (
    "_frozen_importlib",
    "importlib._bootstrap",
    "importlib.metadata",
    "importlib_metadata",
)
PROBE = "__called__"

reported: set[tuple[str, str]] = set()
importing: set[str] = set()


def report(kind: str, path: str) -> None:
    if (kind, path) not in reported:
        reported.add((kind, path))
        # A worker can outlive its chapter, and so the log.
        with suppress(FileNotFoundError), open(LOG, "ab", buffering=0) as log:
            log.write(f"{kind} {path}\n".encode())


class CalledFunctions(set[str]):
    """The names of one module's functions that need not be reported again."""

    def __init__(self, path: str) -> None:
        self.path = path

    def note(self, name: str) -> None:
        report("called-on-import" if importing else "called", os.path.join(self.path, name))
        if not importing:
            self.add(name)


def add_probes(node: ast.AST) -> None:
    """Nested functions need no probe, since the enclosing function runs first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            probe = ast.parse(
                f"if {child.name!r} not in {PROBE}: {PROBE}.note({child.name!r})"
            ).body[0]
            for part in ast.walk(probe):
                ast.copy_location(part, child.body[0])
            child.body.insert(0 if ast.get_docstring(child) is None else 1, probe)
        elif not isinstance(child, ast.expr):
            add_probes(child)


class ProbingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Probed bytecode is cached apart from __pycache__, which other processes use."""
        source = self.get_data(self.path)
        key = source_hash(self.get_data(__file__) + os.fsencode(self.path) + source).hex()
        cached = os.path.join(ROOT, "_build", "bytecode", key)
        with suppress(OSError, EOFError, ValueError):
            return marshal.loads(self.get_data(cached))
        tree = ast.parse(source, self.path)
        add_probes(tree)
        code = compile(tree, self.path, "exec", dont_inherit=True)
        self.set_data(cached, marshal.dumps(code))
        return code

    def exec_module(self, module: ModuleType) -> None:
        path = os.path.realpath(self.path)
        report("imported", path)
        setattr(module, PROBE, CalledFunctions(path))
        # Importing PyTorch inspects the stack, and so reads the source of whatever imports it.
        # Such reads are ignored, and dropped from the cache so that a later listing is seen.
        importing.add(path)
        try:
            super().exec_module(module)
        finally:
            importing.discard(path)
            linecache.cache.pop(self.path, None)


class LibraryFinder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "rlbook_lib":
            return None
        # The library beside the notebooks, even if another copy is installed.
        spec = PathFinder.find_spec(name, path or [ROOT])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = ProbingLoader(name, spec.loader.path)
        return spec


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in {"open", "os.listdir", "os.scandir", "subprocess.Popen"}:
        return
    if event == "subprocess.Popen":
        if starts_untraced_python(arguments[1], arguments[3]):
            report("untraced", ROOT)
        return
    if isinstance(arguments[0], int):  # a file descriptor, which was opened earlier
        return
    path = os.path.realpath(os.fsdecode(arguments[0] or "."))
    if not (path + os.sep).startswith(WATCHED) or "__pycache__" in path or path in importing:
        return
    if event == "open":
        report("written" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read", path)
    elif not is_import_search(sys._getframe().f_back):
        report("listed", path)


def is_import_search(frame: FrameType | None) -> bool:
    """Looking for modules and distributions lists every folder on sys.path."""
    module = frame.f_globals.get("__name__", "") if frame else ""
    return module.startswith(IMPORT_SYSTEM)


def starts_untraced_python(command: Any, environment: dict[str, str] | None) -> bool:
    words = command.split() if isinstance(command, str) else list(map(os.fsdecode, command))
    if not any("python" in word or "rlbook" in word for word in words):
        return False
    variables = os.environ if environment is None else environment
    return (
        variables.get("RLBOOK_TRACE_LOG") != LOG
        or HERE not in variables.get("PYTHONPATH", "").split(os.pathsep)
        or not {"-I", "-E", "-S"}.isdisjoint(words)
    )


def run_shadowed_module() -> None:
    """Some installations of Python have a `sitecustomize` of their own."""
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != HERE])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if LOG:
    run_shadowed_module()
    sys.meta_path.insert(0, LibraryFinder)
    sys.addaudithook(audit)
    report("started", ROOT)
