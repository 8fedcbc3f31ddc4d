"""Sums, maxima and minima: of a whole tensor, of each repeat, of each block, or of each pair.

All take one path. The live lanes are laid into a grid with one row for each result, and each row is folded.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..device.chip import BLOCK_BYTES, Pipe, whole_blocks
from ..device.core import Core
from ..device.findings import show
from ..device.marks import Lanes, Taint, taints
from ..device.trace import Instruction, Region
from ..numerics.dtypes import DataType, half, uint16, uint32
from ..numerics.rounding import Array, all_finite, settle
from ..numerics.summation import blocked_sum, tree_sum
from ..text import _, sentences
from .alu import MATERIAL_SHARE, Alu, describe_invalid, describe_overflow
from .lanes import (
    LiveLanes,
    Placement,
    Strides,
    count_form,
    count_in_normal_mode,
    field,
    lane_numbers,
    mask_form,
    operand,
    place,
)  # fmt: skip
from .params import ReduceOrder
from .table import Op
from .tensors import LocalTensor
from .vector import check_dtypes, check_local, width_of


class Grid:
    """An instruction's lanes in rows of `row`, one row for each result. Rows with no live lane are left out."""

    def __init__(self, source: Lanes, lanes: LiveLanes, row: int) -> None:
        self.repeat = min(row, lanes.width)
        self.live, where = _grid_shape(lanes, row)
        self.values = self._laid_out(source.values, where, -0.0)  # the one value that changes no sum
        self.marks = None if source.marks is None else self._laid_out(source.marks, where, 0)

    def _laid_out(self, flat: Array, where: Array | slice, filler: float) -> Array:
        if len(flat) == self.live.size:
            return flat.reshape(self.live.shape)
        full = np.full(self.live.size, filler, flat.dtype)
        full[where] = flat
        return full.reshape(self.live.shape)


@lru_cache(maxsize=64)
def _grid_shape(lanes: LiveLanes, row: int) -> tuple[Array, Array | slice]:
    """Which cells of the grid are live, and the place of each lane among all the cells."""
    live = np.zeros(lanes.repeats * lanes.width, bool)
    live[lane_numbers(lanes)] = True
    grid = live.reshape(-1, row)
    grid = grid[grid.any(axis=1)]
    return grid, slice(lanes.lanes) if grid.ravel()[: lanes.lanes].all() else np.flatnonzero(grid)


class Fold(NamedTuple):
    values: Array
    marks: Array | None = None
    position: Any = None  # where in its row a max or min was found


def _sum(alu: Alu, grid: Grid, in_sequence: bool) -> Fold:
    def add_up(addends: Array, saturate: bool = alu.saturates) -> Array:
        return blocked_sum(addends, grid.repeat, saturate) if in_sequence else tree_sum(addends, saturate)

    totals, marks = add_up(grid.values), None
    if grid.marks is not None:
        marks, padded = grid.marks.max(axis=1), taints(grid.marks) == Taint.PADDING
        if padded.any():
            without = add_up(np.where(padded, totals.dtype.type(-0.0), grid.values))
            marks = _judge_padding(alu, totals, without, marks, grid.live & ~padded)
    return Fold(totals, _judge_sums(alu, grid, totals, add_up(grid.values, False) if alu.saturates else totals, marks))


def _extreme(sign: int, alu: Alu, grid: Grid, in_sequence: bool) -> Fold:
    values, index = _winners(sign, alu, grid, grid.live)
    if grid.marks is None:
        return Fold(values, None, index)
    # What lost leaves no trace, unless it is junk or the like, which might as well have won.
    gravest, padded = grid.marks.max(axis=1), taints(grid.marks) == Taint.PADDING
    marks: Any = np.where(taints(gravest) > Taint.INVALID, gravest, grid.marks[np.arange(len(index)), index])
    if padded.any():
        real = grid.live & ~padded
        marks = _judge_padding(alu, values, _winners(sign, alu, grid, real)[0], marks, real)
    return Fold(values, marks, index)


