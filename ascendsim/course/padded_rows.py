"""Copies of a float32 matrix, for drivers. In UB each row starts on a new block."""

import ascendsim as asc

__all__ = ["load_rows", "store_rows"]


@asc.jit
def load_rows(tile: asc.LocalTensor, address: asc.GlobalAddress, rows: int, cols: int) -> None:
    matrix = asc.GlobalTensor()
    matrix.set_global_buffer(address)
    asc.data_copy_pad(tile, matrix, asc.DataCopyExtParams(rows, 4 * cols), asc.DataCopyPadExtParams(asc.float32))


@asc.jit
def store_rows(address: asc.GlobalAddress, tile: asc.LocalTensor, rows: int, cols: int) -> None:
    matrix = asc.GlobalTensor()
    matrix.set_global_buffer(address)
    asc.data_copy_pad(matrix, tile, asc.DataCopyExtParams(rows, 4 * cols))
