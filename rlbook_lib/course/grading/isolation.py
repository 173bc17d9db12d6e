"""Running a submission in a process and folder of its own, under limits of time and memory.

This protects a grading run from accidents. It is not a security sandbox: the code can read
and write whatever the instructor can.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from rlbook_lib.course.grading.launching import DID_NOT_START, Launcher
from rlbook_lib.exercises.arrays import decode, encode_inputs
from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.checking import Outcome
from rlbook_lib.exercises.exercise import Inputs

WALL_PER_CPU_SECOND = 4  # a busy computer must not cost marks, nor a sleeper wait for ever
STARTING_SECONDS = 300
LARGEST_ANSWER = 5_000_000  # bytes
LONGEST_REMARK = 400  # characters


@dataclass(frozen=True)
class Task:
    id: str
    function: str
    inputs: Sequence[Inputs]
    seconds: float  # of CPU time


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    remarks: list[str] = field(default_factory=list)


def run_tasks(
    code: list[str], tasks: Sequence[Task], megabytes: float, launch: Launcher
) -> list[Answer]:
    """A task that stops its process costs only itself: a new one takes up the rest."""
    answers: list[Answer] = []
    while len(answers) < len(tasks):
        with TemporaryDirectory(prefix="rlbook-", ignore_cleanup_errors=True) as scratch:
            answers += _run_once(Path(scratch), code, tasks[len(answers) :], megabytes, launch)
    return answers


def _run_once(
    folder: Path, code: list[str], tasks: Sequence[Task], megabytes: float, launch: Launcher
) -> list[Answer]:
    encoded = [vars(task) | {"inputs": list(map(encode_inputs, task.inputs))} for task in tasks]
    (folder / "job.json").write_text(json.dumps({"code": code, "tasks": encoded}))
    answers: list[Answer] = []
    process = launch(folder)
    try:
        if _wait_for(folder / "0.started", process, STARTING_SECONDS, float("inf")):
            raise RuntimeError(DID_NOT_START)
        for number, task in enumerate(tasks):
            result = folder / f"{number}.json"
            if stopped := _wait_for(result, process, task.seconds, megabytes):
                return [*answers, Answer(stopped)]
            answers.append(_read(result, len(task.inputs)))
    finally:
        _stop(process)
    return answers


def _wait_for(
    file: Path, process: psutil.Process, seconds: float, megabytes: float
) -> str | None:
    """Wait for the file. Return None when it appears, or else the reason that it did not."""
    deadline = time.monotonic() + WALL_PER_CPU_SECOND * seconds
    used_before, _ = _usage(process)
    while True:
        ended = _has_ended(process)
        if file.exists():
            return None
        if ended:
            return "it made Python stop or crash."
        used, resident = _usage(process)
        if resident > megabytes * 1e6:
            return f"it took more than {megabytes:g} MB of memory."
        if used - used_before > seconds or time.monotonic() > deadline:
            return f"it ran for more than {seconds:g} seconds. Is there an endless loop?"
        time.sleep(0.05)


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _usage(process: psutil.Process) -> tuple[float, int]:
    """The CPU seconds and resident bytes of the process, and of any that it started."""
    seconds, resident = 0.0, 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            times = each.cpu_times()
            seconds += times.user + times.system
            resident += each.memory_info().rss
    return seconds, resident


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for each in [*process.children(recursive=True), process]:
            each.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # and those whose parent has gone
    if isinstance(process, psutil.Popen):  # the fork server waits for its own children
        process.communicate()


def _read(file: Path, expected: int) -> Answer:
    """The student's code could have written this file, so nothing in it is trusted."""
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_ANSWER:
            return Answer("it returned far more numbers than were asked for.")
        data = json.loads(file.read_bytes())
        remarks = [_short(each) for each in data["remarks"][:5]]
        if isinstance(data["outcome"], str):
            return Answer(_short(data["outcome"]), remarks)
        if len(data["outcome"]) == expected:
            return Answer([_attempt(each) for each in data["outcome"]], remarks)
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        pass
    return Answer("what it returned could not be read.")


def _attempt(data: dict[str, Any]) -> Attempt:
    return Attempt(
        output=decode(data["output"]),
        error=data["error"] and _short(data["error"]),
        blank=bool(data["blank"]),
        changed=data["changed"] and _short(data["changed"]),
        borrowed=bool(data["borrowed"]),
    )


def _short(text: Any) -> str:
    return str(text)[:LONGEST_REMARK].encode(errors="replace").decode()
