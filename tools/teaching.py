"""The generated parts of the teaching appendix: its picture, and its table of exercises."""

import html

from rlbook_lib.course.problems import read_chapter
from rlbook_lib.exercises.catalogue import CHAPTERS, PROJECTS

# For each chapter: its label, its column and row in the picture, and what it builds on.
PREREQUISITES = {
    "mdps": ("MDPs", 1.5, 0, []),
    "q_learning": ("Q-learning", 1.5, 1, ["mdps"]),
    "dqn": ("DQN", 1.5, 2, ["q_learning"]),
    "c51": ("C51", 0, 2, ["dqn"]),
    "bayesian_q": ("Bayesian Q", 0, 3, ["dqn"]),
    "vcl": ("VCL", 0, 4, ["bayesian_q"]),
    "mbpa": ("MbPA", 0, 5, ["vcl"]),
    "double_dqn": ("Double DQN", 1.5, 3, ["dqn"]),
    "her": ("Hindsight", 1, 4, ["double_dqn"]),
    "successor_features": ("Successors", 1, 5, ["her"]),
    "forward_backward": ("FB", 1, 6, ["successor_features"]),
    "reinforce": ("REINFORCE", 3, 2, ["dqn"]),
    "a2c": ("A2C", 3, 3, ["reinforce"]),
    "gae": ("GAE", 3, 4, ["a2c"]),
    "trpo": ("TRPO", 3, 5, ["gae"]),
    "ppo": ("PPO", 3, 6, ["trpo"]),
    "ddpg": ("DDPG", 2, 4, ["double_dqn", "a2c"]),
    "td3": ("TD3", 2, 5, ["ddpg"]),
    "sac": ("SAC", 2, 6, ["td3"]),
    "icnn": ("ICNN", 2, 7, ["sac"]),
    "evaluation": ("Evaluation", 3, 7, ["ppo"]),
    "debugging": ("Debugging", 3, 8, ["evaluation", "sac"]),
    "your_own_environment": ("Own world", 3, 9, ["debugging"]),
}
BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW = 90, 28, 102, 54


def prerequisites_picture() -> str:
    """Inline SVG, so that it takes the theme's colours and its boxes are links."""
    centres = {
        name: (COLUMN * (column + 0.5), ROW * row + BOX_HEIGHT / 2 + 2)
        for name, (_, column, row, _) in PREREQUISITES.items()
    }
    parts = []
    for name, (label, _, _, earlier) in PREREQUISITES.items():
        x, y = centres[name]
        parts += [_arrow(centres[each], (x, y)) for each in earlier]
        after = " and ".join(PREREQUISITES[each][0] for each in earlier) or "nothing"
        page = read_chapter(name).path.replace("book/", "../").replace(".ipynb", ".html")
        parts.append(
            f'<a href="{page}" aria-label="{label}, which builds on {after}">'
            f'<rect x="{x - BOX_WIDTH / 2}" y="{y - BOX_HEIGHT / 2}" width="{BOX_WIDTH}" '
            f'height="{BOX_HEIGHT}" rx="5"/><text x="{x}" y="{y}">{label}</text></a>'
        )
    height = max(y for _, y in centres.values()) + BOX_HEIGHT
    return (
        f'<div><svg class="rlbook-map" viewBox="0 0 {4 * COLUMN} {height}" role="group" '
        'aria-label="Which chapter builds on which">'
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" '
        f'orient="auto"><path d="M0 0L8 4L0 8z"/></marker>{"".join(parts)}</svg></div>'
    )


def exercise_tables() -> str:
    rows = ["| Exercise | Kind and effort | Points |", "|---|---|--:|"]
    for chapter in map(read_chapter, (*CHAPTERS, *PROJECTS)):
        rows.append(f"| **[{chapter.title}]({chapter.path.replace('book/', '../')})** | | |")
        rows += [
            f"| {p.number}: {html.escape(p.title, False)}<br>`{p.id}` | {p.kind}<br>{p.effort} "
            f"| {p.points:g} |"
            for p in chapter.problems
        ]
    return "\n".join(rows)


def fill_in(page: str) -> str:
    page = page.replace("<!-- prerequisites -->", prerequisites_picture())
    return page.replace("<!-- exercises -->", exercise_tables())


def _arrow(start: tuple[float, float], end: tuple[float, float]) -> str:
    (x1, y1), (x2, y2) = start, end
    if y1 == y2:
        side = BOX_WIDTH / 2 if x2 > x1 else -BOX_WIDTH / 2
        x1, x2 = x1 + side, x2 - side
    else:
        lean = 0.2 * (x2 - x1)
        x1, x2, y1, y2 = x1 + lean, x2 - lean, y1 + BOX_HEIGHT / 2, y2 - BOX_HEIGHT / 2
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" marker-end="url(#tip)"/>'
