"""What is printed: the book's title, and the pages of the built site in reading order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import yaml
from sphinx_external_toc.parsing import parse_toc_yaml

from tools.project import ROOT, repository_url

SOLUTION = re.compile(r'<details[^>]* class="[^"]*\brlbook-solution\b')


class PdfError(Exception):
    """The book cannot be printed, or was printed wrongly. The message says why."""


@dataclass(frozen=True)
class Part:
    """Pages are paths within the site. The preface is in a part with no caption."""

    caption: str
    pages: list[str]


@dataclass(frozen=True)
class Source:
    site: Path
    title: str
    author: str
    year: str
    repository: str
    parts: list[Part]

    def count_solutions(self) -> int:
        pages = (self.site / page for part in self.parts for page in part.pages)
        return sum(len(SOLUTION.findall(page.read_text("utf-8"))) for page in pages)


def read_source(site: Path, only: Sequence[str] = (), root: Path = ROOT) -> Source:
    """The whole book, or only the pages with the given names, such as "dqn"."""
    parts = _parts(root)
    names = [PurePosixPath(page).stem for part in parts for page in part.pages]
    if unknown := [name for name in only if name not in names]:
        raise PdfError(
            f"The book has no chapter {unknown[0]!r}. Choose from {', '.join(names)}."
        )
    if only:
        parts = [
            Part(
                part.caption, [page for page in part.pages if PurePosixPath(page).stem in only]
            )
            for part in parts
        ]
    for page in (page for part in parts for page in part.pages):
        if not (site / page).is_file():
            raise PdfError(f"{site / page} does not exist. Build the site with `make book`.")
    config = yaml.safe_load((root / "_config.yml").read_text("utf-8"))
    return Source(
        site,
        config["title"],
        config["author"],
        config["copyright"],
        repository_url(root),
        parts,
    )


def _parts(root: Path) -> list[Part]:
    toc = parse_toc_yaml(root / "_toc.yml")

    def printed(names: list[str]) -> list[str]:
        pages = []
        for name in names:
            path = PurePosixPath(name)
            if path.parts[0] != "docs" and path.stem != "api":
                pages.append(path.with_suffix(".html").as_posix())
                pages += printed(toc[name].child_files())
        return pages

    parts = [Part(tree.caption or "", printed(tree.files())) for tree in toc.root.subtrees]
    preface = Part("", [PurePosixPath(toc.root.docname).with_suffix(".html").as_posix()])
    return [preface, *(part for part in parts if part.pages)]
