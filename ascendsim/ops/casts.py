"""Cast: the only instruction that turns values of one type into another."""

import operator
from functools import cache, partial
from typing import Any

import numpy as np

from ..device.core import Core, this_core
from ..device.findings import show
from ..device.marks import Lanes, Taint
from ..numerics.dtypes import DataType, as_dtype, bfloat16, float32, half, int8, int16, int32, int64, uint8
from ..numerics.rounding import TO_WHOLE, RoundMode, convert, round_significand, to_float32, to_half, widen
from ..text import _, listed, sentences
from .alu import Alu, describe_overflow
from .lanes import count_form
from .params import UnaryRepeatParams
from .scalars import coerce
from .table import Family, Kind, Op, Parameter, define
from .tensors import LocalTensor
from .vector import DENSE, DST, NO_SCALAR, SRC, by_count_or_mask, check_local, execute, read_extent, width_of

_RINT = RoundMode.CAST_RINT
NONE = (RoundMode.CAST_NONE,)
FIVE = (RoundMode.CAST_RINT, RoundMode.CAST_FLOOR, RoundMode.CAST_CEIL, RoundMode.CAST_ROUND, RoundMode.CAST_TRUNC)
ANY = tuple(RoundMode)

# Every pair that A2 has, but for those with int4, and the modes that each takes.
MODES: dict[DataType, dict[DataType, tuple[RoundMode, ...]]] = {
    float32: {half: ANY, bfloat16: FIVE, int32: FIVE, int16: FIVE, int64: FIVE, float32: FIVE},
    half: {float32: NONE, int32: FIVE, int16: FIVE, int8: NONE + FIVE, uint8: NONE + FIVE},
    bfloat16: {float32: NONE, int32: FIVE},
    int8: {half: NONE},
    uint8: {half: NONE},
    int16: {float32: NONE, half: NONE + FIVE},
    int32: {float32: NONE + FIVE, int16: NONE, int64: NONE, half: ANY},
    int64: {float32: FIVE, int32: NONE},
}


def _cast(core: Core, op: Op, dst: LocalTensor, src: LocalTensor, round_mode: RoundMode, **rest: Any) -> None:
    check_local(core, op, dst, src)
    if not isinstance(round_mode, RoundMode):
        given = repr(round_mode)
        raise TypeError(_("The third argument of cast is a mode, such as RoundMode.CAST_RINT, not {x}.", x=given))
    _check_pair(core, src.dtype, dst.dtype, round_mode)
    extent = read_extent(core, op, width_of(dst, src), **rest)
    _note_round_trip(core, dst, src)
    formula, name = _way(dst.dtype, round_mode)
    execute(core, op, formula, dst, (src,), NO_SCALAR, extent, name)


def _by_count(core: Core, op: Op, given: tuple[Any, ...]) -> bool:
    """The short cut for (dst, src, mode, count)."""
    dst, src, mode, count = given
    if not (type(dst) is type(src) is LocalTensor and type(mode) is RoundMode):
        return False
    _check_pair(core, src.dtype, dst.dtype, mode)
    lanes, (formula, name) = count_form(core, count, width_of(dst, src)), _way(dst.dtype, mode)
    _note_round_trip(core, dst, src)
    execute(core, op, formula, dst, (src,), NO_SCALAR, (lanes, DENSE), name)
    return True


@cache
def _way(to: DataType, mode: RoundMode) -> tuple[Any, str]:
    return partial(to_float if to.precision else to_integer, mode), mode.name


_HEAD = DST, SRC._replace(generic="U"), Parameter("round_mode", Kind.ENUM, RoundMode)
_SUMMARY = _("Converts src to the type of dst. From float32 to float32, it rounds to a whole number.")
_FORMS = by_count_or_mask(_HEAD, UnaryRepeatParams)
cast = define("cast", Family.CAST, _SUMMARY, _FORMS, _cast, exact=operator.pos, usual=_by_count)


def set_deq_scale(scale: Any) -> None:
    """Set the factor by which a cast from int32 to half multiplies."""
    core = this_core()
    core.registers.dequantise_scale = coerce(core, scale, half)


def _check_pair(core: Core, old: DataType, new: DataType, mode: RoundMode) -> None:
    modes = MODES.get(old, {}).get(new)
    if modes is None:
        fault = _("A2 has no cast from {old} to {new}.", old=old, new=new)
        core.stop("unsupported-dtype", sentences(fault, _route(core, old, new)))
    if mode not in modes:
        fault = _("A2 has no {mode} from {old} to {new}.", mode=mode.name, old=old, new=new)
        if old is new:
            advice = sentences(_("Every other mode rounds to a whole number."), _route(core, old, new))
        elif len(modes) == 1:
            advice = _("Use {mode}.", mode=modes[0].name)
        else:
            advice = _("Use one of {modes}. CAST_RINT gives the nearest value.", modes=listed(m.name for m in modes))
        core.stop("unsupported-dtype", sentences(fault, advice))
    if old is int32 and new is half and core.registers.dequantise_scale is None:
        detail = _(
            "A2's cast from int32 to half multiplies by a scale, and none has been set. To keep the values, call "
            "{set_deq_scale} with 1.0 first, or go by way of float32.",
            set_deq_scale=core.spell("set_deq_scale"),
        )
        core.stop("unsupported-dtype", detail)


