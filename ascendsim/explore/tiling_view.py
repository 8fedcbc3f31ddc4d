"""Which core wrote what, how long each took, and how UB is divided."""

from collections import Counter, defaultdict

import numpy as np

from ..device.chip import UB_BYTES
from ..device.trace import GlobalArray, Instruction, Trace
from ..numerics.rounding import Array
from .axes import Scale, count, figure, stretches, x_axis
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Box, Paint, Picture, shorten, text_width

LEFT, SPLIT = 84, 660
CORES_HEIGHT, END_LANES = 150, 64
COVER = {
    "written once": Paint("blue"),
    "never written": Paint("ink"),
    "written more than once": Paint("purple", "-"),
    "written out of bounds": Paint("red", "x"),
}
ONCE, NEVER, TWICE, OUTSIDE = range(len(COVER))
UB_PAINTS = {"VECIN": Paint("blue"), "VECOUT": Paint("green", "/"), "other": Paint("purple", ".")}


def draw_tiling(picture: Picture, outcome: Outcome) -> Verdict:
    trace = outcome.trace
    if not trace.arrays:
        return outcome.verdict
    array = trace.arrays[outcome.name or list(trace.arrays)[-1]]
    stores = _stores(trace, array)
    size = array.size
    cover = cover_of(trace, array)
    x = Scale(0, max(len(cover), 1), LEFT, SPLIT)
    shape = " × ".join(f"{length:,}" for length in array.shape)
    picture.heading(
        TOP + 6, f"Which core wrote which elements of {array.name} ({shape} {array.dtype}); a box is one copy"
    )
    bottom = TOP + 20 + CORES_HEIGHT
    _draw_cores(picture, outcome, array, x, TOP + 20)
    _draw_cover(picture, cover, x, bottom + 8, "all cores")
    x_axis(picture, x, bottom + 24, bottom + 27)
    end = Scale(max(size - END_LANES + 16, 0), max(size - END_LANES + 16, 0) + END_LANES, LEFT, SPLIT)
    _draw_cover(picture, cover, end, bottom + 54, "the end")
    picture.lines([[(LEFT - 1, bottom + 62), (SPLIT, bottom + 62)]], "paper", 16, (1, (SPLIT - LEFT) / END_LANES - 1))
    picture.lines([[(end(size), bottom + 50), (end(size), bottom + 74)]], "ink", 2)
    picture.text(SPLIT + 30, bottom + 62, f"enlarged, from {int(end.low):,}", "muted", 11)
    picture.legend(bottom + 90, COVER, LEFT)
    _draw_ub(picture, trace, bottom + 120)

    verdict, (_, never, twice, _) = outcome.verdict, np.bincount(cover, minlength=len(COVER))
    if outcome.fault:
        return verdict
    if never and not (outcome.accuracy and verdict.level == "good"):
        gap = f"{never:,} of the {size:,} elements of {array.name}, the first at index {np.argmax(cover == NEVER):,}"
        return Verdict("bad", f"No core writes {gap}.", "They keep what they held before, and a device says nothing.")
    if verdict.level != "good":
        return verdict
    busy = len({each.core for each in stores})
    how = f", {twice:,} of them more than once," if twice else " once"
    idle = f"; {count(trace.cores - busy, 'core')} wrote nothing" if busy < trace.cores else ""
    wrote = f"{count(busy, 'core')} wrote {'all ' * (not never)}{size - never:,} elements{how}"
    return Verdict("good", f"{wrote} in an estimated {outcome.run.time_us:,.2f} µs{idle}.")


def _stores(trace: Trace, array: GlobalArray) -> list[Instruction]:
    return [each for each in trace.instructions if each.dst and each.dst.home is array]


def _spans(stores: list[Instruction], array: GlobalArray) -> tuple[Array, Array]:
    """The starts and stops of all that the stores wrote, in elements."""
    starts, stops = map(np.concatenate, zip(*(store.regions[0].runs() for store in stores), strict=True))
    return starts // array.dtype.itemsize, -(-stops // array.dtype.itemsize)


def cover_of(trace: Trace, array: GlobalArray) -> Array:
    """The state of each element. It runs on past the array, by at most as much again, where the kernel did."""
    stores, size = _stores(trace, array), array.size
    if not stores:
        return np.full(size, NEVER)
    starts, stops = np.clip(_spans(stores, array), 0, 2 * size + END_LANES)
    length = max(size, int(stops.max()))
    writes = np.cumsum(np.bincount(starts, minlength=length + 1) - np.bincount(stops, minlength=length + 1))[:length]
    cover = np.select([writes == 0, writes == 1], [NEVER, ONCE], TWICE)
    cover[size:] = OUTSIDE
    return cover


