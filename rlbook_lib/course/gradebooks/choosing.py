"""Choosing which of one student's files are marked, and which are helper modules."""

import re
from collections.abc import Sequence

from rlbook_lib.course.gradebooks.downloads import Upload

# Canvas adds -1 to the name of a file that is submitted again, and browsers add (1).
COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))+(?=\.py$)", re.I)
IMPORT = re.compile(r"(?:import|from|%run) +(\w+(?:, *\w+)*)")


def module_name(upload: Upload) -> str:
    """The name of a script as the student's own code knows it."""
    return COPY_NUMBER.sub("", upload.original)


def imported_scripts(uploads: Sequence[Upload], candidates: Sequence[Upload]) -> list[Upload]:
    """The scripts among `candidates` that one of `uploads` imports, directly or not."""
    scripts = [each for each in candidates if each.file.is_script]
    if not (scripts and uploads):
        return []
    imported = {
        f"{name.strip()}.py"
        for each in uploads
        if each.file.is_script or each.file.is_notebook
        for names in IMPORT.findall(each.file.text())
        for name in names.split(",")
        if f"{name.strip()}.py" != module_name(each)
    }
    found = [each for each in scripts if module_name(each) in imported]
    return found + imported_scripts(found, [each for each in scripts if each not in found])


def to_be_marked(uploads: Sequence[Upload]) -> list[Upload]:
    """The notebooks, or else the main scripts, or else the zips, or else any one file."""
    if notebooks := [each for each in uploads if each.file.is_notebook]:
        return notebooks
    helpers = imported_scripts(uploads, uploads)
    scripts = [each for each in uploads if each.file.is_script]
    zips = [each for each in uploads if each.file.is_zip]
    # A receipt is a .txt, and says less about what went wrong than the student's PDF does.
    other = sorted(uploads, key=lambda each: each.file.path.suffix in (".txt", ".html"))[:1]
    return [each for each in scripts if each not in helpers] or scripts or zips or other


def latest_attempt(uploads: Sequence[Upload]) -> tuple[list[Upload], list[str]]:
    """The files of the last attempt that holds any work, and a note if there were others.

    Where the attempts cannot be put in order, all are kept, and show up as duplicates.
    """
    times = {each.identity.submitted for each in uploads}
    if len(times) == 1 or "" in times:
        return list(uploads), []
    helpers = imported_scripts(uploads, uploads)
    work = [each for each in uploads if each.file.may_hold_work and each not in helpers]
    time = max(each.identity.submitted for each in work or uploads)
    which = "the latest" if time == max(times) else "the latest with a notebook or script"
    note = f"of {len(times)} attempts, {which} was marked ({time.replace('T', ' ')})"
    kept = [each for each in uploads if each.identity.submitted == time]
    present = set(map(module_name, kept))
    return kept + [each for each in helpers if module_name(each) not in present], [note]
