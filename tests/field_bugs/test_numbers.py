"""Bugs from public reports, about range, precision and casts. Each kernel is wrong or right by its `fixed` flag."""

import numpy as np
import pytest

import ascendsim as asc
from tests.field_bugs.judge import both
from tests.kernels import NONE, RINT, load, store

BFLOAT16 = asc.bfloat16.dtype


def widened(tile, count):
    wide = asc.LocalTensorAuto(asc.float32, count)
    asc.cast(wide, tile, NONE, count)
    return wide


def fill_with_sum(dst, src, count):
    asc.reduce_sum(dst, src, dst, count)
    asc.duplicate(dst, dst.get_value(0), count)


def divide_by_rms(wide, squares):
    fill_with_sum(squares, squares, 16)
    asc.muls(squares, squares, 1 / 16, 16)
    asc.adds(squares, squares, 1e-6, 16)
    asc.sqrt(squares, squares, 16)
    asc.div(wide, wide, squares, 16)


def test_rmsnorm_square_overflow():
    def kernel(z, x, fixed):
        tile = load(x, 16)
        wide = widened(tile, 16)
        source = widened(tile, 16) if fixed else tile
        asc.mul(source, source, source, 16)  # blamed
        divide_by_rms(wide, source if fixed else widened(source, 16))
        store(z, wide, 16)

    wrong, right = both(kernel, "overflow", np.zeros(16, np.float32), np.full(16, 300, np.float16))
    assert (wrong == 0).all()
    assert (right == 1).all()


def test_t5_residual_overflow():
    def kernel(z, a, b, fixed):
        left, right = load(a, 16), load(b, 16)
        if fixed:
            left, right = widened(left, 16), widened(right, 16)
        asc.add(left, left, right, 16)  # blamed
        total, squares = left if fixed else widened(left, 16), asc.LocalTensorAuto(asc.float32, 16)
        asc.mul(squares, total, total, 16)
        divide_by_rms(total, squares)
        store(z, total, 16)

    a, b = (np.array([first] + [1] * 15, np.float16) for first in (40000, 26240))
    wrong, right = both(kernel, "overflow", np.zeros(16, np.float32), a, b)
    np.testing.assert_array_equal(wrong, [np.nan] + [0] * 15)
    assert right == pytest.approx([4] + [1.208e-4] * 15, rel=1e-3)


def test_eps_underflow():
    def kernel(z, x, fixed):
        tile = widened(load(x, 16), 16) if fixed else load(x, 16)
        norm = asc.LocalTensorAuto(tile.dtype, 16)
        asc.mul(norm, tile, tile, 16)
        fill_with_sum(norm, norm, 16)
        asc.sqrt(norm, norm, 16)
        asc.maxs(norm, norm, 1e-12, 16)  # blamed
        asc.div(tile, tile, norm, 16)
        store(z, tile if fixed else widened(tile, 16), 16)

    wrong, right = both(kernel, "implicit-cast", np.ones(16, np.float32), np.zeros(16, np.float16))
    assert np.isnan(wrong).all()
    assert (right == 0).all()


def test_mask_fill_overflow():
    def kernel(z, x, drop, fixed):
        scores, fill = load(x, 16), load(drop, 16)
        asc.muls(fill, fill, -6e4 if fixed else -1e9, 16)  # blamed
        asc.add(scores, scores, fill, 16)
        asc.exp(scores, scores, 16)
        fill_with_sum(fill, scores, 16)
        asc.div(scores, scores, fill, 16)
        store(z, scores, 16)

    drop = np.repeat([0, 1], 8).astype(np.float16)
    wrong, right = both(kernel, "implicit-cast", np.zeros(16, np.float16), np.ones(16, np.float16), drop)
    assert np.isnan(wrong).all()
    assert right.tolist() == [0.125] * 8 + [0] * 8


def test_bf16_sum_stall():
    def kernel(z, x, fixed):
        total, narrow = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.bfloat16, 16)
        asc.duplicate(total, 0.0, 16)
        for i in range(512):
            asc.add(total, total, widened(load(x + i * 16, 16), 16), 16)
            if not fixed:
                asc.cast(narrow, total, RINT, 16)
                asc.cast(total, narrow, NONE, 16)  # blamed
        store(z, total, 16)

    wrong, right = both(kernel, "cast-round-trip", np.zeros(16, np.float32), np.ones(512 * 16, BFLOAT16))
    assert (wrong == 256).all()
    assert (right == 512).all()


def test_bf16_position_collapse():
    def kernel(z, x, fixed):
        positions, narrow = load(x, 16), asc.LocalTensorAuto(asc.bfloat16, 16)
        if not fixed:
            asc.cast(narrow, positions, RINT, 16)
            asc.cast(positions, narrow, NONE, 16)  # blamed
        asc.muls(positions, positions, 1.0, 16)
        store(z, positions, 16)

    wrong, right = both(kernel, "cast-round-trip", np.zeros(16, np.float32), np.arange(256, 272, dtype=np.float32))
    assert (wrong - 256).tolist() == [0, 0, 2, 4, 4, 4, 6, 8, 8, 8, 10, 12, 12, 12, 14, 16]
    assert right.tolist() == list(range(256, 272))


def test_cast_rounds_up():
    def kernel(z, x, fixed):
        tile = load(x, 16)
        wide = widened(tile, 16)
        asc.sqrt(wide, wide, 16)
        asc.cast(tile, wide, RINT if fixed else asc.RoundMode.CAST_CEIL, 16)
        store(z, tile, 16)

    wrong, right = both(kernel, None, np.zeros(16, np.float16), np.full(16, 2, np.float16))
    assert (wrong == 1.4150390625).all()
    assert (right == 1.4140625).all()


def test_bf16_viewed_as_half():
    def kernel(z, x, fixed):
        tile = load(x, 16)
        view = tile.reinterpret_cast(asc.int16 if fixed else asc.half)
        asc.muls(view, view, 1, 16)  # blamed
        store(z, widened(tile, 16), 16)

    wrong, right = both(kernel, "reinterpret", np.zeros(16, np.float32), np.full(16, np.inf, BFLOAT16))
    assert np.isnan(wrong).all()
    assert (right == np.inf).all()
