"""Measured curves, such as a loss against the step or an error against the length."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..device.settings import simulate
from ..numerics.rounding import Array
from ..text import _, listed
from .axes import NOT_FINITE, Scale, curve, format_number, plot
from .controls import controls_for, translated
from .frame import Explorer, Ruling
from .launches import settings_for_sliders
from .picture import Pen, Picture

PENS = (
    Pen("blue", 2),
    Pen("red", 2, (7, 3)),
    Pen("green", 2, (2, 3)),
    Pen("purple", 2, (9, 3, 2, 3)),
    Pen("amber", 3.5),
    Pen("ink"),
)


def curves(
    measure: Callable[..., Any],
    /,
    *,
    x_label: str = "",
    y_label: str = "",
    log_x: bool = False,
    log_y: bool = False,
    y_range: tuple[float, float] | None = None,
    **controls: Any,
) -> Explorer:
    """Plot what `measure` returns: a dict from label to `ys` or `(xs, ys)`, optionally followed by a verdict."""
    if y_range and not (y_range[0] < y_range[1] and (y_range[0] > 0 or not log_y)):
        raise ValueError(_("`y_range` must be (low, high), and above 0 on a log scale, not {given}.", given=y_range))
    settings = settings_for_sliders()

    def draw(picture: Picture, values: dict[str, Any]) -> Ruling:
        with simulate(**vars(settings)):
            measured = measure(**values)
        named, sentence = measured if isinstance(measured, tuple) and len(measured) == 2 else (measured, "")
        if not isinstance(named, Mapping) or not 0 < len(named) <= len(PENS):
            raise ValueError(_("The function must return a dict of 1 to 6 curves, each ys or (xs, ys)."))
        labels, series = [_text(label) for label in named], [_points(data, log_x) for data in named.values()]
        all_xs, all_ys = (np.concatenate(axis) for axis in zip(*series, strict=True))
        finite = all_ys[np.isfinite(all_ys)]
        picture.heading(_text(y_label))
        picture.legend(*zip(labels, PENS, strict=False), *([NOT_FINITE] if finite.size < all_ys.size else []))
        x, y = _x_scale(all_xs, log_x), Scale.around(all_ys, log_y)
        y = plot(picture, x, Scale(*picture.held("y", *(y_range or (y.low, y.high))), log=log_y), 240, _text(x_label))
        for (xs, ys), pen in zip(series, PENS, strict=False):
            curve(picture, x, y, xs, ys, pen)
        if ((finite < y.low) | (finite > y.high)).any():
            picture.note(_("Values beyond the axis are drawn on its edge."))
        ends = listed(f"{label}: {format_number(ys[-1], 3)}" for label, (_xs, ys) in zip(labels, series, strict=True))
        level = "doubt" if finite.size < all_ys.size else "plain"
        return Ruling(level, _text(sentence) or _("The curves end at {ends}.", ends=ends))

    return Explorer(draw, controls_for(measure, controls), [measure])


def _text(given: Any) -> str:
    return translated(given) if given and type(given) is str else str(given)


def _x_scale(xs: Array, log: bool) -> Scale:
    scale = Scale.around(xs, log)
    low, high = (xs.min(), xs.max()) if -np.inf < xs.min() < xs.max() < np.inf and not log else (scale.low, scale.high)
    return Scale(low, high, log=log, whole=bool((xs % 1 == 0).all()))


def _points(data: Any, from_one: bool) -> tuple[Array, Array]:
    paired = isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 1
    ys = np.asarray(data[1] if paired else data, np.float64)
    xs = np.asarray(data[0], np.float64) if paired else np.arange(ys.size, dtype=np.float64) + from_one
    if ys.ndim != 1 or not ys.size or xs.shape != ys.shape:
        raise ValueError(
            _("A curve needs one y for each x, but has the shapes {xs} and {ys}.", xs=xs.shape, ys=ys.shape)
        )
    return xs, ys
