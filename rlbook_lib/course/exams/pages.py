"""The exam and its key, as pages to print."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from rlbook_lib.course.exams import wording
from rlbook_lib.course.exams.exam import Exam, label
from rlbook_lib.course.exams.problem import Part, tolerance
from rlbook_lib.course.exams.students import Student
from rlbook_lib.course.exams.typesetting import decimal
from rlbook_lib.course.rendering import markdown

STYLE = """
@page { margin: 16mm 18mm; }
body { background: white; color: black; font: 11pt/1.45 Georgia, serif; margin: 0; }
.paper + .paper { break-before: page; }
header { border-bottom: 2px solid; overflow-wrap: anywhere; }
h1 { font-size: 16pt; margin: 0; }
h2 { font-size: 12pt; margin: 0; }
p { margin: 0.45em 0; }
.question { break-inside: avoid; padding-top: 1.1em; }
.title { align-items: baseline; display: flex; gap: 1em; justify-content: space-between; }
.title small { max-width: 35%; overflow-wrap: anywhere; }
table { border-collapse: collapse; margin: 0.6em auto; }
th, td { border: 1px solid #888; font-weight: normal; padding: 0.15em 0.8em; text-align: left; }
th { background: #eee; }
math { font-family: "Cambria Math", "STIX Two Math", "DejaVu Math TeX Gyre", math; }
.together { white-space: nowrap; }
div.math { margin: 0.6em 0; }
.part { display: grid; gap: 0 0.6em; grid-template-columns: 1.4em minmax(0, 1fr); }
.part > b { margin-top: 0.45em; }
.room { align-items: end; display: flex; height: 29mm; justify-content: end; }
.box { border: 1.5px solid; font-size: 8pt; height: 9mm; padding: 0 1mm; width: 42mm; }
.solution { border-left: 3px solid #888; margin-bottom: 0.4em; padding-left: 0.8em; }
.solution ul { font-size: 9pt; margin: 0; padding-left: 1.2em; }
.summary { display: flex; flex-wrap: wrap; gap: 0.1em 1.6em; }
@media screen {
  body { margin: 0 auto; max-width: 46rem; padding: 0 1rem; }
  .paper { padding: 2rem 0; }
}
"""


def exam_page(exam: Exam) -> str:
    return _page(exam.name, (_paper(exam, student, False) for student in exam.students))


def key_page(exam: Exam) -> str:
    return _page(f"{exam.name}: key", (_paper(exam, each, True) for each in exam.students))


def _page(title: str, papers: Iterable[str]) -> str:
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{escape(title)}</title>\n<style>{STYLE}</style>\n"
    )
    return head + "".join(papers)


def _paper(exam: Exam, student: Student, is_key: bool) -> str:
    name = escape(student.name) or ("" if is_key else "_" * 32)
    details = [f"Name: <b>{name}</b>"] if name else []
    details += [f"Id: <b>{escape(student.id)}</b>", f"Paper code: {exam.code(student)}"]
    instructions = (
        f"<p>This paper is worth {wording.points(exam.points)}. {wording.ON_PAPER} "
        f"{wording.PRECISION}</p>"
    )
    questions = (_question(exam, student, k, is_key) for k in range(len(exam.questions)))
    return (
        f'<article class="paper">\n<header><h1>{escape(exam.name)}{": key" * is_key}</h1>\n'
        f"<p>{' &emsp; '.join(details)}</p>\n"
        f"{_summary(exam, student) if is_key else instructions}</header>\n"
        f"{''.join(questions)}</article>\n"
    )


def _summary(exam: Exam, student: Student) -> str:
    answers = (
        f"<span>{label(number, index)} <b>{_signed(decimal(part.answer, 3))}</b></span>"
        for number, variant in enumerate(exam.paper(student))
        for index, part in enumerate(variant.parts)
    )
    return f'<p class="summary">{" ".join(answers)}</p>'


def _question(exam: Exam, student: Student, index: int, is_key: bool) -> str:
    """Each question carries the student's id, in case the pages come apart."""
    question, variant = exam.questions[index], exam.paper(student)[index]
    parts = []
    for position, part in enumerate(variant.parts):
        name = label(index, position)
        box = f'<div class="room"><div class="box">{name}</div></div>'
        parts.append(
            f'<div class="part"><b>{name[-3:]}</b>'
            f"<div>{_html(part.prompt)}{_solution(part) if is_key else box}</div></div>\n"
        )
    return (
        f'<section class="question"><div class="title">'
        f"<h2>{escape(wording.heading(index, question))}</h2>"
        f"<small>{escape(student.id)}</small></div>\n"
        f"{_html(variant.statement)}{''.join(parts)}</section>\n"
    )


def _solution(part: Part) -> str:
    mistakes = (
        f"<li>{_signed(decimal(value, 3))}: {escape(feedback)}</li>"
        for feedback, value in part.mistakes.items()
    )
    return (
        f'<div class="solution"><p><b>{_signed(decimal(part.answer))}</b> '
        f"(to within {decimal(tolerance(part.answer), 3)})</p>{_html(part.working)}"
        f"<small>Common wrong answers:</small><ul>{''.join(mistakes)}</ul></div>"
    )


@lru_cache(maxsize=4096)  # the key repeats the paper, and many prompts hold no numbers
def _html(text: str) -> str:
    """MathML leaves no space around a function's name, and lets a line start with a comma."""
    spaced = re.sub(r"(?<=[\w}]) (?=\\log)|(?:(?<=\\log)|(?<=\\tanh)) ", r"\\, ", text)
    formula = r'<math display="inline">.*?</math>[,.:;?]?'
    return re.sub(formula, r'<span class="together">\g<0></span>', markdown(spaced))


def _signed(number: str) -> str:
    return number.replace("-", "−")
