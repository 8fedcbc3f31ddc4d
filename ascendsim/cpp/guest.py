"""A program at work on one core: its wasm instance, its place in the source, and its calls to the simulator."""

import contextlib
import importlib
import queue
import re
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from functools import cache, reduce
from types import MethodType
from typing import Any, NoReturn

import wasmtime

from ..device.core import Core, this_core
from ..device.findings import KernelError
from ..device.site import Site
from ..numerics.dtypes import BY_CODE, DataType, int64
from ..numerics.rounding import wrap
from ..ops.scalars import Scalar
from ..ops.table import REQUIRED, TABLE
from ..ops.tensors import GlobalAddress, GlobalTensor, LocalTensor, Tensor
from ..text import _
from .definitions import call_arguments
from .errors import undefined
from .header import shared_classes
from .machine import Machine, stop_the_program, thread_starter
from .program import Program

# These follow ascendsim_calls.h.
COUNT, SIGNED, UNSIGNED, REAL, TEXT, TYPE, OBJECT, ENUM, TENSOR, MADE, NAME = range(11)
MAX_DEPTH, ROOM_BYTES = 256, 1 << 16
PATH, DEPTH, RESULT, PART_COUNT = 2, 6, 7, 8  # the places of State's fields, in words
SLOTS, PARTS, SITES, PASSES, ARGUMENTS, ROOM = (9 + MAX_DEPTH * n for n in (0, 2, 4, 5, 6, 7))
_SLOT = struct.Struct("2q")
_HEAD = struct.Struct(f"2q{8 * SLOTS - 16}x32s16s")  # two fields, the first two slots as one, and the third
_CALLS = [struct.Struct(f"{8 * SLOTS}x" + "16s" * count) for count in range(64)]  # by their number of slots
_MAX_KNOWN, _MAX_SHARED = 4096, 256
# A device address is a tensor's handle, then this many bits of offset, which starts in the middle of its range.
OFFSET_BITS = 40
_NAME = re.compile(r"[\w.>-]+(\[.*\])?")
MIDDLE, _OFFSET = 1 << OFFSET_BITS - 1, (1 << OFFSET_BITS) - 1


class _Decoded(dict[bytes, Any]):
    """What slots stand for. Most have been seen before, and looking those up runs no Python."""

    guest: "Guest"

    def __missing__(self, slot: bytes) -> Any:
        tag, value = _SLOT.unpack(slot)
        if tag & 0xFF == TENSOR:
            return self.guest.tensor(value, BY_CODE[tag >> 8])
        return self.guest.decode(slot, tag & 0xFF, tag >> 8, value)


