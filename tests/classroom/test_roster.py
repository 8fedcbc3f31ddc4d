"""Class lists as platforms and spreadsheets save them, and the copy with the scores."""

import csv
import io
import tracemalloc
import zipfile

import openpyxl
import pytest

from ascendsim.classroom.roster import Roster
from ascendsim.cli import main
from ascendsim.cli.errors import CommandError
from ascendsim.grading.notebook import UnreadableError
from tests.classroom.making import BLOCKS, SOLVED, grade, read_csv, solved, who_is_who, write_files, zipped

PLAIN = "学号,姓名\n2023001,张伟\n2023002,张伟明\n2023003,Ann Lee\n0023004,José Peña\n2023005,张伟\n"
PEOPLE = [
    ("张伟", "2023001"),
    ("张伟明", "2023002"),
    ("Ann Lee", "2023003"),
    ("José Peña", "0023004"),
    ("张伟", "2023005"),
]
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Tails (5001),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,20.00,(read only)
"Lee, Ann",11,2023003,alee,A,,80.00
"Wu, Bo",12,2023006,bwu,A,,-1.5
"Xu, Cy",13,2023007,cxu,A,EX,
"""
MOODLE = """Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (grade)
Participant 501,Ann Lee,ann@example.org,Submitted,,100.00,Yes,-
Participant 502,Ann Lee,ann2@example.org,Submitted,,100.00,Yes,-
Participant 503,=1+1,bo@example.org,No submission,,100.00,Yes,-
"""


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def roster(folder, content, column="ascendsim"):
    return Roster(write_files(folder, {"roster.csv": content}) / "roster.csv", column)


def copy_of(roster, *points):
    return roster.filled_in(dict(zip(roster.people, points, strict=True)), 7)


SAVED = {
    "gbk": PLAIN.replace("\n", "\r\n").encode("gb18030"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "semicolons": ("sep=;\n" + PLAIN.replace(",", ";")).encode("utf-8-sig"),
    "title and total": "点名册,\n姓名,某老师\n,\n" + PLAIN + ",\n合计,5\n",
    "other headings": PLAIN.replace("学号,姓名", "STUDENT NO., 姓名 (Name)"),
    "traditional headings": PLAIN.replace("学号,姓名", "學號,學生姓名"),
    "a form's answers": "Time," + "\nMay 1 10:30,".join(PLAIN.splitlines()),
    "guarded zeros": PLAIN.replace("0023004", '"=""0023004"""'),
    "numbers with a point": PLAIN.replace("2023001", "2023001.0") + "---,---\n",
    "all of Excel's empty rows": PLAIN + ",\r\n" * 2**20,
    "twice": PLAIN + PLAIN,
    "xlsx": workbook(
        [["Title"], [], ["学号", "姓名"], [2023001, "张伟"], [2023002.0, "张伟明"]],
        [rows_of(PLAIN)[0], *rows_of(PLAIN)[3:]],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_roster_reads_the_same_however_it_was_saved(tmp_path, form):
    assert [(person.name, person.id) for person in roster(tmp_path, SAVED[form]).people] == PEOPLE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "need a heading"),
        ("2023001,张伟\n", "need a heading"),
        ("ID,Name\n2.02301E+09,Ann\n", "Row 2 has the id 2.02301E"),
        (b"\xd0\xcf\x11\xe0" + bytes(range(256)), "neither CSV nor XLSX"),
        (b"PK\3\4", "neither CSV nor XLSX"),
        ("Name\n" + "a\n" * 60_000, "more than 50000 rows"),
        (MOODLE.replace("100.00", "Pass"), "must be a number"),
        ("学号,姓名,,学号,姓名\n2023001,张伟,,2023002,李四\n", "side by side"),
        ("Name,Name\nAnn,Bo\n", "side by side"),
    ],
    ids=range(9),
)
def test_a_bad_roster_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(UnreadableError, match=message):
        roster(tmp_path, content)


