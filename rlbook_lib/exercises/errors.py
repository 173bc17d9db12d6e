"""Describing an exception that a student's function raised."""

import dis
import linecache
import re
import sysconfig
from pathlib import Path
from types import TracebackType

from rlbook_lib.exercises.arrays import shorten

LIBRARY_FOLDERS = (str(Path(__file__).parent.parent), sysconfig.get_path("stdlib"), "<frozen")
# NumPy's and PyTorch's message when an array is used as one True or False.
AMBIGUOUS = re.compile(r"with more than one (element|value) is ambiguous")

IF = "`if` does not work elementwise. Use np.where or torch.where."
LOGIC = (
    "`and`, `or` and `not` do not work elementwise. Use &, | and ~, with brackets around each "
    "comparison."
)
CHAINED = "A chained comparison does not work elementwise. Write (a < x) & (x < b)."
BUILT_IN = (
    "Python's built-in `{name}` cannot compare whole arrays. To reduce along an axis, use "
    "x.{name}(axis=...) in NumPy or x.a{name}(dim=...) in PyTorch. To compare two arrays entry "
    "by entry, use np.{name}imum or torch.{name}imum."
)
LEFT_IN = "If this line is left over from the empty function, delete it."


def describe(error: BaseException) -> str:
    """The exception, the student's line that led to it, and advice if its cause is certain."""
    try:
        message = str(error)
    except Exception:
        message = ""
    lines = [shorten(f"It raised {type(error).__name__}: {message}".removesuffix(": "))]
    if (place := _last_student_frame(error.__traceback__)) is None:
        return lines[0]
    source = linecache.getline(place.tb_frame.f_code.co_filename, place.tb_lineno).strip()
    if source:
        lines.append(f"  at: {shorten(source, 200)}")
    if isinstance(error, NotImplementedError) and source.startswith("raise"):
        lines.append(LEFT_IN)
    if place.tb_next is None and AMBIGUOUS.search(message):
        lines += _elementwise_advice(place, source)
    return "\n".join(lines)


def _last_student_frame(entry: TracebackType | None) -> TracebackType | None:
    last = None
    while entry is not None:
        file = entry.tb_frame.f_code.co_filename
        if not file.startswith(LIBRARY_FOLDERS) and not re.search("(site|dist)-packages", file):
            last = entry
        entry = entry.tb_next
    return last


def _elementwise_advice(place: TracebackType, source: str) -> list[str]:
    """The failing instruction tells a call from a test, when one line contains both."""
    code = place.tb_frame.f_code
    before = [each for each in dis.get_instructions(code) if each.offset <= place.tb_lasti]
    if "CALL" in before[-1].opname:
        name = _called_name(before)
        return [BUILT_IN.format(name=name)] if name in ("max", "min") else []
    words = re.sub(r"#.*|\bis not\b|\bnot in\b", "", source)
    if re.search(r"[<>]=?[^<>()&|,:]+[<>]", re.sub(r"\b(and|or|if|else)\b", ",", words)):
        return [CHAINED]
    patterns = {IF: r"\b(el)?if\b", LOGIC: r"\b(and|or|not)\b"}
    return [advice for advice, pattern in patterns.items() if re.search(pattern, words)]


def _called_name(instructions: list[dis.Instruction]) -> str | None:
    """The global name that the last instruction calls, if it calls one."""

    def start(instruction: dis.Instruction) -> tuple[int, int] | None:
        positions = getattr(instruction, "positions", None)  # Python 3.10 has none
        return positions and (positions.lineno, positions.col_offset)

    call = instructions[-1]
    for each in reversed(instructions):
        if each.opname == "LOAD_GLOBAL" and start(each) == start(call):
            return each.argval
    return None
