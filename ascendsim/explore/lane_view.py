"""The lanes of a tile, in 32-byte blocks and 256-byte repeats."""

from typing import NamedTuple

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BLOCKS, REPEAT_BYTES, Pipe
from ..device.findings import Finding
from ..device.marks import Taint, taints
from ..device.trace import Buffer, Instruction, Region
from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from .axes import count, stretches
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Paint, Picture, shorten
from .tiling_view import NEVER, cover_of

BYTE_WIDTH, CELL = 3, 16
BLOCK_WIDTH = BLOCK_BYTES * BYTE_WIDTH
LEFT = RIGHT - REPEAT_BLOCKS * BLOCK_WIDTH
MAX_PANELS = 7
STATES = {
    "idle or masked off": Paint("rule"),
    "live": Paint("blue"),
    "padding": Paint("green", "-"),
    "junk": Paint("amber", "/"),
    "inf or NaN": Paint("purple", "."),
    "never written": Paint("ink"),
    "out of bounds": Paint("red", "x"),
}
IDLE, LIVE, PADDING, JUNK, NOT_FINITE, UNWRITTEN, OUTSIDE = range(len(STATES))
NOTHING = -1  # beyond the buffer, and left alone


class Panel(NamedTuple):
    """Some lanes of one buffer or array."""

    title: str
    dtype: DataType
    size: int  # how many lanes the buffer or array holds
    indices: Array
    states: Array
    repeats: Array | None = None  # the repeat that touches each lane, on the vector pipe


def draw_lanes(picture: Picture, outcome: Outcome, op: str | None) -> Verdict:
    core, journey = _journey(outcome, op)
    fault = outcome.fault
    if op and not journey and not fault:
        ops = ", ".join(dict.fromkeys(each.op for each in outcome.trace.instructions))
        return Verdict("plain", f"In this launch no {op} instruction touched a lane. What ran: {ops or 'nothing'}.")
    picture.legend(TOP + 6, STATES)
    for block in range(REPEAT_BLOCKS):
        picture.text(LEFT + (block + 0.5) * BLOCK_WIDTH, TOP + 30, f"block {block}", "muted", 11, "middle")
    picture.text(LEFT - 6, TOP + 30, "index", "muted", 11, "end")
    top = TOP + 44.0
    for each in journey:
        at_fault = bool(fault and fault.site == each.site)
        if isinstance(each, Finding):
            picture.text(MARGIN, top + 6, f"▶ Line {each.line}: touches no lane at all ({each.code})", "red", bold=True)
            top += 26
            continue
        for region in _operands(each, every=bool(op) or (at_fault and each.pipe == Pipe.MTE2)):
            top = _draw_panel(picture, top, _panel(each, region), at_fault, detailed=bool(op))
    if not op and (gaps := _gaps(outcome)):
        top = _draw_panel(picture, top, gaps, at_fault=False, detailed=False)
    note = f"Core {core}. A cell is one lane, a block 32 bytes, and a row 256 bytes: the size of one repeat."
    more = f" At most {MAX_PANELS} lines are shown." * (len(journey) >= MAX_PANELS)
    more += " r0, r1… are the repeats that touch a block." * bool(op)
    picture.text(MARGIN, top + 4, note + more, "muted", 11)
    picture.height = top + 10
    return outcome.verdict


def _journey(outcome: Outcome, op: str | None) -> tuple[int, list[Instruction | Finding]]:
    """A core, and each line's instruction for one tile there: the tile of the fault, or else the last one stored."""
    instructions = outcome.trace.instructions
    stores = [each for each in instructions if each.dst and not each.dst.in_ub] or instructions[-1:]
    anchor = outcome.fault or max(reversed(stores), key=lambda each: each.regions[0].stop, default=None)
    if not anchor:
        return 0, []

    def nearness(each: Instruction) -> list[bool]:
        return [own == anchors for own, anchors in zip(each.passes, anchor.passes, strict=False)]

    on_core = [each for each in instructions if each.core == anchor.core]
    nearest = {each.site: each for each in sorted(on_core, key=nearness)}
    if isinstance(anchor, Finding):
        nearest |= {each.site: each for each in instructions[anchor.step : anchor.step + 1] if each.site == anchor.site}
    tile = [each for each in nearest.values() if all(nearness(each)[:1])]
    if op:
        matching = [each for each in tile if each.op == op] or [each for each in instructions if each.op == op]
        chosen = max(matching, key=lambda each: (each.site == anchor.site, each.index), default=None)
        return (chosen.core, [chosen]) if chosen else (anchor.core, [])
    tile.sort(key=lambda each: (each.site != anchor.site, each.pipe == Pipe.VECTOR, "reduce" not in each.op))
    # A call that was refused, or that moved nothing, left a finding but no instruction.
    silent = [
        finding
        for finding in outcome.run.errors
        if finding.code != "queue-misuse"
        and (finding.core, finding.passes) == (anchor.core, anchor.passes)
        and all(each.site != finding.site for each in tile)
    ]
    journey: list[Instruction | Finding] = [*silent, *tile[:MAX_PANELS]]
    return anchor.core, sorted(journey, key=lambda each: each.step if isinstance(each, Finding) else each.index)


def _operands(instruction: Instruction, every: bool) -> list[Region]:
    """Usually the result tells the story, but of a reduction the input does."""
    if every:
        return [*instruction.sources, *([instruction.dst] if instruction.dst else [])]
    return [instruction.sources[0] if "reduce" in instruction.op else instruction.regions[0]]