def workbook_with(cells="", below=""):
    """A list of one student, with more XML in its rows or below them."""
    with zipfile.ZipFile(io.BytesIO(workbook([["Name"], ["Ann"]]))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sheet, end = "xl/worksheets/sheet2.xml", f"{cells}</row></sheetData>{below}"
    return zipped(files | {sheet: files[sheet].replace(b"</row></sheetData>", end.encode())})


TOO_LARGE = {
    "bytes": (lambda: "Name\n" + "a" * 20 * 2**20, "more than 20 MB"),
    "one line": (lambda: "Name" + ",ab" * 2_000_000, "1000000 cells"),
    "unpacked": (lambda: workbook_with(" " * 20 * 2**20), "more than 20 MB"),
    "empty cells": (lambda: workbook_with("<c/>" * 1_000_000), "with the empty ones"),
    "merged": (lambda: workbook_with("", '<mergeCells><mergeCell ref="C3:C1048576"/></mergeCells>'), "empty ones"),
    "linked": (lambda: workbook_with("", '<hyperlinks><hyperlink ref="C3:C1048576"/></hyperlinks>'), "empty ones"),
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_roster_past_a_limit_is_refused_in_little_memory(tmp_path, kind):
    make, message = TOO_LARGE[kind]
    write_files(tmp_path, {"roster": make()})
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match=message):
            Roster(tmp_path / "roster", "score")
        assert tracemalloc.get_traced_memory()[1] < 60 * 2**20
    finally:
        tracemalloc.stop()


def test_a_title_across_the_whole_sheet_is_within_the_limits(tmp_path):
    content = workbook_with("", '<mergeCells><mergeCell ref="A3:XFD3"/></mergeCells>')
    assert [person.name for person in roster(tmp_path, content).people] == ["Ann"]


def test_a_name_of_thousands_of_words_is_read_in_little_memory(tmp_path):
    tracemalloc.start()
    try:
        assert len(roster(tmp_path, "Name\n" + "".join(f"w{n} " for n in range(2000))).people) == 1
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("heading", ["學號,姓名", "ID,Name"])
def test_traditional_names_are_read_in_gbk(tmp_path, heading):
    names = ["陳志明", "林淑芬", "黃家豪", "許雅婷", "王冠宇", "吳怡君"]
    listed = roster(tmp_path, "\n".join([heading, *(f"{n},{name}" for n, name in enumerate(names))]).encode("gbk"))
    assert [person.name for person in listed.people] == names
    assert copy_of(listed, *range(6)).decode("gbk").splitlines()[-1] == "5,吳怡君,5"


def test_a_short_list_in_gbk_is_not_taken_for_big5(tmp_path):
    names = [surname + "志明" for surname in "陈林黄张李王吴刘"]
    assert [roster(tmp_path, f"Name\n{name}\n".encode("gbk")).people[0].name for name in names] == names


@pytest.mark.parametrize(
    ("heading", "name", "encoding"), [("Номер,Имя", "Иван Петров", "cp1251"), ("學號,姓名", "陳志明", "big5")]
)
def test_a_code_page_that_is_not_read_is_named_as_a_cause(tmp_path, heading, name, encoding):
    with pytest.raises(UnreadableError, match=r'encoding .* "CSV UTF-8"'):
        roster(tmp_path, f"{heading}\n1,{name}\n".encode(encoding))
    root = write_files(tmp_path / "class", {f"{name}.ipynb": SOLVED})
    (said,) = who_is_who(root, roster(tmp_path, f"ID,Name\n1,{name}\n".encode(encoding))).warnings
    assert said.endswith('The encoding of the roster was guessed. If in doubt, save it as "CSV UTF-8".')


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("计科_2301_2023001_张伟.ipynb", "2023001"),
        ("张伟明第一次作业.ipynb", "2023002"),
        ("计科一班张伟明的作业.ipynb", "2023002"),
        ("2023005张伟.zip", "2023005"),
        ("张伟（2023005） (1).ipynb", "2023005"),
        ("Ann Lee(2023001).ipynb", None),
        ("1班/LEE_ANN/x.ipynb", "2023003"),
        ("leeann_11_701_06_tails.ipynb", "2023003"),
        ("Ann Lee_501_assignsubmission_file/2023001.ipynb", "2023003"),
        ("hw1-jose-pena (1).ipynb", "0023004"),
        ("23004_06_tails.ipynb", "0023004"),
        ("张伟.ipynb", None),
        ("张伟强.ipynb", None),
        ("20230011.ipynb", None),
        ("2023001_Ann Lee.ipynb", None),
        ("2023999_Ann Lee.ipynb", None),
        ("Joann Lee.ipynb", None),
    ],
)
def test_a_file_goes_to_one_student_or_is_listed(tmp_path, name, owner):
    found = who_is_who(write_files(tmp_path / "class", {name: SOLVED}), roster(tmp_path, PLAIN))
    assert [student.id for student in found.students if student.files] == ([owner] if owner else [])
    assert any(name in warning for warning in found.warnings) == (not owner)