def _route(core: Core, old: DataType, new: DataType) -> str:
    if old is new:
        return _(
            "To keep the values, leave the cast out: use the tensor as it is, or {copy} it.",
            copy=core.spell("data_copy"),
        )
    paths = [[old]]
    for path in paths:  # breadth first, so the shortest comes first
        if path[-1] is new:
            if len(path) == 4:
                return _("Go by way of {first} and then {second}.", first=path[1], second=path[2])
            return _("Go by way of {steps}.", steps=listed(path[1:-1]))
        steps = [step for step in MODES.get(path[-1], ()) if step not in path and (path[-1], step) != (int32, half)]
        paths += [[*path, step] for step in steps]
    return _("Convert the array on the host.")


def _note_round_trip(core: Core, dst: LocalTensor, src: LocalTensor) -> None:
    earlier = core.allocations.last_writer.get(src._start)
    if dst.dtype.itemsize <= src.dtype.itemsize or not src.dtype.precision or not earlier:
        return
    if earlier.spec.family is Family.CAST and earlier.dtype is dst.dtype:
        detail = _(
            "This widens values to {wide} that {site} narrowed to {narrow}. The bits dropped there do not come back, "
            "and both casts take time. Stay wide until the value leaves for GM.",
            wide=dst.dtype,
            site=earlier.site,
            narrow=src.dtype,
        )
        core.report("cast-round-trip", detail)


def to_float(mode: RoundMode, alu: Alu, source: Lanes) -> Lanes:
    given, dtype, text = source.values, alu.dtype, "{}"
    exact, old = given, as_dtype(given.dtype)
    if old is dtype:
        return alu.apply_overflow_mode(text, TO_WHOLE[mode](given) + np.float32(0), source.marks, [given])  # no -0
    if dtype is half and old is int32:
        scale = alu.core.registers.dequantise_scale
        exact, mode, text = widen(given) * scale, RoundMode.CAST_RINT, f"{{}} * {show(scale)}"
    marks, finite = source.marks, False
    if dtype is half and old is float32 and mode <= _RINT:
        values, finite = to_half(given)
    elif exact is given and mode <= _RINT and float32 in (dtype, old) and given.itemsize <= 4:
        values = to_float32(given) if dtype is float32 else given.astype(dtype.dtype)  # one rounding, without float64
    else:
        values = convert(exact, dtype, mode)
    if (old.precision or 8 * given.itemsize) > dtype.precision and exact is given:
        alu.note_loss(given, values, dtype.precision, partial(_describe_loss, old, dtype))
    if given.itemsize > dtype.itemsize:
        alu.note_underflow(text, values, marks, [given])
        if mode > _RINT:  # a directed rounding can stop at the largest value instead of giving inf
            stopped = np.isfinite(values) & (np.abs(round_significand(widen(exact), dtype, mode)) > dtype.max)
            describe = partial(describe_overflow, text, dtype)
            marks = alu.core.mark(Taint.OVERFLOW, alu.instruction, stopped, marks, describe, values, given)
    return Lanes(values, marks) if finite else alu.apply_overflow_mode(text, values, marks, [given])


def _describe_loss(old: DataType, new: DataType, given: str, result: str, error: float) -> tuple[str, str]:
    what = _("In {new}, {given} becomes {result}.", new=new, given=given, result=result)
    return what, _("Keep such values in {old} until the last step, also in a workspace in GM.", old=old)


def to_integer(mode: RoundMode, alu: Alu, source: Lanes) -> Lanes:
    values = convert(source.values, alu.dtype, mode)
    whole = TO_WHOLE[mode](widen(source.values))
    clamped = (whole < alu.dtype.min) | (whole > alu.dtype.max)
    if (clamped := clamped if source.marks is None else clamped & (source.marks == 0)).any():
        lane = int(clamped.argmax())
        given, result = show(source.values[lane]), show(values[lane])
        detail = _(
            "{x} does not fit {dtype}, so the cast clamps it to {result}.", x=given, dtype=alu.dtype, result=result
        )
        alu.core.report("overflow", detail, severity="note", lane=lane)
    return Lanes(values, source.marks)
