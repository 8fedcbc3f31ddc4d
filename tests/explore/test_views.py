"""The views of a launch. Expected figures are worked out by hand or with NumPy."""

import numpy as np
import pytest

import ascendsim as asc
from ascendsim import explore
from ascendsim.device import core
from tests.explore.examples import words_in

VIEWS = [
    getattr(explore, name) for name in ("stages", "output", "accumulator", "lanes", "tiling", "timeline", "stepper")
]


def says(explorer, words):
    assert explorer.error is None, explorer.verdict
    return words in " ".join(words_in(explorer)).replace("\N{NO-BREAK SPACE}", " ")


@asc.jit
def fill(z, stride, count):
    z_gm = asc.GlobalTensor()
    z_gm.set_global_buffer(z)
    tile = asc.LocalTensorAuto(z.dtype, 64)
    asc.duplicate(tile, 1.0, 64)
    asc.data_copy(z_gm[asc.get_block_idx() * stride :], tile, count)


@asc.jit
def compensated(x, z, n):
    x_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    z_gm.set_global_buffer(z)
    piece = asc.LocalTensorAuto(asc.half, 16)
    total = asc.LocalTensorAuto(asc.half, 16)
    new = asc.LocalTensorAuto(asc.half, 16)
    lost = asc.LocalTensorAuto(asc.half, 16)
    asc.duplicate(total, 0.0, 16)
    asc.duplicate(lost, 0.0, 16)
    for start in range(0, n, 16):
        asc.data_copy(piece, x_gm[start:], 16)
        asc.sub(piece, piece, lost, 16)
        asc.add(new, total, piece, 16)
        asc.sub(lost, new, total, 16)
        asc.sub(lost, lost, piece, 16)
        asc.adds(total, new, 0.0, 16)
    asc.data_copy(z_gm, total, 16)


@asc.jit
def shared_work_space(x, z, n):
    x_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    z_gm.set_global_buffer(z)
    total, wide = asc.LocalTensorAuto(asc.bfloat16, 16), asc.LocalTensorAuto(asc.float32, 32)
    asc.duplicate(total, 0.0, 16)
    for start in range(0, n, 16):
        asc.cast(wide, total, asc.RoundMode.CAST_NONE, 16)
        asc.data_copy(wide[16:], x_gm[start:], 16)
        asc.add(wide, wide, wide[16:], 16)
        asc.cast(total, wide, asc.RoundMode.CAST_RINT, 16)
    asc.data_copy(z_gm, total, 16)


@asc.jit
def idle(z):
    pass


@asc.jit
def endless(z):
    count = asc.number(0, asc.int32)
    while count >= 0:
        count = count * 1


@pytest.mark.parametrize("view", VIEWS)
def test_a_refused_kernel_shows_its_finding_and_the_next_move_recovers(manual, view):
    explorer = view(manual.launch_exp, dtype=[asc.half, asc.bfloat16], **{"step": 2} if view is explore.stepper else {})
    assert explorer.ok
    explorer.set(dtype="bfloat16")
    assert explorer.error is None
    assert "A2 has no exp for bfloat16" in explorer.verdict
    assert "cast to float32" in explorer.verdict
    assert not explorer.ok
    assert explorer.set(dtype="half").ok


@pytest.mark.parametrize("view", VIEWS)
def test_kernels_that_do_nothing_or_never_end(view):
    assert view(lambda: idle[2](np.zeros(4, asc.half))).error is None
    with asc.simulate(max_steps=50):
        explorer = view(lambda cores: endless[cores](np.zeros(4, asc.half)), cores=(1, 2))
    assert explorer.set(cores=2).verdict.startswith("step-limit")


@pytest.mark.parametrize("view", VIEWS)
def test_a_partial_trace_is_called_partial(manual, monkeypatch, view):
    assert not says(view(lambda: manual.launch_sum(256)), "Partial")
    monkeypatch.setattr(core, "DETAIL_INSTRUCTIONS", 10)
    assert says(view(lambda: manual.launch_sum(256)), "Partial picture")


