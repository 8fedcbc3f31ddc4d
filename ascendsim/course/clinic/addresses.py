"""Bugs of lengths, tails, masks and strides."""

# ruff: noqa: SIM108 (pyasc prunes an if statement, but not a conditional expression)

import ascendsim as asc

from .parts import Address, Example, fill_with_sum, floats, load, store


@asc.jit(insert_sync=False)
def copy_row(z: Address, x: Address, n: int, fixed: asc.ConstExpr) -> None:
    z_gm, tile = asc.GlobalTensor(), asc.LocalTensorAuto(asc.float32, 16)
    z_gm.set_global_buffer(z)
    load(tile, x, n)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    if fixed:
        asc.data_copy_pad(z_gm, tile, asc.DataCopyExtParams(1, 4 * n))
    else:
        asc.data_copy(z_gm, tile, n)


@asc.jit(insert_sync=False)
def packed_scratch(z: Address, fixed: asc.ConstExpr) -> None:
    scratch = asc.LocalTensorAuto(asc.float32, 24)
    asc.duplicate(scratch, 1.0, 24)
    if fixed:
        values = scratch[8:]  # element 0 is kept for a counter
    else:
        values = scratch[1:]  # element 0 is kept for a counter
    asc.adds(values, values, 1.0, 8)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    store(z, values, 8)


@asc.jit(insert_sync=False)
def add_ten(z: Address, x: Address, rows: int, columns: int, fixed: asc.ConstExpr) -> None:
    x_gm, z_gm, tile = asc.GlobalTensor(), asc.GlobalTensor(), asc.LocalTensorAuto(asc.float32, 16)
    x_gm.set_global_buffer(x)
    z_gm.set_global_buffer(z)
    if fixed:
        shape = asc.DataCopyExtParams(1, 4 * rows * columns)
    else:
        shape = asc.DataCopyExtParams(rows, 4 * columns)
    asc.data_copy_pad(tile, x_gm, shape, asc.DataCopyPadExtParams(asc.float32))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.adds(tile, tile, 10.0, rows * columns)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy_pad(z_gm, tile, shape)


@asc.jit
def softmax_of_seven(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    x_gm, result = asc.GlobalTensor(), asc.LocalTensorAuto(asc.float32, 8)
    x_gm.set_global_buffer(x)
    tile, total = asc.LocalTensorAuto(asc.float32, 8), asc.LocalTensorAuto(asc.float32, 8)
    if fixed:
        padding = asc.DataCopyPadExtParams(asc.float32, True, 0, 1, float("-inf"))
    else:
        padding = asc.DataCopyPadExtParams(asc.float32, True, 0, 1, 0.0)
    asc.data_copy_pad(tile, x_gm, asc.DataCopyExtParams(1, 28), padding)
    asc.reduce_max(total, tile, total, 8)
    asc.adds(tile, tile, 0.0 - total.get_value(0), 8)
    asc.exp(tile, tile, 8)
    fill_with_sum(total, tile, 8)
    asc.div(result, tile, total, 8)
    store(z, result, 7)


@asc.jit
def double_rows(z: Address, x: Address, rows: int, fixed: asc.ConstExpr) -> None:
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    for first in range(0, rows, 2):
        tile, result = asc.LocalTensorAuto(asc.float32, 2 * 8), asc.LocalTensorAuto(asc.float32, 2 * 8)
        here = rows - first if rows - first < 2 else 2
        if fixed:
            asc.data_copy(tile, x_gm[first * 8 :], here * 8)
        else:
            asc.data_copy(tile, x_gm[first * 8 :], 2 * 8)
        asc.muls(result, tile, 2.0, here * 8)
        store(z + first * 8, result, here * 8)


@asc.jit
def keep_positive(z: Address, x: Address, n: int, fixed: asc.ConstExpr) -> None:
    tile, result = asc.LocalTensorAuto(asc.float32, 128), asc.LocalTensorAuto(asc.float32, 128)
    bits = asc.LocalTensorAuto(asc.uint8, 32)
    asc.duplicate(bits.reinterpret_cast(asc.uint16), 0, 16)
    load(tile, x, n)
    if fixed:
        asc.compare_scalar(bits, tile, 0.0, asc.CMPMODE.GT, asc.ceildiv(n, 64) * 64)
    else:
        asc.compare_scalar(bits, tile, 0.0, asc.CMPMODE.GT, n)
    asc.select(result, bits, tile, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, n)
    store(z, result, n)


@asc.jit
def fill_zeros(z: Address, n: int, fixed: asc.ConstExpr) -> None:
    tile = asc.LocalTensorAuto(asc.float32, 16384)
    if fixed:
        asc.duplicate(tile, 0.0, n)
    else:
        asc.duplicate(tile, 0.0, 64, n // 64, 1, 8)  # mask, repeats, block stride, repeat stride
    store(z, tile, n)


@asc.jit(insert_sync=False)
def row_maxima(z: Address, x: Address, columns: int, fixed: asc.ConstExpr) -> None:
    tile, peaks = asc.LocalTensorAuto(asc.float32, 192), asc.LocalTensorAuto(asc.float32, 8)
    load(tile, x, 2 * columns)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    if fixed:
        stride = columns // 8
    else:
        stride = columns // 64 * 8
    # The largest of the first 64 values in each of two rows.
    asc.whole_reduce_max(peaks, tile, 64, 2, 1, 1, stride, asc.ReduceOrder.ORDER_ONLY_VALUE)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    store(z, peaks, 2)


@asc.jit(insert_sync=False)
def two_steps(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    tile, head = asc.LocalTensorAuto(asc.float32, 64), asc.LocalTensorAuto(asc.float32, 64)
    load(tile, x, 64)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.set_mask_count()
    asc.set_vector_mask(8, dtype=asc.float32, mode=asc.MaskMode.COUNTER)
    asc.muls(head, tile, 2.0, 8, 1, asc.UnaryRepeatParams(), is_set_mask=False)
    if fixed:
        asc.set_mask_norm()
        asc.reset_mask()
    asc.adds(tile, tile, 1.0, 64, 1, asc.UnaryRepeatParams(), is_set_mask=False)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    store(z, tile, 64)


EXAMPLES = [
    Example(copy_row, [floats(range(1, 13)), 12], floats(range(1, 13))),
    Example(packed_scratch, [], floats([2] * 8)),
    Example(add_ten, [floats(range(1, 9)), 2, 4], floats(range(11, 19))),
    Example(softmax_of_seven, [floats([1] * 7)], floats([1 / 7] * 7)),
    Example(double_rows, [floats(range(1, 25)), 3], floats(range(2, 49, 2))),
    Example(keep_positive, [floats([1] * 72), 72], floats([1] * 72)),
    Example(fill_zeros, [16384], floats([0] * 16384)),
    Example(row_maxima, [floats([9] * 96 + [2] * 96), 96], floats([9, 2])),
    Example(two_steps, [floats([1] * 64)], floats([2] * 64)),
]
