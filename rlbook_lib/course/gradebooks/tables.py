"""Reading and writing CSV files that pass through a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from charset_normalizer import from_bytes

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain

DELIMITERS = ",;\t"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.I)
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.I)
THOUSANDS = re.compile(r"[+-]?\d{1,3}([,.'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
LONGEST_CELL = 50_000_000  # Moodle puts a student's online text, with its images, in one cell


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, unless ' stands before it."""
    cell = plain(cell)
    is_formula = re.match(r"\s*[=+@-]", cell) and not re.fullmatch(r"-|[+-][\d.,]+", cell)
    return f"'{cell}" if is_formula else cell


def number(value: float) -> str:
    """A mark to two decimal places, without an exponent or trailing zeros."""
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def parse_number(cell: str) -> float | None:
    """The finite number in a cell, or None. A single comma or point is the decimal mark."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if not DECIMAL.fullmatch(text):
        if not (grouped := THOUSANDS.fullmatch(text)):
            return None
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


@dataclass
class Table:
    """A CSV file's cells, and the form in which to write them back. Blank rows are dropped."""

    header: list[str]
    rows: list[list[str]]
    delimiter: str = ","
    titles: list[list[str]] = field(default_factory=list)  # the rows above the header
    separator_line: str = ""
    newline: str = "\r\n"
    encoding: str = "utf-8"

    def write(self, path: Path) -> None:
        """Write every cell exactly as it is, since a course site reads them all back."""
        text = io.StringIO()
        text.write(self.separator_line)
        for row in [*self.titles, self.header, *self.rows]:
            # Python quotes a line break in a cell only if it is part of the line terminator.
            line = io.StringIO()
            csv.writer(line, delimiter=self.delimiter).writerow(row)
            text.write(line.getvalue().removesuffix("\r\n") + self.newline)
        with write_atomically(path) as file:
            file.write(text.getvalue().encode(self.encoding))


def write_table(path: Path, rows: Iterable[list[str]], encoding: str = "utf-8") -> None:
    """Write a new file of our own, in which no cell can run as a formula."""
    header, *rest = ([as_text(cell) for cell in row] for row in rows)
    Table(header, rest, encoding=encoding).write(path)


def read_table(path: Path, is_header: Callable[[list[str]], bool] | None = None) -> Table:
    """The header is the first row that `is_header` accepts, or else with several cells."""
    text, encoding = _decode(path)
    stated = SEPARATOR_LINE.match(text)
    body = text[stated.end() :] if stated else text
    readings = [_Reading(body, d, is_header) for d in (stated[1] if stated else DELIMITERS)]
    best = max(readings, key=_Reading.plausibility)
    if best.fault:
        line, cause = best.fault
        raise ValueError(f"Line {line + bool(stated)} of {path} {cause}")
    if not (best.header and body.strip(DELIMITERS + " \r\n")):
        raise ValueError(f"{path} is empty. It needs a row of column names, at least.")
    width = len(best.header)
    rows = [(row + [""] * width)[:width] for row in best.rows]
    newline = "\n" if "\n" in text and "\r\n" not in text else "\r\n"
    separator_line = stated[0] if stated else ""
    return Table(
        best.header, rows, best.delimiter, best.titles, separator_line, newline, encoding
    )


def _decode(path: Path) -> tuple[str, str]:
    """The file's text, and the encoding in which to write it back."""
    data = path.read_bytes()
    if data.startswith(WORKBOOK_SIGNATURES):
        raise ValueError(f'{path} is a workbook, not a CSV file. Save it as "CSV UTF-8".')
    # A few names are too little text for statistics. With a sample of one character, the
    # first of these encodings that decodes the whole file is taken.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100.0,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(f'{path} is not text that can be read. Save it as "CSV UTF-8".')
    # Blackboard takes back its own UTF-16. Excel needs a byte-order mark to see UTF-8.
    unmarked = "utf-8-sig" if match.bom or match.encoding == "cp1252" else "utf-8"
    return str(match), "utf-16" if match.encoding == "utf_16" else unmarked


class _Reading:
    """The text split at one delimiter. `fault` is a line's number and what is wrong with it."""

    def __init__(
        self, text: str, delimiter: str, is_header: Callable[[list[str]], bool] | None
    ) -> None:
        self.delimiter = delimiter
        self.fault: tuple[int, str] | None = None
        lines = self._split(text)
        rows = [row for _, row in lines]
        accepted = [n for n, row in enumerate(rows) if is_header and is_header(row)]
        wide = [n for n, row in enumerate(rows) if _filled(row) > 1]
        start = (accepted or wide or [0])[0]
        self._accepted = bool(accepted)
        self.titles, self.rows = rows[:start], rows[start + 1 :]
        self.header = rows[start] if rows else []
        for line, row in lines[start + 1 :]:
            if _filled(row[len(self.header) :]) and not self.fault:
                cause = (
                    f"has {len(row)} cells, but the header has {len(self.header)}. Put double "
                    f"quotes around any cell that holds {delimiter!r}."
                )
                self.fault = line, cause

    def plausibility(self) -> tuple[bool, int, int, bool]:
        """The right delimiter gives a header, and many rows that are as wide as it."""
        width = len(self.header)
        alike = sum(1 < width == len(row) for row in [self.header, *self.rows])
        return self._accepted, alike, _filled(self.header), not self.fault

    def _split(self, text: str) -> list[tuple[int, list[str]]]:
        csv.field_size_limit(LONGEST_CELL)
        source = io.StringIO(text, newline="")
        reader = csv.reader(source, delimiter=self.delimiter, strict=True)
        lines, line = [], 1
        try:
            for row in reader:
                if _filled(row):
                    lines.append((line, row))
                line = reader.line_num + 1
        except csv.Error as error:
            self.fault = line, f"is not valid CSV ({error}). Check its double quotes."
        return lines


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
