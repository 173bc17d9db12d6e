"""The probes catch typical bugs, and each hint is true. test_assign.py shows them passed."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlbook_lib as rl
from rlbook_lib.exercises.attempts import Attempt
from rlbook_lib.exercises.catalogue import PROJECT_CHECKS
from rlbook_lib.exercises.checking import judge, trials
from tests.exercises.planted_bugs import BUGS, FILE, SEEDS, flattened, learn, project_of

RECORDED = json.loads(FILE.read_bytes())
every_project = pytest.mark.parametrize("project", PROJECT_CHECKS.values(), ids=PROJECT_CHECKS)


def shaped_like(answer, numbers):
    if isinstance(answer, tuple):
        values, policy = np.split(np.array(numbers), [len(answer[0])])
        return values, policy.reshape(-1, 2)
    return np.reshape(numbers, answer.shape)


def judged(project, seed, learned, graded=False):
    """`learned` has a flat list for each probe. The grader leaves out the first probe."""
    cases = dict(list(trials(project, seed).items())[graded:])
    pairs = zip(cases.values(), learned[graded:], strict=True)
    outcome = [Attempt(shaped_like(trial.answer, numbers)) for (trial,), numbers in pairs]
    return judge(project, cases, outcome)


def true_values(project, seed):
    return [np.array(flattened(trial.answer)) for (trial,) in trials(project, seed).values()]


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(
    ("name", "probe"),
    [
        ("dqn: no mask", "one step"),
        ("dqn: no discount", "a delayed reward"),
        ("dqn: frozen target", "a delayed reward"),
        ("dqn: truncation masked", "a truncation"),
        ("dqn: reset observation", "a truncation"),
        ("dqn: broadcast", "a choice"),
        ("dqn: mean", "a choice with a delayed reward"),
        ("ppo: advantage as target", "one step"),
        ("ppo: truncation masked", "a truncation"),
        ("ppo: sign", "a choice"),
    ],
)
def test_a_planted_bug_fails_its_probe_and_learns_what_was_recorded(name, probe):
    cases, recorded = trials(project_of(name), 0), RECORDED[f"{name}, seed 0"]
    learned = dict(zip(cases, recorded, strict=True))
    numbers = flattened(learn(name, cases[probe][0].inputs))
    assert numbers == pytest.approx(learned[probe], abs=0.2)
    result = judged(project_of(name), 0, list((learned | {probe: numbers}).values()))
    assert not result.cases[probe]


@pytest.mark.parametrize("name", BUGS)
def test_a_hint_is_shown_only_if_it_is_true_of_the_bug(name):
    project, words = project_of(name), BUGS[name].hint
    results = [
        judged(project, seed, RECORDED[f"{name}, seed {seed}"], graded=seed > 0)
        for seed in SEEDS
    ]
    hints = [result.hint for result in results if result.hint]
    assert not any(results)
    assert all(words and words in hint for hint in hints)
    # A small learning rate stops anywhere between the initial values and the true ones.
    assert hints or words is None or "small lr" in name


@every_project
def test_noise_gets_no_hint_but_the_probe_is_described(project):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        noisy = true_values(project, seed)
        for numbers, (trial,) in zip(noisy, trials(project, seed).values(), strict=True):
            count = len(trial.answer[0]) if isinstance(trial.answer, tuple) else len(numbers)
            numbers[:count] += rng.normal(0, 0.2, count)
        result = judged(project, seed, noisy)
        assert (result.passed, result.hint) == (False, None)
        first = next(name for name, passed in result.cases.items() if not passed)
        assert result.report.endswith(project.probing.purposes[first])


@every_project
def test_a_tolerance_replaces_the_projects_own(project):
    def off_by(error):
        return [numbers + error for numbers in true_values(project, 0)]

    assert judged(project, 0, off_by(0.14))
    assert judged(project, 0, off_by(0.17)).score == 0
    assert judged(replace(project, tolerance=0.2), 0, off_by(0.17))
    assert judged(replace(project, tolerance=0.02), 0, off_by(0.14)).score == 0


def test_values_of_the_wrong_shape_get_no_diagnosis():
    result = rl.check("dqn_project.train", lambda *_: lambda s: s[:, 0])
    assert (result.hint, result.mistake) == (None, "The shape is wrong")


def test_the_true_values_are_those_worked_on_paper():
    truth = PROJECT_CHECKS["dqn_project.train"].probing.truth
    reward, following = np.array([[0.2, 0], [2, 1]]), np.array([[-1, 1], [-1, -1]])
    assert np.allclose(truth(reward, following, 10, 0.5, 0), [[0.2, 1], [2, 1]])
    assert np.allclose(truth(np.ones((1, 2)), np.zeros((1, 2)), 2, 0.75, 0), 4)


@pytest.mark.parametrize("seed", range(20))
def test_a_network_that_learned_nothing_earns_nothing(seed):
    result = rl.check(
        "dqn_project.train", lambda *_: lambda s: np.zeros((len(s), 2)), seed=seed
    )
    assert result.score == 0


def test_the_librarys_agent_is_refused():
    def borrowed(env, gamma, steps, seed):
        return rl.DQN(env, seed, buffer_size=100).network

    assert "library's version" in rl.check("dqn_project.train", borrowed).report


def test_the_probe_is_a_sound_environment():
    check_env(gym.make("rlbook/Probe-v0").unwrapped)
    with pytest.raises(ValueError, match="from 0 to 0"):
        gym.make("rlbook/Probe-v0", reward=[[1]], following=[[1]])
