"""Find the submissions in a folder or a zip, and their students. Nothing is extracted."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rlbook_lib.course.cells import Document, Unreadable, read_document
from rlbook_lib.course.gradebooks import choosing
from rlbook_lib.course.gradebooks.downloads import (
    NBGRADER_TIME,
    Upload,
    is_site_name,
    is_student_folder,
    recognise,
)
from rlbook_lib.course.gradebooks.files import (
    File,
    file_on_disk,
    files_in_archive,
    files_in_folder,
    open_archive,
)
from rlbook_lib.course.gradebooks.identity import Identity

MOST_FILES = 10_000
MOST_HELPERS, LARGEST_HELPER = 50, 1_000_000  # files, and bytes
SAFE_HELPER = re.compile(r"\w[\w .-]{0,60}\.py")
NOBODYS = re.compile(
    r"index\.html|readme(\.\w+)?|(timestamp|requirements)\.txt|.*\.(csv|tsv|xlsx?)", re.I
)


@dataclass(frozen=True)
class Submission:
    """The file that is marked, and the `others` that the student submitted with it."""

    identity: Identity
    file: File
    others: tuple[Upload, ...] = ()
    notes: tuple[str, ...] = ()

    def read(self) -> Document:
        file = self.file
        if file.is_zip:
            work, _ = _split_zip(file)
            if len(work) != 1:
                raise Unreadable(
                    f"the zip holds {len(work)} notebooks or scripts, and needs one"
                )
            file = work[0].file
        data = file.read()
        if not (file.is_notebook or file.is_script):
            raise Unreadable(f"{file.path.name} is not a notebook (.ipynb) or a script (.py)")
        return read_document(data, file.path.name)

    def helper_files(self) -> dict[str, bytes]:
        """The other scripts, by the names under which the student's code imports them."""
        scripts = _others_in_zip(self.file)
        for upload in self.others:
            scripts.append(upload)
            with suppress(Unreadable):
                scripts += _zip_contents(upload.file) if upload.file.is_zip else []
        helpers: dict[str, bytes] = {}
        for script in scripts:
            name = choosing.module_name(script)
            if SAFE_HELPER.fullmatch(name) and len(helpers) < MOST_HELPERS:
                with suppress(Unreadable):
                    if len(data := script.file.read()) <= LARGEST_HELPER:
                        helpers.setdefault(name, data)
        return helpers


@contextmanager
def find_submissions(
    source: Path, skip: Collection[Path] = (), assignment: str = ""
) -> Iterator[list[Submission]]:
    """`skip` lists the grader's own files and folders, which may lie among the submissions.

    nbgrader keeps all assignments together. If one is named `assignment`, only it is taken.
    """
    if not source.exists():
        raise ValueError(f"There is no {source}. Give a folder or a zip of submissions.")
    whole = Path(os.path.abspath(source))
    folder = _student_folder(whole)
    if source.is_dir():
        files = files_in_folder(whole, folder.parent if folder else whole, skip)
        yield _of_class(source, files, assignment)
    elif source.suffix.lower() == ".zip" and not (folder or is_site_name(source.name)):
        with open_archive(source) as archive:
            yield _of_class(source, files_in_archive(archive), assignment)
    else:
        yield [_of_one_file(whole, folder)]


def _student_folder(source: Path) -> Path | None:
    """The folder that a site made for one student, if `source` is that or lies in it."""
    folder = source if source.is_dir() else source.parent
    if os.path.isfile(folder / NBGRADER_TIME) and folder.parent.parent.name == "submitted":
        return folder.parent
    if folder.parent.name == "submitted" and any(folder.glob(f"*/{NBGRADER_TIME}")):
        return folder
    return next((f for f in (folder, *folder.parents) if is_student_folder(f.name)), None)


def _of_one_file(path: Path, folder: Path | None) -> Submission:
    """Its neighbours are read too, so that it has the helpers that it had in the class."""
    root = folder.parent if folder else path.parent
    file = file_on_disk(path, root)
    neighbours = []
    with suppress(OSError):
        beside = [file_on_disk(p, root) for p in sorted(path.parent.iterdir())]
        neighbours = files_in_folder(folder, root) if folder else beside
    main, *rest = recognise([file, *(each for each in neighbours if each.path != file.path)])
    if not main.identity.site:
        return _submission(main, choosing.imported_scripts([main], rest))
    theirs = [e for e in rest if _owner(e) == _owner(main) and e.attempt == main.attempt]
    return _submission(main, theirs)


