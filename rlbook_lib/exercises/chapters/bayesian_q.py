"""The exercise checks for the chapter `bayesian_q`."""

from functools import partial

import numpy as np
from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake
from rlbook_lib.exercises.solutions import bayesian_q as solutions


def _layer(rng: Generator, inputs: int, outputs: int) -> Inputs:
    return {
        "x": floats(numbers(rng, 3, inputs)),
        "mean": floats(numbers(rng, inputs, outputs)),
        "log_std": floats(numbers(rng, inputs, outputs, low=-1, high=1)),
        "noise": floats(numbers(rng, 3, outputs)),
    }


LOCAL_SAMPLE = Exercise(
    id="bayesian_q.local_sample",
    solution=solutions.local_sample,
    practises=equations.local_sample,
    gradients=("x", "mean", "log_std"),
    known=[
        Known(  # The mean is 3 − 8, and the standard deviation is √(9 + 16).
            {
                "x": tensor([[3.0, -4.0]]),
                "mean": tensor([[1.0], [2.0]]),
                "log_std": tensor([[0.0], [0.0]]),
                "noise": tensor([[2.0]]),
            },
            tensor([[5.0]]),
        )
    ],
    cases={
        "one input": partial(_layer, inputs=1, outputs=2),
        "several inputs": partial(_layer, inputs=4, outputs=2),
    },
    mistakes=[
        Mistake(
            lambda x, mean, log_std, noise: x @ mean + x.abs() @ log_std.exp() * noise,
            "For independent terms, add the variances, not the standard deviations.",
        ),
        Mistake(
            lambda x, mean, log_std, noise: x @ mean + x**2 @ (2 * log_std).exp() * noise,
            "The noise is scaled by the square root of the variance.",
        ),
        Mistake(
            lambda x, mean, log_std, noise: solutions.local_sample(x, mean, log_std / 2, noise),
            "exp(log_std) is σ, and the variance needs σ².",
        ),
    ],
)


def _regression(rng: Generator, size: int, one_hot: bool = False) -> Inputs:
    x = np.eye(3)[rng.integers(2, size=size)] if one_hot else numbers(rng, size, 3)
    prior_std, likelihood_std = numbers(rng, 2, low=0.3, high=2).tolist()
    stds = {"prior_std": prior_std, "likelihood_std": likelihood_std}
    return {"x": x, "y": numbers(rng, size), **stds}


def _with_marginals(
    x: np.ndarray, y: np.ndarray, prior: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    covariance = np.linalg.inv(np.eye(x.shape[1]) / prior**2 + x.T @ x / noise**2)
    return solutions.linear_posterior(x, y, prior, noise)[0], np.diag(covariance) ** 0.5


LINEAR_POSTERIOR = Exercise(
    id="bayesian_q.linear_posterior",
    solution=solutions.linear_posterior,
    known=[
        Known(  # The precision matrix is [[4, 3], [3, 4]], and Xᵀy is (21, 21).
            {
                "x": np.ones((3, 2)),
                "y": np.array([6.0, 7.0, 8.0]),
                "prior_std": 1.0,
                "likelihood_std": 1.0,
            },
            (np.array([3.0, 3.0]), np.array([0.5, 0.5])),
        )
    ],
    cases={
        "one-hot inputs": partial(_regression, size=5, one_hot=True),
        "correlated inputs": partial(_regression, size=5),
        "fewer data than weights": partial(_regression, size=2),
    },
    mistakes=[
        Mistake(
            _with_marginals,
            "Those are the exact posterior's marginal standard deviations. The best mean-field "
            "q matches the diagonal of the precision matrix instead.",
        ),
        Mistake(
            lambda x, y, prior, noise: solutions.linear_posterior(
                x, y, prior, noise * len(x) ** 0.5
            ),
            "Each data point adds to the precision, so sum over them instead of averaging.",
        ),
    ],
)


def _posteriors(rng: Generator, inputs: int) -> Inputs:
    return {
        "x": rng.choice([-1, 1], (3, inputs)) * numbers(rng, 3, inputs, low=0.5, high=2),
        "mean": numbers(rng, inputs, 2, low=-1, high=1),
        "std": numbers(rng, inputs, 2, low=0.5, high=2),
    }


CHANCE_OF_FIRST = Exercise(
    id="bayesian_q.chance_of_first",
    solution=solutions.chance_of_first,
    known=[
        Known(  # Q(0) − Q(1) has mean 5 and standard deviation 5, and Φ(1) = 0.84134.
            {
                "x": np.array([[1.0]]),
                "mean": np.array([[6.0, 1.0]]),
                "std": np.array([[3.0, 4.0]]),
            },
            np.array([0.84134]),
        )
    ],
    cases={
        "one input": partial(_posteriors, inputs=1),
        "several": partial(_posteriors, inputs=3),
    },
    mistakes=[
        Mistake(
            lambda x, mean, std: solutions.chance_of_first(x, mean, std * [1, 0]),
            "Both actions' values are uncertain, so their variances add.",
        ),
        Mistake(
            lambda x, mean, std: solutions.chance_of_first(x, -mean, std),
            "That is the probability that action 1 has the higher value, not action 0.",
        ),
    ],
)

EXERCISES = [LOCAL_SAMPLE, LINEAR_POSTERIOR, CHANCE_OF_FIRST]
