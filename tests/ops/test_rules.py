"""Running totals, the manual's special rules, pyasc's quirks, and whether the advice in a finding works."""

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.ops.casts import MODES
from ascendsim.ops.table import FUNCTIONS, TABLE
from tests.kernels import NONE, RINT, alarms, copy_out, gm, launch, load, on_tiles, store

F, H = asc.float32, asc.half
UNARY, BINARY = asc.UnaryRepeatParams(), asc.BinaryRepeatParams()

ADD_ONE = {
    "add": lambda total, one: asc.add(total, one, total, 16),
    "sub": lambda total, one: asc.sub(total, total, one[16:], 16),
    "adds": lambda total, one: asc.adds(total, total, 1.0, 16),
    "axpy": lambda total, one: asc.axpy(total, one, 1.0, 16),
    "mul_add_dst": lambda total, one: asc.mul_add_dst(total, one, one, 16),
    "fused_mul_add": lambda total, one: asc.fused_mul_add(total, one, one, 16),
    "add_relu": lambda total, one: asc.add_relu(total, total, one, 16),
    "sub_relu": lambda total, one: asc.sub_relu(total, total, one[16:], 16),
}


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.accumulates and not op.namespace])
@pytest.mark.parametrize(("dtype", "total", "codes"), [(H, 2048, ["absorbed"]), (F, 2100, [])])
def test_a_total_that_stalls_is_noted_and_float32_cures_it(name, dtype, total, codes):
    def compute(dst, ones):
        asc.duplicate(dst, 2000.0, 16)
        for _ in range(100):
            ADD_ONE[name](dst, ones)

    got, run = on_tiles(compute, np.repeat([1, -1], 16).astype(dtype), count=16)
    assert (got[0], [note.code for note in run.findings]) == (total, codes)
    assert all("2048 + 1 is still 2048" in note.detail for note in run.findings)


def test_a_small_constant_added_to_fresh_values_is_no_total():
    def compute(dst, x):
        for _ in range(200):
            asc.add(dst, x, x, 16)
            asc.adds(dst, dst, 4e-4, 16)

    assert on_tiles(compute, np.ones(16, H))[1].findings == []


@pytest.mark.parametrize(
    ("count", "repeats", "strides"), [(16, 4, (1, 1, 2, 0)), (144, 1, (1, 2, 8, 8)), (72, 2, (1, 1, 9, 1))]
)
@pytest.mark.parametrize("is_set_mask", [True, False])
def test_in_counter_mode_copy_takes_a_count_for_each_repeat(count, repeats, strides, is_set_mask):
    def compute(dst, x):
        asc.set_mask_count()
        asc.set_vector_mask(count, dtype=F, mode=asc.MaskMode.COUNTER)
        asc.copy(dst, x, count if is_set_mask else 0, repeats, asc.CopyRepeatParams(*strides), is_set_mask)

    got, run = on_tiles(compute, np.arange(512, dtype=F), count=count * repeats)
    want = [(r * strides[3] + i // 8 * strides[1]) * 8 + i % 8 for r in range(repeats) for i in range(count)]
    assert (got.tolist(), run.findings) == (want, [])


@pytest.mark.parametrize("call", [asc.add_relu, asc.sub_relu])
@pytest.mark.parametrize(("dtype", "codes"), [(F, []), (H, []), (asc.int16, ["overlap"])])
def test_add_relu_and_sub_relu_may_chain(call, dtype, codes):
    width, want = 256 // dtype.itemsize, 0
    x = np.random.default_rng(0).integers(-9, 10, (4, width))
    for row in x:
        want = np.maximum(row + want if call is asc.add_relu else row - want, 0)

    def compute(dst, src):
        asc.duplicate(dst, 0, width)
        call(dst, src, dst, width, 4, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0))

    got, run = on_tiles(compute, x.ravel().astype(dtype), count=width)
    assert (got.tolist(), alarms(run)) == (want.tolist(), codes)


@pytest.mark.parametrize(("call", "peak"), [(asc.reduce_max, 1), (asc.reduce_min, -1)])
@pytest.mark.parametrize(("index", "codes"), [(65535, []), (65536, ["field-range"])])
def test_the_index_of_a_half_ends_at_65535(call, peak, index, codes):
    x = np.zeros(66000, H)
    x[index] = peak
    got, run = on_tiles(lambda dst, src: call(dst, src, asc.LocalTensorAuto(H, 2048), 66000, True), x, count=2)
    assert alarms(run) == codes
    assert codes or got.view(np.uint16)[1] == index


def test_a_32_bit_mask_with_both_words_is_a_note():
    got, run = on_tiles(lambda dst, x: asc.abs(dst, x, [2**64 - 1, 2**64 - 1], 1, UNARY), -np.ones(64, F))
    assert got.tolist() == [1] * 64
    assert [(each.code, each.severity) for each in run.findings] == [("field-range", "note")]


def test_shift_right_can_round():
    x = np.array([17, 15, -17, -16, 32767, 0, 48, -1] * 2, np.int16)
    got, _ = on_tiles(lambda dst, src: asc.shift_right(dst, src, 5, 16, 1, UNARY, round_en=True), x)
    assert got.tolist() == np.floor(x / 32 + 0.5).tolist()


def _flagged(op):
    return [form for form in op.forms if any(each.name == "is_set_mask" and each.cpp != "lacks" for each in form)]


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if "reduce" in name and _flagged(op)])
def test_the_device_obeys_is_set_mask_and_python_does_as_pyasc(name):
    op, (form,) = TABLE[name], _flagged(TABLE[name])

    def first_result(call):
        def compute(dst, src):
            given = dict.fromkeys(["repeat", "repeat_time", "dst_rep_stride", "src_blk_stride", "count"], 1)
            given |= {"dst": dst, "src": src, "mask": 0, "src_rep_stride": 8, "is_set_mask": False}
            given |= {"shared_tmp_buffer": asc.LocalTensorAuto(F, 64)}
            asc.duplicate(dst, -1.0, 64)
            asc.set_vector_mask(0, 2, dtype=F)
            call(**{each.name: given.get(each.name, each.default) for each in form})

        return on_tiles(compute, np.arange(64, dtype=F) + 10)[0][0]

    assert first_result(op.call) == 11
    assert first_result(FUNCTIONS[name]) == (-1 if name == "whole_reduce_sum" else 11)


