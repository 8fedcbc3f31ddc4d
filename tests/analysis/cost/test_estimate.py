"""The directions that lessons rely on, and the figures of a Cost, from real kernels."""

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.device import trace as trace_module
from ascendsim.device.chip import Pipe
from tests.benchmarks import kernels
from tests.benchmarks.calibration import add_kernel


def add(n, tile, cores=1, buffers=2):
    x = np.ones(n, np.float16)
    return kernels.add[cores](x, x.copy(), np.zeros_like(x), n, tile, buffers)


def by_rows(compute, rows=8, width=4096, cores=1, buffers=2):
    x = np.ones(rows * width, np.float16)
    return kernels.by_rows[cores](x, np.zeros_like(x), rows, width, buffers, compute)


def in_ub(body, cores=1, **settings):
    """The cost of `body(a, b, gm)`, with two float32 tensors of 1024 ones."""

    @asc.jit
    def kernel(x):
        pipe = asc.TPipe()
        a, b = kernels.scratch(pipe, 1024), kernels.scratch(pipe, 1024)
        asc.duplicate(a, 1.0, 1024)
        asc.duplicate(b, 1.0, 1024)
        body(a, b, kernels.in_gm(x))

    with asc.simulate(**settings):
        return kernel[cores](np.ones(4096, np.float32)).cost


@asc.jit
def twice(row, spare, total, width: asc.ConstExpr):
    asc.muls(row, row, 2.0, width)
    asc.adds(row, row, 1.0, width)


@asc.jit
def twice_with_round_trip(row, spare, total, width: asc.ConstExpr):
    narrow = spare.reinterpret_cast(asc.half)
    asc.muls(row, row, 2.0, width)
    asc.cast(narrow, row, asc.RoundMode.CAST_RINT, width)
    asc.cast(row, narrow, asc.RoundMode.CAST_NONE, width)
    asc.adds(row, row, 1.0, width)


def test_tiny_tiles_cost_more():
    tiny, middle, large = (add(16384, tile).cost.core_cycles for tile in (64, 512, 4096))
    assert tiny > middle > large
    assert tiny > 10 * large


def test_a_scalar_loop_costs_far_more():
    x = np.ones(1024, np.float16)
    vector, scalar = (add_kernel[1](x, x, np.zeros_like(x), 1, 1024, 1024, 1, flag).cost for flag in (False, True))
    assert scalar.core_cycles > 50 * vector.core_cycles
    assert (scalar.bottleneck, vector.bottleneck) == (Pipe.SCALAR, Pipe.MTE2)


def test_an_unbalanced_core_sets_the_time():
    def cost(*tiles):
        @asc.jit
        def tail(a, b, gm):
            for _ in range(tiles[int(asc.get_block_idx())]):
                asc.abs(a, a, 1024)

        return in_ub(tail, cores=4)

    even, uneven, all_long = cost(20, 20, 20, 20), cost(10, 10, 10, 50), cost(50, 50, 50, 50)
    assert uneven.core_cycles == all_long.core_cycles > 2 * even.core_cycles
    assert uneven.slowest_core == 3
    assert uneven.cycles_by_core[0] < uneven.cycles_by_core[3] == uneven.core_cycles


def test_needless_casts_show():
    lean, wasteful = by_rows(twice).cost, by_rows(twice_with_round_trip).cost
    assert (lean.cast_share, wasteful.cast_share) == pytest.approx((2 / 4, 4 / 6))
    assert wasteful.core_cycles > 1.1 * lean.core_cycles


def test_double_buffering_gains_when_copying_and_computing_are_balanced():
    single, double = (by_rows(twice, rows=32, buffers=buffers).cost for buffers in (1, 2))
    assert 0.7 < single.busy_us[Pipe.VECTOR] / single.busy_us[Pipe.MTE2] < 1.3
    assert single.core_cycles > 1.15 * double.core_cycles


def test_more_cores_help_until_gm_is_the_limit():
    costs = {cores: add(96 * 8192, 8192, cores).cost for cores in (2, 8, 24, 48)}
    assert costs[2].core_cycles > 3.5 * costs[8].core_cycles
    assert costs[24].core_cycles < 1.2 * costs[48].core_cycles
    assert "GM is the limit" in repr(costs[48])
    assert "GM is the limit" not in repr(costs[2])


def test_blocks_beyond_the_cores_run_in_waves():
    one, full, over = (in_ub(lambda *_: None, cores, chip="910B3") for cores in (1, 40, 41))
    assert over.core_cycles == 2 * full.core_cycles == 2 * one.core_cycles
    assert over.busy_us[Pipe.VECTOR] == pytest.approx(2 * one.busy_us[Pipe.VECTOR])


