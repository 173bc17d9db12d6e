"""The minor passages of a section, which are left to the speaker notes as a whole."""

import re
from itertools import groupby

from tools.slides import excerpts
from tools.slides.reading import DISPLAYS, RESULTS, Block, Section, kind_at

WALKTHROUGHS = ("from scratch", "in plain PyTorch", "in code", "in the library")
TEACHING = ("equation", "diagram", "interactive", "blockquote")
ANNOUNCES_CHECK = re.compile(r"\b(?:[Ww]e|[Ll]et us|To) (?:\w+ )?(?:check|confirm|verify)\b")
ABOUT_PROGRAMS = re.compile(r"\b(?:programs?|library|listings?|our code)\b")
CODE_FRACTION = 0.3  # of a section's sentences, above which it is about code


def is_walkthrough(section: Section) -> bool:
    return any(name.endswith(WALKTHROUGHS) for name in (section.title, section.part))


def main_blocks(section: Section, chapter: list[Section]) -> list[Block]:
    """An empty block of the kind "aside" marks where a paragraph was left out."""
    if _is_about_code(section, chapter):
        return []
    blocks = section.blocks
    if is_walkthrough(section):
        elsewhere = " ".join(b.text for s in chapter if s is not section for b in s.blocks)
        blocks = _until_second_plot(blocks, elsewhere)
    blocks = _without_checks(_without_proofs(blocks))
    displayed = " ".join(_all_text(block) for block in blocks if block.kind in DISPLAYS)
    kept: list[Block] = []
    for index, block in enumerate(blocks):
        is_aside = (
            block.kind == "instructions"
            or (block.kind in RESULTS and kind_at(kept, index - 1) == "aside")
            or ("common bugs" in section.title and _is_bug_in_code(blocks, index, displayed))
        )
        kept.append(Block("aside", position=block.position) if is_aside else block)
    return kept


def _is_about_code(section: Section, chapter: list[Section]) -> bool:
    """Whether it explains code, with nothing to show but that code and what it prints."""
    if any(b.kind in (*TEACHING, *DISPLAYS, "figure", "result table") for b in section.blocks):
        return False
    has_finding = any("✓ Checked" in block.text for block in section.blocks)
    sets_up_part = any(each.part == section.title and each is not section for each in chapter)
    if (has_finding or sets_up_part) and not is_walkthrough(section):
        return False
    paragraphs = [block.text for block in section.blocks if block.kind == "paragraph"]
    parts = [part for text in paragraphs for part in excerpts.sentences(text)]
    return sum(map(excerpts.is_about_code, parts)) > CODE_FRACTION * len(parts)


def _until_second_plot(blocks: list[Block], elsewhere: str) -> list[Block]:
    """The rest is kept if it teaches something new, or another section cites its figures."""
    figures = [n for n, block in enumerate(blocks) if block.kind == "figure"]
    if len(figures) < 2:
        return blocks
    stop = figures[1]
    while blocks[stop - 1].kind == "paragraph":
        stop -= 1
    if stop < figures[1] - 1:
        stop += 1  # the first of several paragraphs interprets what came before
    rest = blocks[stop:]
    labels = [
        block.text.split("**")[1].rstrip(".") for block in rest if block.kind == "caption"
    ]
    is_cited = any(re.search(rf"{label}\b", elsewhere) for label in labels)
    teaches = any(
        b.kind in TEACHING or (b.kind == "paragraph" and "**" in b.text) for b in rest
    )
    return blocks if is_cited or teaches else blocks[:stop]


def _without_checks(blocks: list[Block]) -> list[Block]:
    """An identity that only checks code is left out, unless the next paragraph leans on it."""
    runs = [list(run) for _, run in groupby(blocks, lambda block: block.kind in RESULTS)]
    kept: list[Block] = []
    for run, later in zip(runs, [*runs[1:], []], strict=False):
        is_needed = kind_at(later, 0) == "paragraph" and excerpts.leans_back(later[0].text)
        before = kept[-1] if kept else Block("")
        kept += [block for block in run if is_needed or not _is_check(block, before)]
    return kept


def _is_check(block: Block, before: Block) -> bool:
    if block.kind != "claim" or "≡ Exact" not in block.text:
        return False
    last = excerpts.sentences(before.text)[-1] if before.kind == "paragraph" else ""
    return (
        before.kind == "listing"
        or excerpts.is_about_code(re.sub(r"<[^>]*>", " ", block.text))
        or excerpts.introduces_code(last)
        or bool(ANNOUNCES_CHECK.search(last))
    )


def _is_bug_in_code(blocks: list[Block], index: int, displayed: str) -> bool:
    """Whether it is a bug that cannot be understood without the chapter's code."""
    heading, text = excerpts.split_heading(blocks[index].text)
    if blocks[index].kind != "paragraph" or not heading:
        return False
    names = re.findall(r"`\w+`", " ".join(excerpts.sentences(text)[:2]))
    return (
        any(name not in displayed for name in names)
        or kind_at(blocks, index + 1) in RESULTS
        or bool(ABOUT_PROGRAMS.search(text))
    )


def _all_text(block: Block) -> str:
    cells = (cell for row in block.rows for cell in row)
    return " ".join([block.text, *cells, *map(_all_text, block.children)])


def _without_proofs(blocks: list[Block]) -> list[Block]:
    """A proof is left to the notes, unless it has a numbered equation for others to cite."""
    kept: list[Block] = []
    start = None
    for block in blocks:
        if block.kind == "paragraph" and block.text.startswith("*Proof"):
            start = len(kept)
        kept.append(block)
        if start is not None and "∎" in block.text:
            if not any("\\tag" in each.text for each in kept[start:]):
                kept[start:] = [Block("proof", position=block.position)]
            start = None
    return kept