# Advice. Each case has a fault, the words that its finding must hold, and the kernel after following them.

X = np.arange(64) + 0.25


def by_way_of(*types):
    def compute(dst, tile):
        for dtype in (*types, dst.dtype):
            step, modes = dst if dtype is dst.dtype else asc.LocalTensorAuto(dtype, 64), MODES[tile.dtype][dtype]
            asc.cast(step, tile, RINT if RINT in modes else NONE, 64)
            tile = step

    return compute


def scaled_by_one(dst, x):
    asc.set_deq_scale(1.0)
    asc.cast(dst, x, RINT, 64)


def in_type(dtype):
    def compute(dst, x):
        wide = asc.LocalTensorAuto(dtype, 64)
        asc.cast(wide, x, NONE, 64)
        asc.abs(wide, wide, 64)
        asc.cast(dst, wide, RINT, 64)

    return compute


def divided(root):
    def compute(dst, x):
        asc.duplicate(dst, 1.0, 64)
        if root:
            asc.sqrt(x, x, 64)
        asc.div(dst, dst, x, 64)

    return compute


def counter_left_on(then):
    def compute(dst, x):
        asc.set_mask_count()
        then()
        asc.abs(dst, x, [2**64 - 1, 0], 1, UNARY)

    return compute


def in_pieces(*repeats):
    def compute(dst, x):
        for each in repeats:
            asc.abs(dst, x, 64, each, asc.UnaryRepeatParams(1, 1, 0, 0))

    return compute


def shifted(in_place):
    def compute(dst, x):
        asc.duplicate(dst, 0.0, 64)
        asc.abs(x[8:] if in_place else dst[8:], x, 56)

    return compute


def copied(count):
    return lambda dst, x: asc.data_copy(dst, x, count)


def cast_by(mode):
    return lambda dst, x: asc.cast(dst, x, mode, 64)


def absolute(dst, x):
    asc.abs(dst, x, 64)


B, I8, I32, WHOLE = asc.bfloat16, asc.int8, asc.int32, X // 1
ADVICE = [
    (F, F, cast_by(NONE), "Every other mode rounds to a whole number. To keep the values, leave", copied(64), X),
    (H, H, cast_by(NONE), "leave the cast out", copied(64), X),
    (F, B, cast_by(NONE), "CAST_RINT gives the nearest", cast_by(RINT), X),
    (H, F, cast_by(RINT), "Use CAST_NONE", cast_by(NONE), X),
    (B, H, cast_by(RINT), "Go by way of float32.", by_way_of(F), X),
    (I8, B, cast_by(RINT), "Go by way of half and then float32.", by_way_of(H, F), WHOLE),
    (I32, H, cast_by(RINT), "set_deq_scale with 1.0", scaled_by_one, WHOLE),
    (I32, H, cast_by(RINT), "by way of float32", by_way_of(F), WHOLE),
    (B, B, absolute, "Cast to float32, compute there", in_type(F), X),
    (I8, I8, absolute, "Cast to half", in_type(H), WHOLE),
    (I32, I32, absolute, "Cast to float32", in_type(F), WHOLE),
    (F, F, lambda dst, x: asc.rsqrt(dst, x, 64), "Use sqrt and div", divided(root=True), X**-0.5),
    (F, F, lambda dst, x: asc.reciprocal(dst, x, 64), "Use div", divided(root=False), 1 / X),
    (F, F, copied(61), "round the count up to 64", copied(64), X),
    (F, F, counter_left_on(lambda: None), "set_mask_norm", counter_left_on(asc.set_mask_norm), X),
    (F, F, in_pieces(256), "Split the work", in_pieces(255, 1), X),
    (F, F, shifted(in_place=True), "a buffer of its own", shifted(in_place=False), np.r_[[0] * 8, X[:56]]),
]


