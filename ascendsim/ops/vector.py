"""The one path that every element-wise instruction takes: types, lanes, addresses, loading, computing, storing."""

import math
from collections.abc import Callable, Collection
from copy import copy
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..device.chip import REPEAT_BYTES, Pipe
from ..device.core import Core
from ..device.findings import show
from ..device.marks import Lanes, Taint, merge, taints
from ..device.trace import Instruction, Region
from ..numerics.dtypes import DataType, bfloat16, float32, float64, half, int8, int16, int32, uint8, uint16, uint32
from ..numerics.rounding import Array
from ..text import _, listed, sentences
from . import usual
from .alu import MATERIAL_SHARE, Alu, marks_of
from .lanes import (
    LiveLanes,
    Strides,
    check_apart,
    count_form,
    field,
    lane_numbers,
    mask_form,
    operand,
    place,
    repeats_interfere,
)
from .params import BinaryRepeatParams, UnaryRepeatParams
from .scalars import coerce, describe_conversion, mark_when_moved
from .table import Family, Form, Kind, Op, Parameter
from .tensors import GlobalAddress, GlobalTensor, LocalTensor

VECTOR = Pipe.VECTOR  # looking up a member of an enum is slow
_MOVE, _FILL, _ITEMSIZE = Family.MOVE, Family.FILL, attrgetter("dtype.itemsize")
FLOATS = (half, float32)
ARITHMETIC = (half, float32, int16, int32)
MOVABLE = (half, bfloat16, float32, int16, uint16, int32, uint32)

DST, SRC, SRC0, SRC1 = (Parameter(name, Kind.LOCAL) for name in ("dst", "src", "src0", "src1"))
SCALAR, MASK = Parameter("scalar", Kind.SCALAR), Parameter("mask", Kind.MASK)
COUNT, REPEAT_TIMES, REPEAT_TIME = (Parameter(name, Kind.INTEGER) for name in ("count", "repeat_times", "repeat_time"))
SETS_MASK = Parameter("is_set_mask", Kind.FLAG, default=True, cpp="template")
ALWAYS_SETS_MASK = SETS_MASK._replace(cpp="lacks", pyasc="drops")

_ROLES = (), ("src", "dst"), ("src0", "src1", "dst")  # by the number of sources
NO_SCALAR: Any = object()
Extent = tuple[LiveLanes, tuple[Strides, ...]]  # with the strides of dst, then of each source
DENSE: tuple[Strides, ...] = (None, None, None)


def by_count_or_mask(head: Form, params: type, count_ends: Form = (ALWAYS_SETS_MASK,)) -> tuple[Form, Form]:
    """The two forms that most instructions have."""
    repeat_params = Parameter("repeat_params", Kind.STRUCT, params)
    return (*head, COUNT, *count_ends), (*head, MASK, REPEAT_TIMES, repeat_params, SETS_MASK)


def check_local(core: Core, op: Op, *tensors: Any) -> None:
    for tensor in tensors:
        if not isinstance(tensor, LocalTensor):
            fault = _("{op} works on LocalTensors, not on a {kind}.", op=op.name, kind=type(tensor).__name__)
            advice = _("Vector instructions cannot reach GM: {copy} the tile into UB.", copy=core.spell("data_copy"))
            raise TypeError(sentences(fault, advice if isinstance(tensor, GlobalAddress | GlobalTensor) else None))


def check_dtypes(core: Core, name: str, allowed: Collection[DataType], *tensors: Any) -> None:
    """The tensors must share one type, and it must be among `allowed`, if any are given."""
    dtype = tensors[0].dtype
    for tensor in tensors:
        if (other := tensor.dtype) is not dtype:
            fault = _("{op} needs operands of one type, but has {a} and {b}.", op=core.spell(name), a=dtype, b=other)
            route: str = _("Only {cast} converts, from UB to UB.", cast=core.spell("cast"))
            route = _from_host(other if dtype is float64 else dtype) if float64 in (dtype, other) else route
            core.stop("unsupported-dtype", sentences(fault, route))
    if allowed and dtype not in allowed:
        fault = _(
            "A2 has no {op} for {dtype}, only for {only}.", op=core.spell(name), dtype=dtype, only=listed(allowed)
        )
        core.stop("unsupported-dtype", sentences(fault, _route(core, dtype, allowed)))


