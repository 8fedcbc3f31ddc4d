"""One number: its bits, its neighbours in the type, and the control that sets it."""

import math
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..numerics.dtypes import DataType
from ..numerics.rounding import convert, wrap
from .axes import Scale, figure
from .controls import Control
from .picture import MARGIN, RIGHT, Picture

BIT_WIDTH = 24
MAX_BITS = 32
STOPS_PER_DOUBLING = 4


def stored(value: float, dtype: DataType) -> Any:
    """What `value` becomes as the result of arithmetic: floats round, and integers wrap."""
    if dtype.is_int() and math.isfinite(value):
        return dtype.dtype.type(wrap(int(value), dtype))
    return convert(value, dtype)[()]


def digits_of(value: Any) -> str:
    """Enough digits to tell float32 neighbours apart."""
    return figure(value, 9)


def bits_of(value: Any, dtype: DataType) -> str:
    return f"{int(np.array(value, dtype.dtype).view(dtype.bits_dtype)):0{dtype.bitwidth}b}"


def fields(dtype: DataType) -> list[tuple[str, int, str]]:
    """The name, width and colour of each part of the type."""
    if dtype.is_int():
        return [("sign", 1, "red"), ("value", dtype.bitwidth - 1, "blue")]
    exponent = dtype.bitwidth - dtype.precision
    return [("sign", 1, "red"), ("exponent", exponent, "green"), ("fraction", dtype.precision - 1, "blue")]


def draw_bits(picture: Picture, top: float, value: Any, dtype: DataType) -> None:
    bits, x = bits_of(value, dtype), float(MARGIN)
    for name, width, colour in fields(dtype):
        picture.boxes([(x + n * BIT_WIDTH, top, BIT_WIDTH - 2, 26) for n in range(width)], f"pale {colour}")
        for n, bit in enumerate(bits[:width]):
            picture.text(x + n * BIT_WIDTH + 11, top + 13, bit, "ink", 14, "middle", bold=bit == "1")
        picture.box(x, top + 28, width * BIT_WIDTH - 2, 2, colour)
        picture.text(x, top + 40, name if width == 1 else f"{name}, {width} bits", colour, 11)
        bits, x = bits[width:], x + width * BIT_WIDTH + 10


def reading(value: Any, dtype: DataType) -> str:
    """How the bits make the number."""
    number = float(value)
    if dtype.is_int():
        return f"{figure(number)}, in two's complement"
    if not math.isfinite(number):
        return f"{figure(number)}, since the exponent is all ones"
    exponent = max(math.frexp(number)[1] - 1, dtype.min_exponent) if number else dtype.min_exponent
    subnormal = ", a subnormal" if 0 < abs(number) < dtype.smallest_normal else ""
    return f"{digits_of(number / 2.0**exponent)} × 2^{exponent} = {digits_of(number)}{subnormal}"


def neighbours(value: float, dtype: DataType) -> list[float]:
    """The finite values of the type that lie nearest to `value`, in order."""
    middle = convert(np.clip(np.nan_to_num(value), dtype.min, dtype.max), dtype)
    if dtype.is_int():
        return [float(n) for n in range(int(middle) - 2, int(middle) + 3) if dtype.min <= n <= dtype.max]
    found = [middle]
    for _ in range(2):
        found = [
            np.nextafter(found[0], convert(-np.inf, dtype)),
            *found,
            np.nextafter(found[-1], convert(np.inf, dtype)),
        ]
    return [float(number) for number in found if np.isfinite(number)]


