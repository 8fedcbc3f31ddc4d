"""A running total against the exact one: from a kernel's trace, or from `numerics` for each order of addition."""

import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..device.chip import REPEAT_BYTES, UB_BYTES
from ..device.site import Site
from ..device.trace import Buffer, Instruction, Trace
from ..numerics.dtypes import DataType, as_dtype, half
from ..numerics.rounding import Array, convert, spacing
from ..numerics.summation import blocked_sum, running_sum, tree_sum
from .axes import Scale, curve, figure, percent, x_axis, y_axis
from .controls import FLOATS, Control, doubling, log
from .frame import TOP, Explorer, Verdict
from .launches import TOLERANCE, Outcome
from .picture import RIGHT, Picture
from .results import ERROR, EXACT, KERNEL, LEFT, LIMIT, error_scale

POINTS = 64
# What these instructions would give if nothing were ever rounded. The scalar operand comes last.
UNROUNDED: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "adds": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "muls": operator.mul,
    "cast": operator.pos,
    "copy": operator.pos,
    "data_copy": operator.pos,
}


class Totals(NamedTuple):
    steps: Array
    kept: Array
    exact: Array
    dtype: DataType


def draw_totals(picture: Picture, totals: Totals, heading: str, unit: str) -> Verdict:
    """The axes stretch with the exact total, so its line stays where it is and only the kept total moves."""
    steps, kept, exact, dtype = totals
    top, bottom = TOP + 28, TOP + 218
    finite = exact[np.isfinite(exact)]
    low, high = 1.2 * finite.min(initial=0), 1.2 * finite.max(initial=0)
    x, y = Scale(0, steps[-1], LEFT, RIGHT - 16), Scale(low, high if high > low else 1, bottom, top)
    y_axis(picture, x, y, heading)
    x_axis(picture, x, top, bottom)
    picture.legend(top - 16, {f"kept in {dtype}": KERNEL, "exact": EXACT, "inf or NaN": "cross"}, 520)
    for limit in (dtype.min, dtype.max):
        if y.low < limit < y.high:
            picture.lines([[(x.start, y(limit)), (x.stop, y(limit))]], *LIMIT[1:])
            picture.text(x.start + 4, y(limit) - 9, f"{dtype} ends at {figure(limit)}", "red", 11)
    curve(picture, x, y, steps, kept, KERNEL)
    curve(picture, x, y, steps, exact, EXACT)
    errors = np.abs(kept - exact) / np.maximum.accumulate(np.abs(exact)).clip(np.finfo(float).tiny)
    below = error_scale(bottom + 56)
    y_axis(picture, x, below, "Relative error; 0 lies on the floor")
    x_axis(picture, x, below.stop, below.start, unit)
    curve(picture, x, below, steps, errors, ERROR)
    picture.height = below.start + 34

    def flag(index: int, words: str) -> str:
        at = x(steps[index])
        picture.lines([[(at, top), (at, bottom)]], "red", 1.5)
        side = 1 if at < 600 else -1
        picture.text(at + 6 * side, bottom - 14, words, "red", 12, "start" if side > 0 else "end", bold=True)
        return f"{int(steps[index]):,}"

    right = f"the exact total is {figure(exact[-1])}"
    if (broken := ~np.isfinite(kept)).any():
        at = flag(int(broken.argmax()), "overflow")
        return Verdict("bad", f"The {dtype} total becomes {figure(kept[broken][0])} by {at} {unit}; {right}.")
    off = f"{right}, so it is off by {percent(errors[-1])}" if errors[-1] else "that is exact"
    last_change = int(np.flatnonzero(np.diff(kept, prepend=np.nan))[-1])
    if abs(exact[-1] - exact[last_change]) > max(spacing(kept[-1], dtype), TOLERANCE * abs(exact[-1])):
        clamped = kept[-1] in (dtype.min, dtype.max)
        at = flag(last_change, "saturates" if clamped else "stalls")
        gap = f"Values of {dtype} lie {figure(spacing(kept[-1], dtype))} apart there, so each addend rounds away."
        stalls = f"The {dtype} total {'saturates' if clamped else 'stalls'} at {figure(kept[-1])} after {at} {unit}"
        return Verdict("bad", f"{stalls}; {off}.", "" if clamped else gap)
    return Verdict("bad" if errors[-1] > TOLERANCE else "good", f"The {dtype} total reaches {figure(kept[-1])}; {off}.")


def draw_accumulator(picture: Picture, outcome: Outcome, buffer: str | None) -> Verdict:
    found = _find_total(outcome.trace, buffer)
    launch = outcome.verdict
    if not found:
        where = f"a buffer called {buffer}" if buffer else "a tensor in UB"
        return launch if outcome.fault else Verdict("plain", f"This launch keeps no running total in {where}.")
    last, lane, totals = found
    heading = (
        f"Lane {lane} of the {last.regions[0].lanes:,}-lane total, after line {last.site.line}, on core {last.core}"
    )
    verdict = draw_totals(picture, totals, heading, "passes")
    result = launch.sentence if outcome.accuracy else ""
    if outcome.fault:
        return launch._replace(advice=f"{verdict.sentence} {launch.advice}")
    if launch.level == "bad" and verdict.level == "good":
        return launch._replace(advice=f"In that one lane: {verdict.sentence}")
    return verdict._replace(advice=f"{verdict.advice} {result}".strip())


