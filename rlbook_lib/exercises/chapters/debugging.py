"""The exercise checks for the chapter `debugging`.

The first mistake of each exercise is the bug in the faulty agent that the chapter provides.
"""

from functools import partial

import numpy as np
from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import (
    Generator,
    discount,
    floats,
    numbers,
    terminations,
)
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import debugging as solutions


def _steps(rng: Generator, any_terminated: bool) -> Inputs:
    reward, next_value = floats(numbers(rng, 2, 4))
    return {
        "reward": reward,
        "next_value": next_value,
        "terminated": tensor(terminations(rng, 4, any_terminated)),
        "discount": floats(np.full(4, discount(rng))),
    }


TARGET = Exercise(
    id="debugging.target",
    solution=solutions.target,
    practises=equations.td_target,
    known=[
        Known(
            {
                "reward": tensor([3.0, 3.0]),
                "next_value": tensor([10.0, 10.0]),
                "terminated": tensor([False, True]),
                "discount": tensor([0.5, 0.5]),
            },
            tensor([8.0, 3.0]),
        )
    ],
    cases={
        "no terminations": Renamed("no endings", partial(_steps, any_terminated=False)),
        "terminations": Renamed("endings", partial(_steps, any_terminated=True)),
    },
    mistakes=[
        Mistake(
            lambda r, v, term, gamma: (r + gamma * v) * ~term,
            "Termination masks the next state's value, but the step's reward still counts.",
        ),
        Mistake(
            lambda r, v, term, gamma: r + gamma * v,
            "A terminal state has value 0, so a terminating step must not bootstrap.",
        ),
    ],
)


def _episode_ends(rng: Generator, terminates: bool, truncates: bool) -> Inputs:
    final, shown = numbers(rng, 2, 4, 2)
    order = rng.permutation(4)
    flags = {"terminated": (order == 0) & terminates, "truncated": (order == 1) & truncates}
    return {"final": final, "shown": shown, **flags}


NEXT_OBSERVATIONS = Exercise(
    id="debugging.next_observations",
    solution=solutions.next_observations,
    plugged_in=True,
    known=[
        Known(
            {
                "final": np.array([[1.0], [2], [3]]),
                "shown": np.array([[7.0], [8], [9]]),
                "terminated": np.array([True, False, False]),
                "truncated": np.array([False, True, False]),
            },
            np.array([[1.0], [2], [9]]),
        )
    ],
    cases={
        "a termination": Renamed(
            "an ending", partial(_episode_ends, terminates=True, truncates=False)
        ),
        "a truncation": Renamed(
            "a time limit", partial(_episode_ends, terminates=False, truncates=True)
        ),
        "both in one batch": partial(_episode_ends, terminates=True, truncates=True),
    },
    mistakes=[
        Mistake(
            lambda final, shown, term, trunc: np.where(term[:, None], final, shown),
            "A truncation is followed by a reset too, and its target bootstraps from the final "
            "observation.",
        ),
        Mistake(
            lambda final, shown, term, trunc: np.where(trunc[:, None], final, shown),
            "That gives the right targets, but stores the wrong next observation at a "
            "termination.",
        ),
        Mistake(
            lambda final, shown, term, trunc: final,
            "Where the episode continues, `final` may hold anything. Use `shown` there.",
        ),
    ],
)


def _bounded(rng: Generator, asymmetric: bool, beyond: bool = False) -> Inputs:
    high = numbers(rng, 3, low=1, high=5)
    low = high - numbers(rng, 3, low=0.5, high=1.5) if asymmetric else -high
    action = numbers(rng, 3, low=-0.9, high=0.9) + beyond * np.array([2, 0, -2])
    return {"action": action.round(2), "low": low.round(2), "high": high}


STRETCH = Exercise(
    id="debugging.stretch",
    solution=solutions.stretch,
    plugged_in=True,
    known=[
        Known(
            {
                "action": np.array([-1.0, 0, 1, 3]),
                "low": np.full(4, -3.0),
                "high": np.full(4, 5.0),
            },
            np.array([-3.0, 1, 5, 5]),
        )
    ],
    cases={
        "symmetric bounds": Renamed("even bounds", partial(_bounded, asymmetric=False)),
        "asymmetric bounds": Renamed("lopsided bounds", partial(_bounded, asymmetric=True)),
        "beyond ±1": partial(_bounded, asymmetric=True, beyond=True),
    },
    mistakes=[
        Mistake(
            lambda a, low, high: low + a.clip(-1, 1) * (high - low) / 2,
            "An action of 0 must map to the midpoint of the bounds, not to the lower bound.",
        ),
        Mistake(
            lambda a, low, high: a.clip(-1, 1) * high,
            "That is right only for symmetric bounds, where low = −high.",
        ),
        Mistake(
            lambda a, low, high: low + (a + 1) / 2 * (high - low),
            "A sampled action can lie outside [−1, 1], so clip it.",
        ),
    ],
)

EXERCISES = [TARGET, NEXT_OBSERVATIONS, STRETCH]
