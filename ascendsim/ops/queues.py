"""TPipe, which hands out UB, and the queues that pass its buffers from one pipe to the next."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any, NoReturn

from ..device import OnFirstUse
from ..device.chip import BLOCK_BYTES, EVENT_IDS, MAX_BUFFERS
from ..device.core import Core, this_core
from ..device.ordering import START, PipeClock
from ..device.site import Site
from ..device.trace import Buffer, Clock, QueueEvent
from ..numerics.dtypes import DataType, int8, int32
from ..text import _
from .params import HardEvent, TPosition
from .scalars import Scalar, integer
from .tensors import LocalTensor, check_position, claim

if TYPE_CHECKING:
    from . import faults
else:
    faults = OnFirstUse(".faults", __package__)

_new = object.__new__
_GM, _VECIN, _VECOUT = TPosition.GM, TPosition.VECIN, TPosition.VECOUT


def _pipes(core: Core, src: TPosition, dst: TPosition) -> tuple[PipeClock, PipeClock]:
    """The pipe that fills a buffer on its way from `src` to `dst`, and the pipe that uses it."""
    pipes, straight_through = core.ordering, (src, dst) == (_VECIN, _VECOUT)
    producer = pipes.mte2 if src == _GM or straight_through else pipes.vector
    consumer = pipes.mte3 if dst == _GM or straight_through else pipes.vector
    return producer, consumer


class TQueBind:
    """A queue between two positions. Its four calls carry the synchronisation between two pipes.

    deque makes the consumer wait for what the producer did before enque, and alloc_tensor makes the producer wait for
    what the consumer did before free_tensor.
    """

    def __init__(
        self, src: TPosition = TPosition.VECIN, dst: TPosition = TPosition.VECIN, depth: int = 0, mask: int = 0
    ) -> None:
        self._core = this_core()
        self._position = TPosition(dst if src == _GM else src)
        self._kind = self._position.name
        check_position(self._position)
        self._producer, self._consumer = _pipes(self._core, src, dst)
        self._depth = integer(depth, "depth")
        self._buffers: list[Buffer] = []
        # A buffer that is in neither of these two is held by the kernel.
        self._idle: dict[Buffer, Clock] = {}  # with what must finish before it is filled again
        self._queued: deque[tuple[Buffer, Clock]] = deque()
        self._taken_at: dict[Buffer, Site] = {}
        self._turns: Iterator[Buffer] = iter(())
        self._pipe: TPipe | None = None
        self._holds_events, self._logs = False, self._core.trace.logs_queues

    # These four run three times for each instruction of a typical loop, so each is written out in full.

    def alloc_tensor(self, dtype: Any = None, tensor: LocalTensor | None = None) -> LocalTensor:
        """Take a free buffer. It holds junk, or the last tile that was in it."""
        core, idle = self._core, self._idle
        if not (idle and self._holds_events):
            self._check_ready()
        for buffer in self._turns:
            if buffer in idle:
                break
        self._producer.wait(idle.pop(buffer))
        core.ub.forget(buffer)
        core.scalar_ops += 1
        self._taken_at[buffer] = core.locator.here()
        if self._logs:
            self._log("alloc_tensor", buffer)
        return self._hand_out(buffer, tensor or dtype)

    def enque(self, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: Any = None) -> None:
        """Hand a filled tensor on."""
        core = self._core
        buffer: Any = tensor._buffer if isinstance(tensor, LocalTensor) else None
        if buffer not in self._buffers or buffer.lease != tensor._lease or buffer.queued:
            return self._refuse(tensor, "enque")
        if self._queued and len(self._queued) >= self._depth > 0:
            faults.queue_full(core, self._name(), self._depth)
        producer = self._producer if src_user_pos is None else _pipes(core, src_user_pos, dst_user_pos)[0]
        self._queued.append((buffer, producer.waited & producer.others | producer.stamp))  # its signal()
        buffer.queued = True
        core.scalar_ops += 1
        if self._logs:
            self._log("enque", buffer)

    def deque(
        self, dtype: Any = None, src_user_pos: Any = None, dst_user_pos: Any = None, tensor: LocalTensor | None = None
    ) -> LocalTensor:
        """Take the tensor that was handed on first, once it is ready."""
        core = self._core
        buffer, filled = self._queued.popleft() if self._queued else self._stale()
        buffer.queued = False
        consumer = self._consumer if src_user_pos is None else _pipes(core, src_user_pos, dst_user_pos)[1]
        consumer.wait(filled)
        core.scalar_ops += 1
        if self._logs:
            self._log("deque", buffer)
        return self._hand_out(buffer, tensor or dtype)

    def free_tensor(self, tensor: LocalTensor) -> None:
        """Give a tensor's buffer back."""
        core = self._core
        buffer: Any = tensor._buffer if isinstance(tensor, LocalTensor) else None
        if buffer not in self._buffers or buffer.lease != tensor._lease or buffer.queued:
            return self._refuse(tensor, "free_tensor")
        buffer.lease += 1
        consumer = self._consumer
        self._idle[buffer] = consumer.waited & consumer.others | consumer.stamp  # its signal()
        core.scalar_ops += 1
        if self._logs:
            self._log("free_tensor", buffer)

    def has_tensor_in_que(self) -> Scalar:
        return Scalar(int(bool(self._queued)), int8)

    def has_idle_buffer(self) -> Scalar:
        return Scalar(int(bool(self._idle)), int8)

    def vacant_in_que(self) -> Scalar:
        return Scalar(int(len(self._queued) < self._depth), int8)

    def get_tensor_count_in_que(self) -> Scalar:
        return Scalar(len(self._queued), int32)

    def free_all_event(self) -> None:
        """Wait for the consumer now, not at the next alloc_tensor, and leave the event ids to other queues."""
        if not self._depth:
            detail = _("{free_all_event} does not work on a queue of depth 0.", **self._core.spelled("free_all_event"))
            self._core.report("queue-misuse", detail)
        for clock in self._idle.values():
            self._producer.wait(clock)
        if self._pipe:
            self._pipe._release_events(self)

    def _log(self, action: str, buffer: Buffer) -> None:
        if not (trace := self._core.trace).partial:
            trace.queue_events.append(QueueEvent(len(trace.instructions), action, buffer, self._core.here()))

    def _hand_out(self, buffer: Buffer, dtype_or_handle: Any) -> LocalTensor:
        if type(dtype_or_handle) is DataType and self._depth:
            tensor = _new(LocalTensor)
            tensor.dtype = dtype_or_handle
        else:
            tensor = self._handle(dtype_or_handle)
        tensor._buffer = buffer
        tensor._lease = buffer.lease
        tensor._start = buffer.start
        tensor._size = buffer.stop - buffer.start
        return tensor

    def _handle(self, given: Any) -> LocalTensor:
        """A queue of depth 0 fills in a given tensor, and no other queue does."""
        if not isinstance(given, LocalTensor | DataType):
            raise TypeError(_("Give the type of the tensor, as in alloc_tensor(asc.half) or deque(x.dtype)."))
        if self._depth or isinstance(given, DataType):
            faults.wrong_form(self._core, self._name(), self._depth)
        return LocalTensor(given) if isinstance(given, DataType) else given

    def _check_ready(self) -> None:
        if self._pipe is None:
            faults.no_buffers(self._core, self._name())
        if not self._idle:
            faults.none_idle(self._core, self._name(), self._taken_at[next(self._turns)])
        self._pipe._take_events(self)

    def _stale(self) -> tuple[Buffer, Clock]:
        """What an empty queue gives: the buffer whose turn came last."""
        if not self._buffers:
            faults.no_buffers(self._core, self._name())
        faults.queue_empty(self._core, self._name())
        return [next(self._turns) for _buffer in self._buffers][-1], START

    def _refuse(self, tensor: Any, action: str) -> None:
        if not isinstance(tensor, LocalTensor):
            raise TypeError(
                _("{call} takes a tensor from this queue, not a {kind}.", call=action, kind=type(tensor).__name__)
            )
        buffer = tensor._buffer
        owner, waiting = None if buffer in self._buffers else buffer, buffer.queued and tensor._lease == buffer.lease
        faults.not_passable(self._core, action, self._name(), owner, buffer in self._taken_at, waiting)

    def _check_given_back(self) -> None:
        for buffer in self._buffers:
            if buffer not in self._idle:
                faults.never_freed(self._core, buffer, self._taken_at[buffer])

    def _name(self) -> str:
        return faults.queue_name(self._core, self, self._buffers)


