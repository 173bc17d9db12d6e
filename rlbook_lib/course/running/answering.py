"""The rule of the grader: it marks the function that the last `rl.check` saw.

The function is run on the grader's inputs at the moment of each check, so it sees the helpers
and constants that the check saw. With no check, the grader takes the function that has the
stub's name at the end of the run. An unfilled stub never hides an answer.
"""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from rlbook_lib.course.running.dependencies import Incident
from rlbook_lib.course.running.execution import Execution, Turn
from rlbook_lib.course.running.job import Job, Task, Unmarked, out_of_time
from rlbook_lib.exercises import checking
from rlbook_lib.exercises.arrays import decode_inputs
from rlbook_lib.exercises.catalogue import find_exercise
from rlbook_lib.exercises.checking import CheckResult, Outcome
from rlbook_lib.exercises.exercise import Exercise, Function, Known
from rlbook_lib.exercises.transport import encode_outcome


@dataclass(frozen=True)
class Observation:
    """A function's outcome on the grader's inputs, and the state of the notebook at the time.

    Attributes:
        names: The variables that held the function.
        used: The value of each variable that the function reads.
        incidents: Those that affect any of these variables, by the variable's name.
        after_an_interruption: Whether any statement had run out of time by then.
    """

    function: Function
    outcome: Outcome
    names: list[str]
    used: dict[str, Any]
    incidents: dict[str, Incident]
    after_an_interruption: bool

    @property
    def is_blank(self) -> bool:
        return not isinstance(self.outcome, str) and all(each.blank for each in self.outcome)

    @property
    def is_self_contained(self) -> bool:
        """Whether it ran without error on its inputs alone, reading no data from elsewhere."""
        has_errors = isinstance(self.outcome, str) or any(each.error for each in self.outcome)
        return not has_errors and all(map(_is_code, self.used.values()))

    @property
    def always_raised(self) -> bool:
        return not isinstance(self.outcome, str) and all(each.error for each in self.outcome)


@dataclass
class Progress:
    """What the run has shown of one exercise so far.

    Attributes:
        definitions: Each function that has had the stub's name.
        checked: What the last check saw, unless that was an unfilled stub.
        blank: What the last check of an unfilled stub saw.
        missed: Why a later check was not reached.
        unrun: A later definition of the answer or a helper that was not reached, and why.
    """

    task: Task
    exercise: Exercise
    definitions: list[Function] = field(default_factory=list)
    checked: Observation | None = None
    blank: Observation | None = None
    missed: Incident | None = None
    unrun: tuple[str, Incident] | None = None


