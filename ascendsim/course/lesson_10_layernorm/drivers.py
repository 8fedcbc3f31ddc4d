"""The kernels that call the learner's device functions."""

import ascendsim as asc
from ascendsim.course.padded_rows import load_rows, store_rows


@asc.jit
def load_weight(vector: asc.LocalTensor, address: asc.GlobalAddress, cols: int) -> None:
    """pyasc builds a function for one size of tensor, so load_rows cannot serve for the weights too."""
    weight = asc.GlobalTensor()
    weight.set_global_buffer(address)
    length = asc.DataCopyExtParams(1, cols * vector.dtype.sizeof())
    asc.data_copy_pad(vector, weight, length, asc.DataCopyPadExtParams(vector.dtype))


@asc.jit(insert_sync=False)
def float_tile(
    x: asc.GlobalAddress,
    gamma: asc.GlobalAddress,
    beta: asc.GlobalAddress,
    y: asc.GlobalAddress,
    rows: int,
    cols: int,
    eps: float,
    compute: asc.ConstExpr,
) -> None:
    src, dst = asc.LocalTensorAuto(asc.float32, 8192), asc.LocalTensorAuto(asc.float32, 8192)
    gamma_ub, beta_ub = asc.LocalTensorAuto(asc.float32, 1024), asc.LocalTensorAuto(asc.float32, 1024)
    load_weight(gamma_ub, gamma, cols)
    load_weight(beta_ub, beta, cols)
    load_rows(src, x, rows, cols)  # its barrier waits for the weights too
    compute(dst, src, gamma_ub, beta_ub, rows, cols, asc.ceildiv(cols, 8) * 8, eps)
    store_rows(y, dst, rows, cols)


@asc.jit
def half_rows(
    x: asc.GlobalAddress,
    gamma: asc.GlobalAddress,
    beta: asc.GlobalAddress,
    y: asc.GlobalAddress,
    rows: int,
    cols: int,
    eps: float,
    compute: asc.ConstExpr,
) -> None:
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y)
    gamma_ub, beta_ub = asc.LocalTensorAuto(asc.half, 1024), asc.LocalTensorAuto(asc.half, 1024)
    load_weight(gamma_ub, gamma, cols)
    load_weight(beta_ub, beta, cols)
    one_row, no_padding = asc.DataCopyExtParams(1, 2 * cols), asc.DataCopyPadExtParams(asc.half)
    for row in range(rows):
        src, dst = asc.LocalTensorAuto(asc.half, 1024), asc.LocalTensorAuto(asc.half, 1024)
        asc.data_copy_pad(src, x_gm[row * cols :], one_row, no_padding)
        compute(dst, src, gamma_ub, beta_ub, cols, eps)
        asc.data_copy_pad(y_gm[row * cols :], dst, one_row)
