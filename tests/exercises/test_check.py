import functools
import inspect
import io
import logging
import pdb
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import rlbook_lib as rl
from rlbook_lib.exercises.attempts import attempt
from rlbook_lib.exercises.catalogue import find_exercise
from rlbook_lib.exercises.solutions import q_learning as solutions

TARGET = "q_learning.target"
MAXMIN = "double_dqn.maxmin_value"
CLIPPED = "her.clipped_target"


def test_a_failure_shows_the_input_both_values_and_a_hint(capsys):
    def no_mask(reward, next_q, terminated, gamma):
        return gamma * np.max(next_q, axis=-1) + reward

    result = rl.check(TARGET, no_mask)
    printed = capsys.readouterr().out
    assert not result
    assert result.score == 0.5
    assert "terminated = [False,  True]" in printed
    assert "expected: [10,  1]\nyours:    [10., 28.]" in printed
    assert f"Hint: {find_exercise(TARGET).mistakes[0].hint}" in printed


def test_a_right_answer_in_another_style_passes():
    def with_a_loop(r, q, ended, g):
        return [r[i] if ended[i] else np.float32(r[i] + g * max(q[i])) for i in range(len(r))]

    assert rl.check(TARGET, with_a_loop).passed


def test_the_same_lines_written_again_pass():
    namespace = {"np": np}
    exec(inspect.getsource(solutions), namespace)
    assert rl.check(TARGET, namespace["target"]).passed


def raises_not_implemented(*inputs):
    raise NotImplementedError


def only_a_docstring(*inputs):
    """Return the targets."""


def only_pass(*inputs):
    pass


@pytest.mark.parametrize(
    "stub",
    [
        raises_not_implemented,
        only_a_docstring,
        only_pass,
        lambda *inputs: ...,
        functools.partial(only_pass, 1),
        np.vectorize(raises_not_implemented),
        torch.no_grad()(raises_not_implemented),
    ],
)
def test_a_stub_is_not_attempted(stub, capsys):
    result = rl.check(TARGET, stub)
    assert (result.attempted, result.passed, result.score) == (False, False, 0)
    assert "not attempted" in capsys.readouterr().out
    assert result.mistake is None


def no_return(reward, next_q, terminated, gamma):
    np.where(terminated, reward, reward + gamma * next_q.max(1))


def raise_left_in(reward, next_q, terminated, gamma):
    next_q.max(1)
    raise NotImplementedError


def in_a_thread(*inputs):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(solutions.target, *inputs).result()


def in_place(reward, next_q, terminated, gamma):
    reward += gamma * next_q.max(1) * ~terminated
    return reward


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda r, q, d, g: q[99], "It raised IndexError"),
        (no_return, "It returned None"),
        (raise_left_in, "left over from the empty function"),
        (lambda *inputs: raises_not_implemented(), "It raised NotImplementedError"),
        (lambda r, q, d, g: 0, "The shape is ()"),
        (np.sum, "It raised"),
        (max, "It raised"),
        (lambda r, q, d, g: sys.exit(), "It raised SystemExit"),
        (lambda r, q, d, g: r[:, None], "The shape is (2, 1), and should be (2,)"),
        (lambda r, q, d, g: r * np.nan, "is nan"),
        (lambda r, q, d, g: "ten", "array of numbers"),
        (lambda r, q: r, "must take (reward, next_q, terminated, gamma)"),
        (in_place, "changed its input `reward` in place. That loses the marks"),
        (rl.equations.q_learning_target, "library's version"),
        (lambda *inputs: rl.equations.q_learning_target(*inputs), "library's version"),
        (lambda *inputs: solutions.target(*inputs), "library's version"),
        (
            lambda *inputs: sys.setprofile(None) or solutions.target(*inputs),
            "library's version",
        ),
        (in_a_thread, "library's version"),
        (functools.partial(rl.equations.q_learning_target), "library's version"),
        (torch.no_grad()(rl.equations.q_learning_target), "library's version"),
    ],
)
def test_each_way_to_fail_is_explained_and_none_raises(function, message, monkeypatch):
    monkeypatch.setenv("RLBOOK_STRICT", "1")
    result = rl.check(TARGET, function)
    assert (result.attempted, result.score, result.hint) == (True, 0, None)
    assert message in result.report
    assert sys.getprofile() is None


