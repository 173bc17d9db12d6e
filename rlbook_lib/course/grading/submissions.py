"""Find the submissions in a folder or a zip, and their students. Nothing is extracted."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from rlbook_lib.course.cells import Document, Unreadable, read_document

LARGEST_FILE = 25_000_000  # bytes
LARGEST_ARCHIVE = 5_000_000_000  # bytes, unpacked
MOST_FILES = 10_000
CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
CANVAS = re.compile(  # a year is no file's number, so hw_3_2026_bob.ipynb is not Canvas's
    r"(?P<name>[^_\d]+)_(?P<late>LATE_|late_)?(?P<id>\d+)_(?!20\d\d_)\d{3,}_.+"
)
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+(_.*)?")
READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Submission:
    """`site_id` is the number that Canvas or Moodle gave the student, if either did."""

    student: str
    path: PurePosixPath
    open: Callable[[], IO[bytes]]
    site_id: str = ""
    late: bool = False

    def read(self) -> Document:
        try:
            data, name = _read_within_limit(self.open), self.path.name
            if name.lower().endswith(".zip"):
                data, name = _extract_only_gradable_file(data)
        except READ_ERRORS as error:
            raise Unreadable(f"the file cannot be opened ({error})") from None
        if not _is_gradable(name):
            raise Unreadable(f"{name} is not a notebook (.ipynb) or a script (.py)")
        return read_document(data, name)


@contextmanager
def find_submissions(source: Path, skip: Collection[Path] = ()) -> Iterator[list[Submission]]:
    """`skip` lists the grader's own files and folders, which may lie among the submissions."""
    if source.is_dir():
        ours = {path.resolve() for path in skip}
        paths = [
            path
            for path in source.rglob("*")
            if path.is_file() and ours.isdisjoint([path.resolve(), *path.resolve().parents])
        ]
        yield _identify(source, [(p.relative_to(source).as_posix(), _opener(p)) for p in paths])
    elif not source.exists():
        raise ValueError(f"There is no {source}. Give a folder or a zip of submissions.")
    elif source.suffix.lower() == ".zip":
        with _open_archive(source) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            yield _identify(source, [(_name(m), partial(archive.open, m)) for m in members])
    else:
        yield _identify(source, [(source.name, _opener(source))])


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _open_archive(source: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(source)
    except READ_ERRORS as error:
        raise ValueError(f"{source} is not a whole zip ({error}). Download it again.") from None
    if (size := sum(member.file_size for member in archive.infolist())) > LARGEST_ARCHIVE:
        archive.close()
        raise ValueError(
            f"{source} holds {size / 1e9:.1f} GB, and the limit is "
            f"{LARGEST_ARCHIVE / 1e9:g} GB. Take out what is not a submission, or split it."
        )
    return archive


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without setting this flag
        with suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


def _is_clutter(path: PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "~$")) and part != ".." for part in path.parts)
    return hidden or not CLUTTER.isdisjoint(path.parts)


def _is_gradable(name: str) -> bool:
    """Some browsers save a notebook as name.ipynb.txt."""
    return bool(re.search(r"\.(py|ipynb(\.txt|\.json)?)$", name, re.I))


def _identify(
    source: Path, files: list[tuple[str, Callable[[], IO[bytes]]]]
) -> list[Submission]:
    found = [_from_file_name(name, opener) for name, opener in files]
    found = [each for each in found if not _is_clutter(each.path)]
    if len(found) > MOST_FILES:
        raise ValueError(
            f"{source} holds {len(found):,} files, and the limit is {MOST_FILES:,}. Give a "
            "folder that holds only the submissions."
        )
    if not found:
        raise ValueError(f"{source} holds no submissions. They are .ipynb or .py files.")

    def owner(submission: Submission) -> object:
        return submission.site_id or (submission.student, submission.path.parent)

    # A PDF beside its student's notebook is not a second submission. Alone, it gets a row.
    with_gradable = {owner(each) for each in found if _is_gradable(each.path.name)}
    found = [
        each
        for each in found
        if _is_gradable(each.path.name) or owner(each) not in with_gradable
    ]
    # Nor is a script that was uploaded to the course's site with a notebook.
    with_notebook = {each.site_id for each in found if ".ipynb" in each.path.name} - {""}
    found = [e for e in found if e.path.suffix != ".py" or e.site_id not in with_notebook]
    owners = Counter(student for student, _ in {(each.student, owner(each)) for each in found})
    found = [each if owners[each.student] == 1 else _disambiguated(each) for each in found]
    return sorted(found, key=lambda each: (each.student.casefold(), each.path))


def _from_file_name(name: str, opener: Callable[[], IO[bytes]]) -> Submission:
    name = name.encode(errors="surrogateescape").decode(errors="replace")  # in any locale
    path = PurePosixPath(unicodedata.normalize("NFC", name))
    for part in path.parts:
        if moodle := MOODLE.fullmatch(part):
            return Submission(moodle["name"], path, opener, moodle["id"])
    if canvas := CANVAS.fullmatch(path.name):
        return Submission(canvas["name"], path, opener, canvas["id"], bool(canvas["late"]))
    return Submission(path.stem.removesuffix(".ipynb"), path, opener)


def _disambiguated(submission: Submission) -> Submission:
    """Distinguish two students with the same name, or two folders with the same file name."""
    if submission.site_id:
        return replace(submission, student=f"{submission.student} ({submission.site_id})")
    return replace(submission, student=str(submission.path.parent / submission.student))


def _read_within_limit(opener: Callable[[], IO[bytes]]) -> bytes:
    with opener() as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise Unreadable(
            f"the file is over the limit of {LARGEST_FILE / 1e6:g} MB; clear its outputs"
        )
    return data


def _extract_only_gradable_file(data: bytes) -> tuple[bytes, str]:
    """Read the one notebook or script in a zip that a student submitted."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        named = {_name(member): member for member in archive.infolist()}
        work = [
            name
            for name in named
            if _is_gradable(name) and not _is_clutter(PurePosixPath(name))
        ]
        work = [name for name in work if not name.lower().endswith(".py")] or work
        if len(work) != 1:
            raise Unreadable(f"the zip holds {len(work)} notebooks or scripts, and needs one")
        return _read_within_limit(partial(archive.open, named[work[0]])), work[0]
