"""Checking a student's function against the test cases of an exercise."""

import inspect
import json
import zlib
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rlbook_lib._output import show_text
from rlbook_lib._validation import NonNegative, Whole, checked
from rlbook_lib.core.agent import Agent
from rlbook_lib.exercises.arrays import decode, decode_inputs, encode, encode_inputs
from rlbook_lib.exercises.attempts import Outcome, attempt
from rlbook_lib.exercises.callables import accepts
from rlbook_lib.exercises.catalogue import ADDED, find_exercise
from rlbook_lib.exercises.exercise import KNOWN_CASE, Exercise, Function, Inputs, Known, Renamed
from rlbook_lib.exercises.faults import find_fault, form_advice
from rlbook_lib.exercises.gradients import differentiate
from rlbook_lib.exercises.hints import Judged, choose_hint
from rlbook_lib.exercises.report import failure_report, passing_report
from rlbook_lib.exercises.tolerances import case_tolerances, rounding_errors

TRIALS_PER_CASE = 10

Trials = dict[str, Sequence[Known]]


@dataclass(frozen=True)
class CheckResult:
    """The verdict of a check.

    Attributes:
        cases: Which of the named cases passed.
        report: The text that was printed. Its first line is the verdict.
        attempted: False if the function is an unfilled stub.
        mistake: One line that is the same for students who failed in the same way. It is None
            if the function passed, or was not attempted.
    """

    exercise_id: str
    cases: dict[str, bool]
    report: str = field(repr=False)
    attempted: bool = True
    hint: str | None = None
    mistake: str | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        return all(self.cases.values())

    @property
    def score(self) -> float:
        """The fraction of the cases that passed."""
        return sum(self.cases.values()) / len(self.cases)

    def __bool__(self) -> bool:
        return self.passed

    def _ipython_display_(self) -> None:
        """Display nothing, because `check` has already printed the report."""


def check(
    exercise_id: str, function: Function, *, seed: int = 0, tolerance: float | None = None
) -> CheckResult:
    """Test `function` on known answers and generated inputs, and print any differences.

    An incorrect, crashing or unwritten function is reported, and does not raise an exception.
    `seed` determines the generated inputs. `tolerance` replaces the relative error that the
    exercise allows, which is usually 0.0001.
    """
    exercise = find_exercise(exercise_id)
    if not callable(function):
        raise TypeError(
            f"Give the function itself, with no brackets after its name, not {function!r}."
        )
    if tolerance is not None:
        exercise = replace(exercise, tolerance=checked("tolerance", tolerance, NonNegative))
    cases = trials(exercise, checked("seed", seed, Whole))
    result = judge(exercise, cases, try_on(exercise, function, inputs_of(cases)))
    show_text(result.report)
    return result


def add_check(exercise_id: str, examples: str, *, tolerance: float | None = None) -> None:
    """Register an instructor's own exercise with `check`. `rlbook assign` writes this call."""
    if not exercise_id.startswith("own."):
        raise ValueError(f"An added check's id must start with 'own.', not {exercise_id!r}.")
    cases = {
        name: [_decode_trial(*trial) for trial in group]
        for name, group in json.loads(examples).items()
    }
    known = cases.pop(KNOWN_CASE)
    ADDED[exercise_id] = Exercise(
        exercise_id,
        withheld,
        known,
        {},
        (),
        examples=cases,
        tolerance=checked("tolerance", tolerance, NonNegative | None),
        gradients=tuple(known[0].gradients),
    )


def encode_examples(cases: Trials) -> str:
    """The `examples` argument of `add_check`."""
    examples = {name: list(map(_encode_trial, group)) for name, group in cases.items()}
    return json.dumps(examples, separators=(",", ":"))


def withheld(*inputs: Any) -> None:
    """A placeholder for the solution of an instructor's exercise, which students do not get."""
    raise NotImplementedError


def trials(exercise: Exercise, seed: int) -> Trials:
    """Generate the inputs of each case, paired with their expected outputs."""
    cases = {KNOWN_CASE: exercise.known, **exercise.examples}
    probing = exercise.probing
    truth, count = (probing.truth, 1) if probing else (exercise.solution, TRIALS_PER_CASE)
    for name, generate in exercise.cases.items():
        # Seeding by name means that adding a case does not change the others' inputs.
        first_name = generate.first_name if isinstance(generate, Renamed) else name
        rng = np.random.default_rng([seed, zlib.crc32(first_name.encode())])
        drawn = [generate(rng) for _ in range(count)]
        cases[name] = [Known(inputs, truth(*deepcopy(inputs).values())) for inputs in drawn]
    if probing or exercise.solution is withheld:
        return cases
    return {name: [_measured(exercise, t) for t in group] for name, group in cases.items()}


