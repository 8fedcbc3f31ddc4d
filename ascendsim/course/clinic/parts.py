"""What the clinic's kernels share. pyasc builds a helper once, so a kernel calls each with one type only."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import ascendsim as asc

from ...numerics.rounding import Array

UP, NEAREST = asc.RoundMode.CAST_NONE, asc.RoundMode.CAST_RINT
Address = asc.GlobalAddress


class Example(NamedTuple):
    """A launch that shows a bug: `kernel[cores](z, *inputs, fixed)`, where z starts as -1."""

    kernel: asc.Kernel
    inputs: Sequence[Any]
    right: Array  # what z should become, in z's type
    cores: int = 1


def floats(values: Any) -> Array:
    return np.array(values, asc.float32)


def halves(values: Any) -> Array:
    return np.array(values, asc.half)


@asc.jit
def load(dst: asc.LocalTensor, x: Address, count: int) -> None:
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    length = asc.DataCopyExtParams(1, count * dst.dtype.sizeof())
    asc.data_copy_pad(dst, x_gm, length, asc.DataCopyPadExtParams(dst.dtype))


@asc.jit
def store(z: Address, src: asc.LocalTensor, count: int) -> None:
    z_gm = asc.GlobalTensor()
    z_gm.set_global_buffer(z)
    asc.data_copy_pad(z_gm, src, asc.DataCopyExtParams(1, count * src.dtype.sizeof()))


@asc.jit
def fill_with_sum(dst: asc.LocalTensor, src: asc.LocalTensor, count: int) -> None:
    asc.reduce_sum(dst, src, dst, count)
    asc.duplicate(dst, dst.get_value(0), count)
