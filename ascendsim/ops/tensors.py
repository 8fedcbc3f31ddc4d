"""Buffers, pointers and tensors. A tensor is only an address and a type: the bytes live in GM or UB."""

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..device import OnFirstUse
from ..device.chip import BLOCK_BYTES, UB_BYTES, whole_blocks
from ..device.core import Core, this_core
from ..device.findings import NotSimulatedError
from ..device.marks import Lanes
from ..device.ordering import SCALAR
from ..device.trace import Buffer, GlobalArray, Layout, Region
from ..numerics.dtypes import DataType, as_dtype, int32, uint32, uint64
from ..text import _
from .params import TPosition
from .scalars import Scalar, coerce, integer, mark_when_moved
from .table import Family, Op

if TYPE_CHECKING:
    from . import faults
else:
    faults = OnFirstUse(".faults", __package__)

GET_VALUE, SET_VALUE = (Op(name, Family.SCALAR, pipe=SCALAR) for name in ("get_value", "set_value"))
_IN_UB, _new = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC), object.__new__


def check_position(position: TPosition) -> None:
    if position not in _IN_UB:
        raise NotSimulatedError(
            _("TPosition.{name} is not simulated: only VECIN, VECOUT and VECCALC.", name=TPosition(position).name)
        )


def claim(
    core: Core, kind: str, size: int, start: int | None = None, slot: int = 0, position: int = TPosition.VECCALC
) -> Buffer:
    """Set `size` bytes of UB aside, rounded up to whole blocks: at `start`, or else after the last buffer."""
    allocations = core.allocations
    if size < 0:
        core.stop("field-range", _("A buffer cannot have {size} bytes.", size=size))
    size = whole_blocks(size)
    if start is None:
        start, allocations.top = allocations.top, allocations.top + size
    elif known := allocations.raw.get((kind, start, start + size)):
        return known  # such a tensor is often made anew in every pass
    stop = start + size
    buffer = Buffer(core.index, start, stop, kind, core.here(), slot, position)
    if start < 0 or stop > UB_BYTES:
        core.stop("ub-capacity", faults.describe_full([*allocations.buffers, buffer]))
    first, last = start // BLOCK_BYTES, whole_blocks(stop) // BLOCK_BYTES
    if allocations.taken.find(1, first, last) >= 0:
        core.ub.share_bytes()
    allocations.taken[first:last] = b"\1" * (last - first)
    if kind in ("raw", "scratch"):
        allocations.raw[kind, start, stop] = buffer
    if kind != "scratch":
        allocations.highest = max(allocations.highest, stop)
        allocations.buffers.append(buffer)
    core.ub.add(buffer)
    core.trace.buffers.append(buffer)
    return buffer


class GlobalAddress:
    """What an array argument becomes: a pointer into GM. `x + n` points n elements further on."""

    __slots__ = ("_array", "_start", "dtype")

    def __init__(self, array: GlobalArray, start: int = 0, dtype: DataType | None = None) -> None:
        self._array, self._start, self.dtype = array, start, dtype or array.dtype

    def __add__(self, offset: Any) -> "GlobalAddress":
        return GlobalAddress(self._array, self._start + integer(offset, "offset") * self.dtype.itemsize, self.dtype)

    def __getitem__(self, index: Any) -> NoReturn:
        name = self._array.name
        raise TypeError(
            _(
                "`{name}` is a pointer. Make a GlobalTensor, call its set_global_buffer({name}), and use that.",
                name=name,
            )
        )

    def __repr__(self) -> str:
        return f"GlobalAddress({self._array.name} + {self._start // self.dtype.itemsize}, {self.dtype})"


