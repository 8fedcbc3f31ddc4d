"""The element types of a kernel, as data."""

from functools import cache, cached_property
from typing import Any

import numpy as np


class DataType:
    """One element type. There is one object for each name, so `DataType("float16") is half`.

    `precision` counts a float's significand bits, the hidden one included. `min` and `max` are the finite limits.
    """

    __slots__ = ("__dict__", "__weakref__", "itemsize", "precision")  # every instruction reads the last two
    name: str
    code: int
    itemsize: int
    bitwidth: int
    precision: int
    min_exponent: int
    min: Any
    max: Any

    def __new__(cls, name: str) -> "DataType":
        if name not in _BY_NAME:
            raise ValueError(f"There is no data type {name!r}. The types are {', '.join(_BY_NAME)}.")
        return _BY_NAME[name]

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return DataType, (self.name,)

    def __repr__(self) -> str:
        return "half" if self.name == "float16" else self.name

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type. NumPy looks for it under this name, so `np.zeros(8, asc.half)` works."""
        if self.name != "bfloat16":
            return np.dtype(self.name)
        import ml_dtypes  # takes several times as long as the rest of the package, and many programs never need it

        return np.dtype(ml_dtypes.bfloat16)

    def sizeof(self) -> int:
        """Bytes in one element."""
        return self.itemsize

    def is_float(self) -> bool:
        return self.precision > 0

    def is_int(self) -> bool:
        return self.precision == 0

    def is_signed(self) -> bool:
        return self.is_int() and self.min < 0

    def is_unsigned(self) -> bool:
        return self.name.startswith("uint")

    def is_numeric(self) -> bool:
        return True

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    @property
    def smallest_subnormal(self) -> float:
        return 2.0 ** (self.min_exponent - self.precision + 1)

    @cached_property
    def bits_dtype(self) -> np.dtype[Any]:
        """The unsigned NumPy type that shows this type's raw bits."""
        return np.dtype(f"u{self.itemsize}")


_BY_NAME: dict[str, DataType] = {}


def _define(name: str, bitwidth: int, precision: int = 0) -> DataType:
    new = _BY_NAME[name] = object.__new__(DataType)
    new.name, new.code, new.precision = name, len(_BY_NAME), precision
    new.bitwidth, new.itemsize = bitwidth, bitwidth // 8
    if precision:
        max_exponent = 2 ** (bitwidth - precision - 1) - 1
        new.min_exponent, new.max = 1 - max_exponent, (2 - 2.0 ** (1 - precision)) * 2.0**max_exponent
        new.min = -new.max
    else:
        new.min_exponent, new.min, new.max = 0, np.iinfo(name).min, np.iinfo(name).max
    return new


int8, int16, int32, int64 = (_define(f"int{bits}", bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_define(f"uint{bits}", bits) for bits in (8, 16, 32, 64))
half = _define("float16", 16, precision=11)
bfloat16 = _define("bfloat16", 16, precision=8)
float32 = _define("float32", 32, precision=24)
float64 = _define("float64", 64, precision=53)

BY_CODE = {dtype.code: dtype for dtype in _BY_NAME.values()}


@cache
def _of_numpy(dtype: np.dtype[Any]) -> DataType:
    return DataType(dtype.name)  # NumPy is slow to work out a name


def as_dtype(spelling: Any) -> DataType:
    """The DataType for a DataType, a name such as "half", or a NumPy type."""
    if isinstance(spelling, DataType):
        return spelling
    if isinstance(spelling, np.dtype):
        return _of_numpy(spelling)
    return bfloat16 if isinstance(spelling, str) and spelling == "bfloat16" else _of_numpy(np.dtype(spelling))