@pytest.mark.parametrize(("name", "owners"), [("02_张伟_06_tails", ["2"]), ("张伟 hw2", []), ("2班_张伟", [])])
def test_the_number_of_a_task_or_a_class_does_not_tell_namesakes_apart(tmp_path, name, owners):
    root = write_files(tmp_path / "class", {f"{name}.ipynb": SOLVED})
    found = who_is_who(root, roster(tmp_path, "学号,姓名\n1,张伟\n2,张伟\n"))
    assert [student.id for student in found.students if student.files] == owners


def test_a_surname_is_not_a_total(tmp_path):
    people = roster(tmp_path, "Last name,First name\nSum,Ka\nLee,Ann\nSum,2\n").people
    assert [person.name for person in people] == ["Ka Sum", "Ann Lee"]


@pytest.mark.parametrize(
    ("name", "is_in_doubt"),
    [("1/Bo Wu", True), ("from Ann Lee/Bo Wu/x", True), ("Ann Lee/2", False), ("1/Ann Lee", False)],
)
def test_a_folder_that_holds_anothers_name_is_pointed_out(tmp_path, name, is_in_doubt):
    root = write_files(tmp_path / "class", {f"{name}.ipynb": SOLVED})
    found = who_is_who(root, roster(tmp_path, "ID,Name\n1,Ann Lee\n2,Bo Wu\n"))
    assert found.warnings == [f"{name.partition('/')[0]} could belong to any of Ann Lee 1, Bo Wu 2."] * is_in_doubt


def test_a_borrowed_file_is_not_its_authors(tmp_path):
    root = write_files(tmp_path / "class", {"Ann Lee.ipynb": SOLVED, "guest/Ann Lee.ipynb": SOLVED})
    found = who_is_who(root, roster(tmp_path, PLAIN))
    assert found.students[2].entries == ["Ann Lee.ipynb"]
    assert "guest/Ann Lee.ipynb" in found.warnings[0]


def test_canvas_gets_a_new_assignment_or_the_one_that_is_named(tmp_path):
    new = rows_of(copy_of(roster(tmp_path, "Title\n" + CANVAS), 7, 1, 0).decode("utf-8-sig"))
    assert [row[:-1] for row in new] == rows_of(CANVAS)
    assert [row[-1] for row in new] == ["ascendsim", "", "7", "7", "1", "0"]
    named = rows_of(copy_of(roster(tmp_path, workbook(rows_of(CANVAS)), "tails"), 7, 1, 0).decode("utf-8-sig"))
    assert [row[5] for row in named] == ["Tails (5001)", "Manual Posting", "20.00", "20", "2.86", "EX"]


def test_a_workbook_keeps_its_formulas_and_its_text(tmp_path):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in ["Name", "Sum"], ["=1+1", "=2+2"]:
        book.active.append(row)
    book.active["A2"].data_type = "s"
    book.save(data)
    copy = openpyxl.load_workbook(io.BytesIO(copy_of(roster(tmp_path, data.getvalue(), "=score"), 5))).active
    cells = [(cell.value, cell.data_type) for cell in (*copy[2], copy["C1"])]
    assert cells == [("=1+1", "s"), ("=2+2", "f"), (5, "n"), ("=score", "s")]


