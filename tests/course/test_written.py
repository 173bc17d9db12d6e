"""Written answers and their marks. With no code to run, no process is started."""

import base64
import io
import json
import random
import re

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from rlbook_lib.course.grading.answers import ELSEWHERE
from rlbook_lib.course.rendering import markdown
from tests.course.submissions import (
    code,
    grade,
    notebook,
    place_of,
    read_csv,
    rlbook,
    save,
    text,
    written,
)
from tools.project import ROOT

WRITTEN = ("--chapter", "dqn.1", "dqn.6")


def answer(*cells):
    return [text("**Answer to dqn.1**"), *cells]


def first_answer(tmp_path, *cells, name="a"):
    grade(save(tmp_path / "in", {f"{name}.ipynb": answer(*cells)}), *WRITTEN)
    page = BeautifulSoup((tmp_path / "grades_files/written.html").read_bytes(), "html.parser")
    return page.select_one(".question")


def test_the_page_has_maths_figures_and_the_rubric(tmp_path):
    Image.new("RGB", (3, 2)).save(png := io.BytesIO(), "png")
    encoded = base64.b64encode(png.getvalue()).decode()
    outputs = [{"data": {"image/png": encoded}}, {"name": "stdout", "text": ["a table"]}]
    aligned = r"\begin{aligned} a &= b \\ &= \frac{c}{d} \end{aligned}"
    question = first_answer(
        tmp_path,
        text(f"So $x^2$, and\n\n$$\n{aligned}\n$$"),
        text(f"![photo](data:image/png;base64,{encoded})"),
        text("![scan](attachment:a.png)") | {"attachments": {"a.png": {"image/png": encoded}}},
        code("plot()") | {"outputs": outputs},
    )
    assert question.select("article msup") and question.select("article mtable mfrac")
    figures = [
        tmp_path / "grades_files" / each["src"] for each in question.select("article img")
    ]
    assert [path.read_bytes() for path in figures] == [png.getvalue()] * 3
    assert "a table" in question.article.text
    assert re.search(r"Rubric\s+\d+%", question.aside.text)


def test_students_text_stays_text(tmp_path):
    attack = '<script>alert(1)</script><img src=x onerror="alert(1)">'
    svg = base64.b64encode(b"<svg onload='alert(1)'/>").decode()
    outputs = [
        {"data": {"text/html": attack, "text/plain": attack}},
        {"data": {"image/png": svg}},
    ]
    article = first_answer(
        tmp_path,
        text(f"{attack}\n\n[a](javascript:alert(1)) ![b](https://example.org/b.png)"),
        text(
            f"$\\text{{{attack}}}$ $\\href{{javascript:1}}{{x}}$ $\\def\\a{{\\a}}\\a$ $\\frac$"
        ),
        code(attack) | {"outputs": outputs},
        name="<i onclick=x>",
    ).article
    assert article.select("script, img, a, i, svg, [href], [onerror], [style]") == []
    assert article.text.count(attack) == 3


