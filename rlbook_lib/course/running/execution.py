"""Running a notebook's cells from the top, going on after errors."""

import ast
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from rlbook_lib.course.running.clock import Clock
from rlbook_lib.course.running.dependencies import Dependencies, Incident, Usage
from rlbook_lib.course.running.guard import Guard
from rlbook_lib.course.running.job import PROGRESS_FILE, WORKING_FOLDER, Job, out_of_time
from rlbook_lib.course.running.shell import SHELL_COMMAND, start_shell
from rlbook_lib.course.running.statements import Statement, split_cell, split_script

# A missing package, file or keyboard. On the student's computer the cell may have gone on.
ERRORS_OF_THIS_COMPUTER = (ImportError, OSError, EOFError)
MISSING_GPU = re.compile(r"\b(CUDA|NVIDIA|MPS)\b", re.I)


@dataclass
class Turn:
    """One statement's part in the run.

    Attributes:
        step: The name by which the grader's process knows it.
        inherited: An earlier incident that affects a variable which it reads.
        incident: Why it did not reach its end, if it did not.
        checked: The id of each exercise that it has checked so far.
    """

    statement: Statement
    step: str = ""
    usage: Usage = field(default_factory=Usage)
    inherited: Incident | None = None
    incident: Incident | None = None
    checked: list[str] = field(default_factory=list)


class Execution:
    """`check` is called in place of `rl.check`, and `turn` is the statement that is running."""

    def __init__(self, job: Job, folder: Path, check: Callable[..., Any]) -> None:
        self._job, self._steps = job, [""]
        self._progress = (folder / PROGRESS_FILE).open("ab", buffering=0)
        self.last_command = ""
        self.shell = start_shell(check)
        self.clock = Clock(folder / WORKING_FOLDER)
        self.guard = Guard(folder / WORKING_FOLDER, self.shell.skipped.append)
        self.dependencies = Dependencies(self.shell.user_ns)
        self.turn = Turn(Statement(""))
        self.has_interrupted = False

    def run(self) -> Iterator[Turn]:
        """Run each statement, and yield its turn once it is over."""
        for number, cell in enumerate(self._job.code):
            failure = None  # as in Jupyter, an error of the student's own ends the cell
            for place, statement in enumerate(self._split(cell, f"cell-{number}")):
                self.turn = turn = Turn(statement, f"statement-{number}-{place}")
                turn.usage = self.dependencies.usage(statement.reads)
                if failure:
                    turn.incident = failure
                    self.dependencies.affect(statement, failure, arguments_too=False)
                elif not self._take(turn) and turn.incident and not self._job.is_script:
                    failure = Incident(f"{turn.incident.description}, which ended its cell")
                yield turn
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close("all")
        self.turn = Turn(Statement(""), "end")

    @contextmanager
    def step(self, name: str, seconds: float) -> Iterator[None]:
        """Tell the grader's process what is running, in case it has to stop this one."""
        self._steps.append(f"{name} {seconds}\n")
        self._progress.write(self._steps[-1].encode())
        try:
            yield
        finally:
            while psutil.Process().memory_info().rss > self._job.megabytes * 1e6:
                time.sleep(0.1)  # be stopped here, so that the next step does not get the blame
            self._steps.pop()
            self._progress.write(self._steps[-1].encode())

    def note_what_was_skipped(self) -> bool:
        """Mark the variables that the running statement may have left with other values."""
        turn = self.turn
        if incident := turn.incident or self._skipping():
            self.dependencies.affect(turn.statement, incident, arguments_too=True)
        elif incident := turn.inherited:
            self.dependencies.affect(turn.statement, incident, turn.usage.has_own_function)
        return incident is not None

    def _split(self, cell: str, step: str) -> list[Statement]:
        if step in self._job.stopped:
            return [Statement(cell, syntax_error=f"reading it {self._job.stopped[step]}")]
        with self.step(step, self._job.statement_seconds):
            split = split_script if self._job.is_script else split_cell
            return split(cell, self.shell.transform_cell)

    def _take(self, turn: Turn) -> bool:
        """Run one statement. Return False if it failed by a fault of the student's own."""
        statement = turn.statement
        turn.inherited = next(
            iter(self.dependencies.incidents(turn.usage.reads).values()), None
        )
        self.shell.skipped.clear()
        go_on = True
        if statement.syntax_error:
            cause = f"has a syntax error ({statement.syntax_error})"
            turn.incident = Incident(f"the code that begins {statement.quotation} {cause}")
        elif cause := self._job.stopped.get(turn.step, ""):
            turn.incident = Incident(f"{statement.quotation} {cause}")
        else:
            go_on = self._execute(turn)
        if SHELL_COMMAND in self.shell.skipped:
            self.last_command = statement.quotation
        is_compound = isinstance(statement.node, ast.If | ast.For | ast.While | ast.Try)
        if not self.note_what_was_skipped() and not is_compound:
            self.dependencies.clear(statement.binds)
        return go_on

    def _execute(self, turn: Turn) -> bool:
        seconds, quotation, error = self._job.statement_seconds, turn.statement.quotation, None
        with self.step(turn.step, seconds), self.clock.limit(seconds) as limit:
            result = self.shell.run_cell(turn.statement.source, silent=True)
            error = result.error_before_exec or result.error_in_exec
        if limit.interrupted:
            self.has_interrupted = True
            cause = f"{quotation} {out_of_time(seconds)}, and the grader interrupted it"
            turn.incident = Incident(cause, needs_time=True)
        elif error is not None:
            if earlier := self._skipping() or turn.inherited:
                turn.incident = earlier
                return True
            cause = f"{quotation} raised {type(error).__name__}: {_message(error)}"
            is_ours = isinstance(error, ERRORS_OF_THIS_COMPUTER) or turn.statement.is_magic
            is_ours |= bool(MISSING_GPU.search(_message(error)))
            if is_ours and self.last_command:
                cause += f", after the grader had skipped {self.last_command}"
            turn.incident = Incident(cause)
            return is_ours
        return True

    def _skipping(self) -> Incident | None:
        if not self.shell.skipped:
            return None
        quotation = self.turn.statement.quotation
        return Incident(f"the grader skipped {self.shell.skipped[0]} in {quotation}")


def _message(error: BaseException) -> str:
    try:
        return str(error).partition("\n")[0][:100]
    except Exception:  # a student's own exception class
        return ""
