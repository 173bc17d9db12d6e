"""Deciding which person on a list a submission belongs to. In doubt, the answer is nobody."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.person import Person
from rlbook_lib.course.gradebooks.spelling import folded, key, name_keys, resemble, words
from rlbook_lib.course.gradebooks.worksheet import PARTICIPANT

# A number this short, or a year, is in a file's name for many reasons.
COMMON_NUMBER = re.compile(r"\d{1,3}|(19|20)\d\d")
GROUP_WORD = re.compile("group|team|grup|groep|equip|pair")
People = set[Person]


@dataclass(frozen=True)
class Match:
    """Only a Moodle team gives several people. `remark` says why there is none, or a doubt."""

    people: tuple[Person, ...] = ()
    remark: str = ""


def labels(identity: Identity, assignment: str = "") -> list[str]:
    """The parts of a file's path that may name its owner, where no site has named them."""
    path = PurePosixPath(identity.path)
    stem = re.sub(r"\s*\(\d+\)$", "", path.stem.removesuffix(".ipynb"))
    found = [stem, *path.parent.parts]
    if assignment:
        found += [re.sub(re.escape(assignment), " ", each, flags=re.I) for each in found]
    return [each for each in found if not COMMON_NUMBER.fullmatch(key(each))]


class Matcher:
    def __init__(self, people: Sequence[Person], assignment: str = "") -> None:
        self._assignment = assignment
        self._index: dict[tuple[str, str], People] = defaultdict(set)
        self._sites = {person.identity.site for person in people}
        self._has_emails = any(_emails(person.identity) for person in people)
        for person in people:
            for entry in _entries(person):
                if entry[1]:
                    self._index[entry].add(person)

    def match(self, identity: Identity) -> Match:
        if not identity.path:
            return self._without_a_file(identity)
        if identity.site == "canvas":
            return self._canvas(identity)
        if identity.site == "moodle" and "moodle" in self._sites:
            return self._moodle(identity)
        if identity.site == "blackboard":
            return _agreed(map(self._by_username, identity.logins))
        if identity.site == "nbgrader":
            return _agreed(map(self._by_text, identity.logins))
        if identity.site:
            return self._by_site_names(identity)
        return self._by_path(identity)

    def _get(self, kind: str, value: str) -> People:
        return self._index.get((kind, value), set())

    def _by_login(self, text: str) -> People:
        found = self._get("login", folded(text))
        if "@" in text and not self._has_emails:
            return found or self._get("login", folded(text).partition("@")[0])
        return found

    def _by_key(self, text: str) -> People:
        return self._get("loose login", key(text)) | self._get("loose name", key(text))

    def _by_text(self, text: str) -> People:
        """An exact spelling tells apart two people whom a loose one would confuse."""
        exact = self._by_login(text) | self._get("name", folded(text))
        return exact or self._by_key(text)

    def _by_username(self, text: str) -> People:
        if text.isdecimal() and COMMON_NUMBER.fullmatch(text):
            return self._get("username", text)
        return self._get("username", folded(text)) or self._by_text(text)

    def _by_site_names(self, identity: Identity) -> Match:
        names = [name for name in identity.names if not COMMON_NUMBER.fullmatch(key(name))]
        return _agreed(self._by_text(name) or self._by_prefixed_name(name) for name in names)

    def _by_prefixed_name(self, text: str) -> People:
        """Some universities' sites put the username before the name, as in jl4 Jo Li."""
        login, _, name = text.partition(" ")
        found = self._get("username", folded(login)) if name else set()
        is_given_name = login.isalpha() and login.istitle()
        return {person for person in found if not (is_given_name or _differ(name, person))}

    def _by_path(self, identity: Identity) -> Match:
        """A student may write their names in either order, so an exact name proves no more."""
        return _agreed(
            (self._by_login(label) | self._get("loose name", key(label))) or self._by_key(label)
            for label in labels(identity, self._assignment)
        )

    def _without_a_file(self, identity: Identity) -> Match:
        """Match what the instructor typed, or a person from another list."""
        numbered = self._get(identity.site, identity.site_id)
        if identity.site == "canvas" and "canvas" in self._sites:
            return _agreed([numbered])
        if not (identity.names or identity.logins or identity.site):
            text = identity.student
            return _agreed([self._by_text(text) | self._get("canvas", text.strip())])
        name = identity.names[0] if identity.names else ""
        # Moodle numbers its participants afresh for each assignment, and lists number rows.
        numbered = {person for person in numbered if not _differ(name, person)}
        evidence = [numbered]
        for login in identity.logins:
            found = self._by_login(login) or self._get("loose login", key(login))
            evidence.append({p for p in found if not (login.isdecimal() and _differ(name, p))})
        named = self._by_text(name)
        if not any(evidence) and _emails(identity):
            named = {person for person in named if not _emails(person.identity)}
        if not (any(evidence) or named or name):  # the list's only column may be Canvas's ID
            evidence = [self._get("canvas", login) for login in identity.logins]
        return _agreed([*evidence, named])

    def _canvas(self, identity: Identity) -> Match:
        if identity.site_id.startswith("anon_"):
            return Match(remark="Canvas hid its student, so download it again after posting.")
        if "canvas" not in self._sites:
            by_name = self._by_site_names(identity)
            return by_name if by_name.people or by_name.remark else self._by_path(identity)
        # In Canvas's own export, the same name under another id is someone else.
        match = _agreed([self._get("canvas", identity.site_id)])
        if not (match.people and identity.names):
            return match
        name, person = identity.names[0], match.people[0]
        named = self._get("loose name", key(name))
        if person in named or not person.identity.names:
            return match
        if named:
            return _conflict({person} | named)
        if any(len(word) > 2 and word in key(name) for word in words(person.name)):
            return match
        # Either a group's name, or a file that only looks like Canvas's.
        rest = PurePosixPath(identity.path).stem.removeprefix(name).split("_")[2:]
        clues = [text for text in [*rest, " ".join(rest[1:])] if len(key(text)) > 2]
        if not GROUP_WORD.search(key(name)):
            if others := set().union(*map(self._by_key, clues)) - {person}:
                return _conflict({person} | others)
            if COMMON_NUMBER.fullmatch(identity.site_id):
                return _only_the_number({person})
        return Match(
            match.people,
            f"It has the Canvas id of {person.name} under another name, as a group's file "
            "has. Only that student was given its mark.",
        )

    def _moodle(self, identity: Identity) -> Match:
        name = identity.names[0] if identity.names else identity.student
        numbered = self._get("moodle", identity.site_id)
        named = self._get("loose name", key(name))
        if numbered & named:
            return _agreed([numbered & named])
        if team := self._get("team", folded(name)) or self._get("loose team", key(name)):
            spellings = {t for person in team for t in person.teams if key(t) == key(name)}
            if len(spellings) > 1:
                return Match(remark=f"It fits the teams {' and '.join(sorted(spellings))}.")
            return Match(tuple(sorted(team, key=lambda person: person.row)))
        if named:
            return Match(
                remark="Its name is on the worksheet under another number. Check that the "
                "worksheet is this assignment's."
            )
        is_anonymous = PARTICIPANT.match(key(name)) or self._get("participant", key(name))
        if not numbered or is_anonymous or any(resemble(name, p.name) for p in numbered):
            return _agreed([numbered])
        return _only_the_number(numbered)


