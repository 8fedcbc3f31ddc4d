"""Junk, padding, inf and NaN raise an alarm when harm gets out, and only then."""

import numpy as np
import pytest

import ascendsim as asc
from tests.kernels import NONE, RINT, alarms, blamed_line, copy_in, gm, launch, load, on_tiles, store

H, F = asc.half, asc.float32
BIG = np.float16([300] + [1] * 127)


def scratch(dtype, count=128):
    return asc.LocalTensorAuto(dtype, count)


def squared(x):
    asc.mul(x, x, x, 128)  # blamed
    return x


def discard_by_select(dst, x):
    bits = scratch(asc.uint8)
    asc.compare_scalar(bits, squared(x), 100.0, asc.CMPMODE.LT, 128)
    asc.select(dst, bits, x, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 128)


def discard_by_exp(dst, x):
    asc.muls(x, squared(x), -1.0, 128)
    asc.exp(dst, x, 128)


def discard_by_reduce_min(dst, x):
    asc.reduce_min(x, squared(x), x, 128)
    asc.duplicate(dst, x.get_value(0), 128)


@pytest.mark.parametrize(
    "compute",
    [
        discard_by_select,
        discard_by_exp,
        discard_by_reduce_min,
        lambda dst, x: asc.mins(dst, squared(x), 100.0, 128),
        lambda dst, x: (squared(x), asc.duplicate(dst, 1.0, 128)),
    ],
)
def test_an_overflow_that_is_dealt_with_is_a_note(compute):
    got, run = on_tiles(compute, BIG)
    assert np.isfinite(got).all()
    assert [(each.code, each.severity, each.line) for each in run.findings] == [
        ("overflow", "note", blamed_line(squared))
    ]


@pytest.mark.parametrize("overflow", ["inf", "saturate"])
@pytest.mark.parametrize(
    "compute",
    [
        lambda dst, x: asc.reciprocal(dst, squared(x), 128),
        lambda dst, x: asc.maxs(dst, squared(x), 100.0, 128),
        lambda dst, x: (squared(x).get_value(0), asc.duplicate(dst, 1.0, 128)),
    ],
)
def test_an_overflow_that_gets_out_is_a_warning_at_its_own_line(compute, overflow):
    _, run = on_tiles(compute, BIG, overflow=overflow)
    assert [(each.code, each.line, each.lane) for each in run.warnings] == [("overflow", blamed_line(squared), 0)]


def test_a_pole_is_not_blamed_on_the_types_range():
    (finding,) = on_tiles(lambda dst, x: asc.ln(dst, x, 1), np.float16([0]))[1].warnings
    assert "ln(0) gives -inf in half, since the exact result is infinite" in finding.message


def test_the_lane_named_is_one_that_got_out():
    def kernel(z, x):
        store(z, squared(load(x, 128))[16:], 16)

    x = BIG.copy()
    x[20] = 500
    (finding,) = launch(kernel, np.zeros(16, np.float16), x).findings
    assert finding.lane == 20
    assert "500 * 500" in finding.message


def test_the_first_cause_comes_before_the_nan_and_the_chain_leads_back_to_it():
    def compute(dst, x):
        asc.reduce_sum(dst, squared(x), dst, 128)
        asc.duplicate(dst, dst.get_value(0), 128)
        asc.div(dst, x, dst, 128)

    got, run = on_tiles(compute, BIG)
    assert alarms(run) == ["overflow", "invalid"]
    assert [link.op for link in run.explain(got, 0).links] == ["mul", "div", "data_copy_pad"]
    chain = run.explain("z", 5)
    assert [link.op for link in chain.links] == ["mul", "reduce_sum", "get_value", "duplicate", "div", "data_copy_pad"]
    assert (chain.links[0].line, chain.links[0].lane) == (blamed_line(squared), 0)


def test_an_inf_from_the_input_is_no_finding_but_can_be_traced():
    _, run = on_tiles(lambda dst, x: asc.adds(dst, x, 1.0, 2), np.float16([1, np.inf]))
    assert run.findings == []
    assert "inf in the input" in str(run.explain("z", 1))
    assert "no inf, NaN or junk" in str(run.explain("z", 0))


def test_junk_is_the_same_every_time_and_is_traced_to_the_first_read():
    def compute(dst, x):
        asc.add(dst, dst, x, 128)  # blamed

    (first, run), (second, _) = on_tiles(compute, BIG), on_tiles(compute, BIG)
    assert first.tobytes() == second.tobytes() != BIG.tobytes()
    assert [(each.code, each.line) for each in run.findings] == [("uninitialised", blamed_line(compute))]
    assert run.explain("z", 3).links[0].line == blamed_line(compute)


