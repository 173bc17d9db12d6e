"""Making each edition of the book, from the built site to a checked file."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from joblib import Parallel, cpu_count, delayed

from tools.browser import open_browser, serve
from tools.pdf.binding import bind
from tools.pdf.body import print_body
from tools.pdf.checks import check_pdf
from tools.pdf.front_matter import print_front_matter
from tools.pdf.source import PdfError, Source

EDITIONS = {"without": [False], "with": [True], "both": [False, True]}


def make_editions(
    source: Source, solutions: str | None = None, name: str = "book"
) -> list[str]:
    """Writes the PDFs into the site's downloads/, and returns a line about each.

    Args:
        solutions: "with", "without" or "both". By default, each edition that the site allows.
    """
    folder = source.site / "downloads"
    files = {False: folder / f"{name}.pdf", True: folder / f"{name}-with-solutions.pdf"}
    wanted: Sequence[bool] = EDITIONS[solutions or "both"]
    if not source.count_solutions():
        files[True].unlink(missing_ok=True)  # or a course's site would publish the solutions
        if solutions in ("with", "both"):
            raise PdfError(
                f"The pages in {source.site} have no solutions to print. Use `--solutions "
                "without`, or set `show_solutions: true` in _config.yml and run `make book`."
            )
        wanted = [False]
    folder.mkdir(exist_ok=True)
    in_parallel = Parallel(min(len(wanted), cpu_count()))
    return in_parallel(delayed(make_edition)(source, each, files[each]) for each in wanted)


def make_edition(source: Source, solutions: bool, file: Path) -> str:
    file.unlink(missing_ok=True)  # a failure must not leave an older book to be published
    edition = "With worked solutions" if solutions else ""
    with serve(source.site) as origin, open_browser() as browser:
        with browser.new_page() as page:
            body = print_body(page, origin, source, solutions)
        with browser.new_page() as page:
            front = print_front_matter(page, origin, source, body, edition)
    bind(source, front, body, file)
    expected = source.count_solutions() if solutions else 0
    if problems := check_pdf(file, body.headings, front.numbering.front, expected):
        kept = shutil.move(file, mkdtemp(prefix="rejected-"))
        opening = f"{file.name} was printed wrongly, and has been moved to {kept}:"
        raise PdfError("\n  ".join([opening, *problems]))
    pages = front.numbering.front + body.length
    return f"{file}: {pages} pages, {file.stat().st_size / 1e6:.1f} MB"
