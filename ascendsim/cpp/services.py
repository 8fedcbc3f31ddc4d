"""What C++ asks for beside the instructions: access by pointer, a few calls, and reports of scalar faults."""

import copy
import math
import re
import struct
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from wasmtime import TrapCode

from ..device.core import Core
from ..device.findings import show
from ..device.site import Site
from ..numerics.dtypes import DataType, bfloat16, half, uint8
from ..numerics.rounding import wrap
from ..ops import debug, lanes, sync
from ..ops.params import HardEvent, PipeID
from ..ops.queues import TPipe, get_tpipe_ptr
from ..ops.scalars import Scalar
from ..ops.tensors import LocalTensor, Tensor
from ..text import _, sentences
from .guest import MAX_DEPTH, OFFSET_BITS, Guest
from .instrument import ELEMENTS, OPERATIONS
from .program import Program

MAX_IDLE_TICKS = 1000  # of 2**18 lines each
MAX_WRAPS = 64  # that are watched at one time
_ELEMENT_TYPES = [DataType(name) for name in ELEMENTS.values()]
_SYMBOLS = {"add": "+", "sub": "-", "dec": "-", "mul": "*", "div": "/", "rem": "%"}


class Wrap(NamedTuple):
    site: Site
    passes: tuple[int, ...]
    detail: str
    counts_down: bool


