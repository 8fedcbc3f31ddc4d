"""The event-driven scheduler against sums done by hand, and against one that steps through time."""

from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascendsim.analysis.cost.prices import GM_LATENCY, LOAD_BYTES_PER_CYCLE, SHORTEST_COPY, STORE_BYTES_PER_CYCLE
from ascendsim.analysis.cost.schedule import MTE2, MTE3, SCALAR, VECTOR, run_together

RATES = {MTE2: LOAD_BYTES_PER_CYCLE, MTE3: STORE_BYTES_PER_CYCLE}


def only(pipe, *sizes):
    return tuple(tuple((0, 0, 0, 0, 0, size) for size in sizes) if p == pipe else () for p in range(4))


def last_ends(programs, bandwidth):
    return [max(ends[-1] for ends in timeline.ends) for timeline in run_together(programs, bandwidth)]


def test_successive_copies_pay_the_latency_once():
    assert last_ends([only(MTE2, 3200, 3200)], 1000) == [200 + GM_LATENCY]


def test_a_tiny_copy_still_holds_its_pipe():
    assert last_ends([only(MTE2, 32, 32, 32)], 1000) == [3 * SHORTEST_COPY + GM_LATENCY]


def test_a_transfer_speeds_up_when_another_ends():
    # 20 bytes a cycle each for 100 cycles; then the longer one has 3200 left and its pipe's full 32.
    assert last_ends([only(MTE2, 2000), only(MTE2, 5200)], 40) == [100 + GM_LATENCY, 200 + GM_LATENCY]


def test_a_store_takes_the_bandwidth_that_a_load_cannot_use():
    assert last_ends([only(MTE2, 3200), only(MTE3, 4800)], 80) == [100 + GM_LATENCY] * 2


def test_equal_programs_each_take_their_share():
    assert last_ends([only(MTE2, 1000)] * 4, 40) == [100 + GM_LATENCY] * 4


@st.composite
def programs(draw):
    steps = [[], [], [], []]
    for pipe in draw(st.lists(st.sampled_from(range(4)), min_size=1, max_size=6)):
        after = [draw(st.integers(0, len(earlier))) for earlier in steps[1:]]
        size = draw(st.integers(1, 20)) * (128 if pipe in RATES else 5)
        steps[pipe].append((len(steps[SCALAR]), *after, draw(st.integers(0, 30)), size))
    return tuple(map(tuple, steps))


def stepped(cores, bandwidth, tick):
    """The end of every step, found by moving all cores on by one small tick at a time."""
    ends = [[[0.0] for _ in range(4)] for _ in cores]
    free, moving, now = {}, {}, 0.0
    while any(len(ends[c][p]) <= len(cores[c][p]) for c in range(len(cores)) for p in range(4)):
        for c, program in enumerate(cores):
            for p in (SCALAR, MTE2, VECTOR, MTE3):
                if len(ends[c][p]) > len(program[p]) or free.get((c, p), 0) > now:
                    continue
                *after, lead, size = program[p][len(ends[c][p]) - 1]
                waits = [ends[c][q][n] if n < len(ends[c][q]) else inf for q, n in enumerate(after)]
                if max(waits[SCALAR] + lead, *waits) > now:
                    continue
                if p in RATES:
                    moving[c, p], free[c, p] = [size, now], inf
                else:
                    free[c, p] = now + size
                    ends[c][p].append(now + size)
        now += tick
        left = bandwidth
        for sharers, (c, p) in zip(range(len(moving), 0, -1), sorted(moving, key=lambda k: RATES[k[1]]), strict=True):
            rate = min(RATES[p], left / sharers)
            left -= rate
            moving[c, p][0] -= rate * tick
            if moving[c, p][0] <= 0:
                free[c, p] = max(now, moving.pop((c, p))[1] + SHORTEST_COPY)
                ends[c][p].append(free[c, p] + GM_LATENCY)
    return ends


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(programs(), min_size=1, max_size=3), st.booleans(), st.sampled_from([24, 50, 110]))
def test_events_agree_with_stepping_through_time(cores, twin, bandwidth):
    cores = cores + cores[:twin]
    for timeline, expected in zip(run_together(cores, bandwidth), stepped(cores, bandwidth, 0.25), strict=True):
        for pipe in range(4):
            assert timeline.ends[pipe] == pytest.approx(expected[pipe], abs=3)
