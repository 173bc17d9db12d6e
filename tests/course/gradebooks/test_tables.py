"""CSV files as spreadsheets save them."""

import pytest

from rlbook_lib.course.gradebooks.tables import number, parse_number, read_table, write_table
from tests.course.gradebooks.making import zipped

WESTERN = [
    "Zoë",
    "Müller",
    "José",
    "Søren",
    "O’Brien",
    "Åsa",
    "Žižek",
    "Þór",
    "É",
    "ÁÉÍ",
    "Ann",
]
OTHERS = ["Łukasz", "王伟", "Иван", "Nguyễn", "محمد"]
LAYOUTS = ["{}", "Name\n{}", "student;dqn.1\r\n{};7,5\r\n", "Name\n" + "Bo Al\n" * 300 + "{}"]


def read(tmp_path, content, is_header=None):
    (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / "a.csv", is_header)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_files_are_decoded_rightly(encoding, tmp_path):
    for name in WESTERN + OTHERS * (encoding != "cp1252"):
        for layout in LAYOUTS:
            table = read(tmp_path, layout.format(name).encode(encoding))
            assert [table.header, *table.rows][-1][0] == name


@pytest.mark.parametrize(
    "text",
    [
        'Name,hw\n"Ng, Zoë","7,5"\n',
        "Name;hw\r\nNg, Zoë;7,5\r\n",
        "Name\thw\r\nNg, Zoë\t7,5\r\n",
        "sep=|\r\nName|hw\r\nNg, Zoë|7,5\r\n",
        "RL, spring, 2026;\r\nName;hw\r\nNg, Zoë;7,5\r\n",
        '\ufeffCourse,RL\nName,hw\n"Ng, Zoë","7,5"\n',
    ],
)
def test_a_table_is_written_back_as_it_came(text, tmp_path):
    table = read(tmp_path, text, lambda row: "Name" in row)
    assert (table.header, table.rows) == (["Name", "hw"], [["Ng, Zoë", "7,5"]])
    table.write(tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_bytes() == text.encode()


def test_only_our_own_files_are_escaped(tmp_path):
    text = 'Name,note\n=x,"- a\rb\nc"\n  @y ,\x07\n'
    read(tmp_path, text).write(tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_bytes() == text.encode()
    write_table(tmp_path / "c.csv", [["a", "b"], ["=x", "-1"]])
    assert (tmp_path / "c.csv").read_bytes() == b"a,b\r\n'=x,-1\r\n"


@pytest.mark.parametrize(("came", "goes"), [("cp1252", "utf-8-sig"), ("utf-16", "utf-16")])
def test_excel_can_read_the_copy(came, goes, tmp_path):
    read(tmp_path, "Name\nZoë\n".encode(came)).write(tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_bytes() == "Name\nZoë\n".encode(goes)


def test_titles_and_blank_rows_are_passed_over_and_short_rows_are_padded(tmp_path):
    table = read(tmp_path, "My class\n\nName,hw\nAl\n,\nBo,1,,\n")
    assert (table.header, table.rows) == (["Name", "hw"], [["Al", ""], ["Bo", "1"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"xl/workbook.xml": ""}), "is a workbook"),
        ("\n,\n", "is empty"),
        ("Name\nAl".encode("utf-16-le"), "CSV UTF-8"),
        ("Name,hw\nAl,7,5\n", "Line 2 .* has 3 cells"),
        ('Name,hw\nAl,1\n"Bo,2\nCy,3\n', "Line 3 .* double quotes"),
    ],
)
def test_a_faulty_file_is_refused(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_numbers():
    written = [number(each) for each in (1234567.891, 100, 10 / 3, 1e-9, -0.001, 7.5)]
    assert written == ["1234567.89", "100", "3.33", "0", "0", "7.5"]
    cells = [" 7,5", "100,00", "1,000.5", "1.000,5", "1\u202f000,5", "−2", "1E+02"]
    assert [parse_number(cell) for cell in cells] == [7.5, 100, 1000.5, 1000.5, 1000.5, -2, 100]
    for cell in ["", "-", "nan", "inf", "1e999", "1_0", "A-", "1,2,3", "85%"]:
        assert parse_number(cell) is None
