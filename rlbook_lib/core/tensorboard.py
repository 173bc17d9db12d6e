"""Copying a run's history into TensorBoard's event files."""

from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from rlbook_lib.core.agent import Agent

INSTALL = 'In a clone, run `pip install ".[tensorboard]"`; or `pip install tensorboard`.'


def is_installed() -> bool:
    return find_spec("tensorboard") is not None


class Events:
    """Whatever an earlier writer put after `steps` is hidden, since the run is redoing it."""

    def __init__(self, folder: Path, steps: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._writer = SummaryWriter(str(folder), purge_step=steps + 1)
        self._written_to = steps

    def add_history(self, agent: "Agent") -> None:
        for name, rows in agent.history._rows.items():
            new = list(takewhile(lambda row: row[0] > self._written_to, reversed(rows)))
            for step, total, count in reversed(new):
                self._writer.add_scalar(name, total / count, int(step))
        self._written_to = agent.steps
        self._writer.flush()

    def add_weights(self, agent: "Agent") -> None:
        for model, state in agent._policy_state().items():
            arrays = state.items() if isinstance(state, dict) else [("table", state)]
            for name, array in arrays:
                is_weight = not model.startswith("target") and "normalizer" not in model
                if is_weight and np.prod(getattr(array, "shape", ())) > 1:
                    self._writer.add_histogram(f"{model}/{name}", array, agent.steps)

    def close(self) -> None:
        self._writer.close()
