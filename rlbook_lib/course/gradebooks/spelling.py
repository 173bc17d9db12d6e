"""Comparing names that different systems spell, accent and punctuate differently."""

import re
import unicodedata


def folded(text: str) -> str:
    """The text without its case or surplus spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(text: str) -> list[str]:
    """The runs of letters and digits, without accents or apostrophes."""
    bare = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in bare).split()


def key(text: str) -> str:
    """Only the letters and digits, except that 1.1 stays apart from 11.

    A spreadsheet drops the zeros before a number, so they are dropped here too.
    """
    joined = re.sub(r"(?<=\d) (?=\d)", ".", " ".join(words(text))).replace(" ", "")
    return (joined.lstrip("0") or "0") if joined.isdecimal() else joined


def name_keys(name: str) -> set[str]:
    """The keys of a name, with the family name first or last."""
    parts = re.split(r"[,\s]+", name)
    return {key(" ".join(parts[turn:] + parts[:turn])) for turn in range(len(parts))} - {""}


def resemble(first: str, second: str) -> bool:
    """Whether two names can be one person's, allowing for initials and middle names."""
    fewer, more = sorted([words(first), words(second)], key=len)
    shares_a_word = any(len(word) > 1 and word in more for word in fewer)
    all_fit = all(any(a.startswith(b) or b.startswith(a) for b in more) for a in fewer)
    return key(first) in name_keys(second) or (shares_a_word and all_fit)
