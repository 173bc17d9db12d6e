"""Interrupting a student's code when it has used its CPU time, as the stop button would."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from rlbook_lib.course.running.frames import student_is_running
from rlbook_lib.course.running.job import WALL_PER_CPU_SECOND

POLL_SECONDS = 0.02


class OutOfTime(BaseException):
    """It is not an `Exception`, so that `except Exception` in a loop does not swallow it."""


@dataclass
class Limit:
    cpu_deadline: float
    wall_deadline: float
    interrupted: bool = False

    @property
    def has_expired(self) -> bool:
        return time.process_time() > self.cpu_deadline or time.monotonic() > self.wall_deadline


class Clock:
    """Limits may be nested, and only the innermost one is enforced."""

    def __init__(self, working_folder: Path) -> None:
        self._working_folder = working_folder
        self._limits: list[Limit] = []
        signal.signal(signal.SIGINT, self._on_signal)
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def limit(self, seconds: float, pause_outer: bool = False) -> Iterator[Limit]:
        cpu, wall = time.process_time(), time.monotonic()
        self._limits.append(limit := Limit(cpu + seconds, wall + WALL_PER_CPU_SECOND * seconds))
        try:
            yield limit
        except OutOfTime:
            limit.interrupted = True
        finally:
            self._limits.pop()
            if pause_outer and self._limits:
                self._limits[-1].cpu_deadline += time.process_time() - cpu
                self._limits[-1].wall_deadline += time.monotonic() - wall

    def interrupt_if_expired(self) -> None:
        if self._limits and self._limits[-1].has_expired:
            self._limits[-1].interrupted = True
            raise OutOfTime

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if student_is_running(frame, self._working_folder):
            self.interrupt_if_expired()

    def _watch(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            if not any(limit.has_expired for limit in self._limits[-1:]):
                continue
            if sys.platform == "win32":
                _thread.interrupt_main()
            else:  # a real signal also ends a sleep
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
