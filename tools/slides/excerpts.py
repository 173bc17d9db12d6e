"""Sentences, and what each depends on. They are never cut or reworded."""

import re

PROTECTED = re.compile(r"\$[^$]+\$|`[^`]+`|\]\([^)]*\)|\b(?:et al|e\.g|i\.e|vs|cf)\.")
BOUNDARY = re.compile(r"[.?!][\"”)]?\*{0,2} +(?=[^a-z ])")
RUN_IN_HEADING = re.compile(r"\*([^*]+[.?])\* +")
REFERS_BACK = re.compile(
    r"\(?(?:This|That|These|Those|It|Its|They|Their|Such|So|Then|Hence|Thus|But|And|Or|Nor|Yet"
    r"|Therefore|However|Otherwise|Instead|Moreover|Finally|Both|Here|There(?! (?:is|are))"
    r"|Neither|(?:Each|All|One|None) (?:of|is|are|has|have|one)"
    r"|For example|In other words|Similarly|Likewise|Now|Next|Again|Also"
    r"|The (?:result|same|other|first|second|third|last|rest|answer|reason))\b"
    r"|(?:\S+ ){0,5}(?:those|such|them|therefore|then|also|instead|it)\b"
    r"|[^:]*\b(?:this|these)\b(?! chapter| book)"
)
NEXT_IN_SERIES = re.compile(r"(?:The |In the )?(?:[Ss]econd|[Tt]hird|[Ff]ourth|other)\b|But\b")
ANNOUNCES_SERIES = re.compile(r"^(?:\S+ ){0,5}(?:[Tt]wo|[Tt]hree|[Ff]our) \w+s\b[^,:]{0,30}\.$")
PROMISES_MORE = re.compile(r"\?$|^There (?:is|are) (?:an?|another|two|three) .{0,40}$")
DEFINES_SYMBOL = re.compile(
    r"(?:\b[Ll]et|\b[Ww]rite|\bdenotes?|^Here|^The symbol|^Recall|^Suppose)\b(?! us).*\$"
)
# Names of environments, such as `CartPole-v1`, are set as code but are not about the code.
ABOUT_CODE = re.compile(
    r"`|^Here is an? |\b(?:next|following|this|folded) (?:cell|function)"
    r"|\b(?:class|function|cell)s? (?:below|above)|\blistings?\b"
    r"|\b[Tt]he (?:code|cell|library)\b"
)
INTRODUCES_CODE = re.compile(
    r"\b(?:next|following|folded|the) cell\b|\b(?:next|following|folded) function"
    r"|\b(?:class|function|cell|code)s? (?:below|above)|\blistings?\b|\b[Tt]he code\b"
    r"|^In code\b|^The cell\b|^Here is (?:an?|the) "
)
NAMES_CODE = re.compile(
    r"^`|^The library\b|`(?:rl|eq|self|torch|np)\.|`[\w.]+\("
    r"|\b(?:function|method|class|argument|call to)s? `"
    r"|` (?:wrapper|class|function|method|argument)\b"
)
ANSWERS_EARLIER = re.compile(r"(?:The|A) (?:first|second|third|other|last) |.*\btoo[.,]")
SHORT_SENTENCE = 8  # words


def sentences(text: str) -> list[str]:
    masked = PROTECTED.sub(lambda found: "X" * len(found[0]), text)
    ends = [found.end() for found in BOUNDARY.finditer(masked)]
    pieces = (text[a:b].strip() for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece and piece != "∎"] or [text]


def word_count(*texts: str) -> int:
    """A formula counts as one word, or as more if it is long."""
    text = re.sub(
        r"\$[^$]+\$", lambda found: "x" + " x" * (len(found[0]) // 20), " ".join(texts)
    )
    return len(text.split())


def printed_length(text: str) -> int:
    """Roughly how many characters wide some Markdown is."""
    return len(re.sub(r"[$*`{}_^]|\\[,;!]", "", re.sub(r"\\[a-zA-Z]+", "x", text)))


def split_heading(text: str) -> tuple[str, str]:
    """A paragraph's run-in heading, such as "*The loss.*", and the rest of it."""
    found = RUN_IN_HEADING.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def stands_alone(sentence: str) -> bool:
    return not sentence[:1].islower() and not REFERS_BACK.match(sentence)


def is_about_code(sentence: str) -> bool:
    return bool(ABOUT_CODE.search(re.sub(r"`[\w/]+-v\d`", "", sentence)))


def points_at_code(sentence: str) -> bool:
    """Whether it describes or introduces code, rather than only naming a quantity."""
    without_environments = re.sub(r"`[\w/]+-v\d`", "It", sentence)
    return introduces_code(sentence) or bool(NAMES_CODE.search(without_environments))


def introduces_code(sentence: str) -> bool:
    return bool(INTRODUCES_CODE.search(sentence))


def leans_back(paragraph: str) -> bool:
    """Whether its first sentence depends on what came before the paragraph."""
    first = sentences(paragraph)[0]
    leans = not stands_alone(first) or bool(ANSWERS_EARLIER.match(first))
    return leans and not split_heading(paragraph)[0]


def opening(parts: list[str], words: int) -> range:
    """The first sentence, as many more as fit, and any that those leave the reader awaiting."""
    count = min(1, len(parts))
    if parts and ANNOUNCES_SERIES.search(parts[0]):
        words *= 3
    while count < len(parts) and (
        word_count(*parts[: count + 1]) <= words
        or PROMISES_MORE.search(parts[count - 1])
        or NEXT_IN_SERIES.match(parts[count])
    ):
        count += 1
    return range(count)


def shorten(text: str, words: int) -> str:
    parts = sentences(text)
    return " ".join(parts[index] for index in opening(parts, words))


def lead_in(parts: list[str]) -> range:
    """The last sentence, and those before it that it depends on."""
    start = max((index for index, part in enumerate(parts) if stands_alone(part)), default=0)
    return range(start, len(parts))


def group(parts: list[str], chosen: set[int], words: int) -> list[range]:
    """The chosen sentences as bullets. A short or dependent one joins the one before it."""
    groups: list[range] = []
    for index in sorted(chosen):
        if groups and groups[-1].stop == index:
            before, part = parts[groups[-1].start : index], parts[index]
            is_short = min(word_count(*before), word_count(part)) <= SHORT_SENTENCE
            fits = word_count(*before, part) <= words or word_count(part) <= 3
            fits = fits or before[-1].endswith(".**")  # a label, such as "Figure 1."
            if fits and (is_short or not stands_alone(part)):
                groups[-1] = range(groups[-1].start, index + 1)
                continue
        groups.append(range(index, index + 1))
    return groups
