"""The fixed text of an assignment. The grader uses some of it to find written answers."""

import re

from rlbook_lib.course.problems import Problem

PLACEHOLDER = "*Write your answer here.*"
CODE_PLACEHOLDER = "# Your experiment. Add as many cells as you need."
ANSWER_MARK = re.compile(r"\W*Answer to (\w+\.\w+)(?:[:. ]*\*\*)?[:. ]*")
# The heading of the last section. Notebooks from the first release call it "Hand in".
LAST_SECTION = re.compile(r"## (Submit your work|Hand in)$")
# The other headings that can end an answer.
NEXT_SECTION = re.compile(r"#{2,3} (Exercise \d+:|Part \d+:|Summary$|References$)")

HOW_TO_WORK = """\
**In Colab,** choose File → Save a copy in Drive first, or your work will be lost. **In \
Jupyter,** just begin. Run the cells from the top.

- **Code.** Replace `raise NotImplementedError` with your own code, and run the cell. \
`rl.check` shows an input on which your function fails. The grader uses the same kinds of \
input with other numbers, and gives a fraction of the points for each kind. Calling the \
library's version of the function earns nothing. Do not change an input in place, as \
`reward += 1` would: a kind of input on which your function does so earns no points.
- **What is marked.** The grader runs your notebook from the top, and marks the function that \
your last `rl.check` of each exercise saw. So put helpers and imports above that check, and \
check again after every change. If you remove the check, the function with the original name \
is marked. The grader goes on after a cell that fails. It skips shell commands and the \
library's training, and interrupts slow code, so an answer must not depend on those.
- **Written answers** go under the line that starts "Answer to", and you may add cells after \
it. Write maths in LaTeX, between dollar signs. Run your experiments before you save, \
because their figures are read from the file."""

HOW_TO_SUBMIT = """\
## Submit your work

1. Save the notebook, and run the cell below. It shows what the grader will see.
2. In Colab, choose File → Download → Download .ipynb. In Jupyter, save once more.
3. Submit that one file. Name it after yourself, unless your course's site does that."""

CHAPTER_CODE = "The exercises use this code from the chapter. Run it before those of this part."
SOLVED = "Every exercise is answered here. The outputs are from a recorded run of these cells."


def answer_mark(problem: Problem) -> str:
    return f"**Answer to {problem.id}**"


def points_text(points: float) -> str:
    return f"{points:g} point{'' if points == 1 else 's'}"


def question(problem: Problem, context: str) -> str:
    facts = " · ".join(
        filter(None, [problem.kind, problem.effort, points_text(problem.points)])
    )
    reminder = context and f"**From the chapter.** {context}\n\n**The task.** "
    return f"{problem.heading}\n\n*{facts}*\n\n{reminder}{problem.statement}"