def test_marks_are_merged_and_survive_regrading(tmp_path, capsys):
    folder = save(
        tmp_path / "in", {"Zoë.ipynb": answer(), "007.ipynb": answer(), "=x.ipynb": answer()}
    )
    assert grade(folder, *WRITTEN)["Zoë"] == {
        "student": "Zoë",
        "total": "0",
        "max": "0",
        "notes": "",
    }
    marks = tmp_path / "grades_files/marks.csv"
    assert [row["student"] for row in read_csv(marks)] == ["007", "'=x", "Zoë"]

    # As a European spreadsheet saves it, with the columns moved and the zeros gone.
    typed = "dqn.6;Student;dqn.1;comment;mine\r\n7,5;Zoë;10;Well argued;x\r\n"
    typed += ";7;3\r\n1;'=x;1\r\n2;gone\r\n;;\r\n"
    marks.write_bytes(typed.encode("utf-8-sig"))
    rows = grade(folder, *WRITTEN)
    assert marks.read_bytes() == typed.encode("utf-8-sig")
    assert list(rows["Zoë"].values()) == ["Zoë", "10", "7.5", "17.5", "20", ""]
    assert list(rows["007"].values()) == ["007", "3", "", "3", "20", "not marked yet: dqn.6"]
    assert rows["'=x"]["total"] == "2"
    assert "gone has marks, but no submission" in capsys.readouterr().err
    assert "Well argued" in (tmp_path / "grades_files/feedback/Zoë.txt").read_text("utf-8")

    assert grade(save(folder, {"late.ipynb": answer()}), *WRITTEN)["Zoë"]["total"] == "17.5"
    kept = read_csv(marks, ";")
    assert [row["Student"] for row in kept] == ["Zoë", "7", "'=x", "gone", "late"]
    assert kept[0]["mine"] == "x"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("student,dqn.1\na,11", "from 0 to 10"),
        ("student,dqn.1\na,good", "gives a 'good' for dqn.1"),
        ("student,dqn.1\na,1\na,2", "two rows"),
        ("student,ppo.1,comment\na,,A sign is wrong", "another assignment"),
        ("name,dqn.1\na,1", "column named student"),
        ("student,dqn.1,dqn.1\na,1,2", "two columns"),
    ],
)
def test_a_faulty_marks_file_stops_the_run(content, message, tmp_path, capsys):
    save(tmp_path, {"in/a.ipynb": answer(), "marks.csv": content})
    options = ["--marks", tmp_path / "marks.csv", "--csv", tmp_path / "g.csv"]
    assert rlbook("grade", tmp_path / "in", *WRITTEN, *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "g.csv").exists()


def test_a_students_own_headings_stay_in_their_answer():
    book = notebook("dqn")
    parts = ["### Part 1: the minimum", "Working.", "## Summary", "Done."]
    book["cells"].insert(place_of(book, "Answer to dqn.1") + 1, text("\n\n".join(parts)))
    assert written(book) == {"dqn.1": parts}


@pytest.mark.parametrize("heading", ["## Submit your work", "## Hand in"])
def test_the_last_section_ends_an_answer_under_either_of_its_names(heading):
    cells = [text("**Answer to dqn.1**"), text("Mine."), text(f"{heading}\n\n1. Save it.")]
    assert written(cells) == {"dqn.1": ["Mine."], ELSEWHERE: ["1. Save it."]}


@pytest.mark.parametrize("seed", range(5))
def test_cells_in_any_order(seed):
    book = notebook("dqn")
    book["cells"][place_of(book, "Answer to dqn.1")]["source"].append("\n\nIt is $6/5$.")
    random.Random(seed).shuffle(book["cells"])
    assert "It is $6/5$." in written(book)["dqn.1"]


def test_an_answer_needs_no_mark_and_may_run_over_several_cells():
    book = notebook("dqn")
    book["cells"][place_of(book, "Answer to dqn.2")] = text("# Mine\n\nOne half.")
    book["cells"][place_of(book, "### Exercise 1")]["source"].append("\n\nIn the question.")
    at = place_of(book, "# Your experiment")
    book["cells"][at:at] = [code("plot()"), text("It rises.")]
    assert written(book) == {
        "dqn.1": ["In the question."],
        "dqn.2": ["# Mine", "One half."],
        "dqn.6": ["plot()", "It rises."],
    }


@pytest.mark.parametrize(
    "heading",
    [
        "**Answer to 1.a**",
        "Answer to dqn.1b:",
        "Answer to dqn.2 uses this too.",
        "### Exercise 1: my own attempt",
        "### Exercise 3:",
        "## Part 2: the limit",
        "## Summary\n\n- First.",
        "## References",
        "## Submit your work",
        "答案是六",
    ],
)
def test_no_heading_takes_text_out_of_an_answer(heading):
    book = notebook("dqn")
    cells = [text(f"{heading}\n\nMine."), code("rl.check('dqn.td_target', mine)")]
    at = place_of(book, "Answer to dqn.1") + 1
    book["cells"][at:at] = cells
    assert written(book) == {"dqn.1": [*heading.split("\n\n"), "Mine.", cells[1]["source"]]}