def test_junk_that_loses_a_max_still_counts():
    assert alarms(on_tiles(lambda dst, x: asc.mins(dst, dst, -65504.0, 128), BIG)[1]) == ["uninitialised"]


@pytest.mark.parametrize(("selected", "codes"), [(70, []), (71, ["uninitialised"])])
def test_compare_results_are_followed_bit_by_bit(selected, codes):
    def compute(dst, x):
        room, above, below = scratch(F), scratch(asc.uint8), scratch(asc.uint8)
        asc.adds(room, x, 0.0, 70)
        asc.compare_scalar(above, room, 10.0, asc.CMPMODE.GE, 128)
        asc.compare_scalar(below, room, 68.0, asc.CMPMODE.LT, 128)
        words = above.reinterpret_cast(asc.uint16)
        asc.bitwise_and(words, words, below.reinterpret_cast(asc.uint16), 8)
        asc.duplicate(dst, 1.0, selected)
        asc.select(dst, above, dst, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, selected)

    got, run = on_tiles(compute, np.arange(70, dtype=np.float32), count=selected)
    assert got[:70].tolist() == [0] * 10 + [1] * 58 + [0] * 2
    assert alarms(run) == codes


def test_a_padded_softmax_whose_subtraction_overflows_is_sound():
    def kernel(z, x):
        tile, result = scratch(H, 16), scratch(H, 16)
        asc.data_copy_pad(tile, gm(x), asc.DataCopyExtParams(1, 22), asc.DataCopyPadExtParams(H, True, 0, 5, -65504.0))
        asc.reduce_max(result, tile, result, 16)
        asc.duplicate(result, result.get_value(0), 16)
        asc.sub(tile, tile, result, 16)
        asc.exp(tile, tile, 16)
        asc.reduce_sum(result, tile, result, 16)
        asc.duplicate(result, result.get_value(0), 16)
        asc.div(tile, tile, result, 16)
        store(z, tile, 11)

    z, x = np.zeros(11, np.float16), np.linspace(100, 103, 11).astype(np.float16)
    run = launch(kernel, z, x)
    assert (alarms(run), run.codes) == ([], {"overflow"})
    assert z == pytest.approx(np.exp(x - 103.0) / np.exp(x - 103.0).sum(), rel=3e-3)


@pytest.mark.parametrize(("pad", "codes"), [(0.0, []), (1.0, ["padding-used"])])
def test_padding_added_into_a_running_total(pad, codes):
    def kernel(z, x):
        acc, tail = load(x, 8), scratch(F, 8)
        asc.data_copy_pad(tail, gm(x + 8), asc.DataCopyExtParams(1, 12), asc.DataCopyPadExtParams(F, True, 0, 5, pad))
        asc.add(acc, acc, tail, 8)
        asc.reduce_sum(tail, acc, tail, 8)
        store(z, tail, 1)

    assert alarms(launch(kernel, np.zeros(1, np.float32), np.arange(1, 12, dtype=np.float32))) == codes


@pytest.mark.parametrize(("op", "codes"), [("reduce_max", []), ("reduce_min", []), ("reduce_sum", ["padding-used"])])
def test_filler_repeats_the_first_element_which_only_a_sum_minds(op, codes):
    _, run = on_tiles(lambda dst, x: getattr(asc, op)(dst, x, dst, 8), np.float32([-1, -5, -3]), count=1)
    assert alarms(run) == codes


@pytest.mark.parametrize(("stored", "codes"), [(3, []), (4, ["uninitialised"])])
def test_reductions_over_spare_rows(stored, codes):
    def kernel(z, x):
        sums = scratch(F, 8)
        asc.whole_reduce_sum(sums, load(x, 3 * 64, room=8 * 64), 64, 8, 1, 1, 8)
        store(z, sums, stored)

    z = np.zeros(stored, np.float32)
    assert alarms(launch(kernel, z, np.ones(192, np.float32))) == codes
    assert z[:3].tolist() == [64] * 3


