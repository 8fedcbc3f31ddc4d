"""A check in three steps, of which only the second runs the learner's code.

    cases = exercise.make_cases(seed)
    outcomes = execute(make_task(exercise, cases), answer)    # the answer is the variable `task.name`
    verdict = judge(exercise, cases, outcomes)

To execute in another process, send `dump_task(task)` there, and read its reply with `load_outcomes`.
"""

from typing import Any

from .execute import execute, make_task
from .exercise import Exercise
from .judge import Verdict, judge
from .outcome import Outcome, Task
from .wire import WireError, dump_outcomes, dump_task, load_outcomes, load_task

__all__ = [
    "Outcome",
    "Task",
    "Verdict",
    "WireError",
    "assess",
    "dump_outcomes",
    "dump_task",
    "execute",
    "judge",
    "load_outcomes",
    "load_task",
    "make_task",
]


def assess(exercise: Exercise, answer: Any, seed: int = 0) -> Verdict:
    """All three steps in this process. Nothing is shown, raised or recorded."""
    cases = exercise.make_cases(seed)
    return judge(exercise, cases, execute(make_task(exercise, cases), answer))
