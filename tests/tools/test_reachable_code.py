"""Which edits of the library make a recorded solution stale."""

import ast
import shutil

import pytest

from tools.canonical_code import fingerprint, parse_behaviour
from tools.project import ROOT
from tools.reachable_code import Library
from tools.record_solutions import (
    changed_files,
    library_fingerprints,
    program_key,
    solved_notebook,
)

SAMPLE = '''
@dataclass
class Circle(Shape):
    """A docstring."""

    radius: float
    name: str = "π"

    def area(self, digits: int = 2, *, unit=None) -> str:
        if self.radius < 0:  # a comment
            raise ValueError(f"{self.radius} is negative.")
        return f"{3.14 * self.radius**2:.{digits}f} {unit!r:>4}" "²" f"{digits=}"
'''


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "rlbook_lib", root / "rlbook_lib", ignore=ignore)
    return root


@pytest.fixture(scope="module")
def dqn():
    return [cell.source for cell in solved_notebook("dqn").cells]


def stale_after_editing(root, cells, file, name):
    """The files that are reported, after a change to the definition `name` in `file`."""
    path = root / "rlbook_lib" / file
    before, text = Library(root).fingerprints(cells), path.read_text("utf-8")
    if path.suffix == ".json":
        edited = text.replace("{", '{"Another-v0": {},', 1)
    else:
        tree = ast.parse(text)
        (node,) = [each for each in tree.body if getattr(each, "name", "") == name]
        node.body += ast.parse("edited = True").body
        edited = ast.unparse(tree)
    path.write_text(edited, "utf-8")
    try:
        return changed_files(before, Library(root).fingerprints(cells))
    finally:
        path.write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("file", "name", "is_used"),
    [
        ("equations/temporal_difference.py", "td_target", True),
        ("tuned/DQN.json", "", True),
        ("core/agent.py", "Agent", True),
        ("exercises/solutions/dqn.py", "masked_target", True),
        ("experiments/comparison.py", "compare", True),
        ("agents/sac.py", "SAC", False),
        ("tuned/SAC.json", "", False),
        ("equations/advantages.py", "gae", False),
        ("exercises/solutions/gae.py", "vtrace", False),
        ("envs/deep_sea.py", "DeepSea", False),
    ],
)
def test_only_code_that_the_solutions_use_makes_them_stale(copy, dqn, file, name, is_used):
    assert stale_after_editing(copy, dqn, file, name) == [f"rlbook_lib/{file}"] * is_used


@pytest.mark.parametrize(
    ("line", "file", "name", "is_used"),
    [
        ('gym.make("rlbook/DeepSea-v0")', "envs/deep_sea.py", "DeepSea", True),
        ('getattr(rl, "SAC")', "agents/sac.py", "SAC", True),
        ("rl.C51", "agents/dqn.py", "DQN", True),
        ("eq = rl.equations; eq.gae", "equations/advantages.py", "gae", True),
        ("eq = rl.equations; eq.gae", "equations/advantages.py", "explained_variance", False),
    ],
)
def test_each_way_of_naming_code_is_followed(copy, line, file, name, is_used):
    cells = ["import rlbook_lib as rl", line]
    assert stale_after_editing(copy, cells, file, name) == [f"rlbook_lib/{file}"] * is_used


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("A docstring", "Other words", False),
        ("  # a comment", "\n", False),
        ("digits: int = 2", "digits=(2)", False),
        ("name: str", "name", False),
        ("-> str", "", False),
        ("is negative", "is below {0}", False),
        ("ValueError", "TypeError", True),
        ("    radius: float\n", "", True),
        ("= 2", "= 2.0", True),
        ("unit=None", "unit", True),
        ("}f}", "}g}", True),
        ("< 0", "<= 0", True),
    ],
)
def test_a_fingerprint_covers_only_what_code_does(old, new, matters):
    assert old in SAMPLE
    before, after = map(parse_behaviour, (SAMPLE, SAMPLE.replace(old, new)))
    assert (fingerprint(before) != fingerprint(after)) == matters


def test_a_fingerprint_is_the_same_under_every_version_of_python():
    assert fingerprint(parse_behaviour(SAMPLE)) == "9b548884b1ae9c3e"


def test_a_recording_leaves_out_the_checker_and_nothing_else(copy, dqn):
    library = Library(copy)
    recorded = library_fingerprints(solved_notebook("dqn"), library)
    left_out = changed_files(recorded, library.fingerprints(dqn))
    assert "rlbook_lib/exercises/checking.py" in left_out
    assert all(path.startswith("rlbook_lib/exercises/") for path in left_out)


def test_a_comment_counts_only_in_a_cell_whose_outputs_are_recorded():
    notebook = solved_notebook("dqn")
    key = program_key(notebook)
    notebook.cells[0].source += "\n# A comment."
    assert program_key(notebook) == key
    notebook.cells[-1].source += "\n# A comment."
    assert program_key(notebook) != key
