"""Host code: a heap, files and mathematics; device memory and launches for a main()."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import closing
from contextvars import copy_context
from inspect import Parameter, Signature
from typing import Any, NoReturn

import numpy as np
from wasmtime import TrapCode

from ..device.chip import UB_BYTES
from ..device.core import Core, run_cores, running
from ..device.findings import Finding
from ..device.launch import Launch
from ..device.settings import current_settings
from ..device.site import Site
from ..device.trace import Trace
from ..device.unified_buffer import junk
from ..kernel import Kernel
from ..language.arguments import Arguments
from ..numerics.rounding import Array
from ..text import _
from .guest import OFFSET_BITS
from .program import MATHEMATICS, Program
from .services import Services
from .values import word

MAX_HEAP_BYTES = 4 << 30
_PAGE_BYTES = 1 << 16
# By CoreMemType. The vendor's query reports 256 bytes less UB than there is.
_MEMORY_BYTES = (64 << 10, 64 << 10, 128 << 10, 512 << 10, 192 << 20, UB_BYTES - 256, 64 << 30)


class Host(Services):
    """Host code borrows a core, so that its faults are found as a kernel's are."""

    def __init__(self, program: Program, core: Core, first: Site) -> None:
        super().__init__(program, core, first)
        self._files: dict[int, Any] = {}
        self._blocks: list[Array | None] = [None]  # of device memory, by handle
        self._pushed: list[bytes | Array | None] = []  # the arguments of the next launch

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        super().close()

    def library(self, name: str, *values: float) -> Any:
        return MATHEMATICS[name](*values) if name in MATHEMATICS else super().library(name)

    def on_trap(self, code: TrapCode | None) -> NoReturn:
        if code == TrapCode.MEMORY_OUT_OF_BOUNDS:
            self.crash(_("The host cannot reach this memory. If it comes from aclrtMalloc, copy it with aclrtMemcpy."))
        super().on_trap(code)

    def on_throw(self) -> None:
        self.crash(_("This throws an exception, or runs out of memory. Catching it is not simulated."))

    def on_exit(self, status: int) -> None:
        raise SystemExit(status)

    def on_grow(self, size: int) -> int:
        end = len(self.memory)
        if end + size > MAX_HEAP_BYTES:
            return 0
        self.grow(-(-size // _PAGE_BYTES))
        return end

    def on_parse(self, text: str) -> float:
        number = re.match(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|nan)", text, re.IGNORECASE)
        return float(number[0]) if number else 0.0

    def on_vector_cores(self) -> int:
        return self.core.trace.chip.vector_cores

    def on_memory_size(self, memory: int) -> int:
        return _MEMORY_BYTES[memory]

    # Files. A FILE* is a number, with 1 and 2 for the standard streams.

    def on_open(self, path: str, mode: str) -> int:
        number = max(self._files, default=2) + 1
        access = "x" if "x" in mode else mode[:1]
        try:
            self._files[number] = open(path, access + ("+b" if "+" in mode else "b"))  # noqa: SIM115
        except OSError:
            return 0
        return number

    def _file(self, number: int) -> Any:
        return self._files.get(number) or self.crash(_("This file is not open."))

    def on_read(self, file: int, to: int, size: int) -> int:
        return int(self._file(file).readinto(self.plain_bytes(to, size))) if self._file(file).readable() else 0

    def on_write(self, file: int, source: int, size: int) -> int:
        return self._write(file, self.plain_bytes(source, size).tobytes())

    def _write(self, file: int, content: bytes) -> int:
        if file in (1, 2):
            (sys.stdout, sys.stderr)[file - 1].write(content.decode("utf-8", "replace"))
        elif self._file(file).writable():
            self._file(file).write(content)
            self._file(file).flush()  # so fflush has nothing left to do
        else:
            return 0
        return len(content)

    def on_seek(self, file: int, offset: int, origin: int) -> int:
        try:
            return int(self._file(file).seek(offset, origin))
        except OSError:
            return -1

    def on_close(self, file: int) -> None:
        if file not in (1, 2):
            self._file(file).close()
            del self._files[file]

    def on_file_size(self, path: str) -> int:
        return os.path.getsize(path) if os.path.isfile(path) else -1

    def on_fprintf(self, file: int, template: str, values: int) -> int:
        return self._write(file, self.formatted(template, values).encode())

    def on_snprintf(self, to: int, room: int, template: str, values: int) -> int:
        text = self.formatted(template, values).encode()
        if room:
            self.plain_bytes(to, min(len(text) + 1, room))[:] = text[: room - 1] + b"\0"
        return len(text)

    # Device memory and launches.

    def on_device_malloc(self, size: int) -> int:
        if not 0 < size <= MAX_HEAP_BYTES:
            self.crash(_("aclrtMalloc takes 1 to {most:,} bytes here, not {size:,}.", most=MAX_HEAP_BYTES, size=size))
        self._blocks.append(np.resize(junk(), size))
        return len(self._blocks) - 1 << OFFSET_BITS

    def on_device_free(self, address: int) -> None:
        if address:
            self._device_bytes(address)
            self._blocks[address >> OFFSET_BITS] = None

    def _device_bytes(self, address: int) -> Array:
        handle, offset = divmod(address, 1 << OFFSET_BITS)
        if handle >= len(self._blocks) or (block := self._blocks[handle]) is None:
            self.crash(
                _("This needs device memory, and the pointer does not come from aclrtMalloc, or has been freed.")
            )
        return block[offset:]

    def _bytes(self, address: int, size: int, room: int, on_device: bool) -> Array:
        there = self._device_bytes(address) if on_device else np.frombuffer(self.plain_bytes(address, size), np.uint8)
        if size > min(len(there), room):
            detail = _(
                "This moves {size:,} bytes, and there is room for {room:,}.", size=size, room=min(len(there), room)
            )
            self.core.stop("gm-out-of-bounds", detail)
        return there[:size]

    def on_device_copy(self, to: int, room: int, source: int, size: int, kind: int) -> None:
        self._bytes(to, size, room, kind in (1, 3))[:] = self._bytes(source, size, size, kind in (2, 3))

    def on_device_fill(self, to: int, room: int, byte: int, size: int) -> None:
        self._bytes(to, size, room, to >= 1 << OFFSET_BITS)[:] = byte & 0xFF

    def on_push_pointer(self, address: int) -> None:
        self._pushed.append(self._device_bytes(address) if address else bytes(8))

    def on_push(self, address: int, size: int) -> None:
        self._pushed.append(self.plain_bytes(address, size).tobytes())

    def on_unnamed_instance(self) -> None:
        self.crash(_("Give the kernel's template arguments before `<<<`. Deducing them is not simulated."))

    def on_launch(self, name: str, cores: int, starter: int, function: int) -> None:
        pushed, self._pushed = self._pushed, []
        kernel = _Launched(self.program, name, len(pushed), (starter, function), self.here())

        def launch() -> None:
            running.set(None)
            kernel[cores](*pushed)

        self.hand_over(lambda: copy_context().run(launch))


class _Launched(Kernel):
    """A kernel that `<<<...>>>` names. Each core gets a new instance of the program that the host is running."""

    language = "cpp"

    def __init__(self, program: Program, name: str, count: int, pointers: tuple[int, int], caller: Site) -> None:
        self._program, self._pointers, self._caller, self.__name__, self.options = program, pointers, caller, name, {}
        names = program.parameters.get(name, [])
        names = names if len(names) == count else [f"argument{number + 1}" for number in range(count)]
        self.signature = Signature([Parameter(each, Parameter.POSITIONAL_ONLY) for each in names])

    def prepare(self, given: dict[str, Any], options: dict[str, Any]) -> tuple[Arguments, Callable[[Core], None]]:
        arrays = {name: value for name, value in given.items() if not isinstance(value, bytes)}
        arguments = Arguments(self.__name__, arrays, padded=arrays)

        def body(core: Core) -> None:
            with closing(Services(self._program, core, self._caller)) as guest:
                pointers = {name: word(guest.handle(each)) for name, each in arguments.for_one_core().items()}
                guest.run(
                    "asc_launched", [guest.place(each) for each in (b"", *(given | pointers).values())], *self._pointers
                )

        return arguments, body


def _warn(finding: Finding) -> None:
    warnings.warn(str(finding), RuntimeWarning, stacklevel=4)


def on_host(owner: Any, body: Callable[[Core], Any], report: Callable[[Finding], None] = _warn) -> Any:
    """Run host code for its result, and report those of its findings that are not raised."""
    trace, results = Trace(owner, 1, current_settings.get()), []
    try:
        run_cores(Launch(trace, (), {}), lambda core: results.append(body(core)))
        return results[0]
    finally:
        for finding in trace.findings:
            if finding.severity == "warning":
                report(finding)
