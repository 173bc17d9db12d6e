"""Finding or adding the gradebook's column for an assignment, and reading its maximum."""

import re
import unicodedata
from dataclasses import dataclass

from rlbook_lib._messages import suggest
from rlbook_lib.course.gradebooks.people import ClassList
from rlbook_lib.course.gradebooks.spelling import folded, key
from rlbook_lib.course.gradebooks.tables import as_text, parse_number

AMOUNT = r"\d(?:[\d.,]*\d)?"
DECORATED_HEADERS = [
    # Blackboard, Brightspace, Canvas, and Moodle's gradebook.
    rf"(?P<title>.*?) *\[[^\[:]*:\D*(?P<most>{AMOUNT})(?P<form>[^\]]*)\] *(\|\d+)?",
    r"(?P<title>.*?) (?P<form>Points Grade|Text Grade|(Scheme|Grade) Symbol|Weighted Grade)"
    rf"( *<(.*MaxPoints: *(?P<most>{AMOUNT}))?.*>)?",
    r"(?P<title>.*) (\(\d+\)|\|\d+)",
    r"[^:]+: *(?P<title>.*) \((?P<form>[^()]+)\)",
    r"(?P<title>.*) \((?P<form>Real|Percentage|Letter)\)",
]
NOT_POINTS = re.compile("letter|text|percent|prozent|complete|symbol|weighted|feedback", re.I)
LETTER_GRADE = re.compile(r"[A-F][+−-]?|pass|fail|(in)?complete", re.I)
NO_MARK = re.compile(r"[-–—]?|needs (grading|marking).*|in progress.*", re.I)
EXEMPT = re.compile(r"ex|excused|exempt|n/a", re.I)
END_OF_LINE = "endoflineindicator"


@dataclass(frozen=True)
class Column:
    place: int
    maximum: float | None = None


@dataclass(frozen=True)
class _Header:
    title: str
    maximum: float | None = None
    holds_points: bool = True


def choose_column(students: ClassList, wanted: str | None, assignment: str) -> Column:
    """Without `wanted`, take the column named as the assignment, or else add it."""
    header, sheet = students.table.header, students.worksheet
    places = _places(header, wanted or assignment)
    if sheet and not wanted:
        if sheet.grade is None:
            raise ValueError(
                "The roster is a Moodle worksheet, but its column of grades was not found. "
                f"Name it with --column. Its columns are: {', '.join(header)}."
            )
        places = [sheet.grade]
    if len(places) > 1:
        raise ValueError(
            f"The roster has no one column {wanted or assignment!r}: it could be "
            f"{' or '.join(repr(header[n]) for n in places)}. Give --column the whole name of "
            "one, and rename it first if they are the same."
        )
    if places:
        _require_points(students, places[0])
        return Column(places[0], _maximum(students, places[0]))
    if wanted:
        raise ValueError(f"The roster has no one column {wanted!r}. {suggest(wanted, header)}")
    return _add(students, assignment)


def _read_header(text: str) -> _Header:
    for pattern in DECORATED_HEADERS:
        if found := re.fullmatch(pattern, unicodedata.normalize("NFKC", text).strip(), re.I):
            parts = found.groupdict()
            most = parts.get("most") or ""
            if "Total Pts" in text:  # in English, Blackboard writes a thousand as 1,000
                most = re.sub(r",(?=\d{3}\b)", "", most)
            holds_points = not NOT_POINTS.search(parts.get("form") or "")
            return _Header(found["title"], parse_number(most), holds_points)
    return _Header(text)


def _places(header: list[str], wanted: str) -> list[int]:
    """The columns that fit best: by their whole name, or else by their title."""
    parsed = list(enumerate(map(_read_header, header)))
    titled = [(n, each) for n, each in parsed if key(wanted) and key(each.title) == key(wanted)]
    return (
        [n for n, name in enumerate(header) if folded(name) == folded(wanted)]
        or [n for n, name in enumerate(header) if key(wanted) and key(name) == key(wanted)]
        or [n for n, each in titled if each.holds_points]
        or [n for n, _ in titled]
    )


def _require_points(students: ClassList, place: int) -> None:
    name, sheet = students.table.header[place], students.worksheet
    header, points = _read_header(name), students.points_row
    cells = [students.table.rows[person.row][place].strip() for person in students.people]
    marks = [cell for cell in cells if not (NO_MARK.fullmatch(cell) or EXEMPT.fullmatch(cell))]
    texts = [cell for cell in marks if parse_number(cell) is None]
    only_text = texts == marks and header.maximum is None
    if students.kinds[place]:
        cause = "says who the students are"
    elif sheet and sheet.has_scale(place):
        cause = "is graded on a Moodle scale"
    elif sheet and sheet.has_faulty_maximum:
        cause = "has a maximum grade that is not one number for everyone"
    elif not header.holds_points:
        cause = "does not hold points"
    elif points and points[place].strip() and parse_number(points[place]) is None:
        cause = f"has {points[place].strip()!r} as its points possible"
    elif texts and (only_text or any(map(LETTER_GRADE.fullmatch, texts))):
        cause = f"holds letters or text, such as {texts[0]!r}"
    else:
        return
    raise ValueError(
        f"The roster's column {name!r} {cause}, so it cannot take a number of points. Grade "
        "the assignment in points and export it again, or name another column with --column."
    )


def _maximum(students: ClassList, place: int) -> float | None:
    if students.worksheet:
        return students.worksheet.maximum(place)
    if points := students.points_row:
        return parse_number(points[place])
    return _read_header(students.table.header[place]).maximum


def _add(students: ClassList, assignment: str) -> Column:
    table, title = students.table, as_text(assignment)
    keys = [key(name) for name in table.header]
    place = len(keys)
    if END_OF_LINE in keys:  # Brightspace imports only such a header, and only before this one
        place, title = keys.index(END_OF_LINE), f"{title} Points Grade"
    table.header.insert(place, title)
    students.kinds.insert(place, "")
    for row in table.rows:
        row.insert(place, "")
    return Column(place)
