"""Filling each site's gradebook."""

import re

import pytest

from rlbook_lib.course.gradebooks.identity import Identity
from tests.course.gradebooks.making import filled, identity_of, roster_of

CANVAS = (
    "Student,ID,SIS User ID,Section,HW 3 (881),Final Score\n,,,,Manual Posting,\n"
    "    Points Possible,,,,20.00,(read only)\n"
    '"Ng, Zoë",41,z1,A,{},-\n"Li, Jo",42,j1,A,{},-\n"Li, Jo",43,j2,B,{},-\n'
    '"Al, Bo",44,b1,B,1,=1\n'
)
ENGLISH = (
    "Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments\n"
)
GERMAN = (
    "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
)
UNKNOWN = "a,b,c,d,e,f,g,h,i,j\n"
TEAMS = (
    "{word}1,Ann Lee,,Red_1,{},10,Yes,-,-,\n{word}2,Bo Al,,Red_1,{},10,Yes,-,-,\n"
    "{word}3,Cy Do,,Blue,{},10,Yes,-,-,\n"
)


def test_a_canvas_export_is_filled_by_id_and_scaled(tmp_path):
    totals = {
        "ngzoe_LATE_41_9001_dqn.ipynb": 9,
        "lijo_42_9002_dqn.ipynb": 8,
        "lijo_43_9003_dqn.ipynb": 7.25,
        "albo_99_9004_dqn.ipynb": 6,
    }
    table, warnings, notes = filled(tmp_path, CANVAS.format("", "", ""), totals, "HW 3")
    assert (table, notes) == (CANVAS.format(18, 16, 14.5), ["", "", "", "not on the roster"])
    assert "Missing: Al, Bo" in warnings
    assert "out of 20, and these totals are out of 10, so they were scaled" in warnings


def test_unmarked_excused_and_replaced_cells(tmp_path):
    totals = {Identity("z1"): None, Identity("42"): 5, Identity("j2"): 5}
    table, warnings, _ = filled(tmp_path, CANVAS.format(3, "EX", 4), totals, "HW 3")
    assert table == CANVAS.format(3, "EX", 10)
    assert "Zoë" not in warnings
    assert "Li, Jo (j1) is marked 'EX', which was kept" in warnings
    assert "Replaced: Li, Jo (j2) had 4, and now has 10." in warnings
    table, warnings, _ = filled(tmp_path, CANVAS.format("", "", "10.00"), totals, "HW 3")
    assert table == CANVAS.format("", 10, "10.00")
    assert "Replaced" not in warnings


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        (
            'Student,ID,dqn (5)\nPoints Possible,,"100,00"\nJo Li,41,\n',
            "lijo_41_9001_a.py",
            'Student,ID,dqn (5)\nPoints Possible,,"100,00"\nJo Li,41,"72,5"\n',
        ),
        (
            "Student,ID\nPoints Possible,\nJo Li,41\n",
            "_41_9001_a.py",
            "Student,ID,dqn\nPoints Possible,,10\nJo Li,41,7.25\n",
        ),
        (
            "Student,ID,Section\nSam Shah,1019,RL\n",
            "group3_1019_77018_a.py",
            "Student,ID,Section,dqn\nSam Shah,1019,RL,7.25\n",
        ),
        (
            "Identifier,Full name,Grade,Maximum Grade\nParticipant 12,Z. Ng,,100.00\n",
            "Zoë Ng_12_assignsubmission_file_/a.py",
            "Identifier,Full name,Grade,Maximum Grade\nParticipant 12,Z. Ng,72.5,100.00\n",
        ),
        (
            "Identifier,Status,Grade\nParticipant 12,Submitted,\n",
            "Participant_12_assignsubmission_file/a.py",
            "Identifier,Status,Grade\nParticipant 12,Submitted,7.25\n",
        ),
        (
            GERMAN + 'Teilnehmer/in7,Jo Li,,,,"20,00",Ja,-,-,\n',
            "Jo Li_7_assignsubmission_file/a.py",
            GERMAN + 'Teilnehmer/in7,Jo Li,,,"14,5","20,00",Ja,-,-,\n',
        ),
        (
            "First name,Last name,Assignment: dqn (Letter),Assignment: dqn (Real)\n"
            "Zoe,Ng,-,-\n",
            "Zoë Ng_12_assignsubmission_file_/a.py",
            "First name,Last name,Assignment: dqn (Letter),Assignment: dqn (Real)\n"
            "Zoe,Ng,-,7.25\n",
        ),
        (
            "Last Name,Username,dqn [Total Pts: 20 Score] |12\nLi,jo_li,Needs Grading\n",
            "hw_3_jo_li_attempt_2026-03-01-10-00-00_a.py",
            "Last Name,Username,dqn [Total Pts: 20 Score] |12\nLi,jo_li,14.5\n",
        ),
        (
            "Username,dqn Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\n"
            "#jl4,,#\n",
            "jl4.py",
            "Username,dqn Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\n"
            "#jl4,14.5,#\n",
        ),
        (
            "Last Name,First Name,End-of-Line Indicator\nLi,Jo,#\n",
            "812-77 - Jo Li - Mar 1, 2026 905 PM/a.py",
            "Last Name,First Name,dqn Points Grade,End-of-Line Indicator\nLi,Jo,7.25,#\n",
        ),
        (
            "dqn,ID,Student,SIS Login ID\n20,,Mögliche Punkte,\n,41.0,Jo Li,jl4\n",
            "lijo_41_9001_a.py",
            "dqn,ID,Student,SIS Login ID\n20,,Mögliche Punkte,\n14.5,41.0,Jo Li,jl4\n",
        ),
        (
            "Maximum Grade,Full name,Grade,Identifier\n20,Jo Li,,Participant 7\n",
            "Jo Li_7_assignsubmission_file/a.py",
            "Maximum Grade,Full name,Grade,Identifier\n20,Jo Li,14.5,Participant 7\n",
        ),
        (
            "Username\n#jl4\n",
            "812-77 - jl4 Jo Li - Mar 1, 2026 905 PM/a.py",
            "Username,dqn\n#jl4,7.25\n",
        ),
        ("student_id\n7\n", "submitted/7/hw/a.py", "student_id,dqn\n7,7.25\n"),
        ("Name,Grade\nann,A-\n", "ann.py", "Name,Grade,dqn\nann,A-,7.25\n"),
        ("Name\nBob\n", "bob/Copy of dqn.ipynb", "Name,dqn\nBob,7.25\n"),
        ("Name;ID\nBob;123456\n", "0123456.py", "Name;ID;dqn\nBob;123456;7,25\n"),
        ("Login\nj.li\njli\n", "jli.py", "Login,dqn\nj.li,\njli,7.25\n"),
    ],
)
def test_one_cell_is_filled(before, name, after, tmp_path):
    table, _, notes = filled(tmp_path, before, {name: 7.25})
    assert (table, notes) == (after, [""])


