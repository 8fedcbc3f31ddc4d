"""Finds the running line of a Python kernel."""

import linecache
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from sys import _getframe
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from ..device import OnFirstUse
from ..device.site import Site, Source

if TYPE_CHECKING:
    from . import naming
else:
    naming = OnFirstUse(".naming", __package__)

_SIMULATOR = ("", ".device", ".language", ".ops", ".numerics", ".library", ".cpp")
SIMULATOR_PACKAGES = frozenset(f"ascendsim{name}" for name in _SIMULATOR)


def in_simulator(frame: FrameType) -> bool:
    return frame.f_globals.get("__package__") in SIMULATOR_PACKAGES


class CallPath:
    """One function, reached by one chain of calls. Its sites are made once for all launches."""

    def __init__(self, code: CodeType | None = None, callers: tuple[Site, ...] = ()) -> None:
        self.code, self.callers = code, callers
        self.sites: dict[int, Site] = {}  # by offset in the code
        self.callees: dict[tuple[int, int], CallPath] = {}  # by that offset, and the identity of their code

    def site(self, frame: FrameType) -> Site:
        if frame.f_lasti not in self.sites:
            code = frame.f_code
            _first, last, _column, end = next(islice(code.co_positions(), frame.f_lasti // 2, None))
            call_end = None if last is None or end is None else (last, end)
            source = PythonSource(linecache.getlines(code.co_filename))
            self.sites[frame.f_lasti] = Site(
                code.co_filename, frame.f_lineno, code.co_name, self.callers, source, self._span, call_end
            )
        return self.sites[frame.f_lasti]

    @cached_property
    def _span(self) -> tuple[int, int]:
        assert self.code is not None
        return self.code.co_firstlineno, max(last or 0 for _first, last, *_columns in self.code.co_positions())

    def callee(self, caller: FrameType | None, code: CodeType) -> "CallPath":
        key = caller.f_lasti if caller else 0, id(code)
        if key not in self.callees:
            self.callees[key] = CallPath(code, (self.site(caller), *self.callers) if caller else ())
        return self.callees[key]


def _learners(frame: FrameType | None) -> FrameType | None:
    """This frame or the nearest above it that is not the simulator's own."""
    while frame and frame.f_globals.get("__package__") in SIMULATOR_PACKAGES:
        frame = frame.f_back
    return frame


class FrameLocator:
    """The running line is that of the innermost frame that is not the simulator's own."""

    def __init__(self, root: CallPath) -> None:
        self._root = self._path = root
        self._sites = root.sites
        self._frame: Any = None  # the kernel's frame at the last call
        self._stack: dict[FrameType, CallPath] = {}  # the frames that have been seen, outermost first

    def here(self) -> Site:
        frame: Any = _getframe(2)
        if frame is self._frame:
            try:
                return self._sites[frame.f_lasti]
            except KeyError:
                pass
        while frame is not self._frame:
            if frame.f_globals.get("__package__") not in SIMULATOR_PACKAGES or not frame.f_back:
                self._frame, self._path = frame, self._enter(frame)
                self._sites = self._path.sites
                break
            frame = frame.f_back
        return self._path.site(frame)

    def _enter(self, frame: FrameType) -> CallPath:
        new: list[FrameType] = []
        caller: FrameType | None = frame
        while caller and caller not in self._stack:
            new.append(caller)
            caller = _learners(caller.f_back)
        while self._stack and next(reversed(self._stack)) is not caller:  # those calls have returned
            self._stack.popitem()
        path = self._stack[caller] if caller else self._root
        for callee in reversed(new):
            self._stack[callee] = path = path.callee(caller, callee.f_code)
            caller = callee
        return path

    def names(self) -> Iterator[tuple[str, Any]]:
        site = self.here()
        return naming.arguments(site, self._frame.f_locals if self._frame else {})


class PythonSource(Source):
    def statement(self, site: Site) -> Sequence[str]:
        return naming.statement(site) or super().statement(site)

    def buffer_name(self, site: Site) -> str | None:
        return naming.buffer_name(site)
