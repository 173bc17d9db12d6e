"""One seed of each tuned agent that no chapter trains. benchmarks/tuned.py runs many."""

import pytest

import rlbook_lib as rl


@pytest.mark.parametrize(
    ("kind", "env", "threshold"),
    [(rl.TRPO, "CartPole-v1", 475), (rl.BayesianDQN, "CartPole-v1", 400)],
)
def test_it_ends_with_the_task_solved(kind, env, threshold):
    agent = kind.tuned(env, seed=1)
    agent.learn()
    assert rl.evaluate(agent).mean() >= threshold
