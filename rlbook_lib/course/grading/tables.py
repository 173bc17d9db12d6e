"""Reading and writing CSV files that pass through a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, unless ' stands before it."""
    cell = plain(cell)
    is_formula = re.match(r"\s*[=+@-]", cell) and not re.fullmatch(r"-|[+-][\d.,]+", cell)
    return f"'{cell}" if is_formula else cell


def number(value: float) -> str:
    return f"{round(value, 2):g}"


def read_table(path: Path) -> tuple[list[list[str]], str]:
    """The rows, all as wide as the widest, and the delimiter."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV file ({error}). Save it as one.") from None
    if not (rows := [row for row in lines if any(cell.strip() for cell in row)]):
        raise ValueError(f"{path} is empty. It needs a row of column names, at least.")
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows], delimiter


def write_table(
    path: Path, rows: Iterable[list[str]], delimiter: str = ",", encoding: str = "utf-8"
) -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(as_text, row) for row in rows)
    with write_atomically(path) as file:
        file.write(text.getvalue().encode(encoding))