def _from_host(to: DataType = float32) -> str:
    return _("NumPy makes float64 by default: convert the array on the host, with .astype(asc.{dtype}).", dtype=to)


def _route(core: Core, dtype: DataType, allowed: Collection[DataType]) -> str | None:
    if dtype is float64:
        return _from_host()
    if half not in allowed:
        return _("Use {reinterpret_cast} to work on the bits.", reinterpret_cast=core.spell("reinterpret_cast"))
    if dtype is bfloat16:
        return _("Cast to float32, compute there, and cast back with CAST_RINT.")
    if dtype is int32:
        return _("Cast to float32, and compute there. It holds whole numbers exactly only up to 16,777,216.")
    if dtype in (int8, uint8):
        return _("Cast to half, and compute there.")
    return _("Cast to float32, and compute there.") if dtype is int16 else None


def width_of(*tensors: LocalTensor) -> int:
    """Lanes in a repeat. With mixed types the widest decides."""
    return REPEAT_BYTES // max(map(_ITEMSIZE, tensors))


def read_extent(
    core: Core,
    op: Op,
    width: int,
    count: Any = None,
    mask: Any = None,
    repeat_times: Any = None,
    repeat_params: Any = None,
    is_set_mask: bool = True,
) -> Extent:
    """Read the end of a call: a count, or a mask with its repeats and strides."""
    if repeat_params is None and mask is None:
        lanes = count_form(core, count, width, is_set_mask)
        return lanes, DENSE if is_set_mask else ((1, 8),) * 3
    strides = read_strides(core, op, repeat_params)
    return mask_form(core, mask, repeat_times, width, is_set_mask), strides


@cache
def _params_of(op: Op) -> type:
    return next(each.type for form in op.forms for each in form if each.kind is Kind.STRUCT)


def check_params(op: Op, params: Any) -> None:
    if not isinstance(params, _params_of(op)):
        given = {"op": op.name, "wanted": _params_of(op).__name__, "given": type(params).__name__}
        raise TypeError(_("{op} takes {wanted} as repeat_params, not a {given}.", **given))


_STRIDE_FIELDS = {
    UnaryRepeatParams: [(f"{role}_blk_stride", 16, f"{role}_rep_stride", 8) for role in ("dst", "src")],
    BinaryRepeatParams: [(f"{role}_blk_stride", 8, f"{role}_rep_stride", 8) for role in ("dst", "src0", "src1")],
}


def read_strides(core: Core, op: Op, params: Any, fields: Any = None) -> tuple[Strides, ...]:
    """`fields` has, for each operand, the name and the bits of its block stride, and then of its repeat stride."""
    check_params(op, params)
    return tuple(
        (field(core, block, getattr(params, block), block_bits), field(core, repeat, getattr(params, repeat), bits))
        for block, block_bits, repeat, bits in fields or _STRIDE_FIELDS[_params_of(op)]
    )


def source_regions(core: Core, tensors: tuple[LocalTensor, ...], extent: Extent) -> tuple[Region, ...]:
    lanes, strides = extent
    if len(tensors) == 2:
        return operand(core, "src0", tensors[0], lanes, strides[1]), operand(
            core, "src1", tensors[1], lanes, strides[2]
        )
    return (operand(core, "src", tensors[0], lanes, strides[1]),) if tensors else ()


def scalar_lanes(core: Core, instruction: Instruction, scalar: Any, dtype: DataType) -> Lanes:
    """A scalar operand, converted to the tensor's type. If that makes it inf, it is followed like any other inf."""
    value = coerce(core, scalar, dtype, report_inf=False)
    values = np.array([value], dtype.dtype)
    mark = mark_when_moved(core, scalar) if instruction.spec.family is _FILL else getattr(scalar, "mark", 0)
    instruction.scalar, instruction.scalar_mark = values[0], mark
    marks = np.array([mark]) if mark else None
    if math.isinf(value) and np.isfinite(given := float(scalar)):
        describe = partial(describe_conversion, dtype, given, value)
        marks = core.mark(Taint.IMPLICIT_CAST, instruction, np.ones(1, bool), marks, describe)
    return Lanes(values, marks)


