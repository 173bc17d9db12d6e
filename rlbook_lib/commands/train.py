"""Train an agent, keeping its logs and checkpoints. Repeat the command to resume it."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from rlbook_lib._output import show_text
from rlbook_lib._records import folder_lock
from rlbook_lib.commands._settings import add_settings, as_keywords, count, fixed_settings
from rlbook_lib.commands._shared import positive, warn, whole
from rlbook_lib.core import tensorboard
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.callbacks import CallbackLike, ProgressBar
from rlbook_lib.core.runtime import resolve_device
from rlbook_lib.experiments.recipes import Recipe, agent_class
from rlbook_lib.experiments.run_folder import BEST, LAST, RunRecorder, open_run

EVALUATIONS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", help="such as ppo, sac or double_dqn; or your own, as module:Class")
    add("env", help="a Gymnasium id; module:Name-v0 imports the module first")
    add("--out", type=Path, metavar="DIR", help="by default, runs/AGENT-ENV-seedN")
    add("--seed", type=whole, default=0)
    add_settings(parser)
    add("--device", default="cpu", help="cpu, cuda or auto")
    add("--eval-every", type=count, metavar="STEPS", help=f"by default, {EVALUATIONS} in all")
    add("--save-every", type=positive, default=60, metavar="SECONDS", help="by default, 60")
    add("--histograms", action="store_true", help="of the weights, for TensorBoard")


def run(options: argparse.Namespace) -> int:
    kind, tuned = agent_class(options.agent), not options.untuned
    changes = as_keywords(kind, fixed_settings(options))
    recipe = Recipe.of(options.agent, options.env, options.seed, changes, tuned)
    recipe.try_out()  # so that a mistake leaves no folder behind
    resolve_device(options.device)
    if not tensorboard.is_installed():
        if options.histograms:
            raise ValueError(f"--histograms needs TensorBoard. {tensorboard.INSTALL}")
        warn(f"TensorBoard is not installed, so it gets no events. {tensorboard.INSTALL}")
    folder = options.out or Path("runs", f"{recipe.slug}-seed{recipe.seed}")
    total = recipe.settings["total_steps"]

    with folder_lock(folder), closing(open_run(folder, recipe, options.device)) as agent:
        if agent.steps >= total:
            show_text(f"{folder} has its {agent.steps:,} steps. For more, raise --steps.")
            return 0
        start = (
            "the book's settings"
            if tuned and recipe.env in kind.tuned_settings()
            else "the defaults"
        )
        show_text(f"{recipe.agent} on {recipe.env} for {total:,} steps, from {start}.")
        if agent.steps:
            show_text(f"Resuming {folder} at step {agent.steps:,}.")
        every = options.eval_every or -(-total // EVALUATIONS)
        recorder = RunRecorder(folder, every, options.save_every, options.histograms, _report)
        with _told_to_stop() as stop:
            callbacks: list[CallbackLike] = [recorder, lambda _: not stop.is_set()]
            try:
                agent.learn(callback=[*callbacks, *[ProgressBar()] * sys.stderr.isatty()])
            except KeyboardInterrupt:
                show_text("Stopped. Repeat the command to go on.")
                raise
    if agent.steps < total:
        show_text(f"Stopped at step {agent.steps:,}. Repeat the command to go on.")
        return 128 + signal.SIGTERM
    show_text(f"Finished. The checkpoints are {folder / LAST} and {folder / BEST}.")
    return 0


def _report(agent: Agent, score: float, is_best: bool) -> None:
    latest = agent.history.returns[-20:]
    training = f"{latest.mean():.5g}" if latest.size else "none yet"
    best = "  (best)" if is_best else ""
    tqdm.write(f"step {agent.steps:>9,}  return {training:<9} greedy {score:.5g}{best}")
    sys.stdout.flush()


@contextmanager
def _told_to_stop() -> Iterator[threading.Event]:
    """A job scheduler sends SIGTERM before it kills, which leaves time to save."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    before = signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGTERM, before)
