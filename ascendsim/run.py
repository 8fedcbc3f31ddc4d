"""What a launch returns."""

from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from .analysis.provenance import Provenance, provenance
from .device.findings import SEVERITIES, Finding, show
from .device.trace import Trace
from .numerics.rounding import Array

if TYPE_CHECKING:
    from .analysis.cost import Cost
    from .analysis.lifeline import Lifeline

_SHOWN_FINDINGS = 8
_SHOWN_VALUES = 6


class Run:
    """The outputs, findings and trace of one launch. It displays as a short report.

    `outputs` holds the arrays that the kernel wrote, by parameter name. They are the caller's own arrays, not copies.
    """

    def __init__(self, trace: Trace, outputs: dict[str, Array]) -> None:
        self.trace, self.outputs = trace, outputs
        self._previews = [_preview(name, array) for name, array in outputs.items()]  # a later launch may reuse them

    @property
    def findings(self) -> list[Finding]:
        """Errors, then warnings, then notes; each kind in the order that they arose."""
        return self.trace.findings

    @property
    def errors(self) -> list[Finding]:
        return self._with_severity("error")

    @property
    def warnings(self) -> list[Finding]:
        return self._with_severity("warning")

    @property
    def notes(self) -> list[Finding]:
        return self._with_severity("note")

    def _with_severity(self, severity: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.findings}

    @property
    def ok(self) -> bool:
        """Whether it ran to the end with no error and no warning."""
        return self.trace.finished and not self.errors and not self.warnings

    @cached_property
    def cost(self) -> "Cost":
        """An estimate of the time on a device, and of where it goes."""
        from .analysis.cost import estimate

        return estimate(self.trace)

    @property
    def time_us(self) -> float:
        """Estimated device time in microseconds, launch overhead included."""
        return self.cost.time_us

    @cached_property
    def lifeline(self) -> "Lifeline":
        """The types that values pass through from load to store."""
        from .analysis.lifeline import lifeline

        return lifeline(self.trace)

    def explain(self, output: str | Array, index: int | tuple[int, ...] = 0) -> Provenance:
        """The instructions behind one element of an output, back to the first inf, NaN or junk.

        Give the output by its parameter's name, or as the array itself.
        """
        name = (
            output
            if isinstance(output, str)
            else next((key for key, each in self.outputs.items() if each is output), None)
        )
        if name not in self.trace.arrays:
            raise ValueError(f"That is no output of this launch. Its arrays are named {', '.join(self.trace.arrays)}.")
        array = self.trace.arrays[name]
        flat = int(np.ravel_multi_index(index, array.shape)) if isinstance(index, tuple) else index
        size = array.size
        if not -size <= flat < size:
            raise IndexError(f"`{name}` has {size} elements, so there is no element {index}.")
        return provenance(self.trace, array, int(flat) % size)

    def _headline(self) -> str:
        counts = [_counted(len(found), severity) for severity in SEVERITIES if (found := self._with_severity(severity))]
        stopped = "" if self.trace.finished else "stopped early, "
        return (
            f"{self.trace.kernel.__name__} on {_counted(self.trace.cores, 'core')}: "
            f"{stopped}{', '.join(counts) or 'no findings'}"
        )

    def _more(self) -> list[str]:
        hidden = len(self.findings) - _SHOWN_FINDINGS
        return [f"and {hidden} more in .findings"] if hidden > 0 else []

    def __repr__(self) -> str:
        findings = [str(finding) for finding in self.findings[:_SHOWN_FINDINGS]]
        return "\n  ".join([self._headline(), *self._previews, *findings, *self._more()])

    def _repr_html_(self) -> str:
        outputs = "".join(f"<div><code>{escape(preview)}</code></div>" for preview in self._previews)
        findings = "".join(finding._repr_html_() for finding in self.findings[:_SHOWN_FINDINGS])
        return f"<div><div><b>{escape(self._headline())}</b></div>{outputs}{findings}{''.join(self._more())}</div>"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _preview(name: str, array: Array) -> str:
    shown: list[Any] = [show(value) for value in array.flat[:_SHOWN_VALUES]]
    if array.size > _SHOWN_VALUES:
        shown += ["..."] * (array.size > _SHOWN_VALUES + 1) + [show(array.flat[-1])]
    dtype = "half" if array.dtype == np.float16 else array.dtype.name
    return f"{name} = [{', '.join(shown)}]  ({' x '.join(map(str, array.shape)) or 1} {dtype})"
