"""The exercise checks for the chapter `mbpa`."""

import math
from functools import partial

import numpy as np
import torch
from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import mbpa as solutions


def _neighbours(rng: Generator, count: int, scale: float = 1) -> Inputs:
    return {
        "logits": floats(scale * numbers(rng, 2, count, 4)),
        "labels": torch.tensor(rng.integers(4, size=(2, count))),
        "weights": floats(rng.dirichlet(np.ones(count), 2).round(2)),
    }


NEIGHBOUR_LOSS = Exercise(
    id="mbpa.neighbour_loss",
    solution=solutions.neighbour_loss,
    practises=equations.neighbour_loss,
    gradients=("logits",),
    known=[
        Known(  # The labels have probabilities ½ and ¼.
            {
                "logits": tensor([[[0.0, 0.0], [0.0, math.log(3)]]]),
                "labels": tensor([[1, 0]]),
                "weights": tensor([[0.75, 0.25]]),
            },
            tensor([1.25 * math.log(2)]),
        )
    ],
    cases={
        "one neighbour": partial(_neighbours, count=1),
        "several neighbours": partial(_neighbours, count=3),
        "large logits": partial(_neighbours, count=3, scale=100),
    },
    mistakes=[
        Mistake(
            lambda z, y, c: solutions.neighbour_loss(z, y, torch.ones_like(c) / c.shape[1]),
            "Multiply each neighbour's loss by its entry of `weights`.",
        ),
        Mistake(
            lambda z, y, c: solutions.neighbour_loss(z, y, c) / c.shape[1],
            "The weights sum to 1 already, so sum over the neighbours.",
        ),
    ],
)


def _regression(rng: Generator, count: int) -> Inputs:
    return {
        "keys": numbers(rng, count, 3),
        "y": numbers(rng, count),
        "weights": numbers(rng, count, low=0.1, high=0.5),
        "original": numbers(rng, 3),
        "pull": round(rng.uniform(0.3, 2), 1),
    }


LOCAL_LINE = Exercise(
    id="mbpa.local_line",
    solution=solutions.local_line,
    known=[
        Known(  # Weight 0 is (1 · 8 + 3 · 0) / (1 + 3). Weight 1 stays at its prior mean.
            {
                "keys": np.array([[1.0, 0.0]]),
                "y": np.array([8.0]),
                "weights": np.array([1.0]),
                "original": np.array([0.0, 5.0]),
                "pull": 3.0,
            },
            np.array([2.0, 5.0]),
        )
    ],
    cases={
        "few neighbours": partial(_regression, count=2),
        "many neighbours": partial(_regression, count=6),
    },
    mistakes=[
        Mistake(
            lambda x, y, c, theta, pull: solutions.local_line(x, y, c, 0 * theta, pull),
            "The prior is centred on the trained weights, and not on zero.",
        ),
        Mistake(
            lambda x, y, c, theta, pull: solutions.local_line(x, y, c**2, theta, pull),
            "Each neighbour's weight multiplies its squared error. Do not square the weight.",
        ),
    ],
)


def _memory(rng: Generator, counts: list[int], new: int) -> Inputs:
    classes = rng.permutation(len(counts) + 1)
    labels = rng.permutation(np.repeat(classes[:-1], counts))
    return {
        "labels": labels,
        "written": rng.permutation(len(labels)),
        "new_label": int(classes[new]),
    }


BALANCED_SLOT = Exercise(
    id="mbpa.balanced_slot",
    solution=solutions.balanced_slot,
    known=[
        Known(  # Counting the new example, label 1 has three. Its oldest entry is in slot 3.
            {
                "labels": np.array([0, 1, 0, 1, 2]),
                "written": np.array([1, 9, 2, 5, 0]),
                "new_label": 1,
            },
            3,
        )
    ],
    cases={
        "a rare label": partial(_memory, counts=[7, 3, 2], new=2),
        "a new label, and a tie": partial(_memory, counts=[5, 5, 2], new=3),
        "the new example makes its class the largest": Renamed(
            "the newcomer tips the balance", partial(_memory, counts=[4, 4, 4], new=0)
        ),
    },
    mistakes=[
        Mistake(
            lambda labels, written, new: written.argmin(),
            "That evicts the oldest entry overall, which may have a rare label.",
        ),
        Mistake(
            lambda labels, written, new: solutions.balanced_slot(labels, written, 99),
            "Count the new example with its label before you choose.",
        ),
    ],
)

EXERCISES = [NEIGHBOUR_LOSS, LOCAL_LINE, BALANCED_SLOT]
