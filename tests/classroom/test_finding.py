"""Whose files are whose without a roster, in folders and zips as people make them."""

import io
import os
import subprocess
import tracemalloc
import zipfile

import pytest

from ascendsim.classroom import files as limits
from ascendsim.classroom.files import Allowance, File, Tree
from ascendsim.grading.notebook import UnreadableError
from tests.classroom.making import SOLVED, hand_ins, solved, who_is_who, write_files, zipped

CANVAS, MOODLE = "student01_1001_77001_", "Student 01_501_assignsubmission_file"

LAYOUTS = {
    "one file each": (["student-01.ipynb", "student 02.ipynb"], {"student-01": 1, "student 02": 1}),
    "one student's lessons": (["00_start.ipynb", "01_ranges.ipynb", "06_tails (1).ipynb"], {"class": 3}),
    "one student's lessons, and strays": (
        ["01_ranges.ipynb", "06_tails.ipynb", "scratch.ipynb", "plot.png", "report.pdf"],
        {"class": 5},
    ),
    "names beside lessons": (
        ["student-01_01_ranges.ipynb", "06_tails - student-01.ipynb", "student-02_2027_01_ranges.ipynb"],
        {"student-01": 2, "student-02_2027": 1},
    ),
    "copies": (["a.ipynb", "a (1).ipynb", "a-Copy1.ipynb", "a - 副本.ipynb", "Copy of a.ipynb"], {"a": 5}),
    "ids in brackets": (["hw (1001).ipynb", "hw (1002).ipynb"], {"hw (1001)": 1, "hw (1002)": 1}),
    "a folder each": (["学生一/x.ipynb", "élève-02/deep/er/x.ipynb"], {"学生一": 1, "élève-02": 1}),
    "accents stored apart": (["e\u0301le\u0300ve.ipynb", "b.ipynb"], {"élève": 1, "b": 1}),
    "clutter": (
        ["a/x.ipynb", "a/.ipynb_checkpoints/x-checkpoint.ipynb", "__MACOSX/a/._x.ipynb", ".DS_Store", "roster.csv"],
        {"a": 1},
    ),
    "an environment": (["a/x.ipynb", "a/env/pyvenv.cfg", "a/env/share/x.json", "b/x.ipynb"], {"a": 1, "b": 1}),
    "the wrong kind of file": (["a.ipynb", "b.pdf", "c.ipynb.txt", "README.md", "x.png"], {"a": 1, "b": 1, "c": 1}),
    "a course folder": (["notebooks/01_ranges.ipynb", "exercises/01_ranges.ipynb", "docs/x.md"], {"class": 3}),
    "one student's homework": (["hw1.ipynb", "hw2 final.pdf"], {"class": 2}),
    "only exercises/": (["exercises/01_ranges.ipynb", "exercises/mine.ipynb"], {"class": 2}),
    "a course folder in a folder": (["ascendsim/exercises/06_tails.ipynb"], {"class": 1}),
    "the handout among the class": (["exercises/06_tails.ipynb", "a/x.ipynb", "b/x.ipynb"], {"a": 1, "b": 1}),
    "class, number, name": (
        ["计科_2301_2023010101_学生甲.ipynb", "计科_2301_2023010102_学生乙.ipynb", "软件_2302_2023020101_学生丙.ipynb"],
        {"计科_2301_2023010101_学生甲": 1, "计科_2301_2023010102_学生乙": 1, "软件_2302_2023020101_学生丙": 1},
    ),
    "short numbers": (["cs_7_101_ann.ipynb", "cs_7_102_bo.ipynb"], {"cs_7_101_ann": 1, "cs_7_102_bo": 1}),
    "numbers alone": (["cs_7_101_06_tails.ipynb", "cs_7_102_06_tails.ipynb"], {"cs_7_101": 1, "cs_7_102": 1}),
    "homework, number, name": (
        ["hw_1_2023001_a.ipynb", "hw_1_2023002_b.ipynb"],
        {"hw_1_2023001_a": 1, "hw_1_2023002_b": 1},
    ),
    "one name like Canvas's": (["a.ipynb", "b.ipynb", "c_1_2_d.ipynb"], {"a": 1, "b": 1, "c_1_2_d": 1}),
    "Canvas": (
        ["ann_11_701_tails.ipynb", "ann_11_702_retry.ipynb", "bo_LATE_12_703_x.ipynb", "cy_13_text.html"],
        {"ann": 2, "bo": 1, "cy": 1},
    ),
    "anonymous Canvas": (
        ["anon_Ab3dE_77001_08_tiling.ipynb", "anon_Ab3dE_77002_13_training.ipynb", "LATE_anon_ab3de_77003_x.ipynb"],
        {"anon_Ab3dE": 2, "anon_ab3de": 1},
    ),
    "sections": (
        ["1班/学生甲/x.ipynb", "1班/学生乙/x.ipynb", "2班/学生丙/x.ipynb"],
        {"学生甲": 1, "学生乙": 1, "学生丙": 1},
    ),
    "namesakes in two sections": (["Section 1/a.ipynb", "Section 2/a.ipynb"], {"a (Section 1)": 1, "a (Section 2)": 1}),
    "sections by any name": (
        ["Monday/ann/x.ipynb", "Monday/bo/x.ipynb", "Friday/cy.ipynb", "Friday/di.ipynb"],
        dict.fromkeys(["ann", "bo", "cy", "di"], 1),
    ),
    "a folder for each lesson": (["01_ranges/a.ipynb", "01_ranges/b.ipynb", "06_tails/a.ipynb"], {"a": 2, "b": 1}),
    "a download for each lesson": (
        ["x/ann_11_701_a.ipynb", "x/bo_12_702_a.ipynb", "y/ann_11_801_a.ipynb", "y/bo_12_802_a.ipynb"],
        {"ann": 2, "bo": 2},
    ),
    "students' own folders": (["a/v1/x.ipynb", "a/final/x.ipynb", "b/hw1/x.ipynb", "b/hw2/x.ipynb"], {"a": 2, "b": 2}),
    "the same files in every folder": (["a/p.ipynb", "a/q.ipynb", "b/p.ipynb", "b/q.ipynb"], {"a": 2, "b": 2}),
    "a file cannot claim another owner": ([f"a/{CANVAS}x.ipynb", "b/hw_2027_1_final.ipynb"], {"a": 1, "b": 1}),
}


