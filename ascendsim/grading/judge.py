"""The third step of a check. It reads plain data, and never runs the learner's code."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .cases import Case, Out, describe, unwritten
from .exercise import EXACT, Exercise, Tolerance
from .limits import Problem
from .outcome import Outcome
from .values import Comparison, compare, compare_returned


@dataclass(eq=False)
class CaseResult:
    case: Case
    outcome: Outcome
    problems: list[Problem] = field(default_factory=list)  # causes before symptoms
    comparisons: list[Comparison] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Verdict:
    exercise: Exercise
    results: list[CaseResult]  # smallest case first

    @property
    def failure(self) -> CaseResult | None:
        """The smallest case that fails."""
        return next((result for result in self.results if result.problems), None)

    @property
    def code(self) -> str:
        """The kind of failure, such as "values", "scalar-accesses" or a finding's code; "" for a pass."""
        return self.failure.problems[0].code if self.failure else ""

    @property
    def status(self) -> str:
        """One of passed, failed, not_attempted, error and timeout."""
        return self.code if self.code in ("not_attempted", "error", "timeout") else "failed" if self.code else "passed"

    @property
    def points(self) -> int:
        return 0 if self.failure else self.exercise.points

    @property
    def reason(self) -> str:
        """Why it failed, in one line."""
        if not self.failure:
            return ""
        code, message, where, _ = self.failure.problems[0]
        if code != "not_attempted":
            place = "; ".join(part for part in (repr(self.failure.case), where) if part)
            message = f"[{code}] {message}" + (f" (At {place}.)" if place else "")
        return " ".join(message.split())

    @property
    def error(self) -> float:
        """The largest error of any element in any case, as a share of the tolerance."""
        shares = [comparison.share.max(initial=0) for result in self.results for comparison in result.comparisons]
        return float(max(shares, default=0))


def judge(exercise: Exercise, cases: list[Case], outcomes: list[Outcome]) -> Verdict:
    """Judge the outcomes of `exercise.make_cases(seed)`. They may be too few, or not fit their cases at all."""
    results = [CaseResult(case, outcome) for case, outcome in zip(cases, outcomes, strict=False)]
    for result in results:
        result.problems = list(dict.fromkeys(_problems(exercise, result)))
    if not any(result.problems for result in results):
        if len(outcomes) != len(cases):
            problem = Problem("error", f"{len(outcomes)} results came back for {len(cases)} cases.")
            return Verdict(exercise, [CaseResult(cases[0], Outcome(), [problem])])
        has_inputs = any(case.inputs for case in cases)
        if exercise.launches and has_inputs and not any(outcome.usage.from_inputs for outcome in outcomes):
            results[0].problems.append(_beside("No instruction leads from the inputs to the output."))
    return Verdict(exercise, results)


def _problems(exercise: Exercise, result: CaseResult) -> Iterator[Problem]:
    outcome, stop = result.outcome, result.outcome.stop
    if not stop or stop["status"] == "error":  # an exception is often the symptom of a finding
        for found in outcome.findings:
            listed = found["code"] in exercise.warnings and found["severity"] == "warning"
            if listed or found["severity"] == "error":
                yield Problem(found["code"], found["detail"], found["where"], found["source"])
    if stop:
        yield Problem(stop["status"], stop["message"], stop["where"], stop["source"])
        return
    if exercise.launches and outcome.usage.bypass:
        yield _beside(outcome.usage.bypass)
    elif exercise.launches and not outcome.usage.launches:
        yield Problem("no-launch", "No kernel was launched. The work has to be done on the simulator.")
    for name in outcome.modified:
        yield Problem("input-modified", f"{name} is an input, and your answer changed it.")
    yield from _values(exercise, result)
    if exercise.launches:
        yield from exercise.limits.breaches(result.case, outcome.usage)


def _beside(evidence: str) -> Problem:
    return Problem("beside-simulator", f"{evidence} The work has to be done by a kernel's instructions.")


def _values(exercise: Exercise, result: CaseResult) -> Iterator[Problem]:
    case, outcome = result.case, result.outcome
    bodies = {}
    for name, output in case.outputs.items():
        got, fresh = outcome.outputs.get(name), output.allocate()
        if got is None or (got.dtype, got.shape) != (fresh.dtype, fresh.shape):
            yield Problem("values", f"{name} did not come back as {describe(fresh)}.")
            return
        bodies[name] = output.body(got)
        if got.ravel()[output.size :].tobytes() != fresh.ravel()[output.size :].tobytes():
            yield Problem("guard", f"Your answer wrote past the {output.size} elements of {name}, over what follows.")
    if exercise.reference:
        for item in _comparisons(exercise, case, bodies, outcome, case.call(exercise.reference)):
            if isinstance(item, str):
                yield Problem("values", item)
                continue
            result.comparisons.append(item)
            if item.wrong.size:
                yield _mismatch(item, case.outputs.get(item.name))
    if exercise.verify:
        answer = outcome.returned if not bodies else bodies if len(bodies) > 1 else next(iter(bodies.values()))
        try:
            complaint = case.call(exercise.verify, result=answer)
        except Exception as error:  # the result may be anything at all
            complaint = f"{describe(answer)} is not of the form that the statement asks for ({error!r})."
        if complaint:
            yield Problem("property", complaint)


def _comparisons(
    exercise: Exercise, case: Case, bodies: dict[str, np.ndarray], outcome: Outcome, expected: object
) -> Iterator[Comparison | str]:
    def tolerance(name: str) -> Tolerance:
        return exercise.tolerance if isinstance(exercise.tolerance, Tolerance) else exercise.tolerance.get(name, EXACT)

    if not bodies and not exercise.launches:
        name = exercise.name if exercise.kind == "value" else "result"
        yield from compare_returned(name, outcome.returned, expected, tolerance(name), case)
    elif isinstance(expected, dict) and expected and expected.keys() <= bodies.keys():
        yield from (compare(name, bodies[name], item, tolerance(name), case) for name, item in expected.items())
    elif len(bodies) == 1:
        yield from (compare(name, body, expected, tolerance(name), case) for name, body in bodies.items())
    else:
        raise ValueError(f"Exercise {exercise.id!r}: each case needs an Out, and several need a dict as the reference.")


def _mismatch(comparison: Comparison, output: Out | None) -> Problem:
    wrong, values = comparison.wrong, comparison.got.ravel()[comparison.wrong]
    name, got, expected = comparison.element(wrong[0])
    extent = f" Wrong elements: {wrong.size} of {comparison.got.size}." if comparison.got.size > 1 else ""
    if output is None:  # for a prediction, the right value is the answer itself
        return Problem("values", f"{name} is {got}, which is not right.{extent}")
    if output.fill is None and unwritten(values)[0]:
        return Problem("unwritten", f"{name} was never written.{extent}")
    code = "values" if np.isfinite(values[0]) else "non-finite"
    return Problem(code, f"{name} is {got}, and should be {expected}.{extent}")
