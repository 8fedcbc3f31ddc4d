"""One core's Unified Buffer: its bytes, and what is known about each of them."""

import hashlib
from functools import cache

import numpy as np

from ..numerics.rounding import Array
from .chip import UB_BYTES
from .marks import Lanes
from .trace import Region

# A byte's state is the code of the type that last wrote it, or NOT_WRITTEN; MARKED says that `marks` applies.
NOT_WRITTEN = 0
BUILT_BITS = 0x7F  # in place of a type: a bitwise instruction put them together, for any type to read
MARKED = 0x80
_RECENT = 3


@cache
def junk() -> Array:
    """The bytes that fresh memory holds. They are the same on every machine, and never zero."""
    return np.frombuffer(hashlib.shake_128(b"ascendsim").digest(2 * UB_BYTES).replace(b"\0", b"\xa5"), np.uint8)


@cache
def _all_in_state(state: int) -> memoryview:
    return memoryview(bytes([state]) * UB_BYTES)


def _index(region: Region) -> slice | Array:
    """Where a region's lanes are, if UB is seen as an array of its type."""
    size = region.dtype.itemsize
    return slice(region.start // size, region.stop // size) if region.layout is None else region.addresses() // size


class UnifiedBuffer:
    def __init__(self, core: int) -> None:
        skip = core * 4001 % UB_BYTES  # so that cores do not agree on their junk
        self._bytes = bytearray(junk().data[skip : skip + UB_BYTES])
        self._state = bytearray(UB_BYTES)
        self._state_view = memoryview(self._state)
        self._states = np.frombuffer(self._state, np.uint8)
        self._marks = np.empty(UB_BYTES, np.int64)
        self._recent: list[tuple[Region, Lanes]] = []  # plain writes that nothing has touched since

    def as_written(self, region: Region) -> Lanes | None:
        """What a recent write left in exactly this region. Most operands are such, and then need no copy."""
        for written, lanes in self._recent:
            if written.start == region.start and written.stop == region.stop and written.dtype is region.dtype:
                return lanes if region.layout is None else None
        return None

    def values(self, region: Region) -> Array:
        if region.layout is None:
            return np.frombuffer(self._bytes[region.start : region.stop], region.dtype.dtype)
        return np.frombuffer(self._bytes, region.dtype.dtype)[_index(region)]

    def is_plain(self, region: Region) -> bool:
        """Whether the region's whole range was written in its own type, unmarked. It usually is, so this is quick."""
        return self._state.startswith(_all_in_state(region.dtype.code)[: region.stop - region.start], region.start)

    def history(self, region: Region) -> tuple[Array, Array]:
        """For each byte of each lane: the code of the type that wrote it, and its mark."""
        size, index = region.dtype.itemsize, _index(region)
        states = self._states.reshape(-1, size)[index]
        return states & (MARKED - 1), np.where(states >= MARKED, self._marks.reshape(-1, size)[index], 0)

    def write(self, region: Region, lanes: Lanes) -> None:
        """The values must be of the region's type, one for each lane, and must not be changed afterwards."""
        index = _index(region)
        np.frombuffer(self._bytes, region.dtype.dtype)[index] = lanes.values
        if region.layout is None and lanes.marks is None and lanes.formats is None:
            self._set_state(region.start, region.stop, region.dtype.code)
            self._recent.append((region, lanes))
            return
        self._outdate(region.start, region.stop)
        size = region.dtype.itemsize
        states = region.dtype.code if lanes.formats is None else lanes.formats[:, None]
        if lanes.marks is not None:
            marks = lanes.marks.reshape(len(lanes.marks), -1)  # bitwise instructions give one mark for each byte
            self._marks.reshape(-1, size)[index] = marks
            states = states | (marks != 0) * MARKED
        self._states.reshape(-1, size)[index] = states

    def forget(self, start: int, stop: int) -> None:
        """The bytes stay as they are, but from now on nothing may rely on them."""
        self._set_state(start, stop, NOT_WRITTEN)

    def _set_state(self, start: int, stop: int, state: int) -> None:
        self._outdate(start, stop)
        self._state_view[start:stop] = _all_in_state(state)[: stop - start]

    def _outdate(self, start: int, stop: int) -> None:
        self._recent = [each for each in self._recent[-_RECENT:] if each[0].stop <= start or stop <= each[0].start]
