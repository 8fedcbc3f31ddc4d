"""One core's Unified Buffer: its bytes, and what is known about each of them."""

import hashlib
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from .chip import UB_BYTES
from .marks import Lanes
from .trace import Buffer, Region

# A byte's state is the code of the type that last wrote it, or NOT_WRITTEN; MARKED says that `marks` applies.
NOT_WRITTEN = 0
BUILT_BITS = 0x7F  # in place of a type: a bitwise instruction put them together, for any type to read
MARKED = 0x80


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
        self._skip = core * 4001 % UB_BYTES  # so that cores do not agree on their junk
        self._typed: dict[DataType, Array] = {}
        self._buffers: list[Buffer] = []
        # Most plain writes are replaced before anything looks at their bytes, so the bytes are brought up to date late.
        self._unsaved: dict[Any, Region] = {}  # by buffer, which has the values
        self._forgotten: set[Any] = set()  # buffers
        self.buffers_apart = True  # no byte can be reached through two buffers
        self._accesses: list[Any] = []  # once that has ended, all buffers share this list

    # Made on first use: many kernels only ever read what they have just written.

    @cached_property
    def _bytes(self) -> bytearray:
        return bytearray(junk().data[self._skip : self._skip + UB_BYTES])

    @cached_property
    def _state(self) -> bytearray:
        return bytearray(UB_BYTES)

    @cached_property
    def _states(self) -> Array:
        return np.frombuffer(self._state, np.uint8)

    @cached_property
    def _marks(self) -> Array:
        return np.empty(UB_BYTES, np.int64)

    def _as(self, dtype: DataType) -> Array:
        if dtype not in self._typed:
            self._typed[dtype] = np.frombuffer(self._bytes, dtype.dtype)
        return self._typed[dtype]

    def save(self) -> None:
        """Bring the bytes and their states up to date."""
        while self._forgotten:
            buffer = self._forgotten.pop()
            self._set_state(buffer.start, buffer.stop, NOT_WRITTEN)
        while self._unsaved:
            buffer, region = self._unsaved.popitem()
            self._as(region.dtype)[_index(region)] = buffer.lanes.values
            if buffer.latest:
                self._set_state(region.start, region.stop, region.dtype.code)

    def _set_state(self, start: int, stop: int, state: int) -> None:
        memoryview(self._state)[start:stop] = _all_in_state(state)[: stop - start]

    def values(self, region: Region) -> Array:
        self.save()
        values = self._as(region.dtype)[_index(region)]
        return values.copy() if region.layout is None else values

    def is_plain(self, region: Region) -> bool:
        """Whether the region's whole range was written in its own type, unmarked. It usually is, so this is quick."""
        self.save()
        return self._state.startswith(_all_in_state(region.dtype.code)[: region.stop - region.start], region.start)

    def history(self, region: Region) -> tuple[Array, Array]:
        """For each byte of each lane: the code of the type that wrote it, and its mark."""
        self.save()
        size, index = region.dtype.itemsize, _index(region)
        states = self._states.reshape(-1, size)[index]
        return states & (MARKED - 1), np.where(states >= MARKED, self._marks.reshape(-1, size)[index], 0)

    def write(self, region: Region, lanes: Lanes) -> None:
        """The values must be of the region's type, one for each lane, and must not be changed afterwards."""
        buffer: Any = region.home
        if region.layout is None and lanes.marks is None and lanes.formats is None and self.buffers_apart:
            before = self._unsaved.get(buffer)
            if before is not None and (before.start != region.start or before.stop > region.stop):
                self.save()
            buffer.latest = self._unsaved[buffer] = region
            buffer.lanes = lanes
            return
        self.save()
        buffer.latest = None
        size, index = region.dtype.itemsize, _index(region)
        self._as(region.dtype)[index] = lanes.values
        if region.layout is None and lanes.marks is None and lanes.formats is None:
            return self._set_state(region.start, region.stop, region.dtype.code)
        states = region.dtype.code if lanes.formats is None else lanes.formats[:, None]
        if lanes.marks is not None:
            marks = lanes.marks.reshape(len(lanes.marks), -1)  # bitwise instructions give one mark for each byte
            self._marks.reshape(-1, size)[index] = marks
            states = states | (marks != 0) * MARKED
        self._states.reshape(-1, size)[index] = states

    def forget(self, buffer: Buffer) -> None:
        """Its bytes stay as they are, but from now on nothing may rely on them."""
        if self.buffers_apart:
            self._forgotten.add(buffer)
            buffer.latest = None
        else:
            self.forget_part(buffer, buffer.start, buffer.stop)

    def forget_part(self, buffer: Any, start: int, stop: int) -> None:
        self.save()
        self._set_state(start, stop, NOT_WRITTEN)
        buffer.latest = None

    def add(self, buffer: Buffer) -> None:
        if not self.buffers_apart:
            buffer.accesses = self._accesses
        self._buffers.append(buffer)

    def share_bytes(self) -> None:
        """From now on a byte may be reached through two buffers, so the short cuts by buffer are off."""
        if self.buffers_apart:
            self.save()
            self.buffers_apart = False
            for buffer in self._buffers:
                self._accesses += buffer.accesses
                buffer.latest, buffer.accesses = None, self._accesses

    def close(self) -> None:
        """The trace keeps the buffers, but must not keep what they hold."""
        for buffer in self._buffers:
            buffer.latest, buffer.lanes, buffer.accesses = None, None, []
