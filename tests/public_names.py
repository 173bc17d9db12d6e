"""Every public name of the product. Run it to add the new ones to `fixtures/released.txt`.

python -m tests.public_names
"""

import argparse
import inspect
from dataclasses import fields, is_dataclass

import rlbook_lib as rl
from rlbook_lib.cli import COMMANDS, load_command
from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import CHAPTERS, EXERCISES, PROJECTS
from rlbook_lib.experiments.runs import Runs
from tools.project import ROOT

RELEASED = ROOT / "tests" / "fixtures" / "released.txt"


def members(kind):
    """Its methods and properties, less those that it only inherits from a public base class."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("rlbook_lib")]
    own = [base for base in ours if base is kind or base not in (rl.Agent, rl.Learner)]
    names = {name for base in own for name in vars(base) if not name.startswith("_")}
    if kind not in (rl.Agent, rl.Learner) and issubclass(kind, rl.Learner):
        return {name for name in names if not (name.isupper() or name == "settings_class")}
    return names


def public_names():
    public = {name: getattr(rl, name) for name in rl.__all__}
    names = {f"rl.{name}" for name in public}
    for module in ("equations", "interactive", "networks"):
        names |= {f"rl.{module}.{name}" for name in public[module].__all__}
    for name, kind in (public | {"Runs": Runs}).items():
        if inspect.isclass(kind) and not name.endswith("Settings"):
            names |= {f"{name}.{member}" for member in members(kind)}
            if is_dataclass(settings := getattr(kind, "settings_class", None)):
                names |= {f"{name}({field.name}=)" for field in fields(settings)}

    names |= {f"exercise {name}" for name in EXERCISES}
    problems = [p for name in (*CHAPTERS, *PROJECTS) for p in read_chapter(name).problems]
    names |= {f"exercise {p.chapter}.{p.number} is {p.id}" for p in problems if p.checked}
    names |= {f"exercise {p.id} is written" for p in problems if not p.checked}
    for name in COMMANDS:
        load_command(name).add_arguments(parser := argparse.ArgumentParser(add_help=False))
        names |= {f"rlbook {name} {flag}" for flag in parser._option_string_actions}
    return names | {path.relative_to(ROOT).as_posix() for path in ROOT.glob("book/*/*.ipynb")}


def still_exists(line):
    """A member may move to a base class, as long as it can still be reached."""
    owner, _, member = line.partition(".")
    return owner in rl.__all__ and hasattr(getattr(rl, owner), member)


if __name__ == "__main__":
    added = sorted(public_names() - set(RELEASED.read_text().splitlines()))
    with RELEASED.open("a") as file:
        file.writelines(f"{line}\n" for line in added)
