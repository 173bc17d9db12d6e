"""Stored outputs go stale when, and only when, a file that the run used changes."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tools.outputs import OutputStore
from tools.project import ROOT
from tools.trace import Trace

CHAPTER = Path("chapter.ipynb")
LIBRARY = {
    "__init__.py": (
        "from rlbook_lib.child import Child\n"
        "from rlbook_lib.other import Other\n"
        "from rlbook_lib.parent import Parent\n"
        "from rlbook_lib.settings import Settings\n"
    ),
    "settings.py": "class Settings:\n    gamma = 0.9\n",
    "parent.py": (
        "from rlbook_lib.settings import Settings\n"
        "class Parent:\n"
        "    def learn(self):\n"
        "        'Its docstring.'\n"
        "        return Settings.gamma\n"
    ),
    "child.py": "from rlbook_lib.parent import Parent\nclass Child(Parent):\n    atoms = 51\n",
    "other.py": (
        "from rlbook_lib.parent import Parent\n"
        "class Other(Parent):\n"
        "    tau = 0.1\n"
        "    def update(self):\n"
        "        return 'loss'\n"
    ),
    "lazy.py": "def plot():\n    return 'figure'\n",
    "tuned/Parent.json": '{"steps": 1}',
    "tuned/Other.json": '{"steps": 2}',
}
LEARN = "rl.Parent().learn()"
WORKER = "import joblib; joblib.Parallel(2)([joblib.delayed(lambda: {})()])"
PYTHON = "import subprocess, sys; subprocess.run([sys.executable, {}'-c', {!r}], check=True)"
TUNED = "from importlib.resources import files; tuned = files('rlbook_lib') / 'tuned'\n"
READ_DATA = TUNED + "(tuned / 'Parent.json').read_text()"
OTHER_BODY = ("other.py", "'loss'", "'new loss'")
OTHER_ATTRIBUTE = ("other.py", "0.1", "0.2")

# The chapter's code, and an edit: the file, the old text and the new text.
STALE = {
    "a function that ran": (LEARN, ("parent.py", "return ", "return -")),
    "an inherited method": ("rl.Child().learn()", ("parent.py", "return ", "return -")),
    "a default that used code reads": (LEARN, ("settings.py", "0.9", "0.5")),
    "a class with no methods": ("rl.Child().learn()", ("child.py", "51", "11")),
    "a class named in a string": ("getattr(rl, 'Other').tau", OTHER_ATTRIBUTE),
    "a subclass found by reflection": ("rl.Parent.__subclasses__()", OTHER_ATTRIBUTE),
    "a call in a worker": (WORKER.format("rl.Other().update()"), OTHER_BODY),
    "a lazy import in a worker": (
        WORKER.format("__import__('rlbook_lib.lazy').lazy.plot()"),
        ("lazy.py", "figure", "table"),
    ),
    "a call in a subprocess": (
        PYTHON.format("", "import rlbook_lib; rlbook_lib.Other().update()"),
        OTHER_BODY,
    ),
    "a process that cannot be traced": (PYTHON.format("'-I', ", "pass"), OTHER_BODY),
    "a listing": ("import inspect; inspect.getsource(rl.Other.update)", OTHER_BODY),
    "a data file": (READ_DATA, ("tuned/Parent.json", "1", "3")),
    "a new data file": (TUNED + "(tuned / 'New.json').is_file()", ("tuned/New.json", "", "{}")),
    "a new module in a listed folder": (
        "import pkgutil; list(pkgutil.iter_modules(rl.__path__))",
        ("new.py", "", "x = 1"),
    ),
    "a side effect of importing": (LEARN, ("other.py", "class ", "Parent.x = 1\nclass ")),
    "a syntax error": (LEARN, ("other.py", "class ", "klass ")),
    "what a public name refers to": (LEARN, ("__init__.py", "import Other", "import Parent")),
}
FRESH = {
    "another agent's method": (LEARN, OTHER_BODY),
    "another agent's default": (LEARN, OTHER_ATTRIBUTE),
    "a method that is neither called nor shown": ("rl.Other.tau", OTHER_BODY),
    "a module that is not imported": (LEARN, ("lazy.py", "figure", "table")),
    "another agent's data": (READ_DATA, ("tuned/Other.json", "2", "3")),
    "what a worker does not call": (WORKER.format(LEARN), OTHER_BODY),
    "a neighbouring notebook": (
        "import importlib.metadata as m; list(m.distributions())",
        ("../book/new.ipynb", "", "{}"),
    ),
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "book").mkdir()
    for name, text in LIBRARY.items():
        path = tmp_path / "rlbook_lib" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return tmp_path


def run_chapter(root, code):
    """Run the code as a kernel would, and store its outputs."""
    code = f"import rlbook_lib as rl\n{code}"
    notebook = new_notebook(cells=[new_code_cell(code)])
    with closing(Trace(root)) as trace:
        variables = os.environ | trace.environment
        subprocess.run(
            [sys.executable, "-c", code], cwd=root / "book", env=variables, check=True
        )
        OutputStore(root).put(CHAPTER, notebook, [[]], trace)
    return notebook


def why_stale_after(root, notebook, name, old, new):
    assert OutputStore(root).get(CHAPTER, notebook) == [[]]
    path = root / "rlbook_lib" / name
    before = path.read_text("utf-8") if path.exists() else ""
    assert old in before
    path.write_text(before.replace(old, new, 1), "utf-8")
    return OutputStore(root).why_stale(CHAPTER, notebook)


@pytest.mark.parametrize(("code", "edit"), STALE.values(), ids=STALE)
def test_a_chapter_reruns_after_a_change_to(root, code, edit):
    notebook = run_chapter(root, code)
    assert why_stale_after(root, notebook, *edit).endswith(" changed")
    assert OutputStore(root).get(CHAPTER, notebook) is None


@pytest.mark.parametrize(("code", "edit"), FRESH.values(), ids=FRESH)
def test_a_chapter_does_not_rerun_after_a_change_to(root, code, edit):
    assert why_stale_after(root, run_chapter(root, code), *edit) == ""


def test_outputs_are_not_reused_if_a_file_was_edited_during_the_run(root):
    edit = "open(rl.parent.__file__, 'a').write('# an edit')"
    notebook = run_chapter(root, f"{LEARN}; {edit}")
    assert OutputStore(root).why_stale(CHAPTER, notebook) == "rlbook_lib/parent.py changed"


def test_a_run_with_no_trace_depends_on_the_whole_library(root):
    notebook = new_notebook(cells=[new_code_cell("1")])
    with closing(Trace(root)) as trace:
        trace.started_ns += 10**9  # the library was written a moment ago
        OutputStore(root).put(CHAPTER, notebook, [[]], trace)
    assert why_stale_after(root, notebook, *OTHER_BODY) == "rlbook_lib/other.py changed"


def test_tracing_keeps_docstrings_and_line_numbers_and_leaves_no_bytecode_behind(root):
    checks = "f = rl.Parent.learn; assert (f.__doc__, f.__code__.co_firstlineno) == {!r}"
    for _ in ("compiled", "cached"):
        run_chapter(root, checks.format(("Its docstring.", 3)))
    assert list((root / "rlbook_lib").rglob("*.pyc")) == []


def test_an_error_that_lists_the_suitable_agents_depends_on_them_all(tmp_path):
    (tmp_path / "book").mkdir()
    shutil.copytree(ROOT / "rlbook_lib", tmp_path / "rlbook_lib")
    notebook = run_chapter(tmp_path, "try: rl.DQN('Pendulum-v1')\nexcept TypeError: pass")
    edit = ("\nfrom ", "\nNEW_CONSTANT = 1\nfrom ")
    reason = why_stale_after(tmp_path, notebook, "agents/td3.py", *edit)
    assert reason == "rlbook_lib/agents/td3.py changed"


def test_in_the_real_library_c51_depends_on_dqn_and_not_on_sac(tmp_path):
    (tmp_path / "book").mkdir()
    shutil.copytree(ROOT / "rlbook_lib", tmp_path / "rlbook_lib")
    code = "rl.C51.tuned('CartPole-v1').learn(10); rl.check('c51.project', lambda: None)"
    notebook = run_chapter(tmp_path, code)
    for unused in ("agents/sac.py", "exercises/chapters/sac.py"):
        edit = ("\nfrom ", "\nNEW_CONSTANT = 1\nfrom ")
        assert why_stale_after(tmp_path, notebook, unused, *edit) == ""
    reason = why_stale_after(tmp_path, notebook, "agents/dqn.py", *edit)
    assert reason == "rlbook_lib/agents/dqn.py changed"
