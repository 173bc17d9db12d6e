"""The form that an equation takes on a wide screen.

The chapters break long equations with `aligned`, so that they fit a phone. Here the rows that
only continue the row above are joined to it again. The steps of a derivation, and separate
equations, keep their own rows.
"""

import re

ALIGNED = re.compile(r"\\begin\{aligned\}(.*)\\end\{aligned\}", re.S)
ROW_END = re.compile(r"\\\\(?:\[[\d.]+(?:pt|ex|em)\])?")
INDENT = re.compile(r"^(?:\s|&|\\q?quad\b|\\[,; ])+")
RELATION = re.compile(r"[=<>]|\\(?:le|ge|leq|geq|approx|leftarrow|propto|equiv)(?![a-zA-Z])")
OPERATOR = re.compile(r"[+-]|\\(?:times|cdot)(?![a-zA-Z])")


def wide_form(tex: str) -> str | None:
    """The equation with its continuation rows joined, or None if it has no such rows."""
    aligned = ALIGNED.search(tex)
    if aligned is None or r"\begin" in aligned[1]:
        return None
    first, *others = (row.strip() for row in ROW_END.split(aligned[1]) if row.strip())
    rows = [first]
    for row in others:
        rest = INDENT.sub("", row)
        if not row.startswith("&"):
            rows.append(row)
        elif OPERATOR.match(rest) or _is_unfinished(rows[-1]):
            rows[-1] += " " + re.sub(r"^\\times\b", r"\\,", rest)  # × only marked the break
        elif RELATION.match(rest) and not RELATION.search(_outside_brackets(rows[-1])):
            rows[-1] = f"{INDENT.sub('', rows[-1]).replace('&', '')} &{rest}"
        else:
            rows.append(f"&{rest}" if RELATION.match(rest) else row)
    if len(rows) == len(others) + 1:
        return None
    if len(rows) == 1:
        body = rows[0].replace("&", "")
    else:
        body = r"\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}"
    return tex[: aligned.start()] + body + tex[aligned.end() :]


def _is_unfinished(row: str) -> bool:
    has_open_bracket = len(re.findall(r"[(\[]", row)) > len(re.findall(r"[)\]]", row))
    return has_open_bracket or re.search(f"(?:{RELATION.pattern})$", row) is not None


def _outside_brackets(row: str) -> str:
    """The row without its subscripts and arguments, such as the t = 0 below a sum."""
    while (shorter := re.sub(r"[({\[][^(){}\[\]]*[)}\]]", "", row)) != row:
        row = shorter
    return row