class Tensor:
    """What both kinds share: views, and access to one element by the scalar pipe."""

    __slots__ = ("_size", "_start", "dtype")
    _start: int  # in bytes
    _size: int  # in bytes, as get_size reports it; a device does not check accesses against it
    dtype: DataType

    def _view(self, start: int, dtype: DataType) -> Any:
        raise NotImplementedError

    def region(
        self, core: Core, role: str, first: int, span: int, layout: Layout | None = None, align: int = BLOCK_BYTES
    ) -> Region:
        """The `span` bytes from byte `first` of this tensor, checked against its bounds."""
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        """`t[k]` and `t[k:]` are the same thing: the tensor that starts k elements further on."""
        if type(index) is slice:
            if index.stop is not None or index.step is not None:
                raise TypeError(_("A tensor has no end to slice: write t[k:], and give the count to the instruction."))
            index = index.start
        if type(index) is Scalar and index.dtype is int32:
            index = index.value
        elif type(index) is not int:
            index = 0 if index is None else integer(index, "index")
        return self._view(self._start + index * self.dtype.itemsize, self.dtype)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(_("Tensors cannot be assigned to: write t.set_value(index, value)."))

    def __iter__(self) -> NoReturn:
        raise TypeError(_("Tensors cannot be looped over: use range and get_value."))

    def _element(self, core: Core, role: str, index: Any) -> Region:
        size = self.dtype.itemsize
        return self.region(core, role, integer(index, "index") * size, size, align=size)

    def _get(self, index: Any) -> Scalar:
        core = this_core()
        region = self._element(core, "src", index)
        instruction = core.issue(GET_VALUE, "scalar", SCALAR, None, (region,))
        lanes = core.load(instruction, region, as_bits=True)
        if lanes.marks is not None:
            core.launch.report.report_escape(
                lanes.marks,
                lambda: _(
                    "The result is read by {get_value} in {site}.",
                    site=str(instruction.site),
                    **core.spelled("get_value"),
                ),
            )
        elif lanes.formats is not None:  # such as the index of a max: harmless until it is used as a number
            lanes = core.as_numbers(instruction, region, lanes)
            core.keep(region, lanes)
        return Scalar(lanes.values.item(), self.dtype, 0 if lanes.marks is None else int(lanes.marks[0]))

    def _set(self, index: Any, value: Any) -> None:
        core = this_core()
        region = self._element(core, "dst", index)
        stored = np.array([coerce(core, value, self.dtype)], self.dtype.dtype)
        instruction = core.issue(SET_VALUE, "scalar", SCALAR, region, ())
        instruction.scalar, instruction.scalar_mark = stored[0], mark_when_moved(core, value)
        marks = np.array([instruction.scalar_mark]) if instruction.scalar_mark else None
        core.store(instruction, region, Lanes(stored, marks))

    def _not_simulated(self, *_given: Any, **_named: Any) -> NoReturn:
        raise NotSimulatedError(_("This method of a tensor is part of Ascend C, but is not simulated."))

    __call__ = get_shape_info = get_user_tag = _not_simulated
    set_addr_with_offset = set_l2_cache_hint = set_shape_info = set_user_tag = _not_simulated


class _Nowhere:
    """What a tensor holds until it is given memory. Any use of it says so."""

    def __getattr__(self, name: str) -> NoReturn:
        spelled = this_core().spelled("set_global_buffer")
        raise TypeError(_("This tensor has no memory yet. A GlobalTensor gets it from {set_global_buffer}.", **spelled))

    __format__ = __getattr__


_NOWHERE: Any = _Nowhere()


