"""Opening a finished deck in a browser, to find what would spoil a lecture."""

from pathlib import Path

from playwright.sync_api import Browser

from tools.browser import TIMEOUT

INSPECT = Path(__file__).with_name("inspect_deck.js").read_text("utf-8")
SMALLEST_TYPE = 20  # pixels on a slide 1280 wide, which is 15 points on a 13.33 inch one
REQUIRED = ("objectives", "diagram", "equations", "pseudocode", "results", "questions")


def find_faults(browser: Browser, deck: Path) -> list[str]:
    """The deck is opened as a file, as a lecturer's copy is, and may load nothing else."""
    faults: list[str] = []
    address = deck.resolve().as_uri()
    with browser.new_page(reduced_motion="reduce") as page:
        page.on("pageerror", lambda error: faults.append(f"script error: {error.message}"))
        page.on(
            "request",
            lambda request: (
                faults.append(f"it needs another file: {request.url}")
                if request.url != address and not request.url.startswith(("data:", "blob:"))
                else None
            ),
        )
        page.goto(address, timeout=TIMEOUT)
        found = page.evaluate(INSPECT, SMALLEST_TYPE)
    faults += found["faults"]
    faults += [
        f'no slide has its {part}: see "The pattern" in docs/writing.md'
        for part in REQUIRED
        if part not in found["holds"]
    ]
    return [f"{deck.name}: {fault}" for fault in faults]
