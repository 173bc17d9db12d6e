"""Opening a finished deck in a browser, to find what would spoil a lecture."""

from pathlib import Path

from playwright.sync_api import Browser

from tools.browser import TIMEOUT

INSPECT = Path(__file__).with_name("inspect_deck.js").read_text("utf-8")
SMALLEST_TYPE = 20  # pixels on a slide 1280 wide, which is 15 points on a 13.33 inch one
REQUIRED = ("objectives", "diagram", "equations", "pseudocode", "results", "questions")


class Checker:
    def __init__(self, browser: Browser) -> None:
        self._errors: list[str] = []
        self._requests: list[str] = []
        self._page = browser.new_page(reduced_motion="reduce")
        self._page.on("pageerror", lambda error: self._errors.append(error.message))
        self._page.on("request", lambda request: self._requests.append(request.url))

    def faults(self, deck: Path) -> list[str]:
        """The deck is opened as a file, as a lecturer's copy is, and may load nothing else."""
        self._errors.clear()
        self._requests.clear()
        address = deck.resolve().as_uri()
        self._page.goto(address, timeout=TIMEOUT)
        found = self._page.evaluate(INSPECT, SMALLEST_TYPE)
        others = [url for url in self._requests if not url.startswith((address, "data:"))]
        faults = [
            *found["faults"],
            *(f"script error: {message}" for message in self._errors),
            *(f"it needs another file: {url}" for url in others),
            *(
                f'no slide has its {part}: see "The pattern" in docs/writing.md'
                for part in REQUIRED
                if part not in found["holds"]
            ),
        ]
        return [f"{deck.name}: {fault}" for fault in faults]