class Guest:
    """One call of a C++ function. The wasm runs on a thread of its own, while the core's greenlet waits for it.

    wasmtime aborts if a greenlet switches under it, as SyncAll would do. And Ctrl-C must not be raised within one of
    its callbacks: Python raises that only in the main thread.
    """

    def __init__(self, program: Program, core: Core, first: Site) -> None:
        """`first` is the site of the function itself."""
        self.program, self.core = program, core
        self._objects: list[Any] = [None]
        self._handles: dict[Any, int] = {}
        self._callers = first.callers  # with _passes, where the Python that called us stands
        # Every call of this entry in the launch shares its sites, by their paths.
        self._sites: dict[int, Site] = core.launch.front_end.setdefault((program, first, first.callers), {0: first})
        self._known = _Decoded(program.constants)
        self._known.guest = self
        self._passes = core.passes
        self._given: Sequence[Any] = ()  # the arguments of the call that is being made
        self.watching = self.interrupted = False
        self._requests: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._error: BaseException | None = None
        self._intact, self._ended = True, threading.Event()
        self._ended.set()
        self._machine = Machine.lend(program, self)
        self._top = self._room = self._machine.state + 8 * ROOM
        self.grow(0)

    def close(self) -> None:
        if self._ended.is_set():  # else Ctrl-C came just as the thread began, and that still needs its memory
            del self.words, self.memory, self._known  # that cycle would keep the trace alive
            self._machine.give_back(self._intact)

    def grow(self, pages: int) -> None:
        if pages:
            self._machine.grow(pages)
        self.memory = self._machine.memory
        self.words = self.memory[self._machine.state : self._room].cast("q")

    def library(self, name: str, *values: float) -> Any:
        """A function that the program calls and does not define."""
        self._catch_up()
        self.crash(undefined(name))

    def place(self, content: bytes) -> int:
        """Put an argument in the program's memory. This gives its address."""
        address = self._top + 15 & -16
        self._top = address + len(content)
        if self._top > self._room + ROOM_BYTES:
            raise ValueError(_("The arguments of a C++ function may take {n:,} bytes at most.", n=ROOM_BYTES))
        self.memory[address : self._top] = content
        return address

    def run(self, entry: str, addresses: Sequence[int], *values: int) -> None:
        """Call an entry. Its result and its arguments lie at these addresses."""
        for position, address in enumerate(addresses):
            self.words[ARGUMENTS + position] = address
        core, outer_locator = self.core, self.core.use(self)
        context, ended = copy_context(), self._ended
        self._intact = False
        ended.clear()

        def end() -> None:
            ended.set()
            self._requests.put(None)

        start = thread_starter(lambda: context.run(self._work, entry, values), end)
        try:
            start()
            while request := self._next_request():
                request()
                self._replies.put(True)
        except BaseException as error:  # Ctrl-C, or a deadlock that ends the launch
            self.interrupted = self.watching = True
            self._replies.put(False)
            while not ended.is_set():
                with contextlib.suppress(KeyboardInterrupt):  # its memory must outlive it
                    ended.wait()
            if isinstance(error, KeyboardInterrupt) and isinstance(self._error, KernelError):
                raise KeyboardInterrupt(str(self._error)) from None
            raise
        finally:
            core.passes = self._passes
            core.use(outer_locator)
        if self._error:
            raise self._error

    def _next_request(self) -> Callable[[], None] | None:
        while True:  # a wait with no end would miss a Ctrl-C that came just before it, or to another thread
            with contextlib.suppress(queue.Empty):
                return self._requests.get(timeout=0.1)

    def hand_over(self, request: Callable[[], None]) -> None:
        """Have the waiting greenlet make a call that may switch to another core."""
        self._requests.put(request)
        if not self._replies.get():
            raise InterruptedError

    def _work(self, entry: str, values: Sequence[int]) -> None:
        try:
            try:
                self._machine.call(entry, *values)
                self._intact = True
                self._catch_up()
            except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
                if not self._error:
                    self._catch_up()
                    self.on_trap(getattr(trap, "trap_code", None))
            finally:
                self.finish()
        except BaseException as error:
            self._error = self._error or error

    @staticmethod
    def serve(machine: Machine) -> int:
        """One call from C++. Most of a launch is spent here, so wasmtime calls this with nothing in between."""
        self: Guest = machine.guest
        try:
            count, moved, head, last = _HEAD.unpack_from(self.words)
            if moved:
                self._catch_up()
            known = self._known
            if count == 3 and (bound := known.get(head)) and (argument := known.get(last)) and not self.watching:
                call, owner = bound  # most calls are a queue's, and this is twice as quick as the rest
                self._given = owner, argument
                result = call(owner, argument)
            else:
                slots = _CALLS[count].unpack_from(self.words)
                call, *self._given = map(known.__getitem__, slots)
                if count == 3 and slots[1] in known:
                    known[head] = call, self._given[0]
                if self.watching:
                    self.inspect(self._given)
                result = call(*self._given)
            if result is not None:
                self.words[RESULT] = self._encode(result)
            return 0
        except BaseException as error:
            if not isinstance(error, KernelError):
                error.site = self.here()  # type: ignore[attr-defined]
            self._error = error
            return stop_the_program()

    def inspect(self, arguments: Sequence[Any]) -> None:
        """Called before each call, once `watching` is set."""
        if self.interrupted:
            self.core.stop("interrupted", _("The kernel was interrupted here."))

    def finish(self) -> None:
        """The function has ended, in one way or another."""

    def on_trap(self, code: wasmtime.TrapCode | None) -> NoReturn:
        if code == wasmtime.TrapCode.UNREACHABLE:
            self.crash(_("The program cannot go on from here. Does the function end without returning its value?"))
        self.crash(
            _(
                "This uses memory that is not the kernel's. The pointer was never set, or has lost its `__gm__` in a "
                "cast, or the local variables are too large for the stack."
            )
        )

    def _catch_up(self) -> None:
        """Bring the core up to date with the scalar code that has run since the last call."""
        loops, scalar_ops, loop_passes = self.words[PATH + 1 : DEPTH]
        core = self.core
        core.passes = (*self._passes, *self.words[PASSES : PASSES + loops])
        core.scalar_ops += scalar_ops
        core.loop_passes += loop_passes
        core.launch.steps_left -= loop_passes

    def here(self) -> Site:
        if (site := self._sites.get(self.words[PATH])) is None:
            path = self.words[SITES : SITES + self.words[DEPTH]]
            site = self._sites[self.words[PATH]] = self.program.site(path, self._callers)
        return site

    def names(self) -> Iterable[tuple[str, Any]]:
        """The arguments of the call as its line spells them, if that line is the one call and nothing else."""
        written = call_arguments(self.here().text)
        return [
            (text.partition("[")[0], each)
            for text, each in zip(written, self._given, strict=False)
            if _NAME.fullmatch(text)
        ]

    def crash(self, detail: str) -> NoReturn:
        self.core.stop("crash", detail)

    def _for_the_host(self, *_arguments: Any) -> NoReturn:
        self.crash(_("Only host code can do this. A kernel has no heap, files, streams or launches."))

    def counts(self) -> list[int]:
        """The counts, strides and indices of the call that is being made."""
        slots = (*self._slots(SLOTS, self.words[0]), *self._slots(PARTS, self.words[PART_COUNT]))
        return [value % (1 << 64) for kind, value in map(_SLOT.unpack, slots) if kind == COUNT]

    def _slots(self, first_word: int, count: int) -> list[bytes]:
        return [self.words[word : word + 2].tobytes() for word in range(first_word, first_word + 2 * count, 2)]

    def decode(self, slot: bytes, kind: int, more: int, value: int) -> Any:
        if kind == MADE:
            parts = self._slots(PARTS + 2 * (more >> 8), more & 0xFF)
            return _simulator_call(self.text(value))(*map(self._known.__getitem__, parts))
        if kind == TEXT:
            return self.text(value)
        if len(self._known) > _MAX_KNOWN:
            self._known.clear()
        self._known[slot] = constant = self._constant(kind, more, value)
        if kind != OBJECT and not isinstance(constant, MethodType) and len(self.program.constants) < _MAX_SHARED:
            self.program.constants[slot] = constant
        return constant

    def _constant(self, kind: int, more: int, value: int) -> Any:
        if kind == NAME:
            name = self.text(value)
            return getattr(self, f"on_{name[1:]}", self._for_the_host) if name[0] == "@" else _simulator_call(name)
        if kind == REAL:
            return struct.unpack("d", struct.pack("q", value))[0]
        if kind == ENUM:
            return _simulator_call(self.text(value))(more)
        if kind in (TYPE, OBJECT):
            return BY_CODE[value] if kind == TYPE else self.object(value)
        return value % (1 << 64) if kind == UNSIGNED else value

    def _encode(self, result: Any) -> int:
        if type(result) is LocalTensor:  # what `handle` does, but sooner
            key = result._buffer, result._lease, result._start + result._size
            if handle := self._handles.get(key):
                return (handle << OFFSET_BITS) + (MIDDLE + result._start)
            self._handles[key] = handle = len(self._objects)
            self._objects.append(result)
            address = (handle << OFFSET_BITS) + (MIDDLE + result._start)
            self._known[_SLOT.pack(TENSOR | result.dtype.code << 8, address)] = result
            return address
        value = result.value if type(result) is Scalar else result
        if isinstance(value, float):
            return int(struct.unpack("q", struct.pack("d", value))[0])
        return wrap(value, int64) if isinstance(value, int) else self.handle(value)

    def text(self, address: int) -> str:
        end = address + 128
        while end < len(self.memory) and 0 not in self.memory[end - 128 : end].tobytes():
            end += 128
        return self.memory[address:end].tobytes().partition(b"\0")[0].decode("utf-8", "replace")

    def handle(self, thing: Any) -> int:
        """How C++ refers to a Python object. For a tensor or a pointer, that is a device address."""
        if isinstance(thing, LocalTensor):
            key: Any = thing._buffer, thing._lease, thing._start + thing._size
        elif isinstance(thing, GlobalAddress | GlobalTensor):
            key, pointer, thing = thing._array, GlobalAddress(thing._array, thing._start), GlobalTensor()
            thing.set_global_buffer(pointer)
        else:
            key = id(thing)
        if (handle := self._handles.setdefault(key, len(self._objects))) == len(self._objects):
            self._objects.append(thing)
        return (handle << OFFSET_BITS) + MIDDLE + thing._start if isinstance(thing, Tensor) else handle

    def object(self, handle: int) -> Any:
        if not 0 < handle < len(self._objects):
            self.crash(_("This object was never constructed, or its memory has been overwritten."))
        return self._objects[handle]

    def tensor(self, address: int, dtype: DataType) -> Any:
        handle = address >> OFFSET_BITS
        if not (0 < handle < len(self._objects) and isinstance(whole := self._objects[handle], Tensor)):
            self.crash(
                _(
                    "This tensor or pointer has no memory behind it: it is null, or was never set. "
                    "A GlobalTensor needs SetGlobalBuffer, and a LocalTensor needs AllocTensor, DeQue or Get."
                )
            )
        return whole._view((address & _OFFSET) - MIDDLE, dtype)


