"""Marks: how junk, padding, inf and NaN are followed lane by lane, back to where they arose.

A mark is one int64, and 0 means clean. From the top it holds a Taint, a serial number that counts down, and eight
flags for the bits of a byte that it covers. So the larger of two marks is the graver one, or else the earlier one,
and `np.maximum` merges them.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..numerics.rounding import Array
from .trace import Instruction

ALL_BITS = 0xFF
_SERIAL_SHIFT, _TAINT_SHIFT = 8, 56
_LAST_SERIAL = (1 << _TAINT_SHIFT - _SERIAL_SHIFT) - 1
_LANES_IN_DETAIL = 1 << 20  # past this many marked lanes in a launch, an origin remembers only its first


class Taint(IntEnum):
    CLEAN = 0
    PADDING = 1  # harmless, unless it changes a reduction
    IMPLICIT_CAST = 2
    OVERFLOW = 3
    INVALID = 4
    INT_WRAP = 5
    PADDING_USED = 6
    REINTERPRET = 7
    JUNK = 8

    @property
    def code(self) -> str:
        """The finding that it causes on getting out."""
        return "uninitialised" if self is Taint.JUNK else self.name.lower().replace("_", "-")


def taints(marks: Array) -> Array:
    """The Taint of each mark, as integers."""
    return marks >> _TAINT_SHIFT


def out_of_range(marks: Array) -> Array:
    """Which marks stand for an inf or a NaN. A kernel can deal with those: compare them, clamp them, drop them."""
    return (taints(marks) >= Taint.IMPLICIT_CAST) & (taints(marks) <= Taint.INVALID)


def merge(*marks: Array | None) -> Array | None:
    merged = None
    for some in marks:
        if some is not None:
            merged = some if merged is None else np.maximum(merged, some)
    return merged


@dataclass(slots=True)
class Lanes:
    """Values on their way through an instruction. A scalar operand is a single lane, which NumPy broadcasts."""

    values: Array
    marks: Array | None = None
    formats: Array | None = None  # the code of the type that wrote each lane, if that is not the type of `values`


@dataclass(eq=False)
class Origin:
    """The lanes of one instruction that went wrong in one way."""

    taint: Taint
    instruction: Instruction
    lanes: Array
    operands: list[Array]  # their values in those lanes
    causes: Array | None  # the marks that those lanes already had
    describe: Callable[..., str]  # one lane's operands -> a sentence
    got_out: bool = False

    def explain(self, position: int) -> str:
        return self.describe(*(operand[position] for operand in self.operands))


class Origins:
    """Hands out marks for a launch, and traces them back."""

    def __init__(self) -> None:
        self.all: list[Origin] = []
        self._first_serials: list[int] = []
        self._serial = 0

    def mark(
        self,
        taint: Taint,
        instruction: Instruction,
        where: Array,
        marks: Array | None,
        describe: Callable[..., str],
        *operands: Array,
    ) -> Array | None:
        """`marks`, with a new mark in the lanes `where`. A lane whose mark is as grave already keeps it."""
        if marks is not None:
            marks = np.broadcast_to(marks, where.shape)
            where = where & (taints(marks) < taint)
        lanes = np.flatnonzero(where)
        if not len(lanes):
            return marks
        kept = lanes if self._serial < _LANES_IN_DETAIL else lanes[:1].copy()
        values = [np.broadcast_to(operand, where.shape)[kept] for operand in operands]
        self.all.append(Origin(taint, instruction, kept, values, None if marks is None else marks[kept], describe))
        self._first_serials.append(self._serial)
        serials = _LAST_SERIAL - self._serial - np.arange(len(kept), dtype=np.int64)
        self._serial += len(kept)
        marked = np.zeros(where.shape, np.int64) if marks is None else marks.copy()
        marked[lanes] = int(taint) << _TAINT_SHIFT | serials << _SERIAL_SHIFT | ALL_BITS
        return marked

    def behind(self, marks: Array) -> Iterator[tuple[Origin, int]]:
        """The origins of these marks, causes first, each with a position among its lanes that one mark came from."""
        serials = np.unique(_LAST_SERIAL - (marks[marks != 0] >> _SERIAL_SHIFT & _LAST_SERIAL))
        while len(serials):
            index = bisect_right(self._first_serials, serials[0]) - 1
            origin, first = self.all[index], self._first_serials[index]
            own = np.searchsorted(serials, first + len(origin.lanes))
            positions, serials = serials[:own] - first, serials[own:]
            if origin.causes is not None:
                yield from self.behind(origin.causes[positions])
            yield origin, int(positions[0])
