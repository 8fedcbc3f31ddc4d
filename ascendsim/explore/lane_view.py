"""The lanes of a tile, in 32-byte blocks and 256-byte repeats."""

from typing import NamedTuple

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BLOCKS, REPEAT_BYTES, UB_BYTES, Pipe
from ..device.findings import Finding
from ..device.marks import Taint, taints
from ..device.trace import Instruction, Region
from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from ..ops.table import Family
from ..text import _, listed, ngettext
from .axes import stretches
from .frame import Ruling
from .launches import Shown
from .picture import MARGIN, RIGHT, Paint, Pen, Picture, fit, text_width
from .stage_view import code_of
from .tiling_view import NEVER, bounds, cover_of

BYTE_WIDTH, CELL = 3, 16
BLOCK_WIDTH = BLOCK_BYTES * BYTE_WIDTH
LEFT = RIGHT - REPEAT_BLOCKS * BLOCK_WIDTH
MAX_PANELS = 7
STATES = (
    (_("idle or masked off"), Paint("rule")),
    (_("live"), Paint("blue")),
    (_("wrong in the output"), Paint("red", "/")),
    (_("padding"), Paint("green", "-")),
    (_("junk"), Paint("amber", "/")),
    (_("inf or NaN"), Paint("purple", ".")),
    (_("never written"), Paint("ink")),
    (_("out of bounds"), Paint("red", "x")),
)
IDLE, LIVE, WRONG, PADDING, JUNK, NOT_FINITE, UNWRITTEN, OUTSIDE = range(len(STATES))
NOTHING = -1  # beyond the buffer, and left alone


class LanePanel(NamedTuple):
    """Some lanes of one buffer or array."""

    title: str
    dtype: DataType
    size: int  # how many lanes the buffer or array holds
    indices: Array
    states: Array
    repeats: Array | None = None  # the repeat that touches each lane, on the vector pipe


def draw_lanes(picture: Picture, shown: Shown, op: str | None) -> Ruling:
    core, steps = _tile_steps(shown, op)
    if op and not steps and not shown.fault:
        calls = dict.fromkeys(each.site.source.spell(each.op) for each in shown.trace.instructions)
        ran = listed(calls) or _("nothing")
        return Ruling("plain", _("In this launch no {op} instruction touched a lane. What ran: {ran}.", op=op, ran=ran))
    picture.legend(*STATES)
    y, wrong = picture.row(24) + 14, _wrong_lanes(shown, core)
    for block in range(REPEAT_BLOCKS):
        picture.label(LEFT + (block + 0.5) * BLOCK_WIDTH, y, _("block {n}", n=block), "middle")
    picture.label(LEFT - 6, y, _("index"), "end")
    for each in steps:
        if isinstance(each, Finding):
            picture.heading(_("▶ Line {n}: touches no lane at all ({code})", n=each.line, code=each.code), "red")
            picture.row(6)
            continue
        at_fault = bool(shown.fault and shown.fault.site == each.site)
        for region in _operands(each, every=bool(op) or (at_fault and each.pipe == Pipe.MTE2)):
            _draw_panel(picture, _panel(each, region, wrong.get(region)), at_fault, detailed=bool(op))
    if not op and (gaps := _gaps(shown)):
        _draw_panel(picture, gaps, at_fault=False, detailed=False)
    picture.note(_("Core {n}. A cell is one lane, a block 32 bytes, and a row 256 bytes: one repeat.", n=core))
    if op:
        picture.note(_("r0, r1… are the repeats that touch a block."))
    elif len(steps) >= MAX_PANELS:
        picture.note(_("At most {n} lines are shown.", n=MAX_PANELS))
    return shown.verdict


def _tile_steps(shown: Shown, op: str | None) -> tuple[int, list[Instruction | Finding]]:
    """A core, and each line's instruction for one tile there: the tile of the fault, or else the last one stored."""
    instructions = [each for each in shown.trace.instructions if each.regions]
    stores = [each for each in instructions if each.dst and not each.dst.in_ub] or instructions[-1:]
    anchor = shown.fault or max(reversed(stores), key=lambda each: each.regions[0].stop, default=None)
    if not anchor:
        return 0, []
    tile = _tile_of(anchor, instructions)
    if op:
        matching = _called(op, tile) or _called(op, instructions)
        chosen = max(matching, key=lambda each: (each.site == anchor.site, each.index), default=None)
        return (chosen.core, [chosen]) if chosen else (anchor.core, [])
    tile.sort(key=lambda each: (each.site != anchor.site, each.pipe == Pipe.VECTOR, each.spec.family != Family.REDUCE))
    # A call that was refused, or that moved nothing, left a finding but no instruction.
    sites = {each.site for each in tile}
    errors = [each for each in shown.run.errors if (each.core, each.passes) == (anchor.core, anchor.passes)]
    silent = [each for each in errors if each.code != "queue-misuse" and each.site not in sites]
    steps: list[Instruction | Finding] = [*silent, *tile[:MAX_PANELS]]
    return anchor.core, sorted(steps, key=lambda each: each.step if isinstance(each, Finding) else each.index)


