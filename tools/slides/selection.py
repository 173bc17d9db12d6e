"""Which sentences of a section's prose go on its slides. The rest go in the speaker notes."""

import re
from itertools import pairwise

from tools.slides import excerpts, exhibits
from tools.slides.reading import Block, Section

DISPLAYS = ("equation", "list", "table")
RESULTS = ("claim", "printed", "result table")
# How many words of a paragraph are taken, by the job that they do.
LEAD_IN, EXPLANATION, OPENING, SET_UP = 35, 35, 45, 50
GAP = 45
SIGNS_OFF = re.compile(r"That is (?:all|the whole)\b")
POINTS_AT_FIGURE = re.compile(r"Figure \d+ [^:]*\.$")


def is_worked_example(section: Section) -> bool:
    return section.title.startswith("Worked example")


def without_proofs(blocks: list[Block]) -> list[Block]:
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


def choose(section: Section, blocks: list[Block], index: int) -> set[int]:
    """The numbers of the sentences to show from the paragraph `blocks[index]`."""
    heading, text = excerpts.split_heading(blocks[index].text)
    parts = excerpts.sentences(text)
    before = blocks[index - 1].kind if index else ""
    later = [block.kind for block in blocks[index + 1 :]]
    after = later[0] if later else ""
    kinds = {block.kind for block in blocks}

    def until_code(run: range) -> set[int]:
        stop = next((n for n in run if excerpts.is_about_code(parts[n])), run.stop)
        return set(range(run.start, stop))

    chosen: set[int] = set()
    if is_worked_example(section):
        chosen |= until_code(range(len(parts)))
    elif heading and heading != "Proof.":
        chosen.update(excerpts.opening(parts, OPENING))
    elif before == "equation":
        run = excerpts.opening(parts, EXPLANATION)
        chosen |= until_code(run) | ({0} if text[0].islower() else set())
    elif after != "listing" and ("listing" not in kinds or "equation" in later):
        is_only_prose = kinds <= {"paragraph", "list", "table", "blockquote"}
        if is_only_prose and _refers_back(blocks[index + 1 : index + 2]):
            chosen |= until_code(excerpts.opening(parts, 2 * OPENING))
        elif index == 0 or is_only_prose:
            chosen |= until_code(excerpts.opening(parts, OPENING))
    if before in (*RESULTS, "caption") and "**" in text and not chosen:
        chosen |= until_code(excerpts.opening(parts, OPENING))  # what leads to a new term
    if after in DISPLAYS:
        run = excerpts.lead_in(parts, LEAD_IN)
        if after == "equation" or parts[-1].endswith(":") or until_code(run) == set(run):
            chosen.update(run)
    elif (after in RESULTS or after in exhibits.KINDS) and not heading:
        chosen |= _set_up(parts)
        if (before == "listing" and not excerpts.stands_alone(parts[0])) or SIGNS_OFF.match(
            text
        ):
            chosen.discard(0)  # it speaks of the code above
    if "equation" in later or before == "equation":
        defining = excerpts.symbol_definitions(parts)
        chosen |= {n for n in defining if not excerpts.is_about_code(parts[n])}
    if POINTS_AT_FIGURE.match(parts[-1]) and after in exhibits.KINDS:
        chosen.discard(len(parts) - 1)  # the caption says the same
    return _bridge(chosen, parts)


def _refers_back(blocks: list[Block]) -> bool:
    firsts = [excerpts.sentences(b.text)[0] for b in blocks if b.kind == "paragraph"]
    return not all(map(excerpts.stands_alone, firsts))


def _set_up(parts: list[str]) -> set[int]:
    """What was done to get a result: the sentences before any about the code."""
    stop = next((n for n, part in enumerate(parts) if excerpts.is_about_code(part)), len(parts))
    if excerpts.word_count(*parts[:stop]) <= 2 * SET_UP:
        return set(range(stop))
    return set(excerpts.lead_in(parts[:stop], SET_UP))


def _bridge(chosen: set[int], parts: list[str]) -> set[int]:
    """Leaving out a few words between two excerpts saves little, and breaks the argument."""
    for before, after in pairwise(sorted(chosen)):
        gap = parts[before + 1 : after]
        if excerpts.word_count(*gap) <= GAP and not any(map(excerpts.is_about_code, gap)):
            chosen = chosen | set(range(before, after))
    return chosen
