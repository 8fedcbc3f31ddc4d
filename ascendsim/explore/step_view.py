"""One step of a launch: its line, what UB holds after it, and where each queue's buffers are."""

import textwrap
from collections import Counter

from ..device.findings import Finding
from ..device.marks import Taint, taints
from ..device.site import Site
from ..device.trace import Buffer, Instruction, QueueEvent, Region, Trace
from ..text import _, listed, sentences
from .axes import Scale, format_number, window
from .controls import Control
from .frame import Ruling
from .launches import Shown, describe
from .picture import MARGIN, RIGHT, Paint, Picture
from .timeline_view import pipe_name

LEFT, LINE, CARD = 496, 17, 40
MAX_LINES, MAX_BUFFERS, LANES = 22, 8, 5
READ, WRITTEN = Paint("green", "/"), Paint("blue")
STATES = {"alloc_tensor": _("allocated"), "enque": _("in the queue"), "deque": _("taken out"), "free_tensor": _("free")}

Step = Instruction | QueueEvent | Finding


def draw_step(picture: Picture, shown: Shown, slider: Control) -> Ruling:
    faults = {(finding.step, finding.site): finding for finding in reversed(shown.run.errors + shown.run.warnings)}
    steps = _steps(shown.trace, faults)
    slider.widget.max = max(len(steps), 1)
    if not steps:
        return shown.verdict
    past = steps[: slider.value]
    step = past[-1]
    core = step.buffer.core if isinstance(step, QueueEvent) else step.core
    given = {"step": len(past), "n": len(steps), "function": step.site.function, "core": core}
    title = [_("Step {step:,} of {n:,}: {function} on core {core}", **given)]
    if isinstance(step, Instruction) and step.passes:
        title.append(_("pass {number}", number=".".join(map(str, step.passes))))
    picture.heading(listed(title))
    source_end = _draw_source(picture, picture.bottom + 4, step.site)
    regions = step.regions if isinstance(step, Instruction) else ()
    _draw_gm(picture, shown.trace, regions)
    _draw_ub(picture, shown.trace, core, past, regions)
    picture.bottom = max(source_end, picture.bottom)
    picture.legend((_("read from GM"), READ), (_("written to GM"), WRITTEN))

    if isinstance(step, Finding):
        return describe(step)
    if isinstance(step, Instruction) and (step.index, step.site) in faults:
        return describe(faults[step.index, step.site])
    story = _narrate_queue(step) if isinstance(step, QueueEvent) else _narrate(step)
    if fault := shown.fault:
        return Ruling("doubt", story, _("This launch has a fault: {code} in line {n}.", code=fault.code, n=fault.line))
    return Ruling("plain", story)


def _steps(trace: Trace, faults: dict[tuple[int, Site], Finding]) -> list[Step]:
    detailed = (
        each for each in trace.instructions if not trace.partial or any(r.values is not None for r in each.regions)
    )
    issued = {(each.index, each.site): each for each in detailed}
    # A call that was refused, or that moved nothing, left a finding but no instruction.
    steps: list[Step] = [*trace.queue_events, *(faults[key] for key in faults if key not in issued), *issued.values()]
    return sorted(steps, key=lambda step: step.index if isinstance(step, Instruction) else step.step)


def _place(region: Region) -> str:
    if region.in_ub:
        return _("{name} in UB", name=region.home.name)
    start, stop = region.start // region.dtype.itemsize, region.stop // region.dtype.itemsize
    return _("{name} in GM", name=f"{region.home.name}[{start}:{stop}]")


def _narrate_queue(step: QueueEvent) -> str:
    given = {"n": step.site.line, "call": step.site.source.spell(step.action), "queue": step.buffer.name}
    return {
        "alloc_tensor": _("In line {n}, {call} takes a free buffer of {queue}. It holds junk until written.", **given),
        "enque": _("In line {n}, {call} puts the buffer into {queue}, for the next pipe to take.", **given),
        "deque": _("In line {n}, {call} waits until the buffer in {queue} is ready, and takes it out.", **given),
        "free_tensor": _("In line {n}, {call} gives the buffer back to {queue}, for a later tile.", **given),
    }[step.action]


def _narrate(step: Instruction) -> str:
    given = {"n": step.site.line, "call": step.site.source.spell(step.op), "pipe": pipe_name(step.pipe)}
    parts = [_("Line {n} runs {call} on the {pipe} pipe.", **given)]
    if step.sources:
        parts.append(_("It reads {places}.", places=listed(dict.fromkeys(map(_place, step.sources)))))
    if dst := step.dst:
        parts.append(_("It writes {n:,} × {dtype} to {place}.", n=dst.lanes, dtype=dst.dtype, place=_place(dst)))
    return sentences(*parts)


