"""One core, and how the cores take turns. Every instruction goes through `issue`, `load` and `store`."""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cached_property, partial
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from greenlet import getcurrent, greenlet

from ..numerics.rounding import Array
from ..text import _, sentences
from . import OnFirstUse
from .chip import Pipe
from .findings import CODES, Finding, KernelError
from .launch import Launch, inside_routine
from .marks import Lanes, Taint, of_lanes
from .ordering import MTE2, Ordering
from .registers import Allocations, Registers
from .site import Locator, Site
from .trace import DETAIL_BYTES, DETAIL_INSTRUCTIONS, Buffer, CoreTotals, Instruction, Region
from .unified_buffer import UnifiedBuffer

if TYPE_CHECKING:
    from . import history
else:
    history = OnFirstUse(".history", __package__)

running: ContextVar["Core | None"] = ContextVar("core", default=None)
_CHECKPOINT = 2048  # instructions from one look at the time to the next
_EXPECTED_IN_A_ROUTINE = ("underflow", "absorbed", "cast-round-trip", "precision-lost")


def this_core() -> "Core":
    core = running.get()
    if core is None:
        raise RuntimeError(
            _("This call works only inside a kernel: an @asc.jit function launched as kernel[cores](...).")
        )
    return core


class WindowEnd(BaseException):
    """A replay has gone as far as it was asked to."""


class Nowhere:
    """A core's locator until a front end gives it one."""

    def here(self) -> Site:
        return Site("", 0, "")

    def names(self) -> Iterable[tuple[str, Any]]:
        return ()


