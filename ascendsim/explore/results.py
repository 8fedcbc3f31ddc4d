"""An output beside its reference: as curves, or as maps if it has rows and columns."""

import numpy as np

from ..numerics.rounding import Array
from .axes import MAX_POINTS, Scale, curve, figure, pen, percent, stretches, x_axis, y_axis
from .frame import TOP, Verdict
from .launches import Outcome
from .picture import MARGIN, RIGHT, Paint, Picture

LEFT = 84
EXACT, KERNEL, ERROR, LIMIT = pen("muted", 1.5, (5, 4)), pen("blue", 2.5), pen("purple", 1.5), pen("red", 1, (2, 3))
MAP_WIDTH, MAP_HEIGHT, MAP_CELLS = 252, 216, 64
RAMP = np.array([(0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56)])  # dark blue to yellow


def error_scale(top: float) -> Scale:
    return Scale(1e-8, 1, top + 80, top, log=True)


def draw_errors(picture: Picture, top: float, outcome: Outcome) -> None:
    """The error of each element, on an axis that never moves."""
    picture.height = top
    if not outcome.accuracy or not outcome.errors.size:
        return
    errors = outcome.errors.ravel()
    x, y = Scale(-0.5, len(errors) - 0.5, LEFT, RIGHT - 8), error_scale(top + 30)
    small = f", or of {figure(outcome.floor, 2)} if that is more"
    small *= bool((np.abs(outcome.accuracy.reference) < outcome.floor).any())
    y_axis(picture, x, y, f"Error of {outcome.name} as a share of the reference{small}")
    if len(errors) > 8:
        x_axis(picture, x, y.stop, y.start)
    picture.lines([[(x.start, y(outcome.tolerance)), (x.stop, y(outcome.tolerance))]], *LIMIT[1:])
    worst = _pooled(errors, MAX_POINTS)
    curve(picture, x, y, np.linspace(0, len(errors) - 1, len(worst)), worst, ERROR)
    label = "each element" if len(worst) == len(errors) else "worst nearby"
    picture.legend(top + 14, {label: ERROR, percent(outcome.tolerance): LIMIT, "inf or NaN": "cross"}, 560)
    picture.height = y.start + 18


def draw_output(picture: Picture, outcome: Outcome) -> Verdict:
    if outcome.name not in outcome.run.outputs:
        return outcome.verdict
    known = outcome.accuracy
    got = known.output if known else np.atleast_1d(outcome.run.outputs[outcome.name]).astype(np.float64)
    (_draw_maps if np.squeeze(got).ndim > 1 else _draw_curves)(picture, outcome, got)
    return outcome.verdict


def _draw_curves(picture: Picture, outcome: Outcome, got: Array) -> None:
    got, top, bottom = got.ravel(), TOP + 28, TOP + 208
    wanted = outcome.accuracy.reference.ravel() if outcome.accuracy else got
    spanned = wanted if np.ptp(wanted) else np.r_[wanted, got]  # wild outputs must not flatten the reference
    x, y = Scale(-0.5, len(got) - 0.5, LEFT, RIGHT - 8), Scale.around(spanned, bottom, top)
    y_axis(picture, x, y, f"{outcome.name}, element by element")
    if len(got) > 8:
        x_axis(picture, x, top, bottom)
    curve(picture, x, y, np.arange(len(got)), got, KERNEL)
    picture.legend(top - 16, {"kernel; beyond the axis, on its edge": KERNEL, "inf or NaN": "cross"}, 400)
    if outcome.accuracy:
        curve(picture, x, y, np.arange(len(got)), wanted, pen("amber", 1.5, (5, 4)))
        picture.legend(top - 16, {"reference": pen("amber", 1.5, (5, 4))}, 730)
    draw_errors(picture, bottom + 24, outcome)


def _draw_maps(picture: Picture, outcome: Outcome, got: Array) -> None:
    got = got.reshape(-1, got.shape[-1])
    wanted = outcome.accuracy.reference.reshape(got.shape) if outcome.accuracy else got
    down, across = (-(-length // MAP_CELLS) for length in got.shape)
    shade, top = Scale.around(wanted[::down, ::across], 0, 1), TOP + 22
    maps = {f"{outcome.name} from the kernel": got, **({"The reference": wanted} if outcome.accuracy else {})}
    for column, (title, values) in enumerate(maps.items()):
        left = MARGIN + column * (MAP_WIDTH + 26)
        picture.heading(top - 14, title, left)
        picture.pixels((left, top, MAP_WIDTH, MAP_HEIGHT), _coloured(shade(values[::down, ::across])))
        _mark_cells(picture, left, top, _pooled(~np.isfinite(values)), Paint("red", "x"))
    bottom = top + MAP_HEIGHT
    sampled = "; the colours show a sample, and the hatching every fault" * (down * across > 1)
    shape = f"{got.shape[0]:,} rows down, {got.shape[1]:,} columns across{sampled}"
    picture.text(MARGIN, bottom + 14, shape, "muted", 11)
    picture.text(MARGIN + 56, bottom + 36, figure(shade.low, 3), "muted", 11, "end")
    picture.pixels((MARGIN + 62, bottom + 30, 130, 12), _coloured(np.linspace(0, 1, 24)[None]))
    picture.text(MARGIN + 198, bottom + 36, figure(shade.high, 3), "muted", 11)
    picture.legend(bottom + 36, {"inf or NaN": Paint("red", "x")}, MARGIN + MAP_WIDTH + 26)
    if outcome.accuracy:
        left, wrong = RIGHT - MAP_WIDTH, Paint("red", "/")
        picture.heading(top - 14, "Where they differ", left)
        picture.box(left, top, MAP_WIDTH, MAP_HEIGHT, "pale green")
        _mark_cells(picture, left, top, _pooled(outcome.errors.reshape(got.shape)) > outcome.tolerance, wrong)
        picture.legend(
            bottom + 36, {"right": Paint("pale green"), f"off by over {percent(outcome.tolerance)}": wrong}, left
        )
    picture.height = bottom + 44


def _pooled(values: Array, cells: int = MAP_CELLS) -> Array:
    """At most `cells` each way. A cell shows the largest of its elements, so no fault is lost."""
    for axis, length in enumerate(values.shape):
        values = np.maximum.reduceat(values, np.unique(np.arange(cells) * length // cells), axis)
    return values


def _coloured(shares: Array) -> Array:
    stops = np.linspace(0, 1, len(RAMP))
    rgb = np.stack([np.interp(np.round(shares * 23) / 23, stops, channel) for channel in RAMP.T], axis=-1)
    return np.where(np.isnan(rgb), 0, rgb).astype(np.uint8)


def _mark_cells(picture: Picture, left: float, top: float, flags: Array, paint: Paint) -> None:
    flags = _pooled(flags, 32) if np.diff(flags).sum() > 500 else flags
    width, height = MAP_WIDTH / flags.shape[1], MAP_HEIGHT / flags.shape[0]
    runs = ((row, start, stop) for row, line in enumerate(flags) for start, stop in stretches(line))
    picture.boxes(((left + a * width, top + row * height, (b - a) * width, height) for row, a, b in runs), paint)
