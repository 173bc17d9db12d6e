import argparse
import csv
import re

import nbformat
import pytest

from rlbook_lib.commands import exam as command
from rlbook_lib.course.exams.bank import PROBLEMS
from rlbook_lib.course.exams.exam import read_exam
from rlbook_lib.course.exams.typesetting import decimal, numbers_in
from rlbook_lib.course.gradebooks.people import ClassList
from tests.course.exams.papers import SEED

USUAL = f"ppo.clipped_objective --seed {SEED} --student A B"


def run(out, words, *more):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args([*words.split(), *map(str, more), "--out", str(out)]))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def roster(folder, *rows):
    with (folder / "roster.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Student ID", "Name"], *rows])
    return folder / "roster.csv"


def test_an_exam_is_written_for_a_class(tmp_path, capsys):
    students, out = roster(tmp_path, ["s001", "First"], ["s002", "Second"]), tmp_path / "out"
    words = f"td3 ppo.clipped_objective td3.bias_of_minimum --seed {SEED} --name midterm"
    run(out, words, "--points", "ppo.clipped_objective=10", "--students", students)
    files = contents(out)
    assert sorted(files) == [
        *("midterm.exam.json", "midterm_answers.csv", "midterm_exam.html", "midterm_key.html"),
        *("midterm_sheets/s001.ipynb", "midterm_sheets/s002.ipynb"),
    ]
    assert [name for name in files if str(SEED).encode() in files[name]] == [
        "midterm.exam.json"
    ]
    assert str(SEED) not in capsys.readouterr().out

    exam = read_exam(out / "midterm.exam.json")
    assert [(question.id, question.points) for question in exam.questions] == [
        ("td3.smoothed_target", 4),
        ("td3.bias_of_minimum", 4),
        ("ppo.clipped_objective", 10),
    ]
    assert ClassList(students).find(exam.students[1].identity).id == "s002"
    paper, key = files["midterm_exam.html"].decode(), files["midterm_key.html"].decode()
    assert paper.count('class="paper"') == 2 and paper.count('class="box"') == 12
    assert 'class="solution"' not in paper and key.count('class="solution"') == 12
    assert "</math>,</span>" in paper and "</math>, " not in paper
    assert not re.search(r"<script|src=|href=", paper + key)
    for student, pages in zip(exam.students, key.split("<article")[1:], strict=True):
        notebook = nbformat.read(out / f"midterm_sheets/{student.id}.ipynb", 4)
        nbformat.validate(notebook)
        assert {cell.cell_type for cell in notebook.cells} == {"markdown"}
        for variant in exam.paper(student):
            (cell,) = [cell for cell in notebook.cells if variant.statement in cell.source]
            for part in variant.parts:
                assert part.answer not in numbers_in(cell.source.partition("\n")[2])
                assert f"<b>{decimal(part.answer)}</b>" in pages.replace("−", "-")


def test_names_and_ids_stay_text(tmp_path):
    rows = [["../up", "<i>x</i>"], ["=1+1", "=2+2"], ["a/b", "$x$"], ["a_b", "y"], ["con", "z"]]
    run(tmp_path / "out", "ppo.clipped_objective --seed 1 --students", roster(tmp_path, *rows))
    files = contents(tmp_path / "out")
    assert sum(bool(re.fullmatch(r"exam_sheets/\w[\w.]*\.ipynb", f)) for f in files) == 5
    assert "exam_sheets/con.ipynb" not in files
    assert b"<b>&lt;i&gt;x&lt;/i&gt;</b>" in files["exam_exam.html"]
    assert b"<b>$x$</b>" in files["exam_key.html"]
    assert b"\n'=1+1,'=2+2," in files["exam_answers.csv"]


def test_nothing_is_written_over_without_force(tmp_path):
    run(tmp_path, USUAL)
    before = contents(tmp_path)
    run(tmp_path, USUAL)
    with pytest.raises(ValueError, match="exists and differs"):
        run(tmp_path, USUAL, "C")
    assert contents(tmp_path) == before
    run(tmp_path, USUAL, "C", "--force")
    after = contents(tmp_path)
    assert after["exam_sheets/A.ipynb"] == before["exam_sheets/A.ipynb"]
    assert "exam_sheets/C.ipynb" in after


def test_typed_answers_are_kept_even_with_force(tmp_path):
    run(tmp_path, USUAL)
    table = tmp_path / "exam_answers.csv"
    table.write_bytes(table.read_bytes().replace(b",,\r\n", b",1.5,\r\n"))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="holds answers"):
        run(tmp_path, USUAL, "C", "--force")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("ppo --student A", "Give --seed"),
        ("ppo --seed 1", "--students"),
        ("--seed 1 --student A", "at least one chapter"),
        ("pop --seed 1 --student A", "Did you mean 'ppo'"),
        ("ppo.clipped_objectiv --seed 1 --student A", "Did you mean 'ppo.clipped_objective'"),
        ("ppo --seed 1 --student 07 7", "count as the same"),
        ("ppo --seed 1 --student A --name ../up", "file's name"),
        ("ppo --seed 1 --student A --points gae.episode_boundary=3", "not in this exam"),
        ("ppo --seed 1 --student A --points ppo.clipped_objective=nan", "0 or more"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, words, cause):
    with pytest.raises(ValueError, match=cause):
        run(tmp_path / "out", words)
    assert not (tmp_path / "out").exists()


def test_the_list_names_every_problem(tmp_path, capsys):
    run(tmp_path, "--list")
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(PROBLEMS)
    assert not contents(tmp_path)
