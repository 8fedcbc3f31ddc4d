"""Scales, ticks and curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numerics.rounding import Array
from .picture import Lines, Picture

MAX_POINTS = 300
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure(value: Any, digits: int = 6) -> str:
    """A number for a reader: whole numbers in full, with commas."""
    number = float(value)
    if number.is_integer() and 0 < abs(number) < 1e12:
        return f"{int(number):,}"
    words = f"{number:,.0f}" if 10**digits <= abs(number) < 1e9 else f"{number:,.{digits}g}"
    return words.replace("e+", "e").replace("e-0", "e-").replace("e0", "e").replace("nan", "NaN")


def percent(share: float) -> str:
    return (
        np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%" if share < 100 else "over 10,000%"
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def stretches(flags: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(frozen=True)
class Scale:
    """Maps low..high to the pixels start..stop. What lies outside sticks to the ends."""

    low: float
    high: float
    start: float
    stop: float
    log: bool = False

    @classmethod
    def around(cls, values: Array, start: float, stop: float, log: bool = False) -> "Scale":
        """A scale with round ends, which therefore move seldom, that holds all the finite values."""
        shown = values[np.isfinite(values) & (values > 0 if log else True)]
        low, high = (float(shown.min()), float(shown.max())) if shown.size else (1.0, 1.0)
        if log:
            first = math.floor(math.log10(low))
            return cls(10.0**first, 10.0 ** max(math.ceil(math.log10(high)), first + 1), start, stop, log)
        if high - low <= 1e-12 * abs(high):
            low, high = min(low, 0), max(high, 0) if low else 1
        step = round_step((high - low) / 4)
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, start, stop)

    def __call__(self, values: Any) -> Any:
        inside = np.clip(values, self.low, self.high)
        if self.log:
            share = (np.log(inside) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        else:
            share = (inside - self.low) / (self.high - self.low)
        return self.start + share * (self.stop - self.start)

    def ticks(self, pixels_apart: float) -> list[tuple[float, str]]:
        """The pixel and the label of each tick."""
        most = max(abs(self.stop - self.start) / pixels_apart, 2)
        low, high = (math.log10(self.low), math.log10(self.high)) if self.log else (self.low, self.high)
        step = round_step((high - low) / most)
        step = math.ceil(step) if self.log else step
        marks = [n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        if self.log:
            return [(self(10.0**n), "10" + str(n).translate(_SUPERSCRIPTS) if n else "1") for n in marks]
        return [(self(mark), figure(mark) if abs(mark) < 1e8 else figure(mark, 3)) for mark in marks]


def round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least * (1 - 1e-9))


def x_axis(picture: Picture, x: Scale, top: float, bottom: float, label: str = "") -> None:
    ticks = x.ticks(56 if x.log else 64)
    picture.lines(([(pixel, top), (pixel, bottom)] for pixel, _ in ticks), "rule", 0.6)
    for pixel, words in ticks:
        picture.text(pixel, bottom + 11, words, "muted", 11, "middle")
    if label:
        picture.text((x.start + x.stop) / 2, bottom + 27, label, "muted", 11, "middle")


def y_axis(picture: Picture, x: Scale, y: Scale, heading: str) -> None:
    ticks = y.ticks(20 if y.log else 26)
    picture.lines(([(x.start, pixel), (x.stop, pixel)] for pixel, _ in ticks), "rule", 0.6)
    for pixel, words in ticks:
        picture.text(x.start - 7, pixel, words, "muted", 11, "end")
    picture.heading(y.stop - 16, heading)


def pen(colour: str, width: float = 2, dash: tuple[float, ...] = ()) -> Lines:
    return Lines([], colour, width, dash)


def curve(picture: Picture, x: Scale, y: Scale, xs: Array, ys: Array, style: Lines) -> None:
    """A line through the finite points, and crosses along the edge for the others."""
    finite = np.isfinite(ys)
    kept = _extremes(np.where(finite, ys, np.inf))
    points = list(zip(x(xs[kept]).tolist(), y(ys[kept]).tolist(), strict=True))
    paths = [points[start:stop] for start, stop in stretches(finite[kept])]
    picture.lines(paths, style.colour, style.width, style.dash)
    alone = [point for path in paths if len(path) == 1 or len(ys) <= 24 for point in path]
    picture.dots(alone, style.colour, style.width + 4)
    pixels = x(xs[~finite])
    _, spaced = np.unique((pixels - pixels[:1]) // 14, return_index=True)
    edges = np.where(ys[~finite][spaced] < 0, y.start, y.stop)
    picture.crosses(zip(pixels[spaced], edges, strict=True))


def _extremes(values: Array) -> Sequence[int] | Array:
    """Few enough indices to draw, with every spike among them."""
    if len(values) <= MAX_POINTS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MAX_POINTS)
    rows = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(len(rows)) * width
    return np.unique(np.concatenate([[0, len(values) - 1], starts + rows.argmin(1), starts + rows.argmax(1)]))
