"""Learning curves, of one run or of many."""

from collections.abc import Sequence
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlbook_lib.core.history import EPISODE_SERIES, History
from rlbook_lib.display.style import COLOURS, DASHES, STYLE, WIDTH, new_figure
from rlbook_lib.experiments.runs import Runs

LABELS = {
    "return": "episode return",
    "length": "episode length",
    "eval_return": "greedy return",
    "epsilon": "ε",
    "clip_fraction": "clip fraction",
    "edge_mass": "mass on the edge atoms",
    "explained_variance": "explained variance",
    "kl": "KL of an update",
    "ortho_loss": "orthonormality loss",
    "policy_loss": "policy loss",
    "posterior_variance": "posterior variance",
    "weight_kl": "KL from the prior",
    "step_share": "step fraction",
    "value_loss": "value loss",
    "value_mean": "mean value",
    "q_max": "max Q",
    "q_mean": "mean Q",
    "td_error": "|TD error|",
}
MAX_SMOOTHING_WINDOW = 20  # in episodes
MAX_POINTS = 2_000


def panel_names(names: Sequence[str]) -> Sequence[str]:
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            "Pass each name as a separate argument, not in a list: ('return', 'loss')."
        )
    return names or ("return",)


def plot_history(history: History, names: Sequence[str]) -> Figure:
    for name in names:
        history[name]  # raise on an unknown name before a figure is opened
    figure = new_figure()
    with mpl.rc_context(STYLE):
        draw_history(figure, history, names)
    return figure


def draw_history(figure: Figure, history: History, names: Sequence[str]) -> list[Axes]:
    """Draw one panel for each series. A series with no values yet gets an empty panel."""
    panels = _panels(figure, names)
    for axes, name in zip(panels, names, strict=True):
        if name not in history:
            continue
        steps, values = history[name]
        if name in EPISODE_SERIES:
            subsample = slice(None, None, len(steps) // MAX_POINTS + 1)
            axes.plot(
                steps[subsample], values[subsample], ".", ms=3, alpha=0.35, label="episode"
            )
            # A short run gets a shorter window, so that its trend is not smoothed away.
            window = min(MAX_SMOOTHING_WINDOW, max(len(steps) // 5, 1))
            # Several episodes may end at the same step. Plot the average after the last one.
            last_at_step = np.diff(steps, append=np.inf) > 0
            means = _moving_average(values, window)[last_at_step]
            axes.plot(steps[last_at_step], means, label=f"mean of the last {window}")
            axes.legend(loc="lower left", bbox_to_anchor=(0, 0.97), ncols=2, markerscale=3)
        else:
            axes.plot(steps, values)
    return panels


def plot_runs(runs: Runs, metrics: Sequence[str], log: bool) -> Figure:
    curves = {(name, m): runs.curve(name, m) for name in runs.names for m in metrics}
    figure = new_figure()
    with mpl.rc_context(STYLE):
        panels = _panels(figure, metrics)
        for axes, metric in zip(panels, metrics, strict=True):
            for name, colour, dashes in zip(runs.names, cycle(COLOURS), cycle(DASHES)):
                steps, iqm, low, high = curves[name, metric]
                axes.plot(steps, iqm, color=colour, linestyle=dashes, label=name)
                axes.fill_between(steps, low, high, color=colour, alpha=0.18, linewidth=0)
            if log:
                axes.set_yscale("log")
        figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=2)
        figure.set_figheight(figure.get_figheight() + 0.12 * len(runs.names))
    return figure


def _panels(figure: Figure, names: Sequence[str]) -> list[Axes]:
    """Stack the panels vertically, because side by side they would be too small on a phone."""
    figure.set_size_inches(WIDTH, 1.5 + 1.6 * len(names))
    panels = list(figure.subplots(len(names), sharex=True, squeeze=False)[:, 0])
    for axes, name in zip(panels, names, strict=True):
        axes.set_ylabel(LABELS.get(name, name))
    panels[-1].set_xlabel("environment steps")
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    panels[-1].locator_params(axis="x", nbins=6)
    figure.align_ylabels()
    return panels


def _moving_average(values: np.ndarray, window: int) -> np.ndarray:
    totals = np.concatenate([[0], values.cumsum()])
    ends = np.arange(1, len(totals))
    starts = np.maximum(ends - window, 0)
    return (totals[ends] - totals[starts]) / (ends - starts)
