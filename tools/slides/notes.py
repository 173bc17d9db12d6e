"""Speaker notes: the chapter's own prose around what each slide shows."""

from tools.slides import markup
from tools.slides.outline import LEFT_OUT
from tools.slides.reading import Block, Section
from tools.slides.topics import Topic


def speaker_notes(slides: list[Topic], sections: list[Section]) -> list[str]:
    """Each block goes to the slides that show some of it, or else to the nearest slide."""
    shown = [_positions(slide) for slide in slides]
    notes = [""] * len(slides)
    for section in sections:
        if section.part in (*LEFT_OUT, "Summary"):
            continue
        own = {block.position for block in section.blocks}
        candidates = [n for n, positions in enumerate(shown) if positions & own]
        figure = 0
        for block in section.blocks:
            if block.kind == "interactive":
                figure = block.position
            place = figure if block.kind == "instructions" else block.position
            distances = {
                n: min(abs(place - 0.25 - position) for position in shown[n])
                for n in candidates or range(len(slides))
            }
            for n, distance in distances.items():
                if distance == min(distances.values()):
                    notes[n] += _html(block)
    return notes


def _positions(slide: Topic) -> set[int]:
    positions = {item.position for item in slide.items}
    return positions | {slide.exhibit.position} if slide.exhibit else positions


def _html(block: Block) -> str:
    inside = "".join(map(_html, block.children))
    match block.kind:
        case "paragraph" | "caption" | "instructions":
            return f"<p>{markup.inline(block.text)}</p>"
        case "equation":
            return markup.equation(block.text)
        case "table":
            return markup.table(block.rows)
        case "list":
            return f"<ul>{inside}</ul>" if block.start is None else f"<ol>{inside}</ol>"
        case "list_item":
            return f"<li>{inside}</li>"
        case "blockquote" if not block.children[0].text.startswith("**Algorithm"):
            return f"<blockquote>{inside}</blockquote>"
    return ""
