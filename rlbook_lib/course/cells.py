"""Reading a submission's bytes as cells, whether it is a notebook or a script."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# How Colab, and then nbconvert and Jupytext, write a text cell in a script.
SCRIPT_PROSE = re.compile(r'^r?"""(.*?)"""$|((?:^#[^\n]*\n)+)', re.M | re.S)
SCRIPT_MARKERS = re.compile(r"^# ?(%%.*|In\[[ \d]*\]:)$", re.M)
SCRIPT_CELL_START = re.compile(r"^# ?(?:%%(?: .*)?|In\[[ \d]*\]:)$", re.M)
# Colab's strings are not raw, so LaTeX such as \xi in them would be a syntax error.
SCRIPT_PROSE_START = re.compile(r'(?<=\n\n)"""|(?<=-\*-\n)"""|\A"""')


class Unreadable(Exception):
    """A submission that cannot be marked. The message is the cause, for its row."""


@dataclass(frozen=True)
class Cell:
    source: str
    is_code: bool
    printed: str = ""
    images: tuple[str, ...] = ()  # in base 64


@dataclass(frozen=True)
class Document:
    cells: list[Cell]
    code: list[str]  # the source of each code cell, or of each marked part of a script
    is_script: bool = False


def read_document(data: bytes, name: str) -> Document:
    text = _newlines(data.decode(json.detect_encoding(data), errors="replace"))
    if not text.strip():
        raise Unreadable("the file is empty")
    if name.lower().endswith(".py") and not text.lstrip().startswith("{"):
        code = SCRIPT_CELL_START.split(SCRIPT_PROSE_START.sub('r"""', text))
        return Document(list(_script_cells(text)), code, is_script=True)
    try:
        cells = [_cell(cell) for cell in json.loads(text, strict=False)["cells"]]
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"it is not a whole notebook (bad JSON at line {error.lineno}); download it "
            "again as .ipynb"
        ) from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise Unreadable("it is JSON, but not a notebook with a list of cells") from None
    return Document(cells, [cell.source for cell in cells if cell.is_code])


def _newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(lines: Any) -> str:
    text = _newlines("".join(lines or "")).removeprefix("\ufeff")
    return text.encode(errors="replace").decode()  # JSON allows half of a surrogate pair


def _cell(cell: dict[str, Any]) -> Cell:
    source, is_code = _text(cell.get("source")), cell.get("cell_type") == "code"
    try:
        outputs = cell.get("outputs") or []
        bundles = [output.get("data", {}) for output in outputs]
        bundles += (cell.get("attachments") or {}).values()
        images = [
            _text(b[kind]) for b in bundles for kind in ("image/png", "image/jpeg") if kind in b
        ]
        drawings = [b for b in bundles if "image/svg+xml" in b and "image/png" not in b]
        images += [""] * len(drawings)  # not shown, since one may hold a script, but mentioned
        printed = "\n".join(filter(None, map(_printed, outputs)))
    except (TypeError, AttributeError):  # damaged outputs must not cost the code its marks
        return Cell(source, is_code)
    return Cell(source, is_code, printed, tuple(images))


def _printed(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    if "ename" in output:
        return _text(f"{output['ename']}: {output.get('evalue')}")
    if output.get("name") == "stderr" or "image/png" in data:
        return ""
    text = _text(output.get("text") or data.get("text/plain"))
    if text.startswith("<IPython.core.display."):  # which says nothing of what was displayed
        kinds = ("text/markdown", "text/latex", "text/html")
        text = next((_text(data[kind]) for kind in kinds if kind in data), text)
    return text.rstrip()


def _script_cells(text: str) -> Iterator[Cell]:
    first, *rest = SCRIPT_PROSE.split(SCRIPT_MARKERS.sub("", text) + "\n")
    yield Cell(first.strip("\n"), is_code=True)
    for quoted, commented, code in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield Cell(quoted or re.sub(r"^# ?", "", commented or "", flags=re.M), is_code=False)
        yield Cell(code.strip("\n"), is_code=True)
