"""Reading the number in a typed answer. What is ambiguous is refused, and is not guessed."""

import re
from fractions import Fraction

from rlbook_lib.course.exams.problem import is_close

LONGEST_ANSWER = 2000  # characters
UNSIGNED = r"(?:[0-9]{1,20}(?:[.,][0-9]{1,20})?|[.,][0-9]{1,20})(?:[eE][+-]?[0-9]{1,2})?"
DECIMAL = rf"[+-]? ?{UNSIGNED}"
VALUE = re.compile(
    rf"(?P<minus>- ?(?=\\frac|\())?(?P<open>\( ?)?"
    rf"(?:(?P<top>{DECIMAL})(?: ?/ ?(?P<bottom>{DECIMAL}))?"
    rf"|\\frac ?(?:\{{ ?(?P<upper>{DECIMAL}) ?\}} ?\{{ ?(?P<lower>{DECIMAL}) ?\}}"
    rf"|(?P<short>[0-9]{{2}})))"
    rf"(?(open) ?\))(?P<percent> ?%)?"
)
REWRITES = [
    (r"[−–‐‑－]", "-"),
    (r"\\approx|\\simeq|[≈≃≅＝]|~=", "="),
    (r"\\[dt]frac", r"\\frac"),
    (r"\{,\}", ","),
    (r"\\%", "%"),
    (r"\$ ?- ", "-"),
    (r"\$|`|\\[][()]|\\left|\\right", ""),
    (r"\\[,;! ]|&nbsp;|[\u200b\ufeff]", " "),
    (r"<br ?/?>", "\n"),
    (r"\(?(?:to )?\b[0-9] ?(?:d\.? ?p\b\.?|decimal places)\)?", ""),
    (r"[^\S\n]+", " "),
    (r"\s*\n\s*=", " ="),
]
WRAPPED = re.compile(r"(?:\\(?:boxed|mathbf|textbf|mathrm|text) ?)?\{(.*)\}")
LEAD_IN = re.compile(
    r"^(?:(?:so|the|my|final|answer|it|is|about|approximately|approx|roughly)\b[ .:,]*)*~?",
    re.I,
)
# A bullet that may be a minus sign, a choice of answers, or an inequality.
AMBIGUOUS = re.compile(r"\A- |\b(?:or|not)\b|[<>!]=|[≠±]", re.I)
SECOND_STATEMENT = re.compile(rf"{DECIMAL}(?:[,;.] | and\b)")


def read_number(typed: str, is_probability: bool = False) -> Fraction | None:
    """The one value that the text gives, or None if a person must read it."""
    if len(typed) > LONGEST_ANSWER:
        return None
    for pattern, replacement in REWRITES:
        typed = re.sub(pattern, replacement, typed)
    lines = [line.strip() for line in typed.split("\n")]
    if any(AMBIGUOUS.search(line) for line in lines):
        return None
    values = []
    for line in filter(re.compile(r"\d").search, lines):
        *working, last = [_bare(segment) for segment in _bare(line).split("=")]
        value = _value(last, is_probability)
        if value is None or any(map(SECOND_STATEMENT.match, working)):
            return None
        earlier = (_value(segment, is_probability) for segment in working)
        values += [*(each for each in earlier if each is not None), value]
    if not values or not all(is_close(value, values[-1]) for value in values):
        return None
    return values[-1]


def _bare(text: str) -> str:
    """The text without emphasis, introductory words or a full stop."""
    while True:
        stripped = LEAD_IN.sub("", text.strip(" *_'").rstrip("."))
        if wrapped := WRAPPED.fullmatch(stripped):
            stripped = wrapped[1]
        if stripped == text or "~" in stripped:  # ~~0.3~~ has been struck out
            return text
        text = stripped


def _value(text: str, is_probability: bool) -> Fraction | None:
    found = VALUE.fullmatch(text)
    if not found or (found["percent"] and not is_probability):
        return None
    pair = found["short"] or (
        found["top"] or found["upper"],
        found["bottom"] or found["lower"] or "1",
    )
    top, bottom = (Fraction(each.replace(",", ".").replace(" ", "")) for each in pair)
    if bottom == 0:
        return None
    return top / bottom * (-1 if found["minus"] else 1) / (100 if found["percent"] else 1)
