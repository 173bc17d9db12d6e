"""Whose each file is, and which of a student's files is marked."""

import os
import sys

import pytest

from rlbook_lib.course.cells import Unreadable
from rlbook_lib.course.gradebooks import files, submissions
from rlbook_lib.course.gradebooks.submissions import find_submissions
from rlbook_lib.course.gradebooks.times import iso_time
from tests.course.gradebooks.making import identity_of, notebook, save, submitted, zipped

ATTEMPT = "Week_3_ann_lee_attempt_2026-03-0{}-10-00-00"
DROPBOX = "812-77 - Ann Lee-Ng - Mar {}, 2026 905 PM"


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["a.b_c.ipynb", "hw_1_2_al.ipynb", "Jo.ipynb.txt"], ["a.b_c", "hw_1_2_al", "Jo"]),
        (["ngzoe_LATE_41_9001_dqn (1).ipynb", "ngzoe_41_9002_notes.pdf"], ["ngzoe"]),
        (["lijo_41_9001_dqn.ipynb", "lijo_42_9002_dqn.ipynb"], ["lijo (41)", "lijo (42)"]),
        (["lijo_41_9001_dqn.ipynb", "lijo_41_9002_plots.py"], ["lijo"]),
        (["lijo_41_9001_a.ipynb", "lijo_41_9002_b.ipynb"], ["lijo", "lijo"]),
        (["hw/Zoe\u0308 Ng_12_assignsubmission_file_/dqn.ipynb"], ["Zoë Ng"]),
        (
            ["Al_3_assignsubmission_onlinetext/a.html", "Al_3_assignsubmission_file/a.py"],
            ["Al"],
        ),
        (["Al_3_assignsubmission_file/a.pdf", "Al_3_assignsubmission_file/b.pdf"], ["Al"]),
        ([". Lee_3_assignsubmission_file/a.py"], [". Lee"]),
        (["hw_3_2026_bob.ipynb", "hw_3_123_al.ipynb"], ["hw_3_123_al", "hw_3_2026_bob"]),
        (["al/dqn.ipynb", "bo/dqn.ipynb"], ["al/dqn", "bo/dqn"]),
        (["al/a.py", "al/notes.txt", "al/plots/b.png", "bo/a.ipynb"], ["al/a", "bo/a"]),
        (["al.ipynb", "al.py", "al.pdf"], ["al", "al"]),
        (["in/al.ipynb", "in/bo.pdf", "in/cy.py", "in/list.csv"], ["al", "bo", "cy"]),
        ([f"{DROPBOX.format(1)}/a.ipynb", "index.html"], ["Ann Lee-Ng"]),
        (["submitted/al/hw/a.ipynb", "submitted/bo/hw/a.py", "source/hw/a.py"], ["al", "bo"]),
        (["submitted/A/al/a.py", "submitted/A/bo/b.py"], ["a", "b"]),
        (["al_dqn_saved_2026-03-01-10-00-00_v2.py"], ["al_dqn_saved_2026-03-01-10-00-00_v2"]),
    ],
)
def test_whose_a_file_is(names, students, tmp_path):
    assert [each.identity.student for each in submitted(tmp_path, names)] == students


