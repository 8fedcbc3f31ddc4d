"""The views of a launch. Expected figures are worked out by hand or with NumPy."""

import itertools
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest

import ascendsim as asc
from ascendsim import cpp, explore
from ascendsim.device import core
from ascendsim.explore.picture import Boxes
from tests.course.harness import run_cell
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
    assert "Cast to float32" in explorer.verdict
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


def test_stages_shows_every_line_of_the_float32_layernorm_of_lesson_10():
    scope = {}
    for cell in nbformat.read(Path(__file__).parents[2] / "notebooks/10_layernorm.ipynb", 4).cells:
        if cell.cell_type == "code" and "launch_token" not in scope:
            run_cell(cell.source, scope)
    assert says(explore.stages(lambda: scope["launch_token"](accumulator=asc.float32)), "21 of 21")


@pytest.mark.parametrize("reference", [np.ones(64), lambda x, z, n: np.exp(x)])
def test_a_reference_that_does_not_fit_is_told_the_inputs(manual, reference):
    with pytest.raises(TypeError, match=r"a function of the kernel's inputs: x\."):
        explore.kernel(manual.exponential, np.ones(64, asc.half), np.zeros(64, asc.half), 64, reference=reference)


def test_an_example_that_does_not_fit_fails_at_the_users_line(manual):
    with pytest.raises(TypeError, match="'n'") as raised:
        explore.kernel(manual.exponential, np.ones(64, asc.half), np.zeros(64, asc.half))
    assert len(raised.traceback) == 1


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
        (np.where(np.arange(64) == 21, 2, 1).reshape(4, 16), "1 of 64 results are off by more than 0.4%. z[1, 5] is 1"),
        ({"y": 1}, "must name some of these arrays: z"),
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
    assert "written more than once: 48" in explore.tiling(lambda: fill[2](np.zeros(80, asc.half), 16, 64)).verdict
    spread = explore.tiling(manual.launch_double, cores=(1, 12), tile=[256, 32768]).set(cores=12)
    assert "4 cores wrote nothing" in spread.verdict
    assert says(spread, "2,048 of 196,608 bytes")
    assert says(spread.set(tile=32768), "the next buffer does not fit")


@pytest.mark.parametrize(("stride", "marked"), [(64, 0), (16, 2)])
def test_tiling_marks_each_copy_that_overlaps_another(stride, marked):
    explorer = explore.tiling(lambda: fill[2](np.zeros(stride + 64, asc.half), stride, 64))
    assert sum(height == 26 for *_place, height in drawn(explorer, "purple")) == marked


def test_a_verdict_names_an_array_of_the_wrong_type_beside_its_symptom():
    source = """__global__ void k(GM_ADDR x, GM_ADDR z) { *(__gm__ half*)z = ((__gm__ half*)x)[3] * 60000.0f; }"""
    kernel = cpp.define(source, "<cell 1>", {})["k"]
    verdict = explore.output(lambda: kernel[1](np.ones(1), np.zeros(1, asc.half))).verdict
    assert verdict.startswith("overflow") and "x is an array of float64" in verdict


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


def test_stepper_claims_nothing_about_the_queues_of_a_run_from_before(manual):
    run = explore.stepper(manual.launch_double).run
    earlier = manual.launch_double()
    assert says(explore.stepper(lambda: run), "Step 1 of 88")
    assert says(explore.stepper(lambda: earlier), "Step 1 of 24")
    assert says(explore.stepper(lambda: earlier), "▶ inbox #0 512 bytes half: 0 1 2 3 4")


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
    with pytest.raises(TypeError, match="among them an array"):
        explore.kernel(manual.exponential, 16)
    with pytest.raises(TypeError, match="without brackets"):
        explore.kernel(manual.exponential[1], square, square, 16)
    assert "must launch a kernel" in explore.stages(lambda: 3).verdict


def drawn(explorer, colour):
    """The boxes of one colour, without the legend's key."""
    shapes = [shape for shape in explorer._picture.shapes if isinstance(shape, Boxes) and shape.paint.colour == colour]
    return [box for shape in shapes for box in shape.boxes if box[2:] != (18, 12)]


