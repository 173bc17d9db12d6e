"""The zips of feedback that Canvas and Moodle take back."""

import io
import zipfile

import nbformat

from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.uploads import write_uploads
from tests.course.gradebooks.making import identity_of

TEXT = "Zoë: 3 of 5\n```\n<b>x</b>"


def upload(tmp_path, *names):
    feedback = [(identity_of(tmp_path, name), TEXT) for name in names]
    ((label, path),) = write_uploads(tmp_path, feedback).items()
    with zipfile.ZipFile(path) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return label, {name: archive.read(name) for name in archive.namelist()}


def test_canvas_gets_files_of_the_same_names_and_kinds(tmp_path):
    names = ["ngzoë_LATE_41_9001_a-1.ipynb", "lijo_42_9002_a.py", "albo_43_9003_a.zip"]
    label, files = upload(tmp_path, *(f"hw/{n}" for n in names), "docy_44_text.html", "al.py")
    assert (label, list(files)) == ("Feedback for Canvas", names)
    book = nbformat.reads(files[names[0]].decode(), 4)
    nbformat.validate(book)
    assert [cell.source for cell in book.cells] == [f"````text\n{TEXT}\n````"]
    assert files[names[1]].decode() == "# Zoë: 3 of 5\n# ```\n# <b>x</b>\n"
    assert zipfile.ZipFile(io.BytesIO(files[names[2]])).read("feedback.txt") == TEXT.encode()


def test_moodle_gets_one_file_for_each_number(tmp_path):
    names = [f"hw/jl4_Jo Li_7_assignsubmission_file_/{name}.ipynb" for name in "ab"]
    expected = {"jl4 Jo Li_7_assignsubmission_file_feedback.txt": TEXT.encode()}
    assert upload(tmp_path, *names) == ("Feedback for Moodle", expected)


def test_nothing_is_written_without_a_sites_file(tmp_path):
    member = Identity("Jo", site="moodle", site_id="7")
    assert write_uploads(tmp_path, [(Identity("al", "al.py"), TEXT), (member, TEXT)]) == {}
    assert list(tmp_path.iterdir()) == []