def _entries(person: Person) -> Iterable[tuple[str, str]]:
    identity = person.identity
    yield identity.site, identity.site_id
    if identity.site == "moodle" and not identity.names:
        yield "participant", key(person.name.rstrip("0123456789"))
    for name in identity.names:
        yield "name", folded(name)
        yield from (("loose name", each) for each in name_keys(name))
    for login in identity.logins:
        for spelling in (login, login.partition("@")[0]):
            yield from [("login", folded(spelling)), ("loose login", key(spelling))]
    yield from (("username", folded(each)) for each in person.usernames)
    for team in person.teams:
        yield from [("team", folded(team)), ("loose team", key(team))]


def _emails(identity: Identity) -> list[str]:
    return [login for login in identity.logins if "@" in login]


def _differ(name: str, person: Person) -> bool:
    return bool(name and person.identity.names) and not resemble(name, person.name)


def _agreed(evidence: Iterable[People]) -> Match:
    """The one person who fits every piece of evidence that fits anybody."""
    if not (found := [people for people in evidence if people]):
        return Match()
    common = set.intersection(*found)
    if len(common) == 1:
        return Match(tuple(common))
    return _conflict(common or set.union(*found))


def _conflict(people: People) -> Match:
    return Match(remark=f"It could belong to {_listed(people)}.")


def _only_the_number(people: People) -> Match:
    return Match(remark=f"Its number is that of {_listed(people)}, but its name is not.")


def _listed(people: People) -> str:
    ordered = sorted(people, key=lambda person: person.row)
    return " or ".join(person.identity.student for person in ordered)
