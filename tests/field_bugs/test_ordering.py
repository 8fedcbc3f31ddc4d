"""Bugs from public reports, about pipes, flags and cores. A kernel is wrong or right by its `fixed` flag."""

import numpy as np

import ascendsim as asc
from tests.field_bugs.judge import both
from tests.kernels import VECCALC, gm, store

F, Event = asc.float32, asc.HardEvent


def order(event):
    asc.set_flag(event, 1)
    asc.wait_flag(event, 1)


def raw_tensors(*sizes):
    allocator = asc.LocalMemAllocator()
    return [allocator.alloc(VECCALC, F, size) for size in sizes]


def test_scalar_reads_before_vector():
    @asc.jit(auto_sync=False)
    def kernel(z, x, fixed):
        tile, peak = raw_tensors(64, 8)
        asc.data_copy(tile, gm(x), 64)
        order(Event.MTE2_V)
        asc.whole_reduce_max(peak, tile, 64, 1, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_VALUE)
        asc.pipe_barrier(asc.PipeID.PIPE_V)
        if fixed:
            order(Event.V_S)
        scale = 1.0 / peak.get_value(0)  # blamed
        asc.muls(tile, tile, scale, 64)
        order(Event.V_MTE3)
        asc.data_copy(gm(z), tile, 64)

    _, right = both(kernel, "pipe-race", np.zeros(64, np.float32), np.full(64, 4, np.float32))
    assert (right == 1).all()


def test_flag_set_too_early():
    def kernel(z, x, fixed):
        tile, doubled, result = raw_tensors(8, 8, 16)
        asc.set_flag(Event.V_MTE2, 0)
        for i in range(2):
            asc.wait_flag(Event.V_MTE2, 0)
            asc.data_copy(tile, gm(x)[i * 8 :], 8)  # blamed
            order(Event.MTE2_V)
            asc.muls(doubled, tile, 2.0, 8)
            if not fixed:
                asc.set_flag(Event.V_MTE2, 0)
            asc.add(result[i * 8 :], doubled, tile, 8)
            if fixed:
                asc.set_flag(Event.V_MTE2, 0)
        asc.wait_flag(Event.V_MTE2, 0)
        order(Event.V_MTE3)
        asc.data_copy(gm(z), result, 16)

    _, right = both(kernel, "pipe-race", np.zeros(16, np.float32), np.repeat([1, 5], 8).astype(np.float32))
    assert right.tolist() == [3] * 8 + [15] * 8


def test_wait_without_set():
    def kernel(z, x, fixed):
        (tile,) = raw_tensors(8)
        if fixed:
            asc.set_flag(Event.V_MTE2, 0)
        for _ in range(1):
            asc.wait_flag(Event.V_MTE2, 0)  # blamed
            asc.data_copy(tile, gm(x), 8)
            order(Event.MTE2_V)
            asc.adds(tile, tile, 1.0, 8)
            asc.set_flag(Event.V_MTE2, 0)
        asc.wait_flag(Event.V_MTE2, 0)
        order(Event.V_MTE3)
        asc.data_copy(gm(z), tile, 8)

    _, right = both(kernel, "deadlock", np.zeros(8, np.float32), np.ones(8, np.float32))
    assert (right == 2).all()


def test_tail_core_negative():
    def kernel(z, fixed):
        core, tile = asc.get_block_idx(), asc.LocalTensorAuto(F, 8)
        last_takes_the_rest = 5 - 3 * 2 if core == 3 else 2
        count = max(min(2, 5 - core * 2), 0) if fixed else last_takes_the_rest
        asc.duplicate(tile, 7.0, 8)
        asc.data_copy_pad(gm(z + core * 2), tile, asc.DataCopyExtParams(1, count * 4))  # blamed

    _, right = both(kernel, "gm-out-of-bounds", np.zeros(5, np.float32), cores=4)
    assert (right == 7).all()


def test_scalar_stores_share_line():
    def kernel(z, fixed):
        core, tile = asc.get_block_idx(), asc.LocalTensorAuto(asc.int32, 8)
        if fixed:
            tile.set_value(0, 12345)
            store(z + core, tile, 1)
        else:
            gm(z).set_value(core, 12345)  # blamed
            asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, gm(z + core))

    _, right = both(kernel, "core-race", np.full(16, -777, np.int32), cores=2)
    assert right.tolist() == [12345] * 2 + [-777] * 14


def test_clear_races_atomic_add():
    def kernel(z, fixed):
        core, zeros, result = asc.get_block_idx(), asc.LocalTensorAuto(F, 8), asc.LocalTensorAuto(F, 8)
        asc.duplicate(zeros, 0.0, 8)
        asc.duplicate(result, 0.0, 8)
        result.set_value(0, (core + 1).cast(F))
        asc.data_copy(gm(z + core), zeros, 8)  # blamed
        asc.pipe_barrier(asc.PipeID.PIPE_MTE3)
        if fixed:
            asc.sync_all()
        asc.set_atomic_add(F)
        asc.data_copy(gm(z + core), result, 8)
        asc.set_atomic_none()

    _, right = both(kernel, "core-race", np.full(16, 9, np.float32), cores=2)
    assert right[:9].tolist() == [1, 2] + [0] * 7