def counts(found):
    return {student.name: len(student.files) for student in found.students}


@pytest.mark.parametrize("form", ["folder", "zip", "zip of the folder"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout, form):
    names, expected = LAYOUTS[layout]
    if form == "folder":
        root = write_files(tmp_path / "class", dict.fromkeys(names, SOLVED))
    else:
        files = {("" if form == "zip" else "class/") + name: SOLVED for name in names}
        root = write_files(tmp_path, {"class.zip": zipped(files)}) / "class.zip"
    assert counts(who_is_who(root)) == expected


def test_a_zip_for_each_section(tmp_path):
    sections = {"1班.zip": zipped({"甲.zip": zipped({"x.ipynb": SOLVED})}), "2班.zip": zipped({"乙/x.ipynb": SOLVED})}
    assert counts(who_is_who(write_files(tmp_path, sections))) == {"甲": 1, "乙": 1}


@pytest.mark.parametrize(
    ("names", "warning"),
    [
        (["a.ipynb", "b.ipynb", "06_tails.ipynb"], "match no student, and were not graded: 06_tails.ipynb"),
        (["ann_hw1.ipynb", "Ann hw2.ipynb"], "Ann hw2, ann_hw1 were graded apart"),
        (["2023001_甲.ipynb", "2023001.ipynb"], "may be one student"),
        (["1班/甲/x.ipynb", "2班/乙/x.ipynb"], "several students each: 1班, 2班"),
        (
            ["计科2301/甲/x.ipynb", "计科2301/乙/x.ipynb", "软件2302/丙/x.ipynb"],
            "计科2301, and may be several: 计科2301/乙",
        ),
        (["team/ann.ipynb", "team/bo.ipynb", "cy.ipynb", "di.ipynb"], "several: team/ann.ipynb, team/bo.ipynb. If so"),
        (["exercises/ann.ipynb", "exercises/bo.ipynb"], "may be several"),
        (["A/1/x.ipynb", "A/2/x.ipynb", "B/3/x.ipynb"], "A, and may be several: A/1/x.ipynb, A/2/x.ipynb."),
        (["ann_ranges.ipynb", "ann_tails.ipynb"], "ann_ranges, ann_tails were graded apart"),
        (["张伟作业一.ipynb", "张伟作业二.ipynb"], "张伟作业一, 张伟作业二 were graded apart"),
        (
            ["ann_11_701_a.ipynb", "ann_11_702_b.ipynb", "bo.ipynb", "cy.ipynb", "di.ipynb"],
            "like Canvas's files, but most are not, so each was taken for a student: ann_11_701_a.ipynb, ann_11_702_b",
        ),
        (["cs_1_2023001_ann.ipynb", "cs_1_2023002_bo.ipynb", "ee_2_2023003_cy.ipynb"], "cs, and may be several"),
        (["cs_1_2023001_x.ipynb", "cs_1_2023002_x.ipynb", "ee_2_2023003_x.ipynb"], "cs, and may be several"),
    ],
)
def test_what_is_in_doubt_is_said(tmp_path, names, warning):
    (said,) = who_is_who(write_files(tmp_path, dict.fromkeys(names, SOLVED))).warnings
    assert warning in said


@pytest.mark.parametrize(
    "names",
    [
        ["ann/06_tails", "ann/06_tails (1)", "bo/tails", "bo/retry", "cy/cy_hw", "cy/cy_hw_v2", "di/Untitled", "di/di"],
        [
            "ann/my-course/exercises/06_tails",
            "ann/submission_ann",
            "bo/attempt1/尾块",
            "bo/attempt2/尾块_修改",
            "cy",
            "di",
        ],
        ["ann_11_701_tails", "ann_11_702_tails-1", "bo_12_703_Bo Wu", "bo_LATE_12_704_Bo Wu final"],
        ["Ann_501_assignsubmission_file/apple", "Ann_501_assignsubmission_file/pear", "Bo_502_assignsubmission_file/x"],
    ],
)
def test_a_students_own_versions_raise_no_doubt(tmp_path, names):
    assert who_is_who(write_files(tmp_path, {f"{name}.ipynb": SOLVED for name in names})).warnings == []


def doubts_about(tmp_path, first, second, others):
    """The warnings for a class in which two notebooks hold different lessons."""
    files = {first: solved("01_ranges"), second: solved("06_tails")} | dict.fromkeys(others, solved("01_ranges"))
    return who_is_who(write_files(tmp_path / "class", {f"{name}.ipynb": files[name] for name in files})).warnings


@pytest.mark.parametrize(
    ("first", "second", "others", "student"),
    [
        ("A/1", "A/2", [], "A"),
        ("A/1/x", "A/2/x", ["B/3/x"], "A"),
        ("team/ann", "team/bo", ["cy", "di"], "team"),
        ("计科2301/乙/x", "计科2301/甲/x", ["软件2302/丙/x"], "计科2301"),
        ("cs_1_2023001_ann", "cs_1_2023002_bo", ["ee_2_2023003_cy"], "cs"),
        ("01_ranges", "ann", [], "class"),
        ("bo/01_ranges", "exercises/06_tails", [], "class"),
    ],
)
def test_two_people_with_different_lessons_are_not_merged_in_silence(tmp_path, first, second, others, student):
    assert doubts_about(tmp_path, first, second, others) == [
        f"These were taken for one student, {student}, and may be several: {first}.ipynb, {second}.ipynb. "
        "If so, pass --roster."
    ]


@pytest.mark.parametrize(
    ("first", "second", "others"),
    [
        ("ann/ranges", "ann/tails", ["bo/x"]),
        ("ann/hw1", "ann/hw2", ["bo/x"]),
        ("张伟/作业一", "张伟/作业二", ["李四/x"]),
        ("ann/1", "ann/2", ["bo/1"]),
        ("01_ranges", "06_tails final", []),
        ("ann_11_701_apple", "ann_11_702_pear", [f"{name}_2{n}_80{n}_x" for n, name in enumerate("bcde")]),
    ],
)
def test_a_students_own_lessons_raise_no_doubt(tmp_path, first, second, others):
    assert doubts_about(tmp_path, first, second, others) == []


def test_downloads_keep_their_ids(tmp_path):
    files = {
        f"{CANVAS}01_ranges.ipynb": "{}",
        f"{CANVAS}06_tails-1.ipynb": "{}",
        "student01_LATE_1002_77002_work.zip": zipped({"other_9_9_x.ipynb": "{}"}),
        f"{MOODLE}_/a.ipynb": "{}",
        "Student 02_502_assignsubmission_file_b.ipynb": "{}",
    }
    found = who_is_who(write_files(tmp_path, {"download.zip": zipped(files)}) / "download.zip")
    assert [(student.name, student.id, len(student.files)) for student in found.students] == [
        ("Student 01", "501", 1),
        ("Student 02", "502", 1),
        ("student01 (1001)", "1001", 2),
        ("student01 (1002)", "1002", 1),
    ]


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["学生一"], "gbk"),
        (["郑伟"], "gbk"),
        (["郑伟", "谢强", "张三"], "gbk"),
        (["钱伟"], "utf-8"),
        (["élève_é"], "cp437"),
    ],
)
def test_zip_names_without_the_utf8_flag(tmp_path, names, encoding):
    stand_ins = {chr(ord("Q") + n) * len(name.encode(encoding)): name for n, name in enumerate(names)}
    data = zipped({f"{stand_in}.ipynb": "{}" for stand_in in stand_ins})
    for stand_in, name in stand_ins.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    assert list(counts(who_is_who(write_files(tmp_path, {"class.zip": data}) / "class.zip"))) == sorted(names)


