"""Keeping a notebook's cells from changing the computer on which they are graded.

The cells were written for another computer, and they run here without their training. A cell
that saves an agent would otherwise replace a trained agent with an untrained one, and a cell
that calls pip would change the instructor's packages. This prevents such accidents. It does
not stop a deliberate attack.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from rlbook_lib.course.running.frames import student_is_running

# The keys are the names of Python's audit events.
REFUSED = dict.fromkeys(
    ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"),
    "starting another program",
) | dict.fromkeys(("socket.connect", "socket.getaddrinfo"), "using the network")
PATHS_CHANGED = {  # how many of the event's first arguments are paths that it changes
    "open": 1,
    "os.mkdir": 1,
    "os.remove": 1,
    "os.rename": 2,
    "os.rmdir": 1,
    "os.truncate": 1,
    "shutil.rmtree": 1,
}


class Guard:
    """Refuses those operations with a PermissionError, and reports each to `on_skip`."""

    def __init__(self, working_folder: Path, on_skip: Callable[[str], None]) -> None:
        self._working_folder, self._on_skip = working_folder, on_skip
        self._is_active = True
        watched = {*REFUSED, *PATHS_CHANGED}

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in watched and self._is_active:  # most events are of no interest
                self._audit(event, arguments, sys._getframe().f_back)

        sys.addaudithook(hook)
        save = torch.save

        @wraps(save)
        def guarded_save(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
            self._require_inside(f)  # PyTorch opens the file in C++, with no audit event
            save(obj, f, *arguments, **options)

        torch.save = guarded_save

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """A function that is being marked may do all that it could do under `rl.check`."""
        was_active, self._is_active = self._is_active, False
        try:
            yield
        finally:
            self._is_active = was_active

    def _audit(self, event: str, arguments: tuple[Any, ...], caller: FrameType | None) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if event == "os.mkdir" and os.path.isdir(arguments[0]):
            return
        if not student_is_running(caller, self._working_folder):
            return
        if event in REFUSED:
            self._refuse(REFUSED[event])
        for path in arguments[: PATHS_CHANGED[event]]:
            self._require_inside(path)

    def _require_inside(self, path: Any) -> None:
        if not self._is_active or not isinstance(path, str | bytes | os.PathLike):
            return
        name = os.fsdecode(path)
        if name != os.devnull and not Path(name).resolve().is_relative_to(self._working_folder):
            self._refuse("changing a file outside the notebook's folder")

    def _refuse(self, what: str) -> None:
        self._on_skip(what)
        raise PermissionError(f"The grader does not allow {what}.")
