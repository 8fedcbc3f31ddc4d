"""What the simulator has to say about a launch."""

import re
from dataclasses import dataclass
from html import escape
from numbers import Integral
from typing import Any, NamedTuple

from .site import Site


class Kind(NamedTuple):
    severity: str  # a warning whose harm never leaves the core is reported as a note
    lesson: str


CODES = {
    "gm-out-of-bounds": Kind("error", "06_tails"),
    "ub-out-of-bounds": Kind("error", "08_tiling"),
    "ub-capacity": Kind("error", "08_tiling"),
    "misaligned": Kind("error", "06_tails"),
    "field-range": Kind("error", "07_masks"),
    "length-truncated": Kind("error", "06_tails"),
    "uninitialised": Kind("error", "06_tails"),
    "overlap": Kind("error", "09_rows"),
    "mask-state": Kind("error", "07_masks"),
    "unsupported-dtype": Kind("error", "04_casts"),
    "queue-misuse": Kind("error", "02_first_kernel"),
    "deadlock": Kind("error", "11_pipelines"),
    "pipe-race": Kind("error", "11_pipelines"),
    "core-race": Kind("error", "08_tiling"),
    "step-limit": Kind("error", "02_first_kernel"),
    "overflow": Kind("warning", "03_overflow"),
    "invalid": Kind("warning", "03_overflow"),
    "int-wrap": Kind("warning", "04_casts"),
    "implicit-cast": Kind("warning", "04_casts"),
    "reinterpret": Kind("warning", "04_casts"),
    "padding-used": Kind("warning", "06_tails"),
    "underflow": Kind("note", "01_ranges"),
    "absorbed": Kind("note", "05_accumulators"),
    "unwritten": Kind("note", "08_tiling"),
    "cast-round-trip": Kind("note", "04_casts"),
    "scalar-half": Kind("note", "04_casts"),
}
SEVERITIES = ("error", "warning", "note")
_COLOURS = {"error": "#d55e00", "warning": "#e69f00", "note": "#56b4e9"}


@dataclass
class Finding:
    """One fault at one line. Repeats of it are merged: `count` says how many, and the rest describes the first."""

    code: str
    severity: str
    detail: str  # what happened, and what to do
    site: Site
    core: int
    passes: tuple[int, ...]  # the pass of each enclosing loop, outermost first, counted from 1
    step: int  # index into the trace's instructions: the one at fault, or the next one issued
    lane: int | None = None
    count: int = 1
    lesson: str = ""  # by default that of its code

    def __post_init__(self) -> None:
        self.lesson = self.lesson or CODES[self.code].lesson

    @property
    def line(self) -> int:
        return self.site.line

    @property
    def where(self) -> str:
        """Such as "total, line 9, core 0, 222nd pass, lane 0"."""
        parts = [f"{self.site.function}, line {self.line}", f"core {self.core}"]
        if self.passes:
            parts.append(" within the ".join(f"{ordinal(number)} pass" for number in reversed(self.passes)))
        if self.lane is not None:
            parts.append(f"lane {self.lane}")
        return ", ".join(parts)

    @property
    def message(self) -> str:
        source = f": `{self.site.text}`" if self.site.text else ""
        return f"{self.where}{source}. {self.detail} See lesson {self.lesson}."

    @property
    def _times(self) -> str:
        return f" ({self.count} times)" if self.count > 1 else ""

    def __repr__(self) -> str:
        return f"{self.severity} [{self.code}]{self._times} in {self.message}"

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {_COLOURS[self.severity]}; margin: 8px 0; padding: 2px 10px; max-width: 60em"
        heading = f"<div><b>{self.severity}: {self.code}</b>{self._times} in {escape(self.where)}</div>"
        source = f"<div><code>{escape(self.site.text)}</code></div>" if self.site.text else ""
        detail = re.sub("`([^`]*)`", r"<code>\1</code>", escape(self.detail))
        return f'<div style="{style}">{heading}{source}<div>{detail} <i>See lesson {self.lesson}.</i></div></div>'


class KernelError(Exception):
    """A launch stopped at an error. `finding` says which, and `run` holds all that happened up to it."""

    run: Any = None

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return f"[{self.finding.code}] in {self.finding.message}"


class NotSimulatedError(NotImplementedError, AttributeError):
    """pyasc has this, and ascendsim leaves it out. It is an AttributeError too, so that `hasattr` works."""


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def show(value: Any) -> str:
    """A lane's value for a message: whole numbers in full, others to six digits."""
    if isinstance(value, Integral):
        return str(value)
    number = float(value)
    return str(int(number)) if number.is_integer() and 0 < abs(number) < 1e15 else f"{number:.6g}"
