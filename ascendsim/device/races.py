"""Accesses that the clocks do not settle at once: which bytes they share, and the race that it is if they share any."""

from collections import defaultdict
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..numerics.rounding import Array
from ..text import _, sentences
from .chip import CACHE_LINE_BYTES, EVENT_NAMES, Pipe
from .global_memory import Access, Accesses, GlobalMemory
from .launch import Launch
from .trace import Instruction, Region, Rows
from .unified_buffer import UnifiedBuffer

SCALAR = Pipe.SCALAR


class Reporter(Protocol):
    """What is needed of a core to word a race."""

    def report(self, code: str, detail: str, **particulars: Any) -> None: ...
    def name_of(self, region: Region) -> str: ...
    def spell(self, name: str) -> str: ...
    def spelled(self, *names: str) -> dict[str, str]: ...


class Touch(NamedTuple):
    instruction: Instruction
    region: Region
    writes: bool


class Clocks(Protocol):
    def may_be_running(self, earlier: Instruction, later: Instruction) -> bool: ...
    def hold_back(self, instruction: Instruction, behind: Pipe) -> None: ...


class Races:
    def __init__(self, launch: Launch, core: Reporter, ordering: Clocks, ub: UnifiedBuffer) -> None:
        self._launch, self._core, self._ordering, self._ub = launch, core, ordering, ub
        # Accesses to UB in order of time, by buffer and pipe. Once buffers share bytes, they count as one: None.
        self._sorted: dict[Any, dict[Pipe, dict[Any, Any]]] = defaultdict(lambda: defaultdict(dict))

    def in_gm(self, instruction: Instruction, region: Region, memory: GlobalMemory, written: Array | None) -> None:
        later = Touch(instruction, region, written is not None)
        # Atomic updates of one kind may come in any order.
        for earlier, touched in _near(memory.writes, region, instruction.mode):
            if earlier.core != instruction.core:
                self._after_another_cores_write(earlier, touched, later, memory, written)
            elif self._ordering.may_be_running(earlier, instruction) and touched.overlaps(region):
                self._unordered(Touch(earlier, touched, True), later)
        if later.writes:
            self._after_reads(later, memory)

    def in_ub(self, instruction: Instruction, region: Region, writes: bool) -> None:
        ordering, clashes = self._ordering, []
        for touches in self._by_pipe(region.home).values():
            for earlier, touched, wrote in reversed(touches.values()):
                if not ordering.may_be_running(earlier, instruction):
                    break
                if (writes or wrote) and earlier is not instruction and touched.overlaps(region):
                    clashes.append(Touch(earlier, touched, wrote))
                    break
        # The latest first, since waiting for that one usually covers the others.
        for earlier in sorted(clashes, key=lambda clash: -clash.instruction.index):
            self._unordered(earlier, Touch(instruction, region, writes))

    def _by_pipe(self, buffer: Any) -> dict[Pipe, dict[Any, Any]]:
        """Accesses are sorted only now that the need has come."""
        new = buffer.accesses.copy()
        buffer.accesses.clear()
        if not self._ub.buffers_apart:
            buffer = None
            for home in [home for home in self._sorted if home is not None]:
                new += [touch for touches in self._sorted.pop(home).values() for touch in touches.values()]
            new.sort(key=lambda touch: (touch[0].index, touch[2]))
        by_pipe = self._sorted[buffer]
        for touch in new:
            by, region, wrote = touch
            touches, alike = by_pipe[by.pipe], (region.start, region.stop, region.layout, wrote)
            touches.pop(alike, None)
            touches[alike] = touch
        return by_pipe

    def _after_reads(self, later: Touch, memory: GlobalMemory) -> None:
        instruction, region, _writes = later
        for earlier, touched in _near(memory.reads, region):
            if earlier.phase != instruction.phase or earlier is instruction:
                continue
            if earlier.core == instruction.core:
                if self._ordering.may_be_running(earlier, instruction) and touched.overlaps(region):
                    self._unordered(Touch(earlier, touched, False), later)
            elif touched.overlaps(region):
                self._core_race(_("This writes bytes of {name} that {other} reads.", **self._parties(earlier, region)))

    def _unordered(self, earlier: Touch, later: Touch) -> None:
        """Two instructions of this core touch the same bytes. Either a compiler orders them, or they race."""
        launch, instruction = self._launch, later.instruction
        if launch.insert_sync or (launch.auto_sync and instruction.pipe is SCALAR):
            self._ordering.hold_back(instruction, earlier.instruction.pipe)
            if launch.on_inserted_wait:
                launch.on_inserted_wait(earlier, later)
        else:
            self._pipe_race(earlier, later)

    def _pipe_race(self, earlier: Touch, later: Touch) -> None:
        core, first, second = self._core, EVENT_NAMES[earlier.instruction.pipe], EVENT_NAMES[later.instruction.pipe]
        words = {"name": core.name_of(later.region), "first": first, "second": second}
        words |= {"call": core.spell(earlier.instruction.op), "site": str(earlier.instruction.site)}
        if not later.writes:
            what = _(
                "This reads bytes of {name} on the {second} pipe while {call} ({site}) may still be writing them on "
                "the {first} pipe.",
                **words,
            )
        elif earlier.writes:
            what = _(
                "This writes bytes of {name} on the {second} pipe while {call} ({site}) may still be writing them on "
                "the {first} pipe.",
                **words,
            )
        else:
            what = _(
                "This writes bytes of {name} on the {second} pipe while {call} ({site}) may still be reading them on "
                "the {first} pipe.",
                **words,
            )
        if first == second:
            barrier = core.spell(f"PipeID.PIPE_{first}")
            advice = _("Put {pipe_barrier} on {pipe} between the two.", pipe=barrier, **core.spelled("pipe_barrier"))
        else:
            advice = _(
                "Put {set_flag} and {wait_flag} on {event} (or a queue's calls) between the two.",
                event=core.spell(f"HardEvent.{first}_{second}"),
                **core.spelled("set_flag", "wait_flag"),
            )
        core.report("pipe-race", sentences(what, _("On a device the result then depends on timing."), advice))

    def _after_another_cores_write(
        self, earlier: Instruction, touched: Region, later: Touch, memory: GlobalMemory, written: Array | None
    ) -> None:
        core, (instruction, region, _writes) = self._core, later
        cached = earlier.pipe is SCALAR and (earlier.core, touched.start // CACHE_LINE_BYTES) in memory.cached_lines
        if earlier.phase < instruction.phase and not cached:
            return
        if not touched.overlaps(region):
            by_scalar = SCALAR in (earlier.pipe, instruction.pipe)
            if written is not None and by_scalar and _reach(earlier, touched).overlaps(_reach(instruction, region)):
                detail = _(
                    "This writes into a {size}-byte line of {name} that {other} writes too. A core caches its "
                    "{set_value} stores and later writes whole lines back, so on a device one can undo the other. "
                    "Write with {data_copy_pad}, or give each core lines of its own.",
                    size=CACHE_LINE_BYTES,
                    **self._parties(earlier, region),
                    **core.spelled("set_value", "data_copy_pad"),
                )
                core.report("core-race", detail, lesson="14_clinic")
            return
        parties = self._parties(earlier, region)
        if earlier.phase < instruction.phase:
            detail = _(
                "These bytes of {name} come from {other}, which may still hold them in its cache: {sync_all} does not "
                "flush it. Call {data_cache_clean_and_invalid} after that store, or write with {data_copy_pad}.",
                **parties,
                **core.spelled("sync_all", "data_cache_clean_and_invalid", "data_copy_pad"),
            )
            core.report("core-race", detail, lesson="14_clinic")
        elif written is None:
            self._core_race(_("This reads bytes of {name} that {other} writes.", **parties))
        elif earlier.mode or instruction.mode or _changes(memory, touched, region, written):
            self._core_race(
                _("This writes bytes of {name} that {other} writes too.", **parties),
                both_write=not (earlier.mode or instruction.mode),
            )
        else:
            detail = _(
                "This and {other} write the same bytes to the same place in {name}. One write is not needed.", **parties
            )
            core.report("core-race", detail, severity="note")

    def _parties(self, earlier: Instruction, region: Region) -> dict[str, str]:
        call, site = self._core.spell(earlier.op), str(earlier.site)
        other = _("core {core} ({call} in {site})", core=earlier.core, call=call, site=site)
        return {"name": self._core.name_of(region), "other": other}

    def _core_race(self, what: str, both_write: bool = False) -> None:
        if both_write:  # a barrier would only decide whose result is lost
            advice = _("Give each core its own range.")
        else:
            advice = _(
                "Give each core its own range, or put {sync_all} between the two.", **self._core.spelled("sync_all")
            )
        self._core.report(
            "core-race", sentences(what, _("Cores run at once, so on a device either may come first."), advice)
        )


def _reach(instruction: Instruction, region: Region) -> Region:
    """The bytes that a write can disturb: for a scalar store, its whole cache line."""
    if instruction.pipe is not SCALAR:
        return region
    line = region.start - region.start % CACHE_LINE_BYTES
    return Region(region.role, region.home, region.dtype, line, line + CACHE_LINE_BYTES)


def _changes(memory: GlobalMemory, touched: Region, region: Region, written: Array) -> bool:
    """Whether writing `region` would alter a lane that it shares with `touched`."""
    bits = region.dtype.bits_dtype
    changed = (memory.read(region).view(bits) != written.view(bits)) & memory.lanes_inside(region)
    addresses, (starts, stops) = region.addresses()[changed], touched.runs()
    return bool((np.searchsorted(stops, addresses, "right") < np.searchsorted(starts, addresses, "right")).any())


def _near(accesses: Accesses, region: Region, but_mode: str | None = None) -> list[Access]:
    """The accesses that may reach into the region's cache lines, apart from atomic ones of the given kind."""
    if not accesses.all or not accesses.may_reach(region):
        return []
    accesses.index = index = accesses.index or _Index()
    for access in accesses.all[index.filed :]:
        index.file(access)
    return index.near(region, but_mode)


class _Index:
    """Finds accesses by address, in a time that does not grow with their number.

    Each unbroken run of an access lies under the page where it starts, among pages of the first power of two that
    would hold it.
    """

    def __init__(self) -> None:
        self.filed = 0
        self._alike: dict[Any, list[Access]] = {}
        # By atomic mode and bits of the page size; then by page; then as in _alike.
        self._pages: dict[Any, dict[int, dict[Any, list[Access]]]] = defaultdict(lambda: defaultdict(dict))

    def file(self, access: Access) -> None:
        """Of several alike, only the latest counts, and the latest of another core."""
        by, region = access
        self.filed += 1
        shape = (
            (region.layout.count, region.layout.pitch, region.layout.length)
            if type(region.layout) is Rows
            else region.layout
        )
        key = by.pipe, by.mode, region.start, region.stop, shape
        if alike := self._alike.get(key):
            alike[:] = [*(each for each in alike if each[0].core != by.core), access][-2:]
            return
        self._alike[key] = alike = [access]
        runs = _runs(region)
        bits = (max(stop - start for start, stop in runs) - 1 | CACHE_LINE_BYTES).bit_length()
        pages = self._pages[by.mode, bits]
        for start, _stop in runs:
            pages[start >> bits][id(alike)] = alike

    def near(self, region: Region, but_mode: str | None) -> list[Access]:
        found: dict[Any, list[Access]] = {}
        runs = _runs(region)
        for (mode, bits), pages in self._pages.items():
            if mode is None or mode != but_mode:
                reached = {page for start, stop in runs for page in range((start >> bits) - 1, (stop - 1 >> bits) + 1)}
                for page in sorted(page for page in reached if page in pages):
                    found |= pages[page]
        start, stop = runs[0][0], runs[-1][1]
        return [each for alike in found.values() for each in alike if start < each[1].stop and each[1].start < stop]


def _runs(region: Region) -> list[tuple[int, int]]:
    """Its unbroken stretches, each widened to whole cache lines."""
    line = CACHE_LINE_BYTES
    if region.layout is None:
        return [(region.start & -line, region.stop + line - 1 & -line)]
    starts, stops = region.runs()
    return list(zip((starts & -line).tolist(), (stops + line - 1 & -line).tolist(), strict=True))
