"""Bugs from public reports, about lengths, tails, masks and buffers. A kernel is wrong or right by its `fixed` flag."""

import numpy as np
import pytest

import ascendsim as asc
from tests.field_bugs.judge import both
from tests.kernels import VECIN, VECOUT, copy_out, gm, load, store

F = asc.float32
DENSE = asc.UnaryRepeatParams()


def floats(values):
    return np.array(values, np.float32)


def test_datacopy_rounds_down():
    def kernel(z, x, fixed):
        tile = load(x, 12)
        if fixed:
            copy_out(gm(z), tile, 12)
        else:
            asc.data_copy(gm(z), tile, 12)  # blamed

    wrong, right = both(kernel, "length-truncated", floats([-1] * 12), floats(range(1, 13)))
    assert wrong.tolist() == [*range(1, 9), -1, -1, -1, -1]
    assert right.tolist() == list(range(1, 13))


def test_ub_offset_misaligned():
    def kernel(z, x, fixed):
        view = load(x, 24)[8 if fixed else 1 :]
        asc.adds(view, view, 1.0, 8)  # blamed
        store(z, view, 8)

    wrong, right = both(kernel, "misaligned", floats([0] * 8), floats([1] * 24))
    assert (wrong == 0).all()
    assert (right == 2).all()


def test_narrow_rows_are_padded():
    def kernel(z, x, fixed):
        tile, rows = asc.LocalTensorAuto(F, 16), asc.DataCopyExtParams(*((1, 32) if fixed else (2, 16)))
        asc.data_copy_pad(tile, gm(x), rows, asc.DataCopyPadExtParams(F))
        asc.adds(tile, tile, 10.0, 8)
        asc.data_copy_pad(gm(z), tile, rows)

    wrong, right = both(kernel, None, floats([0] * 8), floats(range(1, 9)))
    assert wrong.tolist() == [11, 12, 13, 14, 5, 6, 7, 8]
    assert right.tolist() == list(range(11, 19))


def test_softmax_zero_padding():
    def kernel(z, x, fixed):
        tile, result = asc.LocalTensorAuto(F, 8), asc.LocalTensorAuto(F, 8)
        pad = asc.DataCopyPadExtParams(F, True, 0, 1, float("-inf") if fixed else 0.0)
        asc.data_copy_pad(tile, gm(x), asc.DataCopyExtParams(1, 28), pad)  # blamed
        asc.reduce_max(result, tile, result, 8)
        asc.adds(tile, tile, 0.0 - result.get_value(0), 8)
        asc.exp(tile, tile, 8)
        asc.reduce_sum(result, tile, result, 8)
        asc.muls(tile, tile, 1.0 / result.get_value(0), 8)
        store(z, tile, 7)

    wrong, right = both(kernel, "padding-used", floats([0] * 7), floats([1] * 7))
    assert wrong == pytest.approx([0.135724] * 7, rel=1e-5)
    assert right == pytest.approx([1 / 7] * 7)


def test_last_tile_full_rows():
    def kernel(z, x, fixed):
        tile = asc.LocalTensorAuto(F, 16)
        for row in range(0, 3, 2):
            count = min(2, 3 - row) * 8
            asc.data_copy(tile, gm(x)[row * 8 :], count if fixed else 16)  # blamed
            asc.muls(tile, tile, 2.0, count)
            store(z + row * 8, tile, count)

    wrong, right = both(kernel, "gm-out-of-bounds", floats([0] * 24), floats(range(1, 25)))
    assert wrong.tolist() == right.tolist() == list(range(2, 49, 2))


def test_compare_skips_tail():
    def kernel(z, x, fixed):
        tile, bits = load(x, 72, room=128), asc.LocalTensorAuto(asc.uint8, 32)
        asc.duplicate(bits.reinterpret_cast(asc.uint16), 0, 16)
        asc.compare_scalar(bits, tile, 0.0, asc.CMPMODE.GT, 128 if fixed else 72)  # blamed
        asc.select(tile, bits, tile, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 72)
        store(z, tile, 72)

    wrong, right = both(kernel, "length-truncated", floats([-1] * 72), floats([1] * 72))
    assert wrong.tolist() == [1] * 64 + [0] * 8
    assert (right == 1).all()


def test_repeat_count_wraps():
    def kernel(z, fixed):
        tile = asc.LocalTensorAuto(F, 16384)
        asc.duplicate(tile, 0.0, 64, 255 if fixed else 256, 1, 8)  # blamed
        if fixed:
            asc.duplicate(tile[255 * 64 :], 0.0, 64, 1, 1, 8)
        store(z, tile, 16384)

    wrong, right = both(kernel, "field-range", floats([1] * 16384))
    assert not np.isin(wrong, [0, 1]).any()
    assert (right == 0).all()


