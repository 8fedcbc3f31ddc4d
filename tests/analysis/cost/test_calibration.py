"""The estimates against the vendor's measurements. The fast tests scale the runs down."""

import pytest

from tests.benchmarks.calibration import ADD_RUN_1_BUSY_US, ADD_RUNS, COPY_RUNS

TOLERANCE = 0.25


@pytest.fixture(scope="module", params=["scaled", pytest.param("full", marks=pytest.mark.slow)])
def adds(request):
    return {number: case.estimate(full=request.param == "full") for number, case in ADD_RUNS.items()}


def test_add_runs_match_the_published_task_times(adds):
    published = {number: case.task_us for number, case in ADD_RUNS.items()}
    assert {number: estimate.task_us for number, estimate in adds.items()} == pytest.approx(published, rel=TOLERANCE)


def test_add_runs_come_in_the_published_order(adds):
    assert adds[0].task_us > adds[1].task_us > adds[2].task_us > adds[3].task_us > adds[4].task_us


def test_double_buffering_gains_little_once_gm_is_the_limit(adds):
    assert adds[3].task_us < 1.1 * adds[4].task_us


def test_pipe_times_of_run_1_match_and_overlap(adds):
    assert adds[1].busy_us == pytest.approx(ADD_RUN_1_BUSY_US, rel=TOLERANCE)
    overlap = sum(adds[1].busy_us.values()) - adds[1].task_us
    assert overlap == pytest.approx(sum(ADD_RUN_1_BUSY_US.values()) - ADD_RUNS[1].task_us, rel=TOLERANCE)


@pytest.mark.slow
@pytest.mark.parametrize("number", COPY_RUNS)
def test_copy_runs_match_the_published_task_times(number):
    assert COPY_RUNS[number].estimate().task_us == pytest.approx(COPY_RUNS[number].task_us, rel=TOLERANCE)