def inputs_of(cases: Trials) -> list[Inputs]:
    return [trial.inputs for group in cases.values() for trial in group]


def try_on(exercise: Exercise, function: Function, inputs: Sequence[Inputs]) -> Outcome:
    """Run the student's function on each input. This step needs no expected outputs."""
    if not accepts(function, exercise.arguments):
        return f"the function must take ({', '.join(exercise.arguments)})."
    library_functions = [exercise.practises, exercise.solution, Agent.__init__]
    off_limits = [each.__code__ for each in library_functions if inspect.isfunction(each)]
    run = exercise.probing.run if exercise.probing else None
    return [attempt(function, each, off_limits, run, exercise.gradients) for each in inputs]


def judge(exercise: Exercise, cases: Trials, outcome: Outcome) -> CheckResult:
    """Compare the outcome of `try_on` with the expected outputs, running no student code."""
    none_passed = dict.fromkeys(cases, False)

    def refused(why: str, mistake: str) -> CheckResult:
        return CheckResult(exercise.id, none_passed, f"✗ {exercise.id}: {why}", mistake=mistake)

    if isinstance(outcome, str):
        reason = outcome.partition("\n")[0].partition(". ")[0].removesuffix(".")
        return refused(outcome, reason[:1].upper() + reason[1:])
    if all(result.blank for result in outcome):
        advice = "Write the function, with a `return`, and run the cell again."
        report = f"○ {exercise.id}: not attempted. {advice}"
        return CheckResult(exercise.id, none_passed, report, attempted=False)
    if any(result.borrowed for result in outcome):
        why = "that calls the library's version. Write your own."
        return refused(why, "It calls the library's version")

    tolerances = case_tolerances(exercise, cases)
    named = [(name, trial) for name, group in cases.items() for trial in group]
    judged = []
    for (name, trial), result in zip(named, outcome, strict=True):
        fault = find_fault(exercise, trial, result, tolerances[name])
        judged.append(Judged(name, trial, result, tolerances[name], fault))
    failures = [(each, each.fault) for each in judged if each.fault]
    verdicts = {name: all(each.case != name for each, _ in failures) for name in cases}
    if not failures:
        printed = next((result.printed for result in outcome if result.printed), "")
        form = form_advice(outcome[0].output, named[0][1].answer)
        report = passing_report(
            exercise.id, len(cases), printed, form if exercise.needs_exact_form else None
        )
        return CheckResult(exercise.id, verdicts, report)

    (first, fault), hint = failures[0], choose_hint(exercise, judged)
    problem = fault.message
    if exercise.probing and fault.kind is None:
        problem += f"\n{exercise.probing.purposes[first.case]}"
    report = failure_report(exercise.id, verdicts, first.trial, first.result, problem, hint)
    failed = ", ".join(name for name, passed in verdicts.items() if not passed)
    mistake = hint or fault.kind or f"Fails the cases: {failed}"
    return CheckResult(exercise.id, verdicts, report, hint=hint, mistake=mistake)


def _measured(exercise: Exercise, trial: Known) -> Known:
    """Add the solution's gradients and its rounding errors to a trial."""
    names = exercise.gradients
    return replace(
        trial,
        gradients=differentiate(exercise.solution, trial.inputs, names) if names else {},
        rounding=rounding_errors(exercise.solution, trial.inputs),
    )


def _encode_trial(trial: Known) -> list[Any]:
    encoded = [encode_inputs(trial.inputs), encode(trial.answer)]
    if trial.gradients or any(trial.rounding):
        encoded += [encode_inputs(dict(trial.gradients)), list(trial.rounding)]
    return encoded


def _decode_trial(
    inputs: Inputs, answer: Any, gradients: Inputs | None = None, rounding: Sequence[float] = ()
) -> Known:
    return Known(
        decode_inputs(inputs), decode(answer), decode_inputs(gradients or {}), rounding
    )
