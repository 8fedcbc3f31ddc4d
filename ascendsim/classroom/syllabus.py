"""The exercises that can be graded, and what their notebooks looked like when they were handed out."""

import hashlib
import linecache
import os
import re
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..course.files import edition_root, handouts
from ..grading import catalogue
from ..grading.exercise import Exercise
from ..grading.marking import own_definitions, prepare
from ..grading.notebook import Code, UnreadableError, read_cells
from ..text import LANGUAGES, _, listed
from .sandbox import PACKAGE

_loading = threading.Lock()


class OwnModule(NamedTuple):
    """The instructor's exercises. They travel as source, since a cluster's workers may share no disk with us."""

    path: str
    name: str
    source: str


def lessons_with(own: OwnModule | None) -> dict[str, list[Exercise]]:
    """The course's lessons, then the instructor's module as one more. Its ids replace the same ids in the course."""
    with _loading:
        extra = {own.name: _load(own)} if own else {}
    taken = {exercise.id for exercises in extra.values() for exercise in exercises}
    course = {
        lesson: [exercise for exercise in catalogue.exercises_of(lesson) if exercise.id not in taken]
        for lesson in catalogue.lessons()
    }
    return {lesson: exercises for lesson, exercises in (course | extra).items() if exercises}


@cache
def _load(own: OwnModule) -> list[Exercise]:
    module = ModuleType(f"_exercises_{digest(*own)}")
    module.__file__ = own.path
    sys.modules[module.__name__] = module
    linecache.cache[own.path] = (len(own.source), None, own.source.splitlines(keepends=True), own.path)
    exec(compile(own.source, own.path, "exec"), vars(module))
    exercises = list(getattr(module, "EXERCISES", ()))
    if not exercises or not all(isinstance(exercise, Exercise) for exercise in exercises):
        raise ValueError(_("It needs a list of Exercise named EXERCISES."))
    if len({exercise.id for exercise in exercises}) < len(exercises):
        raise ValueError(_("Two of its exercises have the same id."))
    return exercises


def digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode("ascii")).hexdigest()[:32]


@cache
def package_digest() -> str:
    """Changes with any code or data of ascendsim, and so with anything of ours that could change a grade."""
    files = {path.relative_to(PACKAGE).parts: path for path in PACKAGE.rglob("*.*") if path.is_file()}
    ours = sorted(parts for parts in files if not {"__pycache__", "material"} & set(parts))
    return digest(*(hashlib.sha256(files[parts].read_bytes().replace(b"\r\n", b"\n")).digest() for parts in ours))


def fingerprint(cells: Iterable[Code]) -> str:
    """Of the code that decides the answers: so not of comments, checks or empty cells."""
    return digest(*(cell.shape for cell in cells if cell.changes or cell.defines))


def _digest_of_checks(own: OwnModule, seed: int) -> str:
    """Changes with the files that the module names, and with its cases and references, wherever they come from."""
    names = re.findall(r"""["']([^"'\n]+)["']""", own.source)
    names += [f"{name}.py" for name in re.findall(r"(?:import|from) +(\w+)", own.source)]
    paths = sorted({Path(folder, name) for folder in (Path(own.path).parent, Path.cwd()) for name in names})
    total = hashlib.sha256()
    for path in filter(os.path.isfile, paths):
        total.update(path.read_bytes())
    for exercise in _load(own):
        cases, task = prepare(exercise, seed)
        total.update(task.encode())
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"), suppress(Exception):  # judging will report it
            total.update(ascii([case.call(exercise.reference) for case in cases if exercise.reference]).encode())
    return total.hexdigest()


