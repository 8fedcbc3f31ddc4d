"""Bugs of UB and its queues."""

# ruff: noqa: SIM108 (pyasc prunes an if statement, but not a conditional expression)

import ascendsim as asc

from .parts import Address, Example, floats, load, store


@asc.jit
def queued_add(z: Address, x: Address, y: Address, fixed: asc.ConstExpr) -> None:
    pipe, outbox = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 1)
    x_queue, y_queue = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    if fixed:
        pipe.init_buffer(x_queue, 1, 32 * 4)
    else:
        pipe.init_buffer(x_queue, 1, 32)
    pipe.init_buffer(y_queue, 1, 32 * 4)
    pipe.init_buffer(outbox, 1, 32 * 4)
    a, b, c = x_queue.alloc_tensor(asc.float32), y_queue.alloc_tensor(asc.float32), outbox.alloc_tensor(asc.float32)
    asc.data_copy(a, x_gm, 32)
    load(b, y, 32)
    x_queue.enque(a)
    y_queue.enque(b)
    a, b = x_queue.deque(asc.float32), y_queue.deque(asc.float32)
    asc.add(c, a, b, 32)
    outbox.enque(c)
    c = outbox.deque(asc.float32)
    store(z, c, 32)
    x_queue.free_tensor(a)
    y_queue.free_tensor(b)
    outbox.free_tensor(c)


@asc.jit
def double_long_row(z: Address, x: Address, n: int, fixed: asc.ConstExpr) -> None:
    pipe, inbox, outbox = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    if fixed:
        tile = 8192
    else:
        tile = n
    pipe.init_buffer(inbox, 1, tile * 4)
    pipe.init_buffer(outbox, 1, tile * 4)
    for start in range(0, n, tile):
        count = n - start if n - start < tile else tile
        src, dst = inbox.alloc_tensor(asc.float32), outbox.alloc_tensor(asc.float32)
        load(src, x + start, count)
        inbox.enque(src)
        src = inbox.deque(asc.float32)
        asc.muls(dst, src, 2.0, count)
        inbox.free_tensor(src)
        outbox.enque(dst)
        dst = outbox.deque(asc.float32)
        store(z + start, dst, count)
        outbox.free_tensor(dst)


@asc.jit
def sum_of_nine(z: Address, x: Address, fixed: asc.ConstExpr) -> None:
    pipe, outbox = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(outbox, 1, 8 * 4)
    total = outbox.alloc_tensor(asc.float32)
    asc.duplicate(total, 0.0, 8)
    if fixed:
        rows_in_a_queue = 9
    else:
        rows_in_a_queue = 1
    for first in asc.static_range(0, 9, rows_in_a_queue):
        inbox = asc.TQue(asc.TPosition.VECIN, 1)
        pipe.init_buffer(inbox, 1, rows_in_a_queue * 8 * 4)
        rows = inbox.alloc_tensor(asc.float32)
        load(rows, x + first * 8, rows_in_a_queue * 8)
        inbox.enque(rows)
        rows = inbox.deque(asc.float32)
        for r in asc.static_range(rows_in_a_queue):
            asc.add(total, total, rows[r * 8 :], 8)
        inbox.free_tensor(rows)
    outbox.enque(total)
    total = outbox.deque(asc.float32)
    store(z, total, 8)
    outbox.free_tensor(total)


EXAMPLES = [
    Example(queued_add, [floats([1] * 32), floats([2] * 32)], floats([3] * 32)),
    Example(double_long_row, [floats([1] * 24584), 24584], floats([2] * 24584)),
    Example(sum_of_nine, [floats([1] * 72)], floats([9] * 8)),
]