def test_stages_marks_the_first_bad_line_and_counts_its_infs(manual):
    explorer = explore.stages(manual.launch_exp, largest=(1.0, 20.0))
    assert says(explorer, "54.594")  # exp(4) in half
    overflowing = (np.linspace(-13, 13, 256).astype(np.float16) > 11.0859375).sum()
    assert says(explorer.set(largest=13), f"▶ 14 exp(dst, src, n) half {overflowing} × inf")


def test_results_too_small_for_the_type_pass_but_are_owned_up_to(manual):
    x = np.linspace(-20, 0, 64).astype(asc.half)
    explorer = explore.kernel(manual.exponential, x, np.zeros_like(x), 64, reference=np.exp)
    assert explorer.ok
    assert says(explorer, f"became 0: {(x < -17.328125).sum()}.")


def test_settings_are_those_of_the_moment_of_making(manual):
    with asc.simulate(overflow="saturate"):
        saturating = explore.stages(manual.launch_exp, largest=(1.0, 20.0))
    plain = explore.stages(manual.launch_exp, largest=(1.0, 20.0))
    assert saturating.set(largest=13).run.outputs["z"].max() == 65504
    assert plain.set(largest=13).run.outputs["z"].max() == np.inf


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (np.ones(64), "all 64 results equal"),
        ({"z": np.ones((4, 8))}, "all 32 results equal"),
        (1.25, "z[0] is 1 where 1.25 is right, off by 20%"),
        (np.where(np.arange(64) == 21, 2, 1).reshape(4, 16), "1 of 64 results are off by more than 1%: z[1, 5] is 1"),
        ({"y": 1}, "must name one of the arrays z"),
        (np.ones((9, 9)), "81 elements"),
    ],
)
def test_a_wrong_number_is_found_without_any_finding(reference, words):
    assert words in explore.output(lambda: (fill[1](np.zeros(64, asc.half), 0, 64), reference)).verdict


def test_the_total_overflows_in_half_and_loses_precision_in_bfloat16(manual):
    explorer = explore.accumulator(
        manual.launch_sum, length=(16, 8192, 16), dtype=[asc.half, asc.bfloat16, asc.float32]
    )
    assert "222nd pass: 65280 + 300" in explorer.verdict
    assert explorer.set(length=221 * 16).run.ok
    total = asc.bfloat16.dtype.type(0)
    for _ in range(256):
        total = (np.float32(total) + np.float32(300)).astype(asc.bfloat16)
    explorer.set(length=4096, dtype="bfloat16")
    assert f"bfloat16 total reaches {int(total):,}; the exact total is 76,800" in explorer.verdict
    assert not explorer.ok
    assert "stalls at 131,072" in explorer.set(length=8192).verdict
    assert "153,600; that is exact" in explorer.set(dtype="float32").verdict
    assert "reaches 300;" in explorer.set(length=16).verdict


def test_the_exact_total_is_not_misled_by_compensation():
    x = np.full(16 * 300, 100.0625, asc.half)
    explorer = explore.accumulator(lambda: compensated[1](x, np.zeros(16, asc.half), x.size))
    assert "reaches 30,016; the exact total is 30,018.8" in explorer.verdict


def test_the_total_is_followed_through_slices_of_one_buffer():
    x = np.ones(16 * 300, np.float32)
    explorer = explore.accumulator(lambda: shared_work_space[1](x, np.zeros(16, asc.bfloat16), x.size))
    assert "bfloat16 total stalls at 256 after 256 passes; the exact total is 300," in explorer.verdict


def test_an_add_in_a_loop_is_not_taken_for_a_total(manual):
    assert "no running total" in explore.accumulator(manual.launch_double).verdict
    assert (
        "no running total in a buffer called sum"
        in explore.accumulator(manual.launch_sum, buffer="sum", length=[256, 4096]).set(length=256).verdict
    )


def test_lanes_of_a_tail(manual):
    explorer = explore.lanes(manual.launch_double, length=(2000, 2100), padded=False).set(length=2050)
    assert says(explorer, "touches no lane at all")
    assert says(explorer, "2 junk in 1 repeat")
    assert says(explorer, "2,048 live, 2 never written")
    assert says(explorer.set(length=2070), "16 live, 6 junk")
    assert says(explorer.set(padded=True), "22 live, 10 padding")
    assert explorer.ok


