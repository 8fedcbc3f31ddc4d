"""Global Memory: the host's arrays, and who has touched which part of them."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..numerics.rounding import Array
from .chip import CACHE_LINE_BYTES
from .trace import GlobalArray, Instruction, Region
from .unified_buffer import junk

Access = tuple[Instruction, Region]


class AccessIndex:
    """Earlier accesses, found by address. Most kernels only move upwards, and so never pay for the pages."""

    def __init__(self) -> None:
        self.all: list[Access] = []
        self._top = 0
        self._paged = 0
        # An access is filed under the page where it starts, among pages of the first power of two that would hold it.
        self._pages: defaultdict[int, defaultdict[int, dict[Any, Access]]] = defaultdict(lambda: defaultdict(dict))

    def add(self, instruction: Instruction, region: Region) -> None:
        self.all.append((instruction, region))
        if region.stop > self._top:
            self._top = region.stop

    def near(self, region: Region) -> list[Access]:
        """The accesses that reach into the region's cache lines. Of several alike from one pipe, only the latest."""
        start, stop = region.start & -CACHE_LINE_BYTES, region.stop + CACHE_LINE_BYTES - 1 & -CACHE_LINE_BYTES
        if start >= self._top:
            return []
        for access in self.all[self._paged :]:
            by, touched = access
            alike = (by.core, by.pipe, by.mode, touched.start, touched.stop, touched.layout)
            bits = (touched.stop - touched.start - 1 | CACHE_LINE_BYTES).bit_length()
            self._pages[bits][touched.start >> bits][alike] = access
        self._paged = len(self.all)
        return [
            access
            for bits, pages in self._pages.items()
            for page in range((start >> bits) - 1, (stop - 1 >> bits) + 1)
            if page in pages
            for access in pages[page].values()
            if start < access[1].stop and access[1].start < stop
        ]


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
        whole = [region for _, region in self.writes.all if region.layout is None]
        runs = [region.runs() for _, region in self.writes.all if region.layout is not None]
        runs.append((np.array([each.start for each in whole], int), np.array([each.stop for each in whole], int)))
        starts, stops = (np.clip(np.concatenate(side), 0, self.array.nbytes) for side in zip(*runs, strict=True))
        order = np.argsort(starts)
        gaps = np.column_stack([np.r_[0, np.maximum.accumulate(stops[order])], np.r_[starts[order], self.array.nbytes]])
        return gaps[gaps[:, 0] < gaps[:, 1]] // self.array.dtype.itemsize