def test_bad_calls_are_explained():
    with pytest.raises(ValueError, match=r"Did you mean 'dqn\.td_target'"):
        rl.check("dqn.tdtarget", abs)
    with pytest.raises(TypeError, match="no brackets"):
        rl.check(TARGET, np.zeros(2))
    with pytest.raises(ValueError, match="tolerance"):
        rl.check(TARGET, abs, tolerance=-1)


def target(reward, next_q, terminated, gamma):
    return reward + gamma * next_q.max(1) * ~terminated


def clipped(y, lowest, highest, gamma):
    return np.clip(y, min(lowest, lowest / (1 - gamma)), max(highest, highest / (1 - gamma)))


@pytest.mark.parametrize(
    ("function", "mistake"),
    [
        (target, None),
        (lambda r, q, d, g: q[99], "It raised IndexError"),
        (lambda r, q, d, g: r[:, None], "The shape is wrong"),
        (no_return, "It returned None"),
        (in_place, "It changed an input in place"),
        (lambda r, q, d, g: r + g * q.max(1), find_exercise(TARGET).mistakes[0].hint),
        (lambda r: r, "The function must take (reward, next_q, terminated, gamma)"),
    ],
)
def test_a_failure_has_a_line_by_which_it_can_be_counted(function, mistake):
    assert {rl.check(TARGET, function, seed=seed).mistake for seed in (0, 1)} == {mistake}


def test_an_unrecognised_failure_is_counted_by_its_cases():
    result = rl.check(TARGET, lambda r, q, d, g: target(r, q, d, g) + 7 * d)
    failed = [name for name, passed in result.cases.items() if not passed]
    assert 0 < len(failed) < len(result.cases)
    assert result.mistake == f"Fails the cases: {', '.join(failed)}"


ADVICE = {"if": "`if` does", "and": "Use &, |", "max": "`max`", "min": "`min`", "<": "chained"}


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda r, q, d, g: r if d else q, "if"),
        (lambda r, q, d, g: r + g * max(q), "max"),
        (lambda r, q, d, g: min(torch.tensor(r), 0), "min"),
        (lambda r, q, d, g: max(q) if g else r, "max"),
        (lambda r, q, d, g: max(r) if d else r, "if"),
        (lambda r, q, d, g: r + g * q.max(1) * (not d), "and"),
        (lambda r, q, d, g: (r > 0) and (r < 1), "and"),
        (lambda r, q, d, g: 0 < r < 1, "<"),
        (lambda r, q, d, g: bool(q.max(1)), None),
        (lambda r, q, d, g: sorted(q), None),
        (lambda r, q, d, g: np.linspace(0, 1, endpoint=d), None),
    ],
)
def test_the_advice_on_an_ambiguous_truth_value_fits_the_failing_line(function, advice):
    report = rl.check(TARGET, function).report
    assert "ambiguous" in report
    assert [key for key, words in ADVICE.items() if words in report] == [advice] * bool(advice)


def test_a_mistake_that_explains_only_the_failures_gives_no_hint():
    def right_for_positive_rewards(r, q, d, g):
        return target(r, q, d & (r[0] > 0), g)  # elsewhere it looks like a missing mask

    result = rl.check(TARGET, right_for_positive_rewards)
    assert (result.passed, result.hint) == (False, None)


def test_an_array_and_a_tensor_are_interchangeable():
    assert rl.check(MAXMIN, lambda q: q.numpy().min(0).max(1))
    assert rl.check(CLIPPED, lambda *inputs: torch.tensor(clipped(*inputs)))


def test_one_number_in_an_array_is_a_scalar_but_a_column_is_not_a_vector():
    def loss(quantiles, samples):
        error = samples[:, None] - quantiles
        levels = torch.linspace(0, 1, 2 * len(quantiles) + 1)[1::2]
        return (error * (levels - (error < 0).float())).mean().reshape(1)

    assert rl.check("c51.quantile_loss", loss)
    assert rl.check(MAXMIN, lambda q: q.amin(0).amax(1, keepdim=True)).score == 0


def test_a_tensor_that_the_agent_would_refuse_passes_with_advice():
    def as_tensor(*inputs):
        return torch.tensor(target(*inputs))

    result = rl.check(TARGET, as_tensor)
    assert result.score == 1
    assert "Convert the result to a NumPy array" in result.report
    with pytest.raises(TypeError, match="must return an array"):
        rl.QLearning("FrozenLake-v1", equations={"q_learning_target": as_tensor}).learn(5)


