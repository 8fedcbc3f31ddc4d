"""The pipes of the slowest core over estimated time, and the types that values pass through."""

import numpy as np

from ..analysis.lifeline import Chain
from ..device.chip import Pipe
from .axes import Scale, count, round_step, x_axis
from .controls import Control
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Paint, Picture, shorten
from .tiling_view import bars

LEFT, END, ROW = 110, 750, 30
MAX_CHAINS, CHAIN = 4, 58
PIPES = {Pipe.MTE2: "MTE2: copy in", Pipe.VECTOR: "vector", Pipe.MTE3: "MTE3: copy out", Pipe.SCALAR: "scalar"}
WORK = {
    "copy": Paint("blue"),
    "compute": Paint("green"),
    "cast": Paint("amber", "/"),
    "get_value, set_value": Paint("purple"),
}


def draw_timeline(picture: Picture, outcome: Outcome, zoom: Control) -> Verdict:
    cost, top = outcome.run.cost, TOP + 22
    x = Scale(0, round_step(max(cost.core_us, 1e-3)) / zoom.value, LEFT, END)
    picture.heading(TOP + 6, f"The pipes of core {cost.slowest_core}, the slowest; a number is the pass of the loop")
    picture.text(RIGHT, TOP + 6, "Busy", anchor="end", bold=True)
    x_axis(picture, x, top, top + 4 * ROW, "estimated µs since the core started")
    on_core = [each for each in outcome.trace.instructions if each.core == cost.slowest_core]
    for row, (pipe, name) in enumerate(PIPES.items()):
        y, limits = top + ROW * (row + 0.5), pipe is cost.bottleneck
        picture.text(LEFT - 8, y, name, anchor="end", bold=limits)
        busy = min(cost.busy_us[pipe] / cost.core_us, 1) if cost.core_cycles else 0
        picture.text(RIGHT, y, f"{'▶ ' * limits}{busy:.0%}", anchor="end", bold=limits)
        issued = [each for each in on_core if each.pipe == pipe]
        starts, stops = (cost.schedule[[each.index for each in issued]] / cost.cycles_per_us).T
        casts, seen = np.array([each.op == "cast" for each in issued], bool), starts < x.high
        plain = {Pipe.VECTOR: "compute", Pipe.SCALAR: "get_value, set_value"}.get(pipe, "copy")
        for kind, chosen in ((plain, seen & ~casts), ("cast", seen & casts)):
            picture.boxes(bars(x, starts[chosen], stops[chosen], y - 10, 20), WORK[kind])
        for place in np.flatnonzero((x(stops) - x(starts) > 16) & ~casts):
            if passes := issued[place].passes:
                picture.text((x(starts[place]) + x(stops[place])) / 2, y, str(passes[0]), "paper", 10, "middle")
    if cost.core_us <= x.high:
        picture.lines([[(x(cost.core_us), top), (x(cost.core_us), top + 4 * ROW)]], "ink", 1.5, (3, 3))
    top += 4 * ROW + 48
    picture.legend(top, WORK, LEFT)
    picture.text(RIGHT, top, "Scalar arithmetic counts as busy, but is not drawn.", "muted", 11, "end")

    lifeline = outcome.run.lifeline
    chains = sorted(lifeline.chains, key=lambda chain: -len(chain.round_trips))[:MAX_CHAINS]
    some = f" ({len(chains)} of {len(lifeline.chains)})" if len(chains) < len(lifeline.chains) else ""
    picture.heading(top + 30, f"Type lifeline from load to store{some}; a thicker band has more bytes")
    for row, chain in enumerate(chains):
        _draw_chain(picture, top + 66 + CHAIN * row, chain)
    picture.height = top + 42 + CHAIN * len(chains)

    if (verdict := outcome.verdict).level != "good":
        return verdict
    busiest = f"the {PIPES[cost.bottleneck].partition(':')[0]} pipe is busiest"
    limit = "GM's bandwidth is the limit" if cost.gm_bound else busiest
    cast_time = f"; casts take {cost.cast_share:.0%} of the vector time" if cost.cast_share else ""
    trips = f", with {count(len(lifeline.round_trips), 'round trip')}" if lifeline.round_trips else ""
    time = f"an estimated {cost.time_us:,.2f} µs, {cost.core_us:,.2f} µs of it on the slowest core"
    return Verdict("plain", f"The launch takes {time}, where {limit}{cast_time}{trips}.")


def _draw_chain(picture: Picture, y: float, chain: Chain) -> None:
    first, last = chain.links[0], chain.links[-1]
    picture.text(LEFT - 8, y, shorten(first.array or first.op, 14), anchor="end", mono=True, size=11)
    picture.text(END + 8, y, shorten(f"→ {last.array or last.op}", 11), mono=True, size=11)
    width = (END - LEFT) / max(len(chain.links) - 1, 1)
    for place, link in enumerate(chain.links[:-1]):
        left, thickness = LEFT + place * width, 10 + 4 * min(link.dtype.itemsize, 4)
        colour = "pale red" if link.round_trip else "pale blue"
        picture.box(left, y - thickness / 2, width - 2, thickness, colour)
        work = f": {', '.join(link.work)}" if link.work else ""
        picture.text(left + 5, y, shorten(f"{link.dtype}{work}", int(width / 6)), size=11)
        where = f"line {link.site.line}" + (", round trip" if link.round_trip else "")
        picture.text(
            left,
            y + 22,
            shorten(where, int(width / 5.4)),
            "red" if link.round_trip else "muted",
            10,
            bold=link.round_trip,
        )
    picture.lines([[(MARGIN, y + 31), (RIGHT, y + 31)]], "panel")
