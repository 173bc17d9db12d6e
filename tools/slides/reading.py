"""A notebook and its outputs, read as a list of sections that each hold a list of blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import dedent

from markdown_it.tree import SyntaxTreeNode
from nbformat import NotebookNode

from tools.outputs import Outputs
from tools.slides.markup import MARKDOWN

DISPLAYS = ("equation", "list", "table")
RESULTS = ("claim", "printed", "result table")
LISTING_TAGS = {"from-scratch", "remove-input"}
CAPTION = re.compile(r"\*\*Figure \d+\.\*\*")
INSTRUCTION = re.compile(
    r"(?:^|[.,:] )(?:(?:Now|Then) )?(?:press|move|set|choose|select|lower|raise|drag|paint|try"
    r"|switch|click|change) ",
    re.IGNORECASE,
)
OUTPUT_CLASSES = {
    "rlbook-interactive": "interactive",
    "rlbook-player": "animation",
    "rlbook-claim": "claim",
    "rlbook-table": "result table",
}


@dataclass
class Block:
    """A paragraph, an equation, an output, or any other part of a section.

    Attributes:
        text: Markdown for the parts of the text, TeX for an equation, HTML for a rich output,
            base64 for a figure, and plain text for what was printed.
        children: The blocks inside a quotation, a list or a list's item.
        rows: A table's cells, with the header first.
        start: The number of a numbered list's first item.
        position: Its place among all of the chapter's blocks.
    """

    kind: str
    text: str = ""
    children: list["Block"] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    start: int | None = None
    alt: str = ""
    position: int = 0


@dataclass
class Section:
    """The blocks under one heading. `part` is the second-level heading that it falls under."""

    title: str
    part: str
    blocks: list[Block] = field(default_factory=list)


def kind_at(blocks: list[Block], index: int) -> str:
    return blocks[index].kind if 0 <= index < len(blocks) else ""


def read_sections(notebook: NotebookNode, outputs: Outputs) -> list[Section]:
    """The first section is the chapter's opening, whose `part` is empty."""
    sections = [Section("", "")]
    for position, block in enumerate(_blocks(notebook, outputs)):
        _place(block, position)
        if block.kind == "h2":
            sections.append(Section(block.text, block.text))
        elif block.kind in ("h3", "h4"):
            sections.append(Section(block.text, sections[-1].part))
        elif block.kind != "h1":
            if _is_instruction(block, sections[-1].blocks):
                block.kind = "instructions"
            sections[-1].blocks.append(block)
    return sections


def _is_instruction(block: Block, earlier: list[Block]) -> bool:
    """Whether it is prose under an interactive figure that tells the reader what to try."""
    prose = ("caption", "paragraph", "instructions")
    above = [each.kind for each in earlier if each.kind not in prose][-1:]
    is_under_figure = block.kind == "paragraph" and above == ["interactive"]
    return is_under_figure and bool(INSTRUCTION.search(block.text))


def _place(block: Block, position: int) -> None:
    block.position = position
    for child in block.children:
        _place(child, position)


def _blocks(notebook: NotebookNode, outputs: Outputs) -> Iterator[Block]:
    remaining = iter(outputs)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield from map(_text_block, SyntaxTreeNode(MARKDOWN.parse(cell.source)).children)
        elif cell.cell_type == "code":
            shown, tags = next(remaining), set(cell.metadata.get("tags", []))
            if tags & LISTING_TAGS:
                yield Block("listing")
            if not tags & {"remove-cell", "remove-output"}:
                yield from filter(None, (_output_block(each, cell) for each in shown))


def _text_block(node: SyntaxTreeNode) -> Block:
    match node.type:
        case "heading":
            return Block(node.tag, node.children[0].content)
        case "paragraph":
            text = node.children[0].content.replace("\n", " ")
            return Block("caption" if CAPTION.match(text) else "paragraph", text)
        case "math_block":
            return Block("equation", re.sub(r"(?m)^\s*> ?", "", node.content).strip())
        case "table":
            rows = [row for group in node.children for row in group.children]
            return Block(
                "table", rows=[[c.children[0].content for c in r.children] for r in rows]
            )
        case "bullet_list" | "ordered_list":
            start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
            return Block("list", children=list(map(_text_block, node.children)), start=start)
        case "blockquote" | "list_item":
            return Block(node.type, children=list(map(_text_block, node.children)))
        case "html_block":
            return Block("html", node.content)
    return Block("listing")


def _output_block(output: NotebookNode, cell: NotebookNode) -> Block | None:
    if output.output_type == "stream":
        text = dedent(output.text).strip("\n")
        is_folded = "hide-input" in cell.metadata.get("tags", [])
        # What a visible cell prints is about its code, unless it is laid out as a table.
        is_table = len(re.findall(r"(?m)^[^[(\n]*\w  +[\w+-].*$", text)) >= 3
        return Block("printed", text) if is_folded or is_table else None
    data = output.get("data", {})
    html = data.get("text/html", "")
    for name, kind in OUTPUT_CLASSES.items():
        if re.search(rf'class="[^"]*\b{name}[" ]', html):
            return Block(kind, html)
    if "image/png" in data:
        alt = cell.metadata.get("mystnb", {}).get("image", {}).get("alt", "")
        kind = "diagram" if "rl.Diagram(" in cell.source else "figure"
        return Block(kind, data["image/png"].strip(), alt=alt)
    return None