class Services(Guest):
    """C++ calls the method `on_load` as "@load"."""

    def __init__(self, program: Program, core: Core, first: Site) -> None:
        super().__init__(program, core, first)
        self._wraps: dict[int, Wrap] = {}  # by their results
        self.max_idle_ticks: float = MAX_IDLE_TICKS
        self._pipe_ended = False
        self._idle_ticks = (0, 0)  # the number of instructions at the last tick, and how many ticks have seen it

    def plain_bytes(self, address: int, size: int) -> memoryview:
        if not 0 < address <= len(self.memory) - size:
            self.on_trap(TrapCode.MEMORY_OUT_OF_BOUNDS)
        return self.memory[address : address + size]

    def on_load(self, to: int, address: int, element: int) -> None:
        dtype = _ELEMENT_TYPES[element]
        value = self.tensor(address, dtype).get_value(0).value
        self.plain_bytes(to, dtype.itemsize)[:] = np.array(value, dtype.dtype).tobytes()

    def on_store(self, source: int, address: int, element: int) -> None:
        dtype = _ELEMENT_TYPES[element]
        value = np.frombuffer(self.plain_bytes(source, dtype.itemsize), dtype.dtype).item()
        self.tensor(address, dtype).set_value(0, Scalar(value, dtype))

    def on_move(self, to: int, source: int, size: int) -> None:
        """A struct is copied, with one side or both in device memory. The scalar pipe moves up to 8 bytes at a time."""
        width = math.gcd(8, to, source, size)
        element = [dtype.itemsize for dtype in _ELEMENT_TYPES].index(width)
        for at in range(0, size, width):
            if not to >> OFFSET_BITS:
                self.on_load(to + at, source + at, element)
            elif not source >> OFFSET_BITS:
                self.on_store(source + at, to + at, element)
            else:
                dtype = _ELEMENT_TYPES[element]
                self.tensor(to + at, dtype).set_value(0, self.tensor(source + at, dtype).get_value(0))

    def on_tiling(self, to: int, source: int, size: int) -> None:
        """GET_TILING_DATA. It is no instruction, as little as passing a struct by value is one."""
        region = self.tensor(source, uint8).region(self.core, "src", 0, size)
        self.plain_bytes(to, size)[:] = self.core.launch.memories[region.home].read(region).tobytes()

    def on_resized(self, tensor: LocalTensor, size: int) -> LocalTensor:
        resized = copy.copy(tensor)
        resized.set_size(size)
        return resized

    def on_new_pipe(self) -> TPipe:
        """A TPipe may follow one that has gone out of scope, or stand in a function that a Python kernel calls."""
        allocations = self.core.allocations
        if self._callers:
            return allocations.pipe or TPipe()
        if self._pipe_ended and allocations.pipe:
            allocations.pipe.destroy()
        self._pipe_ended = False
        return TPipe()

    def on_pipe_ends(self) -> None:
        self._pipe_ended = True

    def on_current_pipe(self) -> TPipe:
        return self.on_new_pipe() if self._callers else get_tpipe_ptr()

    def on_mask(self, dtype: DataType, mode: Any, *mask: int) -> None:
        lanes.set_vector_mask(*mask, dtype=dtype, mode=mode)

    def on_flag(self, is_set: bool, source: PipeID, target: PipeID, number: int) -> None:
        event = HardEvent[f"{source.name}_{target.name}".replace("PIPE_", "")]
        (sync.set_flag if is_set else sync.wait_flag)(event, number)

    def on_sync_all(self, is_aiv_only: bool, *rest: Any) -> None:
        self.hand_over(lambda: sync.sync_all(*rest, is_aiv_only=is_aiv_only))  # type: ignore[misc]

    def on_printf(self, template: str, *values: Any) -> None:
        debug.printf(re.sub(r"(%%)|(%[-+ #\d.*]*)(?:hh|[zjt])", r"\1\2", template), *values)

    def on_c_printf(self, template: str, values: int) -> None:
        self.on_printf("%s", self.formatted(template, values))

    def formatted(self, template: str, values: int) -> str:
        """What printf makes of a format. The values after `...` lie at one address, each aligned to its size."""

        def take(code: str) -> Any:
            nonlocal values
            size = struct.calcsize(code)
            values += -values % size + size
            return struct.unpack(code, self.plain_bytes(values - size, size))[0]

        def replace(match: re.Match[str]) -> str:
            flags, length, letter = re.sub(r"\*", lambda _star: str(take("i")), match[1]), match[2], match[3]
            flags = re.sub(r"\.-\d+", "", flags)  # a negative precision counts as none
            if letter == "%":
                return "%"
            code = "d" if letter in "eEfFgG" else "q" if letter in "sp" or length.strip("h") else "i"
            value = take(code.upper() if letter in "ouxX" else code)
            if length in ("h", "hh") and letter in "diouxX":
                value = wrap(value, DataType(f"{'' if letter in 'di' else 'u'}int{16 // len(length)}"))
            return f"%{flags}{letter}".replace("p", "#x") % (self.text(value) if letter == "s" else value)

        return re.sub(r"%([-+ #\d.*]*)([hlzjt]*)([%diouxXeEfFgGcsp])", replace, template)

    def on_todo(self, what: str) -> None:
        import_module("..grading", __package__).todo(what)

    def on_assertion(self, test: str) -> None:
        self.crash(_("`{test}` stops the kernel here: the assertion does not hold.", test=test))

    def on_tick(self) -> None:
        self.core.step()
        issued = len(self.core.launch.trace.instructions)
        self._idle_ticks = issued, self._idle_ticks[1] + 1 if self._idle_ticks[0] == issued else 0
        if self._idle_ticks[1] > self.max_idle_ticks:
            detail = _(
                "The kernel ran {n:,} lines and issued no instruction. Does this loop ever end?", n=MAX_IDLE_TICKS << 18
            )
            self.core.stop("step-limit", detail)

    def on_too_deep(self) -> None:
        self.crash(_("Calls or loops are nested {n} deep here. Does this recursion ever end?", n=MAX_DEPTH))

    def on_null(self) -> None:
        self.crash(_("This follows a null pointer."))

    def on_outside_array(self) -> None:
        self.crash(_("This index lies outside the C array. A device would use the memory beside it."))

    def on_half_arithmetic(self) -> None:
        detail = _(
            "This is scalar arithmetic in 16 bits, which the device compiler may refuse. Convert to float first."
        )
        self.core.report("scalar-half", detail)

    def on_narrowed(self, value: float, precision: int) -> None:
        dtype = half if precision == half.precision else bfloat16
        if abs(value) < 1:
            self.core.report(
                "underflow", _("{value} is too small for {dtype}, and gives 0.", value=show(value), dtype=dtype)
            )
            return
        given = {
            "value": show(value),
            "dtype": dtype,
            "largest": show(dtype.max),
            "result": math.copysign(math.inf, value),
        }
        self.core.report(
            "overflow", _("{value} does not fit {dtype}, whose largest value is {largest}: it gives {result}.", **given)
        )

    def on_narrowed_int(self, result: int, bits: int) -> None:
        """Only a note: code that packs bytes does this on purpose."""
        detail = _("The value does not fit {bits} bits. Only its low bits are kept: {n}.", bits=bits, n=result)
        self.core.report("int-wrap", detail, severity="note")

    def on_float(self, operation: int, bits: int, a: float, b: float, result: float) -> None:
        code = "underflow" if result == 0 else "overflow" if math.isinf(result) else "invalid"
        sum_ = f"{show(a)} {'+-*/'[operation]} {show(b)}"
        self.core.report(
            code, _("{sum} gives {result} in {dtype}.", sum=sum_, result=show(result), dtype=f"float{bits}")
        )

    def on_to_int(self, value: float, bits: int, is_signed: int) -> None:
        dtype = f"int{bits}" if is_signed else f"uint{bits}"
        detail = _("{value} does not fit {dtype}. What a device gives is undefined.", value=show(value), dtype=dtype)
        self.core.report("int-wrap" if math.isfinite(value) else "invalid", detail)

    def on_integer(self, number: int, bits: int, a: int, b: int) -> None:
        operation, core = OPERATIONS[number], self.core
        symbol = _SYMBOLS.get(operation[-3:])
        if symbol is None:
            core.stop("invalid", _("This shifts by {n} places. C++ defines only 0 to {most} here.", n=b, most=bits - 1))
        dtype = DataType(f"int{bits}" if len(operation) == 4 and operation[0] == "s" else f"uint{bits}")
        x, y = wrap(a, dtype), wrap(b, dtype)
        if symbol in "/%":
            core.stop("invalid", _("This divides the integer {a} by {b}. What a device gives is undefined.", a=x, b=y))
        exact = {"+": x + y, "-": x - y, "*": x * y}[symbol]
        detail = _(
            "{sum} does not fit {dtype} ({least} to {most}), and wraps to {result}.",
            sum=f"{x} {symbol} {y} = {exact}", dtype=dtype, least=dtype.min, most=dtype.max, result=wrap(exact, dtype),
        )  # fmt: skip
        if dtype.is_signed():
            core.report("int-wrap", detail)
        elif symbol != "-" and -(1 << 24) < min(a, b) < 0:  # an operand stands for a small negative number
            if symbol == "+":  # as in a - b + c, which wraps twice and comes out right
                self._wraps.pop(max(x, y), None)
        else:
            self._wraps[wrap(exact, dtype)] = Wrap(core.here(), core.passes, detail, operation == "dec")
            self.watching = True
            if len(self._wraps) > MAX_WRAPS:
                del self._wraps[next(iter(self._wraps))]

    def inspect(self, arguments: Sequence[Any]) -> None:
        """An unsigned wrap is legal. It does harm when its result becomes a count or an offset."""
        super().inspect(arguments)
        offsets = [each._start // each.dtype.itemsize for each in arguments if isinstance(each, Tensor)]
        for value in self._wraps.keys() & {*self.counts(), *offsets}:
            outcome = _("The result is used as a count or an offset in {site}.", site=str(self.here()))
            self._report_wrap(self._wraps.pop(value), outcome, "warning")

    def finish(self) -> None:
        wraps = list(self._wraps.values())
        if wraps and any(each.severity == "error" for each in self.core.launch.report._merged.values()):
            self._report_wrap(wraps.pop(), _("That may be the cause of the error that follows."), "warning")
        for each in wraps:
            if not each.counts_down:  # `while (n--)` wraps as it ends
                self._report_wrap(each, _("C++ allows that for unsigned types. Is it meant?"), "note")

    def _report_wrap(self, each: Wrap, outcome: str, severity: str) -> None:
        passes, self.core.passes = self.core.passes, each.passes
        self.core.report("int-wrap", sentences(each.detail, outcome), site=each.site, severity=severity)
        self.core.passes = passes
