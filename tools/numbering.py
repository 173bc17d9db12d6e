"""The number of each chapter and the letter of each appendix, which follow from _toc.yml."""

from pathlib import Path
from string import ascii_uppercase

from sphinx_external_toc.parsing import parse_toc_yaml

from tools.contents import reading_order
from tools.project import ROOT


def page_numbers(root: Path = ROOT) -> dict[str, str]:
    """By page, as in {"book/values/dqn": "4", "book/appendices/notation": "A"}."""
    notebooks = (path.relative_to(root).with_suffix("") for path in reading_order(root))
    numbers = {page.as_posix(): str(n) for n, page in enumerate(notebooks, start=1)}
    pages = parse_toc_yaml(root / "_toc.yml")
    appendices = [page for page in pages if page.startswith("book/appendices/")]
    return numbers | dict(zip(appendices, ascii_uppercase, strict=False))
