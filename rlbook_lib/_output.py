"""Rich output in a notebook, with a plain-text fallback everywhere else."""

import sys


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")  # look it up, so that a script never imports it
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show(plain: str, *, mime_type: str, rich: str) -> None:
    if in_notebook():
        from IPython.display import display

        display({"text/plain": plain, mime_type: rich}, raw=True)
    else:
        show_text(plain)


def show_text(text: str) -> None:
    """Print `text`, replacing any characters that the output stream cannot encode.

    Redirected output on Windows, for example, cannot encode ✓ or γ.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))
