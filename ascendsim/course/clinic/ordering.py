"""Bugs of order between pipes, and between cores."""

import numpy as np

import ascendsim as asc

from .parts import Address, Example, floats, load, store

Event, VECCALC = asc.HardEvent, asc.TPosition.VECCALC


@asc.jit(auto_sync=False)
def divide_by_peak(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    tile, peak = asc.LocalTensor(asc.float32, VECCALC, 0, 64), asc.LocalTensor(asc.float32, VECCALC, 256, 8)
    load(tile, x, 64)
    asc.set_flag(Event.MTE2_V, 0)
    asc.wait_flag(Event.MTE2_V, 0)
    asc.whole_reduce_max(peak, tile, 64, 1, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_VALUE)
    asc.pipe_barrier(asc.PipeID.PIPE_V)
    if fixed:
        asc.set_flag(Event.V_S, 0)
        asc.wait_flag(Event.V_S, 0)
    scale = 1.0 / peak.get_value(0)
    asc.muls(tile, tile, scale, 64)
    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    store(z, tile, 64)


@asc.jit
def triple(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    tile, result = asc.LocalTensor(asc.float32, VECCALC, 0, 8), asc.LocalTensor(asc.float32, VECCALC, 32, 16)
    asc.set_flag(Event.V_MTE2, 0)
    for start in range(0, 16, 8):
        asc.wait_flag(Event.V_MTE2, 0)
        asc.data_copy(tile, x_gm[start:], 8)
        asc.set_flag(Event.MTE2_V, 0)
        asc.wait_flag(Event.MTE2_V, 0)
        asc.muls(result[start:], tile, 2.0, 8)
        if fixed:
            asc.add(result[start:], result[start:], tile, 8)
            asc.set_flag(Event.V_MTE2, 0)
        else:
            asc.set_flag(Event.V_MTE2, 0)
            asc.add(result[start:], result[start:], tile, 8)
    asc.wait_flag(Event.V_MTE2, 0)
    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    store(z, result, 16)


@asc.jit
def add_one(z: Address, x: Address, n: int, fixed: asc.ConstExpr) -> None:
    tile, result = asc.LocalTensor(asc.float32, VECCALC, 0, 8), asc.LocalTensor(asc.float32, VECCALC, 32, 64)
    if fixed:
        asc.set_flag(Event.V_MTE2, 0)
    for start in range(0, n, 8):
        asc.wait_flag(Event.V_MTE2, 0)
        load(tile, x + start, 8)
        asc.set_flag(Event.MTE2_V, 0)
        asc.wait_flag(Event.MTE2_V, 0)
        asc.adds(result[start:], tile, 1.0, 8)
        asc.set_flag(Event.V_MTE2, 0)
    asc.wait_flag(Event.V_MTE2, 0)
    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    store(z, result, n)


@asc.jit
def fill_sevens(z: Address, n: int, fixed: asc.ConstExpr) -> None:
    z_gm, tile = asc.GlobalTensor(), asc.LocalTensorAuto(asc.float32, 8)
    z_gm.set_global_buffer(z)
    asc.duplicate(tile, 7.0, 8)
    share = asc.ceildiv(n, asc.get_block_num())
    start = asc.get_block_idx() * share
    if fixed:
        count = n - start if n - start < share else share
        if count > 0:
            asc.data_copy_pad(z_gm[start:], tile, asc.DataCopyExtParams(1, 4 * count))
    else:
        count = n - start if asc.get_block_idx() == asc.get_block_num() - 1 else share
        asc.data_copy_pad(z_gm[start:], tile, asc.DataCopyExtParams(1, 4 * count))


@asc.jit
def sign_in(z: Address, fixed: asc.ConstExpr) -> None:
    z_gm, tile = asc.GlobalTensor(), asc.LocalTensorAuto(asc.int32, 8)
    z_gm.set_global_buffer(z)
    core = asc.get_block_idx()
    if fixed:
        tile.set_value(0, 12345)
        asc.data_copy_pad(z_gm[core:], tile, asc.DataCopyExtParams(1, 4))
    else:
        z_gm.set_value(core, 12345)
        asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, z_gm[core:])


@asc.jit(insert_sync=False)
def clear_then_add(z: Address, fixed: asc.ConstExpr) -> None:
    z_gm, core = asc.GlobalTensor(), asc.get_block_idx()
    z_gm.set_global_buffer(z)
    zeros, result = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.float32, 8)
    asc.duplicate(zeros, 0.0, 16)
    asc.duplicate(result, 0.0, 8)
    result.set_value(0, (core + 1).cast(asc.float32))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    if fixed:
        if core == 0:
            store(z, zeros, 9)
        asc.sync_all()
    else:
        asc.data_copy(z_gm[core:], zeros, 8)
    asc.pipe_barrier(asc.PipeID.PIPE_MTE3)
    asc.set_atomic_add(asc.float32)
    asc.data_copy(z_gm[core:], result, 8)
    asc.set_atomic_none()


EXAMPLES = [
    Example(divide_by_peak, [floats([4] * 64)], floats([1] * 64)),
    Example(triple, [floats([1] * 8 + [5] * 8)], floats([3] * 8 + [15] * 8)),
    Example(add_one, [floats([1] * 8), 8], floats([2] * 8)),
    Example(fill_sevens, [5], floats([7] * 5), cores=4),
    Example(sign_in, [], np.full(2, 12345, asc.int32), cores=2),
    Example(clear_then_add, [], floats([1, 2] + [0] * 7), cores=2),
]