def test_row_stride_floored():
    def kernel(z, x, fixed):
        result, stride = asc.LocalTensorAuto(F, 8), 96 // 8 if fixed else 96 // 64 * 8
        asc.whole_reduce_max(result, load(x, 192), 64, 2, 1, 1, stride, asc.ReduceOrder.ORDER_ONLY_VALUE)
        store(z, result, 2)

    wrong, right = both(kernel, None, floats([0, 0]), floats([9] * 96 + [2] * 96))
    assert (wrong.tolist(), right.tolist()) == ([9, 9], [9, 2])


def test_mask_mode_leaks():
    def kernel(z, x, fixed):
        tile = load(x, 64)
        asc.set_mask_count()
        asc.set_vector_mask(8, dtype=F, mode=asc.MaskMode.COUNTER)
        asc.muls(tile, tile, 1.0, 0, 1, DENSE, is_set_mask=False)
        if fixed:
            asc.set_mask_norm()
            asc.reset_mask()
        asc.adds(tile, tile, 1.0, 64, 1, DENSE, is_set_mask=False)  # blamed
        store(z, tile, 64)

    wrong, right = both(kernel, "mask-state", floats([0] * 64), floats([1] * 64))
    assert wrong.tolist() == [2] * 8 + [1] * 56
    assert (right == 2).all()


def through(queue, tensor):
    queue.enque(tensor)
    return queue.deque(F)


def test_initbuffer_takes_bytes():
    def kernel(z, x, y, fixed):
        pipe, in_x, in_y, out = asc.TPipe(), asc.TQue(VECIN, 1), asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1)
        for queue, size in (in_x, 128 if fixed else 32), (in_y, 128), (out, 128):
            pipe.init_buffer(queue, 1, size)
        a, b, c = in_x.alloc_tensor(F), in_y.alloc_tensor(F), out.alloc_tensor(F)
        asc.data_copy(a, gm(x), 32)  # blamed
        asc.data_copy(b, gm(y), 32)
        asc.add(c, through(in_x, a), through(in_y, b), 32)
        asc.data_copy(gm(z), through(out, c), 32)
        for queue, tensor in (in_x, a), (in_y, b), (out, c):
            queue.free_tensor(tensor)

    wrong, right = both(kernel, "ub-out-of-bounds", floats([0] * 32), floats([1] * 32), floats([2] * 32))
    assert wrong.tolist() == [3] * 8 + [4] * 24
    assert (right == 3).all()


def test_tile_exceeds_ub():
    def kernel(z, x, fixed):
        pipe, into, out, tile = asc.TPipe(), asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1), 8192 if fixed else 24584
        pipe.init_buffer(into, 1, tile * 4)
        pipe.init_buffer(out, 1, tile * 4)  # blamed
        for start in range(0, 24584, tile):
            a, b, count = into.alloc_tensor(F), out.alloc_tensor(F), min(tile, 24584 - start)
            asc.data_copy(a, gm(x)[start:], count)
            asc.muls(b, through(into, a), 2.0, count)
            asc.data_copy(gm(z)[start:], through(out, b), count)
            into.free_tensor(a)
            out.free_tensor(b)

    wrong, right = both(kernel, "ub-capacity", floats([0] * 24584), floats([1] * 24584))
    assert (wrong == 0).all()
    assert (right == 2).all()


def test_too_many_queue_buffers():
    def kernel(z, x, fixed):
        pipe, out = asc.TPipe(), asc.TQue(VECOUT, 1)
        pipe.init_buffer(out, 1, 32)
        total, count = out.alloc_tensor(F), 72 if fixed else 8
        asc.duplicate(total, 0.0, 8)
        for start in range(0, 72, count):
            queue = asc.TQue(VECIN, 1)
            pipe.init_buffer(queue, 1, count * 4)  # blamed
            tile = queue.alloc_tensor(F)
            asc.data_copy(tile, gm(x)[start:], count)
            through(queue, tile)
            for part in range(0, count, 8):
                asc.add(total, total, tile[part:], 8)
            queue.free_tensor(tile)
        asc.data_copy(gm(z), through(out, total), 8)
        out.free_tensor(total)

    _, right = both(kernel, "queue-misuse", floats([0] * 8), floats([1] * 72))
    assert (right == 9).all()