class TQue(TQueBind):
    """A VECIN queue carries tiles from MTE2 to the vector pipe, and a VECOUT queue from there to MTE3.

    `depth` is how many tensors may wait in it at once. Double buffering is set by init_buffer's `num`, not here.
    """

    def __init__(self, pos: TPosition = TPosition.VECIN, depth: int | None = None, mask: int = 0) -> None:
        if depth is None:
            raise TypeError(_("TQue needs a depth, as in TQue(asc.TPosition.VECIN, 1)."))
        super().__init__(_GM if pos == _VECIN else pos, _GM if pos == _VECOUT else pos, depth)


class TBuf:
    """One scratch buffer. It keeps its contents, and synchronises nothing."""

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        check_position(pos)
        self._position = TPosition(pos)
        self._buffer: Buffer | None = None

    def get(self, dtype: DataType, len: Any = None, shape: Any = None) -> LocalTensor:
        """The buffer as a tensor, of `len` elements if that is given."""
        return self.get_with_offset(len, 0, dtype)

    def get_with_offset(self, size: Any, buf_offset: Any, dtype: DataType) -> LocalTensor:
        """`size` elements, from byte `buf_offset` of the buffer."""
        core, offset = this_core(), integer(buf_offset, "buf_offset")
        if self._buffer is None:
            faults.no_buffers(core, "TBuf")
        if offset % BLOCK_BYTES:
            core.stop(
                "misaligned",
                _("The offset is {offset}, and must be a multiple of {block} bytes.", offset=offset, block=BLOCK_BYTES),
            )
        tensor = LocalTensor(dtype).bind(self._buffer)
        tensor._start += offset
        tensor._size -= offset
        if size is not None:
            tensor.set_size(size)
            tensor.region(core, "tensor", 0, tensor._size)
        return tensor

    def alloc_tensor(self, dtype: DataType) -> LocalTensor:
        """The same as `get`. A TBuf inherits this call from the queues."""
        return self.get(dtype)

    def free_tensor(self, tensor: LocalTensor) -> None:
        """Does nothing: the tensor of a TBuf need not be given back."""

    def enque(self, *_given: Any, **_named: Any) -> NoReturn:
        this_core().stop("queue-misuse", _("A TBuf is no queue, and cannot pass a tensor on. Use a TQue."))

    deque = enque


