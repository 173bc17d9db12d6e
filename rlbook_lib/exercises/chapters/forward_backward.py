"""The exercise checks for the chapter `forward_backward`."""

from functools import partial

from torch import tensor

from rlbook_lib import equations
from rlbook_lib.exercises.chapters._draws import Generator, floats, numbers
from rlbook_lib.exercises.exercise import Exercise, Inputs, Known, Mistake, Renamed
from rlbook_lib.exercises.solutions import forward_backward as solutions

_NAMES = ("F", "B_s", "B_x", "next_F", "target_B_x")


def _batches(rng: Generator, size: int, width: int, terminated: bool = False) -> Inputs:
    inputs = dict(zip(_NAMES, floats(numbers(rng, 5, size, width)), strict=True))
    return inputs | {"next_F": inputs["next_F"] * (not terminated)}


LOSS = Exercise(
    id="forward_backward.loss",
    solution=solutions.fb_loss,
    practises=equations.fb_loss,
    gradients=("F", "B_s", "B_x"),
    known=[
        Known(  # The errors are 0, 2, 2 and 6, so the first term is 5½. The second is 4.
            dict(
                zip(
                    _NAMES,
                    tensor([[1.0, 2], [2, 3], [1, 3], [1, 0], [1, 1]])[..., None],
                    strict=True,
                )
            ),
            tensor(1.5),
        )
    ],
    cases={
        "one transition": partial(_batches, size=1, width=3),
        "a batch": partial(_batches, size=3, width=2),
        "terminations": Renamed("endings", partial(_batches, size=3, width=2, terminated=True)),
    },
    mistakes=[
        Mistake(
            lambda F, s, x, next_F, target_x: solutions.fb_loss(F, x, x, next_F, target_x),
            "The second term accounts for the visit at time 0, so it uses B of the "
            "transition's own state, `B_s`.",
        ),
        Mistake(
            lambda F, s, x, next_F, target_x: solutions.fb_loss(F, s, x, next_F, x),
            "The TD target uses the target network's B too: `target_B_x`.",
        ),
        Mistake(
            lambda F, s, x, next_F, target_x: (
                (F * x - next_F * target_x).sum(1).square().mean() / 2 - (F * s).sum(1).mean()
            ),
            "Pair every transition i with every state x_j, in an (n, n) matrix of errors.",
        ),
    ],
)


def _embeddings(rng: Generator, size: int, width: int) -> Inputs:
    return {"B": floats(numbers(rng, size, width))}


ONE_BATCH_REGULARISER = Exercise(
    id="forward_backward.one_batch_regulariser",
    solution=solutions.one_batch_regulariser,
    known=[Known({"B": tensor([[1.0, 0.0], [2.0, 1.0]])}, tensor(-0.5))],  # ¼ · 2² − ½ · 3
    cases={
        "two states": partial(_embeddings, size=2, width=3),
        "many states": partial(_embeddings, size=5, width=2),
    },
    mistakes=[
        Mistake(
            lambda B: equations.orthonormality_loss(B, B),
            "A state is not independent of itself. Leave out the pairs with i = j.",
        ),
        Mistake(
            lambda B: (
                (B @ B.T).fill_diagonal_(0).square().mean() / 4 - B.square().sum(1).mean() / 2
            ),
            "Without the diagonal, there are n (n − 1) pairs to average over.",
        ),
    ],
)


def _sample(rng: Generator, size: int, ridge: bool) -> Inputs:
    B, reward = floats(numbers(rng, size, 2)), floats(numbers(rng, size))
    return {"B": B, "reward": reward, "ridge": round(rng.uniform(0.5, 2), 1) * ridge}


REGRESSED_TASK = Exercise(
    id="forward_backward.regressed_task",
    solution=solutions.regressed_task,
    known=[
        Known(  # E[B Bᵀ] is diag(2, ½), and E[r B] is (3, 3).
            {"B": tensor([[2.0, 0.0], [0.0, 1.0]]), "reward": tensor([3.0, 6.0]), "ridge": 1.0},
            tensor([1.0, 2.0]),
        )
    ],
    cases={
        "no ridge penalty": Renamed("no ridge", partial(_sample, size=6, ridge=False)),
        "a ridge penalty": Renamed("a ridge", partial(_sample, size=6, ridge=True)),
        "fewer states than coordinates": partial(_sample, size=1, ridge=True),
    },
    mistakes=[
        Mistake(
            lambda B, r, ridge: equations.task_vector(B, r),
            "That is equation (4). Regression also multiplies by the inverse of the "
            "regularised matrix E[B Bᵀ].",
        ),
        Mistake(
            lambda B, r, ridge: solutions.regressed_task(B, r, ridge / len(B)),
            "The squared error is a mean over the states, and not a sum.",
        ),
    ],
)

EXERCISES = [LOSS, ONE_BATCH_REGULARISER, REGRESSED_TASK]
