"""What was set: the exercises, their points and the library's version, and the file for it."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rlbook_lib._messages import suggest
from rlbook_lib.course.assigning.own import OWN, OwnExercise, read_own
from rlbook_lib.course.assigning.pinning import Pin
from rlbook_lib.course.formats import require_known_format
from rlbook_lib.course.problems import Problem, find_problems
from rlbook_lib.course.worked import Worked, worked
from rlbook_lib.exercises.catalogue import find_exercise
from rlbook_lib.exercises.exercise import Exercise

FORMAT = 2  # which adds `tolerances`. A record that has none is still written in format 1.


@dataclass(frozen=True)
class Assignment:
    name: str
    problems: Sequence[Problem]
    pin: Pin = field(default_factory=Pin)
    own: Mapping[str, OwnExercise] = field(default_factory=dict)
    tolerances: Mapping[str, float] = field(
        default_factory=dict
    )  # where the instructor set one

    @property
    def checked(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.checked]

    @property
    def written(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.checked]

    def exercise(self, problem: Problem) -> Exercise:
        own = self.own.get(problem.id)
        exercise = own.exercise if own and own.exercise else find_exercise(problem.id)
        return replace(exercise, tolerance=self.tolerances.get(problem.id, exercise.tolerance))

    def worked(self, problem: Problem) -> Worked:
        return self.own[problem.id].worked if problem.id in self.own else worked(problem)

    def to_json(self) -> str:
        exercises = [{"id": p.id, "points": p.points} for p in self.problems]
        own = {each.problem.id: each.source for each in self.own.values()}
        record = {"format": 1, "name": self.name, "library": asdict(self.pin)}
        record |= {"exercises": exercises, "own": own}
        if self.tolerances:
            record |= {"format": FORMAT, "tolerances": self.tolerances}
        return json.dumps(record, indent=1, ensure_ascii=False) + "\n"


def choose(
    wanted: Iterable[str],
    own_sources: Mapping[str, str] | None = None,
    points: Mapping[str, float] | None = None,
    name: str | None = None,
    tolerances: Mapping[str, float] | None = None,
) -> Assignment:
    """`wanted` lists chapters and exercises, and `own_sources` maps names to files' text."""
    numbered = enumerate((own_sources or {}).items(), 1)
    own = [read_own(stem, source, number) for number, (stem, source) in numbered]
    chosen = {p.id: p for each in wanted for p in find_problems(each)}
    chosen |= {each.problem.id: each.problem for each in own}
    if not chosen:
        raise ValueError("Name at least one chapter or exercise, such as dqn or dqn.4.")
    aliases = {key: p.id for p in chosen.values() for key in (p.id, f"{p.chapter}.{p.number}")}
    for key in [*(points or {}), *(tolerances or {})]:
        if key not in aliases:
            raise ValueError(f"{key!r} is not in this assignment. {suggest(key, aliases)}")
    tolerances = {aliases[key]: value for key, value in (tolerances or {}).items()}
    for key, value in tolerances.items():
        chosen[key] = _with_tolerance(chosen[key], value)
    for key, value in (points or {}).items():
        if not (math.isfinite(value) and value >= 0):
            raise ValueError(f"The points for {key} must be 0 or more, not {value}.")
        chosen[aliases[key]] = replace(chosen[aliases[key]], points=value)
    chapters = list(dict.fromkeys(problem.chapter for problem in chosen.values()))
    problems = sorted(chosen.values(), key=lambda p: (chapters.index(p.chapter), p.number))
    name = name or ("_".join(chapters) if len(chapters) <= 3 else "homework")
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise ValueError(f"{name!r} must do as a file's name. Use letters, digits, _ and -.")
    by_id = {each.problem.id: each for each in own}
    return Assignment(
        name, _with_distinct_functions(problems), own=by_id, tolerances=tolerances
    )


def read_assignment(path: Path) -> Assignment:
    try:
        record = json.loads(path.read_bytes())
        require_known_format(path, record["format"], FORMAT)
        points = {each["id"]: float(each["points"]) for each in record["exercises"]}
        own = {key.removeprefix(f"{OWN}."): source for key, source in record["own"].items()}
        wanted = [key for key in points if key not in record["own"]]
        name, pin = str(record["name"]), Pin(**record["library"])
        tolerances = {key: float(value) for key, value in record.get("tolerances", {}).items()}
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is not the record of an assignment. Give the .assignment.json file "
            "that `rlbook assign` wrote beside the notebook."
        ) from error
    return replace(choose(wanted, own, points, name, tolerances), pin=pin)


def require_self_contained(assignment: Assignment) -> None:
    numbers = {(problem.chapter, problem.number) for problem in assignment.problems}
    for problem in assignment.problems:
        without_hints = problem.statement.split("<details>")[0]
        for number in re.findall(r"Exercise (\d+)", without_hints):
            if problem.chapter != OWN and (problem.chapter, int(number)) not in numbers:
                raise ValueError(
                    f"{problem.id} builds on {problem.chapter}.{number}. Assign that too."
                )


def _with_tolerance(problem: Problem, tolerance: float) -> Problem:
    """The student's own check must be as strict as the grader's."""
    if not problem.checked:
        raise ValueError(f"{problem.id} is a written exercise, so it has no tolerance.")
    if not 0 < tolerance < 1:
        raise ValueError(
            f"The tolerance of {problem.id} is a fraction of the answer, such as 0.001. It "
            f"must be between 0 and 1, not {tolerance}."
        )
    call = re.compile(rf'(rl\.check\(\s*"{re.escape(problem.id)}",\s*\w+)')
    return replace(problem, stub=call.sub(rf"\1, tolerance={tolerance!r}", problem.stub))


def _with_distinct_functions(problems: Sequence[Problem]) -> list[Problem]:
    """Several chapters have a `my_step`, and one notebook can hold only one."""
    uses = Counter(problem.function for problem in problems if problem.checked)

    def renamed(problem: Problem) -> Problem:
        name = f"{problem.function}_{problem.chapter}"
        stub = re.sub(rf"(?<![\w\".]){problem.function}\b", name, problem.stub)
        return replace(problem, function=name, stub=stub)

    return [renamed(p) if uses[p.function] > 1 else p for p in problems]
