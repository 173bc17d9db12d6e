"""The interactive figure of the weights in generalised advantage estimation."""

import numpy as np
from matplotlib.figure import Figure

from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture

LAMBDA, GAMMA, STEPS = 0.9, 0.99, 30


def gae_weights() -> InteractiveFigure:
    """See how λ, γ and the length of the data weight the n-step estimates and the TD errors."""
    return InteractiveFigure(
        title="The weights of GAE",
        scripts=["gae"],
        data={"lambda": LAMBDA, "gamma": GAMMA, "steps": STEPS},
        picture=static_picture(_draw, height=4.2),
        alt="Two bar charts that decay exponentially: the weights of the n-step estimates, of "
        "which the last is raised, and the weights of the TD errors.",
    )


def _draw(figure: Figure) -> None:
    delays = np.arange(STEPS)
    on_estimates = np.where(delays < STEPS - 1, 1 - LAMBDA, 1) * LAMBDA**delays
    above, below = figure.subplots(2)
    above.bar(delays + 1, on_estimates, color="C0")
    above.set(title="weights of the n-step estimates (2)", ylabel="weight")
    above.set_xlabel("number of observed rewards, n")
    below.bar(delays, (GAMMA * LAMBDA) ** delays, color="C1")
    below.set(title="weights of the TD errors (3)", xlabel="delay, k", ylabel="weight")
