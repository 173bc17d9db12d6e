"""Computing the marks for one submission's coding exercises."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.cells import Document
from rlbook_lib.course.running.isolation import Answer, Supervisor
from rlbook_lib.course.running.job import Job, Task
from rlbook_lib.exercises.arrays import encode_inputs
from rlbook_lib.exercises.checking import (
    KNOWN_CASE,
    CheckResult,
    Outcome,
    inputs_of,
    judge,
    trials,
)

PROJECT_TIME = 10  # a project may take this many times as long as an exercise
# Added to the instructor's seed, so that no choice of it gives the inputs of `rl.check`.
SEED_OFFSET = 2**64
# The CPU time for each statement in the first run. Most slow code is a student's experiment,
# which no answer needs, so the full limit is granted only if an interruption may have mattered.
QUICK_SECONDS = 0.5

_JUDGING = threading.Lock()  # choosing a hint changes the process's warning filters and streams


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of CPU time, for each exercise and each top-level statement
    megabytes: float = 2000


@dataclass(frozen=True)
class Mark:
    """The automatic mark of one exercise.

    Attributes:
        score: The fraction of the exercise's points that was earned.
        report: The explanation for the student.
        notes: What the instructor should know.
        mistake: A description under which the class's mistakes are counted.
        needs_review: The mark may not be the one that the student saw.
        is_final: False if the answer could not be read, so that a person must mark it.
    """

    id: str
    score: float
    report: str
    notes: Sequence[str] = ()
    attempted: bool = True
    mistake: str | None = None
    needs_review: bool = False
    is_final: bool = True


def points_of(score: float, most: float) -> float:
    return round(most * score, 2)


class Marker:
    """Several threads may use one at the same time."""

    def __init__(
        self, assignment: Assignment, seed: int, limits: Limits, supervisor: Supervisor
    ) -> None:
        self._limits, self._supervisor = limits, supervisor
        self._exercises = {p.id: assignment.exercise(p) for p in assignment.checked}
        self._trials, self._tasks = {}, []
        for problem in assignment.checked:
            exercise = self._exercises[problem.id]
            cases = self._trials[problem.id] = trials(exercise, SEED_OFFSET + seed)
            del cases[KNOWN_CASE]  # public, so it could be memorised
            inputs = [encode_inputs(each) for each in inputs_of(cases)]
            seconds = limits.seconds * (PROJECT_TIME if exercise.probing else 1)
            self._tasks.append(
                Task(problem.id, problem.function, inputs, seconds, exercise.gradients)
            )

    def mark(self, document: Document, files: Mapping[str, bytes]) -> list[Mark]:
        """`files` were submitted with the notebook, and are put beside it."""
        if not self._tasks:
            return []
        quick = min(QUICK_SECONDS, self._limits.seconds)
        job = Job(document.code, document.is_script, self._tasks, quick, self._limits.megabytes)
        answers, job = self._supervisor.run(job, files)
        marks = self._marks(answers, document)
        if quick < self._limits.seconds and any(map(_may_need_time, answers, marks)):
            patient = replace(job, statement_seconds=self._limits.seconds)
            try:
                marks = self._marks(self._supervisor.run(patient, files)[0], document)
            except TimeoutError:
                if self._supervisor.cancelled.is_set():
                    raise
                note = "Note: there was no time to run the notebook's slow cells in full."
                marks = [replace(mark, report=f"{mark.report}\n{note}") for mark in marks]
        return marks

    def _marks(self, answers: list[Answer], document: Document) -> list[Mark]:
        printed = "\n".join(cell.printed for cell in document.cells)
        return [self._mark(t.id, a, printed) for t, a in zip(self._tasks, answers, strict=True)]

    def _mark(self, key: str, answer: Answer, printed: str) -> Mark:
        result, remarks = self._judge(key, answer.outcome), list(answer.remarks)
        differs = False
        if other := answer.other:
            score = self._judge(key, other.outcome).score
            differs = score != result.score
            if differs or other.was_edited:
                effect = f"{score:.0%} of the points" if differs else "the same mark"
                remarks.append(f"{other.description}, and that version would earn {effect}")
        if not result.passed and f"✓ {key}:" in printed:
            remarks.append("a saved output shows a pass, but the last check from the top fails")
        notes = [f"{key}: {each}" for each in [*_why_nothing(answer.outcome, result), *remarks]]
        return Mark(
            key,
            result.score,
            "\n".join([result.report, *(f"Note: {each}." for each in remarks)]),
            notes,
            result.attempted and not answer.is_missing,
            result.mistake,
            needs_review=differs or bool(remarks and not result.passed),
        )

    def _judge(self, key: str, outcome: Outcome) -> CheckResult:
        with _JUDGING:
            return judge(self._exercises[key], self._trials[key], outcome)


def _may_need_time(answer: Answer, mark: Mark) -> bool:
    lost_points = (mark.attempted or answer.is_missing) and mark.score < 1
    return answer.needs_time or (answer.after_an_interruption and lost_points)


def _why_nothing(outcome: Outcome, result: CheckResult) -> list[str]:
    """The cause, if the function gave no output that could be compared with the answers."""
    if result.passed:
        return []
    if not isinstance(outcome, str) and all(attempt.error for attempt in outcome):
        error = str(outcome[0].error).partition("\n")[0].removeprefix("It raised ")
        return [f"it raised an error on every input ({error})"]
    verdict = result.report.partition("\n")[0].partition(": ")[2]
    return [] if "cases pass" in verdict else [verdict.split(". ")[0].removesuffix(".")]