def nested(depth):
    return zipped({"x.zip": nested(depth - 1)} if depth > 1 else {"x.ipynb": SOLVED})


def claiming(size, files):
    """A zip whose first member claims a size."""
    data = bytearray(zipped(files))
    entry = data.index(b"PK\x01\x02")
    data[entry + 24 : entry + 28] = size.to_bytes(4, "little")
    return bytes(data)


BAD_ZIPS = {
    "escapes its folder: '../x": lambda: zipped({"../x.ipynb": "{}"}),
    "escapes its folder: 'a": lambda: zipped({"a\\..\\..\\x.ipynb": "{}"}),
    "escapes its folder: '/x": lambda: zipped({"/x.ipynb": "{}"}),
    "escapes its folder: 'C:": lambda: zipped({"C:/x.ipynb": "{}"}),
    "not a readable zip": lambda: zipped({"x.ipynb": "{}"})[:-30],
}
BAD_INSIDE = {
    "1000 MB": lambda: claiming(2**31, {"x.ipynb": "{}"}),
    "500 notebooks": lambda: zipped({f"{n}.ipynb": [] for n in range(600)}),
    "nested more than 3": lambda: nested(3),
    "Deflate": lambda: zipped({"x.ipynb": "{}"}, zipfile.ZIP_BZIP2),
    "cannot be unpacked": lambda: zipped({"x.ipynb": "{abc}"}, zipfile.ZIP_STORED).replace(b"{abc}", b"{abd}"),
    "an empty zip": lambda: zipped({}),
}


