"""Each line's values against the limits of its type."""

from collections import defaultdict

import numpy as np

from ..device.marks import Taint, taints
from ..device.site import Site
from ..device.trace import Region
from ..numerics.dtypes import DataType
from .axes import Scale, figure, x_axis
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Paint, Picture, shorten
from .results import draw_errors

ROW, MAX_ROWS = 22, 18
MAGNITUDES = Scale(1e-10, 1e10, 466, 716, log=True)
ROOM, VALUES = Paint("pale blue"), Paint("blue")

Stage = tuple[Site, DataType | None]


def window(length: int, focus: int, most: int) -> slice:
    """At most `most` of `length` rows, around the row `focus`."""
    first = max(0, min(focus - most // 2, length - most))
    return slice(first, first + most)


def draw_stages(picture: Picture, outcome: Outcome) -> Verdict:
    stages: dict[Stage, list[Region]] = defaultdict(list)
    for instruction in outcome.trace.instructions:
        region = instruction.regions[0]
        stages[instruction.site, region.dtype].append(region)
    for stage, regions in stages.items():  # a get_value among a line's arguments is not its result
        stages[stage] = [region for region in regions if region.role == "dst"] or regions
    fault = outcome.fault
    if fault and all(site != fault.site for site, _ in stages):
        stages[fault.site, None] = []
    focus = next((row for row, (site, _) in enumerate(stages) if fault and site == fault.site), 0)
    shown = list(stages.items())[window(len(stages), focus, MAX_ROWS)]

    top, x = TOP + 20, MAGNITUDES
    bottom = top + ROW * len(shown)
    some = f" ({len(shown)} of {len(stages)} lines)" if len(shown) < len(stages) else ""
    picture.heading(TOP + 6, f"Lines that move or compute data{some}")
    picture.heading(TOP + 6, "Magnitudes produced", x.start)
    picture.text(RIGHT, TOP + 6, "Largest", anchor="end", bold=True)
    for row, ((site, dtype), regions) in enumerate(shown):
        y, is_bad = top + ROW * row + ROW / 2, bool(fault and site == fault.site)
        if is_bad or row % 2 == 0:
            picture.box(MARGIN, y - ROW / 2, RIGHT - MARGIN, ROW, "pale red" if is_bad else "panel")
        picture.text(MARGIN + 32, y, f"{'▶ ' * is_bad}{site.line}", "red" if is_bad else "muted", 11, "end")
        code = shorten(site.text.removeprefix("asc.").partition("  #")[0], 53) or site.function
        picture.text(MARGIN + 40, y, code, size=11, mono=True, bold=is_bad)
        if dtype:
            picture.text(x.start - 8, y, repr(dtype), "muted", 11, "end")
            _draw_range(picture, y, dtype, regions)
    x_axis(picture, x, bottom - 3, bottom)
    picture.legend(
        bottom + 32, {"the type's range (half: 6e-8 to 65,504)": ROOM, "smallest to largest, 0 aside": VALUES}
    )
    picture.legend(bottom + 32, {"inf or NaN": "cross", "▶ first bad line": Paint("pale red")}, x.start + 40)
    draw_errors(picture, bottom + 44, outcome)
    return outcome.verdict


def _draw_range(picture: Picture, y: float, dtype: DataType, regions: list[Region]) -> None:
    x = MAGNITUDES
    least, most = x(dtype.smallest_subnormal if dtype.is_float() else 1), x(float(dtype.max))
    picture.box(least, y - 8, most - least, 16, ROOM)
    picture.lines(([(end, y - 8), (end, y + 8)] for end in (least, most) if x.start < end < x.stop), "ink")
    kept = [
        region.values
        if region.marks is None
        else region.values[~np.isin(taints(region.marks), (Taint.JUNK, Taint.PADDING))]
        for region in regions
        if region.values is not None
    ]
    sizes = np.abs(np.concatenate(kept).astype(np.float64)) if kept else np.zeros(0)
    usable = sizes[(sizes > 0) & (sizes < np.inf)]
    if usable.size:
        width = max(x(usable.max()) - x(usable.min()), 4)
        picture.box(x(usable.max()) - width, y - 4, width, 8, VALUES)
    infinite, not_numbers = int(np.isinf(sizes).sum()), int(np.isnan(sizes).sum())
    if infinite or not_numbers:
        picture.crosses([(min(most + 10, x.stop + 6), y)])
        tally = f"{infinite:,} × inf" if infinite else f"{not_numbers:,} × NaN"
        picture.text(RIGHT - 4, y, tally, "red", 12, "end", bold=True)
    elif kept:
        picture.text(RIGHT - 4, y, figure(sizes.max(), 5) if sizes.size else "only junk", anchor="end")