@pytest.mark.parametrize(("dtype", "ok"), [(asc.half, True), (asc.float32, False)])
def test_the_tolerance_comes_from_the_outputs_type(dtype, ok):
    def launch():
        return fill[1](np.zeros(64, dtype), 0, 64), np.full(64, 1.001)

    assert explore.output(launch).ok == ok
    assert explore.output(launch, tolerance=0.01).ok


@asc.jit
def kept_with(z, passes, update: asc.ConstExpr):
    z_gm = asc.GlobalTensor()
    z_gm.set_global_buffer(z)
    total, ones = asc.LocalTensorAuto(asc.half, 16), asc.LocalTensorAuto(asc.half, 16)
    asc.duplicate(total, 2000.0, 16)
    asc.duplicate(ones, 1.0, 16)
    for _ in range(passes):
        update(total, ones)
    asc.data_copy(z_gm, total, 16)


@pytest.mark.parametrize(
    "update",
    [
        lambda total, ones: asc.adds(total, total, 1.0, 16),
        lambda total, ones: asc.axpy(total, ones, 1.0, 16),
        lambda total, ones: asc.mul_add_dst(total, ones, ones, 16),
        lambda total, ones: asc.fused_mul_add(total, ones, ones, 16),
        lambda total, ones: asc.add_relu(total, total, ones, 16),
    ],
)
def test_a_total_is_seen_through_any_instruction_that_adds(update):
    explorer = explore.accumulator(lambda: kept_with[1](np.zeros(16, asc.half), 100, update))
    assert "stalls at 2,048 after 48 passes; the exact total is 2,100" in explorer.verdict


def test_a_running_maximum_is_no_total():
    run = kept_with[1](np.zeros(16, asc.half), 9, lambda total, ones: asc.max(total, total, ones, 16))
    assert "no running total" in explore.accumulator(lambda: run).verdict


def test_lanes_marks_what_is_wrong_in_the_output(manual):
    wanted = np.where(np.arange(384) < 100, 2.0, 1.0)
    explorer = explore.lanes(lambda mask=128: (manual.launch_masked(mask, 1), wanted), op="muls", mask=(1, 128))
    assert says(explorer, "100 live, 28 wrong in the output")
    assert not drawn(explorer.set(mask=100), "red")


def test_an_output_that_is_never_written_keeps_its_row():
    explorer = explore.lanes(lambda n=11: (fill[1](np.zeros(n, asc.half), 0, n), np.ones(n)), n=(1, 32))
    assert says(explorer, "11 never written")


def test_a_finding_comes_with_the_wrong_value(manual):
    assert "z[255] is inf where" not in explore.output(manual.launch_exp).verdict
    assert re.search(r"^overflow.*z\[\d+\] is inf where", explore.output(lambda: manual.launch_exp(largest=12)).verdict)


def test_tiling_marks_a_copy_that_leaves_its_array_or_its_buffer():
    explorer = explore.tiling(lambda size=64, n=64: fill[1](np.zeros(size, asc.half), 0, n), size=(1, 128), n=(1, 128))
    assert not drawn(explorer, "red")
    for settings in ({"size": 48, "n": 64}, {"size": 128, "n": 128}):
        assert max(width for _, _, width, _ in drawn(explorer.set(**settings), "red")) > 500


def test_a_longer_run_is_never_drawn_shorter(manual):
    explorer = explore.timeline(manual.launch_double, length=explore.doubling(512, 8192))
    seen = []
    for length in (2048, 512, 1024, 8192, 4096, 1024):
        end = max(left + width for left, _, width, _ in drawn(explorer.set(length=length), "blue"))
        seen.append((explorer.run.cost.core_us, end))
    assert all((a[0] < b[0]) == (a[1] < b[1]) for a, b in itertools.pairwise(seen))