@pytest.mark.parametrize(
    ("roster", "name"),
    [
        ("Name,ID\nCy Do,1\n", "1.ipynb"),
        ("Name,ID\nCy Do,2026\n", "2026/work.ipynb"),
        ("Name,ID\nCy Do,41\n", "lijo_41_9001_a.py"),
        ("Name,ID,Section\nCy Do,4141,A\n", "lijo_4141_9001_a.py"),
        ("Name,ID\nCy Do,7\n", "Jo Li_7_assignsubmission_file/a.py"),
        ("Username\nuser7\n", "Jo Li_7_assignsubmission_file/a.py"),
        ("Name,OrgDefinedId\nCy Do,#812\n", "812-77 - Jo Li - Mar 1, 2026 905 PM/a.py"),
        ("Student,ID,Section\nCy Do,7,A\n", "Jo Li_7_assignsubmission_file/a.py"),
        ("Student,ID,Section\nCy Do,3,A\n", "hw_3_123_bob.ipynb"),
        ("Student,ID,Section\nCy Do,3,A\n", "dqn_3_123_bob.ipynb"),
        ("Student,ID,SIS Login ID\nCy Do,4141,cd1\n", "4141.ipynb"),
        ("Student,ID,Section\nCy Do,4141,A\nBob,5,A\n", "cs_4141_123_bob.ipynb"),
        ("Student,ID,Section\nCy Do,41,A\nJo Li,42,A\n", "lijo_41_9001_a.py"),
        ("Student,ID,Section\nCy Do,12345,A\n", "anon_12345_9001_a.py"),
        ("Identifier,Full name,Grade\nParticipant 41,Cy Do,\n", "lijo_41_9001_a.py"),
        (
            "Identifier,Full name,Grade\nParticipant 7,Cy Do,\n",
            "Red_7_assignsubmission_file_a.py",
        ),
        ("Identifier,Full name,Grade\nParticipant 7,Cy,\n", "Cy_8_assignsubmission_file_a.py"),
        ("Username\njo\n", "812-77 - Jo Li - Mar 1, 2026 905 PM/a.py"),
        ("Name\nAnn\nBob\n", "bob/ann.ipynb"),
        ("Username\nlee\nann_lee\n", "hw_ann_lee_attempt_2026-03-01-10-00-00_a.py"),
    ],
)
def test_a_coincidence_or_a_conflict_gives_no_mark(roster, name, tmp_path):
    table, warnings, notes = filled(tmp_path, roster, {name: 7.25})
    assert "7.25" not in table
    assert notes == ["not on the roster"]
    assert f"No one student on the roster matches {name}." in warnings