class Syllabus:
    def __init__(self, material: Path, own: OwnModule | None = None, own_starter: Sequence[Code] = (), seed: int = 0):
        self.own = own
        self.lessons = lessons_with(own)
        self.own_checks = _digest_of_checks(own, seed) if own else ""
        self.course_notebooks = {path.stem for path in material.glob("notebooks/*.ipynb")}
        self.notebook_names = self.course_notebooks | self.lessons.keys()
        self._material = material
        self._starters = {own.name: own_starter} if own else {}
        self._solutions: dict[str, Sequence[Code]] = {}
        # A course exercise with private cases is reported with the instructor's, but stays in its lesson's notebook.
        lessons = [*self.lessons.items(), *lessons_with(None).items()]
        self._homes = {exercise.id: lesson for lesson, exercises in lessons for exercise in exercises}
        self._answers: dict[str, set[str]] = {}
        for exercise in (exercise for exercises in self.lessons.values() for exercise in exercises):
            self._answers.setdefault(self.home(exercise), set()).add(exercise.name)

    def home(self, exercise: Exercise) -> str:
        """The lesson in whose notebook it is answered."""
        return self._homes[exercise.id]

    def chosen(self, words: Iterable[str]) -> list[str]:
        """The lessons that --lessons names, and with them the instructor's own."""
        lessons = [self._named(word) for word in words]
        return list(dict.fromkeys([*lessons, self.own.name])) if lessons and self.own else list(dict.fromkeys(lessons))

    def _named(self, word: str) -> str:
        """The lesson that "6", "06", "tails" or "06_tails.ipynb" means."""
        for lesson in self.lessons:
            number, _underscore, topic = lesson.partition("_")
            if word.removesuffix(".ipynb") in (lesson, topic) or (word.isdecimal() and word.zfill(2) == number):
                return lesson
        choices = listed(self.lessons)
        raise UnreadableError(_("There is no lesson {word!r} to grade. Choose from {all}.", word=word, all=choices))

    def lessons_named_in(self, name: str) -> set[str]:
        name = re.sub("[ -]", "_", name.lower())
        return {lesson for lesson in self.lessons if lesson.lower() in name}

    def starter(self, lesson: str) -> Sequence[Code]:
        if lesson not in self._starters:
            path = self._material / "exercises" / f"{lesson}.ipynb"
            self._starters[lesson] = read_cells(path) if path.is_file() else ()
        return self._starters[lesson]

    def handed_out(self, lessons: Iterable[str]) -> tuple[Code, ...]:
        """The starters of these lessons, and the instructor's."""
        own = self.own.name if self.own else ""
        return tuple(cell for lesson in sorted({*lessons, own}) for cell in self.starter(lesson))

    def shares(self, cells: Sequence[Code]) -> dict[str, float]:
        """For each lesson, the part of its answers that a notebook defines."""
        defined = _defined(cells)
        if any(names & defined and names - defined for names in self._answers.values()):
            defined -= self._defined_by_lesson_text(cells)  # which is slow, and never has all of a lesson's answers
        found = {lesson: names & defined for lesson, names in self._answers.items() if names & defined}
        shares = {lesson: len(names) / len(self._answers[lesson]) for lesson, names in found.items()}
        best = max(shares.values(), default=0)
        main = [lesson for lesson, share in shares.items() if share == best or share > 0.5]
        # One lesson's helper may bear the name of another's answer.
        explained = {name for lesson in main for name in found[lesson] | _defined(self.starter(lesson))}
        return {lesson: share for lesson, share in shares.items() if lesson in main or found[lesson] - explained}

    def lessons_answered(self, cells: Sequence[Code]) -> set[str]:
        defined = _defined(cells)
        return {lesson for lesson, theirs in self.lessons.items() if any(each.name in defined for each in theirs)}

    def _defined_by_lesson_text(self, cells: Sequence[Code]) -> set[str]:
        """A kernel in a lesson's own notebook may be named like an answer. What a student adds there can be one."""
        shapes = {cell.shape for cell in cells}
        texts = [  # a lesson may have grown since the student's copy was made
            text for text in self._lesson_texts if len(text.keys() & shapes) > max(min(len(text), len(shapes)) / 2, 2)
        ]
        return _defined(cell for text in texts for cell in text.values())

    @cached_property
    def _lesson_texts(self) -> list[dict[str, Code]]:
        return [{cell.shape: cell for cell in read_cells(path)} for path in self._material.glob("notebooks/*.ipynb")]

    @cached_property
    def titles(self) -> str:
        """Of the lessons, in every language. Students name their files after them."""
        paths = (path for lesson in self.course_notebooks for path in handouts(lesson))
        return " ".join(
            title for path in paths for title in re.findall(r'"# (.*?)(?:\\n)?"', path.read_text("utf-8"))[:1]
        )

    def _solved(self, lesson: str) -> Sequence[Code]:
        if lesson not in self._solutions:
            path = self._material / "solutions" / f"{lesson}.ipynb"
            self._solutions[lesson] = read_cells(path) if path.is_file() else ()
        return self._solutions[lesson]

    def is_solutions(self, lesson: str, cells: Sequence[Code]) -> bool:
        return bool(self._solved(lesson)) and fingerprint(cells) == fingerprint(self._solved(lesson))

    def departs_from_solutions(self, lesson: str, cells: Sequence[Code]) -> bool:
        return any(own_definitions(name, cells, self._solved(lesson)) for name in self._answers[lesson])

    def is_untouched(self, place: Sequence[str], path: Path) -> bool:
        """Whether it is a lesson or its solutions, byte for byte. That is much quicker than reading the cells."""
        if place[0] not in ("notebooks", "solutions") or place[-1].removesuffix(".ipynb") not in self.course_notebooks:
            return False
        originals = filter(os.path.isfile, (edition_root(edition).joinpath(*place) for edition in LANGUAGES))
        with suppress(OSError):  # reading the cells will report it
            size = path.stat().st_size
            return any(each.stat().st_size == size and each.read_bytes() == path.read_bytes() for each in originals)
        return False


def _defined(cells: Iterable[Code]) -> set[str]:
    return {name for cell in cells for name in cell.defines}
