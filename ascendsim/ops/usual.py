"""The usual instruction, in one piece: a count, operands that were just written whole and unmarked, and no race.

Most of a loop is such instructions, and most of what the general path asks has an obvious answer for them. Here every
check comes first, and changes nothing. If one fails, the caller takes the general path, which can say what is wrong.
tests/ops/test_usual.py holds the two paths to the same trace.
"""

from typing import Any

from ..device.chip import BLOCK_BYTES, REPEAT_BYTES
from ..device.core import Core
from ..device.marks import Lanes
from ..device.ordering import GUARDS, MTE2, MTE3, VECTOR
from ..device.registers import ALL_LANES
from ..device.trace import Instruction, Region
from .alu import Alu
from .scalars import Scalar
from .tensors import GlobalTensor, LocalTensor

_new = object.__new__  # filling a Region in here is twice as quick as its constructor


def source(tensor: Any, role: str, span: int, known: int) -> Region | None:
    """An operand to read, if it is all that was last written to its buffer. `known` is the pipe's clock.

    No buffer has a `latest` once any two share bytes.
    """
    buffer, start = tensor._buffer, tensor._start
    last = buffer.latest
    if last is None or last.start != start or last.stop != start + span:
        return None
    if last.dtype is not tensor.dtype or span > tensor._size or start % BLOCK_BYTES:
        return None
    if tensor._lease != buffer.lease or buffer.queued or known - buffer.written & GUARDS != GUARDS:
        return None
    region = _new(Region)
    region.role, region.home = role, buffer
    region.dtype, region.whole_auto = last.dtype, type(tensor) is not LocalTensor
    region.start, region.stop = start, last.stop
    region.layout = region.values = region.marks = None
    return region


def target(tensor: Any, span: int, known: int) -> Region | None:
    """An operand to write, if it is the start of a buffer that no other pipe may still be using."""
    buffer, start = tensor._buffer, tensor._start
    if start != buffer.start or start % BLOCK_BYTES or span > tensor._size or (stop := start + span) > buffer.stop:
        return None
    if tensor._lease != buffer.lease or buffer.queued or known - buffer.touched & GUARDS != GUARDS:
        return None
    region = _new(Region)
    region.role, region.home = "dst", buffer
    region.dtype, region.whole_auto = tensor.dtype, type(tensor) is not LocalTensor
    region.start, region.stop = start, stop
    region.layout = region.values = region.marks = None
    return region


def write(core: Core, instruction: Instruction, region: Region, lanes: Lanes) -> None:
    buffer: Any = region.home
    # It has waited for every earlier access, so whoever waits for it has too.
    buffer.touched = buffer.written = instruction.stamp
    buffer.accesses.append((instruction, region, True))
    core.allocations.last_writer[region.start] = instruction
    core.ub.write(region, lanes)
    if lanes.marks is not None:
        core.keep(region, lanes)
    elif not core.trace.partial:
        region.values = lanes.values
        core.launch.kept_bytes += region.stop - region.start


def copy(core: Core, op: Any, given: tuple[Any, ...]) -> bool:
    """Copy a count between GM and UB, or give False."""
    dst, src, count = given
    if type(count) is Scalar:
        count = count.value
    if type(dst) is LocalTensor and type(src) is GlobalTensor:
        move, in_gm, role = _load, src, "src"
    elif type(dst) is GlobalTensor and type(src) is LocalTensor:
        move, in_gm, role = _store, dst, "dst"
    else:
        return False
    if type(count) is not int or dst.dtype is not src.dtype or not core.ub.buffers_apart:
        return False
    span, start, array = count * dst.dtype.itemsize, in_gm._start, in_gm._array
    if span <= 0 or span % BLOCK_BYTES or start < 0 or (stop := start + span) > array.nbytes:
        return False
    region = _new(Region)
    region.role, region.home = role, array
    region.dtype, region.whole_auto = dst.dtype, False
    region.start, region.stop = start, stop
    region.layout = region.values = region.marks = None
    return move(core, op, dst, src, span, region)


def _load(core: Core, op: Any, dst: Any, src: Any, span: int, in_gm: Region) -> bool:
    pipe = core.ordering.mte2
    in_ub = target(dst, span, pipe.waited | pipe.given)
    if in_ub is None or dst._buffer.keeps_tiles:
        return False
    memory = core.launch.memories[src._array]
    instruction = core.issue(op, "count", MTE2, in_ub, (in_gm,))
    if memory.writes.all:
        core.ordering.touch_gm(instruction, in_gm, memory, None)
    else:  # an input, whose reads cannot race
        memory.reads.all.append((instruction, in_gm))
    write(core, instruction, in_ub, Lanes(memory.read(in_gm)))
    in_gm.values = in_ub.values
    return True


def _store(core: Core, op: Any, dst: Any, src: Any, span: int, in_gm: Region) -> bool:
    pipe, memory, buffer = core.ordering.mte3, core.launch.memories[dst._array], src._buffer
    in_ub = source(src, "src", span, pipe.waited | pipe.given)
    if in_ub is None or core.registers.atomic or not memory.writeable:
        return False
    instruction, values = core.issue(op, "count", MTE3, in_gm, (in_ub,)), buffer.lanes.values
    buffer.touched = buffer.touched & pipe.others | pipe.stamp
    buffer.accesses.append((instruction, in_ub, False))
    if not core.trace.partial:
        in_gm.values = in_ub.values = values
    core.ordering.touch_gm(instruction, in_gm, memory, values)
    memory.write(in_gm, values)
    return True


def binary(core: Core, op: Any, given: tuple[Any, ...]) -> bool:
    """Compute a count of lanes from two tensors, or give False, as for a running total or a shifted overlap."""
    dst, src0, src1, count = given
    if type(count) is Scalar:
        count = count.value
    if not (type(dst) is type(src0) is type(src1) is LocalTensor and type(count) is int):
        return False
    dtype, x, y = dst.dtype, src0._buffer, src1._buffer
    if not (dtype is src0.dtype is src1.dtype and dtype in op.dtypes and count > 0):
        return False
    if dst._buffer in (x, y) and (op.accumulates or (src0._start, src1._start) != (x.start, y.start)):
        return False
    pipe, mask = core.ordering.vector, core.registers.mask
    if mask.value != ALL_LANES or mask.counter_mode or mask.is_count:
        return False
    span, known = count * dtype.itemsize, pipe.waited | pipe.given
    out, a, b = target(dst, span, known), source(src0, "src0", span, known), source(src1, "src1", span, known)
    if out is None or a is None or b is None:
        return False
    instruction = core.issue(op, "count", VECTOR, out, (a, b), -(-span // REPEAT_BYTES))
    x.touched = x.touched & pipe.others | pipe.stamp
    y.touched = y.touched & pipe.others | pipe.stamp
    x.accesses.append((instruction, a, False))
    y.accesses.append((instruction, b, False))
    if not core.trace.partial:
        a.values, b.values = x.lanes.values, y.lanes.values
    if op.accumulates:
        core.allocations.absorbed.pop(out.start, None)  # what ran up there is gone
    write(core, instruction, out, op.formula(Alu(core, instruction, dtype), x.lanes, y.lanes))
    return True
