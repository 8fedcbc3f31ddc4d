"""Flags and barriers between pipes and between cores, and a core's place in the launch."""

from functools import cache
from typing import Any, NoReturn

from ..device.chip import BLOCK_BYTES, CACHE_LINE_BYTES, EVENT_IDS, EVENT_NAMES, Pipe
from ..device.core import Core, this_core
from ..device.findings import NotSimulatedError
from ..numerics.dtypes import int32
from ..text import _
from .params import CacheLine, HardEvent, PipeID
from .scalars import Scalar, integer
from .tensors import GlobalTensor, LocalTensor

_PIPES = {name: pipe for pipe, name in EVENT_NAMES.items()}


@cache
def _ends(event: HardEvent) -> tuple[Pipe, Pipe]:
    """The pipe that sets this flag, and the pipe that waits for it."""
    first, second = event.name.split("_")
    if first not in _PIPES or second not in _PIPES:
        raise NotSimulatedError(_("HardEvent.{event} is not simulated.", event=event.name))
    return _PIPES[first], _PIPES[second]


def read_flag(core: Core, event: HardEvent, event_id: Any) -> tuple[HardEvent, int]:
    core.scalar_ops += 1
    number = integer(event_id, "event_id")
    if not 0 <= number < EVENT_IDS:
        core.report("field-range", _("The event id is {id}, and must be 0 to {last}.", id=number, last=EVENT_IDS - 1))
    return HardEvent(event), number % EVENT_IDS


def set_flag(event: HardEvent, event_id: Any = 0) -> None:
    """Raise a flag once the event's first pipe has finished its earlier work. Nothing waits here."""
    core = this_core()
    event, number = flag = read_flag(core, event, event_id)
    if flag in core.registers.flags:
        detail = _(
            "{event} id {id} is still set from {site}. A flag is one bit, so on a device a second wait for it may "
            "never end. Wait between the two, or use another id.",
            event=event.name,
            id=number,
            site=str(core.registers.flags[flag][1]),
        )
        core.report("deadlock", detail)
    core.registers.flags[flag] = core.ordering.pipes[_ends(event)[0]].signal(), core.here()


def wait_flag(event: HardEvent, event_id: Any = 0) -> None:
    """Hold back the event's second pipe until the flag is raised, then lower it."""
    core = this_core()
    event, number = flag = read_flag(core, event, event_id)
    if flag not in core.registers.flags:
        detail = _(
            "No {set_flag} of {event} id {id} comes before this wait, so a device would hang. A loop that waits first "
            "needs one set before it, and one wait after it.",
            event=event.name,
            id=number,
            **core.spelled("set_flag"),
        )
        core.stop("deadlock", detail)
    core.ordering.pipes[_ends(event)[1]].wait(core.registers.flags.pop(flag)[0])


def pipe_barrier(pipe: PipeID) -> None:
    """Let a pipe finish its earlier work before it starts more. Only PIPE_ALL orders one pipe against another."""
    core, name = this_core(), PipeID(pipe).name.removeprefix("PIPE_")
    core.scalar_ops += 1
    if name == "ALL":
        core.ordering.barrier()
    elif name == "S":
        detail = _(
            "{pipe_barrier} does not take PIPE_S. The scalar pipe keeps its own order, so remove this call. It does "
            "not order that pipe against another: a flag such as S_V or V_S does.",
            **core.spelled("pipe_barrier"),
        )
        core.report("field-range", detail, lesson="11_pipelines")
    elif name in _PIPES:
        clock = core.ordering.pipes[_PIPES[name]]
        clock.wait(clock.signal())


