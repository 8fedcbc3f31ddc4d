"""The lanes of a tile, in 32-byte blocks and 256-byte repeats."""

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BLOCKS, REPEAT_BYTES, Pipe
from ..device.marks import Taint, taints
from ..device.trace import Buffer, Instruction, Region
from ..numerics.rounding import Array
from .axes import count, stretches
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Paint, Picture, shorten

BYTE_WIDTH, CELL = 3, 16
LEFT = RIGHT - REPEAT_BYTES * BYTE_WIDTH
MAX_PANELS = 7
STATES = {
    "not touched, or masked off": Paint("rule"),
    "live": Paint("blue"),
    "padding": Paint("green", "-"),
    "junk": Paint("amber", "/"),
    "inf or NaN": Paint("purple", "."),
    "out of bounds": Paint("red", "x"),
}
IDLE, LIVE, PADDING, JUNK, NOT_FINITE, OUTSIDE = range(len(STATES))
NOTHING = -1  # beyond the buffer, and left alone


def draw_lanes(picture: Picture, outcome: Outcome, op: str | None) -> Verdict:
    journey = _last_tile(outcome, op)
    if op and not journey and not outcome.fault:
        ops = ", ".join(dict.fromkeys(each.op for each in outcome.trace.instructions))
        return Verdict("plain", f"This launch has no {op} instruction; it has {ops or 'none at all'}.")
    faulty = {(finding.site, finding.core) for finding in outcome.run.errors + outcome.run.warnings}
    panels = [
        (each, region) for each in journey for region in _operands(each, bool(op), (each.site, each.core) in faulty)
    ]
    by_interest = sorted(panels, key=lambda panel: ((panel[0].site, panel[0].core) not in faulty, panel[1].in_ub))
    panels = [panel for panel in panels if panel in by_interest[:MAX_PANELS]]

    picture.legend(TOP + 6, dict(STATES))
    for block in range(REPEAT_BLOCKS):
        picture.text(LEFT + (block + 0.5) * BLOCK_BYTES * BYTE_WIDTH, TOP + 30, f"block {block}", "muted", 11, "middle")
    picture.text(LEFT - 6, TOP + 30, "index", "muted", 11, "end")
    top, rows = TOP + 44.0, 4 if op else 2
    for instruction, region in panels:
        at_fault = bool(outcome.fault and outcome.fault.site == instruction.site)
        _draw_title(picture, top + 6, instruction, region, at_fault)
        top = _draw_rows(picture, top + 18, instruction, region, rows, numbered=bool(op)) + 10
    core = f"Core {journey[0].core}. " if journey else ""
    note = f"{core}A cell is one lane, a block 32 bytes, and a row 256 bytes: the size of one repeat."
    picture.text(MARGIN, top + 4, note + " r0, r1… are the repeats that touch a block." * bool(op), "muted", 11)
    picture.height = top + 10
    return outcome.verdict


def _last_tile(outcome: Outcome, op: str | None) -> list[Instruction]:
    """The latest run of each line, up to the store of the tile that went wrong, or else of the last tile."""
    instructions, fault = outcome.trace.instructions, outcome.fault
    if not instructions:
        return []
    stores = [each for each in instructions if each.dst and not each.dst.in_ub]
    if fault:
        anchor = instructions[min(fault.step, len(instructions) - 1)]
        end = next((each for each in stores if each.index >= anchor.index and each.core == anchor.core), anchor)
    else:
        anchor = end = max(reversed(stores), key=lambda each: each.regions[0].stop, default=instructions[-1])
    latest = {each.site: each for each in instructions[: end.index + 1] if each.core == end.core} | {
        anchor.site: anchor
    }
    journey = sorted(latest.values(), key=lambda each: each.index)
    if op:
        matching = [each for each in journey if each.op == op] or [each for each in instructions if each.op == op]
        return [anchor] if fault and anchor.op == op else matching[-1:]
    return journey


def _operands(instruction: Instruction, every: bool, faulty: bool) -> list[Region]:
    """Usually the result tells the story. Of a reduction it is the input, and of a faulty load both sides."""
    if every or (faulty and instruction.pipe == Pipe.MTE2):
        return [*instruction.sources, *([instruction.dst] if instruction.dst else [])]
    return [instruction.sources[0] if "reduce" in instruction.op else instruction.regions[0]]


def _bounds(region: Region) -> tuple[int, int]:
    """Where the operand's buffer or array starts, and how many lanes it holds."""
    home = region.home
    start, stop = (home.start, home.stop) if isinstance(home, Buffer) else (0, home.nbytes)
    return start, (stop - start) // region.dtype.itemsize


