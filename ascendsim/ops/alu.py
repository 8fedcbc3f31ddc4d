"""The arithmetic of one lane: rounding, saturation, and the marks that a result inherits or earns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..device import OnFirstUse
from ..device.core import Core
from ..device.findings import show
from ..device.marks import ALL_BITS, Lanes, Taint, merge, out_of_range, taints
from ..device.trace import Instruction
from ..device.unified_buffer import BUILT_BITS
from ..numerics import estimates
from ..numerics.dtypes import DataType, bfloat16, half
from ..numerics.rounding import Array, all_finite, settle, to_float32, to_half
from ..text import _, sentences

MATERIAL_SHARE = 0.01  # a sum that loses this much of itself gets an `absorbed` note
precision = OnFirstUse(".precision", __package__)
_MANY_LANES, _ZERO = 512, np.zeros((), np.float32)
Inherit = Callable[[Array, tuple[Lanes, ...]], Array | None]  # a result and its operands -> the result's marks


def marks_of(lanes: Lanes) -> Array:
    return np.zeros(1, np.int64) if lanes.marks is None else lanes.marks


def from_all(result: Array, operands: tuple[Lanes, ...]) -> Array | None:
    return merge(*(operand.marks for operand in operands))


def _from_addends(result: Array, operands: tuple[Lanes, ...], first_counts: bool = True) -> Array | None:
    """Padding that leaves a real lane as it was does not make that lane padding."""
    a, b = operands
    marks_a, marks_b = marks_of(a), marks_of(b)
    if len(b.values) > 1:
        padded_a, padded_b = taints(marks_a) == Taint.PADDING, taints(marks_b) == Taint.PADDING
        marks_a = np.where(padded_a & ~padded_b & (result == b.values) & first_counts, 0, marks_a)
        marks_b = np.where(padded_b & ~padded_a & (result == a.values), 0, marks_b)
    return np.maximum(marks_a, marks_b)


def from_chosen(chosen: list[Array], marks: list[Array]) -> Array:
    """A max or min drops what the loser carried, unless that is junk or the like, which might as well have won."""
    gravest = np.maximum(*marks)
    winner = np.where(chosen[0] & chosen[1], np.minimum(*marks), np.where(chosen[0], *marks))
    return np.where(taints(gravest) > Taint.INVALID, gravest, winner)


def _from_winner(result: Array, operands: tuple[Lanes, ...]) -> Array | None:
    a, b = operands
    marks = from_chosen(
        [(each.values == result) | (each.values != each.values) for each in operands], [marks_of(a), marks_of(b)]
    )
    if len(b.values) == 1:  # clamped by a scalar, padding is still padding
        marks = np.where((marks == 0) & (taints(marks_of(a)) == Taint.PADDING), marks_of(a), marks)
    return marks


def _from_exponent(result: Array, operands: tuple[Lanes, ...]) -> Array | None:
    """exp(-inf) is 0, as exp of the true value would have been."""
    marks = marks_of(operands[0])
    return np.where(out_of_range(marks) & (result == 0), 0, marks)


def _from_bits(result: Array, operands: tuple[Lanes, ...]) -> Array | None:
    marks = [marks_of(operand) for operand in operands]
    return np.maximum(marks[0], marks[-1]) | (marks[0] | marks[-1]) & ALL_BITS


@dataclass(frozen=True)
class Primitive:
    """One operation on one or two operands, with one rounding. Call it with an Alu and its operands."""

    text: str  # how a message writes it
    compute: Callable[..., Array]
    inherit: Inherit = from_all
    can_wrap: bool = False  # on integers
    can_underflow: bool = False
    builds_bits: bool = False
    is_estimate: bool = False

    def __call__(self, alu: "Alu", *operands: Lanes) -> Lanes:
        return alu.apply(self, operands)


@dataclass(slots=True)
class Alu:
    """Computes for one instruction, whose result has the type `dtype`."""

    core: Core
    instruction: Instruction
    dtype: DataType

    def apply(self, primitive: Primitive, operands: tuple[Lanes, ...]) -> Lanes:
        first, last, compute = operands[0], operands[-1], primitive.compute
        inputs = [first.values, last.values] if len(operands) == 2 else [first.values]
        if self.dtype is half and len(first.values) >= _MANY_LANES and len(inputs) == 2 and type(compute) is np.ufunc:
            wide = to_float32(first.values)  # as NumPy does, but in bulk and in place
            values, finite = to_half(compute(wide, to_float32(last.values), wide))
        else:
            values, finite = compute(*inputs), False
        marks = None if first.marks is None and last.marks is None else primitive.inherit(values, operands)
        if self.dtype.precision:
            if primitive.can_underflow:
                self.note_underflow(primitive.text, values, marks, inputs)
            if primitive.is_estimate:
                texts = partial(_describe_estimate, self.core, primitive)
                self.note_loss(inputs[0], values, estimates.RESULT_BITS, texts)
            return Lanes(values, marks) if finite else self.apply_overflow_mode(primitive.text, values, marks, inputs)
        if primitive.builds_bits:
            return Lanes(values, marks, np.array([BUILT_BITS]))
        if primitive.can_wrap:
            exact = compute(*(each.astype(np.int64) for each in inputs))
            if (wrapped := exact != values).any():
                saturate = self.core.launch.saturate
                values = np.clip(exact, self.dtype.min, self.dtype.max).astype(values.dtype) if saturate else values
                describe = partial(describe_integer, primitive.text, self.dtype)
                taint = Taint.OVERFLOW if saturate else Taint.INT_WRAP
                marks = self.core.mark(taint, self.instruction, wrapped, marks, describe, values, *inputs)
        # Integer arithmetic on a float's bits leaves them that float's bits.
        return Lanes(values, marks, last.formats if first.formats is None else first.formats)

    @property
    def saturates(self) -> bool:
        return self.core.launch.saturate and self.dtype in (half, bfloat16)

    def apply_overflow_mode(self, text: str, values: Array, marks: Array | None, inputs: list[Array]) -> Lanes:
        """Mark the lanes where an inf or a NaN is born, and give them the value that the overflow mode asks for."""
        if all_finite(values):
            return Lanes(values, marks)
        overflow, invalid = np.isinf(values), np.isnan(values)
        for each in inputs:
            overflow, invalid = overflow & np.isfinite(each), invalid & ~np.isnan(each)
        values = settle(values, self.dtype, self.saturates)
        for taint, lanes, describe in (
            (Taint.OVERFLOW, overflow, describe_overflow),
            (Taint.INVALID, invalid, describe_invalid),
        ):
            marks = self.core.mark(
                taint, self.instruction, lanes, marks, partial(describe, text, self.dtype), values, *inputs
            )
        return Lanes(values, marks)

    def note_loss(self, given: Array, result: Array, bits_kept: int, describe: Any) -> None:
        """The result may have lost digits. Whether that matters is known when the launch ends."""
        launch: Any = self.core.launch
        if not self.instruction.routine:
            if precision not in launch.reviews:
                launch.reviews[precision] = precision.Losses(launch)
            launch.reviews[precision].add(self.instruction, given, result, bits_kept, describe)

    def note_underflow(self, text: str, values: Array, marks: Array | None, inputs: list[Array]) -> None:
        if len(values) == 1 and values.item():
            return
        lost = np.logical_not(values.view(np.uint16) << 1) if values.itemsize == 2 else values == _ZERO
        if 1 not in lost.tobytes():
            return
        for each in inputs:
            lost = lost & (each != 0) & np.isfinite(each)
        if (lost := lost if marks is None else lost & (marks == 0)).any():
            lane = int(lost.argmax())
            written = text.format(*(show(each[lane % len(each)]) for each in inputs))
            detail = _(
                "{operation} gives 0 in {dtype}, whose smallest positive value is {smallest:.3g}.",
                operation=written,
                dtype=self.dtype,
                smallest=self.dtype.smallest_subnormal,
            )
            self.core.report("underflow", detail, lane=lane)


def describe_overflow(text: str, dtype: DataType, result: Any, *operands: Any) -> str:
    given = {"operation": text.format(*map(show, operands)), "result": show(result), "dtype": dtype}
    at_a_pole = operands[-1] == 0 and text in (DIV.text, LN.text, RECIPROCAL.text, RSQRT.text)
    if at_a_pole and np.isfinite(result):
        return silently(
            _("{operation} is clamped to {result} in {dtype}, since the exact result is infinite.", **given)
        )
    if at_a_pole:
        return silently(_("{operation} gives {result} in {dtype}, since the exact result is infinite.", **given))
    given["largest"] = show(dtype.max)
    if np.isfinite(result):
        return silently(_("{operation} is clamped to {result} in {dtype}, whose largest value is {largest}.", **given))
    return silently(_("{operation} gives {result} in {dtype}, whose largest value is {largest}.", **given))


def describe_invalid(text: str, dtype: DataType, result: Any, *operands: Any) -> str:
    operation = text.format(*map(show, operands))
    if np.isnan(result):
        return silently(_("{operation} gives NaN.", operation=operation))
    return silently(_("{operation} gives NaN, which saturation turns into 0.", operation=operation))


def describe_integer(text: str, dtype: DataType, result: Any, *operands: Any) -> str:
    given = {"operation": text.format(*map(show, operands)), "dtype": dtype, "low": dtype.min, "high": dtype.max}
    return silently(_("{operation} does not fit {dtype} ({low} to {high}), and gives {n}.", n=show(result), **given))


def _describe_estimate(core: Core, primitive: Primitive, x: str, result: str, error: float) -> tuple[str, str]:
    given = {"operation": primitive.text.format(x), "result": result, "error": error}
    what = _("A2 only estimates this: {operation} gives {result}, which is off by {error:.2%}.", **given)
    if primitive is RSQRT:
        return what, _("Use {sqrt} and {div}, unless later steps refine the estimate.", **core.spelled("sqrt", "div"))
    return what, _("Use {div}, unless later steps refine the estimate.", **core.spelled("div"))


def silently(what: str) -> str:
    return sentences(what, _("A device gives no warning."))


def _rounded_once(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """NumPy's own half and float32 versions differ from CPU to CPU, so work in float64."""
    return lambda values: function(values.astype(np.float64)).astype(values.dtype)


