"""How `ascendsim grade` scales with the size of a class, beside nbval on the same notebooks.

    python -m tests.benchmarks.grading [--lesson 06_tails] [--sizes 30 300]

Every student hands in a solved notebook with one cell of their own, so that no marks can be reused. The overhead is the
processor time of the grader and all its processes, less that of the checks themselves in a warm process. The exit status
is 1 if a target is missed.
"""

import argparse
import contextlib
import csv
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import nbformat
import psutil

from ascendsim.course.files import material_root
from ascendsim.grading import catalogue
from ascendsim.grading.steps import assess
from tests.course.harness import run_cell

OVERHEAD_TARGET, GROWTH_TARGET = 1.0, 1.25
POLL_SECONDS = 0.02


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of the command's own process


def solved_notebook(lesson):
    """The learner's notebook, with each starter replaced by its solution."""
    learners, solved = (
        nbformat.read(material_root() / name / f"{lesson}.ipynb", 4) for name in ("exercises", "solutions")
    )
    answers = [cell for cell in learners.cells if "answer" in cell.metadata.get("tags", ())]
    solutions = [cell for cell in solved.cells if "solution" in cell.metadata.get("tags", ())]
    for answer, solution in zip(answers, solutions, strict=True):
        answer.source = solution.source
    return learners


def write_class(folder, notebook, size):
    folder.mkdir()
    for number in range(size):
        own = nbformat.v4.new_code_cell(f"student_number = {number}")
        nbformat.write(nbformat.v4.new_notebook(cells=[own, *notebook.cells]), folder / f"student-{number:03}.ipynb")
    return folder


def cpu_of_checks(notebook, lesson):
    scope = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()):
        for cell in notebook.cells:
            if cell.cell_type == "code":
                run_cell(cell.source, scope)
    times = []
    for _ in range(3):
        start = time.process_time()
        assert all(assess(each, scope[each.name]).status == "passed" for each in catalogue.exercises_of(lesson))
        times.append(time.process_time() - start)
    return min(times)


def measure(*arguments):
    """Processes are sampled, since the time of one that is killed inside a sandbox is not reported to its parent."""
    start, cpu, peak = time.monotonic(), {}, 0
    with subprocess.Popen(
        [sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        top = psutil.Process(run.pid)
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, top.memory_info().rss)
                for process in (top, *top.children(recursive=True)):
                    cpu[process] = sum(process.cpu_times()[:2])
            time.sleep(POLL_SECONDS)
    assert run.returncode == 0, arguments
    return Cost(time.monotonic() - start, sum(cpu.values()), peak / 2**20)


def grade(folder, out, size):
    cost = measure("ascendsim", "grade", folder, "--out", out)
    with (out / "gradebook.csv").open(encoding="utf-8-sig") as file:
        assert [row["points"] == row["max_points"] for row in csv.DictReader(file)] == [True] * size
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lesson", default="06_tails", choices=catalogue.lessons())
    parser.add_argument("--sizes", type=int, nargs=2, default=[30, 300])
    args = parser.parse_args()
    notebook, (small, large) = solved_notebook(args.lesson), args.sizes
    checks = cpu_of_checks(notebook, args.lesson)
    print(
        f"{args.lesson}: the checks take {checks:.2f} s of CPU a notebook. Load average {psutil.getloadavg()[0]:.1f}."
    )
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'CPU s each':>12}{'overhead':>10}{'peak MB':>9}")

    def report(label, cost, size, checked=checks):
        each = cost.cpu / size
        row = f"{cost.wall:8.1f}{cost.cpu:8.1f}{each:12.2f}{each - checked:10.2f}{cost.megabytes:9.0f}"
        print(f"{f'{label}, {size}':20}{row}", flush=True)
        return cost

    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        folders = {size: write_class(root / f"class-{size}", notebook, size) for size in args.sizes}
        few, many = (report("grade", grade(folders[size], root / f"out-{size}", size), size) for size in args.sizes)
        report("unchanged", grade(folders[large], root / f"out-{large}", large), large, 0)
        report("nbval", measure("pytest", "--nbval-lax", "--nbval-current-env", folders[small]), small)
    targets = {
        f"overhead under {OVERHEAD_TARGET} s": max(few.cpu / small, many.cpu / large) - checks < OVERHEAD_TARGET,
        "linear time": many.cpu / large < GROWTH_TARGET * few.cpu / small,
        "flat memory": many.megabytes < GROWTH_TARGET * few.megabytes,
    }
    print("; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items()))
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
