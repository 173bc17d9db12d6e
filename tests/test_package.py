"""The library as a whole: what it exports, and what imports what."""

import argparse
import ast
import subprocess
import sys
from pathlib import Path

import rlbook_lib as rl
from rlbook_lib.cli import COMMANDS, load_command
from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import CHAPTERS, EXERCISES, PROJECTS

LIBRARY = Path(rl.__file__).parent
LAYERS = [
    "equations",
    "networks",
    "memory",
    "envs",
    "training",
    "agents",
    "loading",
    "experiments",
    "diagnosis",
    "display",
    "exercises",
    "commands",
]


def test_everything_that_was_released_still_exists():
    lines = (Path(__file__).parent / "fixtures" / "released.txt").read_text().splitlines()
    released = {line for line in lines if not line.startswith("#")}
    current = {f"rl.{name}" for name in rl.__all__ if getattr(rl, name)}
    current |= {f"rl.equations.{name}" for name in rl.equations.__all__}
    current |= {f"exercise {name}" for name in EXERCISES}
    problems = [p for name in (*CHAPTERS, *PROJECTS) for p in read_chapter(name).problems]
    current |= {f"exercise {p.chapter}.{p.number} is {p.id}" for p in problems if p.checked}
    current |= {f"exercise {p.id} is written" for p in problems if not p.checked}
    for name in COMMANDS:
        load_command(name).add_arguments(parser := argparse.ArgumentParser(add_help=False))
        current |= {f"rlbook {name} {flag}" for flag in parser._option_string_actions}
    root = LIBRARY.parent
    current |= {path.relative_to(root).as_posix() for path in root.glob("book/*/*.ipynb")}
    for name in rl.__all__:
        settings = getattr(getattr(rl, name), "_SETTINGS", None)
        current |= {f"{name}({key}=)" for key in getattr(settings, "__dataclass_fields__", ())}
    assert released - current == set(), "a released name is gone"
    assert current - released == set(), "add these to released.txt"


def test_training_loads_nothing_for_display():
    heavy = {"matplotlib", "IPython", "pygame", "scipy", "joblib"}
    script = (
        "import sys, rlbook_lib as rl; rl.QLearning('rlbook/FourRooms-v0').learn(5);"
        f"print(sorted({heavy} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_imports_point_down_the_layers_only():
    for path in LIBRARY.glob("*/**/*.py"):
        layer = path.relative_to(LIBRARY).parts[0]
        allowed = LAYERS[: LAYERS.index(layer) + 1]
        for node in ast.parse(path.read_text("utf-8")).body:  # not those inside `.plot()`
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rlbook_lib"):
                used = [*node.module.split(".")[1:], node.names[0].name][0]
                helper = used.startswith("_") and layer != "equations"
                assert used in allowed or helper, f"{path} imports {used}"
