"""The generated lists of chapters: on the landing page, and in the teaching appendix."""

import html
import re

from rlbook_lib.course.exams.bank import PROBLEMS
from rlbook_lib.course.problems import read_chapter
from tools.contents import chapters, reading_order
from tools.cover_picture import cover_picture
from tools.landing import book_map, reading_path
from tools.prerequisite_map import prerequisite_map

PATH = re.compile(r"<!-- path to ([\w ]+?)(?: after ([\w ]+))? -->")


def exercise_tables() -> str:
    rows = ["| Exercise | Kind and effort | Points |", "|---|---|--:|"]
    for chapter in (read_chapter(path.stem) for path in reading_order()):
        rows.append(f"| **[{chapter.title}]({chapter.path.replace('book/', '../')})** | | |")
        rows += [
            f"| {p.number}: {html.escape(p.title, False)}<br>`{p.id}` | {p.kind}<br>{p.effort} "
            f"| {p.points:g} |"
            for p in chapter.problems
        ]
    return "\n".join(rows)


def exam_problem_table() -> str:
    rows = ["| Problem | Id | Points |", "|---|---|--:|"]
    rows += [
        f"| {html.escape(problem.title, False)} | `{problem.id}` | {problem.points:g} |"
        for problem in PROBLEMS.values()
    ]
    return "\n".join(rows)


def fill_in(page: str) -> str:
    """Replace each marker in a Markdown page with the list that it stands for."""
    generators = {
        "<!-- cover -->": cover_picture,
        "<!-- chapters -->": book_map,
        "<!-- prerequisites -->": lambda: prerequisite_map(chapters()),
        "<!-- exercises -->": exercise_tables,
        "<!-- exam problems -->": exam_problem_table,
    }
    for marker, generate in generators.items():
        if marker in page:
            page = page.replace(marker, generate())
    return PATH.sub(lambda m: reading_path(m[1].split(), (m[2] or "").split()), page)
