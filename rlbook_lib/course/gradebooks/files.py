"""Listing and reading the files in a folder or a zip, within limits. Nothing is extracted."""

import io
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from rlbook_lib.course.cells import Unreadable

LARGEST_FILE = 25_000_000  # bytes
LARGEST_ARCHIVE = 5_000_000_000  # bytes, unpacked
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "Thumbs.db", "desktop.ini"}
READ_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True, eq=False)
class File:
    path: PurePosixPath
    open: Callable[[], IO[bytes]]

    @property
    def is_notebook(self) -> bool:
        """Some browsers save a notebook as name.ipynb.txt."""
        return bool(re.search(r"\.ipynb(\.txt|\.json)?$", self.path.name, re.I))

    @property
    def is_script(self) -> bool:
        return self.path.suffix.lower() == ".py"

    @property
    def is_zip(self) -> bool:
        return self.path.suffix.lower() == ".zip"

    @property
    def may_hold_work(self) -> bool:
        return self.is_notebook or self.is_script or self.is_zip

    def read(self) -> bytes:
        try:
            with self.open() as file:
                data = file.read(LARGEST_FILE + 1)
        except READ_ERRORS as error:
            raise Unreadable(f"the file cannot be opened ({error})") from None
        if len(data) > LARGEST_FILE:
            raise Unreadable(
                f"the file is over the limit of {LARGEST_FILE / 1e6:g} MB; clear its outputs"
            )
        return data

    def text(self) -> str:
        """The contents, to be searched for a name or a date. Empty if they cannot be read."""
        try:
            return self.read().decode(errors="replace")
        except Unreadable:
            return ""

    def unzipped(self) -> list["File"]:
        try:
            return files_in_archive(zipfile.ZipFile(io.BytesIO(self.read())))
        except READ_ERRORS as error:
            raise Unreadable(f"the file cannot be opened ({error})") from None


def file_on_disk(path: Path, root: Path) -> File:
    return File(_portable(path.relative_to(root).as_posix()), partial(_open_regular, path))


def files_in_folder(folder: Path, root: Path, skip: Collection[Path] = ()) -> list[File]:
    """Every file under `folder`, named from `root`. So is a folder that cannot be listed."""
    seen = {os.path.realpath(path) for path in skip}
    return [file_on_disk(path, root) for path in _walk(folder, seen)]


def open_archive(source: Path) -> zipfile.ZipFile:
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


def files_in_archive(archive: zipfile.ZipFile) -> list[File]:
    named = [(_member_name(member), member) for member in archive.infolist()]
    files = [
        File(_portable(name), partial(archive.open, member))
        for name, member in named
        if name and not name.endswith("/")
    ]
    return [file for file in files if not any(map(_is_clutter, file.path.parts))]


def _walk(folder: Path, seen: set[str]) -> Iterator[Path]:
    seen.add(os.path.realpath(folder))  # a link may lead back to a folder above it
    try:
        paths = sorted(folder.iterdir(), key=lambda path: (os.path.islink(path), path))
    except OSError:
        yield folder
        return
    for path in paths:
        if not _is_clutter(path.name) and os.path.realpath(path) not in seen:
            yield from _walk(path, seen) if os.path.isdir(path) else [path]


def _open_regular(path: Path) -> IO[bytes]:
    if os.path.exists(path) and not (path.is_file() or path.is_dir()):
        raise OSError("it is not a regular file")  # opening a named pipe would wait for ever
    return path.open("rb")


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/").lstrip("/")
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without setting this flag
        with suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


def _portable(name: str) -> PurePosixPath:
    """The same text in any locale and on any file system."""
    name = name.encode(errors="surrogateescape").decode(errors="replace")
    return PurePosixPath(unicodedata.normalize("NFC", name))


def _is_clutter(name: str) -> bool:
    # A student with only one name may be registered with a full stop as the other.
    is_hidden = name.startswith((".", "~$")) and not name.startswith(". ") and name != ".."
    return is_hidden or name in CLUTTER
