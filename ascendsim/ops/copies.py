"""Copies between GM and UB. They move bits and convert nothing, but in atomic mode they combine with what is in GM."""

import operator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..device.chip import BLOCK_BYTES, UB_BYTES, Pipe, whole_blocks
from ..device.core import Core, this_core
from ..device.findings import show
from ..device.marks import Lanes, Taint
from ..device.trace import Instruction, Region, Rows
from ..device.unified_buffer import junk
from ..numerics.dtypes import DataType, as_dtype, bfloat16, float32, half, int8, int16, int32
from ..text import _, listed, ngettext, sentences
from . import usual
from .alu import ADD, MAX, MIN, Alu
from .lanes import Placement, check_apart, field
from .params import DataCopyExtParams, DataCopyPadExtParams, DataCopyPadParams, DataCopyParams
from .scalars import at_run_time, coerce, integer
from .table import Family, Kind, Op, Parameter, define
from .tensors import GlobalAddress, GlobalTensor, Tensor
from .vector import COUNT, DST, SRC, check_dtypes, take

MTE2, VECTOR, MTE3 = Pipe.MTE2, Pipe.VECTOR, Pipe.MTE3
_ATOMIC_TYPES = (int8, int16, int32, half, bfloat16, float32)
_ATOMIC_MODES = {"add": ADD, "max": MAX, "min": MIN}


def _pipe(core: Core, op: Op, dst: Tensor, src: Tensor) -> Pipe:
    for tensor in (dst, src):
        if not isinstance(tensor, Tensor):
            fault = _("{op} copies between tensors, not a {kind}.", op=op.name, kind=type(tensor).__name__)
            advice = _("Wrap the pointer in a GlobalTensor, with set_global_buffer.")
            raise TypeError(sentences(fault, advice if isinstance(tensor, GlobalAddress) else None))
    if dst.dtype is not src.dtype:
        check_dtypes(core, op.name, (), dst, src)
    if type(src) is GlobalTensor:
        if type(dst) is GlobalTensor:
            raise TypeError(_("{op} cannot copy from GM to GM: go by way of a LocalTensor.", op=op.name))
        return MTE2
    return MTE3 if type(dst) is GlobalTensor else VECTOR


@lru_cache(maxsize=64)
def _place_rows(count: int, length: int, pitch: int, itemsize: int) -> Placement:
    if count == 1 or pitch == length:
        return 0, count * length, None
    rows = Rows(count, length, pitch, itemsize)
    return 0, rows.span, rows


def _rows(core: Core, role: str, tensor: Tensor, count: int, length: int, pitch: int) -> Region:
    """`count` rows of `length` bytes, whose starts are `pitch` bytes apart."""
    if count * length > UB_BYTES:
        detail = _("This copy moves {n} bytes, more than all of UB, so a device would stop.", n=count * length)
        core.stop("ub-out-of-bounds", detail)
    return tensor.region(core, role, *_place_rows(count, length, pitch, tensor.dtype.itemsize))


def _move(core: Core, op: Op, form: str, pipe: Pipe, target: Region, source: Region, count: int) -> None:
    if pipe is VECTOR and target.start != source.start:
        check_apart(core, op.name, target, source)
    instruction = core.issue(op, form, pipe, target, (source,), count)
    lanes = core.load(instruction, source, as_bits=True)
    if pipe is MTE3 and core.registers.atomic:
        lanes = combined(core, instruction, target, lanes)
    core.store(instruction, target, lanes)


