"""Opening a document in the book's fonts and style, and printing it with Chromium."""

import base64
import html
from functools import cache
from io import BytesIO
from pathlib import Path

import matplotlib
from playwright.sync_api import Page
from pypdf import PdfReader

from tools.browser import TIMEOUT

HERE = Path(__file__).parent
# The text is in the site's own fonts. Code and rare symbols are in fonts that come with
# Matplotlib, and not with the system, so that the pages break alike on every machine.
FONTS = [
    ("Book Code", "normal", "normal", "DejaVuSansMono"),
    ("Book Code", "normal", "italic", "DejaVuSansMono-Oblique"),
    ("Book Code", "bold", "normal", "DejaVuSansMono-Bold"),
    ("Book Symbols", "normal", "normal", "DejaVuSans"),
]
# In a layer, the site's own rules give way to those of typography.css.
SITE_STYLES = "".join(
    f'@import "/_static/{name}.css" layer(site);' for name in ("fonts", "pygments", "print")
)


def open_document(page: Page, origin: str, title: str, body: str = "") -> None:
    page.set_default_timeout(TIMEOUT)
    page.emulate_media(media="print", color_scheme="light", reduced_motion="reduce")
    page.goto(f"{origin}/_static/")  # only so that the document has the site's origin
    page.set_content(
        '<!doctype html><html lang="en-GB" data-theme="light"><meta charset="utf-8">'
        f"<title>{html.escape(title)}</title><style>{SITE_STYLES}</style>"
        f"<style>{_font_faces()}{read('typography.css')}</style><body>{body}"
    )
    page.evaluate("Promise.all([...document.fonts].map((font) => font.load())).then(() => {})")


def print_document(page: Page) -> PdfReader:
    return PdfReader(BytesIO(page.pdf(prefer_css_page_size=True, print_background=True)))


def read(name: str) -> str:
    return (HERE / name).read_text("utf-8")


@cache
def _font_faces() -> str:
    rules = []
    for family, weight, style, name in FONTS:
        file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
        data = base64.b64encode(file.read_bytes()).decode()
        rules.append(
            f'@font-face {{font-family: "{family}"; font-weight: {weight}; '
            f"font-style: {style}; src: url(data:font/ttf;base64,{data})}}"
        )
    return "".join(rules)
