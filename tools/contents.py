"""The notebooks in reading order, with what each declares in its `rlbook` metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sphinx_external_toc.parsing import parse_toc_yaml

from tools.project import ROOT

DEFAULT_SECONDS = 120  # a chapter's time limit, so a chapter with no estimate starts early


@dataclass(frozen=True)
class Entry:
    """One chapter.

    Attributes:
        page: Its path within book/, without the suffix.
        label: A short title, for the prerequisite map.
        prerequisites: The names of the earlier chapters that it builds on directly.
        question: The question that it answers, for the welcome page.
    """

    name: str
    page: str
    title: str
    label: str
    prerequisites: list[str]
    question: str


def reading_order(root: Path = ROOT) -> list[Path]:
    """The notebooks that _toc.yml lists."""
    paths = ((root / page).with_suffix(".ipynb") for page in parse_toc_yaml(root / "_toc.yml"))
    return [path for path in paths if path.is_file()]


def chapters(root: Path = ROOT) -> list[Entry]:
    """Every notebook in reading order, apart from the projects."""
    entries: dict[str, Entry] = {}
    for path in reading_order(root):
        if path.parent.name == "projects":
            continue
        entry = _entry(path, root)
        for name in entry.prerequisites:
            if name not in entries:
                raise ValueError(
                    f"{path.name} has the prerequisite {name!r}, which is not an earlier "
                    "chapter in _toc.yml. Correct the name in its metadata, or the order."
                )
        entries[entry.name] = entry
    return list(entries.values())


def expected_seconds(path: Path) -> float:
    """The notebook's own estimate of its running time. It is used only for scheduling."""
    seconds = _declared(json.loads(path.read_bytes())).get("seconds", DEFAULT_SECONDS)
    if not isinstance(seconds, int | float):
        raise ValueError(f"In the metadata of {path.name}, rlbook.seconds must be a number.")
    return seconds


def _entry(path: Path, root: Path) -> Entry:
    notebook = json.loads(path.read_bytes())
    declared = _declared(notebook)
    kinds = {"label": str, "prerequisites": list, "question": str}
    for key, kind in kinds.items():
        if not isinstance(declared.get(key), kind):
            raise ValueError(
                f"The metadata of {path.name} needs rlbook.{key}, as a {kind.__name__}. "
                'See "Adding a chapter" in docs/writing.md.'
            )
    page = path.relative_to(root / "book").with_suffix("").as_posix()
    title = "".join(notebook["cells"][0]["source"]).splitlines()[0].removeprefix("# ")
    return Entry(path.stem, page, title, **{key: declared[key] for key in kinds})


def _declared(notebook: dict[str, Any]) -> dict[str, Any]:
    return notebook["metadata"].get("rlbook", {})
