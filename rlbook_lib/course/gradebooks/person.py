"""One student on a class list."""

from dataclasses import dataclass

from rlbook_lib.course.gradebooks.identity import Identity


@dataclass(frozen=True)
class Person:
    id: str  # the student number, or else the login, the email address or the name
    name: str
    identity: Identity  # finds the same person in another export
    row: int = 0  # the place among the table's rows
    usernames: tuple[str, ...] = ()  # the logins that are not student numbers
    teams: tuple[str, ...] = ()  # from a Moodle worksheet
