"""What is known to happen before what, and the races that follow when nothing is.

The simulator runs instructions in program order, so it never loses a race. It finds them from ordering instead:
each pipe keeps a clock that says how much of every pipe's work it has waited for.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.rounding import Array
from .chip import CACHE_LINE_BYTES, Pipe
from .global_memory import GlobalMemory
from .trace import Clock, Instruction, Region

if TYPE_CHECKING:
    from .core import Core

SCALAR, MTE2, VECTOR, MTE3 = PIPES = tuple(Pipe)
START: Clock = (0, 0, 0, 0)
_EVENT_NAMES = {SCALAR: "S", MTE2: "MTE2", VECTOR: "V", MTE3: "MTE3"}


class Ordering:
    """The clocks of one core's pipes."""

    def __init__(self, core: "Core") -> None:
        self._core = core
        self.issued = [0, 0, 0, 0]
        self.clocks = [START] * len(PIPES)
        self._ub_accesses: list[dict[Any, tuple[Instruction, Region, bool]]] = [{} for _ in PIPES]
        # The scalar pipe keeps its own order. Auto-sync orders it before the others, and the vector pipe with itself.
        ordered = {(SCALAR, SCALAR)}
        if core.launch.auto_sync:
            ordered |= {(VECTOR, VECTOR), *((SCALAR, later) for later in PIPES)}
        self._watched = [
            [(pipe, self._ub_accesses[pipe]) for pipe in PIPES if (pipe, later) not in ordered] for later in PIPES
        ]

    def signal(self, pipe: Pipe) -> Clock:
        """What is certain once `pipe` has done all that it has been given so far."""
        clock = list(self.clocks[pipe])
        clock[pipe] = self.issued[pipe]
        return tuple(clock)

    def wait(self, pipe: Pipe, clock: Clock) -> None:
        # The scalar pipe hands out all instructions, so whatever holds it back holds back the others too.
        a, b, c, d = clock
        for held in PIPES if pipe is SCALAR else (pipe,):
            s, i, v, o = self.clocks[held]
            self.clocks[held] = (a if a > s else s, b if b > i else i, c if c > v else v, d if d > o else o)

    def barrier(self) -> None:
        self.wait(SCALAR, tuple(self.issued))

    def touch_ub(self, instruction: Instruction, region: Region, writes: bool) -> None:
        """Check one access to UB against those that may still be running."""
        own, start, stop = instruction.pipe, region.start, region.stop
        clashes = []
        for pipe, accesses in self._watched[own]:
            finished = instruction.after[pipe]
            if finished == self.issued[pipe]:
                continue
            for earlier, touched, wrote in reversed(accesses.values()):
                if earlier.number <= finished:
                    break
                near = start < touched.stop and touched.start < stop
                if near and (writes or wrote) and earlier is not instruction and touched.overlaps(region):
                    clashes.append((earlier, wrote))
                    break
        if clashes:  # the latest first, since waiting for that one usually covers the others
            for earlier, wrote in sorted(clashes, key=lambda clash: -clash[0].index):
                self._unordered(earlier, wrote, instruction, region, writes)
        accesses, alike = self._ub_accesses[own], (start, stop, region.layout, writes)
        accesses.pop(alike, None)  # keeps the dict in order of time
        accesses[alike] = instruction, region, writes

    def touch_gm(self, instruction: Instruction, region: Region, memory: GlobalMemory, written: Array | None) -> None:
        """Check one access to GM against all earlier ones. `written` is what it is about to write, if it writes."""
        writes = written is not None
        for earlier, touched in memory.writes.near(region):
            if earlier.mode and earlier.mode == instruction.mode:  # atomic updates of one kind may come in any order
                continue
            if earlier.core != instruction.core:
                self._after_another_cores_write(earlier, touched, instruction, region, memory, written)
            elif self._may_be_running(earlier, instruction) and touched.overlaps(region):
                self._unordered(earlier, True, instruction, region, writes)
        for earlier, touched in memory.reads.near(region) if writes else ():
            if earlier.phase == instruction.phase and touched.overlaps(region):
                if earlier.core != instruction.core:
                    self._core_race(f"This writes bytes of `{region.home.name}` that {_of(earlier)} reads")
                elif self._may_be_running(earlier, instruction):
                    self._unordered(earlier, False, instruction, region, writes)
        (memory.writes if writes else memory.reads).add(instruction, region)
        if writes and instruction.pipe is SCALAR:
            memory.cached_lines.add((instruction.core, region.start // CACHE_LINE_BYTES))

    def _may_be_running(self, earlier: Instruction, later: Instruction) -> bool:
        if earlier.pipe is SCALAR and (later.pipe is SCALAR or self._core.launch.auto_sync):
            return False
        return earlier.number > self.clocks[later.pipe][earlier.pipe]

    def _unordered(self, earlier: Instruction, wrote: bool, later: Instruction, region: Region, writes: bool) -> None:
        """Two instructions of this core touch the same bytes. Either a compiler orders them, or they race."""
        launch = self._core.launch
        if launch.insert_sync or (launch.auto_sync and later.pipe is SCALAR):
            clock = list(self.signal(earlier.pipe))
            clock[later.pipe] = min(clock[later.pipe], later.number - 1)  # an instruction cannot wait for itself
            self.wait(later.pipe, tuple(clock))
            later.after = self.clocks[later.pipe]
            return
        first, second = _EVENT_NAMES[earlier.pipe], _EVENT_NAMES[later.pipe]
        if first == second:
            remedy = f"pipe_barrier(PipeID.PIPE_{first})"
        else:
            remedy = f"set_flag and wait_flag on HardEvent.{first}_{second} (or a queue's calls)"
        self._core.report(
            "pipe-race",
            f"This {'writes' if writes else 'reads'} bytes of `{region.home.name}` on the {second} pipe while "
            f"{earlier.op} ({earlier.site}) may still be {'writing' if wrote else 'reading'} them on the {first} pipe. "
            f"On a device the result then depends on timing. Put {remedy} between the two.",
        )

    def _after_another_cores_write(
        self,
        earlier: Instruction,
        touched: Region,
        later: Instruction,
        region: Region,
        memory: GlobalMemory,
        written: Array | None,
    ) -> None:
        cached = earlier.pipe is SCALAR and (earlier.core, touched.start // CACHE_LINE_BYTES) in memory.cached_lines
        if earlier.phase < later.phase and not cached:
            return
        name = f"`{region.home.name}`"
        if not touched.overlaps(region):
            if written is not None and _reach(earlier, touched).overlaps(_reach(later, region)):
                self._core.report(
                    "core-race",
                    f"This writes into a {CACHE_LINE_BYTES}-byte line of {name} that {_of(earlier)} writes too. "
                    "A core caches its set_value stores and later writes whole lines back, so on a device one can "
                    "undo the other. Write with data_copy_pad, or give each core lines of its own.",
                    lesson="14_clinic",
                )
        elif earlier.phase < later.phase:
            self._core.report(
                "core-race",
                f"These bytes of {name} come from {_of(earlier)}, which may still hold them in its cache: sync_all "
                "does not flush it. Call data_cache_clean_and_invalid after that store, or write with data_copy_pad.",
                lesson="14_clinic",
            )
        elif written is None:
            self._core_race(f"This reads bytes of {name} that {_of(earlier)} writes")
        elif earlier.mode or later.mode or _changes(memory, touched, region, written):
            self._core_race(f"This writes bytes of {name} that {_of(earlier)} writes too")
        else:
            detail = f"This and {_of(earlier)} write the same bytes to the same place in {name}. One of them is spare."
            self._core.report("core-race", detail, severity="note")

    def _core_race(self, what: str) -> None:
        self._core.report(
            "core-race",
            f"{what}. Cores run at once, so on a device either may come first. "
            "Give each core its own range, or put sync_all between the two.",
        )


def _reach(instruction: Instruction, region: Region) -> Region:
    """The bytes that a write can disturb: for a scalar store, its whole cache line."""
    if instruction.pipe is not SCALAR:
        return region
    line = region.start - region.start % CACHE_LINE_BYTES
    return Region(region.role, region.home, region.dtype, line, line + CACHE_LINE_BYTES)


def _changes(memory: GlobalMemory, touched: Region, region: Region, written: Array) -> bool:
    """Whether writing `region` would alter a lane that it shares with `touched`."""
    shared = np.isin(region.addresses(), touched.addresses()) & memory.lanes_inside(region)
    bits = region.dtype.bits_dtype
    return bool((memory.read(region).view(bits) != written.view(bits))[shared].any())


def _of(instruction: Instruction) -> str:
    return f"core {instruction.core} ({instruction.op} in {instruction.site})"