def _find_total(trace: Trace, name: str | None) -> tuple[Instruction, int, Totals] | None:
    """Replays one core in float64. The total is the largest value that is carried from pass to pass.

    Of several that are equal, it is the narrowest: a bfloat16 total passes through float32 on each pass.
    """
    core = trace.findings[0].core if trace.findings else 0
    shadow = np.full(UB_BYTES, np.nan)  # the exact value of the lane at each address
    depth = np.zeros(UB_BYTES, int)  # how many instructions lie behind it
    history: dict[Site, list[tuple[Instruction, Array, int]]] = defaultdict(list)
    for each in trace.instructions:
        dst = each.dst
        if each.core != core or not dst or not isinstance(dst.home, Buffer) or dst.values is None or not dst.lanes:
            continue
        exact, behind = dst.values.astype(np.float64), 0
        if each.op in UNROUNDED and all(source.in_ub and source.lanes == dst.lanes for source in each.sources):
            operands = [shadow[source.addresses()] for source in each.sources]
            exact = UNROUNDED[each.op](*operands, *([] if each.scalar is None else [float(each.scalar)]))
            behind = max(depth[source.start] for source in each.sources) + 1
        elif each.op == "reduce_sum":
            exact = np.resize(shadow[each.sources[0].addresses()].sum(), dst.lanes)
        elif each.op in ("axpy", "mul_add_dst"):
            factors = [shadow[source.addresses()] for source in each.sources if source.role != "dst"]
            product = factors[0] * (factors[1] if each.scalar is None else float(each.scalar))
            exact, behind = shadow[dst.addresses()] + product, depth[dst.start] + 1
        lanes_written = dst.addresses()
        shadow[lanes_written], depth[lanes_written] = exact, behind
        if behind and name in (None, dst.home.name):
            history[each.site].append((each, exact, behind))
    carried = [runs for runs in history.values() if len(runs) > 1 and runs[-1][2] > runs[0][2]]
    candidates = carried or [runs for runs in history.values() if name or (len(runs), runs[0][0].op) == (1, "add")]
    if not candidates:
        return None
    runs = max(
        candidates, key=lambda runs: (np.nan_to_num(np.abs(runs[-1][1])).max(), -runs[-1][0].regions[0].dtype.itemsize)
    )
    lanes = min(len(exact) for _, exact, _ in runs)
    last = runs[-1][0]
    lane = int(np.nan_to_num(np.abs(runs[-1][1][:lanes])).argmax())
    kept = np.array([each.regions[0].values[lane] for each, _, _ in runs], np.float64)  # type: ignore[index]
    exact = np.array([exact[lane] for _, exact, _ in runs])
    return last, lane, Totals(np.arange(1, len(runs) + 1), kept, exact, last.regions[0].dtype)


def _compensated(values: Array) -> Array:
    """Kahan's method: a second number of the same type carries what each addition lost."""
    totals, total, lost = np.empty_like(values), values.dtype.type(0), values.dtype.type(0)
    for index, value in enumerate(values):
        addend = value - lost
        totals[index] = new = total + addend
        total, lost = new, (new - total) - addend
    return totals


def summation(
    length: int = 4096, magnitude: float = 1, dtype: Any = half, accumulator: Any = half, method: str = "sequential"
) -> Explorer:
    """Add up `length` numbers in one of four orders. No kernel runs: this is the arithmetic alone."""

    def draw(picture: Picture, chosen: dict[str, Any]) -> Verdict:
        length, wide, method = chosen["length"], chosen["accumulator"], chosen["method"]
        spread = np.random.default_rng(0).uniform(0, 2, length) if chosen["values"] == "random" else np.ones(length)
        inputs = convert(chosen["magnitude"] * spread, chosen["dtype"])
        addends, steps = convert(inputs, wide), np.arange(1, length + 1)
        if method in ("sequential", "compensated"):
            kept = (running_sum if method == "sequential" else _compensated)(addends)
        else:
            steps, block = np.unique(np.linspace(1, length, POINTS).astype(int)), REPEAT_BYTES // wide.itemsize
            kept = np.array(
                [tree_sum(addends[:n]) if method == "tree" else blocked_sum(addends[:n], block) for n in steps]
            )
        exact = np.cumsum(inputs.astype(np.float64))[steps - 1]
        heading = f"The {method} sum of the first n values"
        return draw_totals(picture, Totals(steps, kept.astype(np.float64), exact, wide), heading, "values")

    return Explorer(
        draw,
        [
            Control("length", sorted({*doubling(16, 65536), length}), length),
            Control("magnitude", sorted({*log(0.001, 10000.0), magnitude}), magnitude),
            Control("dtype", FLOATS, as_dtype(dtype)),
            Control("accumulator", FLOATS, as_dtype(accumulator)),
            Control("method", ["sequential", "tree", "blocked", "compensated"], method),
            Control("values", ["all equal", "random"]),
        ],
    )
