"""One step of a launch: its line, what UB holds after it, and where each queue's buffers are."""

import inspect
import textwrap
from collections import Counter

from ..device.chip import Pipe
from ..device.findings import Finding
from ..device.marks import Taint, taints
from ..device.site import Site
from ..device.trace import Buffer, Instruction, QueueEvent, Region, Trace
from .axes import Scale, figure
from .controls import Control
from .frame import TOP, Verdict
from .launches import Outcome, describe
from .picture import MARGIN, RIGHT, Paint, Picture, shorten
from .stage_view import window

LEFT, LINE, CARD = 496, 17, 40
MAX_LINES, MAX_BUFFERS, LANES = 22, 8, 5
READ, WRITTEN = Paint("green", "/"), Paint("blue")
QUEUE_CALLS = {  # the state that each leaves a buffer in, and what it does
    "alloc_tensor": ("allocated", "takes a free buffer of {}, which holds junk until it is written"),
    "enque": ("in the queue", "puts the buffer into {}, for the next pipe to take"),
    "deque": ("taken out", "waits until the buffer in {} is ready, and takes it out"),
    "free_tensor": ("free", "gives the buffer back to {}, for a later tile"),
}

Step = Instruction | QueueEvent | Finding


def draw_step(picture: Picture, outcome: Outcome, slider: Control) -> Verdict:
    trace = outcome.trace
    faults = {(finding.step, finding.site): finding for finding in reversed(outcome.run.errors + outcome.run.warnings)}
    issued = {(each.index, each.site): each for each in trace.instructions if _has_detail(each, trace)}
    # A call that was refused, or that moved nothing, left a finding but no instruction.
    steps: list[Step] = [*trace.queue_events, *(faults[key] for key in faults if key not in issued), *issued.values()]
    steps.sort(key=lambda step: step.index if isinstance(step, Instruction) else step.step)
    slider.widget.max = max(len(steps), 1)
    if not steps:
        return outcome.verdict
    past = steps[: slider.value]
    step, core = past[-1], _core_of(past[-1])
    regions = step.regions if isinstance(step, Instruction) else ()
    passes = f", pass {'.'.join(map(str, step.passes))}" if isinstance(step, Instruction) and step.passes else ""
    picture.heading(TOP + 6, f"Step {len(past):,} of {len(steps):,}: {step.site.function} on core {core}{passes}")
    source_end = _draw_source(picture, TOP + 20, step.site)

    picture.heading(TOP + 6, "GM", LEFT)
    picture.legend(TOP + 6, {"read": READ, "written": WRITTEN}, RIGHT - 146)
    top = TOP + 20.0
    for array in trace.arrays.values():
        x = Scale(0, max(array.nbytes, 1), LEFT + 70, RIGHT)
        picture.text(LEFT, top + 7, shorten(array.name, 9), size=11, mono=True)
        picture.box(x.start, top, x.stop - x.start, 14, "panel")
        for region in regions:
            if region.home is array:
                width = max(x(region.stop) - x(region.start), 3)
                picture.box(x(region.start), top, width, 14, WRITTEN if region.role == "dst" else READ)
        top += 18
    buffers = [buffer for buffer in trace.buffers if buffer.core == core]
    current = [step.buffer] if isinstance(step, QueueEvent) else [region.home for region in regions]
    focus = next((place for place, buffer in enumerate(buffers) if buffer in current), 0)
    some = f" ({MAX_BUFFERS} of {len(buffers)} buffers)" if len(buffers) > MAX_BUFFERS else ""
    picture.heading(top + 14, f"UB of core {core} after this step{some}", LEFT)
    top += 28
    slots = Counter(buffer.name for buffer in buffers)
    for buffer in buffers[window(len(buffers), focus, MAX_BUFFERS)]:
        name = f"{buffer.name} #{buffer.slot}" if slots[buffer.name] > 1 else buffer.name
        _draw_buffer(picture, top, buffer, name, past, buffer in current)
        top += CARD
    picture.height = max(source_end, top)

    if isinstance(step, Finding):
        return describe(step)
    if isinstance(step, Instruction) and (step.index, step.site) in faults:
        return describe(faults[step.index, step.site])
    later = f"This launch has a fault: {outcome.fault.code} in line {outcome.fault.line}." if outcome.fault else ""
    return Verdict("doubt" if later else "plain", f"In line {step.site.line}, {_narrate(step)}.", later)


