"""The exercise checks for the chapter `ppo`."""

from functools import partial

import torch
from torch import Tensor, tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import ppo as solutions


def _clip_range(rng: Generator) -> float:
    return round(rng.uniform(0.15, 0.3), 2)


def _ratios(rng: Generator, sign: int, deviation: float = 0.6, highest: float = 0) -> Inputs:
    ratio = rng.permutation([1 - deviation, 1, 1 + deviation, max(highest, 1)])
    return {
        "ratio": floats(ratio + numbers(rng, 4, low=-0.05, high=0.05)),
        "advantage": floats(sign * numbers(rng, 4, low=0.5)),
        "clip_range": _clip_range(rng),
    }


def _log_probs(rng: Generator, sign: int, deviation: float = 0.6) -> Inputs:
    inputs, old = _ratios(rng, sign, deviation), floats(numbers(rng, 4, high=-1))
    return {"log_prob": old + inputs.pop("ratio").log(), "old_log_prob": old, **inputs}


def _clip(ratio: Tensor, clip_range: float) -> Tensor:
    return ratio.clamp(1 - clip_range, 1 + clip_range)


CLIPPED_SURROGATE = Exercise(
    id="ppo.clipped_surrogate",
    solution=solutions.clipped_surrogate,
    practises=equations.clipped_surrogate,
    gradients=("log_prob",),
    known=[
        Known(  # The four terms are 1.2, 0.5, −3 and −1.6.
            {
                "log_prob": tensor([0.6, 0.2, 0.6, 0.2]).log(),
                "old_log_prob": tensor([0.4, 0.4, 0.4, 0.4]).log(),
                "advantage": tensor([1.0, 1.0, -2.0, -2.0]),
                "clip_range": 0.2,
            },
            tensor(-0.725),
        )
    ],
    cases={
        "inside the range": partial(_log_probs, sign=1, deviation=0.05),
        "positive advantages": partial(_log_probs, sign=1),
        "negative advantages": partial(_log_probs, sign=-1),
    },
    mistakes=[
        Mistake(
            lambda *inputs: -solutions.clipped_surrogate(*inputs),
            "Return the objective, which is maximised. The agent negates it.",
        ),
        Mistake(
            lambda new, old, a, c: (_clip((new - old).exp(), c) * a).mean(),
            "Take the minimum with the unclipped term, so that a ratio that has moved in the "
            "wrong direction still has a gradient.",
        ),
        Mistake(
            lambda new, old, a, c: ((new - old).exp().clamp(max=1 + c) * a).mean(),
            "Multiply by the advantage before the minimum: a negative one reverses the order.",
        ),
        Mistake(
            lambda new, old, a, c: solutions.clipped_surrogate(old, new, a, c),
            "The ratio is inverted. It is the new probability divided by the old one.",
        ),
    ],
)


def _far_ratios(rng: Generator, sign: int, highest: float) -> Inputs:
    return {**_ratios(rng, sign, highest=highest), "limit": round(rng.uniform(2, 4), 1)}


DUAL_CLIP = Exercise(
    id="ppo.dual_clip",
    solution=solutions.dual_clip,
    known=[
        Known(
            {
                "ratio": tensor([10.0, 10.0, 2.0, 0.5]),
                "advantage": tensor([1.0, -1.0, -1.0, -1.0]),
                "clip_range": 0.2,
                "limit": 3.0,
            },
            tensor([1.2, -3.0, -2.0, -0.8]),
        )
    ],
    cases={
        "positive advantages": partial(_far_ratios, sign=1, highest=9),
        "negative, below the limit": partial(_far_ratios, sign=-1, highest=1.8),
        "negative, beyond the limit": partial(_far_ratios, sign=-1, highest=9),
    },
    mistakes=[
        Mistake(
            lambda w, a, c, limit: solutions.dual_clip(w, a, c, torch.inf),
            "That is PPO's clipped term, which is unbounded below for a negative advantage.",
        ),
        Mistake(
            lambda w, a, c, limit: solutions.dual_clip(w, a, c, limit).maximum(limit * a),
            "The lower bound applies only to negative advantages.",
        ),
        Mistake(
            lambda w, a, c, limit: _clip(w, c) * a,
            "For a negative advantage and a ratio between 1 + ε and the limit, the term is not "
            "clipped, so it keeps its gradient.",
        ),
    ],
)


def _values(rng: Generator, change: float) -> Inputs:
    """A positive `change` moves the value towards the target."""
    old, direction = numbers(rng, 3), rng.choice([-1, 1], 3)
    return {
        "value": floats(old + direction * change),
        "old_value": floats(old),
        "target": floats(old + direction * numbers(rng, 3, low=1.5)),
        "clip_range": _clip_range(rng),
    }


CLIPPED_VALUE_LOSS = Exercise(
    id="ppo.clipped_value_loss",
    solution=solutions.clipped_value_loss,
    known=[
        Known(  # The errors that count are 4 − 1 and 4 + 2.
            {
                "value": tensor([3.0, -2.0]),
                "old_value": tensor([0.0, 0.0]),
                "target": tensor([4.0, 4.0]),
                "clip_range": 1.0,
            },
            tensor(11.25),
        )
    ],
    cases={
        "a small change in value": Renamed("a small move", partial(_values, change=0.1)),
        "far towards the target": partial(_values, change=1),
        "far from the target": partial(_values, change=-1),
    },
    mistakes=[
        Mistake(
            lambda v, old, y, c: 0.5 * (v.clamp(old - c, old + c) - y).square().mean(),
            "A value that moves away from the target is not clipped. Take the larger of the "
            "clipped and unclipped squared errors.",
        ),
        Mistake(
            lambda *inputs: 2 * solutions.clipped_value_loss(*inputs),
            "The book's squared loss has a factor of ½.",
        ),
        Mistake(
            lambda v, old, y, c: solutions.clipped_value_loss(v, 0 * old, y, c),
            "Clip the change from the old value, and not the value itself.",
        ),
    ],
)

EXERCISES = [CLIPPED_SURROGATE, DUAL_CLIP, CLIPPED_VALUE_LOSS]