@pytest.mark.parametrize(
    ("name", "student", "site", "site_id"),
    [
        ("group3_1019_77018_hw.ipynb", "group3", "canvas", "1019"),
        ("team_3_1019_77018_hw.ipynb", "team_3", "canvas", "1019"),
        ("de_la_cruz_LATE_41_9001_12_345_hw-1.py", "de_la_cruz", "canvas", "41"),
        ("_41_9001_hw.ipynb", "41", "canvas", "41"),
        ("lijo_41_text.html", "lijo", "canvas", "41"),
        ("LATE_anon_a7Bq2_9001_hw.ipynb", "anon_a7Bq2", "canvas", "anon_a7Bq2"),
        ("Jo Li_13_assignsubmission_file_lijo_41_9001_dqn.ipynb", "Jo Li", "moodle", "13"),
        ("王伟_13_assignsubmission_onlinetext/onlinetext.html", "王伟", "moodle", "13"),
        ("Default group_assignsubmission_file/a.py", "Default group", "moodle", "0"),
        ("q_learning_jl4_attempt_2026-03-01-10-00-00_a.py", "jl4", "blackboard", "jl4"),
        (f"{DROPBOX.format(1)} - hw - 2026 1.ipynb", "Ann Lee-Ng", "brightspace", "812"),
        ("812-77 - Jo Li- 1. März 2026 2105 - a.py", "Jo Li", "brightspace", "812"),
        ("submitted/jl4/hw/a.ipynb", "jl4", "nbgrader", "jl4"),
    ],
)
def test_each_sites_names(name, student, site, site_id, tmp_path):
    who = identity_of(tmp_path, name)
    assert (who.student, who.site, who.site_id, who.path) == (student, site, site_id, name)
    assert who.late == ("LATE" in name)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Mar 1, 2026 1205 AM", "2026-03-01T00:05:00"),
        ("Mar 1, 2026 1205\u202fPM", "2026-03-01T12:05:00"),
        ("12 March, 2026 2105", "2026-03-12T21:05:00"),
        ("2026-03-01 10:00:07.123456 UTC\n", "2026-03-01T10:00:07+00:00"),
        ("2026-03-01 10:00:07 -0500", "2026-03-01T10:00:07-05:00"),
        ("2026-13-01", ""),
        ("1. Dez 2026 2105", ""),
    ],
)
def test_times(text, time):
    assert iso_time(text) == time


def test_blackboards_latest_attempt_counts_and_its_receipt_gives_the_username(tmp_path):
    download = {f"{ATTEMPT.format(n)}_hw.ipynb": notebook(f"x = {n}") for n in (1, 2)}
    download |= {f"{ATTEMPT.format(n)}.txt": "Name: Ann Lee (ann_lee)\r\nMore" for n in (1, 2)}
    (found,) = submitted(tmp_path, download)
    assert (found.identity.student, found.read().code) == ("ann_lee", ["x = 2"])
    assert found.identity.submitted == "2026-03-02T10:00:00"
    assert found.notes == ("of 2 attempts, the latest was marked (2026-03-02 10:00:00)",)


def test_a_later_pdf_or_helper_does_not_displace_the_work(tmp_path):
    download = {
        f"{DROPBOX.format(9)}/hw.ipynb": notebook("old"),
        f"{DROPBOX.format(10)}/hw.ipynb": notebook("import utils"),
        f"{DROPBOX.format(11)}/hw.pdf": "",
        f"{DROPBOX.format(12)}/utils.py": "y = 2",
    }
    (found,) = submitted(tmp_path, download)
    assert (found.read().code, found.helper_files()) == (
        ["import utils"],
        {"utils.py": b"y = 2"},
    )
    assert "of 4 attempts, the latest with a notebook or script" in found.notes[0]


def test_attempts_whose_order_is_unknown_are_all_kept(tmp_path):
    names = [f"812-77 - Jo Li - 1. {month} 2026 2105/a.ipynb" for month in ("Nov", "Dez")]
    assert [each.identity.student for each in submitted(tmp_path, names)] == ["Jo Li"] * 2


def test_nbgraders_other_assignments_are_not_later_attempts(tmp_path):
    download = {"al/dqn/a.py": "", "al/dqn/timestamp.txt": "2026-03-01 10:00:00 UTC"}
    download |= {"al/ppo/a.py": "", "al/ppo/timestamp.txt": "2026-04-01 10:00:00 UTC"}
    assert len(submitted(tmp_path, download)) == 2
    (found,) = submitted(tmp_path, download, assignment="dqn")
    assert (found.identity.submitted, found.notes) == ("2026-03-01T10:00:00+00:00", ())


@pytest.mark.parametrize(
    ("main", "helper"),
    [
        ("lijo_41_9001_hw-1.ipynb", "lijo_41_9002_utils-1.py"),
        ("Jo_7_assignsubmission_file/hw.ipynb", "Jo_7_assignsubmission_file/lib/utils.py"),
        ("Jo_7_assignsubmission_file_hw.py", "Jo_7_assignsubmission_file_utils.py"),
        (f"{DROPBOX.format(1)}/hw.ipynb", f"{DROPBOX.format(1)}/utils.py"),
        ("submitted/jo/hw/a.ipynb", "submitted/jo/hw/utils.py"),
        ("mine.ipynb", "utils.py"),
    ],
)
def test_helpers_keep_their_names_when_one_file_is_regraded_too(main, helper, tmp_path):
    download = {main: notebook("from utils import y"), helper: "y = 2"}
    if main.startswith("submitted"):
        download["submitted/jo/hw/timestamp.txt"] = "2026-03-01"
    (in_class,) = submitted(tmp_path, download)
    with find_submissions(tmp_path / "in" / main) as (alone,):
        for found in (in_class, alone):
            assert found.helper_files() == {"utils.py": b"y = 2"}
            assert found.notes[0].endswith(".py was submitted too, and was not marked")
        assert alone.identity.student == in_class.identity.student
        assert alone.identity.site_id == in_class.identity.site_id


