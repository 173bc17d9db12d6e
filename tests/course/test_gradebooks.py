"""Written answers, marks and rosters. With no code to run, no process is started."""

import base64
import io
import re

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from tests.course.submissions import code, grade, read_csv, rlbook, save, text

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
        ("student\nZoë".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_faulty_marks_file_stops_the_run(content, message, tmp_path, capsys):
    save(tmp_path, {"in/a.ipynb": answer(), "marks.csv": content})
    options = ["--marks", tmp_path / "marks.csv", "--csv", tmp_path / "g.csv"]
    assert rlbook("grade", tmp_path / "in", *WRITTEN, *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "g.csv").exists()


def filled(tmp_path, roster, marks, *options):
    """`marks` gives each file's student and their mark."""
    table = "student,dqn.1\n" + "\n".join(
        f"{name},{mark}" for name, mark in dict(marks.values()).items()
    )
    save(tmp_path, {"roster.csv": roster, "marks.csv": table})
    folder = save(tmp_path / "in", dict.fromkeys(marks, answer()))
    files = ["--roster", tmp_path / "roster.csv", "--marks", tmp_path / "marks.csv"]
    rows = grade(folder, "--chapter", "dqn.1", *files, *options)
    assert (tmp_path / "roster.csv").read_bytes() == roster.encode()
    return (tmp_path / "grades_files/gradebook.csv").read_text("utf-8"), rows


def test_a_canvas_export_is_filled_by_id(tmp_path, capsys):
    roster = (
        "Student,ID,SIS User ID,Section,HW 3 (881),Final Score\n"
        "    Points Possible,,,,20.00,(read only)\n"
        '"Ng, Zoë",41,z1,A,{},-\n"Li, Jo",42,j1,A,{},-\n'
        '"Li, Jo",43,j2,B,{},-\n"Al, Bo",44,b1,B,1,-\n'
    )
    marks = {
        "ngzoe_LATE_41_9001_dqn.ipynb": ("ngzoe", 9),
        "lijo_42_9002_dqn.ipynb": ("lijo (42)", 8),
        "lijo_43_9003_dqn.ipynb": ("lijo (43)", 7),
        "albo_99_9004_dqn.ipynb": ("albo", 6),
    }
    table, rows = filled(tmp_path, roster.format("", "", ""), marks, "--column", "HW 3")
    assert table == roster.format(9, 8, 7)
    assert (rows["ngzoe"]["notes"], rows["albo"]["notes"]) == ("late", "not on the roster")
    warnings = capsys.readouterr().err
    assert "Missing: Al, Bo" in warnings
    assert "out of 20.00, and these totals of 10" in warnings


def test_a_moodle_worksheet_and_a_moodle_gradebook(tmp_path):
    marks = {"Zoë Ng_12_assignsubmission_file_/dqn.ipynb": ("Zoë Ng", 9)}
    worksheet = "Identifier,Full name,Grade\nParticipant 12,Z. Ng,{}\n"
    assert filled(tmp_path, worksheet.format(""), marks)[0] == worksheet.format(9)
    gradebook = "First name,Last name,Assignment: dqn (Real)\nZoe,Ng,{}\nJo,Li,-\n"
    assert filled(tmp_path, gradebook.format("-"), marks)[0] == gradebook.format(9)


def test_a_folder_can_name_the_student(tmp_path):
    marks = {"bob/Copy of dqn.ipynb": ("Copy of dqn", 9)}
    assert filled(tmp_path, "Name\nBob\n", marks)[0] == "Name,dqn\nBob,9\n"


def test_a_plain_list_gains_a_column_and_duplicates_are_flagged(tmp_path, capsys):
    roster = "Name;Email\nJo Li;jl4@example.org\nZoë Ng;\nBo Al;\nAl Bo;\nCy Do;\n"
    names = {"jl4": 9, "Zoe Ng": 5, "ng_zoe (1)": 6, "Bo Al": 4, "cy_do_dqn": 3, "Cy Do": 3}
    table, rows = filled(
        tmp_path, roster, {f"{n}.ipynb": (n, mark) for n, mark in names.items()}
    )
    assert (
        table
        == "Name;Email;dqn\nJo Li;jl4@example.org;9\nZoë Ng;;\nBo Al;;\nAl Bo;;\nCy Do;;3\n"
    )
    assert rows["Zoe Ng"]["notes"] == rows["Cy Do"]["notes"] == "duplicate"
    warnings = capsys.readouterr().err
    assert re.search(r"Duplicate: Zoë Ng .* no grade was entered", warnings)
    assert "No one student on the roster matches Bo Al.ipynb" in warnings