def _extreme(choose: np.ufunc, on_ties: np.ufunc) -> Callable[[Array, Array], Array]:
    """max or min, with +0 above -0. NumPy leaves that tie open; combining the bits settles it."""

    def compute(a: Array, b: Array) -> Array:
        bits = f"u{a.itemsize}"
        return np.where(a == b, on_ties(a.view(bits), b.view(bits)).view(a.dtype), choose(a, b))

    return compute


def _shift_left(values: Array, by: Array) -> Array:
    """A signed value keeps its sign bit: the bits below it fall out instead."""
    sign = values.dtype.type(np.iinfo(values.dtype).min)
    return values & sign | values << by & ~sign


def _rounding_shift(values: Array, by: Array) -> Array:
    """The last bit that falls out is added to the result."""
    doubled = values.astype(np.int64) * 2
    return (((doubled >> by) + 1) >> 1).astype(values.dtype)


ADD = Primitive("{} + {}", np.add, _from_addends, can_wrap=True)
SUB = Primitive("{} - {}", np.subtract, partial(_from_addends, first_counts=False), can_wrap=True)
MUL = Primitive("{} * {}", np.multiply, can_wrap=True, can_underflow=True)
DIV = Primitive("{} / {}", np.divide, can_underflow=True)
MAX = Primitive("max({}, {})", _extreme(np.maximum, np.bitwise_and), _from_winner)
MIN = Primitive("min({}, {})", _extreme(np.minimum, np.bitwise_or), _from_winner)
ABS = Primitive("abs({})", np.abs)
EXP = Primitive("exp({})", _rounded_once(np.exp), _from_exponent, can_underflow=True)
LN = Primitive("ln({})", _rounded_once(np.log))
SQRT = Primitive("sqrt({})", np.sqrt)
RECIPROCAL = Primitive("1 / {}", estimates.reciprocal, is_estimate=True)
RSQRT = Primitive("1 / sqrt({})", estimates.rsqrt, is_estimate=True)
LEAKY_RELU = Primitive("{} * {}", lambda x, slope: np.where(np.signbit(x), x * slope, x), can_underflow=True)
AND = Primitive("{} & {}", np.bitwise_and, _from_bits, builds_bits=True)
OR = Primitive("{} | {}", np.bitwise_or, _from_bits, builds_bits=True)
NOT = Primitive("~{}", np.invert, _from_bits, builds_bits=True)
SHIFT_LEFT = Primitive("{} << {}", _shift_left, builds_bits=True)
SHIFT_RIGHT = Primitive("{} >> {}", np.right_shift, builds_bits=True)
ROUNDING_SHIFT = Primitive("{} >> {}", _rounding_shift, builds_bits=True)