def _tile_of(anchor: Instruction | Finding, instructions: list[Instruction]) -> list[Instruction]:
    """Of each line, the instruction whose loop passes are nearest to the anchor's."""

    def nearness(each: Instruction) -> list[bool]:
        return [own == anchors for own, anchors in zip(each.passes, anchor.passes, strict=False)]

    on_core = [each for each in instructions if each.core == anchor.core]
    nearest = {each.site: each for each in sorted(on_core, key=nearness)}
    if isinstance(anchor, Finding):
        nearest |= {each.site: each for each in on_core if (each.index, each.site) == (anchor.step, anchor.site)}
    return [each for each in nearest.values() if all(nearness(each)[:1])]


def _called(name: str, instructions: list[Instruction]) -> list[Instruction]:
    return [each for each in instructions if name in (each.op, *each.spec.cpp_names)]


def _wrong_lanes(shown: Shown, core: int) -> dict[Region, Array]:
    """Follows the wrong elements back through copies and casts, to the lanes in which they were computed."""
    if not (shown.array and shown.wrong.any()):
        return {}
    in_gm, in_ub, found = np.repeat(shown.wrong, shown.array.dtype.itemsize), np.zeros(UB_BYTES, bool), {}
    for each in reversed(shown.trace.instructions):
        if each.core == core and each.dst and (each.dst.in_ub or each.dst.home is shown.array):
            flags, places = in_ub if each.dst.in_ub else in_gm, each.dst.addresses()
            found[each.dst] = wrong = flags.take(places, mode="clip") & (places < len(flags))
            flags.put(places[wrong], False, mode="clip")
            for source in each.sources if each.spec.family in (Family.COPY, Family.MOVE, Family.CAST) else ():
                if source.in_ub and source.lanes == each.dst.lanes:
                    in_ub.put(source.addresses()[wrong], True, mode="clip")
    return found


def _operands(instruction: Instruction, every: bool) -> list[Region]:
    """Usually the result tells the story, but of a reduction the input does."""
    if every:
        return [*instruction.sources, *([instruction.dst] if instruction.dst else [])]
    return [instruction.sources[0] if instruction.spec.family is Family.REDUCE else instruction.regions[0]]


def _panel(instruction: Instruction, region: Region, wrong: Array | None) -> LanePanel:
    (start, stop), itemsize, site = bounds(region), region.dtype.itemsize, instruction.site
    indices, size = (region.addresses() - start) // itemsize, (stop - start) // itemsize
    states = np.full(len(indices), LIVE) if wrong is None else np.where(wrong, WRONG, LIVE)
    if region.values is not None:
        states[~np.isfinite(region.values)] = NOT_FINITE
    if region.marks is not None:
        states[taints(region.marks) == Taint.PADDING] = PADDING
        states[taints(region.marks) == Taint.JUNK] = JUNK
    states[(indices < 0) | (indices >= size)] = OUTSIDE
    repeats = None
    if instruction.pipe == Pipe.VECTOR and instruction.spec.family is not Family.COPY:
        full = REPEAT_BYTES // max(each.dtype.itemsize for each in instruction.regions)
        counted = instruction.form in ("count", "counter")
        repeats = np.arange(len(indices)) // max(full if counted else len(indices) // max(instruction.repeats, 1), 1)
    name, memory = (region.role, "UB") if region.in_ub else (fit(region.home.name, 80), "GM")
    given = {"n": site.line, "call": fit(code_of(site), 270), "name": name, "memory": memory}
    title = _("Line {n}: {call} reads {name} in {memory}", **given)
    if region is instruction.dst:
        title = _("Line {n}: {call} writes {name} in {memory}", **given)
    return LanePanel(title, region.dtype, size, indices, states, repeats)


