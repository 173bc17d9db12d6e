"""Where a run of `rlbook grade` reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rlbook_lib.course.gradebooks.tables import read_table
from rlbook_lib.course.grading.marks_file import STUDENT


@dataclass(frozen=True)
class Paths:
    """`others` are further inputs, which are not submissions."""

    submissions: Path | None
    csv: Path
    folder: Path
    marks: Path
    roster: Path | None = None
    groups: Path | None = None
    others: Sequence[Path] = ()

    @property
    def adjustments(self) -> Path:
        return self.folder / "adjustments.csv"

    @property
    def kept_groups(self) -> Path:
        return self.folder / "groups.csv"

    @property
    def gradebook(self) -> Path:
        return self.folder / "gradebook.csv"

    @property
    def statistics(self) -> Path:
        return self.folder / "statistics.csv"

    @property
    def not_submissions(self) -> list[Path]:
        inputs = [self.marks, self.roster, self.groups, *self.others]
        return [self.csv, self.folder, *filter(None, inputs)]

    def require_nothing_is_overwritten(self) -> None:
        inputs = [self.submissions, self.marks, self.adjustments, self.roster, self.groups]
        read = [path.resolve() for path in [*filter(None, inputs), *self.others]]
        if self.csv.suffix.lower() != ".csv" or self.csv.is_dir():
            raise ValueError(f"--csv must name a file that ends in .csv, not {self.csv}.")
        for output in (self.csv, self.gradebook, self.statistics):
            if output.resolve() in read:
                raise ValueError(f"{output} is read, and would be written over. Rename it.")
        self.students_already_graded()
        if self.submissions and self.submissions.resolve().is_relative_to(
            self.folder.resolve()
        ):
            raise ValueError(f"{self.folder} holds the submissions. Give --out another folder.")

    def students_already_graded(self) -> list[str]:
        """The names in the table of grades that an earlier run wrote."""
        if not (self.csv.exists() and self.csv.stat().st_size):
            return []
        table = read_table(self.csv)
        if table.header[0] != STUDENT or "total max notes" not in " ".join(table.header):
            raise ValueError(
                f"{self.csv} is not a file of grades that this command wrote, and would be "
                "written over. Give another --csv. To fill a gradebook, give it as --roster."
            )
        return [row[0] for row in table.rows if row[0].strip()]
