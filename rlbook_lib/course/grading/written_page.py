"""One page with everyone's written answers, question by question, beside the rubric."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.context import cited_equations
from rlbook_lib.course.assigning.own import OWN
from rlbook_lib.course.assigning.wording import points_text
from rlbook_lib.course.cells import Cell
from rlbook_lib.course.grading.answers import ELSEWHERE
from rlbook_lib.course.problems import Problem, read_chapter
from rlbook_lib.course.rendering import PASTED_IMAGE, decode_image, markdown
from rlbook_lib.course.worked import recorded_outputs

LONGEST_RENDERED = 40_000  # characters of one answer. The rest is shown as plain text.
LONGEST_OUTPUT = 3000  # characters of a cell's output that are shown before it is unfolded


@dataclass(frozen=True)
class Entry:
    """One submission on the page. `answers` reads the HTML of each from the disk."""

    student: str
    answers: Callable[[], Mapping[str, str]]
    changed: Collection[str] = ()


class WrittenPage:
    def __init__(self, assignment: Assignment, path: Path) -> None:
        self._assignment, self.path = assignment, path

    def write(self, entries: Sequence[Entry], marks: Path) -> None:
        """It holds one submission in memory at a time, however large the class is."""
        problems = self._assignment.written
        head = Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
            title=escape(f"Written answers: {self._assignment.name}"),
            marks=escape(plain(marks.name)),
            contents=" ".join(f'<a href="#{p.id}">{p.id}</a>' for p in problems),
        )
        with write_atomically(self.path) as page:
            page.write(head.encode(errors="replace"))
            for problem in problems:
                title = escape(f"{problem.id}: {problem.title} ({points_text(problem.points)})")
                page.write(
                    f'<h2 id="{problem.id}">{title}</h2><div class="question"><div>'.encode()
                )
                for number, entry in enumerate(entries):
                    page.write(_article(entry, number, problem.id).encode())
                page.write(f"</div><aside>{self._rubric(problem)}</aside></div>\n".encode())
            heading = "<h2>Text that is under no written question</h2>"
            for number, entry in enumerate(entries):
                if text := entry.answers().get(ELSEWHERE):
                    name = _student(entry, f' id="elsewhere-{number}"')
                    page.write(f"{heading}<article>{name}{text}</article>\n".encode())
                    heading = ""

    def render(self, cells: list[Cell]) -> str:
        """One answer as HTML. Its figures are saved beside the page."""
        pieces, prose, room = [], [], LONGEST_RENDERED
        for cell in cells:
            text = plain(cell.source if cell.is_code else PASTED_IMAGE.sub("", cell.source))
            images = [*PASTED_IMAGE.findall(cell.source), *cell.images]
            room -= len(text)
            is_markdown = not cell.is_code and room >= 0
            if is_markdown:
                prose.append(text)  # together, as a formula may hold a blank line
            if images or not is_markdown:
                pieces.append(markdown("\n\n".join(prose)))
                prose = []
            if not is_markdown:
                pieces += [f"<pre>{escape(text)}</pre>", _printed(cell.printed)]
            pieces += map(self._figure, images)
        return "".join([*pieces, markdown("\n\n".join(prose))])

    def _figure(self, encoded: str) -> str:
        if not (image := decode_image(encoded)):
            return "<p><em>A figure that is not a PNG or a JPEG. Open the submission.</em></p>"
        name = f"figures/{hashlib.sha256(image[0]).hexdigest()[:16]}.{image[1]}"
        (self.path.parent / "figures").mkdir(parents=True, exist_ok=True)
        (self.path.parent / name).write_bytes(image[0])
        return f'<img src="{name}" alt="A figure from the answer" loading="lazy">'

    def _rubric(self, problem: Problem) -> str:
        worked = self._assignment.worked(problem)
        question = f"{worked.context}\n\n{problem.statement.split('<details>')[0]}"
        parts = [_ours(f"### Question\n\n{question}")]
        parts += [_ours(f"### Rubric\n\n{worked.rubric}")] if worked.rubric else []
        parts.append("<h3>Solution</h3>")
        for block in worked.solution:
            if not block.is_code:
                parts.append(_ours(block.text))
                continue
            parts.append(
                f"<details><summary>Code</summary><pre>{escape(block.text)}</pre></details>"
            )
            for output in recorded_outputs(problem.chapter, block.text):
                data = output.get("data", {"text/plain": output.get("text", "")})
                image = data.get("image/png")
                parts.append(self._figure(image) if image else _printed(data["text/plain"]))
        if problem.chapter != OWN:
            texts = [question, *(block.text for block in worked.solution if not block.is_code)]
            if equations := cited_equations(read_chapter(problem.chapter), texts):
                parts.append(_ours("\n\n".join(["### Equations cited", *equations])))
        return "".join(parts)


def _article(entry: Entry, number: int, key: str) -> str:
    answers = entry.answers()
    body = answers.get(key) or "<p><em>No answer found.</em></p>"
    if key in entry.changed:
        body = f'<p class="flag">This answer has changed since you marked it.</p>{body}'
    if answers.get(ELSEWHERE):
        link = f'<a href="#elsewhere-{number}">text under no written question</a>'
        body += f'<p class="flag">This submission also has {link}.</p>'
    return f"<article>{_student(entry)}{body}</article>\n"


def _student(entry: Entry, attributes: str = "") -> str:
    return f'<div class="student"{attributes}>{escape(plain(entry.student))}</div>'


def _ours(text: str) -> str:
    return markdown(re.sub(r"\[([^\]]+)\]\([\w./]+\.(?:ipynb|md)\)", r"\1", text))


def _printed(text: str) -> str:
    start, rest = (
        escape(plain(part)) for part in (text[:LONGEST_OUTPUT], text[LONGEST_OUTPUT:])
    )
    folded = (
        f'<details><summary>More output</summary><pre class="printed">{rest}</pre></details>'
    )
    return (start and f'<pre class="printed">{start}</pre>') + (rest and folded)
