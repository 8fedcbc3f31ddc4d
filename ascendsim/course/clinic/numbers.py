"""Bugs of range, precision and conversion."""

import numpy as np

import ascendsim as asc

from .parts import NEAREST, UP, Address, Example, fill_with_sum, floats, halves, load, store


@asc.jit
def rms_norm(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    tile = asc.LocalTensorAuto(asc.half, 16)
    wide, rms = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.float32, 16)
    load(tile, x, 16)
    asc.cast(wide, tile, UP, 16)
    if fixed:
        asc.mul(rms, wide, wide, 16)
    else:
        asc.mul(tile, tile, tile, 16)
        asc.cast(rms, tile, UP, 16)
    fill_with_sum(rms, rms, 16)
    asc.muls(rms, rms, 1 / 16, 16)
    asc.adds(rms, rms, 1e-6, 16)
    asc.sqrt(rms, rms, 16)
    asc.div(wide, wide, rms, 16)
    store(z, wide, 16)


@asc.jit
def residual_norm(z: Address, x: Address, y: Address, fixed: asc.ConstExpr) -> None:
    a, b = asc.LocalTensorAuto(asc.half, 16), asc.LocalTensorAuto(asc.half, 16)
    total, rms = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.float32, 16)
    load(a, x, 16)
    load(b, y, 16)
    if fixed:
        asc.cast(total, a, UP, 16)
        asc.cast(rms, b, UP, 16)
        asc.add(total, total, rms, 16)
    else:
        asc.add(a, a, b, 16)
        asc.cast(total, a, UP, 16)
    asc.mul(rms, total, total, 16)
    fill_with_sum(rms, rms, 16)
    asc.muls(rms, rms, 1 / 16, 16)
    asc.sqrt(rms, rms, 16)
    asc.div(total, total, rms, 16)
    store(z, total, 16)


@asc.jit
def l2_normalise(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    tile, result = asc.LocalTensorAuto(asc.half, 16), asc.LocalTensorAuto(asc.half, 16)
    wide, norm = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.float32, 16)
    load(tile, x, 16)
    asc.cast(wide, tile, UP, 16)
    asc.mul(norm, wide, wide, 16)
    fill_with_sum(norm, norm, 16)
    asc.sqrt(norm, norm, 16)
    if fixed:
        asc.maxs(norm, norm, 1e-12, 16)
        asc.div(wide, wide, norm, 16)
        asc.cast(result, wide, NEAREST, 16)
    else:
        narrow = asc.LocalTensorAuto(asc.half, 16)
        asc.cast(narrow, norm, NEAREST, 16)
        asc.maxs(narrow, narrow, 1e-12, 16)
        asc.div(result, tile, narrow, 16)
    store(z, result, 16)


@asc.jit
def masked_softmax(z: Address, x: Address, drop: Address, fixed: asc.ConstExpr) -> None:
    scores, fill = asc.LocalTensorAuto(asc.half, 16), asc.LocalTensorAuto(asc.half, 16)
    result = asc.LocalTensorAuto(asc.half, 16)
    load(scores, x, 16)
    load(fill, drop, 16)  # 1 where a score is to be left out, else 0
    if fixed:
        asc.muls(fill, fill, -30000.0, 16)
    else:
        asc.muls(fill, fill, -1e9, 16)
    asc.add(scores, scores, fill, 16)
    asc.exp(scores, scores, 16)
    fill_with_sum(fill, scores, 16)
    asc.div(result, scores, fill, 16)
    store(z, result, 16)


@asc.jit
def running_total(z: Address, x: Address, rows: int, fixed: asc.ConstExpr) -> None:
    narrow = asc.LocalTensorAuto(asc.bfloat16, 16)
    wide, total = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.float32, 16)
    asc.duplicate(total, 0.0, 16)
    for r in range(rows):
        row = asc.LocalTensorAuto(asc.bfloat16, 16)
        load(row, x + r * 16, 16)
        asc.cast(wide, row, UP, 16)
        if fixed:
            asc.add(total, total, wide, 16)
        else:
            asc.add(wide, total, wide, 16)
            asc.cast(narrow, wide, NEAREST, 16)
            asc.cast(total, narrow, UP, 16)
    store(z, total, 16)


@asc.jit
def rotary_angles(z: Address, x: Address, frequency: float, fixed: asc.ConstExpr) -> None:
    positions, narrow = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.bfloat16, 16)
    angles = asc.LocalTensorAuto(asc.float32, 16)
    load(positions, x, 16)
    if fixed:
        asc.muls(angles, positions, frequency, 16)
    else:
        asc.cast(narrow, positions, NEAREST, 16)
        asc.cast(angles, narrow, UP, 16)
        asc.muls(angles, angles, frequency, 16)
    store(z, angles, 16)


@asc.jit
def square_root(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    tile, result = asc.LocalTensorAuto(asc.half, 16), asc.LocalTensorAuto(asc.half, 16)
    wide = asc.LocalTensorAuto(asc.float32, 16)
    load(tile, x, 16)
    asc.cast(wide, tile, UP, 16)
    asc.sqrt(wide, wide, 16)
    if fixed:
        asc.cast(result, wide, asc.RoundMode.CAST_RINT, 16)
    else:
        asc.cast(result, wide, asc.RoundMode.CAST_CEIL, 16)
    store(z, result, 16)


@asc.jit
def move_bfloat16(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    src, dst = asc.LocalTensorAuto(asc.bfloat16, 16), asc.LocalTensorAuto(asc.bfloat16, 16)
    wide = asc.LocalTensorAuto(asc.float32, 16)
    load(src, x, 16)
    if fixed:
        asc.muls(dst.reinterpret_cast(asc.int16), src.reinterpret_cast(asc.int16), 1, 16)
    else:
        asc.muls(dst.reinterpret_cast(asc.half), src.reinterpret_cast(asc.half), 1, 16)
    asc.cast(wide, dst, UP, 16)
    store(z, wide, 16)


EXAMPLES = [
    Example(rms_norm, [halves([300] * 16)], floats([1] * 16)),
    Example(residual_norm, [halves([40000] + [1] * 15), halves([26240] + [1] * 15)], floats([4] + [8 / 66240] * 15)),
    Example(l2_normalise, [halves([0] * 16)], halves([0] * 16)),
    Example(masked_softmax, [halves([1] * 16), halves([0] * 8 + [1] * 8)], halves([0.125] * 8 + [0] * 8)),
    Example(running_total, [np.ones((512, 16), asc.bfloat16), 512], floats([512] * 16)),
    Example(rotary_angles, [floats(range(256, 272)), 1.0], floats(range(256, 272))),
    Example(square_root, [halves([2] * 16)], halves([2**0.5] * 16)),
    Example(move_bfloat16, [np.full(16, np.inf, asc.bfloat16)], floats([np.inf] * 16)),
]
