"""Reading the students in a course site's export, or in a plain class list."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.matching import Match, Matcher
from rlbook_lib.course.gradebooks.person import Person
from rlbook_lib.course.gradebooks.spelling import key
from rlbook_lib.course.gradebooks.tables import read_table
from rlbook_lib.course.gradebooks.worksheet import Worksheet

# The keys of the headers that each kind of column has, in Moodle's commonest languages too.
HEADERS = {
    "name": "student name fullname studentname member vollstandigername nomcomplet "
    "nombrecompleto nomecompleto volledigenaam",
    "first": "firstname givenname first vorname prenom nombre nome voornaam",
    "last": "lastname surname familyname last nachname nom nomdefamille apellido apellidos "
    "sobrenome cognome achternaam",
    "number": "sisuserid idnumber studentid sid studentnumber studentno orgdefinedid userid "
    "matrikelnummer idnummer numerodidentification numerodeid",
    "id": "id identifier",
    "login": "sisloginid username login loginid netid user benutzername anmeldename "
    "nomdutilisateur nombredeusuario gebruikersnaam",
    "email": "email emailaddress mail emailadresse adressedecourriel direcciondecorreo",
    "canvas": "canvasuserid canvasid",
}
KINDS = {header: kind for kind, headers in HEADERS.items() for header in headers.split()}
POINTS_ROW = "pointspossible"
SUMMARIES = {"total", "average", "mean", "median"}  # rows that a spreadsheet's owner adds


class ClassList:
    """`assignment` is a name that students may have added to the names of their files."""

    def __init__(self, path: Path, assignment: str = "") -> None:
        self.table = read_table(path, lambda row: any(key(cell) in KINDS for cell in row))
        self.worksheet = Worksheet.recognise(self.table)
        self.kinds = self._find_kinds()
        self.points_row = self._find_points_row()
        if not any(self.kinds):
            raise ValueError(
                f"The header of {path} names no column that tells students apart. It needs "
                "one such as Student, Name, ID or Email."
            )
        people = [
            self._person(place, row)
            for place, row in enumerate(self.table.rows)
            if self._is_student(row)
        ]
        self.people = _with_distinct_names(people)
        self._matcher = Matcher(self.people, assignment)

    def match(self, identity: Identity) -> Match:
        return self._matcher.match(identity)

    def find(self, identity: Identity) -> Person | None:
        """The one person whom `identity` means. None if it fits nobody, or several."""
        people = self.match(identity).people
        return people[0] if len(people) == 1 else None

    def _find_kinds(self) -> list[str]:
        """What each column says about the student, or "" if it says nothing."""
        keys = [key(name) for name in self.table.header]
        kinds = [KINDS.get(each, "") for each in keys]
        if self.worksheet:
            kinds[self.worksheet.identifier] = "moodle"
            if self.worksheet.name and "name" not in kinds and not kinds[self.worksheet.name]:
                kinds[self.worksheet.name] = "name"
        elif self._is_canvas(keys):
            kinds[keys.index("id")] = "canvas"
        elif keys[:2] == ["student", "id"] and "section" in keys:
            kinds[1] = "either id"  # a trimmed export from Canvas, or a list made by hand
        elif any(re.search(r"\|\d+\s*$", name) for name in self.table.header) and len(keys) > 3:
            # Blackboard translates these headers, and keeps their order.
            kinds[:3] = kinds[:3] if "login" in kinds else ["last", "first", "login"]
        rows = [r for r in self.table.rows if self.worksheet and self.worksheet.participant(r)]
        for place, kind in enumerate(kinds):  # a worksheet's addresses, in any language
            cells = [row[place].strip() for row in rows]
            are_emails = cells and all(re.fullmatch(r"\S+@\S+\.\w+", cell) for cell in cells)
            if not kind and are_emails and len(set(cells)) == len(cells):
                kinds[place] = "email"
        return kinds

    def _is_canvas(self, keys: list[str]) -> bool:
        has_points = any(POINTS_ROW in map(key, row) for row in self.table.rows[:3])
        return "id" in keys and ("sisloginid" in keys or "sisuserid" in keys or has_points)

    def _find_points_row(self) -> list[str] | None:
        """Canvas's row of maximums has a label in place of a name, and no id."""
        for row in self.table.rows:
            label = "".join(self._cells(row, "name", "last"))
            if key(label) == POINTS_ROW or key(row[0]) == POINTS_ROW:
                return row
        above = takewhile(lambda row: not self._cells(row, "canvas"), self.table.rows)
        labelled = (row for row in above if self._cells(row, "name", "last"))
        return next(labelled, None) if {"canvas", "login"} <= set(self.kinds) else None

    def _cells(self, row: list[str], *kinds: str) -> list[str]:
        """The cells of these kinds, in this order."""
        cells = [c for kind in kinds for k, c in zip(self.kinds, row, strict=True) if k == kind]
        # Brightspace puts # before an id, and pandas puts .0 after one.
        bare = [re.sub(r"^#|(?<=\d)\.0+$", "", " ".join(cell.split())) for cell in cells]
        return list(filter(None, bare))

    def _is_student(self, row: list[str]) -> bool:
        if row is self.points_row or row == self.table.header:
            return False
        cells = self._cells(row, *filter(None, set(self.kinds)))
        return bool(cells) and not (len(cells) == 1 and key(cells[0]) in SUMMARIES)

    def _person(self, place: int, row: list[str]) -> Person:
        full, parts = self._cells(row, "name"), self._cells(row, "first", "last")
        if "first" in self.kinds and "last" not in self.kinds:
            parts += full  # beside a first name, "Name" is the family name
        name = " ".join(parts) if len(parts) > 1 or not full else full[0]
        logins = self._cells(row, "number", "id", "either id", "login", "email")
        site, site_id = "", ""
        if self.worksheet:
            site, site_id = "moodle", self.worksheet.participant(row)
        elif numbers := self._cells(row, "canvas", "either id"):
            site, site_id = "canvas", numbers[0]
        known_as = [*logins, *filter(None, [name]), *self._cells(row, "moodle", "canvas")][0]
        names = (name,) if name else ()
        identity = Identity(
            name or known_as, site=site, site_id=site_id, names=names, logins=tuple(logins)
        )
        teams = self.worksheet.teams(row) if self.worksheet else []
        usernames = self._cells(row, "login")
        return Person(known_as, name or known_as, identity, place, (*usernames,), (*teams,))


def _with_distinct_names(people: list[Person]) -> list[Person]:
    counts = Counter(person.name for person in people)
    distinct = []
    for person in people:
        detail = person.id if person.id != person.name else person.identity.site_id
        if counts[person.name] > 1 and detail:
            identity = replace(person.identity, student=f"{person.name} ({detail})")
            person = replace(person, identity=identity)
        distinct.append(person)
    return distinct