def draw_number_line(picture: Picture, y: float, asked: float, kept: float, dtype: DataType) -> None:
    """The values that exist around `asked`, and an arrow to the one that is kept."""
    ticks = neighbours(kept if math.isfinite(kept) else asked, dtype)
    gap = max(np.diff(ticks))
    middle = min(ticks, key=lambda tick: abs(tick - np.clip(kept, dtype.min, dtype.max)))
    x = Scale(middle - 2.4 * gap, middle + 2.4 * gap, MARGIN + 40, RIGHT - 40)
    for limit, side, edge in ((dtype.max, 1, RIGHT), (dtype.min, -1, MARGIN)):
        if limit in ticks:
            start = x(limit + side * gap / 2)
            picture.box(min(start, edge), y - 12, abs(edge - start), 24, "pale red")
            beyond = f"rounds to {figure(side * math.inf)}" if dtype.is_float() else "out of range"
            picture.text((start + edge) / 2, y + 24, beyond, "red", 12, "middle")
    picture.lines([[(MARGIN, y), (RIGHT, y)], *([(x(tick), y - 8), (x(tick), y + 8)] for tick in ticks)], "muted", 1.2)
    for tick in ticks:
        picture.text(
            x(tick), y + 24, digits_of(tick), "ink" if tick == kept else "muted", 12, "middle", bold=tick == kept
        )
    if math.isnan(asked):
        return
    anchor = "start" if x(asked) < 120 else "end" if x(asked) > RIGHT - 120 else "middle"
    far = "" if x.low <= asked <= x.high else " (far off)"
    picture.text(x(asked), y - 40, f"exact: {digits_of(asked)}{far}", "ink", 12, anchor)
    picture.lines([[(x(asked), y - 28), (x(asked), y)]], "ink", 1.2, (2, 2))
    picture.lines([[(x(asked), y - 28), (x(kept), y)]], "blue", 2)
    picture.dots([(x(asked), y - 28)], "ink", 6)
    (picture.dots if math.isfinite(kept) else picture.crosses)([(x(kept), y)], "blue" if math.isfinite(kept) else "red")


class _ValueBox(widgets.Box, widgets.ValueWidget):
    """Its value stays in Python, for inf and NaN cannot travel to the browser as numbers."""


class NumberControl(Control):
    """A number that can be typed, slid, or changed bit by bit."""

    def __init__(self, value: float, dtype: Control) -> None:
        self.name, self.choices, self._dtype, self._showing = "value", [], dtype, False
        self._text = Control("value", widgets.Text(continuous_update=False)).widget
        self._magnitude = Control("magnitude", (-26 * STOPS_PER_DOUBLING, 26 * STOPS_PER_DOUBLING)).widget
        self._magnitude.readout = False
        self._bits = [
            widgets.Button(layout={"width": "20px", "padding": "0", "margin": "1px"}) for _ in range(MAX_BITS)
        ]
        label = widgets.Label("flip a bit", layout={"width": "106px", "justify_content": "flex-end", "display": "flex"})
        parts = [self._text, self._magnitude, widgets.HBox([label, *self._bits])]
        self.widget = _ValueBox(parts, layout={"flex_flow": "row wrap", "width": "100%"})
        self.widget.description, self.widget.value = "value", self.position(value)
        self._text.observe(self._typed, "value")
        self._magnitude.observe(self._slid, "value")
        for button in self._bits:
            button.on_click(self._flipped)
        for source in (self.widget, dtype.widget):
            source.observe(self._show, "value")
        self._show()

    def position(self, value: Any) -> float:
        return float(value)

    def __str__(self) -> str:
        return f"value {digits_of(self.value)}"

    def _typed(self, change: Any) -> None:
        if not self._showing:
            try:
                self.value = change.new.replace(",", "")
            except ValueError:
                self._show()

    def _slid(self, change: Any) -> None:
        if not self._showing:
            size = 2 ** (change.new / STOPS_PER_DOUBLING)
            self.value = math.copysign(float(f"{size:.4g}") if change.new % STOPS_PER_DOUBLING else size, self.value)

    def _flipped(self, button: Any) -> None:
        dtype = self._dtype.value
        bits = int(bits_of(stored(self.value, dtype), dtype), 2) ^ 1 << dtype.bitwidth - 1 - self._bits.index(button)
        self.value = np.array(bits, dtype.bits_dtype).view(dtype.dtype)[()]

    def _show(self, _change: Any = None) -> None:
        dtype, self._showing = self._dtype.value, True
        self._text.value = repr(self.value).removesuffix(".0")
        if 0 < abs(self.value) < math.inf:
            self._magnitude.value = round(STOPS_PER_DOUBLING * math.log2(abs(self.value)))
        bits = bits_of(stored(self.value, dtype), dtype)
        names = [name for name, width, _ in fields(dtype) for _ in range(width)]
        for index, button in enumerate(self._bits):
            button.layout.display = None if index < len(bits) else "none"
            if index < len(bits):
                button.description, button.tooltip = bits[index], f"{names[index]} bit"
                button.layout.margin = "1px 1px 1px 9px" if index and names[index] != names[index - 1] else "1px"
        self._showing = False
