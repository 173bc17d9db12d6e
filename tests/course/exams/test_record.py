import json
from pathlib import Path

import pytest

from rlbook_lib.course.exams.exam import is_exam_record, read_exam
from rlbook_lib.course.exams.marking import mark_sheet, read_sheet
from tests.course.exams.papers import QUESTIONS, small_exam

FIXTURES = Path(__file__).parent / "fixtures"
RECORD = FIXTURES / "quiz.exam.json"


def test_a_record_and_a_sheet_in_the_first_format_are_still_marked():
    assert is_exam_record(RECORD)
    exam = read_exam(RECORD)
    assert exam == small_exam()
    results = mark_sheet(exam, read_sheet(exam, (FIXTURES / "quiz_s001.md").read_text("utf-8")))
    assert [(result.id, result.score) for result in results] == [(key, 1) for key in QUESTIONS]


def test_numbers_depend_on_the_seed_the_id_and_the_problem_alone():
    def text(exam, student=0, question=0):
        return exam.paper(exam.students[student])[question].text

    usual = small_exam()
    assert text(small_exam([" S002"], QUESTIONS[1:])) == text(usual, 1, 1)
    assert text(small_exam(["7"])) == text(usual, 2)
    assert len({text(usual), text(usual, 1), text(small_exam(seed=1))}) == 3


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda record: record.update(format=2),
            "has format 2, and this library reads up to 1",
        ),
        (lambda record: record.update(seed=1), "draws other numbers for 's001'"),
        (lambda record: record["students"][1]["answers"].update({"1(a)": "99"}), "for 's002'"),
        (lambda record: record["questions"][0].update(id="gae.new"), "gae.new, which this"),
        (lambda record: record.pop("students"), "is damaged"),
        (lambda record: record.pop("kind"), "not the record of an exam"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(tmp_path, edit, cause):
    record = json.loads(RECORD.read_bytes())
    edit(record)
    (tmp_path / "edited.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match=cause):
        read_exam(tmp_path / "edited.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00\xfe", b'{"format": 1}'])
def test_other_files_are_not_exam_records(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    assert not any(map(is_exam_record, [tmp_path / "other", tmp_path, tmp_path / "absent"]))
