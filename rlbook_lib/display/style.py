"""The matplotlib style that all of the book's figures use."""

import base64
import io
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib import pyplot
from matplotlib.figure import Figure

from rlbook_lib._output import in_notebook

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
DASHES = ["-", "--", "-.", ":"]

# Narrow, with large type, so that the text is legible on a phone. Opaque white, so that the
# figure reads on a dark page too.
WIDTH = 5.4
STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 12,
    "figure.constrained_layout.use": True,
    "figure.dpi": 100,
    "figure.facecolor": "white",
    "figure.figsize": (WIDTH, 3.2),
    "font.size": 11.5,
    "grid.color": "#e6e6e6",
    "image.cmap": "viridis",
    "legend.fontsize": 11,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
}


def use_style() -> None:
    """Apply the book's style to your own matplotlib figures. The library's already use it."""
    mpl.rcParams.update(STYLE)
    if in_notebook():
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        set_matplotlib_formats("retina")


class ShownOnce(Figure):
    """A figure that a notebook shows once, whether or not it is the cell's last value."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        data, metadata = as_output(self)
        display(data, metadata=metadata, raw=True)
        pyplot.close(self)


def new_figure(width: float = WIDTH, height: float = 3.2) -> Figure:
    """Create a figure that a notebook displays once.

    Call this outside `rc_context`. A notebook's first figure sets up the inline backend, and
    leaving the context would undo that setup.
    """
    options: dict[str, Any] = {"layout": "constrained", "facecolor": "white", "dpi": 100}
    return pyplot.figure(FigureClass=ShownOnce, figsize=(width, height), **options)


def as_output(figure: Figure, scale: int = 2) -> tuple[dict[str, Any], dict[str, Any]]:
    """A notebook output's data and metadata: a PNG with `scale` pixels per screen pixel."""
    png = io.BytesIO()
    with mpl.rc_context(STYLE):
        figure.savefig(png, format="png", dpi=100 * scale)
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    encoded = base64.b64encode(png.getvalue()).decode()
    data = {"image/png": encoded, "text/plain": repr(figure)}
    return data, {"image/png": {"width": width, "height": height}}
