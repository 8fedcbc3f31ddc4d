"""Ways to get a LocalTensor without a TPipe, and the synchronisation that pyasc adds and drops for one of them."""

import ast
import math
from functools import partial
from typing import Any

from ..device.chip import whole_blocks
from ..device.core import Core, running, this_core
from ..device.findings import NotSimulatedError
from ..device.ordering import MTE2, MTE3, VECTOR
from ..device.races import Touch
from ..device.site import Site
from ..device.trace import Buffer
from ..numerics.dtypes import DataType, as_dtype, int32
from ..ops import sync
from ..ops.params import HardEvent, Hardware, TPosition
from ..ops.scalars import Scalar, integer
from ..ops.table import Pace
from ..ops.tensors import LocalTensor, claim
from ..text import _, sentences
from .naming import loops_around


class LocalTensorAuto(LocalTensor):
    """A tensor that pyasc places in UB itself. In a kernel that has one, pyasc also adds the synchronisation.

    Here that is complete. On a device it has gaps, and a kernel that meets one gets a `missed-wait` note.
    """

    __slots__ = ()

    def __init__(self, dtype: DataType, shape: Any) -> None:
        core, self.dtype = this_core(), as_dtype(dtype)
        sides = shape if isinstance(shape, tuple | list) else (shape,)
        size = math.prod(integer(side, "shape") for side in sides) * self.dtype.itemsize
        if core.launch.insert_sync is None:
            core.launch.insert_sync = True
        if core.launch.insert_sync and not core.launch.on_inserted_wait:
            core.launch.on_inserted_wait = partial(_note_missed_wait, {})
        # pyasc places each call in the source once, so a later pass of a loop gets the same bytes again.
        site = core.here()
        placed, now = core.allocations.automatic.setdefault(id(site), {}), _pass_of(core, site)
        reusable = (old for old, then in placed.items() if then != now and size <= old.stop - old.start)
        buffer = next(reusable, None) or claim(core, "auto", size)
        placed[buffer] = now
        buffer.lease += 1
        buffer.since = len(core.trace.instructions)
        core.ub.forget(buffer)
        self.bind(buffer, size)


def _pass_of(core: Core, site: Site) -> Any:
    """Something that differs from one pass of a run-time loop to the next, but not within a loop that is unrolled."""
    key = _pass_of, id(site)
    if key not in core.launch.front_end:
        loops = [(each.file, loop) for each in (site, *site.callers) for loop in loops_around(each)]
        whiles = [(file, loop.lineno) for file, loop in loops if isinstance(loop, ast.While)]
        core.launch.front_end[key] = whiles, bool(loops) and isinstance(loops[0][1], ast.While)
    whiles, directly_in_while = core.launch.front_end[key]
    if directly_in_while:
        core.step()
        return object()
    return core.passes, [core.allocations.tests[line] for line in whiles]


def _note_missed_wait(loads: dict[Buffer, Site], earlier: Touch, later: Touch) -> None:
    """The simulator has just made `later` wait. Note it if pyasc would not have, for a LocalTensorAuto."""
    buffer, core = later.region.home, running.get()
    if core is None or not isinstance(buffer, Buffer) or buffer.kind != "auto" or earlier.region.home is not buffer:
        return
    first, second = earlier.instruction, later.instruction
    if first.index < buffer.since or first.pipe is second.pipe or not {first.pipe, second.pipe} <= {MTE2, VECTOR, MTE3}:
        return  # making the tensor again waits for its last use
    if first.pipe is MTE2:
        loads[buffer] = first.site
    if gap := _gap(earlier, later, buffer in loads, core.name_of(later.region)):
        race = _(
            "The simulator makes this wait for {call} in {site}, but the C++ that pyasc 1.1.1 writes does not.",
            call=first.routine or first.op,
            site=str(first.site),
        )
        core.report("missed-wait", sentences(race, gap))


def _gap(earlier: Touch, later: Touch, was_loaded: bool, name: str) -> str | None:
    """Which of pyasc's gaps this is, and what to do. None if pyasc has this wait."""
    first, second = earlier.instruction, later.instruction
    if was_loaded and second.pipe is MTE3:
        return _(
            "{name} is both loaded from GM and stored to it. Use one tensor for input and another for output.",
            name=name,
        )
    if second.pipe is MTE2 and earlier.writes and not first.sources:
        return _("{name} is filled and then loaded. Let data_copy_pad do the padding.", name=name)
    if second.pipe is MTE2 or first.pipe is MTE3:
        return _("{name} is made once and used for tile after tile. Make it anew for each, inside the loop.", name=name)
    copy = earlier if first.pipe is MTE2 else later
    if not copy.region.whole_auto:
        return _("The copy goes through a view of {name}. Copy to and from whole tensors.", name=name)
    by_reduction = first.form == "mask" and first.spec.pace is Pace.REDUCE
    if second.pipe is MTE3 and not first.routine and (by_reduction or not earlier.region.whole_auto):
        return _(
            "{name} was last written through a view or by a reduction. End with an element-wise call on the whole "
            "tensor.",
            name=name,
        )
    return None


def set_flag(event: HardEvent, event_id: Any = 0) -> None:
    """Raise a flag once the event's first pipe has finished its earlier work. Nothing waits here."""
    if not _is_dropped(event, event_id):
        sync.set_flag(event, event_id)


def wait_flag(event: HardEvent, event_id: Any = 0) -> None:
    """Hold back the event's second pipe until the flag is raised, then lower it."""
    if not _is_dropped(event, event_id):
        sync.wait_flag(event, event_id)


def _is_dropped(event: HardEvent, event_id: Any) -> bool:
    """pyasc drops written synchronisation when it adds its own."""
    core = this_core()
    if core.launch.insert_sync:
        core.registers.flags.pop(sync.read_flag(core, event, event_id), None)
    return bool(core.launch.insert_sync)


class LocalMemAllocator:
    """Lays raw tensors end to end from the start of UB. Synchronising them is the kernel's job."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        if hard != Hardware.UB:
            raise NotSimulatedError(_("Hardware.{name} is not simulated: only UB.", name=Hardware(hard).name))
        self._next = 0

    def alloc(self, pos: TPosition, data_type: DataType, tile_size: Any) -> LocalTensor:
        tensor = LocalTensor(data_type, pos, self._next, tile_size)
        self._next += whole_blocks(tensor.get_length().value)
        return tensor

    def get_cur_addr(self) -> Scalar:
        return Scalar(self._next, int32)
