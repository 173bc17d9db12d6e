"""The data classes that define an automatically checked exercise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Function = Callable[..., Any]
Inputs = dict[str, Any]  # by name, in the order of the function's arguments
Run = tuple[Inputs, Any]  # a probe environment, and what an agent learned on it

KNOWN_CASE = "known answers"


@dataclass(frozen=True)
class Known:
    """Inputs with their expected output.

    An exercise's `known` answers are derived without its solution, so they test the solution
    too.

    Attributes:
        gradients: The solution's gradient for each of the exercise's `gradients`.
        rounding: For each output, the solution's rounding error in float32.
    """

    inputs: Inputs
    answer: Any
    gradients: Mapping[str, np.ndarray | None] = field(default_factory=dict)
    rounding: Sequence[float] = ()


@dataclass(frozen=True)
class Mistake:
    """A common incorrect implementation, and the hint for a function that behaves like it."""

    function: Function
    hint: str


@dataclass(frozen=True)
class Renamed:
    """The input generator of a case that was first released under another name.

    A case's name seeds its inputs. This one is still seeded by `first_name`, which students do
    not see, so renaming the case changes no marks.
    """

    first_name: str
    generate: Callable[[np.random.Generator], Inputs]

    def __call__(self, rng: np.random.Generator) -> Inputs:
        return self.generate(rng)


@dataclass(frozen=True)
class Symptom:
    """A pattern in what a project's agent learned on all the probes, and the hint for it."""

    fits: Callable[[Sequence[Run]], bool]
    hint: str


@dataclass(frozen=True)
class Probing:
    """How a project is checked: its function trains an agent on probe environments.

    Attributes:
        arguments: The names of the function's arguments. They differ from a trial's inputs,
            which describe a probe environment.
        run: Takes the function and a trial's inputs, trains, and returns what was learned.
        truth: Takes a trial's inputs, and returns what should have been learned.
        tolerance: The absolute error that is allowed in each learned number.
        purposes: For each case, what its probe tests.
        symptoms: A hint is shown if exactly one of these fits.
    """

    arguments: Sequence[str]
    run: Function
    truth: Function
    tolerance: float
    purposes: Mapping[str, str]
    symptoms: Sequence[Symptom]


@dataclass(frozen=True)
class Exercise:
    """An exercise in which the student writes a function, and the tests for that function.

    Attributes:
        id: "chapter.name". Assignments refer to it, so it never changes.
        cases: Named input generators. Each case earns an equal part of the score, as does
            `known`. A name seeds its case's inputs, so to change one, wrap its generator in
            `Renamed`.
        practises: The library's version, if the exercise is to reimplement one of its
            equations.
        examples: Fixed trials for each case, if the check is distributed without its solution.
        tolerance: The relative error that is allowed, or None for the default.
        gradients: The inputs with respect to which the function's gradient is checked.
        plugged_in: Whether the exercise's cell goes on to run an agent with the function.
    """

    id: str
    solution: Function
    known: Sequence[Known]
    cases: Mapping[str, Callable[[np.random.Generator], Inputs]]
    mistakes: Sequence[Mistake]
    practises: Function | None = None
    probing: Probing | None = None
    examples: Mapping[str, Sequence[Known]] = field(default_factory=dict)
    tolerance: float | None = None
    gradients: tuple[str, ...] = ()
    plugged_in: bool = False

    @property
    def needs_exact_form(self) -> bool:
        """Whether code that calls the function would fail on a tensor in place of an array.

        The cell of a practice exercise always goes on to use the student's function.
        """
        return self.plugged_in or self.practises is not None

    @property
    def arguments(self) -> list[str]:
        return list(self.probing.arguments if self.probing else self.known[0].inputs)