def bars(x: Scale, starts: Array, stops: Array, top: float, height: float, least: float = 1) -> list[Box]:
    """A box for each span, with a hairline between. If there are too many to tell apart, those that touch merge."""
    lefts, rights = x(starts), x(stops)
    if len(lefts) > 1 and np.median(rights - lefts) < 4:
        pixels = int(x.stop + least) + 2
        opened = np.bincount(lefts.astype(int), minlength=pixels)
        closed = np.bincount(np.maximum(rights, lefts + least).astype(int), minlength=pixels)
        return [(a, top, b - a, height) for a, b in stretches(np.cumsum(opened - closed) > 0)]
    return [(a, top, max(b - a - 1, least), height) for a, b in zip(lefts.tolist(), rights.tolist(), strict=True)]


def _draw_cover(picture: Picture, cover: Array, x: Scale, top: float, label: str) -> None:
    picture.text(LEFT - 8, top + 8, label, "muted", 11, "end")
    first, shown = int(x.low), cover[int(x.low) : int(x.high)]
    for state, paint in enumerate(COVER.values()):
        if spans := stretches(shown == state):
            starts, stops = first + np.array(spans).T
            picture.boxes(bars(x, starts, stops, top, 16, least=4), paint)


def _draw_cores(picture: Picture, outcome: Outcome, array: GlobalArray, x: Scale, top: float) -> None:
    cores = outcome.trace.cores
    pitch, every = CORES_HEIGHT / cores, -(-cores // 12)
    height = min(pitch * 0.8, 26)
    by_core = defaultdict(list)
    for store in _stores(outcome.trace, array):
        by_core[store.core].append(store)
    tops = [top + pitch * (core + 0.5) - height / 2 for core in range(cores)]
    picture.boxes([(LEFT, y, SPLIT - LEFT, height) for y in tops], "panel")
    written = []
    for core, stores in by_core.items():
        written += bars(x, *_spans(stores, array), tops[core], height, least=2)
    picture.boxes(written, "blue")
    for core in range(0, cores, every):
        picture.text(LEFT - 8, tops[core] + height / 2, f"core {core}", "muted", 11, "end")
        if core not in by_core and every == 1:
            picture.text(LEFT + 6, tops[core] + height / 2, "wrote nothing", "muted", 10)
    if not outcome.trace.finished:
        return
    left, cost = SPLIT + 30, outcome.run.cost
    picture.heading(top - 14, "Estimated time", left)
    longest = max(cost.core_cycles, 1)
    picture.boxes(
        [(left, y, (RIGHT - left) * c / longest, height) for y, c in zip(tops, cost.cycles_by_core, strict=True)],
        "muted",
    )
    picture.text(left, top + CORES_HEIGHT + 16, f"slowest core: {figure(cost.core_us, 3)} µs", size=11)
    picture.text(left, top + CORES_HEIGHT + 32, f"with launch: {figure(cost.time_us, 3)} µs", size=11)


def _draw_ub(picture: Picture, trace: Trace, top: float) -> None:
    fullest = max(trace.buffers, key=lambda buffer: buffer.stop, default=None)
    buffers = list({(b.start, b.stop): b for b in trace.buffers if fullest and b.core == fullest.core}.values())
    used = fullest.stop if fullest else 0
    x = Scale(0, UB_BYTES, LEFT, RIGHT)
    picture.heading(top, f"UB of one core: {used:,} of {UB_BYTES:,} bytes set aside ({used / UB_BYTES:.0%})")
    picture.box(LEFT, top + 14, RIGHT - LEFT, 22, "panel")
    picture.text(LEFT - 8, top + 25, "192 KB", "muted", 11, "end")
    alike = Counter((buffer.name, buffer.stop - buffer.start) for buffer in buffers)
    for buffer in buffers:
        left, width = x(buffer.start), x(buffer.stop) - x(buffer.start)
        picture.box(left, top + 14, max(width - 1, 1), 22, UB_PAINTS.get(buffer.kind, UB_PAINTS["other"]))
        if width > text_width(buffer.name, 10):
            picture.text(left + width / 2, top + 44, buffer.name, "muted", 10, "middle")
    if "ub-capacity" in {finding.code for finding in trace.findings}:
        picture.outline(LEFT, top + 14, RIGHT - LEFT, 22, "red", 2)
        picture.text(RIGHT, top, "the next buffer does not fit", "red", 12, "end", bold=True)
    sizes = ";  ".join(f"{name}: {number} × {size:,}" for (name, size), number in alike.items())
    picture.text(MARGIN, top + 62, shorten(f"In bytes, {sizes}", 84) if sizes else "", "muted", 11)
    picture.legend(top + 62, UB_PAINTS, RIGHT - 240)
    picture.height = top + 70
