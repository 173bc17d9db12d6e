"""Open every built page in headless Chromium, and report what a reader would find broken.

Run it as `python -m tools.check_site`. Set CHROMIUM to a browser's path if none is on PATH.
"""

import argparse
import sys
from collections import ChainMap, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from joblib import cpu_count
from playwright.sync_api import Page, Request, Response

from tools.browser import TIMEOUT, open_browser, serve
from tools.check_search import check_search
from tools.project import ROOT

MOST_BROWSERS = 5
VIEWS = [("light", 1280), ("dark", 1280), ("light", 360)]  # theme, width
INSPECT = (Path(__file__).parent / "inspect_page.js").read_text("utf-8")
RUN_AXE = (Path(__file__).parent / "run_axe.js").read_text("utf-8")
USE_DRAWER = """() => {
  const button = document.querySelector("button.secondary-toggle");
  if (!button?.checkVisibility()) return false;
  button.click();
  const drawer = document.querySelector("dialog[open]");
  const link = drawer?.querySelector("a[href^='#']");
  // The click needs a position, because the theme closes a drawer after a click outside it.
  const { x, y } = drawer?.getBoundingClientRect() ?? {};
  const click = { bubbles: true, clientX: x + 9, clientY: y + 9 };
  link?.dispatchEvent(new MouseEvent("click", click));
  const staysOpen = Boolean(link) && drawer.open;
  drawer?.close();
  return staysOpen;
}"""
OUR_CONTENT = "article"  # the theme's menus around it are not ours to fix


def check_site(site: Path, screenshots: Path | None = None) -> dict[str, list[str]]:
    """Each page's problems."""
    pages = [page.relative_to(site).as_posix() for page in sorted(site.rglob("*.html"))]
    # The decks in downloads/ are checked by tools.slides, which makes them.
    pages = [page for page in pages if not page.startswith(("_", "downloads/"))]
    if not pages:
        raise SystemExit(f"There are no pages in {site}. Build them with `make book`.")
    # One page keeps one core busy. The extra browser works while another waits for a page.
    browsers = min(cpu_count() + 1, MOST_BROWSERS, len(pages))
    waiting = deque(enumerate(pages))
    with serve(site) as origin, ThreadPoolExecutor(browsers) as pool:
        checker = _Checker(site, origin, screenshots)
        problems = ChainMap(*pool.map(checker.check_pages, [waiting] * browsers))
    return {name: list(dict.fromkeys(problems[name])) for name in pages}


class _Checker:
    """Shared by the browsers, each of which has its own thread."""

    def __init__(self, site: Path, origin: str, screenshots: Path | None) -> None:
        self._site, self._origin, self._screenshots = site, origin, screenshots
        self._passed_styles: set[str] = set()  # see run_axe.js
        self._read = cache(partial(Path.read_text, encoding="utf-8"))

    def check_pages(self, waiting: deque[tuple[int, str]]) -> dict[str, list[str]]:
        problems: dict[str, list[str]] = {}
        found: list[str] = []
        # With one tab, the browser compiles the site's scripts and loads its fonts once.
        with open_browser() as browser, browser.new_page() as page:
            page.set_default_timeout(TIMEOUT)
            self._listen(page, found)
            while True:
                try:
                    number, name = waiting.popleft()
                except IndexError:
                    return problems
                # A page is loaded once, and then resized and recoloured. Pages take turns
                # to start in each view, so that loading is tested in all of them.
                first = number % len(VIEWS)
                inspected = self._check(page, name, VIEWS[first:] + VIEWS[:first])
                problems[name] = [*found, *inspected]
                found.clear()

    def _check(self, page: Page, name: str, views: list[tuple[Any, int]]) -> list[str]:
        problems: list[str] = []
        for number, (theme, width) in enumerate(views):
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=theme)
            if number == 0:
                self._load(page, name)
            report = page.evaluate(INSPECT, OUR_CONTENT)
            problems += [*report["problems"], *self._broken_links(report["links"])]
            if page.locator(OUR_CONTENT).count():
                problems += self._accessibility_problems(page)
            problems += _drawer_problems(page)
            if self._screenshots:
                picture = self._screenshots / f"{Path(name).stem}-{theme}-{width}.png"
                page.screenshot(path=picture, full_page=True)
        return problems

    def _load(self, page: Page, name: str) -> None:
        address = f"{self._origin}/{name}"
        page.goto(address, wait_until="commit")
        if 'http-equiv="refresh"' in self._read(self._site / name).lower():
            page.wait_for_url(lambda url: url != address, wait_until="commit")
        page.wait_for_load_state("load")  # inspect_page.js waits for maths, fonts and images
        page.evaluate(AXE_SCRIPT)

    def _listen(self, page: Page, problems: list[str]) -> None:
        def note_foreign(request: Request) -> None:
            if not request.url.startswith((f"{self._origin}/", "blob:", "data:")):
                problems.append(f"request to another site: {request.url}")

        def note_missing(response: Response) -> None:
            if response.status >= 400 and not response.url.endswith("favicon.ico"):
                problems.append(f"missing file: {response.url.removeprefix(self._origin)}")

        page.on("request", note_foreign)
        page.on("response", note_missing)
        page.on("pageerror", lambda error: problems.append(f"script error: {error.message}"))

    def _accessibility_problems(self, page: Page) -> Iterator[str]:
        known = list(self._passed_styles)
        report = page.evaluate(RUN_AXE, {"ourContent": OUR_CONTENT, "passedStyles": known})
        self._passed_styles.update(report["passedStyles"])
        for found in report["violations"]:
            if found["impact"] in ("serious", "critical"):
                html = found["html"].replace(' data-sample=""', "")[:100]
                detail = " ".join(f"{html} {found['failureSummary']}".split())
                yield f"accessibility ({found['id']}): {detail}"

    def _broken_links(self, links: list[str]) -> Iterator[str]:
        for link in dict.fromkeys(links):
            if link.startswith(self._origin) and not self._resolves(link):
                yield f"broken link: {link.removeprefix(self._origin)}"

    def _resolves(self, link: str) -> bool:
        address = urlsplit(link)
        target = self._site / unquote(address.path).lstrip("/")
        target = target / "index.html" if target.is_dir() else target
        if not target.is_file():
            return False
        anchor = unquote(address.fragment)
        return not anchor or f'id="{anchor}"' in self._read(target)


def _drawer_problems(page: Page) -> Iterator[str]:
    """On a phone, choosing a section from the contents must close them."""
    if page.evaluate(USE_DRAWER):
        yield "the contents drawer stays open after a link in it is followed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=ROOT / "_build" / "html")
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of each page")
    options = parser.parse_args()
    problems = check_site(options.site, options.screenshots)
    if (options.site / "book" / "appendices" / "glossary.html").exists():  # the whole book
        problems["search.html"] += check_search(options.site)
    for name, found in problems.items():
        print(f"{'FAIL' if found else 'ok  '} {name}", *found, sep="\n       ")
    failed = sum(map(bool, problems.values()))
    print(f"pages: {len(problems) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
