"""Reading which students work together, so that one submission counts for all of them."""

import re
from collections import defaultdict
from pathlib import Path

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.matching import Matcher, labels
from rlbook_lib.course.gradebooks.people import ClassList
from rlbook_lib.course.gradebooks.person import Person
from rlbook_lib.course.gradebooks.spelling import folded, key
from rlbook_lib.course.gradebooks.worksheet import TEAM

# In order of preference, since Canvas's export has both a name and an id.
GROUP_HEADERS = [
    "groupname",
    "teamname",
    *sorted(TEAM),
    "team",
    "groups",
    "groupnumber",
    "groupid",
]


class Groups:
    """With `class_list`, a member who is listed by login is also found by name or site id."""

    def __init__(self, path: Path, class_list: ClassList | None = None) -> None:
        listed = ClassList(path)
        keys = [key(name) for name in listed.table.header]
        if not (headers := [header for header in GROUP_HEADERS if header in keys]):
            raise ValueError(
                f"{path} has no column of groups. It needs one named Group, and a row for "
                "each student."
            )
        self._members: dict[str, list[Person]] = defaultdict(list)
        self._group_of: dict[Person, str] = {}
        self._class_list = class_list
        seen: dict[object, str] = {}
        spellings: dict[str, str] = {}
        for person in listed.people:
            if not (cell := listed.table.rows[person.row][keys.index(headers[0])].strip()):
                continue
            group = spellings.setdefault(key(cell) or cell, cell)
            if folded(group) != folded(cell):
                raise ValueError(
                    f"{path} has the groups {group!r} and {cell!r}. Spell them alike if they "
                    "are one group, or else rename one."
                )
            known = class_list.find(person.identity) if class_list else None
            who = known or (folded(person.id), key(person.name), person.identity.site_id)
            if who not in seen:
                seen[who] = group
                self._members[group].append(known or person)
                self._group_of[known or person] = group
            elif seen[who] != group:
                raise ValueError(
                    f"{path} puts {person.name} in two groups, {seen[who]} and {group}. Remove "
                    "one row, or add a column of logins if these are two students."
                )
        if not self._members:
            raise ValueError(f"{path} puts nobody in a group. Fill in its column of groups.")
        self._matcher = Matcher(list(self._group_of))

    def members(self, identity: Identity) -> tuple[str, list[Identity]] | None:
        """The group's name and members. None if there is none, or the evidence conflicts."""
        found = self._class_list.match(identity).people if self._class_list else ()
        people = found or self._matcher.match(identity).people
        groups = {self._group_of.get(person, "") for person in people} | self._named(identity)
        if len(groups) != 1 or not (group := groups.pop()):
            return None
        return group, [person.identity for person in self._members[group]]

    def _named(self, identity: Identity) -> set[str]:
        """A group that is listed as 3 is named by group3 or Team 3, but not by 3.ipynb."""
        if identity.path and not identity.site:
            texts = labels(identity)
        else:
            texts = list(identity.names or identity.logins or [identity.student])
        keys = {key(text) for text in texts}
        keys |= {key(re.sub(r"^(group|team)", "", each)) for each in keys}
        return {group for group in self._members if key(group) in keys - {""}}