@pytest.mark.parametrize("problem", BAD_ZIPS)
def test_a_bad_download_is_refused(tmp_path, problem):
    with pytest.raises(UnreadableError, match=problem):
        who_is_who(write_files(tmp_path, {"class.zip": BAD_ZIPS[problem]()}) / "class.zip")


@pytest.mark.parametrize("problem", BAD_ZIPS | BAD_INSIDE)
def test_a_students_bad_zip_is_that_students_problem(tmp_path, problem):
    write_files(tmp_path, {"class.zip": zipped({"a.zip": (BAD_ZIPS | BAD_INSIDE)[problem](), "b.zip": nested(2)})})
    bad, good = hand_ins(tmp_path / "class.zip").values()
    assert problem in bad.remarks[0]
    assert len(bad.remarks) < 10
    assert (good.lessons, good.remarks) == ({"workshop"}, [])


def test_only_what_is_unpacked_counts_and_for_each_student_alone(tmp_path):
    students = {f"{name}.zip": claiming(2**31, {"data.npy": "", "x.ipynb": SOLVED}) for name in "abcde"}
    students["f.zip"] = zipped({"x.ipynb": SOLVED} | {f".venv/{n}": "" for n in range(25_000)}, zipfile.ZIP_STORED)
    write_files(tmp_path, {"class.zip": zipped(students)})
    assert [(each.lessons, each.remarks) for each in hand_ins(tmp_path / "class.zip").values()] == [
        ({"workshop"}, [])
    ] * 6


