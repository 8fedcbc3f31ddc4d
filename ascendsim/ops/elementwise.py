"""The element-wise instructions of A2, one to a row, and those that fill UB or move lanes within it."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BLOCKS, REPEAT_BYTES
from ..device.core import Core
from ..device.marks import Lanes
from ..device.registers import ALL_LANES
from ..numerics.dtypes import DataType, float32, half, int16, int32, uint16, uint32
from ..text import _
from . import alu as lane
from . import usual
from .alu import ADD, MUL, SUB, Alu
from .lanes import check_counter, count_form, count_in_normal_mode, field, lane_numbers, mask_form, operand, repeated
from .params import BinaryRepeatParams, BrcbRepeatParams, CopyRepeatParams, UnaryRepeatParams
from .scalars import integer
from .table import Family, Form, Kind, Op, Pace, Parameter, define
from .tensors import LocalTensor
from .vector import (
    ALWAYS_SETS_MASK,
    ARITHMETIC,
    COUNT,
    DENSE,
    DST,
    FLOATS,
    MASK,
    MOVABLE,
    NO_SCALAR,
    REPEAT_TIME,
    REPEAT_TIMES,
    SCALAR,
    SETS_MASK,
    SRC,
    SRC0,
    SRC1,
    Extent,
    by_count_or_mask,
    check_dtypes,
    check_local,
    execute,
    read_extent,
    read_strides,
    spread,
    width_of,
)  # fmt: skip

BITS = (int16, uint16)
SHIFTABLE = (int16, uint16, int32, uint32)
WITH_RELU = (half, float32, int16)


def _lane_by_lane(
    core: Core, op: Op, dst: Any, src: Any = None, src0: Any = None, src1: Any = NO_SCALAR, scalar: Any = NO_SCALAR,
    formula: Any = None, count: Any = None, is_set_mask: bool = True, **masked: Any,
) -> None:  # fmt: skip
    sources = (src,) if src1 is NO_SCALAR else (src0, src1)
    first, last = sources[0], sources[-1]
    alike = type(dst) is type(first) is type(last) is LocalTensor and dst.dtype is first.dtype is last.dtype
    if not (alike and dst.dtype in op.dtypes):
        check_local(core, op, dst, *sources)
        widens = op.widens and (dst.dtype, first.dtype) == (float32, half)
        check_dtypes(core, op.name, op.dtypes, *(sources if widens else (*sources, dst)))
    width = REPEAT_BYTES // dst.dtype.itemsize
    if masked or not is_set_mask:
        extent = read_extent(core, op, width, count, is_set_mask=is_set_mask, **masked)
    else:
        extent = count_form(core, count, width), DENSE
    execute(core, op, formula or op.formula, dst, sources, scalar, extent)


def _one_source(core: Core, op: Op, given: tuple[Any, ...]) -> bool:
    """The short cut for (dst, src, count) and (dst, src, scalar, count)."""
    dst, src, scalar = given[0], given[1], given[2] if len(given) == 4 else NO_SCALAR
    if not (type(dst) is type(src) is LocalTensor and dst.dtype is src.dtype and dst.dtype in op.dtypes):
        return False
    lanes = count_form(core, given[-1], REPEAT_BYTES // dst.dtype.itemsize)
    execute(core, op, op.formula, dst, (src,), scalar, (lanes, DENSE))
    return True


def _shift(core: Core, op: Op, dst: Any, scalar: Any, round_en: bool = False, **rest: Any) -> None:
    check_local(core, op, dst)
    dtype, distance = dst.dtype, integer(scalar, "scalar")
    if dtype in op.dtypes and not 0 <= distance <= dtype.bitwidth:
        detail = _(
            "A {dtype} can be shifted by 0 to {most} bits, not by {n}.", dtype=dtype, most=dtype.bitwidth, n=distance
        )
        core.report("field-range", detail)
    formula = lane.ROUNDING_SHIFT if round_en and dtype.is_signed() else None
    _lane_by_lane(core, op, dst, scalar=scalar, formula=formula, **rest)


def row(
    name: str,
    forms: tuple[Form, ...],
    summary: str,
    dtypes: tuple[DataType, ...],
    formula: Callable[..., Lanes],
    exact: Callable[..., Any] | None,
    run: Callable[..., None] = _lane_by_lane,
    **traits: Any,
) -> Any:
    if traits.get("widens"):  # the sources have a type of their own
        forms = tuple((DST, *(each._replace(generic="U") for each in form[1:])) for form in forms)
    if run is _lane_by_lane and not (traits.get("reads_dst") or traits.get("by_byte")):
        traits["usual"] = usual.binary if forms is BINARY else _one_source
    return define(
        name, Family.ELEMENTWISE, f"dst = {summary}", forms, run, *dtypes, formula=formula, exact=exact, **traits
    )


def _relu(alu: Alu, x: Lanes) -> Lanes:
    return lane.MAX(alu, x, Lanes(np.zeros(1, x.values.dtype)))


def _add_product(alu: Alu, a: Lanes, b: Lanes, dst: Lanes) -> Lanes:
    """dst + a * b, where a and b may be half although dst is float32."""
    a, b = (Lanes(each.values.astype(alu.dtype.dtype, copy=False), each.marks) for each in (a, b))
    return ADD(alu, dst, MUL(alu, a, b))


UNARY = by_count_or_mask((DST, SRC), UnaryRepeatParams)
BINARY = by_count_or_mask((DST, SRC0, SRC1), BinaryRepeatParams)
WITH_SCALAR = by_count_or_mask((DST, SRC, SCALAR), UnaryRepeatParams, count_ends=(SETS_MASK,))
_ROUND_EN = Parameter("round_en", Kind.FLAG, default=False, pyasc="lacks")
SUM: dict[str, Any] = {"accumulates": True, "may_chain": True}
INTO_DST: dict[str, Any] = {"accumulates": True, "reads_dst": True}

# fmt: off
add = row("add", BINARY, "src0 + src1", ARITHMETIC, ADD, operator.add, **SUM)
sub = row("sub", BINARY, "src0 - src1", ARITHMETIC, SUB, operator.sub, **SUM)
mul = row("mul", BINARY, "src0 * src1", ARITHMETIC, MUL, operator.mul, may_chain=True)
div = row("div", BINARY, "src0 / src1", FLOATS, lane.DIV, np.divide, pace=Pace.SLOW)
max = row("max", BINARY, "max(src0, src1)", ARITHMETIC, lane.MAX, np.maximum, may_chain=True)
min = row("min", BINARY, "min(src0, src1)", ARITHMETIC, lane.MIN, np.minimum, may_chain=True)
add_relu = row("add_relu", BINARY, "max(src0 + src1, 0)", WITH_RELU,
               lambda alu, a, b: _relu(alu, ADD(alu, a, b)), lambda a, b: np.maximum(a + b, 0), **SUM)
sub_relu = row("sub_relu", BINARY, "max(src0 - src1, 0)", WITH_RELU,
               lambda alu, a, b: _relu(alu, SUB(alu, a, b)), lambda a, b: np.maximum(a - b, 0), **SUM)
mul_add_dst = row("mul_add_dst", BINARY, "src0 * src1 + dst", FLOATS,
                  _add_product, lambda a, b, dst: a * b + dst, widens=True, **INTO_DST)
fused_mul_add = row("fused_mul_add", BINARY, "src0 * dst + src1", FLOATS,
                    lambda alu, a, b, dst: ADD(alu, MUL(alu, a, dst), b), lambda a, b, dst: a * dst + b, **INTO_DST)
bitwise_and = row("bitwise_and", BINARY, "src0 & src1", BITS, lane.AND, None, by_byte=True, cpp=("And",))
bitwise_or = row("bitwise_or", BINARY, "src0 | src1", BITS, lane.OR, None, by_byte=True, cpp=("Or",))

adds = row("adds", WITH_SCALAR, "src + scalar", ARITHMETIC, ADD, operator.add, accumulates=True)
muls = row("muls", WITH_SCALAR, "src * scalar", ARITHMETIC, MUL, operator.mul)
maxs = row("maxs", WITH_SCALAR, "max(src, scalar)", ARITHMETIC, lane.MAX, np.maximum)
mins = row("mins", WITH_SCALAR, "min(src, scalar)", ARITHMETIC, lane.MIN, np.minimum)
leaky_relu = row("leaky_relu", WITH_SCALAR, "src * scalar if src < 0 else src", FLOATS,
                 lane.LEAKY_RELU, lambda x, slope: np.where(x < 0, x * slope, x))
axpy = row("axpy", WITH_SCALAR, "src * scalar + dst", FLOATS,
           lambda alu, x, dst, a: _add_product(alu, x, a, dst), lambda x, dst, a: x * a + dst, widens=True, **INTO_DST)
shift_left = row("shift_left", WITH_SCALAR, "src << scalar", SHIFTABLE, lane.SHIFT_LEFT, None, _shift)
shift_right = row("shift_right", (WITH_SCALAR[0], (*WITH_SCALAR[1], _ROUND_EN)), "src >> scalar", SHIFTABLE,
                  lane.SHIFT_RIGHT, None, _shift)

abs = row("abs", UNARY, "abs(src)", FLOATS, lane.ABS, np.abs)
exp = row("exp", UNARY, "exp(src)", FLOATS, lane.EXP, np.exp, pace=Pace.SLOW)
ln = row("ln", UNARY, "ln(src)", FLOATS, lane.LN, np.log, pace=Pace.SLOW)
sqrt = row("sqrt", UNARY, "sqrt(src)", FLOATS, lane.SQRT, np.sqrt, pace=Pace.SLOW)
rsqrt = row("rsqrt", UNARY, "1 / sqrt(src)", FLOATS, lane.RSQRT, lambda x: 1 / np.sqrt(x))
reciprocal = row("reciprocal", UNARY, "1 / src", FLOATS, lane.RECIPROCAL, np.reciprocal)
relu = row("relu", UNARY, "max(src, 0)", (half, float32, int32), _relu, lambda x: np.maximum(x, 0))
bitwise_not = row("bitwise_not", UNARY, "~src", BITS, lane.NOT, None, by_byte=True, cpp=("Not",))
# fmt: on


# Fills and moves.


def _fill_forms(scalar: Parameter, strides: tuple[str, str], count_ends: Form, mask_ends: Form) -> tuple[Form, Form]:
    long_form = (DST, scalar, MASK, REPEAT_TIMES, *(Parameter(name, Kind.INTEGER) for name in strides), *mask_ends)
    return (DST, scalar, COUNT, *count_ends), long_form


def _masked_fill(
    core: Core, op: Op, dst: LocalTensor, mask: Any, repeat_times: Any, is_set_mask: bool = True, **strides: Any
) -> Extent:
    block, repeat = (each.name for each in op.forms[1][4:6])
    steps = field(core, block, strides[block], 16), field(core, repeat, strides[repeat], 8)
    return mask_form(core, mask, repeat_times, width_of(dst), is_set_mask), (steps,)


def _duplicate(core: Core, op: Op, dst: LocalTensor, scalar: Any, **rest: Any) -> None:
    check_local(core, op, dst)
    check_dtypes(core, op.name, op.dtypes, dst)
    if "count" in rest:
        extent: Extent = count_form(core, rest["count"], width_of(dst)), DENSE
    else:
        extent = _masked_fill(core, op, dst, **rest)
    execute(core, op, lambda alu, one: Lanes(one.values.repeat(extent[0].lanes), one.marks), dst, (), scalar, extent)


def _create_vec_index(core: Core, op: Op, dst: LocalTensor, first_value: Any, **rest: Any) -> None:
    check_local(core, op, dst)
    check_dtypes(core, op.name, op.dtypes, dst)
    if "count" in rest:
        extent: Extent = count_in_normal_mode(core, op.name, rest["count"], width_of(dst)), DENSE
    else:
        extent = _masked_fill(core, op, dst, **rest)

    def count_up(alu: Alu, first: Lanes) -> Lanes:
        if alu.dtype.is_int():
            return ADD(alu, Lanes(lane_numbers(extent[0]).astype(alu.dtype.dtype)), first)
        exact = lane_numbers(extent[0]) + first.values.astype(np.float64)
        return alu.apply_overflow_mode("{}", exact.astype(alu.dtype.dtype), first.marks, [exact])

    execute(core, op, count_up, dst, (), first_value, extent)


_COPY_FIELDS = [(f"{role}_stride", 16, f"{role}_repeat_size", 12) for role in ("dst", "src")]


def _copy(
    core: Core, op: Op, dst: Any, src: Any, mask: Any, repeat_time: Any, repeat_params: Any, is_set_mask: bool
) -> None:
    check_local(core, op, dst, src)
    check_dtypes(core, op.name, op.dtypes, dst, src)
    strides = read_strides(core, op, repeat_params, _COPY_FIELDS)
    if core.registers.mask.counter_mode:  # here alone, the count is that of each repeat, and the repeats are made
        count, repeats = (
            mask_form(core, mask, 1, width_of(dst), is_set_mask).lanes,
            field(core, "repeat_time", repeat_time, 8),
        )
        check_counter(core, count * (repeats or 1))
        lanes = repeated("counter", (1 << count) - 1, repeats, count)
    else:
        lanes = mask_form(core, mask, repeat_time, width_of(dst), is_set_mask)
    execute(core, op, lambda alu, source: source, dst, (src,), NO_SCALAR, (lanes, strides))


def _brcb(core: Core, op: Op, dst: LocalTensor, src0: LocalTensor, repeat_times: Any, repeat_params: Any) -> None:
    check_local(core, op, dst, src0)
    check_dtypes(core, op.name, op.dtypes, dst, src0)
    (strides,) = read_strides(core, op, repeat_params, [("dst_blk_stride", 16, "dst_rep_stride", 16)])
    repeats, size = field(core, "repeat_times", repeat_times, 8), dst.dtype.itemsize
    if repeats:
        lanes = repeated("mask", ALL_LANES, repeats, width_of(dst))
        target = operand(core, "dst", dst, lanes, strides)
        source = src0.region(core, "src0", 0, repeats * REPEAT_BLOCKS * size)
        spread(core, op, lanes, target, source, np.arange(lanes.lanes) // (BLOCK_BYTES // size))


_params = partial(Parameter, "repeat_params", Kind.STRUCT)

# fmt: off
duplicate = define(
    "duplicate", Family.FILL, "dst = scalar",
    _fill_forms(SCALAR, ("dst_block_stride", "dst_repeat_stride"), (ALWAYS_SETS_MASK,), (SETS_MASK,)),
    _duplicate, *MOVABLE, exact=operator.pos,
)
create_vec_index = define(
    "create_vec_index", Family.SEQUENCE, "dst[i] = first_value + i",
    _fill_forms(Parameter("first_value", Kind.SCALAR), ("dst_blk_stride", "dst_rep_stride"), (), ()),
    _create_vec_index, *ARITHMETIC, in_pyasc=False,
)
copy = define(
    "copy", Family.MOVE, _("Copies within UB. In counter mode the mask is the count for each repeat."),
    [(DST, SRC, MASK, REPEAT_TIME, _params(CopyRepeatParams), SETS_MASK)], _copy, *MOVABLE, exact=operator.pos,
)
brcb = define(
    "brcb", Family.FILL, _("Each repeat reads 8 elements, and fills one 32-byte block with each of them."),
    [(DST, SRC0, REPEAT_TIMES, _params(BrcbRepeatParams))], _brcb, *MOVABLE,
)
# fmt: on
