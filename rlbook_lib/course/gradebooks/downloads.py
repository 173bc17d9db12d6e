"""How each course site names the files in its download of submissions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rlbook_lib.course.gradebooks.files import File
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.times import iso_time

# A year is no file's number, so hw_3_2026_bob.ipynb is not Canvas's.
CANVAS_FILE = r"_(?:(?!20\d\d_)\d{3,}_(?P<original>.+)|(?:text|link)\.html)"
CANVAS = re.compile(
    r"(?P<name>(?:group|team)_\d\d?|[^_\d]+|\w*?)_(?P<late>LATE_|late_)?(?P<id>\d+)"
    + CANVAS_FILE
)
CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<id>anon_[A-Za-z\d]{5})" + CANVAS_FILE)
NUMBERED_HOMEWORK = re.compile(
    r"(\w*_)?(hw|homework|assignment|lab|ps|pset|week|ex|exercise|sheet|project)_\d\d?_", re.I
)
MOODLE = re.compile(  # the team of the students who are in no group has no number
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<original>.*))?"
)
BLACKBOARD = re.compile(  # the word before the time is "attempt", in the instructor's language
    r"(?P<prefix>.+?_.+?)_(?P<word>[^\W\d_]+)_(?P<time>\d{4}(?:-\d\d){5})"
    r"(?:_(?P<original>.+)|\.txt)"
)
BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<who>.+?) ?- "
    r"(?P<time>(?:\d{4}-\d\d-\d\d|[^-]*\b20\d\d\b)[^-]*?\d[^-]*?)(?: - (?P<original>.+))?"
)
NBGRADER_TIME = "timestamp.txt"
NBGRADER_FOLDERS = ("source", "release", "autograded", "feedback", "solution")


@dataclass(frozen=True, eq=False)
class Upload:
    """One file of a download. `original` is the name that the student gave it."""

    file: File
    identity: Identity
    original: str
    attempt: str = ""  # the same for all files that were submitted together


def is_site_name(name: str) -> bool:
    """Whether a course site gave this name to one student's file or folder."""
    patterns = (MOODLE, BLACKBOARD, BRIGHTSPACE)
    return any(pattern.fullmatch(name) for pattern in patterns) or bool(_match_canvas(name))


def is_student_folder(name: str) -> bool:
    return bool(MOODLE.fullmatch(name) or BRIGHTSPACE.fullmatch(name))


def recognise(files: Sequence[File], folder_name: str = "") -> list[Upload]:
    """Say whose each file is. `folder_name` is that of the folder that holds them all."""
    blackboard, nbgrader = _Blackboard(files), _Nbgrader(files, folder_name)
    readers = (_moodle, _brightspace, blackboard.read, nbgrader.read, _canvas)
    return [
        next(filter(None, (read(file) for read in readers)), None) or _plain(file)
        for file in files
        if not nbgrader.is_own(file)
    ]


def _plain(file: File) -> Upload:
    identity = Identity(file.path.stem.removesuffix(".ipynb"), str(file.path))
    return Upload(file, identity, file.path.name)


def _match_canvas(name: str) -> re.Match[str] | None:
    if anonymous := CANVAS_ANONYMOUS.fullmatch(name):
        return anonymous
    if NUMBERED_HOMEWORK.match(name) or not (found := CANVAS.fullmatch(name)):
        return None
    # A name with digits or underscores is accepted only as Canvas would write it.
    student = found["name"]
    is_canvas_style = student == student.lower() and any(map(str.isalpha, student))
    return found if is_canvas_style or not re.search(r"[_\d]", student) else None


def _canvas(file: File) -> Upload | None:
    if not (found := _match_canvas(file.path.name)):
        return None
    name = found.groupdict().get("name", "")
    identity = Identity(
        name or found["id"],
        str(file.path),
        "canvas",
        found["id"],
        late=bool(found["late"]),
        names=(name,) if name else (),
    )
    return Upload(file, identity, found["original"] or file.path.name)