def test_lanes_of_masks_and_strides(manual):
    explorer = explore.lanes(manual.launch_masked, op="muls", repeats=(1, 4), stride=(0, 8))
    assert says(explorer, "300 live in 3 repeats")
    assert says(explorer.set(repeats=4), "300 live, 100 out of bounds")
    assert says(explorer.set(stride=0), "r0 to r3")
    assert "no exp instruction" in explore.lanes(manual.launch_masked, op="exp").verdict


def test_tiling_finds_gaps_overlaps_and_idle_cores(manual):
    explorer = explore.tiling(
        lambda stride=32, count=32: fill[4](np.zeros(128, asc.half), stride, count), stride=(0, 64), count=(0, 64)
    )
    assert f"4 cores wrote all 128 elements once in an estimated {explorer.run.time_us:.2f} µs" in explorer.verdict
    assert "No core writes 64 of the 128 elements of z, the first at index 16" in explorer.set(count=16).verdict
    assert "80 of the 128" in explorer.set(stride=0, count=48).verdict
    assert explorer.set(stride=32).verdict.startswith("gm-out-of-bounds")
    assert (
        "80 elements, 48 of them more than once"
        in explore.tiling(lambda: fill[2](np.zeros(80, asc.half), 16, 64)).verdict
    )
    spread = explore.tiling(manual.launch_double, cores=(1, 12), tile=[256, 32768]).set(cores=12)
    assert "4 cores wrote nothing" in spread.verdict
    assert says(spread, "2,048 of 196,608 bytes")
    assert says(spread.set(tile=32768), "the next buffer does not fit")


def test_buffers_made_in_one_line_keep_their_own_sizes():
    explorer = explore.tiling(lambda: shared_work_space[1](np.ones(16, np.float32), np.zeros(16, asc.bfloat16), 16))
    assert says(explorer, "1 × 32")
    assert says(explorer, "1 × 128")


def test_timeline_gives_an_estimate_and_marks_round_trips(manual):
    explorer = explore.timeline(manual.launch_sum, length=[64, 4096], dtype=[asc.half, asc.bfloat16, asc.float32])
    run = explorer.set(length=64, dtype="bfloat16").run
    assert f"estimated {run.time_us:.2f} µs" in explorer.verdict
    assert says(explorer, ", round trip")
    assert explorer.set(zoom=4).run is run
    assert not says(explorer.set(dtype="float32"), "round trip")


def test_stepper_follows_a_buffer_through_its_queue(manual):
    explorer = explore.stepper(manual.launch_double)
    assert says(explorer, "▶ inbox #0 allocated · 512 bytes junk")
    assert says(explorer.set(step=3), "▶ inbox #0 in the queue · 512 bytes half: 0 1 2 3 4")
    assert says(explorer.set(step=6), "half: 0 2 4 6 8")
    assert says(explorer.set(step=7), "free · 512 bytes stale: 0 1 2 3 4")
    assert says(explorer.set(step=88), "Step 88 of 88: double on core 1")  # 8 tiles of 11 steps


def test_one_call_puts_sliders_on_a_kernel_and_leaves_the_example_alone(manual):
    x, z = np.linspace(-4, 4, 96).astype(asc.half), np.full(96, 7, asc.half)
    explorer = explore.kernel(manual.exponential, x, z, 96, reference=np.exp)
    assert "all 512 results" in explorer.set(length=512).verdict
    assert explorer.set(scale=3).verdict.startswith("overflow")
    assert explorer.set(overflow="saturate").run.outputs["z"].max() == 65504
    assert explorer.set(dtype="float32").ok
    assert (z == 7).all()
    matrix = explore.kernel(manual.exponential, x.reshape(6, 16), z.reshape(6, 16), 96, view=explore.output)
    assert says(matrix.set(rows=8, columns=32), "8 rows down, 32 columns across")
    assert matrix.ok


def test_kernel_refuses_what_it_cannot_work_out(manual):
    square = np.ones((4, 4), asc.half)
    with pytest.raises(ValueError, match="not square"):
        explore.kernel(manual.exponential, square, square, 16)
    with pytest.raises(TypeError, match="without brackets"):
        explore.kernel(manual.exponential[1], square, square, 16)
    assert "must launch a kernel" in explore.stages(lambda: 3).verdict