class Core:
    def __init__(self, launch: Launch, index: int) -> None:
        self.launch, self.index, self.trace = launch, index, launch.trace
        self.ub = UnifiedBuffer(index)
        self.ordering = Ordering(launch, self, self.ub)
        self.registers = Registers()
        self.allocations = Allocations()
        self.passes: tuple[int, ...] = ()
        self.phase = self.scalar_ops = self.loop_passes = 0
        self.locator: Locator = Nowhere()
        self.here = self.locator.here
        self.calling: Site | None = None  # the line of the call under way, if the front end has found it already
        self._routine: str | None = None
        self._expected: Collection[Taint] = ()
        self._checkpoint = 0
        self._marked_operands: list[tuple[Instruction, Region, Array]] = []
        self._loads: dict[int, Instruction] = {}  # the last copy from GM to each address

    # Where the kernel is, and in which words.

    def use(self, locator: Locator) -> Locator:
        """From now on `here` asks this front end. It gives back the one before."""
        before, self.locator, self.here = self.locator, locator, locator.here
        return before

    def spell(self, name: str) -> str:
        """A call, type or parameter as the running line's language writes it. `name` is its Python spelling."""
        return self.here().source.spell(name)

    def spelled(self, *names: str) -> dict[str, str]:
        """The same for several, as the arguments of a message."""
        return {name: self.spell(name) for name in names}

    def name_of(self, region: Region) -> str:
        """What the running line calls the tensor of this region, in back quotes."""
        home = region.home
        on_it = [(name, each._start) for name, each in self.locator.names() if getattr(each, "_home", None) is home]
        # Of several tensors on one buffer, it is the one that starts nearest.
        name, _start = min(on_it, key=lambda each: abs(region.start - each[1]), default=(home.name, 0))
        if name == home.name or region.in_ub:
            return f"`{name}`"
        return _("`{array}` (here `{tensor}`)", array=home.name, tensor=name)

    @contextmanager
    def routine(self, name: str, expects: Collection[Taint] = ()) -> Iterator[None]:
        """The instructions inside are one call of the library. What its method `expects` to happen is no fault."""
        outer = self._routine, self._expected
        self._routine, self._expected = self._routine or name, (*self._expected, *expects)
        try:
            yield
        finally:
            self._routine, self._expected = outer

    # Instructions.

    def issue(
        self, spec: Any, form: str, pipe: Pipe, dst: Region | None, sources: tuple[Region, ...], repeats: int = 1
    ) -> Instruction:
        """Record an instruction. `spec` is its row of the instruction table."""
        launch, clock, instructions = self.launch, self.ordering.pipes[pipe], self.trace.instructions
        index = len(instructions)
        launch.steps_left -= 1
        if launch.steps_left < 0:
            self.step()
        if index >= self._checkpoint or launch.kept_bytes > DETAIL_BYTES:
            self._take_stock(index)
        new = Instruction()
        new.index, new.spec = index, spec
        new.form, new.pipe, new.repeats = form, pipe, repeats
        new.dst, new.sources = dst, sources
        new.core, new.phase, new.passes = self.index, self.phase, self.passes
        new.site, new.routine = self.calling or self.here(), self._routine
        new.scalar_ops, new.loop_passes = self.scalar_ops, self.loop_passes
        new.clock = clock.waited
        new.stamp = clock.stamp = clock.stamp + clock.one
        new.scalar = new.mode = new.feeds = None
        new.scalar_mark = 0
        instructions.append(new)
        return new

    def _take_stock(self, index: int) -> None:
        """Decide whether values are still kept, and when to decide that again."""
        launch, window = self.launch, self.launch.window
        if window is None:
            window = range(DETAIL_INSTRUCTIONS)
            self.trace.partial |= index not in window or launch.kept_bytes > DETAIL_BYTES
        elif index >= window.stop:
            raise WindowEnd
        else:
            self.trace.partial = index not in window
        if launch.kept_bytes > DETAIL_BYTES:
            launch.kept_bytes = 0
        self._checkpoint = min(each for each in (index + _CHECKPOINT, window.start, window.stop) if each > index)
        launch.show_progress(self.index)

    def step(self) -> None:
        """Count one step towards `max_steps`."""
        self.launch.steps_left -= 1
        if self.launch.steps_left < 0:
            detail = _(
                "The kernel was stopped here after {limit:,} steps. Does this loop ever end?",
                limit=self.trace.settings.max_steps,
            )
            self.stop("step-limit", detail)

    def load(self, instruction: Instruction, region: Region, *, as_bits: bool = False, by_byte: bool = False) -> Lanes:
        """Read an operand. `as_bits` is for instructions that move lanes without caring what number they hold."""
        home = region.home
        if type(home) is Buffer:
            self.ordering.touch_ub(instruction, region, False)
            if home.queued:
                self._note_queued(region)
            last = home.latest
            same = last and last.stop == region.stop and last.start == region.start and last.dtype is region.dtype
            if same and region.layout is None:
                if not self.trace.partial:
                    region.values = home.lanes.values  # which the trace holds already
                return home.lanes
            values, plain = self.ub.values(region), self.ub.is_plain(region)
            lanes = Lanes(values) if plain else self._history.read(instruction, region, values, as_bits, by_byte)
        else:
            memory = self.launch.memories[home]
            self.ordering.touch_gm(instruction, region, memory, None)
            lanes = Lanes(memory.read(region))
            if region.start < 0 or region.stop > len(memory.bytes):
                describe = partial(history.describe_outside, home.name)
                lanes.marks = self.mark(
                    Taint.JUNK, instruction, ~memory.lanes_inside(region), None, describe, lanes.values
                )
        self.keep(region, lanes)
        return lanes

    def store(self, instruction: Instruction, region: Region, lanes: Lanes) -> None:
        if self._marked_operands:
            lanes = self._history.with_every_cause(instruction, lanes)
        self.keep(region, lanes)
        home = region.home
        if type(home) is Buffer:
            self.ordering.touch_ub(instruction, region, True)
            if home.queued:
                self._note_queued(region)
            self.ub.write(region, lanes)
            self.allocations.last_writer[region.start] = instruction
            if instruction.pipe is MTE2 and home.keeps_tiles:
                earlier, self._loads[region.start] = self._loads.get(region.start), instruction
                if earlier and earlier.regions[0].stop > region.stop:
                    self._history.mark_stale_tail(earlier, instruction, region)
            return
        memory = self.launch.memories[home]
        if not memory.writeable:
            raise ValueError(_("The kernel writes to `{name}`, which is read-only: pass a copy of it.", name=home.name))
        self.ordering.touch_gm(instruction, region, memory, lanes.values)
        memory.write(region, lanes.values)
        if lanes.marks is not None:
            marks = lanes.marks
            if not memory.holds(region) and region.start >= 0 and region.stop <= memory.array.room:
                marks = marks[memory.lanes_inside(region)]  # nobody reads what lands in the padding
            site = instruction.site
            self.launch.report.report_escape(
                marks, lambda: _("The result reaches `{array}` in {site}.", array=home.name, site=str(site))
            )

    def keep(self, region: Region, lanes: Lanes) -> None:
        """Put an operand's values in the trace, while there is room."""
        if self.trace.partial:
            return
        region.values = values = lanes.values
        self.launch.kept_bytes += values.nbytes
        if lanes.marks is not None:
            region.marks = np.broadcast_to(of_lanes(lanes.marks), values.shape)
            self.launch.kept_bytes += lanes.marks.nbytes

    def _note_queued(self, region: Region) -> None:
        detail = _(
            "{name} is used between its {enque} and its {deque}, while it belongs to the queue. Nothing that the queue "
            "does orders this use. Move it before the {enque} or after the {deque}.",
            name=self.name_of(region),
            **self.spelled("enque", "deque"),
        )
        self.report("queue-misuse", detail, severity="note")

    # Marks.

    def mark(
        self,
        taint: Taint,
        instruction: Instruction,
        where: Array,
        marks: Array | None,
        describe: Callable[..., str],
        *operands: Array,
    ) -> Array | None:
        """See `Origins.mark`."""
        if taint in self._expected:
            return marks
        return self.launch.report.origins.mark(taint, instruction, where, marks, describe, *operands)

    @cached_property
    def _history(self) -> "history.History":
        return history.History(self, self.ub, self.launch.report.origins, self._marked_operands)

    def as_numbers(self, instruction: Instruction, region: Region, lanes: Lanes) -> Lanes:
        return self._history.as_numbers(instruction, region, lanes)

    # Findings.

    def report(self, code: str, detail: str, *, site: Site | None = None, **particulars: Any) -> None:
        """Report something that a device would run on through. An error raises, unless faults are recorded.

        The particulars are a `lane`, or a `severity` or `lesson` other than the code's usual one.
        """
        if not (self._routine and code in _EXPECTED_IN_A_ROUTINE):
            self.launch.report.add(self._finding(code, detail, site, **particulars))

    def stop(self, code: str, detail: str, *, site: Site | None = None, **particulars: Any) -> NoReturn:
        """Report something that would not compile, or would stop or hang a device."""
        finding = self._finding(code, detail, site, severity="error", **particulars)
        self.launch.report.add(finding)
        raise KernelError(finding)

    def _finding(self, code: str, detail: str, site: Site | None, severity: str = "", **particulars: Any) -> Finding:
        site, issued = site or self.here(), self.trace.instructions
        under_way = any((last.site, last.passes, last.core) == (site, self.passes, self.index) for last in issued[-1:])
        detail = sentences(inside_routine(self._routine, site.source.spell), detail)
        severity = severity or CODES[code].severity
        return Finding(code, severity, detail, site, self.index, self.passes, len(issued) - under_way, **particulars)

    def finish(self) -> None:
        """Check that the kernel left nothing open."""
        for check in self.allocations.last_checks:
            check()
        for (event, event_id), (_clock, site) in self.registers.flags.items():
            detail = _(
                "Nothing waits for this {event} flag (id {id}). On a device, an unpaired flag times out. "
                "Wait for it before the kernel ends.",
                event=event.name,
                id=event_id,
            )
            self.report("deadlock", detail, site=site)

    def wait_for_all(self, expected: int) -> None:
        """Put this core aside until `expected` cores have come here."""
        trace = self.trace
        if trace.cores > trace.cores_at_once:
            detail = _(
                "{blocks} blocks were launched on the {cores} cores of a {chip}. The later ones start only when "
                "earlier ones end, so a device would wait here for ever. Launch no more blocks than cores.",
                blocks=trace.blocks,
                cores=trace.cores_at_once * trace.blocks // trace.cores,
                chip=trace.chip.name,
            )
            self.stop("deadlock", detail)
        self.ordering.barrier()
        scheduler = getcurrent().parent
        assert scheduler is not None
        scheduler.switch((self, self.here(), expected))
        self.phase += 1