def test_from_moodles_download_to_its_import(tmp_path, capsys):
    files = {f"class/Ann Lee_{id}_assignsubmission_file/x.ipynb": [BLOCKS] for id in (502, 999)}
    write_files(tmp_path, files | {"out/grades.csv": MOODLE.replace(",", ";")})
    grade(tmp_path / "class", tmp_path / "out", "--roster", tmp_path / "out" / "grades.csv")
    assert "not graded: Ann Lee_999_assignsubmission_file." in capsys.readouterr().err
    assert [list(row.values()) for row in read_csv(tmp_path / "out" / "gradebook.csv")] == [
        ["Ann Lee (501)", "501", "0", "0", "7"],
        ["Ann Lee (502)", "502", "1", "1", "7"],
        ["'=1+1", "503", "0", "0", "7"],
    ]
    copy = read_csv(tmp_path / "out" / "grades-graded.csv")
    assert [(row["Grade"], row["Last modified (grade)"]) for row in copy] == [("0", "-"), ("14.29", "-"), ("0", "-")]
    assert copy[2]["Full name"] == "'=1+1"

    # The copy of one run, as the roster of the next, is not cleared away as a stale result.
    before = (tmp_path / "out" / "grades-graded.csv").read_bytes()
    grade(tmp_path / "class", tmp_path / "out", "--roster", tmp_path / "out" / "grades-graded.csv")
    assert (tmp_path / "out" / "grades-graded.csv").read_bytes() == before
    with pytest.raises(CommandError, match="would overwrite the roster"):
        grade(tmp_path / "class", tmp_path / "out", "--roster", tmp_path / "out" / "gradebook.csv")


def test_list_shows_who_is_who_and_writes_nothing(tmp_path, capsys):
    write_files(tmp_path, {"class/nickname_12_701_2023003.ipynb": SOLVED, "roster.csv": CANVAS})
    assert main(["grade", str(tmp_path / "class"), "--roster", str(tmp_path / "roster.csv"), "--list"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Lee, Ann  11:  nothing handed in",
        "Wu, Bo  12:  nickname_12_701_2023003.ipynb",
        "Xu, Cy  13:  nothing handed in",
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class", "roster.csv"]


@pytest.mark.parametrize(
    "footer",
    [
        "任课教师:",
        "任課教師：,王老師",
        ",教师签名",
        "制表人,李明",
        "审核：,李明",
        ",日期：2027",
        "共5人",
        "Printed 1 May",
    ],
)
def test_a_footer_is_no_student(tmp_path, footer):
    people = roster(tmp_path, f"{PLAIN}2023006,\n,李四\n{footer}\n").people
    assert [(person.name, person.id) for person in people] == [*PEOPLE, ("2023006", "2023006"), ("李四", "")]


@pytest.mark.parametrize(("name", "encoding"), [("Иван Петров", "cp1251"), ("Françoise", "cp1252"), ("张伟", "gbk")])
def test_the_copy_keeps_the_bytes_of_a_code_page(tmp_path, name, encoding):
    copy = copy_of(roster(tmp_path, f"ID,Name\n1,{name}\n".encode(encoding)), 5)
    assert copy == f"ID,Name,ascendsim\r\n1,{name},5\r\n".encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        "班级,学号,姓名\n1班,01,张伟\n2班,01,张伟\n",
        "学号,姓名,Class\n01,张伟,1\n01,张伟,2\n",
    ],
)
def test_namesakes_with_one_seat_number_are_told_apart_by_their_class(tmp_path, content):
    root = write_files(tmp_path / "class", dict.fromkeys(["1班/01_张伟.ipynb", "2班/01.ipynb"], SOLVED))
    found = who_is_who(root, roster(tmp_path, content))
    theirs = {student.name: student.entries for student in found.students}
    assert (theirs, found.warnings) == ({"张伟 (01-1)": ["1班/01_张伟.ipynb"], "张伟 (01-2)": ["2班/01.ipynb"]}, [])