class Answering:
    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self._progress = {task.id: Progress(task, _exercise(task)) for task in job.tasks}
        self._run = Execution(job, folder, self._check)
        self._namespace = self._run.shell.user_ns

    def answers(self) -> list[dict[str, Any]]:
        """Run the notebook, and return for each task what `isolation` reads as an Answer."""
        for turn in self._run.run():
            for progress in self._progress.values():
                self._follow(progress, turn)
        return [self._answer(progress) for progress in self._progress.values()]

    def _check(self, exercise_id: str, function: Function, **options: Any) -> CheckResult:
        """Stands in for `rl.check`, whose true result the notebook still receives."""
        self._run.clock.interrupt_if_expired()
        progress = self._progress.get(exercise_id)
        if progress is None or not callable(function):
            return checking.check(exercise_id, function, **options)
        # Only the first is free of the statement's limit, or a loop of checks would never end.
        is_first = exercise_id not in self._run.turn.checked
        self._run.turn.checked.append(exercise_id)
        seen = self._observe(progress, function, "check", pause=is_first)
        progress.missed = progress.unrun = None
        if seen.is_blank:
            progress.blank = seen
        else:
            progress.checked = seen
        if not isinstance(seen.outcome, str):
            with self._run.guard.lifted():
                if progress.exercise.probing:  # this trains again, within the statement's time
                    return checking.check(exercise_id, function, **options)
                with self._run.clock.limit(progress.task.seconds, pause_outer=is_first):
                    return checking.check(exercise_id, function, **options)
        return CheckResult(exercise_id, {checking.KNOWN_CASE: False}, "")

    def _observe(
        self, progress: Progress, function: Function, purpose: str, pause: bool = True
    ) -> Observation:
        run, task = self._run, progress.task
        run.note_what_was_skipped()
        names = [name for name, value in self._namespace.items() if value is function]
        reads = run.dependencies.usage(objects=[function]).reads
        incidents = run.dependencies.incidents([*names, *reads])
        step, skipped = f"{run.turn.step}-{purpose}-{task.id}", len(run.shell.skipped)
        outcome: Outcome = f"it {out_of_time(task.seconds)}. Is there an endless loop?"
        if step in self._job.stopped:
            outcome = f"it {self._job.stopped[step]}."
        else:
            inputs = [decode_inputs(each) for each in task.inputs]
            limit = run.clock.limit(task.seconds, pause_outer=pause)
            with run.step(step, task.seconds), run.guard.lifted(), limit:
                outcome = checking.try_on(progress.exercise, function, inputs)
        for what in run.shell.skipped[skipped:][:1]:
            incidents[task.function] = Incident(f"the grader skipped {what} inside it")
        used = {name: self._namespace.get(name) for name in reads}
        return Observation(function, outcome, names, used, incidents, run.has_interrupted)

    def _follow(self, progress: Progress, turn: Turn) -> None:
        function, key = self._namespace.get(progress.task.function), progress.task.id
        if callable(function) and all(function is not f for f in progress.definitions[-1:]):
            progress.definitions.append(function)
        if turn.incident:
            source = turn.statement.source
            mentions = source.count(f"'{key}'") + source.count(f'"{key}"')
            mentions += key in turn.usage.strings  # a helper makes the check
            is_loop = isinstance(turn.statement.node, ast.For | ast.While)
            is_incomplete = mentions > turn.checked.count(key) or (is_loop and mentions)
            if is_incomplete and "preview(" not in source and "add_check(" not in source:
                progress.missed = turn.incident
            used = progress.checked.used if progress.checked else {}
            helpers = {name for name, value in used.items() if callable(value)}
            names = turn.statement.binds & {progress.task.function, *helpers}
            if names and key not in turn.checked:
                progress.unrun = min(names), turn.incident

    def _answer(self, progress: Progress) -> dict[str, Any]:
        name = progress.task.function
        remarks: list[str] = []
        if seen := progress.checked:
            other = self._later_version(progress, seen, remarks)
        else:
            seen, other = self._without_a_check(progress, remarks)
        incidents = seen.incidents if seen else {}
        if not progress.checked:
            incidents = incidents | self._run.dependencies.incidents([name])
        causes = {incident: variable for variable, incident in incidents.items()}
        remarks += [f"the answer needs `{v}`, but {i.description}" for i, v in causes.items()]
        if progress.missed and progress.missed not in causes:
            remarks.append(f"the last check was not made: {progress.missed.description}")
        elif progress.checked and progress.unrun:
            variable, incident = progress.unrun
            remarks.append(
                f"a later definition of `{variable}` was not run: {incident.description}"
            )
        if seen and seen.always_raised and (command := self._run.last_command):
            remarks.append(f"the grader skips shell commands, such as {command}")
        interrupted = self._run.has_interrupted
        if seen:
            interrupted = seen.after_an_interruption and not seen.is_self_contained
        return {
            "outcome": encode_outcome(
                seen.outcome if seen else f"there is no function named {name}."
            ),
            "is_missing": seen is None,
            "remarks": remarks,
            "other": other and other._replace(outcome=encode_outcome(other.outcome)),
            "needs_time": any(each.needs_time for each in [*causes, progress.missed] if each),
            "after_an_interruption": interrupted,
        }

    def _later_version(
        self, progress: Progress, seen: Observation, remarks: list[str]
    ) -> Unmarked | None:
        """The answer as it stands at the end of the notebook, if that may be different."""
        stub = progress.task.function
        names = [stub] if stub in seen.names else [stub, *seen.names]
        latest = {name: self._namespace.get(name) for name in names} | _reloaded(seen.function)
        # A loop that checks every exercise leaves the last one's answer in its variable.
        marked = [each.checked.function for each in self._progress.values() if each.checked]
        for name, function in latest.items():
            if not callable(function) or any(_same(function, each) for each in marked):
                continue
            if not (later := self._observe(progress, function, f"later-{name}")).is_blank:
                is_other = name == stub and name not in seen.names
                change = "was not given to" if is_other else "was defined again after"
                return Unmarked(f"`{name}` {change} the last check", later.outcome, True)
            if name in seen.names:
                remarks.append(f"an unfilled stub of `{name}` lower down was ignored")
        now = {name: self._namespace.get(name) for name in sorted(seen.used)}
        changed = [name for name in now if not _same(now[name], seen.used[name])]
        if helpers := [name for name in changed if callable(seen.used[name])]:
            what = f"`{helpers[0]}` was defined again after the last check"
            return Unmarked(what, self._observe(progress, seen.function, "later").outcome, True)
        # A list or an array may have been changed in place, which only a second run shows.
        variables = [name for name, value in now.items() if not _is_code(value)]
        is_slow = progress.exercise.probing or isinstance(seen.outcome, str)
        if changed or (variables and not is_slow):
            what = " or ".join(f"`{name}`" for name in (changed or variables)[:3])
            later = self._observe(progress, seen.function, "later")
            return Unmarked(f"{what} changed after the last check", later.outcome, False)
        return None

    def _without_a_check(
        self, progress: Progress, remarks: list[str]
    ) -> tuple[Observation | None, Unmarked | None]:
        """The last definition that is not a stub, and the one before it for comparison."""
        name, blank = progress.task.function, progress.blank
        observations = (
            self._observe(progress, function, f"definition-{number}")
            for number, function in reversed(list(enumerate(progress.definitions))[-5:])
        )
        attempts = (each for each in observations if not each.is_blank)
        if (seen := next(attempts, None)) is None:
            if blank is None and progress.definitions:
                blank = self._observe(progress, progress.definitions[-1], "stub")
            return blank, None
        if blank or seen.function is not self._namespace.get(name):
            remarks.append(f"no check saw `{name}` filled in, so its last version was marked")
        if (earlier := next(attempts, None)) is None:
            return seen, None
        return seen, Unmarked(f"`{name}` has an earlier definition too", earlier.outcome, False)


def _exercise(task: Task) -> Exercise:
    if not task.id.startswith("own."):
        return find_exercise(task.id)
    example = Known(decode_inputs(task.inputs[0]), None)
    return Exercise(
        task.id, checking.withheld, [example], {}, (), gradients=tuple(task.gradients)
    )


def _reloaded(function: Function) -> dict[str, Any]:
    """What now has the function's name in its module, if it came from the student's file."""
    if not isinstance(function, FunctionType) or function.__module__ == "__main__":
        return {}
    name = function.__qualname__
    return {f"{function.__module__}.{name}": function.__globals__.get(name)}


def _same(first: Any, second: Any) -> bool:
    """A cell that was copied unchanged defines a new function, but changes nothing."""
    if isinstance(first, FunctionType) and isinstance(second, FunctionType):
        plain = not any(
            f.__closure__ or f.__defaults__ or f.__kwdefaults__ for f in (first, second)
        )
        return first is second or (plain and first.__code__ == second.__code__)
    return first is second


def _is_code(value: Any) -> bool:
    """None stands for a builtin, which is not among the notebook's variables."""
    return value is None or isinstance(value, ModuleType | FunctionType)