def _has_detail(instruction: Instruction, trace: Trace) -> bool:
    return not trace.partial or instruction.regions[0].values is not None


def _core_of(step: Step) -> int:
    return step.buffer.core if isinstance(step, QueueEvent) else step.core


def _place(region: Region) -> str:
    if region.in_ub:
        return f"{region.home.name} in UB"
    return f"{region.home.name}[{region.start // region.dtype.itemsize}:{region.stop // region.dtype.itemsize}] in GM"


def _narrate(step: Instruction | QueueEvent) -> str:
    if isinstance(step, QueueEvent):
        return f"{step.action} {QUEUE_CALLS[step.action][1].format(step.buffer.name)}"
    unit = f"the {step.pipe.name.lower() if step.pipe in (Pipe.SCALAR, Pipe.VECTOR) else step.pipe.name} pipe"
    reads = " and ".join(dict.fromkeys(map(_place, step.sources)))
    writes = f"writes {step.dst.lanes:,} × {step.dst.dtype} to {_place(step.dst)}" if step.dst else ""
    return f"{step.op} on {unit} " + ", and ".join(filter(None, [reads and f"reads {reads}", writes]))


def _draw_source(picture: Picture, top: float, site: Site) -> float:
    try:
        lines, first = inspect.getsourcelines(site.code)
    except OSError:
        lines, first = [site.text or "(Python has not kept this source)"], site.line
    numbered = list(enumerate(textwrap.dedent("".join(lines)).splitlines(), first))
    shown = numbered[window(len(numbered), site.line - first, MAX_LINES)]
    picture.box(MARGIN, top, LEFT - 2 * MARGIN, LINE * len(shown) + 8, "panel")
    for row, (number, code) in enumerate(shown):
        y, here = top + 4 + LINE * (row + 0.5), number == site.line
        if here:
            picture.box(MARGIN, y - LINE / 2, LEFT - 2 * MARGIN, LINE, "pale blue")
        picture.text(MARGIN + 32, y, f"{'▶ ' * here}{number}", "blue" if here else "muted", 10, "end")
        picture.text(MARGIN + 38, y, shorten(code.replace("    ", "  ").rstrip(), 64), size=11, mono=True, bold=here)
    return top + LINE * len(shown) + 8


def _draw_buffer(picture: Picture, top: float, buffer: Buffer, name: str, past: list[Step], current: bool) -> None:
    picture.box(LEFT, top, RIGHT - LEFT, CARD - 4, "pale blue" if current else "panel")
    picture.text(LEFT + 6, top + 10, f"{'▶ ' * current}{shorten(name, 20)}", size=11, bold=True)
    calls = (step.action for step in reversed(past) if isinstance(step, QueueEvent) and step.buffer is buffer)
    state = QUEUE_CALLS[next(calls, "free_tensor")][0] + " · " if buffer.kind.startswith("VEC") else ""
    picture.text(RIGHT - 6, top + 10, f"{state}{buffer.stop - buffer.start:,} bytes", "muted", 11, "end")
    contents, live = _first_lanes(buffer, past)
    picture.text(LEFT + 6, top + 26, shorten(contents, 48), "ink" if live else "muted", 11, mono=True)


def _first_lanes(buffer: Buffer, past: list[Step]) -> tuple[str, bool]:
    """What the buffer starts with, and whether that was written since it was last given back."""
    found: dict[int, str] = {}
    dtype, live = None, True
    for step in reversed(past):
        if isinstance(step, QueueEvent):
            live &= bool(dtype) or step.buffer is not buffer or step.action != "free_tensor"
        elif isinstance(step, Instruction) and (dst := step.dst) and dst.home is buffer and dst.values is not None:
            dtype = dtype or dst.dtype
            if dst.dtype is not dtype or len(found) == LANES:
                break
            if dst.start < buffer.start + LANES * dtype.itemsize:
                lanes = (dst.addresses() - buffer.start) // dtype.itemsize
                for place in (lanes < LANES).nonzero()[0]:
                    junk = dst.marks is not None and taints(dst.marks[place]) == Taint.JUNK
                    found.setdefault(int(lanes[place]), "junk" if junk else figure(dst.values[place], 4))
    if not dtype:
        return "junk: nothing written yet", False
    values = " ".join(found.get(lane, "junk") for lane in range(LANES))
    return f"{dtype if live else 'stale'}: {values} …", live
