"""An interactive figure as one piece of HTML, which holds everything that it needs."""

import hashlib
import html
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from rlbook_lib._files import PathLike, write_atomically
from rlbook_lib.display.style import STYLE, WIDTH, as_output

SHARED_SCRIPTS = ("runtime", "shapes")


@dataclass(frozen=True, repr=False)
class InteractiveFigure:
    """Runs in a notebook when it is a cell's last value. Elsewhere, `save` it as a web page."""

    title: str
    scripts: Sequence[str]  # the last of these defines `build(ui, data)`
    data: Mapping[str, Any]
    picture: str  # the static picture, as a PNG in base64
    alt: str

    def save(self, path: PathLike) -> None:
        """Write the figure as a web page, which works with no server and no network."""
        if Path(path).suffix.lower() != ".html":
            raise ValueError(f"A figure is saved as a web page, so {path} must end in .html.")
        page = (
            '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<meta name="color-scheme" content="light dark">\n'
            f"<title>{html.escape(self.title)}</title>\n{self._repr_html_()}\n</html>\n"
        )
        with write_atomically(path) as file:
            file.write(page.encode())

    def __repr__(self) -> str:
        return f"InteractiveFigure({self.title!r})"

    def _repr_html_(self) -> str:
        source = "\n".join(_read(f"{name}.js") for name in (*SHARED_SCRIPTS, *self.scripts))
        arguments = f"{json.dumps(self.title)}, {json.dumps(self.data, allow_nan=False)}"
        # The script finds its element by this key, so equal figures may share one.
        key = hashlib.sha256((source + arguments).encode()).hexdigest()[:16]
        return (
            f'<div class="rlbook-interactive" data-key="{key}">\n'
            f"<style>\n{_read('style.css')}</style>\n"
            f'<img class="rlbook-fallback" alt="{html.escape(self.alt)}" '
            f'width="{round(100 * WIDTH)}" src="data:image/png;base64,{self.picture}">\n'
            f'<script>\n(() => {{\n"use strict";\n{source}\n'
            f'start("{key}", {arguments});\n}})();\n</script>\n</div>'
        )


def static_picture(draw: Callable[[Figure], None], height: float) -> str:
    """What `draw` puts on a figure in the book's style, as a PNG in base64."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(WIDTH, height))  # not pyplot's, which a notebook would show
        draw(figure)
    return as_output(figure)[0]["image/png"]


def _read(name: str) -> str:
    return files("rlbook_lib.display.interactive").joinpath(name).read_text("utf-8")
