"""Grade a folder or a zip. This runs students' code, and is not a security sandbox."""

import argparse
from pathlib import Path

from rlbook_lib._output import show_text
from rlbook_lib.commands._exercises import add_choices, chosen
from rlbook_lib.commands._shared import positive, warn, whole
from rlbook_lib.course.assigning.assignment import read_assignment
from rlbook_lib.course.grading.marking import PROJECT_TIME, Limits
from rlbook_lib.course.grading.whole_class import Paths, grade_class


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("submissions", type=Path, metavar="FOLDER", help="a folder, a zip, or one submission")
    add(
        "--chapter",
        nargs="+",
        action="extend",
        default=[],
        help="the chapters and exercises to grade, as for `rlbook assign`",
    )
    add("--assignment", type=Path, metavar="FILE", help="or the record that `assign` wrote")
    add_choices(parser)
    add("--csv", type=Path, default=Path("grades.csv"), metavar="FILE", help="the grades")
    add("--out", type=Path, metavar="DIR", help="for the rest; grades_files, beside grades.csv")
    add("--marks", type=Path, metavar="FILE", help="of the written answers; DIR/marks.csv")
    add("--roster", type=Path, metavar="FILE", help="the course's gradebook export, to fill")
    add("--column", help="the roster's column for this assignment")
    add("--seed", type=whole, help="picks the inputs; by default, drawn once and kept in DIR")
    add("--jobs", type=whole, metavar="N", help="submissions at once; by default, one a core")
    add(
        "--timeout",
        type=positive,
        default=Limits.seconds,
        metavar="SECONDS",
        help=f"of CPU for an exercise (%(default)s); a project has {PROJECT_TIME} times it",
    )
    add(
        "--memory",
        type=positive,
        default=Limits.megabytes,
        metavar="MB",
        help="for a submission, PyTorch included (%(default)s)",
    )


def run(options: argparse.Namespace) -> None:
    if bool(options.assignment) == bool(options.chapter or options.add or options.points):
        raise ValueError(
            "Say what was set in one way: --assignment with the record that `assign` wrote, "
            "or else --chapter, with any --add and --points."
        )
    if options.column and not options.roster:
        raise ValueError("--column names a column of the roster. Give --roster too.")
    record = options.assignment
    assignment = read_assignment(record) if record else chosen(options.chapter, options)
    folder = options.out or options.csv.with_name(f"{options.csv.stem}_files")
    paths = Paths(
        options.submissions,
        options.csv,
        folder,
        options.marks or folder / "marks.csv",
        options.roster,
        [record] if record else options.add,
    )
    if options.marks and not options.marks.exists():
        warn(f"There is no {options.marks} yet, so no written answer has a mark.")
    limits = Limits(options.timeout, options.memory)
    summary, warnings = grade_class(
        assignment, paths, options.seed, limits, options.jobs, options.column
    )
    for warning in warnings:
        warn(warning)
    show_text("\n".join(summary))