def _find_part(pattern: re.Pattern[str], file: File) -> tuple[re.Match[str], str] | None:
    """Match the student's folder or the flat name, and give the file's original name."""
    for depth, part in enumerate(file.path.parts, 1):
        if found := pattern.fullmatch(part):
            is_flat = depth == len(file.path.parts)
            return found, (is_flat and found["original"]) or file.path.name
    return None


def _moodle(file: File) -> Upload | None:
    if not (part := _find_part(MOODLE, file)):
        return None
    found, original = part
    name = found["name"]
    identity = Identity(name, str(file.path), "moodle", found["id"] or "0", names=(name,))
    return Upload(file, identity, original)


def _brightspace(file: File) -> Upload | None:
    if not (part := _find_part(BRIGHTSPACE, file)):
        return None
    found, original = part
    names = tuple(found["who"].split(" - "))  # a group's name or a login may come first
    time = iso_time(found["time"])
    identity = Identity(
        names[0], str(file.path), "brightspace", found["id"], submitted=time, names=names
    )
    return Upload(file, identity, original, found["time"])


class _Blackboard:
    """In assignment_username both may hold underscores, so the receipt is asked first."""

    def __init__(self, files: Sequence[File]) -> None:
        self._confirmed: dict[str, str] = {}
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        for file in files:
            if not (found := BLACKBOARD.fullmatch(file.path.name)):
                continue
            prefix = found["prefix"]
            self._by_ending[prefix.rpartition("_")[2]].add(prefix)
            receipt = "" if found["original"] else file.text().strip()
            stated = re.match(r".*\((.+)\)\s*$", receipt, re.M)
            if stated and prefix.endswith(f"_{stated[1]}"):
                self._confirmed[prefix] = stated[1]

    def read(self, file: File) -> Upload | None:
        if not (found := BLACKBOARD.fullmatch(file.path.name)):
            return None
        prefix = found["prefix"]
        if found["word"] != "attempt" and prefix not in self._confirmed:
            return None  # any program may put a time in a file's name
        words = prefix.split("_")
        logins = tuple("_".join(words[start:]) for start in range(1, len(words)))
        if prefix in self._confirmed:
            logins = (self._confirmed[prefix],)
        login = logins[-1 if len(self._by_ending[words[-1]]) == 1 else 0]
        time = iso_time(found["time"])
        identity = Identity(
            login, str(file.path), "blackboard", login, submitted=time, logins=logins
        )
        return Upload(file, identity, found["original"] or file.path.name, found["time"])


class _Nbgrader:
    """nbgrader collects work in submitted/student/assignment/."""

    def __init__(self, files: Sequence[File], folder_name: str) -> None:
        self._times = {
            file.path.parent: iso_time(file.text())
            for file in files
            if file.path.name == NBGRADER_TIME and len(file.path.parts) >= 3
        }
        unstamped = {
            file.path.parent
            for file in files
            if (folder_name, *file.path.parts)[-4:-3] == ("submitted",)
        }
        # Folders that someone sorted by hand, as section/student/, differ in their last name.
        if len({folder.name for folder in unstamped}) == 1:
            self._times = dict.fromkeys(unstamped, "") | self._times
        self._own = {
            folder.parents[2] / name
            for folder in self._times
            if folder.parts[-3:-2] == ("submitted",)
            for name in (*NBGRADER_FOLDERS, "nbgrader_config.py", "gradebook.db")
        }

    def is_own(self, file: File) -> bool:
        return not self._own.isdisjoint([file.path, *file.path.parents])

    def read(self, file: File) -> Upload | None:
        folders = [f for f in file.path.parents if f in self._times]
        if not folders:
            return None
        folder = folders[-1]
        login = folder.parent.name
        time = self._times[folder]
        identity = Identity(
            login, str(file.path), "nbgrader", login, submitted=time, logins=(login,)
        )
        return Upload(file, identity, file.path.name, folder.name)