@pytest.mark.parametrize(("dtype", "index_type"), [(H, asc.uint16), (F, asc.int32)])
def test_reading_the_index_of_a_max(dtype, index_type):
    def kernel(z, x):
        result = scratch(dtype)
        asc.reduce_max(result, load(x, 300), scratch(dtype), 300, True)
        gm(z).set_value(0, result.reinterpret_cast(index_type).get_value(1).cast(asc.int32))

    z, x = np.zeros(1, np.int32), np.zeros(300, dtype)
    x[[217, 290]] = 5
    assert launch(kernel, z, x).findings == []
    assert z[0] == 217


def test_an_index_used_as_a_float_is_a_reinterpretation():
    def compute(dst, x):
        asc.whole_reduce_max(dst, x, 128, 1, 1, 1, 8)
        asc.adds(dst, dst, 1.0, 2)

    assert [each.lane for each in on_tiles(compute, BIG[::-1].copy(), count=2)[1].warnings] == [1]


@pytest.mark.parametrize(
    ("use", "codes"),
    [
        (lambda dst, index: dst.set_value(0, index), []),
        (lambda dst, index: asc.duplicate(dst, index, 1), []),
        (lambda dst, index: dst.set_value(0, index + 1.0), ["reinterpret"]),
        (lambda dst, index: dst.get_value(index.cast(asc.int32)), ["reinterpret"]),
        (lambda dst, index: asc.adds(dst, dst, index, 1), ["reinterpret"]),
    ],
)
def test_an_index_read_as_a_float_scalar_may_be_moved_but_not_used(use, codes):
    def compute(dst, x):
        asc.reduce_max(dst, x, scratch(F), 64, True)
        use(dst, dst.get_value(1))  # blamed

    _, run = on_tiles(compute, np.arange(64, dtype=np.float32), count=1)
    assert [(each.code, each.line) for each in run.warnings] == [(code, blamed_line(compute)) for code in codes]


@pytest.mark.parametrize("integers_first", [True, False])
@pytest.mark.parametrize("first_is_chosen", [True, False])
def test_select_takes_the_format_of_the_chosen_side(integers_first, first_is_chosen):
    def compute(dst, x, integers):
        bits, sides = scratch(asc.uint8), [integers.reinterpret_cast(F), x]
        asc.compare_scalar(bits, x, float(first_is_chosen), asc.CMPMODE.EQ, 64)
        asc.select(dst, bits, *sides[:: 1 if integers_first else -1], asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 64)
        asc.adds(dst, dst, 1.0, 64)

    _, run = on_tiles(compute, np.ones(64, np.float32), np.ones(64, np.int32))
    assert alarms(run) == ["reinterpret"] * (integers_first == first_is_chosen)


def test_a_float_may_be_built_from_bits():
    def power_of_two(dst, exponents):
        asc.adds(exponents, exponents, 127, 8)
        asc.shift_left(exponents, exponents, 23, 8)
        asc.muls(dst, exponents.reinterpret_cast(F), 3.0, 8)

    got, run = on_tiles(power_of_two, np.arange(8, dtype=np.int32), out=np.float32)
    assert (got.tolist(), run.findings) == ([3 * 2**k for k in range(8)], [])


def padded_tile(x, start, count, value):
    tile, params = scratch(F, 64), asc.DataCopyExtParams(1, count * 4, 0, 0)
    asc.data_copy_pad(tile, gm(x)[start:], params, asc.DataCopyPadExtParams(F, True, 0, (64 - count) % 8, value))
    return tile


@pytest.mark.parametrize(("padding", "codes"), [(0.0, []), (1.0, ["padding-used"])])
def test_kahans_sum_may_end_in_zero_padding(padding, codes):
    def kernel(z, x):
        total, error, new = scratch(F), scratch(F), scratch(F)
        asc.duplicate(total, 0.0, 8)
        asc.duplicate(error, 0.0, 8)
        for start in range(0, 17, 8):
            tile = padded_tile(x, start, min(8, 17 - start), padding)
            asc.sub(tile, tile, error, 8)
            asc.add(new, total, tile, 8)
            asc.sub(error, new, total, 8)
            asc.sub(error, error, tile, 8)
            total, new = new, total
        asc.reduce_sum(error, error, new, 8)
        asc.reduce_sum(total, total, new, 8)
        asc.sub(total, total, error, 1)
        store(z, total, 1)

    z, x = np.zeros(1, np.float32), np.float32([1] * 8 + [0.1] * 9)
    assert alarms(launch(kernel, z, x)) == codes
    assert z[0] == pytest.approx(8.9 + 7 * padding)