def _gaps(shown: Shown) -> LanePanel | None:
    """The output after the whole launch, if some of it was never written."""
    if not ((array := shown.array) and shown.trace.finished):
        return None
    missing = cover_of(shown.trace, array)[: array.size] == NEVER
    if not missing.any() or (shown.comparison and shown.verdict.level == "good"):
        return None
    title = _("In the end: {name} in GM", name=array.name)
    states = np.select([missing, shown.wrong], [UNWRITTEN, WRONG], LIVE)
    return LanePanel(title, array.dtype, array.size, np.arange(array.size), states)


def _rows_to_show(panel: LanePanel, per_row: int, detailed: bool) -> list[int]:
    """The first odd row, then the buffer's last if it is near, then the instruction's last or first rows."""
    rows, most = panel.indices // per_row, 4 if detailed else 2
    touched, final = np.unique(rows).tolist() or [0], (panel.size - 1) // per_row
    odd = rows[panel.states == panel.states.max()][:1].tolist() if (panel.states > LIVE).any() else []
    end = [final] if abs(final - touched[-1]) <= 1 else []
    rest = [touched[-1], *touched[:most]] if detailed else touched[: -most - 1 : -1]
    return sorted(list(dict.fromkeys([*odd, *end, *rest]))[:most])


def _draw_panel(picture: Picture, panel: LanePanel, at_fault: bool, detailed: bool) -> None:
    tally = zip(np.bincount(panel.states, minlength=len(STATES)), STATES, strict=True)
    lanes = listed(_("{n:,} {state}", n=n, state=state) for n, (state, _paint) in tally if n) or _("no lanes")
    if panel.repeats is not None:
        repeats = int(panel.repeats.max(initial=0)) + 1
        lanes = ngettext("{lanes} in {n:,} repeat", "{lanes} in {n:,} repeats", repeats, lanes=lanes)
    lanes = _("{lanes}; room for {size:,} × {dtype}", lanes=lanes, size=panel.size, dtype=panel.dtype)
    y = picture.row(20) + 8
    picture.text(MARGIN, y, f"▶ {panel.title}" if at_fault else panel.title, "red" if at_fault else "ink", bold=True)
    if text_width(f"▶ {panel.title}") + text_width(lanes, 11) > RIGHT - MARGIN:
        y = picture.row(16) + 4
    picture.label(RIGHT, y, lanes, "end", RIGHT - MARGIN)
    per_row, pitch = REPEAT_BYTES // panel.dtype.itemsize, CELL + (14 if detailed else 3)
    rows = _rows_to_show(panel, per_row, detailed)
    top = picture.row(8 + (len(rows) if detailed else 2) * pitch)
    for place, row in enumerate(rows):
        _draw_row(picture, top + place * pitch, panel, row * per_row, detailed)
        if place and row > rows[place - 1] + 1:
            picture.text(MARGIN - 10, top + place * pitch - 2, "⋮", bold=True)


def _draw_row(picture: Picture, y: float, panel: LanePanel, first: int, numbered: bool) -> None:
    per_row, width, middle = REPEAT_BYTES // panel.dtype.itemsize, panel.dtype.itemsize * BYTE_WIDTH, y + CELL / 2
    places = panel.indices - first
    here = (places >= 0) & (places < per_row)
    cells = np.where((first >= 0) & (first + np.arange(per_row) < panel.size), IDLE, NOTHING)
    cells[places[here]] = panel.states[here]
    for state, (_name, paint) in enumerate(STATES):
        picture.boxes([(LEFT + a * width, y, (b - a) * width, CELL) for a, b in stretches(cells == state)], paint)
    # Two thick dashed lines cut the row into lanes and blocks; a box for each lane would make the picture large.
    picture.line((LEFT - 1, middle), (RIGHT, middle), Pen("paper", CELL, (1, width - 1)))
    picture.line((LEFT - 2, middle), (RIGHT, middle), Pen("paper", CELL, (3, BLOCK_WIDTH - 3)))
    picture.label(LEFT - 6, middle, f"{first:,}", "end")
    if first < panel.size <= first + per_row:
        edge = LEFT + (panel.size - first) * width
        picture.line((edge + 1, y - 2), (edge + 1, y + CELL + 2), Pen("muted", 2))
        if (cells[panel.size - first :] == NOTHING).all() and edge < RIGHT - 30:
            picture.label(edge + 7, middle, _("end"))
    if numbered and panel.repeats is not None:
        blocks = places * panel.dtype.itemsize // BLOCK_BYTES
        for block in np.unique(blocks[here]):
            low, high = np.sort(panel.repeats[blocks == block])[[0, -1]]
            label = _("r{low} to r{high}", low=low, high=high) if high > low else f"r{low}"
            picture.label(LEFT + (block + 0.5) * BLOCK_WIDTH, y + CELL + 7, label, "middle")
