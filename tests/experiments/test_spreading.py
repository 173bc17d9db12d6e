"""The worker processes. tests/commands/ covers crashes, signals and clusters."""

import multiprocessing
import os
import signal
import sys
import time

import psutil
import pytest

from rlbook_lib.experiments import processes
from rlbook_lib.experiments.processes import Failure
from rlbook_lib.experiments.spreading import as_finished
from tests.commands.running import PATIENCE, has_ended, wait_until


def result_of(call):
    ((_, result),) = as_finished([call], 1, None)
    return result


def endless_run(folder):
    """A call that writes its process id in the folder, and then outlasts the test."""
    return lambda: (folder / str(os.getpid())).touch() or time.sleep(10 * PATIENCE)


@pytest.mark.parametrize(
    ("call", "summary"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: sys.exit(3), "SystemExit: 3")],
)
def test_an_exception_is_returned_as_a_failure_with_its_traceback(call, summary):
    failure = result_of(call)
    assert isinstance(failure, Failure)
    assert failure.summary.startswith(summary)
    assert "Traceback" in failure.details


def test_a_worker_ignores_ctrl_c_and_may_start_processes_of_its_own():
    def worker_state():
        return signal.getsignal(signal.SIGINT), multiprocessing.current_process().daemon

    assert result_of(worker_state) == (signal.SIG_IGN, False)


def test_a_worker_that_was_killed_while_idle_costs_no_run():
    psutil.Process(pid := result_of(os.getpid)).kill()
    wait_until(lambda: has_ended(pid))
    results = [result for _, result in as_finished([os.getpid] * 3, 1, None)]
    assert all(isinstance(result, int) for result in results)


@pytest.mark.filterwarnings("ignore:.*tasks")  # joblib mentions those that it cancelled
def test_stopping_early_kills_the_run_in_progress(tmp_path):
    results = as_finished([endless_run(tmp_path), lambda: "quick"], 2, None)
    assert next(results) == (1, "quick")
    (file,) = wait_until(lambda: list(tmp_path.iterdir()))
    results.close()
    assert wait_until(lambda: has_ended(int(file.name)))


def test_ctrl_c_in_the_thread_that_waits_kills_the_run_in_progress(tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        wait_until(lambda: list(tmp_path.iterdir()))
        raise KeyboardInterrupt

    monkeypatch.setattr(processes, "wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        result_of(endless_run(tmp_path))
    (file,) = tmp_path.iterdir()
    assert has_ended(int(file.name))