@pytest.mark.parametrize(("other", "people"), [("李四", 4), ("王芳", 2)])
def test_a_number_that_two_names_share_does_not_make_namesakes_one(tmp_path, other, people):
    sheets = ([["学号", "姓名"], [1, "张伟"], [2, name]] for name in ("王芳", other))
    assert len(roster(tmp_path, workbook(*sheets)).people) == people


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["Mary Ann Lee"], "mary"),
        (["Mary Ann Lee_501_assignsubmission_file/x"], "mary"),
        (["tomfox_11_701_Ann Lee"], "tomfox"),
        (["2023001_李四同学"], "李四"),
        (["李四2023001"], "李四"),
        (["Jose Ann Lee", "Jose Pena"], "jose"),
        (["2023003 Tom Fox/x"], "fox, tom"),
        (["Tom Fox/Ann Lee", "Jose Pena/x"], "fox, tom"),
        (["Tom Fox_501_assignsubmission_file/Ann Lee"], "fox, tom"),
        (["王五/张伟明"], "王五"),
        (["Monday/Ann Lee", "Monday/Jose Pena", "late/张伟明", "1班/2023001"], ""),
        (["alee/Ann Lee", "jpena/Jose Pena", "zwm/张伟明"], ""),
        (["Ann Lee - CS101 tiling final (1)", "Pena, Jose late", "2023002_分块_补交", "2023001_zhangwei"], ""),
        (["计科_2301_张伟明同学", "计科_2301_2023001", "2023003_ann", "2023005_张伟_随便写写"], ""),
        (["Ann Lee_501_assignsubmission_file_whatever"], ""),
    ],
)
def test_a_name_that_says_more_than_the_roster_is_pointed_out(tmp_path, names, words):
    root = write_files(tmp_path / "class", {f"{name}.ipynb": SOLVED for name in names})
    warnings = who_is_who(root, roster(tmp_path, PLAIN)).warnings
    assert [f"also says {words}." in warning for warning in warnings] == [True] * bool(words)


@pytest.mark.parametrize(
    ("first", "second", "is_in_doubt"),
    [
        ("Ann Lee_501_assignsubmission_file/x", "Ann Lee_502_assignsubmission_file/x", True),
        ("leeann_11_701_x", "leeann_12_702_x", True),
        ("1班/Ann Lee", "2班/Ann Lee", True),
        ("Ann Lee 2301", "Ann Lee 2302", True),
        ("leeann_11_701_x", "leeann_11_702_x-1", False),
        ("Ann Lee hw1", "2023003 Ann Lee final", False),
        ("Ann Lee", "2023003", False),
    ],
)
def test_namesakes_with_one_row_between_them_are_pointed_out(tmp_path, first, second, is_in_doubt):
    root = write_files(tmp_path / "class", {f"{name}.ipynb": SOLVED for name in (first, second)})
    warnings = who_is_who(root, roster(tmp_path, PLAIN)).warnings
    assert ["Ann Lee, and may be several" in warning for warning in warnings] == [True] * is_in_doubt


@pytest.mark.parametrize(("others", "doubts"), [(["Jose Pena"], 0), ([], 1)])
def test_two_of_moodles_numbers_are_usual_in_two_downloads(tmp_path, others, doubts):
    files = {f"{name}_50{n}_assignsubmission_file/x.ipynb": SOLVED for n, name in enumerate(["Ann Lee", "Jose Pena"])}
    for n, name in enumerate(["Ann Lee", *others]):
        files[f"{name}_60{n}_assignsubmission_file/x.ipynb"] = solved("01_ranges")
    assert len(who_is_who(write_files(tmp_path / "class", files), roster(tmp_path, PLAIN)).warnings) == doubts
