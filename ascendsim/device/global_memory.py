"""Global Memory: the host's arrays, and who has touched which part of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..numerics.rounding import Array
from .trace import GlobalArray, Instruction, Region
from .unified_buffer import junk

Access = tuple[Instruction, Region]
_PAGE_BYTES = 512


class AccessIndex:
    """Earlier accesses, found by address. Most kernels only move upwards, and so never pay for the pages."""

    def __init__(self) -> None:
        self.all: list[Access] = []
        self._top = 0
        self._paged = 0
        self._pages: defaultdict[int, dict[Any, Access]] = defaultdict(dict)

    def add(self, instruction: Instruction, region: Region) -> None:
        self.all.append((instruction, region))
        if region.stop > self._top:
            self._top = region.stop

    def near(self, start: int, stop: int) -> Iterable[Access]:
        """The accesses that may touch start..stop. Of several alike from one pipe, only the latest."""
        if start >= self._top:
            return ()
        for access in self.all[self._paged :]:
            instruction, region = access
            alike = (instruction.core, instruction.pipe, instruction.mode, region.start, region.stop, region.layout)
            for page in _pages(region.start, region.stop):
                self._pages[page][alike] = access
        self._paged = len(self.all)
        found: dict[Any, Access] = {}
        for page in _pages(start, stop):
            found.update(self._pages.get(page, ()))
        return found.values()


def _pages(start: int, stop: int) -> range:
    return range(start // _PAGE_BYTES, (stop - 1) // _PAGE_BYTES + 1)


class GlobalMemory:
    """One array argument. Lanes outside it read as junk and are not written, so other host memory is safe."""

    def __init__(self, array: GlobalArray, host: Array) -> None:
        self.array = array
        self.writeable = host.flags.writeable
        self.bytes = host.reshape(-1).view(np.uint8)
        self.reads, self.writes = AccessIndex(), AccessIndex()
        self.cached_lines: set[tuple[int, int]] = set()  # (core, line) of scalar stores not yet flushed

    def holds(self, region: Region) -> bool:
        return region.start >= 0 and region.stop <= self.array.nbytes

    def lanes_inside(self, region: Region) -> Array:
        addresses = region.addresses()
        return (addresses >= 0) & (addresses + region.dtype.itemsize <= self.array.nbytes)

    def read(self, region: Region) -> Array:
        if self.holds(region):
            if region.layout is None:
                return self.bytes[region.start : region.stop].copy().view(region.dtype.dtype)
            return self._at_any_byte(region)[region.addresses()]
        values = np.resize(junk().view(region.dtype.dtype), region.lanes)
        if (inside := self.lanes_inside(region)).any():
            values[inside] = self._at_any_byte(region)[region.addresses()[inside]]
        return values

    def write(self, region: Region, values: Array) -> None:
        if region.layout is None and self.holds(region):
            self.bytes[region.start : region.stop] = values.view(np.uint8)
        elif (inside := self.lanes_inside(region)).any():
            self._at_any_byte(region)[region.addresses()[inside]] = values[inside]

    def _at_any_byte(self, region: Region) -> Array:
        """A view whose element k starts at byte k. The rows of a padded copy need not be whole elements apart."""
        return np.ndarray(len(self.bytes) - region.dtype.itemsize + 1, region.dtype.dtype, self.bytes, strides=(1,))

    def unwritten(self) -> Array:
        """The stretches that no instruction wrote, as rows of (start, stop) in elements."""
        runs = [
            ([region.start], [region.stop]) if region.layout is None else region.runs() for _, region in self.writes.all
        ]
        starts, stops = (np.clip(np.concatenate(side), 0, self.array.nbytes) for side in zip(*runs, strict=True))
        order = np.argsort(starts)
        gaps = np.column_stack([np.r_[0, np.maximum.accumulate(stops[order])], np.r_[starts[order], self.array.nbytes]])
        return gaps[gaps[:, 0] < gaps[:, 1]] // self.array.dtype.itemsize
