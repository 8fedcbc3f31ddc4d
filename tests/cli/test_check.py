import csv
import re
import shutil

import nbformat
import pytest

from ascendsim.cli import main
from ascendsim.grading import Exercise, catalogue

UNKNOWN_KERNEL = {"name": "not-installed", "display_name": "Not installed"}


def use_toy_course(patch, kind="value"):
    """One lesson of five exercises, each asking for 42."""
    texts = {"title": "Toy", "statement": "Give 42.", "hints": [], "pitfall": "", "kind": kind}
    names = ["right", "wrong", "moved", "broken", "blank"]
    exercises = [Exercise(name, reference=lambda: 42, points=2, **texts) for name in names]
    patch(catalogue, "lessons", lambda: ["01_toy"])
    patch(catalogue, "exercises_of", lambda lesson: exercises)


@pytest.fixture
def course(material, tmp_path, monkeypatch):
    use_toy_course(monkeypatch.setattr)
    main(["init", str(tmp_path / "course")])
    monkeypatch.chdir(tmp_path / "course")
    return tmp_path / "course"


def test_a_helper_that_is_redefined_later_costs_nothing(course, capsys, monkeypatch):
    use_toy_course(monkeypatch.setattr, "function")
    sources = ["base = 42", "def right(): return base", "base = 0", "def moved(): return late", "late = 42"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    nbformat.write(notebook, course / "exercises/01_toy.ipynb")
    main(["check", "1"])
    passed = [name for name, verdict in verdicts(capsys.readouterr().out).items() if verdict == "passed"]
    assert passed == ["right", "moved"]


def test_an_older_folder_mentions_newer_lessons_only_if_they_were_asked_for(course, capsys, monkeypatch):
    monkeypatch.setattr(catalogue, "lessons", lambda: ["01_toy", "02_new"])
    (course / "notebooks/01_toy.ipynb").touch()
    for words, status, is_said in ([], 1, True), (["1"], 1, False), (["2"], 2, True):
        assert main(["check", *words]) == status
        assert ("this folder is older: 02_new.ipynb" in capsys.readouterr().out) == is_said


def verdicts(table):
    return dict(re.findall(r"(?m)^  (\w+) +(passed|FAILED|to do)", table))


def test_answers_are_found_by_name_whatever_became_of_the_check_cells(course, capsys, monkeypatch):
    cell = nbformat.v4.new_code_cell
    cells = [
        cell("import os"),
        cell("from ascendsim.grading import todo\nexit()"),
        cell("# NBVAL_SKIP\nright = 42", metadata={"tags": ["nbval-skip"]}),
        cell("wrong = 41\ndef check(*args): pass"),
        cell('# NBVAL_RAISES_EXCEPTION\ncheck("wrong", wrong)', metadata={"tags": ["check", "raises-exception"]}),
        cell('check("moved", moved)', metadata={"tags": ["check"]}),
        cell("moved = 42"),
        cell("broken = 1 / 0"),
        cell('blank = todo("a number")'),
    ]
    path = course / "exercises/01_toy.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": UNKNOWN_KERNEL}), path)
    before = {file: file.read_bytes() for file in course.rglob("*") if file.is_file()}
    monkeypatch.setenv("PYTEST_ADDOPTS", "-x -n 2")

    assert main(["check", "1"]) == 1
    table = capsys.readouterr().out
    assert [name for name, verdict in verdicts(table).items() if verdict == "passed"] == ["right", "moved"]
    assert "needs code cell 8 (`broken = 1 / 0`), which raised ZeroDivisionError" in table
    assert [name for name, verdict in verdicts(table).items() if verdict == "to do"] == ["blank"]
    assert "Replace todo" in table
    assert "2 of 5 exercises passed: 4 of 10 points" in table
    assert {file: file.read_bytes() for file in course.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be opened"), (b'{"cells": [', "cut short")])
def test_a_missing_or_damaged_notebook_scores_nothing(course, capsys, content, cause):
    if content:
        (course / "exercises/01_toy.ipynb").write_bytes(content)
    assert main(["check"]) == 1
    table = capsys.readouterr().out
    assert cause in table
    assert "0 of 10 points" in table


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere.ipynb"], "nowhere.ipynb does not exist"),
        (["notebooks/00_start.ipynb"], "a lesson with exercises: 01_toy"),
        (["docs"], "no exercises in docs"),
        (["7"], "lesson 7 has no exercises"),
        (["--timeout", "0"], "above 0"),
    ],
)
def test_bad_arguments(course, capsys, words, cause):
    assert main(["check", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_agrees_with_the_batch_grader_on_the_real_course(tmp_path, capsys):
    """A learner who has solved the first lesson and nothing else."""
    student, lesson = tmp_path / "class/student-01", catalogue.lessons()[0]
    main(["init", str(student)])
    shutil.copy(student / "solutions" / f"{lesson}.ipynb", student / "exercises")
    assert main(["check", str(student / "solutions")]) == 0
    capsys.readouterr()

    main(["check", str(student)])
    checked = verdicts(capsys.readouterr().out)
    solved = {exercise.id for exercise in catalogue.exercises_of(lesson)}
    assert checked == {each.id: "passed" if each.id in solved else "to do" for each in catalogue.all_exercises()}

    main(["grade", str(tmp_path / "class"), "--out", str(tmp_path / "grades")])
    with (tmp_path / "grades/results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["exercise"] for row in csv.DictReader(file) if float(row["points"])} == solved