def run_cores(launch: Launch, body: Callable[[Core], None]) -> None:
    """Run a kernel on one core at a time, in a fixed order, so that a launch always goes the same way."""
    # The trace grows by many small objects that all stay alive. Scanning them took a quarter of a launch.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _take_turns(launch, body)
        launch.trace.finished = True
    finally:
        if collecting:
            gc.enable()
        launch.close()


def _take_turns(launch: Launch, body: Callable[[Core], None]) -> None:
    # The number of cores doubles if the first one asks for the cube.
    unstarted, arrived = takewhile(lambda index: index < launch.trace.cores, count()), []

    def start_cores() -> None:
        for index in unstarted:
            _run_core(Core(launch, index), body)

    while True:
        task = greenlet(start_cores)  # a call stack that can be put aside, which is what sync_all does to a core
        task.gr_context = copy_context()
        if not (arrival := task.switch()):
            break
        arrived.append((task, arrival))
    while arrived:
        core, site, expected = arrived[0][1]
        if len(arrived) < expected:
            detail = _(
                "This {sync_all} waits for {expected} cores, and only {came} came, so a device would hang. Every core "
                "must make the same number of {sync_all} calls, even one that has no work.",
                sync_all=site.source.spell("sync_all"),
                expected=expected,
                came=len(arrived),
            )
            core.stop("deadlock", detail, site=site)
        arrived = [(task, arrival) for task, _before in arrived if (arrival := task.switch())]


def _run_core(core: Core, body: Callable[[Core], None]) -> None:
    running.set(core)
    try:
        with np.errstate(all="ignore"):  # overflow is found from the results, the same way on every CPU
            body(core)
        core.finish()
    finally:
        core.trace.totals[core.index] = CoreTotals(core.scalar_ops, core.loop_passes, core.allocations.highest)
        running.set(None)
        core.use(Nowhere())
        core.ub.close()
        for part in ("ub", "ordering", "allocations", "_history"):  # or cycles would keep 2 MB for each core alive
            vars(core).pop(part, None)