def _draw_source(picture: Picture, top: float, site: Site) -> float:
    lines = site.function_lines or {site.line: site.text or _("(the source was not kept)")}
    numbered = list(zip(lines, textwrap.dedent("\n".join(lines.values())).split("\n"), strict=True))
    rows = numbered[window(len(numbered), site.line - min(lines), MAX_LINES)]
    picture.box(MARGIN, top, LEFT - 2 * MARGIN, LINE * len(rows) + 8, "panel")
    for row, (number, code) in enumerate(rows):
        y, here = top + 4 + LINE * (row + 0.5), number == site.line
        if here:
            picture.box(MARGIN, y - LINE / 2, LEFT - 2 * MARGIN, LINE, "pale blue")
        picture.label(MARGIN + 32, y, f"▶ {number}" if here else str(number), "end")
        picture.text(MARGIN + 38, y, code.expandtabs(4).replace("    ", "  "), size=11, mono=True, bold=here, room=426)
    return top + LINE * len(rows) + 12


def _draw_gm(picture: Picture, trace: Trace, regions: tuple[Region, ...]) -> None:
    picture.text(LEFT, picture.row(22) + 12, "GM", bold=True)
    for array in trace.arrays.values():
        x, top = Scale(0, max(array.nbytes, 1), LEFT + 70, RIGHT), picture.row(18)
        picture.text(LEFT, top + 7, array.name, size=11, mono=True, room=66)
        picture.box(x.start, top, x.stop - x.start, 14, "panel")
        for region in regions:
            if region.home is array:
                width = max(x(region.stop) - x(region.start), 3)
                picture.box(x(region.start), top, width, 14, WRITTEN if region.role == "dst" else READ)


def _draw_ub(picture: Picture, trace: Trace, core: int, past: list[Step], regions: tuple[Region, ...]) -> None:
    buffers = [buffer for buffer in trace.buffers if buffer.core == core]
    current = [past[-1].buffer] if isinstance(past[-1], QueueEvent) else [region.home for region in regions]
    focus = next((place for place, buffer in enumerate(buffers) if buffer in current), 0)
    some, slots = buffers[window(len(buffers), focus, MAX_BUFFERS)], Counter(buffer.name for buffer in buffers)
    title = _("UB after this step: {some} of {n} buffers", some=len(some), n=len(buffers))
    picture.text(LEFT, picture.row(28) + 14, title, bold=True, room=RIGHT - LEFT)
    for buffer in some:
        name = f"{buffer.name} #{buffer.slot}" if slots[buffer.name] > 1 else buffer.name
        _draw_buffer(
            picture, buffer, name, past, buffer in current, trace.logs_queues and buffer.kind.startswith("VEC")
        )


def _draw_buffer(picture: Picture, buffer: Buffer, name: str, past: list[Step], current: bool, has_state: bool) -> None:
    top = picture.row(CARD)
    picture.box(LEFT, top, RIGHT - LEFT, CARD - 4, "pale blue" if current else "panel")
    picture.text(LEFT + 6, top + 10, f"▶ {name}" if current else name, size=11, bold=True, room=140)
    calls = (step.action for step in reversed(past) if isinstance(step, QueueEvent) and step.buffer is buffer)
    state, size = STATES[next(calls, "free_tensor")], _("{n:,} bytes", n=buffer.stop - buffer.start)
    picture.label(RIGHT - 6, top + 10, f"{state} · {size}" if has_state else size, "end")
    contents, live = _first_lanes(buffer, past)
    picture.text(LEFT + 6, top + 26, contents, "ink" if live else "muted", 11, mono=True, room=RIGHT - LEFT - 8)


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
                found = _lanes_written(dst, buffer) | found
    if not dtype:
        return _("junk: nothing written yet"), False
    values = " ".join(str(found.get(lane, _("junk"))) for lane in range(LANES))
    return f"{dtype if live else _('stale')}: {values} …", live


def _lanes_written(dst: Region, buffer: Buffer) -> dict[int, str]:
    assert dst.values is not None
    lanes, found = (dst.addresses() - buffer.start) // dst.dtype.itemsize, dict[int, str]()
    for place in (lanes < LANES).nonzero()[0]:
        junk = dst.marks is not None and taints(dst.marks[place]) == Taint.JUNK
        found[int(lanes[place])] = _("junk") if junk else format_number(dst.values[place], 4)
    return found
