"""A real Dask scheduler and two workers, each a process of its own, on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import Client

import rlbook_lib as rl
from rlbook_lib.experiments import cluster as backend
from tests.commands.running import PATIENCE, rlbook, wait_until
from tools.project import ROOT

GATED = "sweep a2c ppo --env tests.commands.environments:Gated-v0 --steps 40 --set n_steps=10 hidden=8"


@contextmanager
def cluster(folder, workers, **variables):
    file = folder / "scheduler.json"
    shared = ["--scheduler-file", str(file), "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    variables = {**os.environ, "GATE": str(folder), "PYTHONPATH": str(ROOT), **variables}

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *shared]
        return subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL)

    own = ["--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    running = [
        start("scheduler", "--port", "0"),
        *(start("worker", *own) for _ in range(workers)),
    ]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(workers, PATIENCE)
        address = json.loads(file.read_text())["address"]
        yield SimpleNamespace(
            address=address, file=file, scheduler=running[0], workers=running[1:]
        )
    finally:
        for process in running:
            process.kill()
            process.wait()


def numbers(runs):
    return {
        (name, run.seed): (
            run.score,
            {key: np.array(run.history[key]).tolist() for key in run.history},
        )
        for name in runs
        for run in runs[name]
    }


def waiting(folder):
    return {int(path.stem) for path in folder.glob("*.waiting")}


def test_two_workers_give_the_local_results_though_one_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path))
    with ThreadPoolExecutor() as pool, cluster(tmp_path, workers=2) as dask:
        line = f"{GATED} --seeds 3 --scheduler {dask.address} --out"
        sweep = pool.submit(rlbook, line, tmp_path / "there")
        wait_until(lambda: waiting(tmp_path) == {worker.pid for worker in dask.workers})
        (run_in_progress,) = psutil.Process(dask.workers[0].pid).children()
        dask.workers[0].kill()
        wait_until(
            lambda: not run_in_progress.is_running() or run_in_progress.status() == "zombie"
        )
        (tmp_path / "open").touch()
        assert sweep.result(PATIENCE) == 0

        # One worker is left, and joblib would rather work at home than use a lone one.
        makers = {"DQN": lambda seed: rl.DQN("CartPole-v1", seed, learning_starts=20)}
        how = {
            "steps": 100,
            "episodes": 2,
            "measures": {"v": lambda agent: agent.value([0] * 4)},
        }
        there = rl.compare(makers, 2, **how, scheduler=dask.file)
        assert numbers(there) == numbers(rl.compare(makers, 2, **how, n_jobs=1))
        how["measures"] = {"parent": lambda _: os.getppid()}
        where = rl.compare(makers, 1, **how, scheduler=dask.address)
        assert where.final("DQN", "parent") == [dask.workers[1].pid]
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            rl.compare({"broken": lambda seed: 1 / 0}, 1, scheduler=dask.address)

    command = [
        sys.executable,
        "-m",
        "rlbook_lib",
        *GATED.split(),
        "--seeds",
        "3",
        "--jobs",
        "1",
    ]
    subprocess.run([*command, "--out", tmp_path / "here"], cwd=ROOT, check=True)
    there, here = (numbers(rl.load_sweep(tmp_path / place)) for place in ("there", "here"))
    assert there == here
    assert len({score for score, _ in there.values()}) > 2


@pytest.mark.parametrize("lost", ["run", "scheduler"])
def test_what_the_cluster_gives_up_on_is_an_error_and_not_a_wait(lost, tmp_path, capsys):
    no_retries = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with ThreadPoolExecutor() as pool, cluster(tmp_path, workers=1, **no_retries) as dask:
        line = f"{GATED} --seeds 1 --scheduler {dask.address} --out"
        sweep = pool.submit(rlbook, line, tmp_path / "there")
        wait_until(lambda: waiting(tmp_path))
        (dask.workers[0] if lost == "run" else dask.scheduler).kill()
        assert sweep.result(PATIENCE) == 2
    assert "The cluster lost a run" in capsys.readouterr().err


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(backend, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", "missing.json"):
            with pytest.raises(ConnectionError, match="No Dask scheduler answers"):
                rl.compare({"A2C": lambda seed: None}, scheduler=address)
