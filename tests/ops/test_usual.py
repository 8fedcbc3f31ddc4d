"""The short path for usual instructions must leave the same record as the general one, in faulty kernels too."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings

import ascendsim as asc
from ascendsim.ops import usual
from ascendsim.ops.table import FUNCTIONS, REQUIRED, TABLE
from tests.benchmarks import kernels
from tests.kernels import RINT, VECCALC, gm, launch, load, store
from tests.language.test_generated_kernels import BREAKAGES, designs, quick, run_design

H = asc.half


def record(run):
    def operand(region):
        values = None if region.values is None else region.values.tobytes()
        return region.role, region.home.name, region.dtype, region.start, region.stop, region.whole_auto, values

    steps = [
        (
            each.op,
            each.form,
            each.site.line,
            each.repeats,
            each.mode,
            each.clock,
            each.stamp,
            *map(operand, each.regions),
        )
        for each in run.trace.instructions
    ]
    return steps, [str(each) for each in run.findings], {name: each.tobytes() for name, each in run.outputs.items()}


def both_ways(work):
    with patch.object(usual, "source", return_value=None), patch.object(usual, "target", return_value=None):
        general = record(work())
    assert record(work()) == general


@pytest.mark.parametrize("scale", [1, 30000])  # the second overflows, and so has marks
@pytest.mark.parametrize("cap", [20_000, 9, 10, 11])
def test_ordinary_kernels(scale, cap):
    x = (np.random.default_rng(0).uniform(-2, 2, 4096) * scale).astype(np.float16)
    with (
        patch("ascendsim.device.core.DETAIL_INSTRUCTIONS", cap),
        patch.object(usual, "write", wraps=usual.write) as spy,
    ):
        both_ways(lambda: launch(kernels.add, x, x.copy(), np.zeros_like(x), 4096, 256, 2, cores=2))
        both_ways(lambda: launch(kernels.rms_norm, x, x[:512].copy(), np.zeros_like(x), 8, 512, cores=2))
    assert spy.call_count > 48


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.usual is usual.binary])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16])
@pytest.mark.parametrize("count", [0, 48, 2048, 2064])
def test_every_binary_instruction(name, dtype, count):
    def kernel(x, y, z):
        a, b, out = (asc.LocalTensor(x.dtype, VECCALC, 8192 * at, 2048) for at in range(3))
        asc.data_copy(a, gm(x), count)
        asc.data_copy(b, gm(y), count)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.set_vector_mask(7, dtype=x.dtype, mode=asc.MaskMode.NORMAL)
        for _ in range(2):  # the first call resets the mask
            FUNCTIONS[name](out, a, b, count)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(gm(z), out, count)

    x, y = np.random.default_rng(0).uniform(-300, 300, (2, 2048)).astype(dtype)
    both_ways(lambda: launch(kernel, x, y, np.zeros_like(x)))


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.usual and name != "data_copy"])
@pytest.mark.parametrize(("old", "new"), [(H, H), (asc.float32, H), (asc.int16, asc.int16), (asc.int32, H)])
@pytest.mark.parametrize("count", [-1, 100, 1500])
def test_a_call_by_position_is_the_same_as_one_by_name(name, old, new, count):
    """Only the first takes a row's short cut."""

    def kernel(x, z, by_name: asc.ConstExpr):
        src, dst = asc.LocalTensor(old, VECCALC, 0, 1504), asc.LocalTensor(new, VECCALC, 8192, 1504)
        asc.data_copy(src, gm(x), 1504)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        offered = {"dst": dst, "scalar": 300, "round_mode": RINT, "count": count}
        named = {each.name: offered.get(each.name, src) for each in TABLE[name].forms[0] if each.default is REQUIRED}
        FUNCTIONS[name](*() if by_name else named.values(), **named if by_name else {})
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        store(z, dst, 1500)

    x = np.linspace(-400, 400, 1504).astype(old)
    by_position, by_name = (record(launch(kernel, x, np.zeros(1500, new), way)) for way in (False, True))
    assert by_position == by_name


@pytest.mark.parametrize("name", ["mul", "add", "fused_mul_add"])
@pytest.mark.parametrize("written_at", [0, 16])
def test_a_source_in_the_buffer_of_the_result(name, written_at):
    def kernel(x, z):
        other, tile = load(x, 256), asc.LocalTensorAuto(H, 512)
        asc.muls(tile[written_at] if written_at else tile, other, 2, 256)
        FUNCTIONS[name](tile, tile[written_at], other[0], 256)
        FUNCTIONS[name](tile[0], other[0], tile[written_at], 256)
        store(z, tile, 256)

    x = np.linspace(-2, 2, 256).astype(H)
    both_ways(lambda: launch(kernel, x, np.zeros_like(x)))


def test_a_result_from_elsewhere_ends_a_running_total():
    def kernel(x, z):
        big, small, total = (asc.LocalTensor(asc.half, VECCALC, 256 * at, 128) for at in range(3))
        asc.data_copy(big, gm(x), 128)
        asc.data_copy(small, gm(x + 128), 128)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        for _ in range(20):
            asc.add(total, big, small, 128)
            for _ in range(4):
                asc.add(total, total, small, 128)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        store(z, total, 128)

    x = np.repeat(np.float16([2048, 0.5]), 128)
    both_ways(lambda: launch(kernel, x, np.zeros(128, np.float16)))


@pytest.mark.parametrize("breakage", [None, *BREAKAGES])
@settings(quick, max_examples=6)
@given(designs)
def test_generated_kernels(breakage, design):
    if breakage:
        design = replace(design, broken=breakage.removesuffix(" with flags"), **BREAKAGES[breakage][0])
    both_ways(lambda: run_design(design, faults="record")[0])
