"""The interactive figure of TRPO's trust region."""

import numpy as np
import torch
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture

ACTIONS, ADVANTAGES = [1.0, -0.5], [-1.0, 1.0]
SIGMA, DELTA = 0.5, 0.03


def trust_region() -> InteractiveFigure:
    """Follow one TRPO update of a Gaussian policy, for any KL limit and standard deviation."""
    return InteractiveFigure(
        title="The trust region",
        scripts=["trpo"],
        data={"actions": ACTIONS, "advantages": ADVANTAGES, "sigma": SIGMA, "delta": DELTA},
        picture=static_picture(_draw, height=3.6),
        alt="The trust region, and the ellipse that approximates it. The ordinary and the "
        "natural step both end on the ellipse, just outside the region, and the accepted step "
        "is a shorter one inside it.",
    )


def _kl(steps: torch.Tensor) -> torch.Tensor:
    """The exact KL divergence of each row of changes to (μ, log σ)."""
    old = torch.tensor([0, np.log(SIGMA)], dtype=steps.dtype).expand_as(steps)
    return equations.gaussian_kl(*old.split(1, dim=1), *(old + steps).split(1, dim=1))


def _draw(figure: Figure) -> None:
    z = torch.tensor(ACTIONS) / SIGMA
    g = (torch.stack([z / SIGMA, z**2 - 1]) * torch.tensor(ADVANTAGES)).mean(dim=1)
    fisher = torch.tensor([1 / SIGMA**2, 2])
    ordinary, natural = (
        equations.trust_region_step(x, fisher * x, DELTA) for x in (g, g / fisher)
    )
    fraction = equations.line_search(lambda c: _kl(c * natural[None]).item() <= DELTA, 0.8, 10)

    axes = figure.subplots()
    marks = torch.linspace(-0.21, 0.21, 121)
    steps = torch.cartesian_prod(marks, marks)
    exact, quadratic = (
        each.reshape(len(marks), -1).T.numpy() for each in (_kl(steps), steps**2 @ fisher / 2)
    )
    grid = marks.numpy(), marks.numpy()
    axes.contourf(*grid, exact, [-1, DELTA], colors="C2", alpha=0.25)
    axes.contour(*grid, quadratic, [DELTA], colors="black", linestyles="--", linewidths=1.2)
    axes.fill([], [], color="C2", alpha=0.25, label="KL ≤ δ")
    axes.plot([], [], "k--", linewidth=1.2, label="quadratic\napproximation")
    for colour, label, step in [("C0", "ordinary", ordinary), ("C1", "natural", natural)]:
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tuple(step.tolist()), (0, 0), arrowprops=arrow)
        axes.plot([], [], color=colour, label=label)
    axes.plot(*(fraction * natural).tolist(), "ko", markersize=5, label="accepted", zorder=4)
    axes.set(aspect=1, xlabel="change in μ", ylabel="change in log σ", xlim=(-0.17, 0.17))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.3)
