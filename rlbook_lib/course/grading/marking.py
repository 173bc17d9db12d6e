"""Compute the marks for one submission's coding exercises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.grading.isolation import Answer, Task, run_tasks
from rlbook_lib.course.grading.launching import Launcher
from rlbook_lib.course.problems import Problem
from rlbook_lib.exercises.checking import KNOWN_CASE, inputs_of, judge, trials

PROJECT_TIME = 10  # a project may take this many times as long as an exercise
# Added to the instructor's seed, so that no choice of it gives the inputs of `rl.check`.
SEED_OFFSET = 2**64


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of CPU time, for each exercise
    megabytes: float = 2000
    total_seconds: float = math.inf  # each exercise's limit is scaled to fit within this


@dataclass(frozen=True)
class Mark:
    problem: Problem
    points: float
    report: str  # for the student
    notes: Sequence[str] = ()  # for the instructor too


class Marker:
    def __init__(self, assignment: Assignment, seed: int, limits: Limits) -> None:
        self._problems, self._limits = assignment.checked, limits
        self._exercises = [assignment.exercise(problem) for problem in self._problems]
        self._trials = [trials(exercise, SEED_OFFSET + seed) for exercise in self._exercises]
        for cases in self._trials:
            del cases[KNOWN_CASE]  # public, so it could be memorised
        weights = [PROJECT_TIME if exercise.probing else 1 for exercise in self._exercises]
        seconds = min(limits.seconds, limits.total_seconds / max(sum(weights), 1))
        self._tasks = [
            Task(problem.id, problem.function, inputs_of(cases), seconds * weight)
            for problem, cases, weight in zip(
                self._problems, self._trials, weights, strict=True
            )
        ]

    def run(self, code: list[str], launch: Launcher) -> list[Answer]:
        """Run a submission's code on the inputs. Several threads may call this at once."""
        return run_tasks(code, self._tasks, self._limits.megabytes, launch)

    def mark(self, answers: list[Answer]) -> list[Mark]:
        marks = []
        for problem, exercise, cases, answer in zip(
            self._problems, self._exercises, self._trials, answers, strict=True
        ):
            result = judge(exercise, cases, answer.outcome)
            notes = [f"{problem.id}: {remark}" for remark in answer.remarks]
            if not result.passed and "\n" not in result.report:  # refused, and not merely wrong
                notes.insert(0, result.report[2:].split(". ")[0].removesuffix("."))
            report = "\n".join([result.report, *(f"Note: {each}." for each in answer.remarks)])
            marks.append(Mark(problem, round(problem.points * result.score, 2), report, notes))
        return marks
