"""The record of a launch. Reports, pictures, cost estimates and grades are all read from it.

Every instruction is recorded, with its addresses and ordering. The values that it read and wrote, and the queue
calls if they were asked for, are kept until one of the two caps below is reached; then `Trace.partial` is true.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from ..text import _
from .chip import CHIPS, Chip, Pipe
from .findings import Finding
from .settings import Settings
from .site import Site

DETAIL_INSTRUCTIONS = 20_000
DETAIL_BYTES = 32 * 2**20

# A clock says, for each pipe, how many of its instructions are known to have finished. The counts lie side by side in
# one integer, CLOCK_BITS to a pipe, so that one subtraction compares them all.
Clock = int
CLOCK_BITS = 32


def count_of(clock: Clock, pipe: int) -> int:
    return clock >> CLOCK_BITS * pipe & (1 << CLOCK_BITS) - 1


@dataclass(slots=True, eq=False)
class Buffer:
    """A stretch of one core's UB that the kernel set aside, in bytes."""

    core: int
    start: int
    stop: int
    kind: str  # "VECIN", "VECOUT" or "VECCALC" for a queue's buffer; else "TBuf", "auto", "raw" or "scratch"
    site: Site
    slot: int = 0  # which of its queue's buffers this is
    position: int = 0  # its TPosition
    lease: int = 0  # goes up when the buffer is given back, which makes the tensors on it out of date
    queued: bool = False  # it is between enque and deque
    keeps_tiles: bool = True  # false for a queue's buffer, whose contents count as junk at every alloc_tensor
    since: int = 0  # the first instruction of its present lease, if it is a LocalTensorAuto's
    written: Clock = 0  # the clock at which all writes to it so far are over
    touched: Clock = 0  # the same for all accesses
    # These serve while its core runs.
    latest: Any = field(default=None, repr=False)  # the Region of its last write, if that was plain and still counts
    lanes: Any = field(default=None, repr=False)  # what the last plain write gave it
    accesses: list[Any] = field(default_factory=list, repr=False)  # each as (instruction, region, whether it writes)

    @property
    def name(self) -> str:
        """What the kernel calls it, read from the line that made it."""
        if self.kind == "scratch":
            return _("the library's scratch space")
        return self.site.source.buffer_name(self.site) or _("the buffer of line {line}", line=self.site.line)


@dataclass(frozen=True, eq=False)
class GlobalArray:
    """An array argument of the kernel: a piece of GM."""

    name: str
    dtype: DataType
    shape: tuple[int, ...]
    nbytes: int
    room: int  # the bytes that a kernel may touch: nbytes, or more if the array has aclrtMalloc's padding
    contiguous: bool = True  # on the host

    @property
    def size(self) -> int:
        return self.nbytes // self.dtype.itemsize


class Layout:
    """Where lanes lie when they do not simply fill a range. Instructions with equal masks and strides share one."""

    def __init__(self, offsets: Array, itemsize: int) -> None:
        self.offsets = offsets  # of each lane, in bytes from the lowest
        self.itemsize, self.lanes = itemsize, len(offsets)

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """The starts and stops of its unbroken stretches, in ascending order."""
        offsets = np.unique(self.offsets)
        gap_follows = np.diff(offsets) > self.itemsize
        return offsets[np.r_[True, gap_follows]], offsets[np.r_[gap_follows, True]] + self.itemsize


class Rows(Layout):
    """`count` rows of `length` bytes, whose starts are `pitch` bytes apart. It is quick however many lanes it has."""

    def __init__(self, count: int, length: int, pitch: int, itemsize: int) -> None:
        self.count, self.length, self.pitch, self.itemsize = count, length, pitch, itemsize
        self.lanes, self.span = count * length // itemsize, (count - 1) * pitch + length

    @cached_property
    def offsets(self) -> Array:  # type: ignore[override]
        return (np.arange(self.count)[:, None] * self.pitch + np.arange(0, self.length, self.itemsize)).ravel()

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        if self.pitch <= self.length:
            return np.array([0]), np.array([self.span])
        starts = np.arange(self.count) * self.pitch
        return starts, starts + self.length


@dataclass(slots=True, eq=False)
class Region:
    """The lanes that one operand of one instruction touches.

    Addresses are bytes: from the start of UB if `home` is a Buffer, or of the array if it is a GlobalArray.
    """

    role: str  # the parameter's name: "dst", "src0" and so on
    home: Buffer | GlobalArray
    dtype: DataType
    start: int
    stop: int
    layout: Layout | None = None  # None if the lanes fill start..stop in order
    whole_auto: bool = False  # the operand was a LocalTensorAuto itself, and not a view of one
    values: Array | None = None  # one for each lane; None past the cap, or if an error stopped the instruction
    marks: Array | None = None  # one for each lane, see marks.py; None if all are clean, or if values is None

    @property
    def in_ub(self) -> bool:
        return isinstance(self.home, Buffer)

    @property
    def lanes(self) -> int:
        return (self.stop - self.start) // self.dtype.itemsize if self.layout is None else self.layout.lanes

    def addresses(self) -> Array:
        """The address of each lane, in the order of `values`."""
        if self.layout is None:
            return np.arange(self.start, self.stop, self.dtype.itemsize)
        return self.start + self.layout.offsets

    def byte_addresses(self) -> Array:
        return (self.addresses()[:, None] + np.arange(self.dtype.itemsize)).ravel()

    def runs(self) -> tuple[Array, Array]:
        """The starts and stops of its unbroken stretches, in ascending order."""
        if self.layout is None:
            return np.array([self.start]), np.array([self.stop])
        starts, stops = self.layout.runs
        return self.start + starts, self.start + stops

    def overlaps(self, other: "Region") -> bool:
        """Whether two regions of the same memory share a byte."""
        if self.stop <= other.start or other.stop <= self.start:
            return False
        if self.layout is None and other.layout is None:
            return True
        (starts, stops), (other_starts, other_stops) = self.runs(), other.runs()
        return bool((np.searchsorted(other_stops, starts, "right") < np.searchsorted(other_starts, stops)).any())


