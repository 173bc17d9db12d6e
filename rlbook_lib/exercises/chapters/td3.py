"""The exercise checks for the chapter `td3`."""

from functools import partial

from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake
from rlbook_lib.exercises.solutions import td3 as solutions


def _smoothing_inputs(rng: Generator, magnitude: float = 0.3, noise: float = 1) -> Inputs:
    return {
        "action": floats(
            magnitude * rng.choice([-1, 1], (3, 2)) + numbers(rng, 3, 2, low=-0.1, high=0.1)
        ),
        "noise": floats(numbers(rng, 3, 2, low=-noise, high=noise)),
        "sigma": round(rng.uniform(0.2, 0.4), 2),
        "limit": 0.5,
    }


SMOOTHED_ACTION = Exercise(
    id="td3.smoothed_action",
    solution=solutions.smoothed_action,
    practises=equations.smoothed_action,
    known=[
        Known(
            {
                "action": tensor([[0.1], [0.1], [0.9]]),
                "noise": tensor([[1.0], [-9.0], [1.0]]),
                "sigma": 0.2,
                "limit": 0.5,
            },
            tensor([[0.3], [-0.4], [1.0]]),
        )
    ],
    cases={
        "small noise": _smoothing_inputs,
        "large noise": partial(_smoothing_inputs, noise=4),
        "near a bound": partial(_smoothing_inputs, magnitude=0.9),
    },
    mistakes=[
        Mistake(
            lambda a, xi, sigma, c: a + (sigma * xi).clamp(-c, c),
            "The result can leave [−1, 1], where the critic has never been trained.",
        ),
        Mistake(
            lambda a, xi, sigma, c: (a + sigma * xi).clamp(-1, 1),
            "Clip the noise to ±limit before you add it.",
        ),
        Mistake(
            lambda a, xi, sigma, c: (a + sigma * xi.clamp(-c, c)).clamp(-1, 1),
            "The limit applies to σ ξ, so scale first and clip second.",
        ),
    ],
)


def _ensemble(rng: Generator, count: int, drop: int) -> Inputs:
    return {"q": floats(numbers(rng, count, 3)), "drop": drop}


TRUNCATED_VALUE = Exercise(
    id="td3.truncated_value",
    solution=solutions.truncated_value,
    known=[
        Known(
            {"q": tensor([[9.0, 1.0], [2.0, 7.0], [4.0, 0.0]]), "drop": 1}, tensor([3.0, 0.5])
        )
    ],
    cases={
        "as in TD3": partial(_ensemble, count=2, drop=1),
        "many critics": partial(_ensemble, count=5, drop=2),
        "none dropped": partial(_ensemble, count=4, drop=0),
    },
    mistakes=[
        Mistake(
            lambda q, drop: -solutions.truncated_value(-q, drop),
            "That drops the lowest estimates, which increases the overestimation bias.",
        ),
        Mistake(
            lambda q, drop: q[q.mean(1).argsort()[: len(q) - drop]].mean(0),
            "Rank the critics for each sample separately.",
        ),
        Mistake(
            lambda q, drop: q.sort(0).values[:-drop].mean(0),
            "With drop = 0, the slice [:-0] is empty.",
        ),
    ],
)


def _offline(rng: Generator, low: float, high: float, size: int = 1) -> Inputs:
    action, data_action = floats(numbers(rng, 2, 4, size, low=-1, high=1))
    q, weight = floats(numbers(rng, 4, low=low, high=high)), round(rng.uniform(1, 3), 1)
    return {"q": q, "action": action, "data_action": data_action, "weight": weight}


CLONING_LOSS = Exercise(
    id="td3.cloning_loss",
    solution=solutions.cloning_loss,
    gradients=("q", "action"),
    known=[
        Known(  # The mean of Q is 2 and the mean of |Q| is 4, so the terms are −1 and ¼.
            {
                "q": tensor([6.0, -2.0]),
                "action": tensor([[1.0, 0.0], [0.5, 0.5]]),
                "data_action": tensor([[0.0, 0.0], [0.5, 0.5]]),
                "weight": 2.0,
            },
            tensor(-0.75),
        )
    ],
    cases={
        "positive values": partial(_offline, low=1, high=50),
        "values of both signs": partial(_offline, low=-50, high=50),
        "several coordinates": partial(_offline, low=1, high=50, size=3),
    },
    mistakes=[
        Mistake(
            lambda q, a, data, w: -w * q.mean() + (a - data).square().mean(),
            "Divide by the mean of |Q|, or the balance of the two terms depends on the reward "
            "scale.",
        ),
        Mistake(
            lambda q, a, data, w: -w * q.mean() / q.mean().abs() + (a - data).square().mean(),
            "Take the absolute values first, and their mean second.",
        ),
        Mistake(
            lambda q, a, data, w: (
                -w * q.mean() / q.abs().mean() + (a - data).square().sum(1).mean()
            ),
            "Average the squared differences over the coordinates too.",
        ),
        Mistake(
            lambda q, a, data, w: -w * q.mean() / q.abs().mean() + (a - data).square().mean(),
            "Detach the denominator, so that the gradient treats it as a constant.",
        ),
    ],
)

EXERCISES = [SMOOTHED_ACTION, TRUNCATED_VALUE, CLONING_LOSS]
