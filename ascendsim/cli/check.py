"""`ascendsim check`: mark the learner's notebooks as `ascendsim grade` would, and print a score table."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ascendsim.cli.errors import CommandError
from ascendsim.course.files import default_folder, handouts
from ascendsim.grading import Exercise, catalogue
from ascendsim.text import _, listed, sentences


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "check",
        help=_("check your answers and print a score table"),
        description=_(
            "Run a copy of each saved notebook from the top, and check the answer to each of its lesson's "
            "exercises, found by name. The exit code is 0 only if all pass."
        ),
    )
    text = _("a notebook, a folder of them, or a lesson's number (default: all the exercises of the course folder)")
    parser.add_argument("notebooks", metavar="NOTEBOOK", nargs="*", help=text)
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help=_("for one cell (default: 120)"))
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    import wcwidth

    if not 0 < args.timeout <= 86_400:
        raise CommandError(_("--timeout takes a number of seconds above 0, and up to a day."))
    named = [path for word in args.notebooks for path in notebooks_named(word)]
    work = {path: catalogue.exercises_of(lesson_of(path)) for path in named or notebooks_in(default_folder())}
    everything, passed = [exercise for exercises in work.values() for exercise in exercises], []
    labels = {"passed": _("passed"), "not_attempted": _("to do"), "failed": _("FAILED")}
    id_width, label_width = max(len(each.id) for each in everything), max(map(wcwidth.width, labels.values()))
    for path, exercises in work.items():
        print(path, flush=True)
        for exercise, (status, reason) in zip(exercises, check_notebook(path, exercises, args.timeout), strict=True):
            label = wcwidth.ljust(labels.get(status, labels["failed"]), label_width)
            points = exercise.points if status == "passed" else 0
            print(f"  {exercise.id:<{id_width}}  {label}  {points}/{exercise.points}")
            if status == "passed":
                passed.append(exercise)
            else:
                print(*(f"      {line}" for line in wcwidth.wrap(str(reason), 94)), sep="\n")
    earned, possible = (sum(each.points for each in exercises) for exercises in (passed, everything))
    totals = {"passed": len(passed), "total": len(everything), "earned": earned, "possible": possible}
    print("", _("{passed} of {total} exercises passed: {earned} of {possible} points.", **totals), sep="\n")
    return 0 if len(passed) == len(everything) else 1


def check_notebook(path: Path, exercises: Sequence[Exercise], timeout: float) -> list[tuple[str, str]]:
    """The status of each exercise, and the reason for it."""
    from ascendsim.cli.cell_runner import carry_out  # pytest and nbformat are slow to import
    from ascendsim.grading.marking import Plan
    from ascendsim.grading.notebook import UnreadableError, read_cells

    starter = [cell for handout in handouts(lesson_of(path)) for cell in read_cells(handout)]
    try:
        plan = Plan(cells := read_cells(path), starter, exercises)
    except UnreadableError as error:
        return [("unreadable", str(error))] * len(exercises)
    if {cell.shape for cell in cells} - {cell.shape for cell in starter}:  # none of the course's starters passes
        carry_out(plan, timeout)
    return [(mark.status, mark.reason) for mark in plan.marks().values()]


def notebooks_named(word: str) -> list[Path]:
    path = Path(word).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        return notebooks_in(path)
    if word.isdecimal():
        if found := notebooks_in(default_folder(), f"{int(word):02}_"):
            return found
        raise CommandError(_("lesson {number} has no exercises.", number=word))
    raise CommandError(_("{path} does not exist.", path=word))


def notebooks_in(folder: Path, prefix: str = "") -> list[Path]:
    """Those named after a lesson. In a course folder all count, so that one gone missing scores nothing."""
    names = [f"{lesson}.ipynb" for lesson in catalogue.lessons()]
    if (folder / "exercises").is_dir():
        found = [folder / "exercises" / name for name in _lessons_at_the_time(folder, names, prefix)]
    else:
        found = [folder / name for name in names if (folder / name).is_file()]
    if not found:
        raise CommandError(
            _("there are no exercises in {folder}. Go to your course folder, or name a notebook.", folder=folder)
        )
    return [path for path in found if path.name.startswith(prefix)]


def _lessons_at_the_time(folder: Path, names: list[str], prefix: str) -> list[str]:
    """A folder that an older release made ends at an earlier lesson."""
    last = max((name for name in names if (folder / "notebooks" / name).exists()), default=names[-1])
    newer = [name for name in names if name > last and not (folder / "exercises" / name).exists()]
    if asked_for := [name for name in newer if name.startswith(prefix)]:
        said = _("Not counted, since this folder is older: {lessons}.", lessons=listed(asked_for))
        print(sentences(said, _("`ascendsim init` with the folder's name adds them, and keeps your work.")))
    return [name for name in names if name not in newer]


def lesson_of(path: Path) -> str:
    lessons = catalogue.lessons()
    if lesson := next((lesson for lesson in lessons if lesson in path.stem.lower()), None):
        return lesson
    raise CommandError(
        _(
            "the name of {path} must contain that of a lesson with exercises: {lessons}.",
            path=path,
            lessons=listed(lessons),
        )
    )