def test_sync_all_makes_cores_wait_for_each_other():
    def cycles(meet):
        @asc.jit
        def take_turns(a, b, gm):
            for turn in range(2):
                for _ in range(100 if turn == asc.get_block_idx() else 0):
                    asc.abs(a, a, 1024)
                if meet and turn == 0:
                    asc.sync_all()

        return in_ub(take_turns, cores=2).core_cycles

    assert 1.9 < cycles(meet=True) / cycles(meet=False) < 2.2


def test_empty_loop_passes_are_charged():
    @asc.jit
    def idle(a, b, gm):
        for _ in range(1000):
            pass

    assert in_ub(idle).core_cycles >= 1000


@pytest.mark.parametrize(
    ("call", "cycles_per_repeat"),
    [
        (lambda a, b, n: asc.abs(a, b, n), 1),
        (lambda a, b, n: asc.data_copy(a, b, n), 1),
        (lambda a, b, n: asc.exp(a, b, n), 2),
        (lambda a, b, n: asc.add(a, a, b, n), 2),  # 4096 bytes apart, so in one bank group
        (lambda a, b, n: asc.add(a, a, b[64:], n), 1),
        (lambda a, b, n: asc.whole_reduce_sum(a, b, 64, n // 64, 1, 1, 8), 7),
        (lambda a, b, n: asc.block_reduce_sum(a, b, n // 64, 64, 1, 1, 8), 1),
        (lambda a, b, n: asc.reduce_max(a, b, a[512:], n), 7),
    ],
)
def test_vector_rates_on_float32_are_the_documented_ones(call, cycles_per_repeat):
    short, long = (in_ub(lambda a, b, gm, n=n: call(a, b, n)).schedule[-1] for n in (64, 9 * 64))
    assert np.diff(long) - np.diff(short) == 8 * cycles_per_repeat


def test_unaligned_copies_cost_more_for_the_same_bytes():
    aligned, shifted = (in_ub(lambda a, b, gm, k=k: asc.data_copy(a, gm[k:], 512), faults="record") for k in (0, 8))
    assert aligned.bytes_read == shifted.bytes_read == 2048
    assert shifted.busy_us[Pipe.MTE2] > aligned.busy_us[Pipe.MTE2]


def test_scalar_reads_of_gm_wait_for_each_new_cache_line():
    near, far = (in_ub(lambda a, b, gm, k=k: [gm.get_value(k * i) for i in range(16)]) for k in (1, 16))
    assert far.core_cycles > 5 * near.core_cycles


def test_bytes_ub_and_lanes_are_counted():
    cost = add(32 * 12, 32, cores=3).cost
    assert (cost.bytes_read, cost.bytes_written, cost.bytes_moved) == (1536, 768, 2304)
    assert cost.peak_ub_bytes == 3 * 2 * 64
    assert cost.lane_use == 32 / 128
    assert cost.time_us == pytest.approx(cost.launch_us + cost.core_cycles / 1850)


def test_the_schedule_respects_every_wait_and_keeps_pipes_in_order():
    run = by_rows(kernels.softmax_row, rows=7, width=512, cores=3)
    ends = {}
    for instruction in run.trace.instructions:
        start, end = run.cost.schedule[instruction.index]
        waits = [*enumerate(instruction.after), (instruction.pipe, instruction.number - 1)]
        assert all(ends[instruction.core, pipe, count] <= start for pipe, count in waits if count)
        assert start < end
        ends[instruction.core, instruction.pipe, instruction.number] = end
    assert round(max(ends.values())) == run.cost.core_cycles


def test_the_estimate_is_the_same_past_the_cap_on_detail():
    tiles = trace_module.DETAIL_BYTES // (6 * 16384) + 8
    few, half, many = (add(count * 16384, 16384) for count in (8, (8 + tiles) // 2, 2 * ((8 + tiles) // 2) - 8))
    assert many.trace.partial
    assert many.cost.core_cycles - half.cost.core_cycles == half.cost.core_cycles - few.cost.core_cycles


def test_the_report_calls_every_time_an_estimate():
    first, heading, *rest = repr(add(1024, 256).cost).splitlines()
    assert first.startswith("Estimated time") and heading.startswith("Estimated busy time")
    assert ["µs" in line for line in rest] == [True] * 4 + [False] * 3
    assert [line.split()[0] for line in rest if "bottleneck" in line] == ["MTE2"]


def test_a_launch_that_does_nothing_costs_its_overhead():
    @asc.jit
    def nothing():
        pass

    cost = nothing[2]().cost
    assert (cost.core_cycles, cost.time_us) == (0, cost.launch_us)
    assert "not used" in repr(cost)


def test_a_stopped_launch_says_that_its_estimate_is_cut_short():
    with pytest.raises(asc.KernelError) as stopped:
        add(1000, 256, cores=2)
    assert "covers only what ran" in repr(stopped.value.run.cost)