class TPipe:
    """Owns UB and the event ids. A kernel has one."""

    def __init__(self) -> None:
        self._core: Core = this_core()
        if self._core.allocations.pipe:
            self._core.report("queue-misuse", _("This is a second TPipe. On a device both would hand out the same UB."))
        self.init()

    def init(self) -> None:
        self._core.allocations.pipe = self
        self._made: dict[str, int] = defaultdict(int)  # buffers, by kind
        self._with_events: dict[str, int] = defaultdict(int)  # those of queues that are in use
        self._held_ids: set[tuple[HardEvent, int]] = set()
        self._one_too_many: tuple[str, Site] | None = None
        self._shares_events = False

    def init_buffer(self, que: Any = None, num: Any = None, len: Any = None, *, buf: TBuf | None = None) -> None:
        """`init_buffer(queue, num, len)`: num buffers of len **bytes** each. `init_buffer(tbuf, num)`: num bytes."""
        core, owner = self._core, que or buf
        if isinstance(owner, TBuf) and (num is None) != (len is None):
            self._count("TBuf", 1)
            owner._buffer = claim(core, "TBuf", integer(len if num is None else num, "len"), position=owner._position)
        elif isinstance(owner, TQueBind) and num is not None and len is not None:
            count, size, position = integer(num, "num"), integer(len, "len"), owner._position
            if count < 1:
                core.stop("field-range", _("A queue needs at least 1 buffer, not {count}.", count=count))
            self._count(owner._kind, count)
            owner._buffers = [claim(core, owner._kind, size, None, slot, position) for slot in range(count)]
            owner._idle, owner._turns = dict.fromkeys(owner._buffers, START), cycle(owner._buffers)
            core.allocations.last_checks.append(owner._check_given_back)
            owner._pipe, owner._holds_events = self, False
            for buffer in owner._buffers:
                buffer.keeps_tiles = False
        else:
            raise TypeError(
                _("Write init_buffer(queue, number of buffers, bytes in each), or init_buffer(tbuf, bytes).")
            )

    def _count(self, kind: str, count: int) -> None:
        self._made[kind] += count
        if kind in ("VECIN", "VECOUT") and self._made[kind] > EVENT_IDS and not self._one_too_many:
            self._one_too_many = kind, self._core.here()  # legal only if the queues take turns, which shows later
            self._core.allocations.last_checks.append(self._check_turns)
        if sum(self._made.values()) > MAX_BUFFERS:
            self._core.stop(
                "ub-capacity", _("A kernel may have {most} buffers at most. Slice a larger one.", most=MAX_BUFFERS)
            )

    def _take_events(self, queue: TQueBind) -> None:
        kind, queue._holds_events = queue._kind, True
        self._with_events[kind] += len(queue._buffers)
        if kind != "VECCALC" and self._with_events[kind] > EVENT_IDS:
            self._check_turns()
            faults.too_many_buffers(self._core, kind, self._with_events[kind], self._core.here())

    def _release_events(self, queue: TQueBind) -> None:
        if queue._holds_events:
            self._with_events[queue._kind] -= len(queue._buffers)
        self._shares_events, queue._holds_events = True, False

    def _check_turns(self) -> None:
        if self._one_too_many and not self._shares_events:
            kind, site = self._one_too_many
            faults.too_many_buffers(self._core, kind, self._made[kind], site)

    def fetch_event_id(self, event: HardEvent = HardEvent.V_S) -> Scalar:
        """A free event id. It stays free, so asking twice gives the same one."""
        for event_id in range(EVENT_IDS):
            if (event, event_id) not in self._held_ids:
                return Scalar(event_id, int32)
        faults.no_event_id(self._core, HardEvent(event).name)

    def alloc_event_id(self, event: HardEvent = HardEvent.V_S) -> Scalar:
        event_id = self.fetch_event_id(event)
        self._held_ids.add((event, event_id.value))
        return event_id

    def release_event_id(self, id: Any, event: HardEvent = HardEvent.V_S) -> None:
        self._held_ids.discard((event, integer(id, "id")))

    def reset(self) -> None:
        """Wait for every pipe, and start handing out UB from the beginning."""
        self._check_turns()
        allocations = self._core.allocations
        self._core.ordering.barrier()
        for buffer in allocations.buffers:
            if buffer.kind != "raw":
                self._core.ub.forget(buffer)
        allocations.top = 0
        allocations.buffers.clear()
        self.init()

    def destroy(self) -> None:
        self.reset()
        self._core.allocations.pipe = None


def get_tpipe_ptr() -> TPipe:
    core = this_core()
    if core.allocations.pipe is None:
        core.stop("queue-misuse", _("This kernel has no TPipe yet."))
    return core.allocations.pipe