class GlobalTensor(Tensor):
    __slots__ = ("_array",)

    def __init__(self) -> None:
        self._array: GlobalArray = _NOWHERE
        self._start, self._size, self.dtype = 0, 0, _NOWHERE

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Any = None) -> None:
        """Point at GM. `buffer_size` is in elements, and a device does not check accesses against it."""
        if not isinstance(buffer, GlobalAddress):
            raise TypeError(
                _("set_global_buffer takes an array argument of the kernel, not a {kind}.", kind=type(buffer).__name__)
            )
        self._array, self._start, self.dtype = buffer._array, buffer._start, buffer.dtype
        self._size = 0 if buffer_size is None else integer(buffer_size, "buffer_size") * self.dtype.itemsize

    def _view(self, start: int, dtype: DataType) -> "GlobalTensor":
        view = _new(GlobalTensor)
        view._array, view._start, view.dtype = self._array, start, dtype
        view._size = self._size - start + self._start
        return view

    def region(
        self, core: Core, role: str, first: int, span: int, layout: Layout | None = None, align: int = BLOCK_BYTES
    ) -> Region:
        start = self._start + first
        region = Region(role, self._array, self.dtype, start, start + span, layout)
        if start < 0 or start + span > self._array.room:
            faults.outside_array(core, region, self._array)
        return region

    @property
    def _home(self) -> GlobalArray:
        return self._array

    get_position = Tensor._not_simulated

    def get_phy_addr(self, offset: Any = 0) -> GlobalAddress:
        """A pointer to element `offset`."""
        return GlobalAddress(self._array, self._start, self.dtype) + offset

    def get_value(self, offset: Any) -> Scalar:
        return self._get(offset)

    def set_value(self, offset: Any, value: Any) -> None:
        self._set(offset, value)

    def get_size(self) -> Scalar:
        return Scalar(max(self._size, 0) // self.dtype.itemsize, uint64)

    def __repr__(self) -> str:
        bound = self._array is not _NOWHERE
        return (
            f"GlobalTensor({self._array.name}[{self._start // self.dtype.itemsize}:], {self.dtype})"
            if bound
            else "GlobalTensor()"
        )


class LocalTensor(Tensor):
    """A tensor in UB. Made directly, it lies at byte `addr`, and nothing keeps other tensors out of its way."""

    __slots__ = ("_buffer", "_lease")
    _buffer: Buffer
    _lease: int

    def __init__(self, dtype: DataType, pos: TPosition | None = None, addr: Any = None, tile_size: Any = None) -> None:
        self.dtype = as_dtype(dtype)
        if pos is None and addr is None and tile_size is None:
            self._buffer, self._lease, self._start, self._size = _NOWHERE, 0, 0, 0
            return  # a handle for the in-place forms of alloc_tensor and deque
        if pos is None or addr is None or tile_size is None:
            raise TypeError(_("LocalTensor takes a dtype, a position, an address in bytes and a size in elements."))
        check_position(pos)
        size = integer(tile_size, "tile_size") * self.dtype.itemsize
        self.bind(claim(this_core(), "raw", size, integer(addr, "addr"), position=pos), size)

    def bind(self, buffer: Buffer, size: int | None = None) -> "LocalTensor":
        self._buffer, self._lease, self._start = buffer, buffer.lease, buffer.start
        self._size = buffer.stop - buffer.start if size is None else size
        return self

    def _view(self, start: int, dtype: DataType) -> "LocalTensor":
        view = _new(LocalTensor)
        view._buffer, view._lease, view._start, view.dtype = self._buffer, self._lease, start, dtype
        view._size = self._size - start + self._start
        return view

    def region(
        self, core: Core, role: str, first: int, span: int, layout: Layout | None = None, align: int = BLOCK_BYTES
    ) -> Region:
        start, buffer = self._start + first, self._buffer
        region = Region(role, buffer, self.dtype, start, start + span, layout, type(self) is not LocalTensor)
        inside = buffer.start <= start and start + span <= buffer.stop and first + span <= self._size
        if not inside or self._start % align or self._lease != buffer.lease:
            faults.check_use(core, region, buffer, self._start, align, self._lease)
            faults.check_bounds(core, region, buffer, self._start, self._size)
        return region

    @property
    def _home(self) -> Buffer:
        return self._buffer

    def get_phy_addr(self, offset: Any = 0) -> Scalar:
        """The address in UB of element `offset`."""
        return Scalar(self._start + integer(offset, "offset") * self.dtype.itemsize, uint64)

    def get_position(self) -> Scalar:
        return Scalar(int(self._buffer.position), int32)

    def get_value(self, index: Any) -> Scalar:
        return self._get(index)

    def set_value(self, index: Any, value: Any) -> None:
        self._set(index, value)

    def reinterpret_cast(self, dtype: DataType) -> "LocalTensor":
        """The same bits under another type. To keep the values instead, use `cast`."""
        return self._view(self._start, as_dtype(dtype))

    def get_size(self) -> Scalar:
        return Scalar(self._size // self.dtype.itemsize, int32)

    def get_length(self) -> Scalar:
        return Scalar(self._size, uint32)

    def set_size(self, size: Any = 0) -> None:
        self._size = integer(size, "size") * self.dtype.itemsize

    def set_buffer_len(self, data_len: Any) -> None:
        self._size = integer(data_len, "data_len")

    def __repr__(self) -> str:
        if self._buffer is _NOWHERE:
            return f"LocalTensor({self.dtype})"
        return f"LocalTensor({self.get_size()} of {self.dtype} at UB byte {self._start})"
