"""Which of a section's prose goes on its slides. The rest goes in the speaker notes.

A paragraph is chosen for the job that it does, and is then shown whole, because a part of an
argument can say something other than the whole does.
"""

import re

from tools.slides import excerpts, exhibits
from tools.slides.passages import ANNOUNCES_CHECK, is_walkthrough
from tools.slides.reading import DISPLAYS, RESULTS, Block, Section, kind_at

EVIDENCE = (*RESULTS, "figure")
QUALIFIES = re.compile(
    r"(?i)\b(?:drawbacks?|disadvantages?|caveats?|(?:the|a) price|a tension|hypothesis"
    r"|(?:not|cannot) (?:isolate|prove|be read)|be careful)\b"
)
DESCRIBES_EXPERIMENT = re.compile(
    r"\b[Ww]e (?:\w+ )?(?:train|run|compare|measure|collect|remove|give|repeat|test|evaluate)\b"
)
POINTS_AT_FIGURE = re.compile(r"Figure \d+ [^:]*\.$")
POINTS_UP = re.compile(r"\w (?<!\bor )(?<!\bis )above(?:[,.;:]| (?:is|are|was|were|shows?)\b)")
SIGNPOST = re.compile(r"(?:Exercises? \d+|The next (?:section|chapter))\b[^:;]*\.$")


def is_worked_example(section: Section) -> bool:
    return section.title.startswith("Worked example")


def choose(section: Section, blocks: list[Block]) -> dict[int, set[int]]:
    """For each paragraph that is shown, by its index, the numbers of its sentences."""
    paragraphs = [n for n, block in enumerate(blocks) if block.kind == "paragraph"]
    wanted = {n for n in paragraphs if _has_job(section, blocks, n)}
    for index in reversed(paragraphs):
        if (
            index in wanted
            and index - 1 in paragraphs
            and excerpts.leans_back(blocks[index].text)
        ):
            wanted.add(index - 1)
    chosen: dict[int, set[int]] = {}
    for index in sorted(wanted):
        if numbers := _sentences_to_show(blocks, index, chosen):
            chosen[index] = numbers
    for index in set(paragraphs) - wanted:
        if kind_at(blocks, index + 1) in DISPLAYS:
            chosen[index] = _introduction(blocks[index])
    return chosen


def interprets(blocks: list[Block], index: int) -> bool:
    """Whether a paragraph comes straight after a result, and so says what it means."""
    kinds = [block.kind for block in blocks[:index] if block.kind != "caption"]
    return bool(kinds) and kinds[-1] in EVIDENCE and not _heading(blocks[index])


def _has_job(section: Section, blocks: list[Block], index: int) -> bool:
    block, kinds = blocks[index], [each.kind for each in blocks]
    before, after = kind_at(blocks, index - 1), kind_at(blocks, index + 1)
    if is_worked_example(section) or "equation" in (before, after) or after in EVIDENCE:
        return True
    if not section.part:  # the overview ends once it has named the chapter's subject
        return not any("**" in each.text for each in blocks[:index]) or after in exhibits.KINDS
    if interprets(blocks, index):
        return not section.part.endswith("from scratch") or bool(QUALIFIES.search(block.text))
    if after == "listing" or ("listing" in kinds and "equation" not in kinds[index:]):
        return False  # a walk through the code
    if is_walkthrough(section) and after not in (*exhibits.KINDS, *DISPLAYS):
        return "**" in block.text or bool(QUALIFIES.search(block.text))
    first_result = next((n for n, kind in enumerate(kinds) if kind in EVIDENCE), 0)
    sets_up = index < first_result and "equation" not in kinds[:first_result]
    if set(EVIDENCE) & set(kinds[index:]) and DESCRIBES_EXPERIMENT.search(block.text):
        sets_up = True
    parts = excerpts.sentences(block.text)
    text = " ".join(parts[: excerpts.lead_in(parts).start]) if after in DISPLAYS else block.text
    defines_symbol = "equation" in kinds[index:] and excerpts.DEFINES_SYMBOL.search(block.text)
    is_only_prose = set(kinds) == {"paragraph"}
    return bool(
        index == 0
        or sets_up
        or is_only_prose
        or defines_symbol
        or after in exhibits.KINDS
        or _heading(block)
        or "**" in text
        or QUALIFIES.search(text)
    )


def _introduction(block: Block) -> set[int]:
    """The sentence that introduces a list or a table, from a paragraph with no other job."""
    parts = excerpts.sentences(excerpts.split_heading(block.text)[1])
    run = excerpts.lead_in(parts)
    is_about_code = any(excerpts.points_at_code(parts[n]) for n in run)
    leans = not excerpts.stands_alone(parts[run.start])
    return set(run) if parts[-1].endswith(":") or not (is_about_code or leans) else set()


def _heading(block: Block) -> str:
    return excerpts.split_heading(block.text)[0]


def _sentences_to_show(
    blocks: list[Block], index: int, chosen: dict[int, set[int]]
) -> set[int]:
    """All but those about code or other pages, and those that lean on something not shown."""
    parts = excerpts.sentences(excerpts.split_heading(blocks[index].text)[1])
    before, after = kind_at(blocks, index - 1), kind_at(blocks, index + 1)
    earlier = [n for n in range(index) if blocks[n].kind in ("paragraph", "listing", "aside")]
    all_above_is_shown = all(n in chosen for n in earlier)
    follows_shown = (
        index - 1 not in earlier or index - 1 in chosen or bool(_heading(blocks[index]))
    )

    shown: set[int] = set()
    for number, part in enumerate(parts):
        if part.startswith("In the code"):
            break  # the rest of the paragraph describes that code
        if number == 0 and before == "equation" and part[0].islower():
            shown.add(number)  # it finishes the equation's sentence
            continue
        if (
            excerpts.points_at_code(part)
            or SIGNPOST.match(part)
            or (POINTS_UP.search(part) and not all_above_is_shown)
            or (part is parts[-1] and after not in EVIDENCE and ANNOUNCES_CHECK.match(part))
        ):
            continue
        has_context = number - 1 in shown if number else follows_shown
        if has_context or excerpts.stands_alone(part):
            shown.add(number)
        elif after in EVIDENCE and part.startswith("We "):
            shown.add(number)  # what was done is needed to read the result
        elif after in EVIDENCE and number and _can_be_restored(parts[number - 1]):
            shown |= {number - 1, number}

    last = len(parts) - 1
    if after == "equation" or (after in DISPLAYS and parts[last].endswith(":")):
        shown.update(excerpts.lead_in(parts))  # the display completes its sentence
    if after in ("diagram", "interactive") and POINTS_AT_FIGURE.match(parts[last]):
        shown.discard(last)  # the caption says the same
    return shown


def _can_be_restored(sentence: str) -> bool:
    """Whether a sentence that names some code can be shown for the sake of the next."""
    return excerpts.stands_alone(sentence) and not excerpts.introduces_code(sentence)
