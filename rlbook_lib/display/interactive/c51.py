"""The interactive figure of C51's categorical projection."""

import torch
from matplotlib.figure import Figure

from rlbook_lib import equations
from rlbook_lib.display.interactive.figure import InteractiveFigure, static_picture
from rlbook_lib.display.style import COLOURS

PROBABILITIES = [0.1, 0.3, 0.05, 0.0, 0.1, 0.35, 0.1]
LIMIT, REWARD, GAMMA = 3, 0.75, 0.5


def categorical_projection() -> InteractiveFigure:
    """Build C51's target for any reward, discount factor and number of atoms."""
    return InteractiveFigure(
        title="The categorical projection",
        scripts=["c51"],
        data={"outline": PROBABILITIES, "limit": LIMIT, "reward": REWARD, "gamma": GAMMA},
        picture=static_picture(_draw, height=4.6),
        alt="Three bar charts. Bars on seven atoms are shrunk and shifted so that they lie "
        "between the atoms, and then each is split between its two neighbouring atoms.",
    )


def _draw(figure: Figure) -> None:
    atoms, p = torch.linspace(-LIMIT, LIMIT, len(PROBABILITIES)), torch.tensor([PROBABILITIES])
    moved = equations.shifted_atoms(
        torch.tensor([REWARD]), atoms, torch.tensor([False]), torch.tensor([GAMMA])
    )
    panels = figure.subplots(3, sharex=True, sharey=True)
    stacked = torch.zeros(len(atoms))
    for j in range(len(atoms)):
        parts = equations.project(moved[:, [j]], p[:, [j]], atoms)[0]
        style = {"width": 0.2, "color": [*COLOURS[:6], "grey"][j]}
        panels[0].bar(atoms[j].item(), p[0, j].item(), **style)
        panels[1].bar(moved[0, j].item(), p[0, j].item(), **style)
        panels[2].bar(atoms.numpy(), parts.numpy(), bottom=stacked.numpy(), **style)
        stacked = stacked + parts
    titles = ["the next state's distribution", "shrunk and shifted (5)", "projected (6)"]
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xticks=atoms.tolist(), ylim=(0, 0.45))
        axes.grid(axis="x", color="0.7")
    panels[1].set_ylabel("probability")
    panels[2].set_xlabel("return")
