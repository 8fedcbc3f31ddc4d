"""`@asc.jit` and `kernel[cores](...)`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from inspect import currentframe
from types import TracebackType
from typing import Any

from .device.findings import KernelError
from .device.site import Site, in_simulator
from .language.jit import JitFunction
from .run import Run

_recorders: ContextVar[tuple[list[Run], ...]] = ContextVar("recorders", default=())


class Kernel(JitFunction):
    """A jit function. `kernel[cores](...)` launches it, and inside a kernel `kernel(...)` calls it."""

    def __getitem__(self, cores: Any) -> Callable[..., Run]:
        return partial(self._launch, cores)

    def _launch(self, cores: Any, /, *args: Any, **named: Any) -> Run:
        __tracebackhide__ = True  # for IPython and pytest
        trace, arguments, run_cores = self.prepare(cores, args, named)
        stopped = None
        try:
            run_cores()
        except KernelError as error:
            stopped = error
        finally:
            run = Run(trace, {name: arguments.hosts[name] for name, gm in arguments.memories.items() if gm.writes.all})
            for runs in _recorders.get():
                runs.append(run)
        if stopped:
            stopped.run = run
            raise stopped.with_traceback(_without_simulator(stopped.__traceback__) or _at(stopped.finding.site))
        return run


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Make a function a kernel or a device function: `@asc.jit`, or `@asc.jit(auto_sync=False)`."""
    return partial(Kernel, **options) if fn is None else Kernel(fn, **options)


@contextmanager
def recording() -> Iterator[list[Run]]:
    """Collect the Run of every launch inside the block, also of those that raise."""
    runs: list[Run] = []
    token = _recorders.set((*_recorders.get(), runs))
    try:
        yield runs
    finally:
        _recorders.reset(token)


def _without_simulator(entry: TracebackType | None) -> TracebackType | None:
    """The traceback with only the learner's frames, so that it ends at their line."""
    if entry is None:
        return None
    rest = _without_simulator(entry.tb_next)
    return (
        rest if in_simulator(entry.tb_frame) else TracebackType(rest, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    )


def _at(site: Site) -> TracebackType:
    """A traceback entry for a line that is no longer running. A leak, say, shows only once the kernel has ended."""
    code = compile("frame = currentframe()", site.code.co_filename, "exec").replace(co_name=site.function)
    names: dict[str, Any] = {"currentframe": currentframe}
    exec(code, names)
    return TracebackType(None, names["frame"], -1, site.line)