@dataclass(slots=True, eq=False, init=False)
class Instruction:
    """One call that moved or computed data. `Core.issue` fills it in, which is twice as quick as a constructor."""

    index: int  # its place in Trace.instructions
    form: str  # vector pipe: "count", "mask", "bits" or "counter"; copies: "count" or "rows"; else "scalar"
    pipe: Pipe
    core: int
    site: Site
    passes: tuple[int, ...]  # the pass of each enclosing loop, outermost first, counted from 1
    dst: Region | None
    sources: tuple[Region, ...]
    repeats: int  # 256-byte repeats on the vector pipe; rows for a copy
    clock: Clock  # what must have finished on this core before it starts
    stamp: Clock  # the least clock at which it has finished itself
    phase: int  # how many sync_all calls its core had passed
    scalar_ops: int  # scalar arithmetic and queue, flag and tensor calls that its core had made so far
    loop_passes: int  # loop passes that its core had begun so far
    spec: Any  # its row of the instruction table
    routine: str | None  # the library call that it is a part of
    scalar: Any  # the scalar operand, after conversion
    scalar_mark: int
    mode: str | None  # the RoundMode, CMPMODE or SelMode by name; "add", "max" or "min" for an atomic copy
    feeds: Callable[[int], Any] | None  # see lanes_behind; it may give them by role, in a dict

    @property
    def op(self) -> str:
        """The call's name, such as "add", "data_copy_pad" or "get_value"."""
        return self.spec.name

    def lanes_behind(self, lane: int, source: Region) -> Any:
        """The lanes of a source that went into one lane of dst, as an index for NumPy."""
        if self.feeds:
            behind = self.feeds(lane)
            if isinstance(behind, dict):
                return behind.get(source.role, slice(0))
            if source.lanes == self.sources[0].lanes and source.dtype is self.sources[0].dtype:
                return behind
        return (lane // 8 if source.role == "sel_mask" else lane) % source.lanes

    @property
    def after(self) -> tuple[int, ...]:
        """Its clock, as a count for each pipe."""
        return tuple(count_of(self.clock, pipe) for pipe in Pipe)

    @property
    def number(self) -> int:
        """It is the number-th instruction of its pipe on its core."""
        return count_of(self.stamp, self.pipe)

    @property
    def dtype(self) -> DataType:
        """The type that it works in: that of its first source, or of dst if it has none."""
        return self.regions[1 if self.dst and self.sources else 0].dtype

    @property
    def regions(self) -> tuple[Region, ...]:
        return (self.dst, *self.sources) if self.dst else self.sources

    def __repr__(self) -> str:
        return f"<{self.op} on core {self.core}, {self.site}>"


class QueueEvent(NamedTuple):
    step: int  # it came just before this instruction
    action: str  # "alloc_tensor", "enque", "deque" or "free_tensor"
    buffer: Buffer
    site: Site


_queue_calls_wanted = ContextVar("queue_calls_wanted", default=False)


@contextmanager
def logging_queue_calls() -> Iterator[None]:
    """They outnumber instructions three to one, and only the stepper and the checks of exercises read them."""
    token = _queue_calls_wanted.set(True)
    try:
        yield
    finally:
        _queue_calls_wanted.reset(token)


class CoreTotals(NamedTuple):
    """Where a core's counters stood when it ended."""

    scalar_ops: int
    loop_passes: int
    ub_bytes: int  # the highest UB address that it set aside


@dataclass(eq=False)
class Trace:
    kernel: Any  # the learner's Python function, or else the Kernel; either has a __name__
    blocks: int  # the number in the launch's brackets
    settings: Settings
    kind: str = "vector"  # or "cube", or "mixed": then each block has a cube core and two vector cores
    arrays: dict[str, GlobalArray] = field(default_factory=dict)  # by parameter name
    instructions: list[Instruction] = field(default_factory=list)  # core by core, from one sync_all to the next
    buffers: list[Buffer] = field(default_factory=list)
    logs_queues: bool = field(default_factory=_queue_calls_wanted.get)
    queue_events: list[QueueEvent] = field(default_factory=list)
    totals: dict[int, CoreTotals] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # errors, warnings, notes; each in the order they arose
    printed: list[str] = field(default_factory=list)  # by printf and dump_tensor
    partial: bool = False
    finished: bool = False  # false if an error stopped the launch
    replay: Any = None  # if it is partial: the Launch, its options and its body, with which explain runs it again

    @property
    def chip(self) -> Chip:
        return CHIPS[self.settings.chip]

    @property
    def cores(self) -> int:
        """How many times the kernel's code runs."""
        return 2 * self.blocks if self.kind == "mixed" else self.blocks

    @property
    def cores_at_once(self) -> int:
        return self.chip.cube_cores if self.kind == "cube" else self.chip.vector_cores
