"""The IPython shell in which a submission runs. It skips shell commands and training."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

import rlbook_lib as rl
from rlbook_lib.core.agent import Agent

# An assignment's own imports, so that deleting their cell costs nothing.
GIVEN = {"gym": gym, "np": np, "torch": torch, "rl": rl, "eq": rl.equations}
SHELL_COMMAND = "a shell command"


class SkippedResult:
    """What skipped training returns. It accepts the usual plotting and printing."""

    def __getattr__(self, name: str) -> "SkippedResult":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **options: Any) -> "SkippedResult":
        return self

    __getitem__ = __call__
    __iter__ = None  # or Python would iterate for ever through `__getitem__`

    def __format__(self, specification: str) -> str:
        return "(skipped)"


class GradingShell(InteractiveShell):
    """`skipped` lists what has been left out since the list was last cleared."""

    skipped: list[str]

    def system(self, cmd: str) -> None:
        self.skipped.append(SHELL_COMMAND)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> SList:
        self.skipped.append(SHELL_COMMAND)
        return SList()

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """Nobody reads this shell's output, and formatting a traceback is slow."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"


def start_shell(check: Callable[..., Any]) -> GradingShell:
    """This changes the library for the rest of the process. `check` replaces `rl.check`."""
    config = Config({"HistoryManager": {"enabled": False}})
    shell = GradingShell.instance(config=config)
    shell.skipped = []
    shell.user_ns.update(GIVEN)

    def skip(what: str) -> Callable[..., SkippedResult]:
        def skipped(*arguments: Any, **options: Any) -> SkippedResult:
            shell.skipped.append(what)
            return SkippedResult()

        return skipped

    def skip_cell(line: str, cell: str) -> None:
        shell.skipped.append(SHELL_COMMAND)

    for name in ("bash", "sh", "script", "cmd", "python", "python3"):
        shell.register_magic_function(skip_cell, "cell", name)
    training = skip("the library's training")
    replacements = [
        (Agent, "learn", training),
        (rl.FB, "learn_from", training),
        (rl.MbPA, "partial_fit", training),
        (rl, "compare", training),
        (rl, "diagnose", training),
        (rl, "animate", skip("an animation")),
        (rl, "preview", lambda *arguments, **options: None),
        (rl, "check", check),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
    return shell
