"""The second step of a check, and the only one that runs the learner's code."""

import dis
import inspect
import io
import linecache
import sys
import traceback
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np

import ascendsim as asc

from ..device.findings import Finding, KernelError
from ..device.trace import logging_queue_calls
from ..run import Run
from ..text import Message, _
from . import drivers
from .cases import Case
from .exercise import Exercise
from .outcome import Call, FindingData, Outcome, Stop, Task
from .stubs import NotAttempted, raise_if_blank
from .usage import summarise
from .watchdog import TimeLimit, run_limited
from .wire import plain

PRINTED_CHARACTERS = 4000
_NOT_THE_LEARNERS = {"ascendsim", "numpy", "ml_dtypes", *sys.stdlib_module_names}


def make_task(exercise: Exercise, cases: list[Case]) -> Task:
    """What the executing side may know of an exercise."""
    return Task(
        id=exercise.id,
        name=exercise.name,
        kind=exercise.kind,
        driver=drivers.pack(exercise.driver) if exercise.driver else None,
        calls=[Call(case.arguments(), list(case.outputs)) for case in cases],
        settings={"chip": "910B1", "overflow": "inf", **exercise.settings},
        max_steps=exercise.max_steps,
        seconds=exercise.seconds,
        count_cycles=exercise.limits.core_cycles is not None,
        parameters=exercise.parameters(cases[0]),
        language=exercise.language,
    )


def execute(task: Task, answer: Any) -> list[Outcome]:
    """Run the answer on each case. The list ends early at a case that is not attempted or runs away."""
    outcomes = []
    for call in task.calls:
        outcome, runs, arrays = run_call(task, call, answer)
        outcomes.append(outcome)
        if not outcome.stop:
            outcome.usage = summarise(runs, arrays, call, task.count_cycles)
        elif outcome.stop["status"] not in ("error", "failed"):
            break
    return outcomes


def run_call(task: Task, call: Call, answer: Any) -> tuple[Outcome, list[Run], dict[str, np.ndarray]]:
    """The outcome of one case, its launches, and the arrays that they worked on."""
    args, outcome, printed, findings = plain(call.args), Outcome(), _CappedOutput(), []
    driver = drivers.unpack(task.driver) if task.driver else None
    # Recording faults lets the kernel finish, so that the report can show the damage beside its cause.
    settings = asc.simulate(**task.settings, faults="record", max_steps=task.max_steps, gm_padding=False)
    with settings, asc.recording() as runs, logging_queue_calls(), redirect_stdout(printed):
        try:
            outcome.returned = run_limited(lambda: _invoke(task, answer, driver, dict(args)), task.seconds)
        except KernelError as error:
            findings.append(found := _as_data(error.finding, task))
            if found["code"] == "step-limit":
                place = {"where": found["where"], "source": found["source"]}
                outcome.stop = Stop(status="timeout", message=found["detail"], missing="", **place)  # type: ignore
        except (Exception, SystemExit, TimeLimit) as error:
            outcome.stop = _stop(error, task, answer)
    recorded = [_as_data(finding, task) for run in runs for finding in run.findings]
    outcome.findings = [*_misordered(task, answer), *recorded, *(each for each in findings if each not in recorded)]
    arrays = {name: value for name, value in args.items() if isinstance(value, np.ndarray)}
    outcome.outputs = {name: arrays[name] for name in call.outputs}
    outcome.modified = [
        name for name in arrays if name not in call.outputs and arrays[name].tobytes() != call.args[name].tobytes()
    ]
    outcome.printed = printed.getvalue()
    return outcome, runs, arrays


