"""Finding the notebook from which `rl.preview` was called."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from rlbook_lib._files import PathLike
from rlbook_lib.course.cells import Cell, Document, Unreadable, read_document


def this_notebook(name: str, file: PathLike | None) -> tuple[Document, str]:
    """Return the notebook, and where it was read from, in words."""
    if file is None and (live := _from_colab()):
        return read_document(live, ".ipynb"), "the notebook as it stands in Colab"
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    variables = shell.user_ns if shell else {}
    if path := Path(file) if file else _saved_file(name, variables):
        minutes = (time.time() - path.stat().st_mtime) / 60
        origin = f"{path.name}, as saved {minutes:.0f} minutes ago"
        return read_document(path.read_bytes(), path.name), origin
    code = list(variables.get("_ih", []))
    origin = (
        "the cells that have been run, because the saved file was not found. To see the "
        'written answers too, add file="its name.ipynb" to this call'
    )
    return Document([Cell(source, is_code=True) for source in code], code), origin


def _saved_file(name: str, variables: dict[str, Any]) -> Path | None:
    """The notebook that holds the cells which were run most recently, or else the newest.

    The name that Jupyter gives a kernel is not enough, because it stays the same after Rename
    and Save As, and the file of that name may then be an old copy.
    """
    hints = [variables.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    named = [Path(hint) for hint in hints if hint]
    named += [*(Path(path.name) for path in named), Path(f"{name}.ipynb")]
    nearby = [
        file for folder in {path.parent for path in named} for file in folder.glob("*.ipynb")
    ]
    history = [source.strip() for source in reversed(variables.get("_ih", []))]
    # The cell that calls the preview may have been edited since the file was saved.
    history = [source for source in history if "preview(" not in source]
    ranks = {}
    for path in dict.fromkeys([*named, *nearby]):
        try:
            cells = {cell.strip() for cell in read_document(path.read_bytes(), path.name).code}
        except (OSError, Unreadable):
            continue
        if path in named or any("preview(" in cell and f'"{name}"' in cell for cell in cells):
            ranks[path] = (
                [source in cells for source in history if source],
                path.stat().st_mtime,
            )
    return max(ranks, key=ranks.__getitem__, default=None)


def _from_colab() -> bytes | None:
    """Colab keeps no file, and hands over the notebook only through this private call."""
    try:
        reply = sys.modules["google.colab._message"].blocking_request(
            "get_ipynb", timeout_sec=60
        )
        return json.dumps(reply["ipynb"]).encode()
    except Exception:
        return None
