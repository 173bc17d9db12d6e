"""Sizing and placing a figure, an animation or an interactive figure on a slide."""

import base64
import html
import io
from dataclasses import replace

from bs4 import BeautifulSoup
from PIL import Image

from tools.slides.reading import Block
from tools.slides.topics import Exhibit, Topic

KINDS = ("diagram", "figure", "animation", "interactive")
# The room for a picture in each placement, as a width and a height in pixels.
ROOM = {"above": (1000, 330), "beside": (730, 540), "tall": (730, 648)}
LIVE_ZOOMS = (1.5, 1.35, 1.2)
LARGEST_SCALE = 0.9  # figures are stored at twice their size on the page


def exhibit(block: Block) -> Exhibit:
    if block.kind in ("diagram", "figure"):
        holds = "diagram" if block.kind == "diagram" else ""
        return _picture(block.text, block.alt, block.position, holds)
    if block.kind == "animation":
        width, height = _size(_first_image(block, "img")[0])
        shown = min(560, round(440 * width / height))
        player = f'<div class="animation" style="width:{shown}px">{block.text}</div>'
        return Exhibit(player, "beside", block.position)
    return _picture(*_first_image(block, "img.rlbook-fallback"), block.position)


def made_live(static: Topic, block: Block, caption: str) -> Topic:
    """An interactive figure as large as fits, with its static picture as the last resort."""
    topic = static
    for zoom in sorted(LIVE_ZOOMS):
        figure = (
            f'<figure><div class="live" style="zoom:{zoom}">{block.text}</div>'
            f"<figcaption>{caption}</figcaption></figure>"
        )
        live = Exhibit(figure, "whole", block.position)
        topic = replace(static, items=[], exhibit=live, fallback=topic)
    return topic


def description(block: Block) -> str:
    """The alt text of an animation, which has no caption."""
    return _first_image(block, "img")[1]


def _picture(png: str, alt: str, position: int, holds: str = "") -> Exhibit:
    width, height = _size(png)
    placement = (
        "above" if height < 0.42 * width else "tall" if height > 0.85 * width else "beside"
    )
    room_width, room_height = ROOM[placement]
    scale = min(room_width / width, room_height / height, LARGEST_SCALE)
    image = (
        f'<img src="data:image/png;base64,{png}" alt="{html.escape(alt)}" '
        f'width="{round(width * scale)}" height="{round(height * scale)}">'
    )
    return Exhibit(image, placement, position, holds)


def _first_image(block: Block, selector: str) -> tuple[str, str]:
    image = BeautifulSoup(block.text, "html.parser").select_one(selector)
    if image is None:
        raise ValueError(f"An {block.kind} output has no {selector} to show on a slide.")
    return str(image["src"]).partition("base64,")[2], str(image.get("alt", ""))


def _size(picture: str) -> tuple[int, int]:
    with Image.open(io.BytesIO(base64.b64decode(picture))) as image:
        return image.size
