"""What is known about whose a submission is."""

from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Identity:
    """`Identity(student)` alone is a name, login or id that the instructor typed."""

    student: str  # the name of the row in the files of grades and of marks
    path: str = ""  # within the folder or zip; empty if there is no file
    site: str = ""  # canvas, moodle, blackboard, brightspace or nbgrader
    site_id: str = ""  # means nothing outside that site
    late: bool = False
    submitted: str = ""  # in ISO 8601, with an offset only where the site gives one
    names: tuple[str, ...] = ()  # as the site or the class list spells them
    logins: tuple[str, ...] = ()  # student numbers and email addresses too

    def to_json(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Identity":
        known = {each.name for each in fields(cls)}
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in data.items() if k in known
        }
        return cls(**values)
