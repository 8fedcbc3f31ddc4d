"""A running total against the exact one, and how to find one in a kernel's trace."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..device.chip import UB_BYTES
from ..device.site import Site
from ..device.trace import Instruction, Region, Trace
from ..numerics.dtypes import DataType
from ..numerics.rounding import Array, spacing
from ..ops.table import Family
from ..text import _, ngettext, sentences
from ..verification.trial import tolerance_of
from .axes import NOT_FINITE, Scale, curve, format_number, percent, plot
from .frame import Ruling
from .launches import Shown
from .picture import Pen, Picture
from .results import ERROR, ERRORS, EXACT, KERNEL, LIMIT


class Totals(NamedTuple):
    steps: Array
    kept: Array
    exact: Array
    dtype: DataType
    of_passes: bool  # a step is a pass of a loop, and not one value


class Update(NamedTuple):
    """What one instruction wrote, and what it would have written if nothing had ever been rounded."""

    instruction: Instruction
    dst: Region
    exact: Array
    additions: int  # how many lie behind it


def draw_totals(picture: Picture, totals: Totals, heading: str, tolerance: float | None = None) -> Ruling:
    """The axes stretch with the exact total, so its line stays where it is and only the kept total moves."""
    steps, kept, exact, dtype, of_passes = totals
    finite = exact[np.isfinite(exact)]
    low, high = 1.2 * finite.min(initial=0), 1.2 * finite.max(initial=0)
    picture.heading(heading)
    picture.legend((_("kept in {dtype}", dtype=dtype), KERNEL), (_("exact"), EXACT), NOT_FINITE)
    x = Scale(0, steps[-1], whole=True)
    y = plot(picture, x, Scale(low, high if high > low else 1), 190)
    for limit in (dtype.min, dtype.max):
        if y.low < limit < y.high:
            picture.line((x.start, y(limit)), (x.stop, y(limit)), LIMIT)
            picture.text(
                x.start + 4, y(limit) - 9, _("{dtype} ends at {n}", dtype=dtype, n=format_number(limit)), "red"
            )
    curve(picture, x, y, steps, kept, KERNEL)
    curve(picture, x, y, steps, exact, EXACT)
    errors = np.abs(kept - exact) / np.maximum.accumulate(np.abs(exact)).clip(np.finfo(float).tiny)
    picture.heading(_("Relative error; 0 lies on the bottom line"))
    curve(picture, x, plot(picture, x, ERRORS, 80, _("passes") if of_passes else _("values")), steps, errors, ERROR)
    verdict, index, event = _judge(totals, errors[-1], tolerance_of(dtype) if tolerance is None else tolerance)
    if event:
        at = x(steps[index])
        picture.line((at, y.stop), (at, y.start), Pen("red", 1.5))
        level = y.stop + 20 if y.start - y(dtype.max) < 24 else y.start - 14  # clear of the limit's label
        picture.text(at + (6 if at < 600 else -6), level, event, "red", 12, "start" if at < 600 else "end")
    return verdict


def _judge(totals: Totals, error: float, tolerance: float) -> tuple[Ruling, int, str]:
    """The verdict, and where the total overflows or stops, with a word for that."""
    steps, kept, exact, dtype, of_passes = totals
    broken = ~np.isfinite(kept)
    index = int(broken.argmax() if broken.any() else np.flatnonzero(np.diff(kept, prepend=np.nan))[-1])
    n = int(steps[index])
    steps_taken = ngettext("{n:,} pass", "{n:,} passes", n) if of_passes else ngettext("{n:,} value", "{n:,} values", n)
    given = {
        "dtype": dtype,
        "total": format_number(kept[index]),
        "steps": steps_taken,
        "exact": format_number(exact[-1]),
    }
    if broken.any():
        sentence = _("The {dtype} total becomes {total} by {steps}; the exact total is {exact}.", **given)
        return Ruling("bad", sentence), index, _("overflow")
    given["result"] = _("that is exact")
    if error:
        given["result"] = _("the exact total is {exact}, so it is off by {error}", error=percent(error), **given)
    gap = spacing(kept[-1], dtype)
    if not abs(exact[-1] - exact[index]) > max(gap, tolerance * abs(exact[-1])):
        sentence = _("The {dtype} total reaches {total}; {result}.", **given)
        return Ruling("bad" if error > tolerance else "good", sentence), index, ""
    if kept[-1] in (dtype.min, dtype.max):
        sentence = _("The {dtype} total saturates at {total} after {steps}; {result}.", **given)
        return Ruling("bad", sentence), index, _("saturates")
    sentence = _("The {dtype} total stalls at {total} after {steps}; {result}.", **given)
    why = _("Values of {dtype} lie {gap} apart there, so each addend rounds away.", gap=format_number(gap), **given)
    return Ruling("bad", sentence, why), index, _("stalls")


def draw_accumulator(picture: Picture, shown: Shown, buffer: str | None) -> Ruling:
    updates, launch = _find_total(shown.trace, buffer), shown.verdict
    if not updates:
        none = _("This launch keeps no running total in a tensor in UB.")
        if buffer:
            none = _("This launch keeps no running total in a buffer called {name}.", name=buffer)
        if launch.level == "bad":
            return launch._replace(advice=sentences(none, launch.advice))
        return Ruling("plain", none)
    last = updates[-1]
    lane = int(np.nan_to_num(np.abs(last.exact[: min(len(each.exact) for each in updates)])).argmax())
    kept = np.array([each.dst.values[lane] for each in updates if each.dst.values is not None], np.float64)
    exact = np.array([each.exact[lane] for each in updates])
    given = {"lane": lane, "n": last.dst.lanes, "line": last.instruction.site.line, "core": last.instruction.core}
    heading = _("Lane {lane} of the {n:,}-lane total, after line {line}, on core {core}", **given)
    totals = Totals(np.arange(1, len(updates) + 1), kept, exact, last.dst.dtype, of_passes=True)
    verdict = draw_totals(picture, totals, heading, shown.tolerance)
    if shown.fault:
        return launch._replace(advice=sentences(verdict.sentence, launch.advice))
    if launch.level == "bad" and verdict.level == "good":
        in_lane = _("In the lane that is drawn: {verdict}", verdict=verdict.sentence)
        return launch._replace(sentence=sentences(launch.sentence, in_lane))
    return verdict._replace(advice=sentences(verdict.advice, launch.sentence if shown.comparison else ""))


def _find_total(trace: Trace, name: str | None) -> list[Update]:
    """The total is the largest sum that is carried from pass to pass.

    Of several that are equal, it is the narrowest: a bfloat16 total passes through float32 on each pass.
    """

    def size(updates: list[Update]) -> tuple[float, int]:
        return np.nan_to_num(np.abs(updates[-1].exact)).max(), -updates[-1].dst.dtype.itemsize

    lines: dict[Site, list[Update]] = defaultdict(list)
    for update in _replay(trace):
        if update.additions and (name is None or name == update.dst.home.name):
            lines[update.instruction.site].append(update)
    carried = [updates for updates in lines.values() if updates[-1].additions > updates[0].additions]
    once = [each for each in lines.values() if len(each) == 1 and each[0].instruction.spec.accumulates]
    return max(carried or (list(lines.values()) if name else once), key=size, default=[])


def _replay(trace: Trace) -> list[Update]:
    """One core's writes to UB again, in float64."""
    core, updates = trace.findings[0].core if trace.findings else 0, []
    shadow, additions = np.full(UB_BYTES, np.nan), np.zeros(UB_BYTES, int)  # for the lane at each address
    for each in trace.instructions:
        dst, spec = each.dst, each.spec
        if each.core != core or not (dst and dst.in_ub and dst.lanes) or dst.values is None:
            continue
        exact, places, behind = dst.values.astype(np.float64), dst.addresses(), 0
        if spec.exact and spec.family is Family.REDUCE:
            lanes = shadow[each.sources[0].addresses()]
            exact = np.array([spec.exact(lanes[each.lanes_behind(n, each.sources[0])]) for n in range(dst.lanes)])
        elif _lane_by_lane(each, dst):
            behind = max(additions[source.start] for source in each.sources) + spec.accumulates
            sources = [source.addresses() for source in each.sources]
            scalar = [] if each.scalar is None else [float(each.scalar)]
            # With a stride of 0, each repeat adds to what the one before it wrote.
            width = max(dst.lanes // max(each.repeats, 1), 1) if dst.layout else dst.lanes
            for part in (slice(start, start + width) for start in range(0, dst.lanes, width)):
                shadow[places[part]] = exact[part] = spec.exact(*(shadow[lanes[part]] for lanes in sources), *scalar)
        shadow[places], additions[places] = exact, behind
        updates.append(Update(each, dst, exact, behind))
    return updates


def _lane_by_lane(instruction: Instruction, dst: Region) -> bool:
    alike = [source.in_ub and source.lanes == dst.lanes for source in instruction.sources]
    return bool(instruction.spec.exact and not instruction.feeds and alike and all(alike))
