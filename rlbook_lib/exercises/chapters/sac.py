"""The exercise checks for the chapter `sac`."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import sac as solutions


def _squashed(rng: Generator, size: int = 1, centre: float = 0) -> Inputs:
    mean, log_std, offset = floats(numbers(rng, 3, 3, size, low=-1, high=1))
    mean = mean + centre * floats(rng.choice([-1, 1], (3, size)))
    return {"mean": mean, "log_std": log_std, "u": mean + offset}


def _corrected(mean: Tensor, log_std: Tensor, u: Tensor, jacobian: Tensor) -> Tensor:
    return equations.gaussian_log_prob(mean, log_std, u) - jacobian.log().sum(dim=1)


SQUASHED_LOG_PROB = Exercise(
    id="sac.squashed_log_prob",
    solution=solutions.squashed_log_prob,
    practises=equations.squashed_log_prob,
    gradients=("mean", "log_std", "u"),
    known=[
        Known(  # −½ − ½ log 2π − log (1 − tanh² 1)
            {"mean": tensor([[0.0]]), "log_std": tensor([[0.0]]), "u": tensor([[1.0]])},
            tensor([-0.55138]),
        )
    ],
    cases={
        "one coordinate": _squashed,
        "several coordinates": partial(_squashed, size=3),
        "deep in saturation": partial(_squashed, centre=20),
    },
    mistakes=[
        Mistake(
            lambda m, s, u: _corrected(m, s, u, torch.ones_like(u)),
            "That is the log-density of u. The change of variables to a = tanh u also "
            "subtracts the logarithm of the derivative of tanh.",
        ),
        Mistake(
            lambda m, s, u: _corrected(m, s, u, 1 - u.tanh().tanh() ** 2),
            "tanh is applied twice. The derivative is 1 − a², where a is already tanh u.",
        ),
        Mistake(
            lambda m, s, u: _corrected(m, s, u, 1 - u.tanh() ** 2),
            "For large u, tanh rounds to 1 and the logarithm is infinite. Use the stable form.",
        ),
        Mistake(
            lambda m, s, u: _corrected(m, s, u, 1 - u.tanh() ** 2 + 1e-6),
            "The added constant avoids infinity, but the answer is wrong. Use the stable form.",
        ),
    ],
)


def _discrete(rng: Generator, bonus: bool = True, scale: float = 1) -> Inputs:
    logits, q = floats(scale * numbers(rng, 2, 3)), floats(numbers(rng, 2, 2, 3))
    return {"logits": logits, "q": q, "beta": round(rng.uniform(0.3, 1), 2) * bonus}


DISCRETE_VALUE = Exercise(
    id="sac.discrete_value",
    solution=solutions.discrete_value,
    known=[
        Known(  # The critics' minima are 1 and 3, and the uniform policy's entropy is log 2.
            {
                "logits": tensor([[5.0, 5.0]]),
                "q": tensor([[[1.0, 9.0]], [[7.0, 3.0]]]),
                "beta": 2.0,
            },
            tensor([2 + 2 * math.log(2)]),
        )
    ],
    cases={
        "no entropy bonus": Renamed("no bonus", partial(_discrete, bonus=False)),
        "with an entropy bonus": Renamed("with a bonus", _discrete),
        "a nearly deterministic policy": Renamed(
            "a nearly certain policy", partial(_discrete, scale=100)
        ),
    },
    mistakes=[
        Mistake(
            lambda z, q, alpha: solutions.discrete_value(z, q, -alpha),
            "Entropy is −Σ π log π, and it adds to the value.",
        ),
        Mistake(
            lambda z, q, alpha: torch.minimum(
                *(solutions.discrete_value(z, c[None], alpha) for c in q)
            ),
            "Take the minimum over the critics for each action, before you average over "
            "actions.",
        ),
        Mistake(
            lambda z, q, alpha: (z.softmax(1) * (q.amin(0) - alpha * z.softmax(1).log())).sum(
                1
            ),
            "A probability has rounded to 0, and its logarithm is −∞. Use log_softmax.",
        ),
    ],
)


def _anchored(rng: Generator, prior: tuple[float, ...], beta: float = 0.7) -> Inputs:
    priors = np.array([rng.permutation(prior) for _ in range(2)])
    return {"q": floats(numbers(rng, 2, 4, low=1)), "prior": floats(priors), "beta": beta}


def _naive_backup(q: Tensor, prior: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    weights = prior * (q / alpha).exp()
    return alpha * weights.sum(dim=1).log(), weights / weights.sum(dim=1, keepdim=True)


ANCHORED_BACKUP = Exercise(
    id="sac.anchored_backup",
    solution=solutions.anchored_backup,
    known=[
        Known(  # The weights are 0.25 × 9 and 0.75 × 1.
            {"q": 2 * tensor([[9.0, 1.0]]).log(), "prior": tensor([[0.25, 0.75]]), "beta": 2.0},
            (tensor([2 * math.log(3)]), tensor([[0.75, 0.25]])),
        )
    ],
    cases={
        "a uniform prior": partial(_anchored, prior=(0.25,) * 4),
        "a prior that rules an action out": partial(_anchored, prior=(0, 0.2, 0.3, 0.5)),
        "a tiny temperature": Renamed(
            "a tiny β", partial(_anchored, prior=(0.1, 0.2, 0.3, 0.4), beta=0.02)
        ),
    },
    mistakes=[
        Mistake(
            lambda q, prior, alpha: solutions.anchored_backup(q, torch.ones_like(q), alpha),
            "That is the plain soft backup. Each exponential is weighted by the prior.",
        ),
        Mistake(
            lambda q, prior, alpha: solutions.anchored_backup(q / alpha, prior, 1.0),
            "The value is in units of reward: multiply the logarithm by the temperature.",
        ),
        Mistake(
            _naive_backup,
            "The exponential overflows for a small temperature. Use logsumexp and softmax.",
        ),
    ],
)

EXERCISES = [SQUASHED_LOG_PROB, DISCRETE_VALUE, ANCHORED_BACKUP]
