"""Collects a launch's findings: merges repeats, and decides whether a marked value did harm."""

from ..numerics.rounding import Array
from .findings import CODES, SEVERITIES, Finding, KernelError
from .global_memory import GlobalMemory
from .marks import Origin, Origins, Taint, taints

_NOTED_IF_HARMLESS = (Taint.IMPLICIT_CAST, Taint.OVERFLOW, Taint.INVALID, Taint.INT_WRAP)


class Report:
    def __init__(self, raises: bool) -> None:
        self.origins = Origins()
        self._raises = raises
        self._merged: dict[tuple[str, str, int, int], Finding] = {}

    def add(self, finding: Finding) -> None:
        first = self._merged.setdefault(_key(finding, finding.severity), finding)
        if first is not finding:
            first.count += 1
        if self._raises and finding.severity == "error":
            raise KernelError(first)

    def got_out(self, marks: Array, how: str) -> None:
        """These lanes have left the vector unit, for GM or for get_value."""
        for origin, position in self.origins.behind(marks[taints(marks) > Taint.PADDING]):
            if origin.taint is not Taint.PADDING and not origin.got_out:
                origin.got_out = True
                self._add_origin(origin, position, CODES[origin.taint.code].severity, f"The result {how}.")

    def _add_origin(self, origin: Origin, position: int, severity: str, outcome: str) -> None:
        code, detail = origin.taint.code, f"{origin.explain(position)} {outcome}"
        if origin.taint is Taint.PADDING_USED and origin.causes is not None:
            origin, position = next(self.origins.behind(origin.causes[[position]]))  # name the copy that padded
            detail = f"{origin.explain(position)} {detail}"
        at, lane = origin.instruction, int(origin.lanes[position])
        self.add(Finding(code, severity, detail, at.site, at.core, at.passes, at.index, lane))

    def note_gaps(self, memory: GlobalMemory) -> None:
        """Note the elements of an output that nothing wrote. An array that is also read may be updated in part."""
        if memory.writes.all and not memory.reads.all and len(gaps := memory.unwritten()):
            at, array = memory.writes.all[-1][0], memory.array
            detail = (
                f"{int((gaps[:, 1] - gaps[:, 0]).sum())} of the {array.size} elements of "
                f"`{array.name}` are never written, the first at index {gaps[0, 0]}. They keep what they held before."
            )
            self.add(Finding("unwritten", "note", detail, at.site, at.core, at.passes, at.index))

    def close(self, finished: bool) -> list[Finding]:
        outcome = "It does no harm here." if finished else "It had not got out when the launch stopped."
        for origin in self.origins.all:
            if origin.taint in _NOTED_IF_HARMLESS and not origin.got_out:
                self._add_origin(origin, 0, "note", outcome)
        outranked = [each for each in self._merged.values() if each.severity != "note"]
        for finding in outranked:
            self._merged.pop(_key(finding, "note"), None)
        return sorted(self._merged.values(), key=lambda each: (SEVERITIES.index(each.severity), each.step))


def _key(finding: Finding, severity: str) -> tuple[str, str, int, int]:
    return finding.code, severity, id(finding.site.code), finding.line
