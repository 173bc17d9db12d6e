"""Joining the lines of an equation that was broken to fit a phone."""

import re

ALIGNED = re.compile(r"\\begin\{aligned\}(.*)\\end\{aligned\}", re.DOTALL)
RELATION = r"(?:[=<>]|\\(?:le|ge|leq|geq|approx|leftarrow|propto|equiv|sim)(?![a-zA-Z]))"
INDENT = r"(?:[&\s]|\\q?quad|\{\})*"


def split_tag(tex: str) -> tuple[str, str]:
    """The equation without its number, and the number, which is "" if it has none."""
    tags = re.findall(r"\\tag\{([^}]*)\}", tex)
    if len(tags) != 1:
        return tex, ""
    return tex.replace(f"\\tag{{{tags[0]}}}", "").strip(), tags[0]


def widen(tex: str) -> str:
    """Join each line that only continues the one above. Steps of a derivation stay apart."""
    found = ALIGNED.fullmatch(tex)
    if not found or "\\begin" in found[1]:
        return tex
    first, *rest = (row.strip() for row in re.split(r"\\\\(?:\[[^]]*\])?", found[1]))
    rows = [first]
    for row in filter(None, rest):
        continuation = re.sub(f"^{INDENT}", "", row)
        is_step = re.match(RELATION, continuation)
        if is_step and len(rows) == 1 and not re.search(RELATION, _top_level(rows[0])):
            rows[0] = f"{rows[0].replace('&', '')} &{continuation}"
        elif _is_open(rows[-1]) or re.match(r"[-+]|\\times|\\cdot\b", continuation):
            rows[-1] += " " + continuation.replace("&", "")
        elif is_step and "&" in rows[0] and not rows[0].startswith("&"):
            rows.append(f"&{continuation}")
        else:
            rows.append(row)
    if len(rows) == 1:
        return rows[0].replace("&", "")
    if len(rows) == len(rest) + 1:
        return tex
    return "\\begin{aligned}" + " \\\\ ".join(map(_align_at_relation, rows)) + "\\end{aligned}"


def _is_open(row: str) -> bool:
    return len(re.findall(r"[(\[]|\\\{", row)) > len(re.findall(r"[)\]]|\\\}", row))


def _top_level(row: str) -> str:
    """The row with everything inside brackets or braces blanked out."""
    depth, kept = 0, []
    for character in row:
        depth += character in "([{"
        kept.append(" " if depth else character)
        depth -= character in ")]}"
    return "".join(kept)


def _align_at_relation(row: str) -> str:
    row = row.replace("&", "")
    found = re.search(RELATION, _top_level(row))
    at = found.start() if found else 0
    return f"{row[:at]}&{row[at:]}"
