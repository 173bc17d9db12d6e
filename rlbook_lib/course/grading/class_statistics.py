"""How the class did on each exercise, and the mistakes that it made most often."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean

from rlbook_lib.course.gradebooks.tables import number
from rlbook_lib.course.grading.rows import Row
from rlbook_lib.course.grading.scheme import Item, Scheme

MISTAKES_SHOWN = 3


def statistics_table(scheme: Scheme, rows: Sequence[Row]) -> list[list[str]]:
    """`rows` has one row for each readable submission, so that a group counts once."""
    header = ["exercise", "title", "max", "marked", "attempted", "passed", "pass rate", "mean"]
    for rank in range(1, MISTAKES_SHOWN + 1):
        header += [f"mistake {rank}", f"count {rank}"]
    lines = [_line(item, rows) for item in scheme.items]
    return [header, *(line + [""] * (len(header) - len(line)) for line in lines)]


def _line(item: Item, rows: Sequence[Row]) -> list[str]:
    """To pass is to earn full marks."""
    points = [row.points[item.id] for row in rows if item.id in row.points]
    marks = [row.marks[item.id] for row in rows if item.id in row.marks]
    passed = sum(each >= round(item.points, 2) for each in points)
    attempted = str(sum(mark.attempted for mark in marks)) if marks else ""
    line = [item.id, item.title, number(item.points), str(len(points)), attempted]
    if not points:
        return line
    line += [str(passed), f"{passed / len(points):.0%}", number(mean(points))]
    mistakes = Counter(mark.mistake for mark in marks if mark.attempted and mark.mistake)
    for mistake, count in mistakes.most_common(MISTAKES_SHOWN):
        line += [mistake, str(count)]
    return line