def execute(
    core: Core,
    op: Op,
    formula: Callable[..., Lanes],
    dst: LocalTensor,
    tensors: tuple[LocalTensor, ...],
    scalar: Any,
    extent: Extent,
    mode: str | None = None,
) -> None:
    lanes, strides = extent
    if not lanes.lanes:
        return
    if strides is DENSE and _execute_usual(core, op, formula, dst, tensors, scalar, lanes, mode):
        return
    target, sources = operand(core, "dst", dst, lanes, strides[0]), source_regions(core, tensors, extent)
    in_order = False
    for source in sources:
        if source.start < target.stop and target.start < source.stop:
            if op.widens and source.dtype is not target.dtype:
                check_apart(core, op.name, target, source)
            in_order |= repeats_interfere(core, lanes, target, source, _may_chain(op, source, strides))
    if op.reads_dst:
        sources += (copy(target),)
        in_order |= repeats_interfere(core, lanes, target, sources[-1], may_chain=True)
    instruction = core.issue(op, lanes.form, VECTOR, target, sources, lanes.repeats)
    instruction.mode = mode
    scalars = [] if scalar is NO_SCALAR else [scalar_lanes(core, instruction, scalar, (tensors or (dst,))[0].dtype)]
    alu = Alu(core, instruction, dst.dtype)
    if in_order:
        _repeat_by_repeat(partial(_compute, alu, formula, scalars), lanes, (target, *sources))
    else:
        _compute(alu, formula, scalars, target, *sources)


def _execute_usual(
    core: Core, op: Op, formula: Any, dst: Any, tensors: tuple[Any, ...], scalar: Any, lanes: LiveLanes, mode: Any
) -> bool:
    """The same, or False if this is not the usual case. See usual.py."""
    pipe, count = core.ordering.vector, lanes.lanes
    known, span = pipe.waited | pipe.given, count * dst.dtype.itemsize
    target = usual.target(dst, span, known)
    if target is None or not core.ub.buffers_apart:
        return False
    sources: tuple[Region, ...] = ()
    for tensor in (*tensors, dst) if op.reads_dst else tensors:
        source = usual.source(tensor, _ROLES[len(tensors)][len(sources)], count * tensor.dtype.itemsize, known)
        if not source or (source.home is target.home and (source.start != dst._start or source.dtype is not dst.dtype)):
            return False
        sources += (source,)
    instruction, operands = core.issue(op, "count", VECTOR, target, sources, lanes.repeats), []
    instruction.mode = mode
    for source in sources:
        buffer: Any = source.home
        buffer.touched = buffer.touched & pipe.others | pipe.stamp
        buffer.accesses.append((instruction, source, False))
        operands.append(buffer.lanes)
        if not core.trace.partial:
            source.values = buffer.lanes.values
    if scalar is not NO_SCALAR:
        operands.append(scalar_lanes(core, instruction, scalar, (tensors or (dst,))[0].dtype))
    alu = Alu(core, instruction, dst.dtype)
    result = formula(alu, *operands)
    if op.accumulates:
        _watch_running_total(alu, target, sources, operands, result)
    usual.write(core, instruction, target, result)
    return True


def _compute(alu: Alu, formula: Callable[..., Lanes], scalars: list[Lanes], target: Region, *sources: Region) -> None:
    core, instruction, op = alu.core, alu.instruction, alu.instruction.spec
    operands = [core.load(instruction, each, as_bits=op.family is _MOVE, by_byte=op.by_byte) for each in sources]
    result = formula(alu, *operands, *scalars)
    if result.marks is not None and _is_plain_sum(instruction):
        _follow_padding(core, target, sources, operands, result)
    if op.accumulates:
        _watch_running_total(alu, target, sources, operands + scalars, result)
    core.store(instruction, target, result)


def _may_chain(op: Op, source: Region, strides: tuple[Strides, ...]) -> bool:
    if not op.may_chain or source.role != "src1" or source.dtype is int16:
        return False
    return any(each is not None and each[1] == 0 for each in (strides[0], strides[2]))


