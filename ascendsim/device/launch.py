"""What the cores of one launch share: GM, the trace, and the findings."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..numerics.rounding import Array
from ..text import _, ngettext, sentences
from . import OnFirstUse
from .findings import CODES, SEVERITIES, Finding, KernelError
from .global_memory import GlobalMemory
from .trace import Instruction, Trace

if TYPE_CHECKING:
    from . import origins as tracing
else:
    tracing = OnFirstUse(".origins", __package__)

QUIET_SECONDS = 3.0  # of processor time; a longer launch shows its progress
_BAR = "{desc} [{elapsed}]"


class Launch:
    def __init__(self, trace: Trace, memories: Iterable[GlobalMemory], options: dict[str, Any]) -> None:
        self.trace, trace.kind = trace, _kind(options)
        self.memories: dict[Any, GlobalMemory] = {memory.array: memory for memory in memories}
        self.report = Report(raises=trace.settings.faults == "raise")
        self.saturate = trace.settings.overflow == "saturate"
        # The C++ compiler orders vector instructions, and the scalar pipe with the rest.
        self.auto_sync: bool = options.get("auto_sync", True)
        # Whether a front end orders every conflict within a core. It may decide that while the kernel runs.
        self.insert_sync: bool | None = options.get("insert_sync")
        self.on_inserted_wait: Callable[..., None] | None = None  # it is given the two accesses
        self.scalar_rules: Any = None  # what a front end makes of a scalar's operators, as in language/scalars.py
        self.steps_left = trace.settings.max_steps or math.inf
        self.kept_bytes = 0
        self.window: range | None = None  # a replay keeps the values of these instructions only, and then ends
        self.front_end: dict[Any, Any] = {}  # what a front end works out once for all cores
        self.reviews: dict[Any, Callable[[], None]] = {}  # what reads the whole trace at the end
        self._began = time.process_time()
        self._bar: Any = None

    def use_cube(self) -> None:
        """The kernel multiplies matrices. Unless it was launched on cube cores, each block has two vector cores."""
        if self.trace.kind == "vector":
            self.trace.kind = "mixed"

    def show_progress(self, core: int) -> None:
        if self._bar is None and (time.process_time() - self._began < QUIET_SECONDS or not _someone_is_watching()):
            return
        from tqdm import tqdm

        counts = {"core": core + 1, "cores": self.trace.cores, "count": len(self.trace.instructions)}
        line = _(
            "{kernel}: core {core} of {cores}, {count:,} instructions so far",
            kernel=self.trace.kernel.__name__,
            **counts,
        )
        if self._bar is None:
            self._bar = tqdm(desc=line, bar_format=_BAR, file=progress_stream(), leave=False, mininterval=0.5)
        self._bar.set_description_str(line, refresh=False)
        self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        if self.trace.finished:
            for review in self.reviews.values():
                review()
            for memory in self.memories.values():
                self.report.note_gaps(memory)
                self.report.note_strides(memory)
        for memory in self.memories.values():  # also after an error, of which this may be the cause
            self.report.note_other_type(memory)
        self.trace.findings = self.report.close(self.trace.finished)


def _kind(options: dict[str, Any]) -> str:
    kernel_type = str(getattr(options.get("kernel_type"), "name", options.get("kernel_type")))
    if options.get("matmul_cube_only") or kernel_type.endswith(("AIC_ONLY", "MIX_AIC_1_0", "MIX_AIC_HARD_SYNC")):
        return "cube"
    return "mixed" if kernel_type.endswith("MIX_AIC_1_2") else "vector"


def progress_stream() -> Any:
    """In a notebook, stderr would leave a red band where the bar was, as after an error."""
    return sys.stdout if type(sys.stdout).__module__.startswith("ipykernel") else sys.stderr


def _someone_is_watching() -> bool:
    stream = progress_stream()
    if os.environ.get("ASCENDSIM_PROGRESS") == "0" or stream is None:
        return False
    in_notebook = stream is not sys.stderr
    return in_notebook or bool(stream.isatty())


class Report:
    """Collects findings: merges repeats, and decides whether a marked value did harm."""

    def __init__(self, raises: bool) -> None:
        self._raises = raises
        self._merged: dict[tuple[Any, ...], Finding] = {}

    @cached_property
    def origins(self) -> "tracing.Origins":
        return tracing.Origins()

    def add(self, finding: Finding) -> None:
        first = self._merged.setdefault((finding.code, finding.severity, finding.site), finding)
        if first is not finding:
            first.count += 1
        if self._raises and finding.severity == "error":
            raise KernelError(first)

    def add_at(self, at: Instruction, code: str, severity: str, detail: str, lane: int | None = None) -> None:
        detail = sentences(inside_routine(at.routine, at.site.source.spell), detail)
        self.add(Finding(code, severity, detail, at.site, at.core, at.passes, at.index, lane))

    def report_escape(self, marks: Array, outcome: Callable[[], str]) -> None:
        """These lanes have left the vector unit, for GM or for get_value. `outcome` says so in a sentence."""
        for origin, position in self.origins.escape(marks):
            (at, lane, detail), code = self.origins.blame(origin, position), origin.taint.code
            self.add_at(at, code, CODES[code].severity, sentences(detail, outcome()), lane)

    def note_gaps(self, memory: GlobalMemory) -> None:
        """Note the elements of an output that nothing wrote. An array that is also read may be updated in part."""
        if memory.writes.all and not memory.reads.all and len(gaps := memory.unwritten()):
            detail = ngettext(
                "{n} of the {size} elements of `{name}` is never written, at index {first}. It keeps what it held "
                "before.",
                "{n} of the {size} elements of `{name}` are never written, the first at index {first}. They keep what "
                "they held before.",
                int((gaps[:, 1] - gaps[:, 0]).sum()),
                size=memory.array.size,
                name=memory.array.name,
                first=int(gaps[0, 0]),
            )
            self.add_at(memory.writes.all[-1][0], "unwritten", "note", detail)

    def note_strides(self, memory: GlobalMemory) -> None:
        if not memory.array.contiguous and (accesses := memory.reads.all or memory.writes.all):
            detail = _(
                "`{name}` is not contiguous on the host, so the simulator worked on a contiguous copy of it. A device "
                "gets only its first address, and would take other elements for it. Pass np.ascontiguousarray({name}), "
                "or {name}.contiguous() in PyTorch. If the kernel writes it, read the result from that copy.",
                name=memory.array.name,
            )
            self.add_at(accesses[0][0], "non-contiguous", "note", detail)

    def note_other_type(self, memory: GlobalMemory) -> None:
        """A GM_ADDR has no type. It is legal to cast it to any, but another float, or NumPy's 64 bits, is suspect."""
        held = memory.array.dtype
        for at, region in (memory.reads.all or memory.writes.all)[:1]:
            if (used := region.dtype) is not held and (
                (held.precision and used.precision) or held.itemsize == 8 != used.itemsize
            ):
                detail = _(
                    "`{name}` is an array of {held} on the host, and the kernel uses its bytes as {used}. Nothing "
                    "converts them. If the values are meant, pass an array of {used}.",
                    name=memory.array.name,
                    held=held,
                    used=used,
                )
                self.add_at(at, "reinterpret", "note", detail)

    def close(self, finished: bool) -> list[Finding]:
        outcome = _("It does no harm here.") if finished else _("It had not reached an output when the launch stopped.")
        for origin in self.origins.harmless() if "origins" in vars(self) else ():
            if first := self._merged.get((origin.taint.code, "note", origin.instruction.site)):
                first.count += 1
            else:
                at, lane, detail = self.origins.blame(origin, 0)
                self.add_at(at, origin.taint.code, "note", sentences(detail, outcome), lane)
        for finding in [each for each in self._merged.values() if each.severity != "note"]:
            self._merged.pop((finding.code, "note", finding.site), None)
            if finding.severity == "warning" and finding.site.allows(finding.code):
                finding.severity, finding.waived = "note", True
        return sorted(self._merged.values(), key=lambda each: (SEVERITIES.index(each.severity), each.step))


def inside_routine(routine: str | None, spell: Callable[[str], str]) -> str | None:
    return _("This arose inside {routine}.", routine=spell(routine)) if routine else None