def _winners(sign: int, alu: Alu, grid: Grid, live: Array) -> tuple[Array, Array]:
    """The largest or smallest of each row, and the first lane that holds it. A NaN wins, and +0 is above -0."""
    values = grid.values
    if alu.saturates:  # each block or repeat is clamped by itself, so a NaN turns only that part into 0
        has_nan = (np.isnan(values) & live).reshape(-1, grid.repeat).any(axis=1).repeat(grid.repeat)
        values = np.where(has_nan.reshape(values.shape), values.dtype.type(0), values)
    wide = values.astype(np.float64)
    rank = np.where(wide == 0, np.copysign(1e-300, wide), wide) * sign
    index = np.where(live, np.clip(rank, -1e300, 1e300), -np.inf).argmax(axis=1)
    return values[np.arange(len(index)), index], index


def _judge_padding(alu: Alu, values: Array, without: Array, marks: Array, real: Array) -> Array | None:
    """Padding is harmless if the result is the same without it. A row of nothing but padding stays padding."""
    rests_on_padding = (taints(marks) == Taint.PADDING) & real.any(axis=1)
    changed = rests_on_padding & (values != without) & ~(np.isnan(values) & np.isnan(without))
    marks = np.where(rests_on_padding & ~changed, 0, marks)
    describe = partial(_describe_padding, alu.core.spell(alu.instruction.op), alu.instruction.site)
    return alu.core.mark(Taint.PADDING_USED, alu.instruction, changed, marks, describe, values, without)


def _describe_padding(op: str, site: Any, result: Any, without: Any) -> str:
    return _(
        "{op} in {site} counts such lanes, and gives {result} where the real ones give {without}. "
        "Reduce over the real lanes only, or pad with a value that is still neutral by then.",
        op=op, site=site, result=show(result), without=show(without),
    )  # fmt: skip


def _judge_sums(alu: Alu, grid: Grid, totals: Array, unclamped: Array, marks: Array | None) -> Array | None:
    mark, finite = alu.core.mark, all_finite(unclamped)
    if finite and alu.dtype is not half:  # UB is too small for a float32 sum to lose a material share
        return marks
    wide = grid.values.astype(np.float64)
    exact, counts, failed = wide.sum(axis=1), grid.live.sum(axis=1), ~np.isfinite(unclamped)
    if not finite:
        overflow, describe = failed & np.isfinite(exact), partial(_describe_sum, alu.dtype)
        marks = mark(Taint.OVERFLOW, alu.instruction, overflow, marks, describe, totals, counts, exact)
        invalid = np.isnan(unclamped) & ~np.isfinite(exact) & ~np.isnan(wide).any(axis=1)
        describe = partial(describe_invalid, "inf + -inf", alu.dtype)
        marks = mark(Taint.INVALID, alu.instruction, invalid, marks, describe, totals)
    absorbed = ~failed & (np.abs(totals - exact) > MATERIAL_SHARE * np.abs(wide).sum(axis=1))
    if (absorbed := absorbed if marks is None else absorbed & (marks == 0)).any():
        row = int(absorbed.argmax())
        detail = _(
            "These {n} lanes add up to {exact}, but in {dtype} the sum is {total}: its running total outgrew the "
            "addends. Cast to float32 first.",
            n=int(counts[row]), exact=show(exact[row]), dtype=alu.dtype, total=show(totals[row]),
        )  # fmt: skip
        alu.core.report("absorbed", detail)
    return marks


def _describe_sum(dtype: DataType, total: Any, count: int, exact: float) -> str:
    fact = _("These {n} lanes add up to {exact}.", n=int(count), exact=show(exact))
    return sentences(fact, describe_overflow(_("The sum"), dtype, total, exact))


