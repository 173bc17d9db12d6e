"""Class lists and groups."""

import pytest

from rlbook_lib.course.gradebooks.groups import Groups
from rlbook_lib.course.gradebooks.identity import Identity
from rlbook_lib.course.gradebooks.people import ClassList
from tests.course.gradebooks.making import filled, identity_of, save

EXPORTS = [
    "Student,ID,SIS User ID,SIS Login ID,Section\n    Points Possible,,,,\n"
    '"Li, Jo",41,500100,jl4,A\n"Li, Jo",42,500200,jl5,A\n',
    "Identifier,Full name,Email address,Grade\n"
    "Participant 42,Jo Li,jl4@example.org,\nParticipant 41,Jo Li,jl5@example.org,\n",
    "Nachname,Vorname,Kennung,hw [Punkte: 5 Punktzahl] |1\nLi,Jo,jl4,\nLi,Jo,jl5,\n",
    "OrgDefinedId,Username,End-of-Line Indicator\n#500100,#jl4,#\n#500200,#jl5,#\n",
]
CANVAS_GROUPS = (
    "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
    '"Li, Jo",41,500100,jl4,A,Owls,9,\n"Al, Bo",44,,ba1,A,Owls,9,\n"Do, Cy",45,,cd1,A,,,\n'
)


def listed(tmp_path, text, kind=ClassList, *arguments):
    return kind(save(tmp_path, {"list.csv": text}) / "list.csv", *arguments)


def test_a_person_is_found_in_every_other_export(tmp_path):
    lists = [listed(tmp_path, text) for text in EXPORTS]
    ids = [each.people[0].id for each in lists]
    assert ids == ["500100", "jl4@example.org", "jl4", "500100"]
    for first in lists:
        for second in lists:
            assert [second.find(p.identity) for p in first.people] == second.people
    assert lists[0].find(Identity("Jo Li")) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Name,ID\nAnn,1\n", "Name,ID\nBob,1\n"),
        ("Name,Email\nAnn,a1@example.org\n", "Name,Email\nAnn,a2@example.org\n"),
        (
            "Identifier,Full name\nParticipant 1,Ann\n",
            "Identifier,Full name\nParticipant 1,Bo\n",
        ),
    ],
)
def test_two_lists_do_not_confuse_different_people(first, second, tmp_path):
    (person,) = listed(tmp_path, first).people
    assert listed(tmp_path, second).find(person.identity) is None


@pytest.mark.parametrize(
    "name", ["owls_41_9001_a.py", "albo_44_9001_a.py", "Owls.ipynb", "ba1/a.py", "Jo Li.py"]
)
def test_a_members_file_counts_for_the_group(name, tmp_path):
    group, members = listed(tmp_path, CANVAS_GROUPS, Groups).members(
        identity_of(tmp_path, name)
    )
    assert (group, [each.student for each in members]) == ("Owls", ["Li, Jo", "Al, Bo"])
    table, _, _ = filled(tmp_path, "Login\njl4\nba1\ncd1\n", dict.fromkeys(members, 9))
    assert table == "Login,dqn\njl4,9\nba1,9\ncd1,\n"


def test_numbered_groups(tmp_path):
    groups = listed(tmp_path, "Group;Student\n1;jl4\n1;jl4\n2;jl5\n", Groups)

    def group_of(name):
        found = groups.members(identity_of(tmp_path, name))
        return found and (found[0], len(found[1]))

    assert group_of("Team 1.py") == group_of("jl4.py") == ("1", 1)
    assert group_of("1.py") is group_of("group1/jl5.py") is group_of("cy.py") is None


def test_the_class_list_links_a_login_to_a_sites_file(tmp_path):
    groups = listed(tmp_path, "Team,Member\nOwls,jl5\n", Groups, listed(tmp_path, EXPORTS[0]))
    assert groups.members(identity_of(tmp_path, "lijo_41_9001_a.py")) is None
    _, (member,) = groups.members(identity_of(tmp_path, "lijo_42_9001_a.py"))
    assert member.student == "Li, Jo (500200)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Group\nAl,A\nal,B\n", "in two groups, A and B"),
        ("Name,Group\nAl,Team 1\nBo,team1\n", "Spell them alike"),
        ("Name,Colour\nAl,red\n", "no column of groups"),
        ("Name,Group\nAl,\n", "nobody in a group"),
        ("Group,Colour\nA,red\n", "tells students apart"),
    ],
)
def test_a_bad_file_of_groups_is_refused(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        listed(tmp_path, text, Groups)