def _repeat_by_repeat(compute: Callable[..., None], lanes: LiveLanes, regions: tuple[Region, ...]) -> None:
    starts = np.flatnonzero(np.diff(lane_numbers(lanes) // lanes.width)) + 1
    pieces = [[_piece(region, addresses) for addresses in np.split(region.addresses(), starts)] for region in regions]
    for repeat in zip(*pieces, strict=True):
        compute(*repeat)
    for region, parts in zip(regions, pieces, strict=True):
        if all(part.values is not None for part in parts):
            region.values = np.concatenate([part.values for part in parts])
            if any(part.marks is not None for part in parts):
                region.marks = np.concatenate(
                    [np.zeros(part.lanes, np.int64) if part.marks is None else part.marks for part in parts]
                )


def _piece(region: Region, addresses: Any) -> Region:
    first, span, layout = place(addresses, region.dtype.itemsize)
    return Region(region.role, region.home, region.dtype, first, first + span, layout)


def take(lanes: Lanes, index: Array) -> Lanes:
    """The lanes at these positions, with their marks and formats."""
    return Lanes(lanes.values[index], *(None if part is None else part[index] for part in (lanes.marks, lanes.formats)))


def spread(core: Core, op: Op, lanes: LiveLanes, target: Region, source: Region, index: Array) -> None:
    """Lane i of the target gets lane index[i] of the source."""
    check_apart(core, op.name, target, source)
    instruction = core.issue(op, lanes.form, VECTOR, target, (source,), lanes.repeats)
    if not core.launch.trace.partial:
        instruction.feeds = index.__getitem__
    core.store(instruction, target, take(core.load(instruction, source, as_bits=True), index))


def _is_plain_sum(instruction: Instruction) -> bool:
    """Whether it adds or subtracts two tensors."""
    return bool(instruction.spec.accumulates and instruction.spec.may_chain)


def _follow_padding(
    core: Core, target: Region, sources: tuple[Region, ...], operands: list[Lanes], result: Lanes
) -> None:
    """Zero padding plus or minus a broadcast mean is still padding. With a lane's own total, or its own rounding
    error as in Kahan's sum, it is real data. The values cannot tell these apart, but what wrote them can.
    """
    for padded, other, region in zip(operands, operands[::-1], sources[::-1], strict=True):
        writer = core.allocations.last_writer.get(region.start)
        if padded.marks is None or writer is None:
            continue
        if writer.spec.family is _FILL and region.start != target.start:
            result.marks = merge(result.marks, padded.marks)
        elif _is_plain_sum(writer):
            zero = (taints(padded.marks) == Taint.PADDING) & (padded.values == 0)
            result.marks = np.where(zero & (result.marks == padded.marks), marks_of(other), marks_of(result))


def _watch_running_total(alu: Alu, target: Region, sources: Any, operands: list[Lanes], result: Lanes) -> None:
    """Note a total, added to in place again and again, that has dropped a material share of its addends whole."""
    core, dropped = alu.core, alu.core.allocations.absorbed
    total = None
    for source, lanes in zip(sources, operands):  # noqa: B905
        if source.start == target.start:
            total = lanes.values
    previous = core.allocations.last_writer.get(target.start)
    if total is None or not (previous and previous.spec.accumulates and target.dtype.precision):
        dropped.pop(target.start, None)
        return
    stuck = result.values == total
    if 1 not in stuck.tobytes():
        return
    counts = np.isfinite(result.values) if result.marks is None else np.isfinite(result.values) & (result.marks == 0)
    exact = alu.instruction.spec.exact(*(each.values.astype(np.float64) for each in operands))
    lost = np.where(stuck & counts, exact - total, 0)
    dropped[target.start] = dropped.get(target.start, 0.0) + np.abs(lost).sum()
    if lost.any() and dropped[target.start] > MATERIAL_SHARE * np.abs(total[counts].astype(np.float64)).sum():
        lane = int(np.abs(lost).argmax())
        fault = _(
            "{total} + {addend} is still {total} in {dtype}: the total has outgrown its addends, and is dropping them.",
            total=show(total[lane]),
            addend=show(lost[lane]),
            dtype=target.dtype,
        )
        advice = _("Keep it in float32, or add in a tree.") if target.dtype is half else _("Add in a tree.")
        core.report("absorbed", sentences(fault, advice), lane=lane)