def _panel(instruction: Instruction, region: Region) -> Panel:
    home, itemsize = region.home, region.dtype.itemsize
    start, stop = (home.start, home.stop) if isinstance(home, Buffer) else (0, home.nbytes)
    indices, size = (region.addresses() - start) // itemsize, (stop - start) // itemsize
    states = np.full(len(indices), LIVE)
    if region.values is not None:
        states[~np.isfinite(region.values)] = NOT_FINITE
    if region.marks is not None:
        states[taints(region.marks) == Taint.PADDING] = PADDING
        states[taints(region.marks) == Taint.JUNK] = JUNK
    states[(indices < 0) | (indices >= size)] = OUTSIDE
    repeats = None
    if instruction.pipe == Pipe.VECTOR and instruction.op != "data_copy":
        full = REPEAT_BYTES // max(each.dtype.itemsize for each in instruction.regions)
        counted = instruction.form in ("count", "counter")
        repeats = np.arange(len(indices)) // max(full if counted else len(indices) // max(instruction.repeats, 1), 1)
    verb = "writes" if region is instruction.dst else "reads"
    place = f"{region.role} in UB" if region.in_ub else f"{shorten(home.name, 12)} in GM"
    call = shorten(instruction.site.text.removeprefix("asc.").partition("  #")[0], 40) or instruction.op
    return Panel(f"Line {instruction.site.line}: {call} {verb} {place}", region.dtype, size, indices, states, repeats)


def _gaps(outcome: Outcome) -> Panel | None:
    """The output after the whole launch, if some of it was never written."""
    if not (outcome.name and outcome.trace.finished):
        return None
    array = outcome.trace.arrays[outcome.name]
    size = array.size
    missing = cover_of(outcome.trace, array)[:size] == NEVER
    if not missing.any() or (outcome.accuracy and outcome.verdict.level == "good"):
        return None
    return Panel(
        f"In the end: {array.name} in GM", array.dtype, size, np.arange(size), np.where(missing, UNWRITTEN, LIVE)
    )


def _rows_to_show(panel: Panel, per_row: int, detailed: bool) -> list[int]:
    """The first odd row, then the buffer's last if it is near, then the instruction's last or first rows."""
    rows, most = panel.indices // per_row, 4 if detailed else 2
    touched, final = np.unique(rows).tolist() or [0], (panel.size - 1) // per_row
    odd = rows[panel.states == panel.states.max()][:1].tolist() if (panel.states > LIVE).any() else []
    end = [final] if abs(final - touched[-1]) <= 1 else []
    rest = [touched[-1], *touched[:most]] if detailed else touched[: -most - 1 : -1]
    return sorted(list(dict.fromkeys([*odd, *end, *rest]))[:most])


def _draw_panel(picture: Picture, top: float, panel: Panel, at_fault: bool, detailed: bool) -> float:
    """Returns where it ends."""
    tally = zip(np.bincount(panel.states, minlength=len(STATES)), STATES, strict=True)
    lanes = ", ".join(f"{number:,} {state}" for number, state in tally if number) or "no lanes"
    if panel.repeats is not None:
        lanes += f" in {count(panel.repeats.max(initial=0) + 1, 'repeat')}"
    picture.text(MARGIN, top + 6, "▶ " * at_fault + panel.title, "red" if at_fault else "ink", bold=True)
    picture.text(RIGHT, top + 6, f"{lanes}; room for {panel.size:,} × {panel.dtype}", "muted", 12, "end")
    per_row, pitch = REPEAT_BYTES // panel.dtype.itemsize, CELL + (14 if detailed else 3)
    shown = _rows_to_show(panel, per_row, detailed)
    for place, row in enumerate(shown):
        y = top + 18 + place * pitch
        _draw_row(picture, y, panel, row * per_row, detailed)
        if place and row > shown[place - 1] + 1:
            picture.text(MARGIN - 10, y - 2, "⋮", bold=True)
    return top + 28 + (len(shown) if detailed else 2) * pitch


def _draw_row(picture: Picture, y: float, panel: Panel, first: int, numbered: bool) -> None:
    per_row, width, middle = REPEAT_BYTES // panel.dtype.itemsize, panel.dtype.itemsize * BYTE_WIDTH, y + CELL / 2
    places = panel.indices - first
    here = (places >= 0) & (places < per_row)
    cells = np.where((first >= 0) & (first + np.arange(per_row) < panel.size), IDLE, NOTHING)
    cells[places[here]] = panel.states[here]
    for state, paint in enumerate(STATES.values()):
        picture.boxes([(LEFT + a * width, y, (b - a) * width, CELL) for a, b in stretches(cells == state)], paint)
    # Two thick dashed lines cut the row into lanes and blocks; a box for each lane would make the picture large.
    picture.lines([[(LEFT - 1, middle), (RIGHT, middle)]], "paper", CELL, (1, width - 1))
    picture.lines([[(LEFT - 2, middle), (RIGHT, middle)]], "paper", CELL, (3, BLOCK_WIDTH - 3))
    picture.text(LEFT - 6, middle, f"{first:,}", "muted", 10, "end")
    if first < panel.size <= first + per_row:
        edge = LEFT + (panel.size - first) * width
        picture.lines([[(edge + 1, y - 2), (edge + 1, y + CELL + 2)]], "muted", 2)
        if (cells[panel.size - first :] == NOTHING).all() and edge < RIGHT - 30:
            picture.text(edge + 7, middle, "end", "muted", 11)
    if numbered and panel.repeats is not None:
        blocks = places * panel.dtype.itemsize // BLOCK_BYTES
        for block in np.unique(blocks[here]):
            low, *_, high = np.sort(panel.repeats[blocks == block]).repeat(2)
            label = f"r{low}" + f" to r{high}" * bool(high > low)
            picture.text(LEFT + (block + 0.5) * BLOCK_WIDTH, y + CELL + 6, label, "muted", 10, "middle")
