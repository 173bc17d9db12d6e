"""A submission's row in the gradebook, and the feedback for its student."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rlbook_lib._output import plain
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.grading.marking import Mark
from rlbook_lib.course.grading.submissions import Submission
from rlbook_lib.course.grading.tables import number
from rlbook_lib.course.problems import Problem


@dataclass
class Row:
    submission: Submission
    points: dict[str, float]
    notes: list[str] = field(default_factory=list)

    @property
    def total(self) -> float:
        return round(sum(self.points.values()), 2)


def gradebook(rows: Sequence[Row], counted: Sequence[Problem]) -> list[list[str]]:
    """A written answer that has no mark yet leaves its cell empty."""
    most = number(sum(problem.points for problem in counted))
    table = [["student", *(problem.id for problem in counted), "total", "max", "notes"]]
    for row in rows:
        points = [number(row.points[p.id]) if p.id in row.points else "" for p in counted]
        # No semicolons: a spreadsheet that splits on them would start a new cell there.
        notes = " ".join(" | ".join(dict.fromkeys(row.notes)).replace(";", ",").split())
        table.append([row.submission.student, *points, number(row.total), most, notes])
    return table


def feedback(
    assignment: Assignment,
    row: Row,
    counted: Sequence[Problem],
    marks: Mapping[str, Mark],
    remarks: Sequence[str],
) -> str:
    most = sum(problem.points for problem in counted)
    parts = [
        f"{assignment.name}: feedback for {row.submission.student}\n"
        f"File: {row.submission.path.name}\nTotal: {number(row.total)} of {number(most)}",
        *filter(None, remarks),
    ]
    for problem in assignment.problems:
        title = f"{problem.id} ({problem.title})"
        if problem.id not in row.points:
            parts.append(f"{title}: a written answer, not marked yet")
            continue
        line = f"{title}: {number(row.points[problem.id])} of {number(problem.points)}"
        parts.append(f"{line}\n{marks[problem.id].report}" if problem.id in marks else line)
    return plain("\n\n".join(parts)) + "\n"
