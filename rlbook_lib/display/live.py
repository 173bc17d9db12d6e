"""A learning curve that is redrawn while the agent trains."""

import warnings
from time import perf_counter
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from rlbook_lib._messages import suggest
from rlbook_lib._output import in_notebook
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.callbacks import Callback
from rlbook_lib.display.curves import draw_history, panel_names
from rlbook_lib.display.style import STYLE, as_output

WAIT_PER_DRAW_TIME = 12  # the wait between draws, as a multiple of the last draw's duration
SHORTEST_WAIT = 0.5  # seconds
# The wait is also at least this fraction of the elapsed time, so that a run that lasts a day is
# drawn only a few hundred times.
WAIT_GROWTH = 0.02


class LivePlot(Callback):
    """Redraws one figure in a notebook, with a panel for each named series of the history.

    After each draw it waits at least twelve times as long as the draw took, so that plotting
    takes a small fraction of the training time on any machine. The final figure is kept in
    `figure`. Outside a notebook, only that figure is drawn.
    """

    def __init__(self, *names: str) -> None:
        self.names = panel_names(names)
        self.figure: Figure | None = None

    def on_start(self, agent: Agent, last_step: int) -> None:
        self._last_step = last_step
        self._handle: Any = None
        self._started = perf_counter()
        self._next_draw = self._started + SHORTEST_WAIT if in_notebook() else float("inf")

    def on_step(self, agent: Agent) -> None:
        began = perf_counter()
        if began >= self._next_draw:
            self._draw(agent, scale=1)
            now = perf_counter()
            waits = WAIT_PER_DRAW_TIME * (now - began), WAIT_GROWTH * (now - self._started)
            self._next_draw = now + max(SHORTEST_WAIT, *waits)

    def on_end(self, agent: Agent) -> None:
        self._draw(agent, scale=2)
        for name in self.names:
            if name not in agent.history:
                advice = suggest(name, agent.history.names)
                warnings.warn(f"Nothing named {name!r} was logged. {advice}", stacklevel=2)

    def _draw(self, agent: Agent, scale: int) -> None:
        with mpl.rc_context(STYLE):
            self.figure = Figure()
            panels = draw_history(self.figure, agent.history, self.names)
            panels[-1].set_xlim(0, max(self._last_step, 1))
        if in_notebook():
            from IPython.display import display

            data, metadata = as_output(self.figure, scale)
            if self._handle is None:
                self._handle = display(data, metadata=metadata, raw=True, display_id=True)
            else:
                self._handle.update(data, metadata=metadata, raw=True)