def _of_class(source: Path, files: list[File], assignment: str) -> list[Submission]:
    if len(files) > MOST_FILES:
        raise ValueError(
            f"{source} holds {len(files):,} files, and the limit is {MOST_FILES:,}. Give a "
            "folder that holds only the submissions."
        )
    uploads = recognise(sorted(files, key=lambda file: file.path), source.absolute().name)
    if any(e.identity.site == "nbgrader" and e.attempt == assignment for e in uploads):
        uploads = [
            e for e in uploads if e.identity.site != "nbgrader" or e.attempt == assignment
        ]
    by_owner: dict[tuple[str, ...], list[Upload]] = defaultdict(list)
    for upload in uploads:
        if upload.identity.site:
            by_owner[_owner(upload)].append(upload)
    plain = [e for e in uploads if not (e.identity.site or NOBODYS.fullmatch(e.original))]
    found = list(_of_plain_files(plain, _common_folder(files)))
    for theirs in by_owner.values():
        latest, notes = choosing.latest_attempt(theirs)
        marked = choosing.to_be_marked(latest)
        others = [each for each in latest if each not in marked]
        found += [_submission(each, others, notes) for each in marked]
    if not found:
        raise ValueError(f"{source} holds no submissions. They are .ipynb or .py files.")
    return sorted(
        _disambiguated(found),
        key=lambda each: (each.identity.student.casefold(), each.file.path),
    )


def _owner(upload: Upload) -> tuple[str, ...]:
    """nbgrader's folders for one student are different assignments, not later attempts."""
    site = upload.identity.site
    return site, upload.identity.site_id, upload.attempt if site == "nbgrader" else ""


def _common_folder(files: Sequence[File]) -> PurePosixPath:
    return PurePosixPath(
        posixpath.commonpath([str(file.path.parent) for file in files] or [""])
    )


def _of_plain_files(uploads: list[Upload], top: PurePosixPath) -> Iterator[Submission]:
    """A folder below `top` with one piece of work is a student's. Otherwise each file is."""
    under: dict[PurePosixPath, list[Upload]] = defaultdict(list)
    for upload in uploads:
        for folder in upload.file.path.parents:
            under[folder].append(upload)
    taken: set[Upload] = set()
    for folder in sorted({upload.file.path.parent for upload in uploads}):
        if not (theirs := [each for each in under[folder] if each not in taken]):
            continue
        main, *more = choosing.to_be_marked(theirs)
        if more or main.file.path.parent != folder or not main.file.may_hold_work:
            continue
        others = [each for each in theirs if each is not main]
        if folder == top:
            beside = [each for each in others if each.file.path.parent == top]
            others = choosing.imported_scripts([main], beside)
            others += [e for e in beside if _is_printout(e, main)] if others else []
        if others:
            taken.update([main, *others])
            yield _submission(main, others)
    by_name: dict[PurePosixPath, list[Upload]] = defaultdict(list)
    for upload in (each for each in uploads if each not in taken):
        by_name[upload.file.path.parent / upload.identity.student].append(upload)
    for theirs in by_name.values():
        # A PDF beside its student's notebook is not a second submission. Alone, it gets a row.
        gradable = [e for e in theirs if e.file.is_notebook or e.file.is_script]
        marked = gradable or choosing.to_be_marked(theirs)
        yield from (_submission(m, [e for e in theirs if e not in marked]) for m in marked)


def _is_printout(upload: Upload, main: Upload) -> bool:
    return upload.identity.student == main.identity.student and not upload.file.may_hold_work


def _is_another_document(upload: Upload, main: Upload) -> bool:
    """It may hold written answers, or be another student's, unless it is the work printed."""
    is_document = upload.file.path.suffix.lower() in (".pdf", ".doc", ".docx")
    return (
        is_document and PurePosixPath(upload.original).stem != PurePosixPath(main.original).stem
    )


def _submission(main: Upload, others: list[Upload], notes: Sequence[str] = ()) -> Submission:
    passed_over = [
        f"{each.original} was submitted too, and was not marked"
        for each in [*others, *_others_in_zip(main.file)]
        if each.file.may_hold_work or _is_another_document(each, main)
    ]
    return Submission(main.identity, main.file, tuple(others), (*notes, *passed_over))


def _zip_contents(file: File) -> list[Upload]:
    inside = [each for each in file.unzipped() if each.is_notebook or each.is_script]
    return [Upload(each, Identity(""), each.path.name) for each in inside]


def _split_zip(file: File) -> tuple[list[Upload], list[Upload]]:
    """The work in a student's zip, and its other scripts."""
    contents = _zip_contents(file)
    work = choosing.to_be_marked(contents)
    return work, [each for each in contents if each not in work]


def _others_in_zip(file: File) -> list[Upload]:
    try:
        return _split_zip(file)[1] if file.is_zip else []
    except Unreadable:  # `Submission.read` reports it
        return []


def _disambiguated(found: list[Submission]) -> Iterator[Submission]:
    """Distinguish two students with the same name, or two folders with the same file name."""
    owners: dict[str, set[object]] = defaultdict(set)
    for each in found:
        owners[each.identity.student].add(each.identity.site_id or each.file.path.parent)
    for each in found:
        student, site_id = each.identity.student, each.identity.site_id
        if len(owners[student]) > 1:
            student = (
                f"{student} ({site_id})" if site_id else str(each.file.path.parent / student)
            )
        yield replace(each, identity=replace(each.identity, student=student))