@cache
def _simulator_call(name: str) -> Callable[..., Any]:
    """What a name stands for. It can only be a part of the simulator, so a kernel reaches no file and no network."""
    if re.search(r"\b_", name):
        raise AttributeError(name)
    if name[0] == ".":
        method = name[1:]
        return lambda target, *arguments: getattr(target, method)(*arguments)
    key, _space, number = name.partition(" ")
    if number:
        op, form = TABLE[key], TABLE[key].forms[int(number)]
        names = [each.name for each in form if each.cpp != "lacks"]
        scope = {each.name: each.default for each in form} | {
            "op": op,
            "this_core": this_core,
            "__package__": __package__,
        }
        passed = ", ".join(f"{each.name}={each.name}" for each in form)
        body = f"op.run(this_core(), op, {passed})"
        if op.usual and names == [each.name for each in form if each.default is REQUIRED] and "count" in names:
            body = f"None if op.usual(this_core(), op, ({', '.join(names)})) else {body}"
        # Compiled, as the table's Python functions are, since that is several times as fast as filling a dict.
        return eval(f"lambda {', '.join(names)}: {body}", scope)
    if name in (known := {"list": lambda *items: list(items), "int": int, **shared_classes()}):
        return known[name]
    found: Any = reduce(getattr, name.split("."), importlib.import_module("ascendsim"))
    if not found.__module__.startswith(("ascendsim.ops", "ascendsim.library", "ascendsim.language")):
        raise AttributeError(name)
    return found
