import pytest

import rlbook_lib as rl
from tests.environments import Counter


class Log(rl.Callback):
    def __init__(self):
        self.calls = []

    def on_start(self, agent, last_step):
        self.calls.append(("start", last_step))

    def on_step(self, agent):
        self.calls.append(agent.steps)

    def on_end(self, agent):
        self.calls.append("end")


def test_a_callback_sees_every_round_and_a_function_can_stop_the_run():
    log = Log()
    rl.QLearning(Counter, n_envs=2).learn(99, [lambda agent: agent.steps < 6, log])
    assert log.calls == [("start", 100), 2, 4, 6, "end"]


def test_callbacks_are_ended_after_an_error():
    log = Log()
    with pytest.raises(ZeroDivisionError):
        rl.QLearning(Counter).learn(5, [log, lambda agent: 1 / 0])
    assert log.calls[-1] == "end"


def test_the_progress_bar_counts_steps_and_shows_the_return(capsys):
    rl.QLearning(Counter).learn(30, rl.ProgressBar())
    last_line = capsys.readouterr().err.split("\r")[-1]
    assert "30/30" in last_line
    assert "return 3" in last_line


@pytest.mark.parametrize(("callback", "message"), [(rl.ProgressBar, r"Bar\(\)"), (3, "not 3")])
def test_bad_callbacks_are_refused(callback, message):
    with pytest.raises(TypeError, match=message):
        rl.QLearning(Counter).learn(5, callback)