def sync_all(gm_workspace: Any = None, ub_workspace: Any = None, used_cores: Any = 0, is_aiv_only: bool = True) -> None:
    """Wait until every core has finished all that comes before its own sync_all."""
    core = this_core()
    if isinstance(gm_workspace, bool):  # the form without workspaces has only this argument
        gm_workspace, is_aiv_only = None, gm_workspace
    in_software = gm_workspace is not None or ub_workspace is not None
    cores = integer(used_cores, "used_cores") or core.trace.cores
    if not is_aiv_only and (in_software or core.trace.kind == "vector"):
        detail = _(
            "With {is_aiv_only} false this also waits for cube cores. That works only without workspaces, in a kernel "
            "that uses the cube. Here a device would hang. Leave it true.",
            **core.spelled("is_aiv_only"),
        )
        core.report("deadlock", detail)
    if in_software:
        _check_workspaces(core, gm_workspace, ub_workspace, BLOCK_BYTES * min(cores, core.trace.cores))
    core.wait_for_all(cores)


def _check_workspaces(core: Core, in_gm: Any, in_ub: Any, size: int) -> None:
    """Each core raises a flag in a block of its own in GM, and reads them all into UB until all are up."""
    if not isinstance(in_gm, GlobalTensor) or not isinstance(in_ub, LocalTensor):
        raise TypeError(_("sync_all takes a GlobalTensor and a LocalTensor as its workspaces, or neither."))
    has = {
        "gm-out-of-bounds": (in_gm._array.room - in_gm._start, "GM"),
        "ub-out-of-bounds": (in_ub._buffer.stop - in_ub._start, "UB"),
    }
    for code, (available, memory) in has.items():
        if available < size:
            detail = _(
                "The workspace in {memory} has {available} bytes, and {sync_all} needs {block} for each core: {size}.",
                memory=memory,
                available=available,
                block=BLOCK_BYTES,
                size=size,
                **core.spelled("sync_all"),
            )
            core.report(code, detail, lesson="08_tiling")
    if core.launch.memories[in_gm._array].bytes[in_gm._start : in_gm._start + size].any():
        detail = _(
            "The first {size} bytes of the workspace in `{array}` must be 0. Anything else there counts as a core that "
            "has arrived, so a device would not wait. Fill it with zeros on the host.",
            size=size,
            array=in_gm._array.name,
        )
        core.report("uninitialised", detail, lesson="08_tiling")


def data_cache_clean_and_invalid(entire_type: CacheLine, *rest: Any, dst: Any = None, dcci_dst: Any = None) -> None:
    """Write this core's set_value stores back to GM: those in the first line of `dst`, or all of them."""
    core = this_core()
    tensor = next((each for each in (dst, *rest) if isinstance(each, GlobalTensor)), None)
    if tensor is None:
        raise TypeError(_("data_cache_clean_and_invalid needs a GlobalTensor as dst."))
    if entire_type == CacheLine.SINGLE_CACHE_LINE:
        core.launch.memories[tensor._array].cached_lines.discard((core.index, tensor._start // CACHE_LINE_BYTES))
        return
    for memory in core.launch.memories.values():
        memory.cached_lines = {line for line in memory.cached_lines if line[0] != core.index}


def get_block_idx() -> Scalar:
    """Which core this is, from 0."""
    return Scalar(this_core().index, int32)


def get_block_num() -> Scalar:
    """How many blocks were launched. In a kernel that also uses the cube, each has two vector cores."""
    return Scalar(this_core().trace.blocks, int32)


def get_task_ratio() -> Scalar:
    """How many cores run the kernel's code for each block: 2 if it uses vector cores and the cube, else 1."""
    trace = this_core().trace
    return Scalar(trace.cores // trace.blocks, int32)


def get_sub_block_num() -> Scalar:
    return get_task_ratio()


def get_sub_block_idx() -> Scalar:
    """Which of its block's cores this is."""
    return Scalar(this_core().index % get_task_ratio().value, int32)


def ascend_is_aiv() -> bool:
    return not ascend_is_aic()


def ascend_is_aic() -> bool:
    return this_core().trace.kind == "cube"


def trap() -> NoReturn:
    core = this_core()
    raise RuntimeError(_("The kernel called {trap}().", **core.spelled("trap")))
