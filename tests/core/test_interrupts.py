import multiprocessing
import os
import signal
import sys

import numpy as np
import pytest

import rlbook_lib as rl
from tests.environments import AGENTS, Counter, learned, quick


class Interrupting(Counter):
    def __init__(self, times):
        super().__init__(7)
        self.times, self.steps = times, 0

    def step(self, action):
        self.steps += 1
        for _ in range(self.times if self.steps == 40 else 0):
            signal.raise_signal(signal.SIGINT)
        return super().step(action)


@pytest.mark.parametrize("kind", AGENTS)
def test_an_interrupted_run_goes_on_to_the_same_agent(kind):
    whole, broken = (quick(kind, Interrupting(times), total_steps=80) for times in (0, 1))
    whole.learn()
    with pytest.raises(KeyboardInterrupt):
        broken.learn()
    steps, episodes = (42, 6) if kind is rl.REINFORCE else (40, 5)  # it finishes the episode
    assert (broken.steps, broken.history.returns.tolist()) == (steps, [7] * episodes)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    broken.learn()
    assert np.array_equal(learned(whole), learned(broken))


def test_a_second_interrupt_stops_at_once_and_the_broken_episode_is_dropped():
    agent = quick(rl.DQN, Interrupting(2), total_steps=80, n_steps=3)
    with pytest.raises(KeyboardInterrupt):
        agent.learn()
    assert agent.steps == 39
    assert set(agent.learn().returns) == {7}
    batch = agent.replay.sample(500, np.random.default_rng(0), 3)
    assert (batch.next_observation.argmax(1) > batch.observation.argmax(1)).all()


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill would end the process")
def test_workers_outlive_an_interrupt_and_stop_on_close():
    def workers():
        return [p for p in multiprocessing.active_children() if p.name.startswith("Worker<")]

    others = set(workers())
    agent = quick(rl.QLearning, Counter, n_envs=2, workers=True)
    agent.learn(10)
    ours = set(workers()) - others
    assert len(ours) == 2
    for worker in ours:
        os.kill(worker.pid, signal.SIGINT)
    assert len(agent.learn(50).returns) == 20
    agent.close()
    assert not any(worker.is_alive() for worker in ours)
