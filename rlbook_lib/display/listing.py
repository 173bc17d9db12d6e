"""Listings of the library's source code, for the chapters."""

import inspect
import textwrap
from typing import Any

from rlbook_lib._output import show


def show_source(*objects: Any) -> None:
    """Show the source of these functions, methods or classes, read from the running code."""
    source = "\n\n".join(map(_source, objects)).rstrip()
    show(source, mime_type="text/markdown", rich=f"````python\n{source}\n````")


def _source(obj: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(getattr(obj, "fget", obj)))
    except (TypeError, OSError) as error:
        raise TypeError(
            f"There is no source to show for {obj!r}. Give the function or class itself, as "
            "in rl.show_source(rl.equations.td_target)."
        ) from error
