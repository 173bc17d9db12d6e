from fractions import Fraction

import pytest

from rlbook_lib.course.exams.bank import PROBLEMS
from rlbook_lib.course.exams.forms import answer_rows
from rlbook_lib.course.exams.marking import Sheet, mark_sheet, read_answers, read_sheet
from rlbook_lib.course.exams.problem import Part
from rlbook_lib.course.exams.typesetting import decimal
from rlbook_lib.course.gradebooks.tables import Table
from tests.course.exams.papers import filled, small_exam

EXAM = small_exam()
FIRST, SECOND, PADDED = EXAM.students
RIGHT = EXAM.answers(FIRST)


def marked(text, exam=EXAM):
    return mark_sheet(exam, read_sheet(exam, text))


def test_every_problem_gives_full_marks_for_rounded_answers_and_none_for_a_blank():
    exam = small_exam(questions=PROBLEMS)
    student = exam.students[0]
    rounded = {key: f"{float(value):.3f}" for key, value in exam.answers(student).items()}
    results = marked(filled(exam, student, rounded), exam)
    assert [result.id for result in results] == list(PROBLEMS)
    assert {(r.score, r.attempted, r.readable, r.mistake) for r in results} == {
        (1, True, True, None)
    }
    blank = marked(filled(exam, student, {}), exam)
    assert {(r.score, r.attempted, r.readable, r.notes) for r in blank} == {
        (0, False, True, ())
    }


def test_a_neighbours_answers_earn_almost_nothing():
    exam = small_exam([f"s{number:03}" for number in range(2, 52)])
    copies = [mark_sheet(exam, Sheet(student.id, RIGHT)) for student in exam.students]
    assert sum(result.score for results in copies for result in results) / 100 < 0.05


def test_each_part_has_an_equal_share_and_a_known_mistake_is_named():
    part = EXAM.paper(FIRST)[0].parts[1]
    feedback = "The TD errors are weighted by powers of γλ, and not of λ alone."
    answers = RIGHT | {"1(b)": decimal(part.mistakes[feedback], 3), "2(b)": "123"}
    first, second = marked(filled(EXAM, FIRST, answers))
    assert (first.score, first.mistake) == (2 / 3, f"(b) {feedback}")
    assert feedback in first.report and f"The answer is {decimal(part.answer)}." in first.report
    assert (second.score, second.mistake, second.readable) == (0.5, None, True)


def test_no_feedback_is_given_when_two_mistakes_match():
    part = Part("", Fraction(1), "", {"First.": 2, "Second.": 2, "Third.": 3})
    assert [part.diagnose(Fraction(x)) for x in (2, 3, 4)] == [None, "Third.", None]


@pytest.mark.parametrize(("error", "score"), [("0.005", 1), ("-0.005", 1), ("0.007", 0.5)])
def test_the_tolerance(error, score):
    answers = RIGHT | {"2(a)": decimal(Fraction(RIGHT["2(a)"]) + Fraction(error), 8)}
    assert mark_sheet(EXAM, Sheet("s001", answers))[1].score == score


def test_only_a_probability_may_be_a_percentage():
    percent = {key: f"{100 * float(value):.2f}%" for key, value in RIGHT.items()}
    result = mark_sheet(EXAM, Sheet("s001", percent))[1]
    assert result.score == 0.5 and [note[:4] for note in result.notes] == ["2(b)"]


@pytest.mark.parametrize("form", ["\n{}", "\n\n{}\n\n", "$x = 1 + 2 = {}$."])
def test_an_answer_may_be_on_the_next_line_or_in_the_next_cell(form):
    text = filled(EXAM, FIRST, {key: form.format(value) for key, value in RIGHT.items()})
    text = text.replace("(optional):** ", "(optional):** 1 + 2 = 3")
    assert [result.score for result in marked(text)] == [1, 1]


@pytest.mark.parametrize("label", ["Answer 1(a): ", "**Answer 1(a)**: ", "### answer 1a "])
def test_a_label_may_be_retyped(label):
    text = filled(EXAM, FIRST, RIGHT).replace("**Answer 1(a):** ", label)
    assert marked(text)[0].score == 1


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("**Answer 2(b):** ", "**Answer 2(b):** see my scan", '"see my scan"'),
        ("**Answer 2(b):** ", "**Answer 2(b):** 1\n\n**Answer 2(b):** 2", '"1 2"'),
        ("**Answer 2(b):** ", "", "was deleted"),
        ("of the next action?", "of the next action? 4.25", "elsewhere"),
        ("**Working (optional):** ", "(b) 4.25", "elsewhere"),
    ],
)
def test_an_answer_that_needs_a_person_is_never_silently_zero(old, new, note):
    others = {key: value for key, value in RIGHT.items() if key != "2(b)"}
    first, second = marked(filled(EXAM, FIRST, others).replace(old, new))
    assert (first.score, first.readable) == (1, True)
    assert (second.score, second.attempted, second.readable) == (0.5, True, False)
    assert note in second.notes[0] and "marked by hand" in second.report


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("", "'Student id:' is missing"),
        ("Student id: s999", "'s999', is not one of this exam's"),
        ("Student id: s002", "another student or another exam"),
    ],
)
def test_a_sheet_must_say_whose_it_is(new, cause):
    with pytest.raises(ValueError, match=cause):
        read_sheet(EXAM, filled(EXAM, FIRST, RIGHT).replace("Student id: `s001`", new))


def test_a_sheet_from_another_seed_is_refused():
    with pytest.raises(ValueError, match="another student or another exam"):
        read_sheet(small_exam(seed=1), filled(EXAM, FIRST, RIGHT))


@pytest.mark.parametrize("id", ["`a`", "a``b", "$x$ *y*", "<b>", "Ünï 一", "_a_"])
def test_any_id_is_read_back(id):
    exam = small_exam([id])
    assert read_sheet(exam, filled(exam, exam.students[0], {})).student_id == id


def table_with(path, rows, delimiter=","):
    Table(answer_rows(EXAM)[0], rows, delimiter).write(path / "answers.csv")
    return path / "answers.csv"


def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path):
    rows = answer_rows(EXAM)[1:]
    rows[2] = [
        "7",
        *rows[2][1:3],
        *(x.replace(".", ",") for x in EXAM.answers(PADDED).values()),
    ]
    rows[0][3] = RIGHT["1(a)"]
    sheets = read_answers(EXAM, table_with(tmp_path, rows, ";"))
    scores = {sheet.student_id: [r.score for r in mark_sheet(EXAM, sheet)] for sheet in sheets}
    assert scores == {"s001": [1 / 3, 0], "007": [1, 1]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["s999", "", "", "1"]], "'s999', which is not one of this exam's ids"),
        ([["s001", "", "", "1"], ["S001", "", "", "2"]], "two rows of answers for 's001'"),
        ([["s001", "", EXAM.code(SECOND), "1"]], "another student or another exam"),
    ],
)
def test_a_bad_row_is_refused(tmp_path, rows, cause):
    with pytest.raises(ValueError, match=cause):
        read_answers(EXAM, table_with(tmp_path, rows))


def test_a_missing_column_is_refused(tmp_path):
    (tmp_path / "answers.csv").write_text("id,1(a)\ns001,3\n")
    with pytest.raises(ValueError, match=r"exactly one column named 1\(b\)"):
        read_answers(EXAM, tmp_path / "answers.csv")