def _invoke(task: Task, answer: Any, driver: Any, args: dict[str, Any]) -> Any:
    raise_if_blank(answer)
    given = {"name": task.name, "type": type(answer).__name__}
    if task.language == "cpp" and getattr(answer, "language", "") != "cpp":
        raise TypeError(_("{name} must be written in C++, in a cell that starts with %%ascendc.", **given))
    if task.kind in ("kernel", "device") and not isinstance(answer, asc.Kernel):
        raise TypeError(_("{name} must be a function with @asc.jit above it, or in C++, not a {type}.", **given))
    if task.kind in ("host", "function") and not callable(answer):
        raise TypeError(_("{name} must be a function, not a {type}.", **given))
    if task.kind == "device":
        result = driver[args.pop("cores", 1)](*args.values(), answer)
    elif driver:
        result = driver(answer, *args.values())
    elif task.kind == "kernel":
        result = answer[args.pop("cores", 1)](*args.values())
    else:
        result = answer if task.kind == "value" else answer(*args.values())
    raise_if_blank(result)
    return plain(result) if task.kind in ("function", "value") else None


def _as_data(finding: Finding, task: Task) -> FindingData:
    """A waiver comment has no effect on a check."""
    hidden = drivers.in_driver(finding.site.file)
    return FindingData(
        code=finding.code,
        severity=finding.unwaived_severity,
        detail=drivers.without_places(finding.detail, task.driver),
        where="" if hidden else finding.where,
        source="" if hidden else finding.site.text,
    )


def _stop(error: BaseException, task: Task, answer: Any) -> Stop:
    stop = Stop(status="error", message=f"{type(error).__name__}: {error}"[:1000], where="", source="", missing="")
    for frame, line in traceback.walk_tb(error.__traceback__):
        code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _NOT_THE_LEARNERS and not drivers.in_driver(code.co_filename):
            line = line or code.co_firstlineno  # a jump has no line of its own
            stop["where"] = _("{function}, line {line}", function=code.co_name, line=line)
            stop["source"] = linecache.getline(code.co_filename, line).strip()
    if _is_drivers_verdict(error):
        stop["status"], stop["message"] = "failed", str(error)[:1000] or stop["message"]
    elif isinstance(error, NameError):
        stop["missing"] = str(error.name or "")
    elif isinstance(error, NotAttempted):
        stop["status"], stop["message"] = "not_attempted", str(error)
    elif isinstance(error, TimeLimit):
        stop["status"] = "timeout"
        stop["message"] = _("It was stopped after {n:g} s of processor time. Does a loop never end?", n=task.seconds)
    elif isinstance(error, TypeError) and not stop["where"] and (signature := _signature(task, answer)):
        try:
            signature.bind(*task.parameters)
        except TypeError:
            stop["message"] = _both_signatures(task, signature)
    return stop


def _is_drivers_verdict(error: BaseException) -> bool:
    """Whether a `raise` or an `assert` of the driver's own has rejected an answer that ran."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or not drivers.in_driver(last.tb_frame.f_code.co_filename) or isinstance(error, TimeLimit):
        return False
    return last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _misordered(task: Task, answer: Any) -> Iterator[FindingData]:
    """A note, if the answer has the parameters that were asked for, but in another order."""
    if signature := _signature(task, answer):
        given = list(signature.parameters)[: len(task.parameters)]
        if given != task.parameters and set(given) == set(task.parameters):
            detail = _both_signatures(task, signature)
            yield FindingData(code="signature", severity="note", detail=detail, where=task.name, source="")


def _signature(task: Task, answer: Any) -> inspect.Signature | None:
    """None if the answer has none, or if it is not known what a driver passes."""
    if task.driver and not task.parameters:
        return None
    try:
        return answer.signature if isinstance(answer, asc.Kernel) else inspect.signature(answer)
    except (TypeError, ValueError):
        return None


def _both_signatures(task: Task, signature: inspect.Signature) -> Message:
    wanted, given = (f"{task.name}({', '.join(names)})" for names in (task.parameters, signature.parameters))
    return _("The check calls `{wanted}`, and yours is `{given}`.", wanted=wanted, given=given)


class _CappedOutput(io.StringIO):
    """Keeps the start of what is printed, so that a loop cannot flood the notebook."""

    def write(self, text: str) -> int:
        super().write(text[: PRINTED_CHARACTERS - self.tell()])
        return len(text)
