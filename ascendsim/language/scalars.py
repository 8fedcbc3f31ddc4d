"""Arithmetic on run-time scalars, by pyasc's rules.

There is no promotion. An operation takes the type of its left operand if that is a run-time value, else that of its
right one, and converts the other operand to it. Literals and ConstExpr values are plain Python numbers until then.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..device.core import Core, this_core
from ..device.findings import show
from ..numerics.dtypes import DataType, bfloat16, float32, half, int8, int32
from ..numerics.rounding import RoundMode, convert
from ..ops.scalars import Scalar, at_run_time, coerce, use_as_number, wrapped
from ..text import _


def _divide_ints(a: int, b: int) -> int:
    if b == 0:
        this_core().stop("invalid", _("This divides the integer {a} by zero. What a device gives is undefined.", a=a))
    return a // b if (a < 0) == (b < 0) else -(-a // b)  # C rounds towards zero


def _divide_floats(a: float, b: float) -> float:
    return float(np.float64(a) / b)


# What each operator does on integers, and on floats if it works on them.
_OPERATORS: dict[str, tuple[Callable[..., Any], Callable[..., Any] | None]] = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "/": (_divide_ints, _divide_floats),
    "//": (_divide_ints, _divide_floats),
    "%": (lambda a, b: a - _divide_ints(a, b) * b, None),
    "<<": (operator.lshift, None),
    ">>": (operator.rshift, None),
    "&": (operator.and_, None),
    "|": (operator.or_, None),
    "^": (operator.xor, None),
    "ceildiv": (lambda a, b: -(-a // b) if b else _divide_ints(a, b), None),
}


def apply(core: Core, symbol: str, dtype: DataType, left: Any, right: Any) -> Scalar:
    on_ints, on_floats = _OPERATORS[symbol]
    if dtype is not int32 and not (dtype is float32 and on_floats):
        _check_arithmetic(core, symbol, dtype, on_floats is not None)
    a, b = _operand(core, left, dtype), _operand(core, right, dtype)
    mark = max(getattr(left, "mark", 0), getattr(right, "mark", 0))
    if mark:
        use_as_number(core, mark)
    if dtype.precision and on_floats:
        return Scalar(_round(core, on_floats(a, b), dtype, symbol, a, b), dtype, mark)
    if symbol in ("<<", ">>") and not 0 <= b < dtype.bitwidth:
        detail = _(
            "This shifts an {dtype} by {places} places. C++ defines only 0 to {most}.",
            dtype=str(dtype),
            places=b,
            most=dtype.bitwidth - 1,
        )
        core.stop("invalid", detail)
    result = on_ints(a, b)
    if on_ints is _divide_ints and a % b and _meant_as_float(symbol, left, right):
        detail = _(
            "{division} is an integer division that gives {result}, since the run-time operand is {dtype}. Cast it "
            "first, as in `1.0 / n{route}`.",
            division=f"{left} {symbol} {right}",
            result=result,
            dtype=str(dtype),
            route=_route(dtype, float32),
        )
        core.report("implicit-cast", detail)
    if not dtype.min <= result <= dtype.max:
        result = wrapped(core, result, dtype, f"{a} {symbol} {b} = {result}")
    return Scalar(result, dtype, mark)


def compare(core: Core, symbol: str, test: Callable[[Any, Any], bool], left: Scalar, right: Any) -> Scalar:
    if left.dtype is not int32:
        _check_arithmetic(core, symbol, left.dtype, True)
    a, b = left.value, _operand(core, right, left.dtype)
    return Scalar(int(a == a and b == b and test(a, b)), int8)  # with a NaN, even != is false


def refuse(core: Core, symbol: str) -> NoReturn:
    details = {
        "-": _("pyasc cannot negate a run-time float. Write `0.0 - x`."),
        "~": _("Run-time scalars have no `~`. Write `x ^ -1`."),
        "**": _("Run-time scalars have no `**`. Multiply, or use asc.sqrt on a tensor."),
    }
    core.stop("unsupported-dtype", details[symbol])


def check_conversion(core: Core, old: DataType, new: DataType) -> None:
    if not _converts(old, new):
        detail = _(
            "pyasc cannot convert a run-time {old} to {new}: between integer and float the widths must be equal. Use "
            "{route}.",
            old=str(old),
            new=str(new),
            route=_route(old, new),
        )
        core.stop("unsupported-dtype", detail)


def _converts(old: DataType, new: DataType) -> bool:
    return old.is_float() == new.is_float() or (old.itemsize == new.itemsize and bfloat16 not in (old, new))


def _route(old: DataType, new: DataType) -> str:
    """The casts that lead from one type to the other."""
    widths = () if _converts(old, new) else (int32, float32) if old.is_int() else (float32, int32)
    return "".join(f".cast(asc.{step})" for step in dict.fromkeys((*widths, new)) if step is not old)


def _meant_as_float(symbol: str, left: Any, right: Any) -> bool:
    """Whether a division is `1 / n`, or has a float operand. One with a fraction is reported when it loses that."""
    values = (each.value if type(each) is Scalar else each for each in (left, right))
    is_reciprocal = symbol == "/" and type(left) is int and left == 1
    return is_reciprocal or any(isinstance(each, float | np.floating) and float(each).is_integer() for each in values)


def _check_arithmetic(core: Core, symbol: str, dtype: DataType, works_on_floats: bool) -> None:
    words = {"symbol": symbol, "dtype": str(dtype)}
    if dtype.is_unsigned():
        detail = _(
            "pyasc has no `{symbol}` for a run-time {dtype}. Use .cast(asc.int32) first, or .cast(asc.int64) if the "
            "value may reach 2 ** 31.",
            **words,
        )
        core.stop("unsupported-dtype", detail)
    if dtype.precision and not works_on_floats:
        detail = _(
            "There is no scalar `{symbol}` for {dtype}. If the value is a whole number, use {route} first.",
            route=_route(dtype, int32),
            **words,
        )
        core.stop("unsupported-dtype", detail)
    if dtype is bfloat16:
        core.stop(
            "unsupported-dtype", _("There is no scalar `{symbol}` for {dtype}. Use .cast(asc.float32) first.", **words)
        )
    if dtype is half:
        core.report(
            "scalar-half",
            _(
                "This is scalar arithmetic in half. pyasc accepts it, but the device compiler may not. Use "
                ".cast(asc.float32) first."
            ),
        )


def _operand(core: Core, number: Any, dtype: DataType) -> Any:
    """An operand of scalar arithmetic, as a Python number that `dtype` can hold."""
    if type(number) is Scalar and number.dtype is dtype:
        return number.value
    if type(number) is int and not dtype.precision and dtype.min <= number <= dtype.max:
        return number
    value = coerce(core, number, dtype)
    if type(number) is Scalar and dtype.precision and 0 < abs(value) < math.inf and value != number.value:
        detail = _(
            "The {wide} {given} is narrowed to the {narrow} {value}, the type of the left operand. Cast the left "
            "operand to {wide} first.",
            wide=str(number.dtype),
            given=show(number),
            narrow=str(dtype),
            value=show(value),
        )
        if number.dtype.is_int():  # casting the float to it would lose more
            detail = _(
                "The {wide} {given} is rounded to the {narrow} {value}, the type of the left operand, which has too "
                "few digits for it.",
                wide=str(number.dtype),
                given=show(number.value),
                narrow=str(dtype),
                value=show(value),
            )
        core.report("implicit-cast", detail)
    return value


def _round(core: Core, exact: float, dtype: DataType, symbol: str, a: float, b: float) -> float:
    result = float(dtype.dtype.type(exact))
    if math.isfinite(result) and (result != 0 or exact == 0):
        return result
    formula = f"{show(a)} {symbol} {show(b)}"
    if result == 0:
        core.report(
            "underflow", _("{formula} is too small for {dtype}, and gives 0.", formula=formula, dtype=str(dtype))
        )
    elif math.isinf(result) and math.isfinite(a) and math.isfinite(b):
        core.report(
            "overflow", _("{formula} gives {result} in {dtype}.", formula=formula, result=result, dtype=str(dtype))
        )
    elif math.isnan(result) and a == a and b == b:
        core.report("invalid", _("{formula} gives NaN.", formula=formula))
    return result


def ceildiv(x: Any, y: Any) -> Any:
    """x / y, rounded up."""
    if type(x) is Scalar:
        return x.ceildiv(y)
    return y._reflected_ceildiv(x) if type(y) is Scalar else -(-x // y)


def scalar_cast(value_in: Any, dtype: DataType, round_mode: RoundMode) -> Scalar:
    """Round a float32 scalar to int32 (FLOOR, CEIL, ROUND or RINT) or to half (ODD)."""
    core, value = this_core(), at_run_time(value_in)
    modes = {int32: ("CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_RINT"), half: ("CAST_ODD",)}
    if value.dtype is not float32 or RoundMode(round_mode).name not in modes.get(dtype, ()):
        detail = _(
            "{scalar_cast} rounds float32 to int32 by CAST_FLOOR, CAST_CEIL, CAST_ROUND or CAST_RINT, or to half by "
            "CAST_ODD.",
            **core.spelled("scalar_cast"),
        )
        core.stop("unsupported-dtype", detail)
    core.scalar_ops += 1
    return Scalar(convert(value.value, dtype, round_mode).item(), dtype, value.mark)
