"""Running a submission in a process and folder of its own, under limits of time and memory.

The worker interrupts slow code by itself. This module deals with what it cannot interrupt: a
crash, too much memory, or a loop in compiled code. It then starts a new worker, which leaves
out the step that was running.

This protects a grading run from accidents. It is not a security sandbox: determined code can
read and write whatever the instructor can.
"""

import json
import math
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from rlbook_lib._memory import memory_limit
from rlbook_lib.course.running.job import (
    FINISHED_FILE,
    JOB_FILE,
    PROGRESS_FILE,
    WALL_PER_CPU_SECOND,
    WORKING_FOLDER,
    Job,
    Unmarked,
    out_of_time,
)
from rlbook_lib.course.running.launching import DID_NOT_START, Launcher
from rlbook_lib.exercises.checking import Outcome
from rlbook_lib.exercises.transport import decode_outcome

STARTING_SECONDS = 300
GRACE_SECONDS = 10  # of CPU beyond a step's own limit, since imports are not interrupted
MOST_RESTARTS = 12
SPARE_MEMORY = 60_000_000  # bytes of the computer's memory that are left for other uses
LARGEST_ANSWER = 5_000_000  # bytes
LONGEST_REMARK = 400  # characters


@dataclass(frozen=True)
class Answer:
    """What a worker found for one exercise.

    Attributes:
        needs_time: The answer depends on a statement that was interrupted.
        after_an_interruption: An interrupted statement may have affected the answer in a way
            that cannot be traced, such as through a file.
        is_missing: The notebook has no such function, not even a stub.
    """

    outcome: Outcome
    remarks: Sequence[str] = ()
    other: Unmarked | None = None
    needs_time: bool = False
    after_an_interruption: bool = False
    is_missing: bool = False


@dataclass(frozen=True)
class Supervisor:
    """Runs jobs in workers. Several threads may use one at the same time.

    Attributes:
        deadline: The value of `time.monotonic()` at which a run raises TimeoutError.
        cancelled: Once this is set, every run raises TimeoutError.
    """

    launch: Launcher
    deadline: float = math.inf
    cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job, files: Mapping[str, bytes]) -> tuple[list[Answer], Job]:
        """Return the answers, and the job with the steps that had to be left out."""
        for _ in range(MOST_RESTARTS):
            with TemporaryDirectory(prefix="rlbook-", ignore_cleanup_errors=True) as scratch:
                folder = Path(scratch).resolve()
                if (stopped := self._run_once(job, files, folder)) is None:
                    counts = enumerate(len(task.inputs) for task in job.tasks)
                    return [_read(folder / f"{k}.json", count) for k, count in counts], job
            step, cause = stopped
            if step in job.stopped:
                break
            job = replace(job, stopped={**job.stopped, step: cause})
        return [Answer(f"the notebook could not be run: it {cause}.")] * len(job.tasks), job

    def _run_once(
        self, job: Job, files: Mapping[str, bytes], folder: Path
    ) -> tuple[str, str] | None:
        """Return None if the worker finished, or else the step that it was at and the cause."""
        (folder / WORKING_FOLDER).mkdir()
        for name, content in files.items():
            with suppress(OSError, ValueError):  # a name that this file system refuses
                (folder / WORKING_FOLDER / name).write_bytes(content)
        (folder / JOB_FILE).write_text(json.dumps(asdict(job)))
        process = self.launch(folder)
        try:
            return self._watch(process, folder, job.megabytes)
        finally:
            _stop(process)

    def _watch(
        self, process: psutil.Process, folder: Path, megabytes: float
    ) -> tuple[str, str] | None:
        spent: dict[str, float] = defaultdict(float)
        waited: dict[str, float] = defaultdict(float)
        cpu_before, wall_before = 0.0, time.monotonic()
        available = memory_limit() - SPARE_MEMORY - _private_bytes(psutil.Process())
        while not self.cancelled.wait(0.03) and time.monotonic() < self.deadline:
            has_ended = _has_ended(process)
            if (folder / FINISHED_FILE).exists():
                return None
            step, seconds = _current_step(folder / PROGRESS_FILE)
            cpu, resident, private = _usage(process)
            spent[step] += max(cpu - cpu_before, 0)
            waited[step] += time.monotonic() - wall_before
            cpu_before, wall_before = cpu, time.monotonic()
            is_late = (
                max(spent[step], waited[step] / WALL_PER_CPU_SECOND) > seconds + GRACE_SECONDS
            )
            if not (folder / PROGRESS_FILE).exists():
                if has_ended or waited[step] > STARTING_SECONDS:
                    raise ChildProcessError(DID_NOT_START)
            elif has_ended:
                return step, "made Python stop or crash"
            elif resident > megabytes * 1e6:
                return step, f"took more than {megabytes:g} MB of memory"
            elif private > available:
                return step, "took more memory than the grading computer has"
            elif is_late:
                return step, out_of_time(seconds + GRACE_SECONDS)
        raise TimeoutError("The grader ran out of time.")


def _current_step(file: Path) -> tuple[str, float]:
    with suppress(OSError, ValueError, IndexError), file.open("rb") as progress:
        progress.seek(max(file.stat().st_size - 1000, 0))
        name, seconds = progress.read().decode(errors="replace").split("\n")[-2].split()
        return name, float(seconds)
    return "", GRACE_SECONDS


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _usage(process: psutil.Process) -> tuple[float, int, int]:
    """CPU seconds, resident bytes and private bytes, with those of any child processes."""
    seconds, resident, private = 0.0, 0, 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            times = each.cpu_times()
            seconds += times.user + times.system
            resident += each.memory_info().rss
            private += _private_bytes(each)
    return seconds, resident, private


def _private_bytes(process: psutil.Process) -> int:
    """Without mapped files such as PyTorch's libraries, which the system can drop at will."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for each in [*process.children(recursive=True), process]:
            each.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # and those whose parent has gone
    if isinstance(process, psutil.Popen):  # the fork server waits for its own children
        process.communicate()


def _read(file: Path, count: int) -> Answer:
    """The student's code could have written this file, so nothing in it is trusted."""
    try:
        if file.stat().st_size > LARGEST_ANSWER:
            return Answer("it returned far more numbers than were asked for.")
        data = json.loads(file.read_bytes())
        other = None
        if data["other"]:
            description, outcome, was_edited = data["other"]
            other = Unmarked(
                _short(description), decode_outcome(outcome, count), bool(was_edited)
            )
        return Answer(
            decode_outcome(data["outcome"], count),
            [_short(each) for each in data["remarks"][:5]],
            other,
            bool(data["needs_time"]),
            bool(data["after_an_interruption"]),
            bool(data["is_missing"]),
        )
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return Answer("what it returned could not be read.")


def _short(text: Any) -> str:
    return str(text)[:LONGEST_REMARK].encode(errors="replace").decode()
