"""From a short description, such as `(16, 4096, 16)` or a list of types, to a labelled widget."""

import math
from collections.abc import Iterable
from enum import Enum
from numbers import Integral, Real
from typing import Any

import ipywidgets as widgets

from ..numerics.dtypes import bfloat16, float32, half
from .axes import figure

FLOATS = [half, bfloat16, float32]  # the stops of a dtype control
BUTTON_LETTERS = 44  # choices with longer labels than this in all go in a menu


def log(low: float, high: float) -> list[float]:
    """Stops for a slider on a log scale: 1, 1.5, 2, 3, 5, 7, 10, 15 and so on. Integers, if both ends are."""
    if not 0 < low < high < math.inf:
        raise ValueError(f"A log scale needs 0 < low < high, not {low!r} and {high!r}.")
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    stops = [float(f"{digits}e{decade}") for decade in decades for digits in (1, 1.5, 2, 3, 5, 7)]
    kind = int if isinstance(low, Integral) and isinstance(high, Integral) else float
    return sorted({kind(stop) for stop in (low, *stops, high) if low <= stop <= high})


def doubling(low: int, high: int) -> list[int]:
    """Stops for a slider: low, twice that, and so on up to high."""
    if not 0 < low <= high < math.inf:
        raise ValueError(f"Doubling needs 0 < low <= high, not {low!r} and {high!r}.")
    return [low * 2**power for power in range(int(high // low).bit_length())]


def label_of(value: Any) -> str:
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Real):
        return figure(value)
    if isinstance(value, tuple):
        return " × ".join(map(label_of, value))
    return getattr(value, "__name__", None) or str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | Enum)


class Control:
    """One named widget. Choices are held by position, so they may be any objects, arrays and kernels included."""

    def __init__(self, name: str, spec: Any, start: Any = None) -> None:
        self.name = name
        self.choices: list[Any] = []
        self.labels: list[str] = []
        self.widget = self._build(spec)
        self.widget.description = name.replace("_", " ")
        self.widget.style.description_width = "108px"
        self.widget.layout = widgets.Layout(width="404px", margin="2px 8px 2px 0")
        if start is not None:
            self.value = start

    def _build(self, spec: Any) -> Any:
        if isinstance(spec, widgets.ValueWidget):
            return spec
        if isinstance(spec, bool):
            return widgets.Checkbox(spec)
        if isinstance(spec, range) and spec:
            spec = (spec[0], spec[-1], spec.step)
        if isinstance(spec, tuple) and len(spec) in (2, 3) and all(map(_is_number, spec)):
            return self._slider(*spec)
        if isinstance(spec, Iterable) and not isinstance(spec, str) and (listed := list(spec)):
            self.choices = list(spec.values()) if isinstance(spec, dict) else listed
            self.labels = list(map(label_of, listed))
            options = [(label, index) for index, label in enumerate(self.labels)]
            if all(map(_is_number, listed)) and len(listed) > 2:
                return widgets.SelectionSlider(options=options)
            if len(listed) > 4 or len("".join(self.labels)) > BUTTON_LETTERS - 5 * len(listed):
                return widgets.Dropdown(options=options)
            return widgets.ToggleButtons(options=options, style={"button_width": "auto"}).add_class(
                "widget-inline-hbox"
            )
        raise TypeError(
            f"The control {self.name}={spec!r} must be (low, high), (low, high, step), a list or dict of choices, "
            "True or False."
        )

    def _slider(self, low: float, high: float, step: float | None = None) -> Any:
        if not (low <= high and (step is None or step > 0)):
            raise ValueError(f"The slider {self.name} needs low <= high and a positive step.")
        if all(isinstance(number, Integral) for number in (low, high, step or 1)):
            return widgets.IntSlider(low, low, high, step or 1)
        step = step or (high - low) / 100
        decimals = len(f"{step:.10f}".rstrip("0").partition(".")[2])
        return widgets.FloatSlider(low, min=low, max=high, step=step, readout_format=f".{decimals}f")

    @property
    def value(self) -> Any:
        return self.choices[self.widget.value] if self.choices else self.widget.value

    @value.setter
    def value(self, value: Any) -> None:
        self.widget.value = self.position(value)

    def position(self, value: Any) -> Any:
        """What the widget holds when it stands at `value`. A choice may be given by its label."""
        if self.choices:
            for index, choice in enumerate(self.choices):
                plain = isinstance(choice, Real | str | tuple) and isinstance(value, Real | str | tuple)
                if choice is value or (plain and choice == value):
                    return index
            if label_of(value) not in self.labels:
                raise ValueError(f"{self.name} has no stop {label_of(value)}. Its stops are {'; '.join(self.labels)}.")
            return self.labels.index(label_of(value))
        if hasattr(self.widget, "max") and not (_is_number(value) and self.widget.min <= value <= self.widget.max):
            raise ValueError(f"{self.name} runs from {self.widget.min} to {self.widget.max}, so it cannot be {value}.")
        return value

    def __str__(self) -> str:
        return f"{self.widget.description} {self.labels[self.widget.value] if self.choices else label_of(self.value)}"