_FOLDS: dict[Any, Any] = {np.sum: _sum, np.max: partial(_extreme, 1), np.min: partial(_extreme, -1)}


def _reduce(
    core: Core, op: Op, lanes: LiveLanes, source: Region, target: Region, row: int, in_sequence: bool = False
) -> tuple[Instruction, Fold]:
    """Fold every `row` lanes into one result."""
    instruction = core.issue(op, lanes.form, Pipe.VECTOR, target, (source,), lanes.repeats)
    grid, alu = Grid(core.load(instruction, source), lanes, row), Alu(core, instruction, source.dtype)
    instruction.feeds = partial(_lanes_behind, lanes, row, target.lanes // len(grid.values))
    fold = _FOLDS[op.exact](alu, grid, in_sequence)
    if not all_finite(fold.values):
        fold = fold._replace(values=settle(fold.values, alu.dtype, alu.saturates))
    return instruction, fold


def _lanes_behind(lanes: LiveLanes, row: int, lanes_per_result: int, lane: int) -> Array:
    rows = lane_numbers(lanes) // row
    return np.flatnonzero(rows == np.unique(rows)[lane // lanes_per_result])


def _in_order(fold: Fold, order: ReduceOrder, target: Region) -> Lanes:
    """Values and indices as they are stored. An index is raw unsigned bits, in a slot of the values' type."""
    values, marks, index = fold
    if order == ReduceOrder.ORDER_ONLY_VALUE:
        return Lanes(values, marks)
    unsigned = uint16 if target.dtype.itemsize == 2 else uint32
    indices = index.astype(unsigned.dtype).view(target.dtype.dtype)
    if order == ReduceOrder.ORDER_ONLY_INDEX:
        return Lanes(indices, marks)
    step = 1 if order == ReduceOrder.ORDER_VALUE_INDEX else -1
    formats = np.tile([target.dtype.code, unsigned.code][::step], len(values))
    pairs = np.column_stack([values, indices][::step]).ravel()
    return Lanes(pairs, None if marks is None else marks.repeat(2), formats)


def of_tensor(
    core: Core, op: Op, dst: LocalTensor, src: LocalTensor, shared_tmp_buffer: Any, cal_index: Any = False, **rest: Any
) -> None:
    check_local(core, op, src, dst, shared_tmp_buffer)
    check_dtypes(core, op.name, op.dtypes, src, dst, shared_tmp_buffer)
    (lanes, strides), size = _tensor_extent(core, op, width_of(src), rest), src.dtype.itemsize
    if not lanes.lanes:
        return
    source, sums, in_sequence = operand(core, "src", src, lanes, strides), op.exact is np.sum, "count" in rest
    stored = 2 * size if cal_index else size
    target = dst.region(core, "dst", 0, stored, align=stored)
    work_bytes = 0 if sums and in_sequence else _work_bytes(lanes, size, sums, bool(cal_index))
    work = shared_tmp_buffer.region(core, "shared_tmp_buffer", 0, work_bytes)
    instruction, fold = _reduce(core, op, lanes, source, target, lanes.repeats * lanes.width, in_sequence)
    if lanes.repeats > 1 and work_bytes:
        core.ordering.touch_ub(instruction, work, True)
        core.ub.forget_part(work.home, work.start, work.stop)
    if cal_index:
        fold = fold._replace(position=_index_in_source(core, op, fold.position, lanes, strides, src.dtype))
    order = ReduceOrder.ORDER_VALUE_INDEX if cal_index else ReduceOrder.ORDER_ONLY_VALUE
    core.store(instruction, target, _in_order(fold, order, target))
    # Except in these cases, the vendor's routine ends by waiting for the vector pipe and storing dst as a scalar.
    stays_on_vector = lanes.repeats == 1 if cal_index else sums and not in_sequence and lanes.repeats > lanes.width
    if not stays_on_vector:
        core.ordering.scalar.wait(core.ordering.vector.signal())


def _tensor_extent(core: Core, op: Op, width: int, given: dict[str, Any]) -> tuple[LiveLanes, Strides]:
    if "count" not in given:
        strides = 1, field(core, "src_rep_stride", given["src_rep_stride"], 16)
        return mask_form(core, given["mask"], given["repeat_time"], width, repeat_bits=31), strides
    if op.exact is not np.sum:
        return count_in_normal_mode(core, op.name, given["count"], width), None
    return count_form(core, given["count"], width, given["is_set_mask"]), None if given["is_set_mask"] else (1, 8)


def _index_in_source(core: Core, op: Op, position: Array, lanes: LiveLanes, strides: Strides, dtype: DataType) -> Array:
    """The index counts elements of src, those between the repeats too."""
    if strides:
        repeat, lane = np.divmod(position, lanes.width)
        position = repeat * strides[1] * BLOCK_BYTES // dtype.itemsize + lane
    if dtype is half and position[0] > uint16.max:
        detail = _(
            "The element that {op} found is at index {index}, but for half the index has 16 bits, and ends at 65535. "
            "Reduce at most 65536 elements at a time, and add each part's start to its index.",
            op=core.spell(op.name), index=int(position[0]),
        )  # fmt: skip
        core.report("field-range", detail, lesson="09_rows")
    return position


def _work_bytes(lanes: LiveLanes, size: int, sums: bool, with_index: bool) -> int:
    """How much of the work buffer the partial results take."""
    if sums:
        return whole_blocks(lanes.repeats * size)
    steps = [2 * lanes.repeats]  # a value and an index for each repeat
    if with_index:  # finding the index takes one more step, or two if that one leaves more than a pair
        steps.append(2 * -(-steps[0] // lanes.width))
        if steps[1] > 2:
            steps.append(2 * -(-steps[1] // lanes.width))
    return sum(whole_blocks(elements * size) for elements in steps)


def of_parts(
    part_bytes: int | None, core: Core, op: Op, dst: Any, src: Any, mask: Any, is_set_mask: bool, **rest: Any
) -> None:
    """One result for each part of `part_bytes`, or for each pair if that is None."""
    check_local(core, op, src, dst)
    check_dtypes(core, op.name, op.dtypes, src, dst)
    names = "dst_rep_stride", "src_blk_stride", "src_rep_stride"
    dst_stride, *src_strides = (field(core, name, rest[name], 16) for name in names)
    lanes = mask_form(core, mask, rest.get("repeat", rest.get("repeat_time")), width_of(src), is_set_mask)
    if not lanes.lanes:
        return
    order = ReduceOrder(rest.get("order", ReduceOrder.ORDER_ONLY_VALUE))
    source = operand(core, "src", src, lanes, (src_strides[0], src_strides[1]))
    dst = dst.reinterpret_cast(uint32) if order == ReduceOrder.ORDER_ONLY_INDEX else dst
    row = part_bytes // src.dtype.itemsize if part_bytes else 2
    size, slots = dst.dtype.itemsize, 2 if order <= ReduceOrder.ORDER_INDEX_VALUE else 1
    align = min(lanes.width // row * slots * size, BLOCK_BYTES)
    target = dst.region(core, "dst", *_place_results(lanes, row, size, slots, dst_stride), align=align)
    instruction, fold = _reduce(core, op, lanes, source, target, row)
    core.store(instruction, target, _in_order(fold, order, target))


@lru_cache(maxsize=64)
def _place_results(lanes: LiveLanes, row: int, size: int, slots: int, dst_stride: int) -> Placement:
    """dst_stride counts the outputs of whole repeats. Parts that are masked off write nothing."""
    in_repeat = lanes.width // row
    repeat, part = np.divmod(np.unique(lane_numbers(lanes) // row), in_repeat)
    firsts = (repeat * dst_stride * in_repeat + part) * slots
    return place((firsts[:, None] + np.arange(slots)).ravel() * size, size)