def test_an_exercise_on_tensors_that_trains_an_agent_needs_a_tensor():
    result = rl.check("dqn.td_target", lambda r, v, d, g: (r + g * v * ~d).numpy())
    assert result.score == 0
    assert "The numbers are right, but it must return a torch.Tensor" in result.report


class Maxmin(torch.nn.Module):
    def forward(self, q):
        return q.amin(0).amax(1)


class ReusesABuffer:
    buffer = np.zeros(100)

    def __call__(self, y, *limits):
        self.buffer[: len(y)] = clipped(y, *limits)
        return self.buffer[: len(y)]


def supplies_an_argument(function):
    return functools.wraps(function)(lambda q: function(q, 0))


@pytest.mark.parametrize(
    ("exercise_id", "function"),
    [
        (CLIPPED, np.vectorize(clipped)),
        (CLIPPED, ReusesABuffer()),
        (MAXMIN, Maxmin()),
        (MAXMIN, Maxmin().forward),
        (MAXMIN, functools.partial(lambda dim, q: q.amin(dim).amax(1), 0)),
        (MAXMIN, supplies_an_argument(lambda q, dim: q.amin(dim).amax(1))),
    ],
)
def test_any_callable_is_accepted(exercise_id, function):
    assert rl.check(exercise_id, function).report.endswith("cases pass.")
    assert rl.check(exercise_id, function).passed


def test_prints_follow_the_verdict_and_come_from_the_failing_input(capsys):
    def noisy(reward, next_q, terminated, gamma):
        print("any terminated:", terminated.any(), file=sys.stderr)
        for line in range(100):
            print("line", line)
        return target(reward, next_q, terminated & (len(reward) == 2), gamma)

    result = rl.check(TARGET, noisy)
    assert capsys.readouterr() == (result.report + "\n", "")
    assert result.report.startswith("✗")
    assert "printed:\n  | any terminated: True\n  | line 0\n" in result.report
    assert result.report.endswith("line 8\n  | …")


def test_a_passing_report_mentions_prints_only_if_there_were_some():
    verdict = f"✓ {TARGET}: all 4 cases pass."
    assert rl.check(TARGET, target).report == verdict
    lines = rl.check(TARGET, lambda *inputs: print("hi") or target(*inputs)).report.split("\n")
    assert (lines[0], lines[-1]) == (verdict, "  | hi")


def test_prints_are_not_kept_in_memory():
    def floods():
        for _ in range(200):
            print("x" * 100_000)

    tracemalloc.start()
    try:
        printed = attempt(floods, {}).printed
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert printed.startswith("xxx")
    assert peak < 2_000_000


def test_a_log_handler_made_during_a_check_still_works_after_it(capsys):
    handlers = []
    attempt(lambda: handlers.append(logging.StreamHandler()), {})
    handlers[0].emit(logging.makeLogRecord({"msg": "later"}))
    assert capsys.readouterr().err == "later\n"


def test_the_debuggers_prompt_is_shown(capsys, monkeypatch):
    def debugged(x):
        pdb.Pdb(nosigint=True, readrc=False).set_trace()
        return x

    monkeypatch.setattr("sys.stdin", io.StringIO("p x + 1\ncontinue\n"))
    tracer = sys.gettrace()
    try:
        assert attempt(debugged, {"x": 41}).output == 41
    finally:
        sys.settrace(tracer)
    assert "(Pdb) 42" in capsys.readouterr().out


@pytest.mark.parametrize("calls_before", [0, 1])  # the second call is for the gradient
def test_an_interrupt_passes_through_and_everything_is_restored(calls_before):
    calls = iter(range(9))

    def interrupted(log_prob, *others):
        if next(calls) == calls_before:
            raise KeyboardInterrupt
        return log_prob.mean()

    def state():
        hooks = sys.getprofile(), threading.getprofile()
        return sys.stdout, sys.stderr, hooks, torch.is_grad_enabled()

    with torch.no_grad():
        before = state()
        with pytest.raises(KeyboardInterrupt):
            rl.check("ppo.clipped_surrogate", interrupted)
        assert state() == before
