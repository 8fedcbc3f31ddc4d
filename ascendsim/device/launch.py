"""Runs a kernel on every core: one core at a time, in a fixed order, so that a launch always goes the same way."""

import gc
import math
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from .core import Core, running
from .global_memory import GlobalMemory
from .report import Report
from .site import Site
from .trace import Trace


class Launch:
    """What the cores of one launch share."""

    def __init__(
        self, trace: Trace, memories: list[GlobalMemory], *, auto_sync: bool, insert_sync: bool | None
    ) -> None:
        self.trace = trace
        self.memories: dict[Any, GlobalMemory] = {memory.array: memory for memory in memories}
        self.report = Report(raises=trace.settings.faults == "raise")
        self.saturate = trace.settings.overflow == "saturate"
        self.auto_sync = auto_sync  # the C++ compiler orders vector instructions, and the scalar pipe with the rest
        self.insert_sync = insert_sync  # pyasc orders everything; None leaves it to the first LocalTensorAuto
        self.steps_left = trace.settings.max_steps or math.inf
        self.kept_bytes = 0
        self.sites: dict[tuple[int, int], Site] = {}
        self.functions: dict[Any, Callable[..., Any]] = {}  # the copies of jit functions that this launch runs

    def run(self, body: Callable[[], None]) -> None:
        # The trace grows by many small objects that all stay alive. Scanning them took a quarter of a launch.
        collecting = gc.isenabled()
        gc.disable()
        try:
            self._run_cores(body)
            for memory in self.memories.values():
                self.report.note_gaps(memory)
            self.trace.finished = True
        finally:
            if collecting:
                gc.enable()
            self.trace.findings = self.report.close(self.trace.finished)

    def _run_cores(self, body: Callable[[], None]) -> None:
        # A greenlet is a call stack that can be put aside, which is what sync_all does to a core.
        waiting = (self._start(index, body) for index in range(self.trace.cores))
        arrived = [(task, arrival) for task in waiting if (arrival := task.switch())]
        while arrived:
            core, site, expected = arrived[0][1]
            if len(arrived) < expected:
                core.stop(
                    "deadlock",
                    f"This sync_all waits for {expected} cores, and only {len(arrived)} came, so a device would "
                    "hang. Every core must make the same number of sync_all calls, even one that has no work.",
                    site=site,
                )
            arrived = [(task, arrival) for task, _ in arrived if (arrival := task.switch())]

    def _start(self, index: int, body: Callable[[], None]) -> greenlet:
        def run_core() -> None:
            core = Core(self, index)
            running.set(core)
            try:
                with np.errstate(all="ignore"):  # overflow is found from the results, the same way on every CPU
                    body()
                core.finish()
            finally:
                self.trace.totals[index] = core.totals()
                running.set(None)
                del core.ub, core.ordering, core.allocations  # or cycles would keep 2 MB for each core alive

        task = greenlet(run_core)
        task.gr_context = copy_context()
        return task


def wait_for_all(core: Core, expected: int) -> None:
    """Put this core aside until `expected` cores have come here."""
    chip, launched = core.launch.trace.chip, core.launch.trace.cores
    if launched > chip.vector_cores:
        core.stop(
            "deadlock",
            f"{launched} blocks were launched on the {chip.vector_cores} cores of a {chip.name}. The later ones start "
            "only when earlier ones end, so a device would wait here for ever. Launch no more blocks than cores.",
        )
    core.ordering.barrier()
    arrival: tuple[Core, Site, int] = (core, core.here(), expected)
    scheduler = getcurrent().parent
    assert scheduler is not None
    scheduler.switch(arrival)
    core.phase += 1