def test_a_quotation_of_the_question_stays_in_the_answer():
    book = notebook("dqn")
    question = "".join(book["cells"][place_of(book, "### Exercise 1")]["source"])
    quoted = question.split("\n\n")[2]
    book["cells"].insert(place_of(book, "Answer to dqn.1") + 1, text(f"{quoted}\n\nIt is not."))
    assert written(book) == {"dqn.1": [quoted, "It is not."]}


def test_a_copy_of_the_chapter_holds_only_the_students_text():
    book = json.loads((ROOT / "book/values/dqn.ipynb").read_bytes())
    book["cells"].insert(place_of(book, "### Exercise 6") + 1, text("Mine."))
    assert written(book) == {"dqn.6": ["Mine."]}


def test_text_under_no_question_and_very_long_answers_reach_the_page(tmp_path):
    book = notebook("dqn")
    book["cells"].insert(place_of(book, "def my_td_target") + 1, text("Misplaced."))
    book["cells"].append(text("At the very end."))
    book["cells"][place_of(book, "Answer to dqn.1")]["source"] += ["\n\nwords " * 9000, "Last."]
    grade(save(tmp_path / "in", {"a.ipynb": book}), *WRITTEN)
    page = BeautifulSoup((tmp_path / "grades_files/written.html").read_bytes(), "html.parser")
    assert "Last." in page.article.text
    elsewhere = page.select_one(page.article.a["href"]).parent
    assert [p.text for p in elsewhere.select("p")][-2:] == ["Misplaced.", "At the very end."]


@pytest.mark.parametrize(
    ("source", "symbols", "is_display"),
    [
        ("So\n$$\na\n+ b\n- c\n$$\nand", "a+b−c", True),
        ("\\begin{align}\na &= b \\\\\n&= c \\nonumber\n\\end{align}", "a=b=c", True),
        ("So\n\\begin{equation}\na\n+ b\n\\end{equation}", "a+b", True),
        ("$$\\begin{align*} a &= b \\end{align*}$$", "a=b", True),
        ("\\begin{gather} a \\\\ b \\end{gather}", "ab", True),
        ("- An item\n  $$\n  a * b * c\n  $$", "a*b*c", True),
        ("> $$\n> a\n> + b\n> $$", "a+b", True),
        ("\\\\[ a_1 + b_1 \\\\]", "a1+b1", True),
        ("It is $ a < b $, at \\$5.", "a<b", False),
        ("$\\text{a <b> c}$", "a<b>c", False),
        ("| x |\n|---|\n| $a|b$ |", "a|b", False),
    ],
)
def test_maths_is_read_before_markdown_as_in_jupyterlab(source, symbols, is_display):
    page = BeautifulSoup(markdown(source), "html.parser")
    (formula,) = page.select("math")
    assert "".join(formula.text.split()).replace("∗", "*") == symbols
    assert (formula["display"] == "block") == is_display
    assert len(page.select("li")) == source.startswith("- ")


def test_dollar_signs_in_code_are_not_maths():
    page = BeautifulSoup(markdown("`$a$`\n\n```\n$b$\n```\n\n$5\n\nand $6"), "html.parser")
    assert (page.select("math"), page.text.split()) == ([], ["$a$", "$b$", "$5", "and", "$6"])


def test_results_under_no_question_and_rich_outputs_reach_the_page(tmp_path):
    table = {"text/plain": "<IPython.core.display.HTML object>", "text/html": "<b>42</b>"}
    outputs = [{"data": table}, {"data": {"image/svg+xml": "<svg/>"}}]
    book = notebook("dqn")
    book["cells"] += [code("helper = 1"), code("experiment()") | {"outputs": outputs}]
    grade(save(tmp_path / "in", {"a.ipynb": book}), *WRITTEN)
    page = BeautifulSoup((tmp_path / "grades_files/written.html").read_bytes(), "html.parser")
    elsewhere = page.select_one("#elsewhere-0").parent
    assert [each.text for each in elsewhere.select("pre")] == ["experiment()", "<b>42</b>"]
    assert "A figure that is not a PNG" in elsewhere.text