@pytest.mark.parametrize("folder", ["Jo_7_assignsubmission_file", "submitted/Jo"])
def test_one_students_folder_can_be_regraded(folder, tmp_path):
    save(tmp_path / folder, {"hw/a.py": "", "hw/timestamp.txt": "2026-03-01"})
    with find_submissions(tmp_path / folder) as (found,):
        assert found.identity.student == "Jo"


def test_a_students_zip(tmp_path):
    inside = {"a/hw.ipynb": notebook(), "../utils.py": "y", "big.py": " " * 1_000_001}
    (found,) = submitted(tmp_path, {"lijo_41_9001_hw.zip": zipped(inside)})
    assert (found.read().code, found.helper_files()) == (["x = 1"], {"utils.py": b"y"})
    assert len(found.notes) == 2
    with find_submissions(tmp_path / "in/lijo_41_9001_hw.zip") as (alone,):
        assert alone.identity == found.identity


def causes(found):
    """Why each student's file cannot be read, or "" if it can."""
    result = {}
    for each in found:
        try:
            result[each.identity.student] = "" if each.read().code else "no code"
        except Unreadable as cause:
            result[each.identity.student] = str(cause)
    return result


def test_a_zip_with_every_kind_of_trouble(tmp_path):
    download = {
        "class/deep/Zoë Ng (1).ipynb": notebook(),
        "__MACOSX/class/._Zoë Ng (1).ipynb": b"\0\5",
        "class/.ipynb_checkpoints/old-checkpoint.ipynb": notebook(),
        "../../escaped.py": "x = 1",
        "/rooted.py": "x = 1",
        "class/two.zip": zipped({"a.ipynb": "", "b.ipynb": ""}),
        "class/cut.zip": b"PK",
        "class/printed.pdf": b"%PDF",
        "class/bomb.ipynb": b" " * 26_000_000,
    }
    with find_submissions(save(tmp_path, {"a.zip": zipped(download)}) / "a.zip") as found:
        seen = causes(found)
    assert [seen.pop(name) for name in ("Zoë Ng (1)", "escaped", "rooted")] == [""] * 3
    expected = {"two": "holds 2", "cut": "be opened", "printed": "not a note", "bomb": "25 MB"}
    assert seen.keys() == expected.keys()
    assert all(expected[name] in cause for name, cause in seen.items())


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and names of any bytes")
def test_odd_files_do_not_stop_the_class(tmp_path):
    folder = save(tmp_path / "in", {"al.py": "x = 1", os.fsdecode(b"Zo\xeb.py"): "x = 1"})
    os.mkfifo(folder / "pipe.py")
    (folder / "broken.ipynb").symlink_to("absent")
    (folder / "itself.py").symlink_to("itself.py")
    (folder / "loop").symlink_to(folder)
    (folder / "linked").symlink_to(save(tmp_path / "elsewhere", {"bo.py": "x = 1"}))
    with find_submissions(folder, [save(folder / "out", {"ours.py": ""})]) as found:
        seen = causes(found)
    assert [name for name, cause in seen.items() if not cause] == ["al", "bo", "Zo\ufffd"]
    assert [name for name, cause in seen.items() if cause] == ["broken", "itself", "pipe"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent", "There is no"),
        ("none", "holds no submissions"),
        ("cut.zip", "not a whole zip"),
        ("big.zip", "the limit is"),
        ("many", "holds 2 files"),
    ],
)
def test_a_bad_source_is_refused(source, message, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_ARCHIVE", 10)
    monkeypatch.setattr(submissions, "MOST_FILES", 1)
    save(tmp_path, {"many/a.py": "", "many/b.py": "", "none/.DS_Store": "", "cut.zip": "PK"})
    save(tmp_path, {"big.zip": zipped({"a.py": " " * 11})})
    with pytest.raises(ValueError, match=message), find_submissions(tmp_path / source):
        pass