def _data_copy(core: Core, op: Op, dst: Tensor, src: Tensor, count: Any = None, repeat_params: Any = None) -> None:
    if usual.copy(core, op, (dst, src, count)):  # for a count given by name
        return
    pipe, params = _pipe(core, op, dst, src), repeat_params or count
    if isinstance(params, DataCopyParams):
        rows = field(core, "block_count", params.block_count, 12)
        length, src_gap, dst_gap = (
            BLOCK_BYTES * field(core, name, getattr(params, name), 16)
            for name in ("block_len", "src_stride", "dst_stride")
        )
        if rows and length:
            target = _rows(core, "dst", dst, rows, length, length + dst_gap)
            _move(core, op, "rows", pipe, target, _rows(core, "src", src, rows, length, length + src_gap), rows)
        return
    size = dst.dtype.itemsize
    asked = size * field(core, "count", count, 32)
    length = asked - asked % BLOCK_BYTES
    if length != asked:
        detail = ngettext(
            "{n} element of {dtype} is {asked} bytes, and {op} moves whole {block}-byte blocks. "
            "A device copies {copied} and silently drops the last {dropped}.",
            "{n} elements of {dtype} are {asked} bytes, and {op} moves whole {block}-byte blocks. "
            "A device copies {copied} and silently drops the last {dropped}.",
            asked // size, dtype=dst.dtype, asked=asked, op=core.spell(op.name), block=BLOCK_BYTES,
            copied=length // size, dropped=(asked - length) // size,
        )  # fmt: skip
        advice = _("{op} moves any length.", op=core.spell("data_copy_pad"))
        if pipe is VECTOR:  # which data_copy_pad does not serve
            advice = _("Within UB, round the count up to {n}.", n=whole_blocks(asked) // size)
        core.report("length-truncated", sentences(detail, advice))
    if length:
        _move(core, op, "count", pipe, dst.region(core, "dst", 0, length), src.region(core, "src", 0, length), 1)


def _data_copy_pad(core: Core, op: Op, dst: Tensor, src: Tensor, data_copy_params: Any, pad_params: Any = None) -> None:
    pipe, size, params = _pipe(core, op, dst, src), dst.dtype.itemsize, data_copy_params
    wide = isinstance(params, DataCopyExtParams)
    if pipe is VECTOR or not (wide or isinstance(params, DataCopyParams)) or (pad_params is None) != (pipe is MTE3):
        usage = _(
            "Write data_copy_pad(local, global, DataCopyExtParams(...), DataCopyPadExtParams(dtype, ...)) to load, "
            "and data_copy_pad(global, local, DataCopyExtParams(...)) to store."
        )
        raise TypeError(usage)
    count = field(core, "block_count", params.block_count, 12)
    length = field(core, "block_len", params.block_len, 21 if wide else 16)
    src_gap = field(core, "src_stride", params.src_stride, 32 if wide else 16)
    dst_gap = field(core, "dst_stride", params.dst_stride, 32 if wide else 16)
    if length % size:
        detail = _(
            "{name} is in bytes, and {length} is no whole number of {dtype} elements. Multiply the count by {size}.",
            name=core.spell("block_len"), length=length, dtype=dst.dtype, size=size,
        )  # fmt: skip
        core.report("field-range", detail, lesson="06_tails")
        length -= length % size
    if not count or not length:
        return
    if pad_params is None:
        source = _rows(core, "src", src, count, length, whole_blocks(length) + src_gap * BLOCK_BYTES)
        _move(core, op, "rows", pipe, _rows(core, "dst", dst, count, length, length + dst_gap), source, count)
        return
    left, right = _paddings(core, op, pad_params, dst)
    written = whole_blocks(length + (left + right) * size)
    target = _rows(core, "dst", dst, count, written, written + dst_gap * BLOCK_BYTES)
    source = _rows(core, "src", src, count, length, length + src_gap)
    if written == length:
        _move(core, op, "rows", pipe, target, source, count)
    else:
        _load_padded(core, core.issue(op, "rows", pipe, target, (source,), count), left, bool(left or right))


def _paddings(core: Core, op: Op, params: DataCopyPadExtParams | DataCopyPadParams, dst: Tensor) -> tuple[int, int]:
    """Read the pad parameters. With is_pad, their value goes into the register that set_pad_value sets."""
    dtype = dst.dtype
    if isinstance(params, DataCopyPadExtParams):
        check_dtypes(core, op.name, (), dst, params)
    if params.is_pad and isinstance(params, DataCopyPadExtParams):
        core.registers.pad_bits = _bits(core, params.padding_value, dtype)
    elif params.is_pad:
        core.registers.pad_bits = integer(params.padding_value, "padding_value")
    left, right = (field(core, name, getattr(params, name), 8) for name in ("left_padding", "right_padding"))
    if max(left, right) * dtype.itemsize > BLOCK_BYTES:
        detail = _(
            "A padding may be {block} bytes at most: {most} elements of {dtype}, not {n}.",
            block=BLOCK_BYTES, most=BLOCK_BYTES // dtype.itemsize, dtype=dtype, n=max(left, right),
        )  # fmt: skip
        core.report("field-range", detail, lesson="06_tails")
    if dtype.itemsize == 8 and params.is_pad and core.registers.pad_bits:
        core.report("field-range", _("For 64-bit types {name} must be 0.", name=core.spell("padding_value")))
    return left, right


def _load_padded(core: Core, instruction: Instruction, left: int, has_padding: bool) -> None:
    target, source = instruction.regions
    count, dtype, pad_bits = instruction.repeats, target.dtype, core.registers.pad_bits
    column = np.arange(target.lanes // count) - left
    is_data = (column >= 0) & (column < source.lanes // count)
    # With no padding asked for, the filler repeats the first element of its row.
    index = (np.arange(count)[:, None] * (source.lanes // count) + np.where(is_data, column, 0)).ravel()
    lanes, added = take(core.load(instruction, source), index), np.tile(~is_data, count)
    if not core.launch.trace.partial:
        instruction.feeds = index.__getitem__
    taint, describe = Taint.PADDING, _describe_filler
    if has_padding and pad_bits is None:
        lanes.values[added] = np.resize(junk().view(dtype.dtype), np.count_nonzero(added))
        taint, describe = Taint.JUNK, partial(_describe_junk, core.spell("is_pad"), core.spell("set_pad_value"))
    elif has_padding and pad_bits is not None:
        lanes.values.view(dtype.bits_dtype)[added] = pad_bits % (1 << dtype.bitwidth)
        describe = _describe_padding
    marks = core.mark(taint, instruction, added, lanes.marks, describe, lanes.values)
    core.store(instruction, target, Lanes(lanes.values, marks))


def _describe_filler(value: Any) -> str:
    return _("This lane fills up the last block with {value}, its row's first element.", value=show(value))


def _describe_padding(value: Any) -> str:
    return _("This lane is padding, and holds {value}.", value=show(value))


def _describe_junk(flag: str, call: str, value: Any) -> str:
    given = {"flag": flag, "call": call, "value": show(value)}
    return _("This lane is padding, but with {flag} off and no {call} it holds junk ({value}).", **given)


def _bits(core: Core, value: Any, dtype: DataType) -> int:
    return int(np.array(coerce(core, value, dtype), dtype.dtype).view(dtype.bits_dtype))


def set_pad_value(padding_value: Any, pos: Any = None) -> None:
    """Set the padding for later copies with is_pad=False. It is kept as bits, so give it in the tensor's own type."""
    core, value = this_core(), at_run_time(padding_value)
    core.registers.pad_bits = _bits(core, value, value.dtype)


_LOAD, _STORE = (DST, SRC._replace(kind=Kind.GLOBAL)), (DST._replace(kind=Kind.GLOBAL), SRC)
_ROWS = Parameter("repeat_params", Kind.STRUCT, DataCopyParams)
_WIDE, _NARROW = (Parameter("data_copy_params", Kind.STRUCT, each) for each in (DataCopyExtParams, DataCopyParams))
_WIDE_PAD, _PAD = (Parameter("pad_params", Kind.STRUCT, each) for each in (DataCopyPadExtParams, DataCopyPadParams))

# fmt: off
data_copy = define(
    "data_copy", Family.COPY,
    _("Copies whole 32-byte blocks: count elements, rounded down, or rows whose length and gaps are in blocks."),
    [(*way, size) for size in (COUNT, _ROWS) for way in (_LOAD, _STORE, (DST, SRC))], _data_copy,
    pipe=None, exact=operator.pos, usual=usual.copy,
    omits=_("The slice, ND/NZ and enhanced forms of data_copy are not simulated."),
)
data_copy_pad = define(
    "data_copy_pad", Family.COPY,
    _("Copies rows of any length in bytes. In UB each row starts on a block, and a load fills up its last block."),
    [(*_LOAD, _WIDE, _WIDE_PAD), (*_LOAD, _NARROW, _PAD), (*_STORE, _WIDE), (*_STORE, _NARROW)],
    _data_copy_pad, pipe=None,
)
# fmt: on


# Atomic mode.


def set_atomic_type(dtype: DataType) -> None:
    core = this_core()
    if as_dtype(dtype) not in _ATOMIC_TYPES:
        detail = _("A2 has no atomics for {dtype}, only for {only}.", dtype=dtype, only=listed(_ATOMIC_TYPES))
        core.stop("unsupported-dtype", detail)
    core.registers.atomic_dtype = as_dtype(dtype)


def _turn_on(mode: str, dtype: DataType) -> None:
    set_atomic_type(dtype)
    this_core().registers.atomic = mode


def set_atomic_add(dtype: DataType) -> None:
    """Later copies to GM add to it, until set_atomic_none. GM is not zeroed first."""
    _turn_on("add", dtype)


def set_atomic_max(dtype: DataType) -> None:
    _turn_on("max", dtype)


def set_atomic_min(dtype: DataType) -> None:
    _turn_on("min", dtype)


def set_atomic_none() -> None:
    this_core().registers.atomic = None


def combined(core: Core, instruction: Instruction, target: Region, lanes: Lanes) -> Lanes:
    """What an atomic copy leaves in GM."""
    registers = core.registers
    if registers.atomic_dtype is not target.dtype:
        detail = _(
            "Atomic mode is set for {set_for}, but this copies {dtype}. A device would combine the bits in the wrong "
            "type. For a plain copy, call {off} first. To combine, set the mode again for {dtype}.",
            set_for=registers.atomic_dtype, dtype=target.dtype, off=core.spell("set_atomic_none"),
        )  # fmt: skip
        core.report("mask-state", detail)
    instruction.mode = mode = str(registers.atomic)
    old = Lanes(core.launch.memories[target.home].read(target))
    return _ATOMIC_MODES[mode](Alu(core, instruction, target.dtype), old, lanes)
