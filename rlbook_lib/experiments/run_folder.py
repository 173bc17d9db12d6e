"""One run that keeps itself in a folder, and goes on from there after being stopped.

docs/command-line.md describes the folder.
"""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from rlbook_lib._records import RecordFormat
from rlbook_lib.core import tensorboard
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.callbacks import Callback
from rlbook_lib.core.checkpoint import read_checkpoint
from rlbook_lib.core.evaluation import evaluate
from rlbook_lib.core.loading import load
from rlbook_lib.experiments.recipes import Recipe, find_modules_here

SETTINGS, LOG, LAST, BEST = "settings.json", "log.csv", "last.rlbook", "best.rlbook"
RECORD = RecordFormat("rlbook-run", 1, frozenset({"agent", "env", "seed", "settings"}), 1)
EVALUATION = "evaluation"
EVALUATION_SEED = 2**31  # plus the run's, and so apart from any that a reader would report on
SECONDS_BETWEEN_EVENTS = 5
FREE_TO_CHANGE = {"total_steps", "threads", "workers"}


def open_run(folder: Path, recipe: Recipe, device: str) -> Agent:
    """The agent as the folder last saved it, or a new one if the folder holds no run."""
    if (folder / SETTINGS).exists():
        _require_same_run(folder, recipe)
    elif taken := [name for name in (LOG, LAST, BEST) if (folder / name).exists()]:
        raise ValueError(
            f"{folder} has a {taken[0]} but no {SETTINGS}, so it is no run of this command. "
            "Give another --out."
        )
    if (folder / LAST).exists():
        find_modules_here(recipe.env)
        changes = {name: recipe.settings[name] for name in FREE_TO_CHANGE}
        agent = load(folder / LAST, recipe.env, device, **changes)
    else:
        agent = recipe.make(device)
    RECORD.write(folder / SETTINGS, asdict(recipe))
    for name in (SETTINGS, LOG, LAST, BEST):
        for draft in folder.glob(f".{name}.*.part"):  # left by a kill during a save
            draft.unlink()
    return agent


def _require_same_run(folder: Path, recipe: Recipe) -> None:
    stored = RECORD.read(folder / SETTINGS)
    if stored["agent"] != recipe.agent:  # first, so that no module is imported for a file
        raise ValueError(
            f"{folder} holds a run with agent={stored['agent']!r}, and this one has "
            f"{recipe.agent!r}. Repeat its command to resume it, or give another --out."
        )
    earlier = Recipe.of(stored["agent"], stored["env"], stored["seed"], stored["settings"])
    was, now = ({**asdict(each), **each.settings} for each in (earlier, recipe))
    for name in was:
        if name not in {"settings", *FREE_TO_CHANGE} and was[name] != now[name]:
            raise ValueError(
                f"{folder} holds a run with {name}={was[name]!r}, and this one has "
                f"{now[name]!r}. Repeat its command to resume it, or give another --out."
            )
    if now["total_steps"] < was["total_steps"]:
        raise ValueError(
            f"{folder} holds a run of {was['total_steps']:,} steps, which cannot be cut to "
            f"{now['total_steps']:,}. Give --steps {was['total_steps']}, or another --out."
        )


@dataclass
class RunRecorder(Callback):
    """Evaluates and saves as it goes. `report` gets each score, and if it is the best."""

    folder: Path
    evaluate_every: int  # steps
    save_every: float  # seconds
    histograms: bool
    report: Callable[[Agent, float, bool], None]

    def on_start(self, agent: Agent, last_step: int) -> None:
        self._last_step, self._whole_at = last_step, agent.steps
        self._saved = self._shown = time.monotonic()
        # From its own file, which a kill may have left ahead of the last checkpoint.
        self._best_score = _score_of(self.folder / BEST)
        self._events = None
        if tensorboard.is_installed():
            self._events = tensorboard.Events(self.folder / "tensorboard", agent.steps)

    def on_step(self, agent: Agent) -> None:
        self._whole_at = agent.steps
        if agent.is_due(self.evaluate_every) or agent.steps >= self._last_step:
            self._evaluate(agent)
        if time.monotonic() - self._saved >= self.save_every:
            self._save(agent)
        elif self._events and time.monotonic() - self._shown >= SECONDS_BETWEEN_EVENTS:
            self._events.add_history(agent)
            self._shown = time.monotonic()

    def on_end(self, agent: Agent) -> None:
        if agent.steps == self._whole_at:
            self._save(agent)
        else:  # an error broke off a round, so keep the checkpoint from before it
            agent.history.to_csv(self.folder / LOG)
        if self._events:
            self._events.close()

    def _evaluate(self, agent: Agent) -> None:
        episodes, seed = agent.settings.eval_episodes, EVALUATION_SEED + agent.seed
        score = float(evaluate(agent, episodes, seed).mean())
        agent.history.add(agent.steps, EVALUATION, score)
        is_best = score >= self._best_score  # a tie goes to the later policy
        if is_best:
            self._best_score = score
            agent.save(self.folder / BEST)
        if self._events and self.histograms:
            self._events.add_weights(agent)
        self.report(agent, score, is_best)

    def _save(self, agent: Agent) -> None:
        """The checkpoint comes last, so a run that counts as finished has all its logs."""
        if self._events:
            self._events.add_history(agent)
        agent.history.to_csv(self.folder / LOG)
        agent.save(self.folder / LAST, replay=True)
        self._saved = time.monotonic()


def _score_of(checkpoint: Path) -> float:
    if not checkpoint.exists():
        return -math.inf
    rows = read_checkpoint(checkpoint)["state"]["history"].get(EVALUATION)
    return -math.inf if rows is None else float(rows[-1, 1])
