"""The generated lists of chapters: the welcome page's table, and the teaching appendix."""

import html

from rlbook_lib.course.exams.bank import PROBLEMS
from rlbook_lib.course.problems import read_chapter
from tools.contents import chapters, reading_order
from tools.prerequisite_map import prerequisite_map


def chapter_table() -> str:
    rows = ["| Chapter | The question that it answers |", "|---|---|"]
    rows += [f"| [{each.title}]({each.page}.ipynb) | {each.question} |" for each in chapters()]
    return "\n".join(rows)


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
        "<!-- chapters -->": chapter_table,
        "<!-- prerequisites -->": lambda: prerequisite_map(chapters()),
        "<!-- exercises -->": exercise_tables,
        "<!-- exam problems -->": exam_problem_table,
    }
    for marker, generate in generators.items():
        if marker in page:
            page = page.replace(marker, generate())
    return page
