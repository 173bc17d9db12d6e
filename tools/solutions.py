"""Folding each worked solution under its exercise, on the site."""

import html
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from rlbook_lib.course.problems import Problem, read_chapter
from rlbook_lib.course.worked import Block, recorded_outputs, worked
from tools.sphinx_layout import keeps_its_colours

RECORDED = "*The outputs here are from a recorded run of this code.*"


def fold_solutions(notebook: NotebookNode, chapter: str) -> None:
    for problem in read_chapter(chapter).problems:
        starts = [cell.source.startswith(problem.heading) for cell in notebook.cells]
        after = starts.index(True) + 1 + problem.checked
        cell = new_markdown_cell(folded(problem), id=f"solution-{problem.number}")
        notebook.cells.insert(after, cell)


def folded(problem: Problem) -> str:
    notes = worked(problem)
    parts = [_fenced(notes.answer, "python")] if notes.answer else []
    for block in notes.solution:
        parts.append(_fenced(block.text, "python") if block.is_code else block.text)
        if block.is_code:
            parts += [_shown(o, block) for o in recorded_outputs(problem.chapter, block.text)]
    if any(block.is_code for block in notes.solution):
        parts.append(RECORDED)
    opening = '<details class="rlbook-solution">\n<summary>Solution</summary>'
    return "\n\n".join([opening, *parts, "</details>"])


def _fenced(text: str, language: str) -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def _shown(output: dict[str, Any], block: Block) -> str:
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "image/png" in data:
        width = output["metadata"].get("image/png", {}).get("width", 540)
        source, alt = f"data:image/png;base64,{data['image/png']}", html.escape(block.alt)
        rich = f'<img src="{source}" alt="{alt}" width="{width}">'
    elif "text/html" in data:
        rich = data["text/html"]
    else:
        return _fenced(data["text/plain"], "text")
    classes = "rlbook-recorded" + " rlbook-true-colours" * keeps_its_colours(block.text, "")
    return f'<div class="{classes}" tabindex="0">{rich}</div>'