def _states(region: Region) -> tuple[Array, Array]:
    """The index of each lane in its buffer or array, and its state."""
    start, size = _bounds(region)
    indices = (region.addresses() - start) // region.dtype.itemsize
    states = np.full(len(indices), LIVE)
    if region.values is not None and len(region.values) == len(states):
        states[~np.isfinite(region.values)] = NOT_FINITE
        if region.marks is not None:
            states[taints(region.marks) == Taint.PADDING] = PADDING
            states[taints(region.marks) == Taint.JUNK] = JUNK
    states[(indices < 0) | (indices >= size)] = OUTSIDE
    return indices, states


def _draw_title(picture: Picture, y: float, instruction: Instruction, region: Region, at_fault: bool) -> None:
    tally = np.bincount(_states(region)[1], minlength=len(STATES))
    lanes = ", ".join(f"{number:,} {state}" for number, state in zip(tally, STATES, strict=True) if number)
    place = f"{'UB' if region.in_ub else 'GM'} {shorten(region.home.name, 16)}"
    verb = "writes" if region is instruction.dst else "reads"
    words = f"{'▶ ' * at_fault}Line {instruction.site.line}: {instruction.op} {verb} {place}"
    picture.text(MARGIN, y, words, "red" if at_fault else "ink", bold=True)
    repeats = f" in {count(instruction.repeats, 'repeat')}" if instruction.pipe == Pipe.VECTOR else ""
    size = f"it holds {_bounds(region)[1]:,} × {region.dtype}"
    picture.text(RIGHT, y, f"{lanes or 'no lanes'}{repeats}; {size}", "muted", 12, "end")


def _draw_rows(
    picture: Picture, top: float, instruction: Instruction, region: Region, most: int, numbered: bool
) -> float:
    """Draws the rows that matter most, and returns where they end."""
    (start, size), (indices, states) = _bounds(region), _states(region)
    per_row, width = REPEAT_BYTES // region.dtype.itemsize, region.dtype.itemsize * BYTE_WIDTH
    rows = indices // per_row
    touched = np.unique(rows).tolist() or [(region.start - start) // REPEAT_BYTES]
    end = [(size - 1) // per_row] if abs((size - 1) // per_row - touched[-1]) <= 1 else []
    odd = [int(rows[states == state][0]) for state in (OUTSIDE, JUNK, PADDING, NOT_FINITE) if (states == state).any()]
    rest = [touched[-1], *touched[:most]] if numbered else touched[: -most - 1 : -1]
    shown = sorted(list(dict.fromkeys([*odd[:1], *end, *rest]))[:most])
    pitch = CELL + (14 if numbered else 3)
    for place, row in enumerate(shown):
        y, first = top + place * pitch, row * per_row
        cells = np.where((row >= 0) & (first + np.arange(per_row) < size), IDLE, NOTHING)
        cells[indices[rows == row] - first] = states[rows == row]
        for state, paint in enumerate(STATES.values()):
            picture.boxes([(LEFT + a * width, y, (b - a) * width, CELL) for a, b in stretches(cells == state)], paint)
        across = [[(LEFT - 1, y + CELL / 2), (RIGHT, y + CELL / 2)]]
        picture.lines(across, "paper", CELL, (1, width - 1))
        picture.lines(
            [[(LEFT - 2, y + CELL / 2), (RIGHT, y + CELL / 2)]], "paper", CELL, (3, BLOCK_BYTES * BYTE_WIDTH - 3)
        )
        picture.text(LEFT - 6, y + CELL / 2, f"{first:,}", "muted", 10, "end")
        if place and row > shown[place - 1] + 1:
            picture.lines([[(MARGIN, y - 1.5), (LEFT - 4, y - 1.5)]], "ink", 1.5, (2, 3))
        if first < size <= first + per_row:
            edge = LEFT + (size - first) * width
            picture.lines([[(edge, y - 2), (edge, y + CELL + 2)]], "ink", 2)
            if (cells[size - first :] == NOTHING).all() and edge < RIGHT - 30:
                picture.text(edge + 6, y + CELL / 2, "end", "muted", 11)
        if numbered and instruction.pipe == Pipe.VECTOR and len(indices):
            _number_blocks(picture, y + CELL + 6, instruction, region, indices - first)
    return top + (len(shown) if numbered else most) * pitch


def _number_blocks(picture: Picture, y: float, instruction: Instruction, region: Region, places: Array) -> None:
    if instruction.form in ("mask", "bits"):
        per_repeat = max(len(places) // max(instruction.repeats, 1), 1)
    else:
        per_repeat = REPEAT_BYTES // max(each.dtype.itemsize for each in instruction.regions)
    blocks = places * region.dtype.itemsize // BLOCK_BYTES
    for block in range(REPEAT_BLOCKS):
        if len(repeats := np.flatnonzero(blocks == block) // per_repeat):
            label = f"r{repeats[0]}" + (f" to r{repeats[-1]}" if repeats[-1] > repeats[0] else "")
            picture.text(LEFT + (block + 0.5) * BLOCK_BYTES * BYTE_WIDTH, y, label, "muted", 10, "middle")
