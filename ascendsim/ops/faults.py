"""The words for what goes wrong with buffers, tensors, queues and scalars. Most launches need none of them."""

from collections import Counter
from typing import Any, NoReturn

from ..device.chip import EVENT_IDS, UB_BYTES, malloc_size, whole_blocks
from ..device.core import Core
from ..device.findings import show
from ..device.site import Site
from ..device.trace import Buffer, GlobalArray, Region
from ..numerics.dtypes import DataType
from ..text import _, listed, sentences

_LISTED_BUFFERS = 12


def describe_full(buffers: list[Buffer]) -> str:
    start, stop = buffers[-1].start, buffers[-1].stop
    if start < 0:
        return _("A buffer cannot start at byte {start} of UB.", start=start)
    counts = Counter((buffer.name, buffer.stop - buffer.start) for buffer in buffers)
    largest = sorted(counts.items(), key=lambda each: -each[0][1] * each[1])
    sizes = [f"`{name}` {count} x {size}" if count > 1 else f"`{name}` {size}" for (name, size), count in largest]
    return _(
        "With these {size} bytes the buffers reach byte {stop} of UB, {excess} more than its {capacity}. "
        "In bytes, largest first: {buffers}. Use smaller tiles, and count every buffer in bytes of its own type.",
        size=stop - start,
        stop=stop,
        excess=stop - UB_BYTES,
        capacity=UB_BYTES,
        buffers=listed(sizes if len(sizes) <= _LISTED_BUFFERS else [*sizes[:_LISTED_BUFFERS], "..."]),
    )


def outside_array(core: Core, region: Region, array: GlobalArray) -> None:
    size, nbytes, padding = region.dtype.itemsize, array.nbytes, None
    words = {
        "first": region.start // size,
        "last": (region.stop - 1) // size,
        "size": nbytes // size,
        "name": core.name_of(region),
    }
    if region.role == "dst":
        what = _(
            "This writes elements {first} to {last} of {name}, which has {size}. A device writes whatever lies "
            "beside the array, or faults if nothing does.",
            **words,
        )
    else:
        what = _(
            "This reads elements {first} to {last} of {name}, which has {size}. A device reads whatever lies "
            "beside the array, or faults if nothing does.",
            **words,
        )
    if region.start >= 0 and region.stop <= malloc_size(nbytes):
        padding = _(
            "An array that comes straight from aclrtMalloc has room for this, since that rounds the size up to 32 "
            "bytes and adds 32; a slice of a larger array has not. If yours always does, use gm_padding."
        )
    core.report("gm-out-of-bounds", sentences(what, padding))


def check_use(core: Core, region: Region, buffer: Buffer, start: int, align: int, lease: int) -> None:
    """`start` and `lease` are the tensor's."""
    if start % align:
        detail = _(
            "{role} starts {past} bytes past a {align}-byte boundary of UB, so a device would stop with an address "
            "error. Offsets into the {dtype} tensor {name} must be multiples of {step} elements here.",
            role=core.spell(region.role),
            name=core.name_of(region),
            past=start % align,
            align=align,
            dtype=str(region.dtype),
            step=align // region.dtype.itemsize,
        )
        core.stop("misaligned", detail)
    if lease != buffer.lease:
        if buffer.kind == "auto":
            what = _("{name} has been made again by a later pass.", name=core.name_of(region))
        else:
            what = _("{name} has been freed.", name=core.name_of(region))
        core.report("queue-misuse", sentences(what, _("Its bytes may hold another tile by now.")))


def check_bounds(core: Core, region: Region, buffer: Buffer, start: int, length: int) -> None:
    """`start` and `length` are the tensor's, in bytes."""
    size = region.dtype.itemsize
    if region.start < buffer.start or region.stop > buffer.stop:
        what = _(
            "{role} covers bytes {first} to {last} of {name}, which has {size} bytes ({elements} elements of "
            "{dtype}) from {site}.",
            role=core.spell(region.role),
            first=region.start - buffer.start,
            last=region.stop - 1 - buffer.start,
            name=core.name_of(region),
            size=buffer.stop - buffer.start,
            elements=(buffer.stop - buffer.start) // size,
            dtype=str(region.dtype),
            site=str(buffer.site),
        )
        if region.start < 0 or region.stop > UB_BYTES:
            core.stop("ub-out-of-bounds", sentences(what, _("That is outside UB altogether, so a device would stop.")))
        core.ub.share_bytes()
        core.report("ub-out-of-bounds", sentences(what, _("A device runs on into the neighbouring buffer.")))
    elif region.stop > whole_blocks(start + length):
        detail = _(
            "{role} covers {count} elements of {name}, whose size is {size}. Its buffer has room, and a device "
            "does not check, but the rest may belong to another tensor. Make the count and the size agree.",
            role=core.spell(region.role),
            count=(region.stop - start) // size,
            name=core.name_of(region),
            size=length // size,
        )
        core.report("ub-out-of-bounds", detail, severity="note")


def queue_name(core: Core, queue: object, buffers: list[Buffer]) -> str:
    """What the running line calls a queue."""
    names = [name for name, value in core.locator.names() if value is queue] + [each.name for each in buffers[:1]]
    return f"`{names[0]}`" if names else "TQue"


def no_buffers(core: Core, name: str) -> NoReturn:
    core.stop(
        "queue-misuse",
        _("{owner} has no buffers: give it some with {init_buffer} first.", owner=name, **core.spelled("init_buffer")),
    )


