"""Tolerances, plain functions and tables."""

import threading
import time

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.grading import Case, Out, Tolerance, todo
from ascendsim.grading.exercise import EXACT
from ascendsim.grading.steps import assess
from ascendsim.grading.values import compare
from tests.grading.examples import function_exercise, manual

INF, NAN = np.inf, np.nan
LOOSE = Tolerance("why", relative=0.01)


@pytest.mark.parametrize(
    ("got", "expected", "tolerance", "share"),
    [
        (2048, 2049, EXACT, 0),
        (2050, 2049, EXACT, INF),
        (101, 100, LOOSE, 1),
        (1, 0, Tolerance("why", absolute=4), 0.25),
        (2050, 2049, Tolerance("why", ulps=1), 0.5),
        (1, 0, Tolerance("why", relative=0.1, scale=lambda x: abs(x).sum()), 0.5),
        *((got, expected, tolerance, share) for tolerance in (EXACT, LOOSE) for got, expected, share in [
            (INF, 1e6, 0), (65504, 1e6, INF), (INF, 65504, INF), (-INF, INF, INF), (1, INF, INF),
            (NAN, NAN, 0), (NAN, 1, INF), (1, NAN, INF), (NAN, np.ma.masked, 0), (0, 0, 0),
        ]),
    ],
)  # fmt: skip
def test_share_of_the_tolerance(got, expected, tolerance, share):
    case = Case(x=np.array([10, -10], asc.half))
    assert compare("z", np.array([got], asc.half), expected, tolerance, case).share.tolist() == [share]


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (6, [6, 6.0, np.int8(6)], [7, "6", None, [6], {}, NAN]),
        (2049.0, [2049], [np.float16(2049)]),
        (2**60 + 1, [2**60 + 1], [2**60, float(2**60), 2**100]),
        ((1, 2), [[1, 2], np.array([1, 2])], [(2, 1), (1,), [[1], [2, 3]], 1]),
        (asc.half, [asc.half, np.float16, "half", np.dtype("float16")], [asc.bfloat16, np.ones(2), 16]),
        (("a", asc.int8), [["a", asc.int8]], [("b", asc.int8), ("a",), "ab"]),
        ({"k": 1}, [{"k": 1, "more": 2}], [{"k": 2}, {}, [1]]),
        (True, [True, np.True_], [False]),
    ],
)
def test_returned_values(expected, right, wrong):
    exercise = function_exercise(reference=lambda: expected)
    codes = [assess(exercise, lambda n, value=value: value).code for value in right + wrong]
    assert codes == [""] * len(right) + ["values"] * len(wrong)


def test_a_struct_is_judged_as_its_fields():
    exercise = function_exercise(reference=lambda n: {"n": n})
    assert [assess(exercise, lambda n, more=more: manual().Tiling(n=n + more)).code for more in (0, 1)] == [
        "",
        "values",
    ]


def test_a_property_survives_any_result():
    assert "add up to 0 on 8" in assess(manual().SHARES, lambda n, cores: [n // cores] * cores).reason
    assert "None is not of the form" in assess(manual().SHARES, lambda n, cores: None).reason
    assert "not plain data" in assess(manual().SHARES, lambda n, cores: object()).reason


def test_blanks_are_not_attempted():
    table = eval('{asc.half: asc.float32, asc.int8: todo("a dtype")}')
    assert assess(manual().ACCUMULATOR, table).status == "not_attempted"
    for answer in (lambda n: todo("1 line"), lambda n: ..., ...):
        assert assess(function_exercise(), answer).status == "not_attempted"


def test_cases_are_seeded_and_smallest_first():
    exercise = function_exercise(cases=lambda rng: [Case(x=rng.random(n), _secret=1) for n in (5, 2)])
    first, again, other = (exercise.make_cases(seed)[0].arguments() for seed in (1, 1, 2))
    assert list(first) == ["x"] and first["x"].size == 2
    assert first["x"].tolist() == again["x"].tolist() != other["x"].tolist()


def test_an_update_in_place_starts_from_its_fill():
    def answer(w):
        w += 1

    cases = [Case(w=Out((2, 2), asc.bfloat16, fill=np.eye(2)))]
    exercise = function_exercise(cases=lambda rng: cases, reference=lambda w: w + 1)
    assert [assess(exercise, each).code for each in (answer, answer, lambda w: None)] == ["", "", "values"]


def spins(n):
    while True:
        pass


def swallows(n):
    while True:
        try:
            print("flood" * 100)
        except Exception:
            continue


@pytest.mark.parametrize("answer", [spins, swallows])
def test_a_python_loop_is_stopped_once(answer):
    threads = threading.active_count()
    verdict = assess(function_exercise(seconds=0.1, cases=lambda rng: [Case(n=1), Case(n=2)]), answer)
    assert (verdict.status, len(verdict.results)) == ("timeout", 1)
    assert "0.1 s of" in verdict.reason and f"{answer.__name__}, line" in verdict.reason
    assert len(verdict.failure.outcome.printed) <= 4000
    assert threading.active_count() <= threads


def test_waiting_for_the_processor_is_not_counted():
    assert assess(function_exercise(seconds=0.25), lambda n: time.sleep(0.4) or 2 * n).status == "passed"


def test_exit_is_an_error_and_an_interrupt_gets_through():
    def raising(error):
        def answer(n):
            raise error

        return answer

    assert assess(function_exercise(), raising(SystemExit)).status == "error"
    with pytest.raises(KeyboardInterrupt):
        assess(function_exercise(), raising(KeyboardInterrupt))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "kernal"}, "one of the kinds"),
        ({"kind": "device"}, "a driver kernel"),
        ({"reference": None}, "a reference"),
        ({"warnings": ["overflwo"]}, "warnings from among"),
        ({"cases": lambda rng: []}, "one Case or more"),
        ({"driver": lambda answer, n: answer(n)}, "with `def`"),
    ],
)
def test_an_authors_slip_is_named(fields, message):
    with pytest.raises(ValueError, match=message):
        assess(function_exercise(**fields), abs)
