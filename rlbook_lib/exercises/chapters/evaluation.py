"""The exercise checks for the chapter `evaluation`."""

from functools import partial
from itertools import combinations

import numpy as np

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake
from rlbook_lib.exercises.solutions import evaluation as solutions


def _two_agents(rng: Generator, runs: int = 4, tasks: int = 1, ties: bool = False) -> Inputs:
    offset = 10 * np.arange(tasks)
    x, y = numbers(rng, 4, tasks) + offset, numbers(rng, runs, tasks) + offset
    return {"x": x.round(), "y": y.round()} if ties else {"x": x, "y": y}


IMPROVEMENT = Exercise(
    id="evaluation.improvement",
    solution=solutions.improvement,
    practises=equations.probability_of_improvement,
    known=[
        Known(  # Of four pairs, the first task has two wins and a tie; the second, one win.
            {"x": np.array([[1.0, 10], [3, 30]]), "y": np.array([[1.0, 20], [2, 40]])}, 3.5 / 8
        )
    ],
    cases={
        "one task": _two_agents,
        "ties": partial(_two_agents, ties=True),
        "several tasks, unequal runs": partial(_two_agents, runs=3, tasks=3),
    },
    mistakes=[
        Mistake(lambda x, y: np.mean(x[:, None] > y[None]), "A tie counts as half a win."),
        Mistake(
            lambda x, y: np.mean((x > y) + 0.5 * (x == y)),
            "Compare every run of x with every run of y, and not only run i with run i.",
        ),
        Mistake(
            lambda x, y: (np.sign(x.reshape(-1, 1) - y.ravel()).mean() + 1) / 2,
            "Compare runs only when they are on the same task.",
        ),
    ],
)


def _scores(rng: Generator, lowest: float, highest: float) -> Inputs:
    low, width = numbers(rng, 2, low=-500, high=0).round(), numbers(rng, 2, low=50, high=400)
    scores = low + width.round() * numbers(rng, 4, 2, low=lowest, high=highest)
    return {"scores": scores.round(), "low": low, "high": low + width.round()}


OPTIMALITY_GAP = Exercise(
    id="evaluation.optimality_gap",
    solution=solutions.optimality_gap,
    known=[
        Known(  # The normalised scores are ½, 2, −½ and 1, so the gaps are ½, 0, 1½ and 0.
            {
                "scores": np.array([[5.0, 0], [-5, -100]]),
                "low": np.array([0.0, -200]),
                "high": np.array([10.0, -100]),
            },
            0.5,
        )
    ],
    cases={
        "between the references": partial(_scores, lowest=0, highest=1),
        "some above": partial(_scores, lowest=0.2, highest=1.6),
        "some below": partial(_scores, lowest=-1, highest=1),
    },
    mistakes=[
        Mistake(
            lambda x, low, high: max(np.mean((high - x) / (high - low)), 0),
            "A normalised score above 1 must not offset one below 1. Clip each run's gap at 0 "
            "before you take the mean.",
        ),
        Mistake(
            lambda x, low, high: np.clip((high - x) / (high - low), 0, 1).mean(),
            "A run below the low reference score has a gap above 1. Do not clip it at 1.",
        ),
        Mistake(
            lambda x, low, high: np.maximum(high - x, 0).mean(),
            "Normalise each task's scores first, or the task with the largest scale dominates.",
        ),
    ],
)


def _groups(rng: Generator, first: int, second: int, ties: bool = False) -> Inputs:
    x, y = numbers(rng, first) + rng.choice([-1, 1]), numbers(rng, second)
    return {"x": x.round(), "y": y.round()} if ties else {"x": x, "y": y}


def _permuted_gaps(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The difference of means for every split into two groups, the observed split first."""
    pooled = np.concatenate([x, y])
    sums = np.sum(list(combinations(pooled, len(x))), axis=1)
    return sums / len(x) - (pooled.sum() - sums) / len(y)


PERMUTATION_TEST = Exercise(
    id="evaluation.permutation_test",
    solution=solutions.permutation_test,
    known=[  # Of the six splits, the observed one and its reverse have the largest difference.
        Known({"x": np.array([3.0, 4]), "y": np.array([1.0, 2])}, 1 / 3)
    ],
    cases={
        "equal groups": partial(_groups, first=4, second=4),
        "unequal groups": partial(_groups, first=3, second=5),
        "ties": partial(_groups, first=5, second=4, ties=True),
    },
    mistakes=[
        Mistake(
            lambda x, y: np.mean(_permuted_gaps(x, y) >= _permuted_gaps(x, y)[0] - 1e-9),
            "The test is two-sided, so compare the absolute values of the differences.",
        ),
        Mistake(
            lambda x, y: np.mean(
                abs(_permuted_gaps(x, y)) > abs(_permuted_gaps(x, y)[0]) + 1e-9
            ),
            "A difference equal to the observed one counts too, so the p-value is never 0.",
        ),
    ],
)

EXERCISES = [IMPROVEMENT, OPTIMALITY_GAP, PERMUTATION_TEST]