@pytest.mark.parametrize(("old", "new", "faulty", "words", "cured", "want"), ADVICE, ids=[each[3] for each in ADVICE])
def test_advice_cures_and_does_no_harm(old, new, faulty, words, cured, want):
    assert words in on_tiles(faulty, X.astype(old), out=new)[1].findings[0].detail
    got, run = on_tiles(cured, X.astype(old), out=new)
    assert run.findings == []
    np.testing.assert_allclose(np.float64(got), want, rtol=2e-7)


@pytest.mark.parametrize(
    ("old", "new"), [(old, new) for old in MODES for new in MODES if new not in MODES[old]], ids=str
)
def test_every_route_between_types_keeps_what_both_ends_hold(old, new):
    if old is new:
        return
    ends = [min(int(each.max), 2**20) for each in (old, new)]
    x = np.resize(np.array([1, 100, min(ends) // 2, min(ends) * 99 // 100]).astype(old), 64)
    route = on_tiles(cast_by(RINT), x, out=new)[1].errors[0].detail.partition("Go by way of ")[2]
    steps = [getattr(asc, word) for word in route.replace(",", "").rstrip(".").split() if word not in ("and", "then")]
    got, run = on_tiles(by_way_of(*steps), x, out=new)
    assert steps
    assert run.ok
    assert np.float64(got).tolist() == np.float64(np.clip(np.float64(x), None, new.max).astype(new)).tolist()


def test_the_advice_on_a_short_copy_to_gm():
    def kernel(x, z, copy: asc.ConstExpr):
        copy(gm(z), load(x, 61), 61)

    z = np.zeros(61, F)
    assert "data_copy_pad moves any length" in launch(kernel, np.ones(61, F), z, asc.data_copy).errors[0].detail
    assert launch(kernel, np.ones(61, F), z, copy_out).findings == []
    assert z.all()


@pytest.mark.parametrize(
    ("then", "codes", "want"),
    [(lambda: None, ["mask-state"], 3), (asc.set_atomic_none, [], 1), (lambda: asc.set_atomic_add(F), [], 3)],
)
def test_the_advice_on_an_atomic_mode_of_another_type(then, codes, want):
    def kernel(x, z):
        asc.set_atomic_add(H)
        then()
        store(z, load(x, 8), 8)
        asc.set_atomic_none()

    z = np.full(8, 2, F)
    assert (alarms(launch(kernel, np.ones(8, F), z)), z[0]) == (codes, want)


@pytest.mark.parametrize(("count", "words"), [(1, "1 element of half is 2 bytes"), (3, "3 elements of half are 6")])
def test_a_truncated_copy_says_how_much_was_asked_for(count, words):
    run = launch(lambda x: asc.data_copy(asc.LocalTensorAuto(H, 16), gm(x), count), np.ones(16, H))
    assert run.errors[0].detail.startswith(words)


@pytest.mark.parametrize(("count", "codes"), [(100, ["length-truncated", "uninitialised"]), (128, [])])
def test_the_advice_on_a_short_comparison(count, codes):
    def compute(dst, x):
        asc.compare_scalar(dst, x, 0.0, asc.CMPMODE.GT, count)

    got, run = on_tiles(compute, np.ones(128, F), out=np.uint8, count=16)
    assert alarms(run) == codes
    assert "Size the buffers for 128" in run.errors[0].detail if codes else (got == 255).all()


@pytest.mark.parametrize(("count", "fill", "codes"), [(8, 5.0, ["padding-used"]), (5, 5.0, []), (8, 0.0, [])])
def test_the_advice_on_padding_in_a_sum(count, fill, codes):
    def kernel(x, z):
        tile, work = asc.LocalTensorAuto(F, 8), asc.LocalTensorAuto(F, 8)
        asc.data_copy_pad(tile, gm(x), asc.DataCopyExtParams(1, 20), asc.DataCopyPadExtParams(F, True, 0, 3, fill))
        asc.reduce_sum(work, tile, work, count)
        store(z, work, 1)

    z = np.zeros(1, F)
    assert (alarms(launch(kernel, np.ones(5, F), z)), z[0]) == (codes, 20 if codes else 5)


@pytest.mark.parametrize(("dtype", "codes", "total"), [(H, ["absorbed"], 4096), (F, [], 4196)])
def test_the_advice_on_a_reduction_that_stalls(dtype, codes, total):
    x = np.zeros(101 * 128, dtype)
    x[::128], x[0] = 1, 4096
    got, run = on_tiles(lambda dst, src: asc.reduce_sum(dst, src, asc.LocalTensorAuto(dtype, 16), len(x)), x, count=1)
    assert ([each.code for each in run.findings], got[0]) == (codes, total)


@pytest.mark.filterwarnings("error")
def test_following_lost_digits_past_a_signalling_nan_gives_no_warning_of_numpy():
    def compute(dst, x, y):
        asc.reciprocal(y, x, 8)
        asc.sub(dst, y, x, 16)

    result, run = on_tiles(compute, np.full(16, 3, np.float32), np.full(16, 0x7F800001, np.uint32).view(np.float32))
    assert np.isnan(result).tolist() == [False] * 8 + [True] * 8
    assert run.trace.finished
