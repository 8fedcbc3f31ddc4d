"""The element types of a kernel, as data."""

from typing import Any

import ml_dtypes
import numpy as np


class DataType:
    """One element type. There is one object for each name, so `DataType("float16") is half`.

    `precision` counts a float's significand bits, the hidden one included. `min` and `max` are the finite limits.
    """

    name: str
    dtype: np.dtype[Any]  # under this name NumPy finds it, so `np.zeros(8, asc.half)` works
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

    @property
    def bits_dtype(self) -> np.dtype[Any]:
        """The unsigned NumPy type that shows this type's raw bits."""
        return np.dtype(f"u{self.itemsize}")


_BY_NAME: dict[str, DataType] = {}


def _define(name: str, numpy_type: Any, *, is_float: bool = False) -> DataType:
    new = _BY_NAME[name] = object.__new__(DataType)
    new.name, new.dtype, new.code = name, np.dtype(numpy_type), len(_BY_NAME)
    new.itemsize = new.dtype.itemsize
    new.bitwidth = 8 * new.itemsize
    if is_float:
        info = ml_dtypes.finfo(numpy_type)
        new.precision, new.min_exponent = info.nmant + 1, info.minexp
        new.min, new.max = float(info.min), float(info.max)
    else:
        new.precision = new.min_exponent = 0
        new.min, new.max = np.iinfo(numpy_type).min, np.iinfo(numpy_type).max
    return new


int8 = _define("int8", np.int8)
int16 = _define("int16", np.int16)
int32 = _define("int32", np.int32)
int64 = _define("int64", np.int64)
uint8 = _define("uint8", np.uint8)
uint16 = _define("uint16", np.uint16)
uint32 = _define("uint32", np.uint32)
uint64 = _define("uint64", np.uint64)
half = _define("float16", np.float16, is_float=True)
bfloat16 = _define("bfloat16", ml_dtypes.bfloat16, is_float=True)
float32 = _define("float32", np.float32, is_float=True)
float64 = _define("float64", np.float64, is_float=True)

BY_CODE = {dtype.code: dtype for dtype in _BY_NAME.values()}


def as_dtype(spelling: Any) -> DataType:
    """The DataType for a DataType, a name such as "half", or a NumPy type."""
    return spelling if isinstance(spelling, DataType) else DataType(np.dtype(spelling).name)
