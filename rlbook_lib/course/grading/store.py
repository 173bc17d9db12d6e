"""What `rlbook grade` remembers between runs, in the folder `results` of its output.

`index.json` lists the rows of the class. Each row names a file that holds the automatic marks
and the written answers of one submission, so the reports can be rebuilt without running code.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rlbook_lib._files import write_atomically
from rlbook_lib.course.formats import require_known_format
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.grading.marking import Mark

FORMAT = 1
RESULT_FILE = re.compile(r"[0-9a-f]{32}\.json")


@dataclass(frozen=True)
class Result:
    """What was found in one submission.

    Attributes:
        answers: The HTML of each written answer that is not empty.
        digests: A hash of each written answer, which shows whether it has changed.
        unreadable: Why it could not be marked, if it could not.
        commit: The library's commit that its set-up cell installs.
    """

    marks: Sequence[Mark] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    unreadable: str = ""
    commit: str = ""


@dataclass(frozen=True)
class Graded:
    """One submission in the index.

    Attributes:
        source: The folder, zip or file that it came from.
        key: The name of its result.
        content: A hash of the submission alone.
        replaces: The `content` of this student's earlier submissions from other sources.
        days_late: As the roster gave it, if it did.
    """

    identity: Identity
    source: str
    key: str
    content: str
    notes: Sequence[str] = ()
    replaces: Sequence[str] = ()
    days_late: int | None = None


class Store:
    """Changes to the attributes reach the disk together, in `save`.

    Attributes:
        name: That of the assignment that was graded.
        exercises: Its ids.
        owners: The row's name for each site id, and for each file in a student's own folder.
        table: A digest of the table of grades, as it was last written.
        late_penalty: The percentage of the maximum that each day of lateness costs.
        due: The deadline in ISO form, or "".
        marked: For each student and written exercise, what was typed in the marks file, and
            the digest of the answer that was on the page at the time.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name, self.table = "", ""
        self.owners: dict[str, str] = {}
        self.exercises: list[str] = []
        self.graded: list[Graded] = []
        self.late_penalty, self.due = 0.0, ""
        self.marked: dict[str, dict[str, list[str]]] = {}
        if (index := folder / "index.json").exists():
            self._load(index)

    def clear(self) -> None:
        """Forget the class, so that another assignment can be graded here."""
        self.graded, self.owners, self.marked, self.late_penalty, self.due = [], {}, {}, 0, ""

    def has_result(self, key: str) -> bool:
        return (self._folder / f"{key}.json").exists()

    def result(self, key: str) -> Result:
        path = self._folder / f"{key}.json"
        try:
            fields = json.loads(path.read_bytes())
            return Result(**fields | {"marks": [Mark(**mark) for mark in fields["marks"]]})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            raise ValueError(
                f"{path} is missing or damaged. Grade the submissions again with --rerun."
            ) from None

    def put(self, key: str, result: Result) -> None:
        """A result is written at once, so an interrupted run can resume where it stopped."""
        self._write(f"{key}.json", asdict(result))

    def save(self) -> None:
        rows = [vars(each) | {"identity": each.identity.to_json()} for each in self.graded]
        index = {"format": FORMAT, "name": self.name, "exercises": self.exercises}
        index |= {"graded": rows, "owners": self.owners, "table": self.table}
        index |= {"late_penalty": self.late_penalty, "due": self.due, "marked": self.marked}
        self._write("index.json", index)
        in_use = {each.key for each in self.graded}
        for path in self._folder.iterdir():
            if RESULT_FILE.fullmatch(path.name) and path.stem not in in_use:
                path.unlink()

    def _write(self, name: str, content: Any) -> None:
        with write_atomically(self._folder / name) as file:
            file.write(json.dumps(content, indent=1).encode() + b"\n")

    def _load(self, path: Path) -> None:
        try:
            index = json.loads(path.read_bytes())
            require_known_format(path, index["format"], FORMAT)
            self.exercises, self.marked = index["exercises"], index["marked"]
            self.name, self.owners, self.table = index["name"], index["owners"], index["table"]
            self.late_penalty, self.due = index["late_penalty"], index["due"]
            self.graded = [
                Graded(**row | {"identity": Identity.from_json(row["identity"])})
                for row in index["graded"]
            ]
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise ValueError(
                f"{path} is damaged. Delete it, and grade the whole class again. Your marks "
                "and adjustments are in other files, and are not lost."
            ) from error
