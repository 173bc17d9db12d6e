"""Print the built site as a book, into its folder downloads/."""

import argparse
from pathlib import Path

from tools.pdf.editions import EDITIONS, make_editions
from tools.pdf.source import PdfError, read_source
from tools.project import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.pdf", description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=ROOT / "_build" / "html")
    parser.add_argument(
        "--solutions",
        choices=list(EDITIONS),
        help="the editions to make (default: both, if the site has solutions)",
    )
    parser.add_argument(
        "--chapters",
        nargs="+",
        default=[],
        metavar="NAME",
        help="print only these pages, such as dqn or glossary, as excerpt.pdf",
    )
    options = parser.parse_args()
    try:
        source = read_source(options.site, options.chapters)
        name = "excerpt" if options.chapters else "book"
        print(*make_editions(source, options.solutions, name), sep="\n")
    except PdfError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