def none_idle(core: Core, queue: str, taken_at: Site) -> NoReturn:
    detail = _(
        "Every buffer of {queue} is in use, so a device would wait here for ever. "
        "The tensor taken in {site} has not been given back with {free_tensor}.",
        queue=queue,
        site=str(taken_at),
        **core.spelled("free_tensor"),
    )
    core.stop("queue-misuse", detail)


def queue_full(core: Core, queue: str, depth: int) -> None:
    detail = _(
        "{queue} is full: its depth is {depth}. A device would overwrite an entry. Call {deque} first, or make the "
        "queue deeper.",
        queue=queue,
        depth=depth,
        **core.spelled("deque"),
    )
    core.report("queue-misuse", detail)


def queue_empty(core: Core, queue: str) -> None:
    detail = _(
        "{queue} is empty: no {enque} matches this {deque}. A device would return a stale tensor.",
        queue=queue,
        **core.spelled("enque", "deque"),
    )
    core.report("queue-misuse", detail)


def wrong_form(core: Core, queue: str, depth: int) -> None:
    if depth:
        detail = _(
            "{queue} has depth {depth}, and the calls that fill in a given tensor need depth 0, so this would not "
            "compile. Use the form that returns a tensor.",
            queue=queue,
            depth=depth,
        )
    else:
        detail = _(
            "{queue} has depth 0, which allows only the calls that fill in a given tensor, so this would not compile. "
            "Give the queue depth 1.",
            queue=queue,
        )
    core.report("queue-misuse", detail)


def not_passable(core: Core, action: str, queue: str, owner: Buffer | None, was_own: bool, waiting: bool) -> None:
    """`owner` is the tensor's buffer, if that is not one of the queue's."""
    call = core.spell(action)
    if owner and was_own:
        problem = _("The tensor given to {call} was taken before {queue} got new buffers.", call=call, queue=queue)
    elif owner:
        problem = _(
            "The tensor given to {call} belongs to `{owner}`, not to {queue}.", call=call, owner=owner.name, queue=queue
        )
    elif waiting:
        problem = _(
            "The tensor given to {call} is still waiting in {queue}: {deque} it first.",
            call=call,
            queue=queue,
            **core.spelled("deque"),
        )
    else:
        problem = _("The tensor given to {call} has already been freed.", call=call)
    core.report("queue-misuse", sentences(problem, _("A device would not notice, and lose track of its buffers.")))


def too_many_buffers(core: Core, position: str, count: int, site: Site) -> NoReturn:
    detail = _(
        "This makes {count} queue buffers at {position}. They share {ids} event ids, so a device may hang. Use one "
        "larger buffer and slice it, or call {free_all_event} on the queues whose work is done.",
        count=count,
        position=position,
        ids=EVENT_IDS,
        free_all_event=site.source.spell("free_all_event"),
    )
    core.stop("queue-misuse", detail, site=site)


def no_event_id(core: Core, event: str) -> NoReturn:
    detail = _(
        "All {ids} ids of {event} are held: give one back with {release_event_id}.",
        ids=EVENT_IDS,
        event=event,
        **core.spelled("release_event_id"),
    )
    core.stop("field-range", detail)


def describe_conversion(dtype: DataType, given: Any, value: Any) -> str:
    words = {"given": show(given), "dtype": str(dtype), "value": show(value)}
    if dtype.is_int():
        return _(
            "The scalar {given} is converted to {dtype}, which holds no fraction, and silently becomes {value}.",
            **words,
        )
    if value == 0:
        return _(
            "The scalar {given} is converted to {dtype}, whose smallest positive value is {limit:.3g}, and silently "
            "becomes {value}.",
            limit=dtype.smallest_subnormal,
            **words,
        )
    return _(
        "The scalar {given} is converted to {dtype}, whose largest value is {limit}, and silently becomes {value}.",
        limit=show(dtype.max),
        **words,
    )


def scalar_overflow(core: Core, given: Any, dtype: DataType, value: float) -> None:
    detail = _(
        "{given} does not fit {dtype}, whose largest value is {limit}: it gives {value}.",
        given=given,
        dtype=str(dtype),
        limit=show(dtype.max),
        value=value,
    )
    core.report("overflow", detail)


def scalar_wrap(core: Core, what: str, dtype: DataType, value: int) -> None:
    detail = _(
        "{what} does not fit {dtype} ({least} to {most}), and wraps to {value}.",
        what=what,
        dtype=str(dtype),
        least=dtype.min,
        most=dtype.max,
        value=value,
    )
    core.report("int-wrap", detail)


def constant_too_large(core: Core, value: Any, dtype: DataType) -> NoReturn:
    detail = _(
        "The constant {value} does not fit {dtype}, which holds {least} to {most}.",
        value=value,
        dtype=str(dtype),
        least=dtype.min,
        most=dtype.max,
    )
    core.stop("field-range", detail)


def never_freed(core: Core, buffer: Buffer, site: Site) -> None:
    detail = _(
        "The tensor taken from `{queue}` here is never freed. Nothing waits for its buffer in this launch, but one "
        "more tile might, and would hang. Call {free_tensor} after its last use.",
        queue=buffer.name,
        free_tensor=site.source.spell("free_tensor"),
    )
    core.report("queue-misuse", detail, site=site, severity="note")
