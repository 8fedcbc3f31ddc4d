import numpy as np

import ascendsim as asc
from tests.benchmarks import kernels
from tests.benchmarks.calibration import add_kernel

WIDEN, NARROW = asc.RoundMode.CAST_NONE, asc.RoundMode.CAST_RINT


def lifeline(compute, rows=6, cores=2):
    x = np.ones(rows * 128, np.float16)
    return kernels.by_rows[cores](x, np.zeros_like(x), rows, 128, 2, compute).lifeline


def titles(lifeline):
    return [chain.title for chain in lifeline.chains]


def test_passes_and_cores_merge_into_one_chain_for_each_input():
    x = np.ones(4096, np.float16)
    run = kernels.add[4](x, x.copy(), np.zeros_like(x), x.size, 128, 2)
    assert titles(run.lifeline) == ["x to z: half", "y to z: half"]


def test_widening_to_compute_is_no_round_trip():
    result = lifeline(kernels.softmax_row)
    (stored,) = result.chains
    assert stored.dtypes == (asc.half, asc.float32, asc.half)
    assert [link.site.text.split("(")[0] for link in stored.links] == [
        "asc.data_copy",
        "asc.cast",
        "asc.cast",
        "asc.data_copy",
    ]
    assert stored.links[1].work == ("reduce_max", "adds", "exp", "reduce_sum", "muls")
    assert not result.round_trips


def test_a_round_trip_is_marked_at_the_line_that_widens_again():
    @asc.jit
    def detour(row, spare, total, width):
        asc.cast(spare.reinterpret_cast(asc.bfloat16), row, NARROW, width)
        asc.cast(row, spare.reinterpret_cast(asc.bfloat16), WIDEN, width)

    result = lifeline(detour)
    assert titles(result) == ["x to z: half -> float32 -> bfloat16 -> float32 -> half"]
    (link,) = result.round_trips
    assert "WIDEN" in link.site.text
    (marked,) = [line for line in repr(result).splitlines() if "round trip" in line]
    assert f"line {link.site.line} of detour" in marked


def test_a_round_trip_in_a_loop_does_not_grow_with_the_passes():
    def chains(passes):
        @asc.jit
        def detours(row, spare, total, width):
            for _ in range(passes):
                asc.cast(spare.reinterpret_cast(asc.half), row, NARROW, width)
                asc.cast(row, spare.reinterpret_cast(asc.half), WIDEN, width)

        result = lifeline(detours)
        assert len(result.round_trips) == 1
        return titles(result)

    assert chains(3) == chains(40)


def test_halves_of_one_buffer_keep_their_own_histories():
    @asc.jit
    def detour_then_overwrite(row, spare, total, width):
        asc.cast(total.reinterpret_cast(asc.half), row, NARROW, 64)
        asc.cast(spare, total.reinterpret_cast(asc.half), WIDEN, 64)
        asc.data_copy(spare[64:], row, 64)
        asc.data_copy(row, spare[64:], 64)

    assert titles(lifeline(detour_then_overwrite)) == ["x to z: half -> float32 -> half"]


def test_masks_and_constants_add_no_chains():
    @asc.jit
    def clip(row, spare, total, width):
        bits = total.reinterpret_cast(asc.uint8)
        asc.duplicate(spare, 0.0, width)
        asc.compare(bits, row, spare, asc.CMPMODE.GT, width)
        asc.select(row, bits, row, spare, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, width)

    assert titles(lifeline(clip)) == ["x to z: half -> float32 -> half"]


def test_an_output_that_no_load_feeds_starts_where_it_was_made():
    @asc.jit
    def fill(row, spare, total, width):
        asc.duplicate(row, 2.0, width)

    assert titles(lifeline(fill)) == ["duplicate to z: float32 -> half"]


def test_reinterpreting_is_shown_but_is_no_round_trip():
    @asc.jit
    def as_integers(row, spare, total, width):
        bits = row.reinterpret_cast(asc.int16)
        asc.adds(bits, bits, 0, 2 * width)

    result = lifeline(as_integers)
    assert titles(result) == ["x to z: half -> float32 -> int16 -> float32 -> half"]
    assert [link.op for link in result.chains[0].links[2:4]] == ["reinterpret_cast"] * 2
    assert not result.round_trips


def test_a_kernel_that_stores_nothing_says_so():
    assert "no lifeline" in repr(lifeline(kernels.softmax_row, rows=0))


def test_a_scalar_loop_breaks_the_chain_at_get_value():
    x = np.ones(16, np.float16)
    run = add_kernel[1](x, x.copy(), np.zeros_like(x), 1, 16, 16, 1, True)
    assert titles(run.lifeline) == ["x to get_value: half", "y to get_value: half", "set_value to z: half"]