@pytest.mark.parametrize(
    ("header", "word"), [(ENGLISH, "Participant "), (GERMAN, "Teilnehmer/in"), (UNKNOWN, "Xy ")]
)
def test_a_moodle_team_is_filled_by_its_name_and_not_its_number(header, word, tmp_path):
    roster = header + TEAMS.format("", "", "", word=word)
    table, warnings, _ = filled(tmp_path, roster, {"Red 1_3_assignsubmission_file/a.py": 9})
    assert table == header + TEAMS.format(9, 9, "", word=word)
    assert warnings == "Missing: Cy Do has no submission."


@pytest.mark.parametrize("header", [ENGLISH, GERMAN, UNKNOWN])
def test_moodles_feedback_is_escaped_and_replaces_nothing(header, tmp_path):
    rows = "".join(
        f"Participant {n},{name},,,{{}},10,Yes,-,-,{{}}\n"
        for n, name in enumerate(["Al", "Bo", "Cy"])
    )
    totals = {Identity("Al"): 9, Identity("Bo"): 8, Identity("Cy"): None}
    roster = header + rows.format("", "", "", "Mine", "", "")
    table, _, _ = filled(tmp_path, roster, totals, feedback="=a <b>\n  c d")
    html = "<p>=a &lt;b&gt;<br>&nbsp;&nbsp;c d</p>"
    assert table == header + rows.format(9, html, 8, "Mine", "", "")


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted for grading", 0),
        ("Submitted for grading - 5 mins 3 secs late", 1),
        ("Submitted for grading - 2 days 3 hours late - Graded", 3),
        ('"Submitted for grading - Extension granted until: Monday, 2 March 2026, 9:00"', 0),
        ("Zur Bewertung abgegeben - 1 Tag 2 Stunden zu spät", 2),
        ("No submission - Assignment is overdue by: 2 days", None),
        ("Lähetetty - 2 päivää myöhässä", None),
        ("提出済み - 2日遅れ", None),
    ],
)
def test_days_late(status, days, tmp_path):
    roster = roster_of(tmp_path, f"{ENGLISH}Participant 7,Jo,{status},,,10,Yes,-,-,\n")
    assert roster.days_late(identity_of(tmp_path, "Jo_7_assignsubmission_file_a.py")) == days
    assert roster.days_late(Identity("nobody")) is None


def test_a_plain_list_gains_a_column_and_duplicates_are_flagged(tmp_path):
    roster = "Name;Email\nJo Li;jl4@example.org\nZoë Ng;\nBo Al;\nAl Bo;\nCy Do;\n"
    totals = {"jl4": 9, "Zoe Ng": 5, "ng_zoe (1)": 6, "Bo Al": 4, "cy_do_dqn": 3, "Cy Do": 3}
    table, warnings, notes = filled(tmp_path, roster, {f"{n}.py": t for n, t in totals.items()})
    assert table.splitlines() == [
        "Name;Email;dqn",
        "Jo Li;jl4@example.org;9",
        *("Zoë Ng;;", "Bo Al;;", "Al Bo;;", "Cy Do;;3"),
    ]
    assert notes == ["", *["duplicate"] * 2, "not on the roster", *["duplicate"] * 2]
    assert re.search(r"Duplicate: Zoë Ng .* no grade was entered", warnings)
    assert "matches Bo Al.py. It could belong to Bo Al or Al Bo." in warnings


@pytest.mark.parametrize(
    ("roster", "column", "message"),
    [
        ("Colour,hw\nred,1\n", None, "tells students apart"),
        ("Name,hw 1.1\nAl,\n", "hw 11", "no one column 'hw 11'"),
        ("Name,dqn (1),dqn (2)\nAl,,\n", None, "it could be"),
        ("Name,Grade\nAl,A-\nBo,7\n", "Grade", "letters or text"),
        ("Name,dqn\nAl,Well done\n", None, "letters or text"),
        ("Name,dqn\nAverage,3\n", None, "lists no students"),
        (ENGLISH + "Participant 7,Jo,,,,#REF!,Yes,-,-,\n", None, "not one number"),
        ("Name,ID\nAl,1\n", "ID", "who the students are"),
        (CANVAS.format("", "", ""), "Final Score", "read only"),
        ("Username,dqn [Total Pts: 10 Letter] |1\nal,\n", None, "does not hold points"),
        ("Username,dqn Text Grade <Text>\nal,\n", None, "does not hold points"),
        (UNKNOWN + 'Participant 7,Jo,,,,"Bad\nGood",Yes,-,-,\n', None, "Moodle scale"),
        ("ID,Name,Bewertung\nTeilnehmer/in7,Jo,\n", None, "Name it with --column"),
    ],
)
def test_a_bad_roster_is_refused(roster, column, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        roster_of(tmp_path, roster, column)