def test_a_huge_index_is_refused_before_it_is_parsed(tmp_path):
    head, _, tail = zipped({"x": ""}).partition(b"PK\1\2")
    index = (b"PK\1\2" + tail[:-22]) * (limits.MAX_ENTRIES + 1)
    end = io.BytesIO(tail[-22:])
    end.seek(12)
    end.write(len(index).to_bytes(4, "little"))
    write_files(tmp_path, {"a.zip": head + index + end.getvalue()})
    tracemalloc.start()
    with pytest.raises(UnreadableError, match="more than 200000 entries"):
        Tree(tmp_path).unzip(File(("a.zip",), tmp_path / "a.zip"), Allowance())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(index)


def test_a_folder_with_too_many_files_costs_nobody_anything(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 10)
    write_files(tmp_path, {"a/x.ipynb": SOLVED, "b/x.ipynb": SOLVED} | {f"a/data/{n}.png": "" for n in range(11)})
    full, other = hand_ins(tmp_path).values()
    assert full.lessons == other.lessons == {"workshop"}
    assert (full.remarks, other.remarks) == (["a/data has more than 10 entries."], [])


def test_a_class_with_too_many_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 10)
    with pytest.raises(UnreadableError, match="class has more than 10 entries"):
        who_is_who(write_files(tmp_path / "class", {f"{n}/x.ipynb": SOLVED for n in range(11)}))


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_anothers_work_is_not_followed(tmp_path):
    root = write_files(tmp_path / "class", {"a/x.ipynb": SOLVED})
    (root / "b").mkdir()
    (root / "b" / "x.ipynb").symlink_to(root / "a" / "x.ipynb")
    assert "is a link" in hand_ins(root)["b"].remarks[0]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_endless_folders_cost_nobody_anything(tmp_path):
    root = write_files(tmp_path / "class", {"a/x.ipynb": SOLVED, "b/x.ipynb": SOLVED})
    subprocess.run(["mkdir", "-p", "d/" * 1100], cwd=root / "a", check=True)
    try:
        deep, other = hand_ins(root).values()
    finally:
        subprocess.run(["rm", "-rf", root / "a"], check=True)
    assert deep.lessons == other.lessons == {"workshop"}
    assert "more than 40 folders deep" in deep.remarks[0]
