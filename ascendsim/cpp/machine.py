"""A wasm instance, and a thread to run it on. Both are used again: making them takes longer than a small kernel."""

import ctypes
import os
import queue
import threading
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

import wasmtime
from wasmtime import _ffi as ffi

from .program import Program, engine
from .toolchain import STACK_BYTES

_idle_threads: list[queue.SimpleQueue[Callable[[], None]]] = []  # each is known by the queue that it reads
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_threads.clear)


def thread_starter(job: Callable[[], None], then: Callable[[], None]) -> Callable[[], None]:
    """What starts the job on another thread, in one step that Ctrl-C cannot split."""

    def work() -> None:
        while True:
            jobs.get()()

    def whole_job() -> None:
        job()
        _idle_threads.append(jobs)
        then()

    try:
        jobs = _idle_threads.pop()
    except IndexError:
        jobs = queue.SimpleQueue()
        threading.Thread(target=work, daemon=True).start()
    return partial(jobs.put, whole_job)


def stop_the_program() -> int:
    """What a call from it gives back in place of 0, so that it traps."""
    return ctypes.cast(wasmtime.Trap("stopped")._consume(), ctypes.c_void_p).value or 0


class Machine:
    """An instance of a program. What it imports is answered by its `guest` of the moment."""

    guest: Any

    def __init__(self, program: Program, serve: Callable[["Machine"], int]) -> None:
        self._program, self._store = program, wasmtime.Store(engine())
        imports = [
            self._host(serve) if name == "asc_host" else self._library(name, of) for name, of in program.imports.items()
        ]
        self._exports: dict[str, Any] = dict(
            wasmtime.Instance(self._store, program.module, imports).exports(self._store)
        )
        self.state: int = self._exports["asc_state"].value(self._store)
        self.grow(0)
        self._fresh = self.memory[STACK_BYTES:].tobytes()

    @classmethod
    def lend(cls, program: Program, guest: Any) -> "Machine":
        try:
            machine: Machine = program.spare_machines.pop()
        except IndexError:
            machine = cls(program, guest.serve)
        machine.guest = guest
        return machine

    def give_back(self, intact: bool) -> None:
        """After a trap it is not `intact`: its stack pointer is left where it was."""
        self.guest = None
        if (
            intact
            and self._program.imports.keys() <= {"asc_host"}
            and len(self.memory) == STACK_BYTES + len(self._fresh)
        ):
            self.memory[STACK_BYTES:] = self._fresh
            self._program.spare_machines.append(self)
        else:
            del self.memory
            self._store.close()

    def call(self, entry: str, *values: int) -> None:
        self._exports[entry](self._store, *values)

    def grow(self, pages: int) -> None:
        if pages:  # which may move the memory
            self._exports["memory"].grow(self._store, pages)
        self.memory = memoryview(self._exports["memory"].get_buffer_ptr(self._store)).cast("B")

    def _host(self, serve: Callable[["Machine"], int]) -> wasmtime.Func:
        """This uses wasmtime's C interface, because a call through its `Func` takes longer than a queue's work."""

        # It ignores its four arguments, as C allows on these platforms, so ctypes need not convert them.
        self._callback = ctypes.CFUNCTYPE(ctypes.c_size_t)(MethodType(serve, self))
        callback = ctypes.cast(self._callback, ffi.wasmtime_func_unchecked_callback_t)
        function, kind = ffi.wasmtime_func_t(), wasmtime.FuncType([], [])
        no_finalizer = ctypes.CFUNCTYPE(None, ctypes.c_void_p)()
        ffi.wasmtime_func_new_unchecked(
            self._store._context(), kind.ptr(), callback, None, no_finalizer, ctypes.byref(function)
        )
        return wasmtime.Func._from_raw(function)

    def _library(self, name: str, kind: Any) -> wasmtime.Func:
        def call(*values: float) -> Any:
            result = self.guest.library(name, *values)
            return float(result) if str(kind.results[0]).startswith("f") else int(result)

        return wasmtime.Func(self._store, kind, call)
