"""Making downloads and rosters, without the rest of the grader."""

import io
import json
import zipfile

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.roster import Entry, Roster
from rlbook_lib.course.gradebooks.submissions import find_submissions


def notebook(source="x = 1"):
    return json.dumps({"cells": [{"cell_type": "code", "source": source}]})


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def submitted(tmp_path, files, **options):
    """`files` is a list of names, or gives each file's contents."""
    files = files if isinstance(files, dict) else dict.fromkeys(files, notebook())
    with find_submissions(save(tmp_path / "in", files), **options) as found:
        return found


def identity_of(tmp_path, name):
    """The identity that a file gets in a download of its own, after being stored."""
    (found,) = submitted(tmp_path / f"download{len(list(tmp_path.iterdir()))}", [name])
    return Identity.from_json(json.loads(json.dumps(found.identity.to_json())))


def roster_of(tmp_path, text, column=None):
    return Roster(save(tmp_path, {"roster.csv": text}) / "roster.csv", column, "dqn")


def filled(tmp_path, text, totals, column=None, feedback=""):
    """Return the gradebook, the warnings and the notes. Totals are out of 10."""
    entries = [
        Entry(who if isinstance(who, Identity) else identity_of(tmp_path, who), total, feedback)
        for who, total in totals.items()
    ]
    warnings, notes = roster_of(tmp_path, text, column).fill(entries, 10, tmp_path / "out.csv")
    assert (tmp_path / "roster.csv").read_bytes() == text.encode()
    return (tmp_path / "out.csv").read_bytes().decode(), "\n".join(warnings), notes
