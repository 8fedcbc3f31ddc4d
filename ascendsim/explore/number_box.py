"""The control for one number: it can be typed, slid, or changed bit by bit."""

import ast
import math
import operator
import re
import unicodedata
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..text import _
from .bits import bits_of, digits_of, fields, stored
from .controls import Control

MAX_BITS, MAX_TYPED, STOPS_PER_DOUBLING = 32, 200, 4
OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: math.pow,
    ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
SPELLINGS = str.maketrans({"^": "**", "×": "*", "\N{MINUS SIGN}": "-", "∞": "inf", "。": "."})


def read_number(typed: str) -> float | None:
    """A number, or arithmetic on numbers. A comma may only separate thousands, so that 1,5 is never taken for 15."""
    text = unicodedata.normalize("NFKC", re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", typed)).translate(SPELLINGS).strip().lower()
    text = re.sub(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d,])", lambda match: match[0].replace(",", ""), text)
    if len(text) > MAX_TYPED:
        return None
    try:
        return _evaluate(ast.parse(re.sub(r"(?<![\w.])0+(?=\d)", "", text), mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError):
        return None


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(number) | float(number)) | ast.Name(number):
            return float(number)
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            return float(OPERATORS[type(sign)](_evaluate(operand)))
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return float(OPERATORS[type(sign)](_evaluate(left), _evaluate(right)))
    raise ValueError


class _ValueBox(widgets.Box, widgets.ValueWidget):
    """Its value stays in Python, for inf and NaN cannot travel to the browser as numbers."""


class NumberControl(Control):
    """Its value is a float, or the typed text if that is no number."""

    def __init__(self, value: float, dtype: Control) -> None:
        self.name, self.choices, self._dtype, self._showing = "value", [], dtype, False
        self._flipped_to: Any = None  # a float would lose the bits of a NaN
        self._text = Control("value", widgets.Text(continuous_update=False), None, _("value")).widget
        doublings = (-26 * STOPS_PER_DOUBLING, 26 * STOPS_PER_DOUBLING)
        self._magnitude = Control("magnitude", doublings).widget
        self._magnitude.readout = False
        self._bits = [widgets.Button().add_class("ascendsim-bit") for _bit in range(MAX_BITS)]
        row = widgets.HBox([widgets.Label(str(_("flip a bit"))), *self._bits]).add_class("ascendsim-bits")
        self.widget = _ValueBox([self._text, self._magnitude, row]).add_class("ascendsim-number")
        self.widget.value = self.position(value)
        self._text.observe(self._typed, "value")
        self._magnitude.observe(self._slid, "value")
        for button in self._bits:
            button.on_click(self._flipped)
        for source in (self.widget, dtype.widget):
            source.observe(self._show, "value")
        self._show()

    def position(self, value: Any) -> float | str:
        self._flipped_to = None
        number = read_number(value) if isinstance(value, str) else float(value)
        return value if number is None else number

    def __str__(self) -> str:
        return f"{self._text.description} {self.value if isinstance(self.value, str) else digits_of(self.value)}"

    def kept(self, rounded: Any) -> Any:
        """The bits that were flipped, if they still stand, and else `rounded`."""
        return self._flipped_to if getattr(self._flipped_to, "dtype", None) is rounded.dtype else rounded

    def _stored(self) -> Any:
        return self.kept(stored(0.0 if isinstance(self.value, str) else self.value, self._dtype.value))

    def _typed(self, change: Any) -> None:
        if not self._showing:
            self.value = change.new

    def _slid(self, change: Any) -> None:
        if not self._showing:
            size, sign = 2 ** (change.new / STOPS_PER_DOUBLING), 1 if isinstance(self.value, str) else self.value
            self.value = math.copysign(float(f"{size:.4g}") if change.new % STOPS_PER_DOUBLING else size, sign)

    def _flipped(self, button: Any) -> None:
        dtype = self._dtype.value
        bit = 1 << (dtype.bitwidth - 1 - self._bits.index(button))
        self._flipped_to = np.array(int(bits_of(self._stored(), dtype), 2) ^ bit, dtype.bits_dtype).view(dtype.dtype)
        before, self.widget.value = self.value, float(self._flipped_to)
        if before == self.value:  # 0 and -0 are equal, so nothing has been drawn
            self.widget.notify_change({"name": "value", "type": "change", "old": before, "new": self.value})

    def _show(self, _change: Any = None) -> None:
        dtype, value, self._showing = self._dtype.value, self.value, True
        self._text.value = value if isinstance(value, str) else repr(value).removesuffix(".0")
        if not isinstance(value, str) and 0 < abs(value) < math.inf:
            self._magnitude.value = round(STOPS_PER_DOUBLING * math.log2(abs(value)))
        bits = bits_of(self._stored(), dtype)
        parts = [(name, place) for name, width, _colour in fields(dtype) for place in range(width)]
        for index, button in enumerate(self._bits):
            button.layout.display = None if index < len(bits) else "none"
            if index < len(bits):
                button.description, button.tooltip = bits[index], str(_("{field} bit", field=parts[index][0]))
                button.layout.margin = "1px" if parts[index][1] else "1px 1px 1px 9px"
        self._showing = False
