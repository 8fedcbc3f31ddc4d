"""Global Memory: the host's arrays, and who has touched which part of them."""

import zlib
from typing import Any

import numpy as np

from ..numerics.rounding import Array
from .chip import CACHE_LINE_BYTES
from .trace import GlobalArray, Instruction, Region, Rows
from .unified_buffer import junk

Access = tuple[Instruction, Region]


class Accesses:
    """The reads, or the writes, of one array. Most meet no earlier one, which a flag for each cache line shows."""

    def __init__(self, size: int) -> None:
        self.all: list[Access] = []
        self.index: Any = None  # for the others; see races.py
        self._lines: bytearray | None = bytearray(size // CACHE_LINE_BYTES + 1)  # None once a strided one has come
        self._flagged = 0

    def may_reach(self, region: Region) -> bool:
        lines = self._lines
        if lines is None:
            return True
        while self._flagged < len(self.all):
            earlier = self.all[self._flagged][1]
            first, stop = earlier.start // CACHE_LINE_BYTES, (earlier.stop - 1) // CACHE_LINE_BYTES + 1
            if earlier.layout is not None or first < 0 or stop > len(lines):
                self._lines = None
                return True
            lines[first:stop] = b"\1" * (stop - first)
            self._flagged += 1
        first, stop = region.start // CACHE_LINE_BYTES, (region.stop - 1) // CACHE_LINE_BYTES + 1
        return first < 0 or lines.find(1, first, stop) >= 0


class GlobalMemory:
    """One array argument. Lanes outside it read as junk and are not written, so other host memory is safe."""

    def __init__(self, array: GlobalArray, host: Array) -> None:
        self.array = array
        self.writeable = host.flags.writeable
        self.bytes = host.reshape(-1).view(np.uint8)
        self._elements = self.bytes.view(array.dtype.dtype)
        self.reads, self.writes = Accesses(array.room), Accesses(array.room)
        self.cached_lines: set[tuple[int, int]] = set()  # (core, line) of scalar stores not yet flushed
        self._was_read = self._was_written = False
        self._for_replay: Array | None = None
        self._checksum: int | None = None

    def _keep_for_replay(self) -> None:
        """Only an array that is both read and written needs a copy. A replay repeats the writes made so far."""
        if self._was_read and self._was_written:
            self._for_replay = self.bytes.copy()

    def seal(self) -> None:
        """The launch is over. An input that it left alone is not copied, so a replay must notice a change to it."""
        if not self._was_written:
            self._checksum = zlib.crc32(self.bytes.data)

    def as_at_launch(self) -> "GlobalMemory | None":
        if self._was_written:
            copy = np.zeros_like(self.bytes) if self._for_replay is None else self._for_replay.copy()
            return GlobalMemory(self.array, copy)
        unchanged = self._checksum == zlib.crc32(self.bytes.data)
        return GlobalMemory(self.array, np.frombuffer(self.bytes.data.toreadonly(), np.uint8)) if unchanged else None

    def holds(self, region: Region) -> bool:
        return region.start >= 0 and region.stop <= self.array.nbytes

    def lanes_inside(self, region: Region) -> Array:
        addresses = region.addresses()
        return (addresses >= 0) & (addresses + region.dtype.itemsize <= self.array.nbytes)

    def read(self, region: Region) -> Array:
        if not self._was_read:
            self._was_read = True
            self._keep_for_replay()
        if region.start >= 0 and region.stop <= self.array.nbytes:
            if region.layout is None:
                return self._stretch(region).copy()
            if type(region.layout) is Rows:
                return self._rows(region, region.layout).flatten()
            return self._at_any_byte(region)[region.addresses()]
        values = np.resize(junk().view(region.dtype.dtype), region.lanes)
        if (inside := self.lanes_inside(region)).any():
            values[inside] = self._at_any_byte(region)[region.addresses()[inside]]
        return values

    def write(self, region: Region, values: Array) -> None:
        if not self._was_written:
            self._was_written = True
            self._keep_for_replay()
        if region.layout is None and region.start >= 0 and region.stop <= self.array.nbytes:
            self._stretch(region)[...] = values
        elif type(region.layout) is Rows and self.holds(region):
            self._rows(region, region.layout)[...] = values.reshape(region.layout.count, -1)
        elif (inside := self.lanes_inside(region)).any():
            self._at_any_byte(region)[region.addresses()[inside]] = values[inside]

    def _stretch(self, region: Region) -> Array:
        size = region.dtype.itemsize
        if region.dtype is self.array.dtype and not region.start % size:
            return self._elements[region.start // size : region.stop // size]
        return self.bytes[region.start : region.stop].view(region.dtype.dtype)

    def _rows(self, region: Region, rows: Rows) -> Array:
        shape, strides = (rows.count, rows.length // rows.itemsize), (rows.pitch, rows.itemsize)
        return np.ndarray(shape, region.dtype.dtype, self.bytes, region.start, strides)

    def _at_any_byte(self, region: Region) -> Array:
        """A view whose element k starts at byte k. The rows of a padded copy need not be whole elements apart."""
        return np.ndarray(len(self.bytes) - region.dtype.itemsize + 1, region.dtype.dtype, self.bytes, strides=(1,))

    def unwritten(self) -> Array:
        """The stretches that no instruction wrote, as rows of (start, stop) in elements."""
        size, whole = self.array.nbytes, [region for _, region in self.writes.all if region.layout is None]
        runs: list[Any] = [region.runs() for _, region in self.writes.all if region.layout is not None]
        # An empty run at each end makes the gaps there like any other.
        runs.append(([0, *[each.start for each in whole], size], [0, *[each.stop for each in whole], size]))
        starts, stops = (np.concatenate(side).clip(0, size) for side in zip(*runs, strict=True))
        order = starts.argsort()
        gaps = np.array([np.maximum.accumulate(stops[order])[:-1], starts[order][1:]]).T
        return gaps[gaps[:, 0] < gaps[:, 1]] // self.array.dtype.itemsize
