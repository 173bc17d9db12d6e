"""Saving changes that a person made to the table of grades, which each run writes anew."""

import shutil
from pathlib import Path

from rlbook_lib.course.gradebooks.tables import parse_number, read_table
from rlbook_lib.course.grading.examining import digest
from rlbook_lib.course.grading.marks_file import student_key


def table_digest(path: Path) -> str:
    """Of the names and numbers only, so that sorting or saving it in Excel changes nothing."""
    rows = read_table(path).rows
    return digest(sorted(repr([student_key(r[0]), *map(parse_number, r[1:])]) for r in rows))


def keep_edited_table(path: Path, written: str, folder: Path) -> list[str]:
    """`written` is the table's digest as the last run left it. Return any warning."""
    if not (written and path.exists() and path.stat().st_size):
        return []
    if (now := table_digest(path)) == written:
        return []
    copy = shutil.copyfile(path, folder / f"edited_grades_{now[:6]}.csv")
    return [
        f"{path} had been edited, and is written anew by each run. Your version is now {copy}. "
        "Enter your changes in adjustments.csv, so that they last."
    ]
