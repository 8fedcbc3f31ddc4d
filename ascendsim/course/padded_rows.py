"""Copies of a float32 matrix, for drivers. In UB each row starts on a new block.

Rows are written through views, which pyasc's automatic waits miss. So these copies have barriers, and a driver that
calls them sets `insert_sync=False`, without which pyasc would drop those.
"""

import ascendsim as asc

__all__ = ["load_rows", "store_rows"]


@asc.jit
def load_rows(tile: asc.LocalTensor, address: asc.GlobalAddress, rows: int, cols: int) -> None:
    matrix = asc.GlobalTensor()
    matrix.set_global_buffer(address)
    asc.data_copy_pad(tile, matrix, asc.DataCopyExtParams(rows, 4 * cols), asc.DataCopyPadExtParams(asc.float32))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


@asc.jit
def store_rows(address: asc.GlobalAddress, tile: asc.LocalTensor, rows: int, cols: int) -> None:
    matrix = asc.GlobalTensor()
    matrix.set_global_buffer(address)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy_pad(matrix, tile, asc.DataCopyExtParams(rows, 4 * cols))
