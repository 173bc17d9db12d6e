"""Writing feedback in the zips that Canvas and Moodle take back."""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain
from rlbook_lib.course.gradebooks.identity import Identity


def write_uploads(folder: Path, feedback: Iterable[tuple[Identity, str]]) -> dict[str, Path]:
    """Write a zip for each site that the submissions came from, and return them by label."""
    texts: dict[str, dict[str, list[str]]] = {"canvas": {}, "moodle": {}}
    for identity, text in feedback:
        if name := _name_in_upload(identity):
            # A group's members share one file, and a student's duplicates may too.
            texts[identity.site].setdefault(name, []).append(plain(text))
    written = {}
    for site, files in texts.items():
        if files:
            path = written[f"Feedback for {site.title()}"] = folder / f"{site}_feedback.zip"
            with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
                for name, parts in files.items():
                    text = "\n\n".join(dict.fromkeys(parts))
                    archive.writestr(name, _in_format(name, text), zipfile.ZIP_DEFLATED)
    return written


def _name_in_upload(identity: Identity) -> str:
    """Both sites find the student by the numbers in the name that the download had."""
    name = PurePosixPath(identity.path).name
    if identity.site == "moodle" and name:
        # Moodle takes the number after the first underscore, which is a team's for team work.
        student = (identity.names or [identity.student])[0]
        student = re.sub(r"[_/\\]", " ", student).lstrip(".~ ")
        return f"{student}_{identity.site_id}_assignsubmission_file_feedback.txt"
    if identity.site == "canvas" and re.search(rf"{identity.site_id}_\d+_", name):
        return name if re.search(r"\.(ipynb|py|zip|txt|json)$", name, re.I) else f"{name}.txt"
    return ""


def _in_format(name: str, text: str) -> bytes:
    """Canvas shows the feedback under the submitted file's name, so it must open as that."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in (".ipynb", ".json"):
        return _notebook(text).encode()
    if suffix == ".py":
        return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines()).encode()
    if suffix == ".zip":
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("feedback.txt", text)
        return data.getvalue()
    return text.encode()


def _notebook(text: str) -> str:
    """One Markdown cell, with a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    source = f"{fence}text\n{text.rstrip()}\n{fence}"
    cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": source}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1)
