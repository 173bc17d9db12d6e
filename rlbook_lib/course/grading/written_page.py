"""One page with everyone's written answers, question by question, beside the rubric."""

import hashlib
import re
import shutil
from contextlib import ExitStack
from html import escape
from pathlib import Path
from string import Template
from tempfile import TemporaryFile

from rlbook_lib._files import write_atomically
from rlbook_lib._output import plain
from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.context import cited_equations
from rlbook_lib.course.assigning.own import OWN
from rlbook_lib.course.assigning.wording import points_text
from rlbook_lib.course.cells import Cell
from rlbook_lib.course.rendering import PASTED_IMAGE, decode_image, markdown
from rlbook_lib.course.problems import Problem, read_chapter
from rlbook_lib.course.worked import recorded_outputs

LONGEST_ANSWER = 40_000  # characters
LONGEST_OUTPUT = 3000


class WrittenPage(ExitStack):
    """Answers wait on disk, so that memory does not grow with the class."""

    def __init__(self, assignment: Assignment, path: Path) -> None:
        super().__init__()
        self._assignment, self._path = assignment, path
        self._waiting = {p.id: self.enter_context(TemporaryFile()) for p in assignment.written}  # noqa: SIM115

    def add(self, student: str, answers: dict[str, list[Cell]]) -> None:
        for key, file in self._waiting.items():
            body = self._answer(answers.get(key, [])) or "<p><em>No answer found.</em></p>"
            name = f'<div class="student">{escape(plain(student))}</div>'
            file.write(f"<article>{name}{body}</article>\n".encode())

    def write(self, marks: Path) -> None:
        problems = self._assignment.written
        head = Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
            title=escape(f"Written answers: {self._assignment.name}"),
            marks=escape(marks.name),
            contents=" ".join(f'<a href="#{p.id}">{p.id}</a>' for p in problems),
        )
        with write_atomically(self._path) as page:
            page.write(head.encode())
            for problem in problems:
                title = escape(f"{problem.id}: {problem.title} ({points_text(problem.points)})")
                page.write(
                    f'<h2 id="{problem.id}">{title}</h2><div class="question"><div>'.encode()
                )
                self._waiting[problem.id].seek(0)
                shutil.copyfileobj(self._waiting[problem.id], page)
                page.write(f"</div><aside>{self._rubric(problem)}</aside></div>\n".encode())

    def _answer(self, cells: list[Cell]) -> str:
        pieces, prose, room = [], [], LONGEST_ANSWER
        for cell in cells:
            text = plain(PASTED_IMAGE.sub("", cell.source))
            images = [*PASTED_IMAGE.findall(cell.source), *cell.images]
            if not cell.is_code:
                prose.append(text[:room])  # together, as a formula may hold a blank line
            if cell.is_code or images:
                pieces.append(markdown("\n\n".join(prose)))
                prose = []
            if cell.is_code:
                pieces += [f"<pre>{escape(text[:room])}</pre>", _printed(cell.printed)]
            pieces += map(self._figure, images)
            if (room := room - len(text)) < 0:
                prose.append("*The rest is too long to show. Open the submission.*")
                break
        return "".join([*pieces, markdown("\n\n".join(prose))])

    def _figure(self, encoded: str) -> str:
        if not (image := decode_image(encoded)):
            return "<p><em>A figure that is not a PNG or a JPEG.</em></p>"
        name = f"figures/{hashlib.sha256(image[0]).hexdigest()[:16]}.{image[1]}"
        (self._path.parent / "figures").mkdir(parents=True, exist_ok=True)
        (self._path.parent / name).write_bytes(image[0])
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


def _ours(text: str) -> str:
    return markdown(re.sub(r"\[([^\]]+)\]\([\w./]+\.(?:ipynb|md)\)", r"\1", text))


def _printed(text: str) -> str:
    return text and f'<pre class="printed">{escape(plain(text[:LONGEST_OUTPUT]))}</pre>'
