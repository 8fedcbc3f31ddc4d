"""Rounding a value into a type: every mode of Cast, overflow to inf, and saturation."""

import math
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .dtypes import DataType

Array = NDArray[Any]
_HALF, _FLOAT32, _UINT16, _UINT32 = map(np.dtype, ("float16", "float32", "uint16", "uint32"))
_UPPER = slice(int(np.little_endian), None, 2)  # of float32 seen as uint16: the sign, the exponent and seven more bits


class RoundMode(IntEnum):
    CAST_NONE = 0  # exact if it can be, else as CAST_RINT; it does not truncate
    CAST_RINT = 1  # nearest, ties to even
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4  # nearest, ties away from zero
    CAST_TRUNC = 5
    CAST_ODD = 6  # truncate, and set the last bit if anything was dropped


def _ties_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _to_odd(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where((x != whole) & (whole % 2 == 0), whole + np.sign(x), whole)


TO_WHOLE: dict[RoundMode, Callable[[Array], Array]] = {
    RoundMode.CAST_NONE: np.rint,
    RoundMode.CAST_RINT: np.rint,
    RoundMode.CAST_FLOOR: np.floor,
    RoundMode.CAST_CEIL: np.ceil,
    RoundMode.CAST_ROUND: _ties_away,
    RoundMode.CAST_TRUNC: np.trunc,
    RoundMode.CAST_ODD: _to_odd,
}


def spacing(values: ArrayLike, dtype: DataType) -> Array:
    """The gap between neighbouring floats of `dtype` at each value's magnitude, as float64."""
    magnitude = np.maximum(np.abs(np.asarray(values, np.float64)), dtype.smallest_normal)
    return np.ldexp(1.0, np.frexp(magnitude)[1] - dtype.precision)


def round_significand(values: Array, dtype: DataType, mode: RoundMode) -> Array:
    """Round float64 values to the precision of `dtype`, as if its exponent had no upper limit."""
    step = spacing(values, dtype)
    return TO_WHOLE[mode](values / step) * step


def convert(values: ArrayLike, dtype: DataType, mode: RoundMode = RoundMode.CAST_RINT) -> Array:
    """The values in `dtype`, rounded once.

    Into a float, overflow follows IEEE 754: inf, unless the mode rounds towards zero there, which stops at the
    largest finite value. Into an integer, values saturate and NaN gives 0.
    """
    source = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype.is_int():
            return _to_integer(source, dtype, mode)
        wide = widen(source)
        if mode <= RoundMode.CAST_RINT:
            return wide.astype(dtype.dtype)
        rounded = round_significand(wide, dtype, mode)
        to_inf: dict[RoundMode, Any] = {
            RoundMode.CAST_ROUND: True,
            RoundMode.CAST_CEIL: wide > 0,
            RoundMode.CAST_FLOOR: wide < 0,
        }
        stops = np.isfinite(wide) & np.logical_not(to_inf.get(mode, False))
        return np.where(stops, np.clip(rounded, dtype.min, dtype.max), rounded).astype(dtype.dtype)


def widen(values: Array) -> Array:
    """The values as float64. Integers too long for it keep a sticky last bit, so a later rounding is still right."""
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        too_long = np.abs(values.astype(np.float64)) >= 2.0**53
        values = np.where(too_long & (values & 0x7FF != 0), (values >> 11 | 1) << 11, values)
    return values.astype(np.float64)


def _to_integer(source: Array, dtype: DataType, mode: RoundMode) -> Array:
    if source.dtype.kind in "iu":
        limits = np.iinfo(source.dtype)
        return np.clip(source, max(dtype.min, limits.min), min(dtype.max, limits.max)).astype(dtype.dtype)
    whole = TO_WHOLE[mode](source.astype(np.float64))
    too_large = whole >= float(dtype.max + 1)  # the largest int64 is no float64, so clip cannot do this
    fitted = np.where(too_large | np.isnan(whole), 0, np.maximum(whole, dtype.min)).astype(dtype.dtype)
    return np.where(too_large, dtype.dtype.type(dtype.max), fitted)


@cache
def _every_half() -> Array:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def to_float32(values: Array) -> Array:
    """NumPy converts halves one by one, so a table is quicker."""
    if values.dtype is _HALF:
        return _every_half().take(values.view(_UINT16), None, None, "wrap")
    return values.astype(_FLOAT32)


@cache
def _rounding_addends() -> Array:
    """By the upper 16 bits of a float32: a number so large that its spacing is the one that half has there.

    Adding it rounds the value as half would, and leaves the half's fraction in the lowest bits of the sum. The addend
    brings the half's sign and exponent along, in the bits above those. It is NaN where half may overflow.
    """
    sign, exponent = np.divmod(np.arange(512), 256)
    power = np.maximum(exponent - 127, -14)
    bits = sign << 31 | (power + 13 + 127) << 23 | sign << 15 | (power + 14) << 10
    return np.where(power < 15, bits, 0x7FC00000).astype(_UINT32).view(_FLOAT32).repeat(128)


def to_half(values: Array) -> tuple[Array, bool]:
    """Round float32 to half, in bulk if there are many. The flag says that all results are known to be finite."""
    if len(values) > 1000:
        sums = _rounding_addends().take(values.ravel().view(_UINT16)[_UPPER], None, None, "wrap")
        if not math.isnan(sums.item(sums.argmax())):
            sums += values
            return sums.view(_UINT32).astype(_UINT16).view(_HALF), True
    return values.astype(_HALF), False


def all_finite(values: Array) -> bool:
    if values.size == 1:
        return math.isfinite(values.item())
    if values.dtype is _HALF and len(values) > 1000:  # NumPy tests halves one by one too, but integers in bulk
        magnitudes = values.view(_UINT16) & 0x7FFF
        return magnitudes.item(magnitudes.argmax()) < 0x7C00
    return 0 not in np.isfinite(values).tobytes()  # several times as quick as all()


def settle(values: Array, dtype: DataType, saturate: bool) -> Array:
    """What a float result is stored as. Saturating, ±inf becomes ±max and NaN 0. Otherwise all NaNs become one."""
    settled = np.array(values)
    is_nan = np.isnan(settled)
    if saturate:
        settled[settled == np.inf], settled[settled == -np.inf], settled[is_nan] = dtype.max, dtype.min, 0
    else:
        # CPUs disagree on the sign and payload of a NaN.
        settled.view(dtype.bits_dtype)[is_nan] = (1 << dtype.bitwidth - 1) - 1
    return settled


def wrap(value: int, dtype: DataType) -> int:
    """A Python integer cut to the bits of `dtype`, as C narrows it."""
    return int((value - dtype.min) % (1 << dtype.bitwidth) + dtype.min)
