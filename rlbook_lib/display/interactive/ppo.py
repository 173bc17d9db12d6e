"""The interactive figure of PPO's clipped surrogate objective."""

import torch
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture

EPSILON = 0.2


def ppo_clip() -> InteractiveFigure:
    """Move one sample's probability ratio, and see where the clip removes its gradient."""
    return InteractiveFigure(
        title="PPO's clipped surrogate objective",
        scripts=["ppo"],
        data={"clipRange": EPSILON},
        picture=static_picture(_draw, height=3.2),
        alt="The clipped objective against the probability ratio. For a positive advantage it "
        "is flat above 1.2, and for a negative advantage it is flat below 0.8.",
    )


def _draw(figure: Figure) -> None:
    ratios = torch.tensor([0.4, 1 - EPSILON, 1 + EPSILON, 1.6])
    panels = figure.subplots(1, 2)
    for axes, sign in zip(panels, (1.0, -1.0), strict=True):
        terms = [
            equations.clipped_surrogate(r.log(), 0 * r, torch.tensor(sign), EPSILON).item()
            for r in ratios
        ]
        axes.axvspan(1 - EPSILON, 1 + EPSILON, color="C2", alpha=0.12)
        axes.plot(ratios.numpy(), terms, linewidth=2.5, label="clipped objective")
        axes.plot(ratios.numpy(), sign * ratios.numpy(), "--", label="unclipped")
        axes.plot(1, sign, "ko", label="old policy")
        axes.set(title=f"advantage {sign:+.0f}".replace("-", "−"), xlabel="probability ratio")
    panels[0].set_ylabel("the sample's term")
    figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=3)
