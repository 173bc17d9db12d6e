"""The exercise checks for the chapter `vcl`."""

from functools import partial

import numpy as np
from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, discount, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import vcl as solutions


def _posterior_and_prior(rng: Generator, standard: bool) -> Inputs:
    mean, log_std, prior_mean, prior_log_std = floats(numbers(rng, 4, 3, 2, low=-1, high=1))
    prior = {
        "prior_mean": prior_mean * (not standard),
        "prior_log_std": prior_log_std * (not standard),
    }
    return {"mean": mean, "log_std": log_std, **prior}


WEIGHT_KL = Exercise(
    id="vcl.weight_kl",
    solution=solutions.weight_kl,
    practises=equations.weight_kl,
    gradients=("mean", "log_std"),
    known=[
        Known(  # The standard deviations are equal, so only the means contribute: ½ (2² + 4²).
            {
                "mean": tensor([[3.0, 0.0]]),
                "log_std": tensor([[0.0, 0.0]]),
                "prior_mean": tensor([[1.0, 4.0]]),
                "prior_log_std": tensor([[0.0, 0.0]]),
            },
            tensor(10.0),
        )
    ],
    cases={
        "a first task": partial(_posterior_and_prior, standard=True),
        "a later task": partial(_posterior_and_prior, standard=False),
    },
    mistakes=[
        Mistake(
            lambda m, s, m0, s0: solutions.weight_kl(m0, s0, m, s),
            "That is KL(p ‖ q). In KL(q ‖ p), the squared difference of the means is divided "
            "by the prior's variance.",
        ),
        Mistake(
            lambda m, s, m0, s0: solutions.weight_kl(m, s, m0, s0) / m.numel(),
            "Sum over the weights. Each has its own term.",
        ),
        Mistake(
            lambda m, s, m0, s0: solutions.weight_kl(m, s, 0 * m0, s0),
            "A later task's prior is not centred on zero.",
        ),
    ],
)


def _posterior(rng: Generator, high: float) -> Inputs:
    std, prior_std = numbers(rng, 3, low=0, high=high), round(rng.uniform(1, 2), 1)
    return {"mean": numbers(rng, 3), "std": std, "prior_std": prior_std, "keep": discount(rng)}


DIFFUSED_PRIOR = Exercise(
    id="vcl.diffused_prior",
    solution=solutions.diffused_prior,
    known=[
        Known(  # A standard deviation of 0 becomes 0.8 σ₀, and one of σ₀ is unchanged.
            {
                "mean": np.array([5.0, 0.0]),
                "std": np.array([0.0, 2.0]),
                "prior_std": 2.0,
                "keep": 0.6,
            },
            (np.array([3.0, 0.0]), np.array([1.6, 2.0])),
        )
    ],
    cases={
        "small posterior variances": Renamed("sure weights", partial(_posterior, high=0.05)),
        "large posterior variances": Renamed("unsure weights", partial(_posterior, high=1)),
    },
    mistakes=[
        Mistake(
            lambda m, s, s0, keep: (keep * m, keep * s + (1 - keep**2) ** 0.5 * s0),
            "The two terms are independent, so add their variances.",
        ),
        Mistake(
            lambda m, s, s0, keep: (m, solutions.diffused_prior(m, s, s0, keep)[1]),
            "The mean decays towards zero too, by the factor `keep`.",
        ),
    ],
)


def _table(rng: Generator, tasks: int) -> Inputs:
    return {"scores": numbers(rng, tasks, tasks, low=0, high=1)}


FORGETTING = Exercise(
    id="vcl.forgetting",
    solution=solutions.forgetting,
    known=[
        Known(  # Task 0 falls from 0.9 to 0.5, and task 1 rises from 0.6 to 0.7.
            {"scores": np.array([[0.8, 1.0, 0.0], [0.9, 0.6, 0.0], [0.5, 0.7, 0.9]])},
            (0.7, 0.15),
        )
    ],
    cases={"two tasks": partial(_table, tasks=2), "five tasks": partial(_table, tasks=5)},
    mistakes=[
        Mistake(
            lambda s: (s[-1].mean(), np.mean((s.diagonal() - s[-1])[:-1])),
            "A task's best score may come after later training, and not on the diagonal.",
        ),
        Mistake(
            lambda s: (s[-1].mean(), np.mean((s[:-1].max(axis=0) - s[-1])[:-1])),
            "A score from before a task was trained on is due to chance, and does not count.",
        ),
    ],
)

EXERCISES = [WEIGHT_KL, DIFFUSED_PRIOR, FORGETTING]