@pytest.mark.parametrize(
    ("shift", "codes"),
    [
        (lambda tile, threes: asc.add(tile, tile, threes, 8) or tile, ["padding-used"]),
        (lambda tile, threes: asc.sub(tile, threes, tile, 8) or tile, ["padding-used"]),
        (lambda tile, threes: asc.sub(tile, tile, threes, 8) or tile, ["padding-used"]),
        (lambda tile, threes: asc.add(threes, threes, tile, 8) or threes, []),
    ],
)
def test_zero_padding_is_followed_past_a_broadcast_but_not_into_a_total(shift, codes):
    def kernel(z, x):
        threes = scratch(F)
        asc.duplicate(threes, 3.0, 8)
        asc.reduce_sum(threes, shift(padded_tile(x, 0, 5, 0.0), threes), scratch(F), 8)
        store(z, threes, 1)

    assert alarms(launch(kernel, np.zeros(1, np.float32), np.ones(5, np.float32))) == codes


@pytest.mark.parametrize(("padding", "largest", "codes"), [(-np.inf, 63, []), (99.0, 99, ["padding-used"])])
def test_a_running_max_by_select_may_end_in_padding_that_loses(padding, largest, codes):
    def kernel(z, x):
        best, tail, bits = load(x, 64), padded_tile(x, 0, 57, padding), scratch(asc.uint8)
        asc.compare(bits, tail, best, asc.CMPMODE.GT, 64)
        asc.select(best, bits, tail, best, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 64)
        asc.reduce_max(best, best, tail, 64)
        store(z, best, 1)

    z = np.zeros(1, np.float32)
    assert (alarms(launch(kernel, z, np.arange(64, dtype=np.float32))), z[0]) == (codes, largest)


def test_clearing_the_sign_bit_through_an_integer_view_is_sound():
    def compute(dst, x):
        keep, bits = scratch(asc.int16), x.reinterpret_cast(asc.int16)
        asc.duplicate(keep, 0x7FFF, 128)
        asc.bitwise_and(bits, keep, bits, 128)
        asc.adds(dst, x, 1.0, 128)

    got, run = on_tiles(compute, -BIG)
    assert (got.tolist(), run.findings) == ((BIG + 1).tolist(), [])


@pytest.mark.parametrize(("overflow", "value", "code"), [("inf", -2, "int-wrap"), ("saturate", 32767, "overflow")])
def test_integers_wrap_or_clamp(overflow, value, code):
    got, run = on_tiles(lambda dst, x: asc.add(dst, x, x, 1), np.int16([32767]), overflow=overflow)
    assert (got[0], alarms(run)) == (value, [code])


@pytest.mark.parametrize(
    ("value", "dtype", "mode", "result", "found"),
    [
        (np.float16(300), asc.int8, NONE, 127, ("overflow", "note")),
        (np.float32(1e-9), H, RINT, 0, ("underflow", "note")),
        (np.float32(65520), H, RINT, np.inf, ("overflow", "warning")),
        (np.float32(7e4), H, asc.RoundMode.CAST_TRUNC, 65504, ("overflow", "warning")),
        (np.float32(65519), H, RINT, 65504, None),
    ],
)
def test_casts_out_of_range(value, dtype, mode, result, found):
    got, run = on_tiles(lambda dst, x: asc.cast(dst, x, mode, 1), np.array([value]), out=dtype)
    assert got[0] == result
    assert [(each.code, each.severity) for each in run.findings] == ([found] if found else [])


def test_a_tensor_made_in_a_loop_reuses_its_bytes_and_holds_a_stale_tile():
    def kernel(z, x):
        for i in range(2):
            tile = scratch(F, 16)
            copy_in(tile, gm(x), 8 if i else 16)
            store(z + i * 16, tile, 16)

    z, x = np.zeros(32, np.float32), np.arange(16, dtype=np.float32)
    run = launch(kernel, z, x)
    assert (alarms(run), len(run.trace.buffers), run.errors[0].passes) == (["uninitialised"], 1, (2,))
    assert (z[16:] == x).all()


def test_repeats_of_a_finding_are_merged():
    def kernel(z, x):
        for i in range(3):
            store(z + (asc.get_block_idx() * 3 + i) * 128, squared(load(x, 128)), 128)

    run = launch(kernel, np.zeros(7 * 128, np.float16), BIG, cores=2)
    assert [(each.code, each.count) for each in run.findings] == [("overflow", 6), ("unwritten", 1)]
    assert "128 of the 896" in run.notes[0].message
