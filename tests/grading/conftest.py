import sys

import pytest

import ascendsim.course
from ascendsim.grading import catalogue


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A course folder, with exercises/ as the current directory."""
    for name in (".ascendsim", "exercises", "solutions"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "exercises")
    monkeypatch.delenv("ASCENDSIM_NO_PROGRESS", raising=False)
    return tmp_path


@pytest.fixture
def toy_course(tmp_path_factory, monkeypatch):
    """Two lessons in place of the real ones: a module and a package."""
    root = tmp_path_factory.mktemp("course")
    (root / "lesson_92_pack").mkdir()
    head = "from tests.grading.examples import manual\nEXERCISES = "
    (root / "lesson_91_toy.py").write_text(head + "[manual().SHARES, manual().ACCUMULATOR]", encoding="utf-8")
    (root / "lesson_92_pack" / "__init__.py").write_text(head + "[manual().DOUBLE]", encoding="utf-8")
    monkeypatch.setattr(ascendsim.course, "__path__", [str(root)])
    yield root
    for lesson in catalogue.lessons():
        sys.modules.pop(f"ascendsim.course.lesson_{lesson}", None)
