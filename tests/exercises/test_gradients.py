"""Every right formula passes the gradient check, and a detached one is told why it fails."""

import math

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import one_hot, softplus

import rlbook_lib as rl
from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import EXERCISES
from rlbook_lib.exercises.checking import inputs_of, judge, trials, try_on
from rlbook_lib.exercises.exercise import Exercise, Known
from rlbook_lib.exercises.gradients import differentiate

DIFFERENTIATED = {key: each for key, each in EXERCISES.items() if each.gradients}


def surrogate(new, old, advantage, clip, minimum=torch.minimum):
    ratio = (new - old).exp()
    return minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def squashed(log_jacobian):
    return lambda m, s, u: (Normal(m, s.exp()).log_prob(u) - log_jacobian(u)).sum(1)


RIGHT = [
    ("ppo.clipped_surrogate", surrogate),
    ("ppo.clipped_surrogate", lambda *x: surrogate(*x, lambda a, b: torch.where(a < b, a, b))),
    ("ppo.clipped_surrogate", lambda *x: surrogate(*x, lambda a, b: (a + b - abs(a - b)) / 2)),
    (
        "ppo.clipped_surrogate",
        lambda *x: surrogate(*x, lambda a, b: torch.stack(list(map(min, a, b)))),
    ),
    ("sac.squashed_log_prob", squashed(lambda u: 2 * (math.log(2) - u - softplus(-2 * u)))),
    ("sac.squashed_log_prob", squashed(lambda u: -2 * u.double().cosh().log())),
    (
        "sac.squashed_log_prob",
        squashed(lambda u: math.log(4) + 2 * u - 4 * u.relu() - 2 * softplus(-2 * u.abs())),
    ),
    (
        "vcl.weight_kl",
        lambda m, s, pm, ps: kl_divergence(Normal(m, s.exp()), Normal(pm, ps.exp())).sum(),
    ),
    (
        "bayesian_q.local_sample",
        lambda x, m, s, noise: x @ m + (x[:, :, None] * s.exp()).norm(dim=1) * noise,
    ),
    (
        "mbpa.neighbour_loss",
        lambda z, y, w: (w * (z.logsumexp(2) - (z * one_hot(y, z.shape[2])).sum(2))).sum(1),
    ),
    (  # with no stop-gradient, which the statement does not ask for
        "forward_backward.loss",
        lambda F, B, X, G, Y: ((F @ X.T - G @ Y.T) ** 2).mean() / 2 - (F @ B.T).diag().mean(),
    ),
    (
        "td3.cloning_loss",
        lambda q, a, b, w: ((a - b) ** 2).mean() - (w * q / q.abs().mean().item()).mean(),
    ),
]


@pytest.mark.parametrize(("exercise_id", "function"), RIGHT)
def test_another_right_formula_passes(exercise_id, function):
    with torch.no_grad():  # which a student may have left switched on
        assert rl.check(exercise_id, function, seed=1)


@pytest.mark.parametrize("exercise", DIFFERENTIATED.values(), ids=DIFFERENTIATED)
def test_the_statement_names_the_gradients(exercise):
    problems = read_chapter(exercise.id.partition(".")[0]).problems
    (statement,) = [each.statement for each in problems if each.id == exercise.id]
    sentence = statement.partition("tests the gradient with respect to")[2].partition(".")[0]
    assert tuple(sentence.split("`")[1::2]) == exercise.gradients


def in_numpy(new, old, advantage, clip):
    ratio, advantage = np.exp(new.numpy() - old.numpy()), advantage.numpy()
    return np.minimum(ratio * advantage, ratio.clip(1 - clip, 1 + clip) * advantage).mean()


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda new, *rest: surrogate(new.detach(), *rest), "no gradient flows back"),
        (lambda *x: torch.tensor(surrogate(*x).item()), "no gradient flows back"),
        (torch.no_grad()(surrogate), "no gradient flows back"),
        (in_numpy, "fails when its inputs require gradients"),
        (lambda *x: torch.tensor(in_numpy(*x)), "fails when its inputs require gradients"),
        (lambda new, *rest: surrogate(2 * new - new.detach(), *rest), "`log_prob` is wrong"),
    ],
)
def test_a_right_value_with_a_wrong_gradient_earns_nothing(function, reason):
    result = rl.check("ppo.clipped_surrogate", function)
    assert (result.score, result.hint) == (0, None)
    assert "The value is right, but" in result.report
    assert reason in result.report


def test_a_nan_from_the_unselected_branch_is_explained():
    def log_jacobian(u):
        return torch.where(abs(u) < 4, (1 - u.tanh() ** 2).log(), -2 * u.cosh().log())

    result = rl.check("sac.squashed_log_prob", squashed(log_jacobian))
    assert [name for name, passed in result.cases.items() if not passed] == [
        "deep in saturation"
    ]
    assert "torch.where that is not selected" in result.report


@pytest.mark.parametrize(
    ("solution", "other"),
    [
        (lambda x: x.relu(), lambda x: x.clamp(min=0)),
        (lambda x: x.abs(), lambda x: torch.where(x < 0, -x, x)),
        (lambda x: x.amax(0), lambda x: x.max(0).values),
        (lambda x: x.clamp(max=1), lambda x: torch.minimum(x, torch.ones(()))),
    ],
)
def test_formulas_that_differ_only_at_a_kink_or_a_tie_agree(solution, other):
    x = torch.tensor([0.0, 1.0, 1.0, 1.0, -1.0])
    at_the_kink = [torch.autograd.functional.jacobian(each, x) for each in (solution, other)]
    assert not torch.equal(*at_the_kink)
    known = [Known({"x": x}, solution(x))]
    exercise = Exercise("own.kink", solution, known, {}, (), gradients=("x",))
    cases = trials(exercise, 0)
    assert judge(exercise, cases, try_on(exercise, other, inputs_of(cases))).passed


def test_the_gradient_is_the_one_worked_on_paper():
    inputs = {"x": torch.tensor([1.0, -2.0]), "y": torch.tensor(3.0), "z": torch.tensor(1.0)}
    found = differentiate(lambda x, y, z: y * (x**2).sum(), inputs, ["x", "y", "z"])
    assert found["x"] == pytest.approx([6, -12], rel=1e-3)
    assert found["y"] == pytest.approx(5, rel=1e-3)
    assert found["z"] is None
