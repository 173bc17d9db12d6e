"""The prerequisite map, laid out like a commit graph.

Each chapter has a row, in reading order, and lines in the left margin join it to its
prerequisites. More chapters make the map taller but hardly wider, so it still fits a phone.
"""

from html import escape
from textwrap import wrap

from tools.contents import Entry

ROW, LINE, LANE, RADIUS = 25, 15, 13, 5  # pixels
LABEL_LETTER, CAPTION_LETTER = 9, 6.4  # generous widths of a letter, in pixels
CAPTION_LETTERS = 30  # in one line


def prerequisite_map(chapters: list[Entry]) -> str:
    """Inline SVG, so that it takes the theme's colours and its labels are links."""
    lanes = assign_lanes(chapters)
    labels = {chapter.name: chapter.label for chapter in chapters}
    left = LANE * (max(lanes.values()) + 1.5)
    points: dict[str, tuple[float, float]] = {}
    verticals, branches, links, text_width, height = [], [], [], 0.0, 0
    for chapter in chapters:
        x, y = points[chapter.name] = (LANE * (lanes[chapter.name] + 0.5), height + 14)
        for name in chapter.prerequisites:
            vertical, branch = _line(points[name], (x, y))
            verticals.append(vertical)
            branches.append(branch)
        earlier = ", ".join(labels[name] for name in chapter.prerequisites)
        caption = wrap(f"after {earlier}" if earlier else "no prerequisites", CAPTION_LETTERS)
        lines = "".join(
            f' <tspan class="prerequisites" x="{left}" dy="{LINE}">{escape(line)}</tspan>'
            for line in caption
        )
        links.append(
            f'<circle cx="{x}" cy="{y}" r="{RADIUS}"/><a href="../{chapter.page}.html">'
            f'<text x="{left}" y="{y + 5}">{escape(chapter.label)}{lines}</text></a>'
        )
        widths = [LABEL_LETTER * len(chapter.label), CAPTION_LETTER * max(map(len, caption))]
        text_width, height = max(text_width, *widths), height + ROW + LINE * len(caption)
    width = round(left + text_width)
    return (
        f'<div><svg class="rlbook-map" width="{width}" viewBox="0 0 {width} {height}" '
        'role="group" aria-label="Each chapter and its prerequisites">'
        f"{''.join([*verticals, *branches, *links])}</svg></div>"
    )


def assign_lanes(chapters: list[Entry]) -> dict[str, int]:
    """A chapter holds its lane down to the row of the last chapter that builds on it."""
    last_row = {
        name: row for row, chapter in enumerate(chapters) for name in chapter.prerequisites
    }
    lanes: dict[str, int] = {}
    for row, chapter in enumerate(chapters):
        taken = {lane for name, lane in lanes.items() if last_row.get(name, -1) > row}
        inherited = [lanes[name] for name in chapter.prerequisites]
        candidates = [*inherited, *range(len(taken) + 1)]
        lanes[chapter.name] = next(lane for lane in candidates if lane not in taken)
    return lanes


def _line(start: tuple[float, float], end: tuple[float, float]) -> tuple[str, str]:
    """The part that runs down the prerequisite's lane, and the part that turns out of it."""
    (x1, y1), (x2, y2) = start, end
    if x1 == x2:
        return f'<path d="M{x1} {y1}V{y2}"/>', ""
    turned = x1 + (8 if x2 > x1 else -8)
    return (
        f'<path d="M{x1} {y1}V{y2 - 8}"/>',
        f'<path class="gap" d="M{turned} {y2}H{x2}"/>'
        f'<path d="M{x1} {y2 - 8}Q{x1} {y2} {turned} {y2}H{x2}"/>',
    )