@asc.jit
def swiglu(x, z, rows, width):
    x_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    z_gm.set_global_buffer(z)
    for row in range(rows):
        both, gate = asc.LocalTensorAuto(x.dtype, 256), asc.LocalTensorAuto(x.dtype, 128)
        asc.data_copy(both, x_gm[2 * row * width :], 2 * width)
        asc.adv.silu(gate, both, width)
        asc.mul(gate, gate, both[width:], width)
        asc.data_copy(z_gm[row * width :], gate, width)


@pytest.mark.parametrize(("shape", "sliders"), [((5, 64), ["rows"]), ((320,), [])])
def test_kernel_does_not_blame_a_kernel_whose_example_it_cannot_resize(shape, sliders):
    x = np.linspace(-2, 2, 320, dtype=np.float32).reshape(shape)
    explorer = explore.kernel(swiglu, x, np.zeros_like(x[..., : shape[-1] // 2]), 5, 32)
    assert list(explorer.values) == [*sliders, "scale", "dtype", "cores", "overflow"]
    assert says(explorer, "it is not clear how z follows it")
    assert explorer.set(**dict.fromkeys(sliders, 64)).ok


def test_kernel_says_which_arguments_it_left_alone():
    explorer = explore.kernel(fill, np.zeros(64, asc.half), 32, 32, cores=2)
    assert explorer.ok
    assert "may be right: the sliders left stride, count as in the example" in explorer.set(length=16).verdict


@pytest.mark.parametrize(
    ("shape", "moves", "after"),
    [((16, 16), {"columns": 32}, (32, 32)), ((2, 3, 16), {"batch": 4, "columns": 32}, (4, 3, 32))],
)
def test_kernel_takes_square_and_deep_examples(manual, shape, moves, after):
    x = np.ones(shape, asc.half)
    explorer = explore.kernel(manual.exponential, x, np.zeros_like(x), x.size, reference=np.exp)
    assert explorer.set(**moves).ok
    assert explorer.run.outputs["z"].shape == after
    assert explorer.set(cores=3).run.trace.cores == 3


def test_kernel_takes_torch_tensors(manual):
    torch = pytest.importorskip("torch")
    x, z = torch.linspace(-1, 1, 64, dtype=torch.bfloat16), torch.zeros(64, dtype=torch.bfloat16)
    explorer = explore.kernel(manual.exponential, x, z, 64, reference=torch.exp)
    assert "all 128 results" in explorer.set(length=128, dtype="float32").verdict
    assert not z.any()


TWICE_IN_CPP = """#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { uint32_t totalLength; };
extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR z, GM_ADDR workspace, Tiling tiling) {
    GlobalTensor<half> xGm, zGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    zGm.SetGlobalBuffer((__gm__ half*)z);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inbox;
    pipe.InitBuffer(inbox, 1, 8192);
    LocalTensor<half> tile = inbox.AllocTensor<half>();
    DataCopy(tile, xGm, tiling.totalLength);
    inbox.EnQue(tile);
    tile = inbox.DeQue<half>();
    Add(tile, tile, tile, tiling.totalLength);
    PipeBarrier<PIPE_ALL>();
    DataCopy(zGm, tile, tiling.totalLength);
    inbox.FreeTensor(tile);
}
"""


@pytest.mark.slow
def test_every_view_takes_a_cpp_kernel(tmp_path):
    (tmp_path / "twice.cpp").write_text(TWICE_IN_CPP)
    x = np.ones(64, asc.half)
    example = asc.load_cpp(tmp_path / "twice.cpp"), x, np.zeros_like(x), None, {"totalLength": 64}
    for view in VIEWS:
        explorer = explore.kernel(*example, reference=lambda x: 2 * x, view=view)
        assert explorer.set(length=512).ok, explorer.verdict
        assert (explorer.run.outputs["z"] == 2).sum() == 512
    assert "AllocTensor takes a free buffer of inbox" in explorer.verdict
    assert says(explorer.set(step=5), "▶ 15   Add(tile")
    assert says(explore.lanes(lambda: example[0][1](*example[1:]), op="Add"), "64 live")
