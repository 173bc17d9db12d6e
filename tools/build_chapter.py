"""Build the page of one chapter, without running any other.

Run it as `python -m tools.build_chapter NAME`. The page goes in _build/chapter/html, and the
chapter's outputs are stored for `make book` to reuse.
"""

import argparse
import shutil
import sys
from pathlib import Path

from jupyter_book.sphinx import build_sphinx  # type: ignore[import-untyped]

from tools.project import ROOT, notebooks


def build_chapter(path: Path, root: Path = ROOT) -> Path | None:
    """The built page, or None if the build failed."""
    folder, page = root / "_build" / "chapter", path.relative_to(root).with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "_toc.yml").write_text(f"format: jb-book\nroot: {page.as_posix()}\n", "utf-8")
    status = build_sphinx(
        root,
        folder / "html",
        noconfig=True,
        path_config=root / "_config.yml",
        confoverrides={
            "external_toc_path": str(folder / "_toc.yml"),
            "single_page": True,
            "latex_individualpages": False,  # Jupyter Book requires this key
        },
        warningiserror=True,
        keep_going=True,
    )
    return None if status else folder / "html" / page.with_suffix(".html")


def main() -> None:
    by_name = {path.stem: path for path in notebooks()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="", help="a notebook's name, such as dqn")
    name = Path(parser.parse_args().name).stem
    if name not in by_name:
        problem = f"There is no chapter {name!r}." if name else "No chapter was named."
        sys.exit(
            f"{problem} Name one, as in `make chapter NAME=dqn`. "
            f"The chapters are: {', '.join(sorted(by_name))}."
        )
    if (page := build_chapter(by_name[name])) is None:
        sys.exit(f"The page of {name} could not be built. The cause is printed above.")
    print(f"\nOpen this page in a browser: {page.as_uri()}")


if __name__ == "__main__":
    main()
