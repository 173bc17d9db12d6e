"""The interactive figure of maximisation bias."""

import numpy as np
import torch
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture

ACTIONS = 5
SHOWN = 1  # the trial that is drawn on its own


def maximization_bias() -> InteractiveFigure:
    """Compare the single and the double estimator, as the actions and their errors change."""
    return InteractiveFigure(
        title="Maximisation bias",
        scripts=["double_dqn"],
        data={"actions": ACTIONS, "firstTrial": SHOWN},
        picture=static_picture(_draw, height=4.8),
        alt="Two noisy estimates of each of five actions whose true values are 0. Over many "
        "trials, the single estimates of the maximum pile up near 1, and the double estimates "
        "are distributed evenly around 0.",
    )


def _draw(figure: Figure) -> None:
    first, second = np.random.default_rng(0).uniform(-1, 1, (2, 4000, ACTIONS))
    double = equations.double_q_value(torch.tensor(first), torch.tensor(second)).numpy()
    above, below = figure.subplots(2)

    actions = np.arange(1, ACTIONS + 1)
    selected = actions[first[SHOWN].argmax()]
    above.axvspan(selected - 0.5, selected + 0.5, color="C2", alpha=0.2, lw=0)
    above.hlines(0 * actions, actions - 0.2, actions + 0.2, "black", label="true value")
    above.plot(actions, first[SHOWN], "o", label="Q")
    above.plot(actions, second[SHOWN], "s", fillstyle="none", mew=2, label="Q′")
    above.set(title="one trial, with the selected action shaded", xlabel="action")
    above.set(xticks=actions, ylim=(-1.1, 1.1))

    below.axvline(0, color="black", label="true max")
    for colour, label, estimates in [("C0", "single", first.max(1)), ("C1", "double", double)]:
        below.hist(estimates, bins=30, range=(-1, 1), color=colour, alpha=0.5, label=label)
        below.axvline(estimates.mean(), color=colour, linestyle="--")
    below.set(title="4,000 trials, with their means dashed", xlabel="estimate of the maximum")
    for axes in (above, below):
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
