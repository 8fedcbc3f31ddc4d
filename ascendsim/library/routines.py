"""The library's vector routines. They are made of the public instructions, so they round as a kernel would."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BYTES
from ..device.core import Core, this_core
from ..numerics.dtypes import float32, half, int8, int16, int32, uint16, uint32
from ..numerics.rounding import RoundMode
from ..ops import elementwise
from ..ops.adv import broadcast
from ..ops.casts import cast
from ..ops.copies import data_copy_pad
from ..ops.lanes import field
from ..ops.params import DataCopyExtParams, ReduceOrder, SumParams
from ..ops.rows import whole_reduce_max, whole_reduce_sum
from ..ops.scalars import coerce
from ..ops.table import Family, Form, Kind, Op, Parameter, define
from ..ops.tensors import GlobalTensor, LocalTensor
from ..ops.vector import COUNT, DST, FLOATS, SRC, check_dtypes, check_local, check_params
from ..text import _
from . import formulas
from .host import int32_struct
from .running import evaluate, operands_of, routine, scratch

MAX_REPEATS = 248  # the most that fit the field, and leave the next result on a block
FILL_BYTES = 8192
TEMP = Parameter("temp_buffer", Kind.LOCAL, generic="uint8_t")
SoftmaxTiling = int32_struct(
    "SoftmaxTiling",
    "src_m src_k src_size out_max_m out_max_k out_max_size split_m split_k split_size reduce_m reduce_k reduce_size "
    "range_m tail_m tail_split_size tail_reduce_size",
)


def _flag(name: str) -> Parameter:
    return Parameter(name, Kind.FLAG, default=False, cpp="template")


def _forms(operands: Form, scalars: Form, *flags: Parameter) -> list[Form]:
    """pyasc puts the temporary tensor last, and C++ straight after the operands. The count may be left out."""
    optional = TEMP._replace(default=None, cpp="lacks")
    in_pyasc = [(*operands, *scalars, *count, optional, *flags) for count in ((COUNT,), ())]
    return [*in_pyasc, *((*operands, TEMP, *scalars, *count, *flags) for count in ((COUNT,), ()))]


def _count(core: Core, op: Op, dst: LocalTensor, src: LocalTensor, count: Any, temp: LocalTensor | None) -> int:
    check_local(core, op, dst, src, *([temp] if temp else []))
    return field(core, "count", src.get_size() if count is None else count, 31)


def _note_beyond(core: Core, src: LocalTensor, lanes: int, largest: float) -> None:
    region = src.region(core, "src", 0, lanes * src.dtype.itemsize)
    if core.ub.is_plain(region) and (beyond := np.abs(core.ub.values(region)) > largest).any():
        detail = _("This call is accurate only for inputs within ±{largest}, and this lane is not.", largest=largest)
        core.report("invalid", detail, severity="note", lane=int(beyond.argmax()))


def _function(
    name: str, summary: str, formula: Any = None, *, widens: bool = True, narrowing: RoundMode = RoundMode.CAST_NONE,
    overlap: str = "note", flags: tuple[str, ...] = ("is_reuse_source",), in_pyasc: bool = True,
    largest: float = 0,
) -> None:  # fmt: skip
    """A function of each lane. `overlap` is how grave it is to call it in place, or "" where the manual allows that."""
    formula = formula or getattr(formulas, name)

    def run(core: Core, op: Op, dst: Any, src: Any, count: Any = None, temp_buffer: Any = None, **options: Any) -> None:
        lanes = _count(core, op, dst, src, count, temp_buffer)
        check_dtypes(core, op.name, op.dtypes, dst, src)
        if overlap and dst._start == src._start:
            detail = _("The manual does not allow {op} in place. Give dst a buffer of its own.", op=core.spell(name))
            core.report("overlap", detail, severity=overlap)
        if largest:
            _note_beyond(core, src, lanes, largest)
        inner = float32 if widens or options.get("high_precision") else src.dtype
        chosen = partial(formula, high_performance=True) if options.get("high_performance") else formula
        with routine(core, name, may_overflow=formula in formulas.OVERFLOW_ON_PURPOSE) as step:
            evaluate(core, step, chosen, dst, src, lanes, temp_buffer, inner, narrowing)

    forms = _forms((DST, SRC), (), *map(_flag, flags))
    define(name, Family.LIBRARY, summary, forms, run, *FLOATS, namespace="adv", in_pyasc=in_pyasc)


_function("sigmoid", _("1 / (1 + exp(-x)), in the type of x."), widens=False, in_pyasc=False)
_function("silu", _("x / (1 + exp(-x)), in the type of x."), widens=False, overlap="error", in_pyasc=False)
_function(
    "gelu", _("The tanh form of GELU, in the type of x, or in float32 with high_precision."),
    widens=False, overlap="", flags=("high_precision", "high_performance"), in_pyasc=False,
)  # fmt: skip
_function("tanh", _("(e - 1) / (e + 1) with e = exp(2x), in float32."))
_function("erf", _("The error function, as a quotient of polynomials in float32."), narrowing=RoundMode.CAST_ROUND)
_function("sin", _("The sine of x within ±65504, in float32."), largest=65504)
_function("cos", _("The cosine of x within ±65504, in float32."), largest=65504)
_function("atan", _("The arc tangent, in float32."))
_function("log", _("The natural logarithm, which is the instruction ln."), widens=False)
_function("floor", _("Round down to a whole number."))
_function("ceil", _("Round up to a whole number."))
_function("round", _("Round to the nearest whole number, with ties to even."), formulas.nearest, overlap="")
_function("trunc", _("Round towards 0 to a whole number."), overlap="")


def _quant(
    core: Core,
    op: Op,
    dst: Any,
    src: Any,
    scale: Any,
    offset: Any,
    count: Any = None,
    temp_buffer: Any = None,
    **flags: Any,
) -> None:
    lanes = _count(core, op, dst, src, count, temp_buffer)
    check_dtypes(core, op.name, op.dtypes, src)
    check_dtypes(core, op.name, (int8,), dst)
    with routine(core, op.name) as step:
        evaluate(core, step, lambda x: x * scale + offset, dst, src, lanes, temp_buffer, half)


_SCALARS = tuple(Parameter(name, Kind.SCALAR) for name in ("scale", "offset"))
define(
    "quant", Family.LIBRARY, _("x * scale + offset, in half even for float32, rounded to int8."),
    _forms((DST._replace(generic="int8_t"), SRC), _SCALARS, _flag("reuse_source")), _quant, *FLOATS,
    namespace="adv", cpp=("AscendQuant",),
)  # fmt: skip


def _partials(lanes: int, tensor: LocalTensor) -> int:
    """Room for the results of each repeat of a row, and for the results of those."""
    width = REPEAT_BYTES // tensor.dtype.itemsize
    return 0 if lanes <= width else -(-lanes // width) + width


def _reduce_rows(
    reduce: Callable[..., None], dst: Any, src: Any, rows: int, pitch: int, lanes: int, spare: Any = None
) -> None:
    """One result for each row: a tree within each repeat, and then a tree over their results."""
    size = src.dtype.itemsize
    width, block = REPEAT_BYTES // size, BLOCK_BYTES // size
    if lanes <= width:
        for first in range(0, rows, MAX_REPEATS):
            reduce(dst[first], src[first * pitch], lanes, min(rows - first, MAX_REPEATS), 1, 1, pitch // block)
        return
    (full, tail), results = divmod(lanes, width), -(-lanes // width)
    for row in range(rows):
        _reduce_rows(reduce, spare, src[row * pitch], full, width, width)
        if tail:
            _reduce_rows(reduce, spare[full], src[row * pitch + full * width], 1, 0, tail)
        _reduce_rows(reduce, dst[row], spare, 1, 0, results, spare[-(-results // block) * block])


def _check_rows(core: Core, tensor: LocalTensor, pitch: int, lanes: int) -> None:
    if pitch * tensor.dtype.itemsize % BLOCK_BYTES or not 0 < lanes <= pitch:
        detail = _(
            "Each row has {lanes} elements, and rows are {pitch} elements apart. A row must have at least one element, "
            "and must be padded to whole 32-byte blocks.",
            lanes=lanes, pitch=pitch,
        )  # fmt: skip
        core.stop("misaligned", detail)


def _sum(core: Core, op: Op, dst: Any, src: Any, params: SumParams, temp_buffer: Any = None) -> None:
    check_local(core, op, dst, src)
    check_dtypes(core, op.name, op.dtypes, dst, src)
    check_params(op, params)
    rows, pitch, lanes = (field(core, name, getattr(params, name), 31) for name in ("outter", "inner", "n"))
    _check_rows(core, src, pitch, lanes)
    with routine(core, op.name) as step:
        room = _partials(lanes, src)
        data = src.region(core, "src", 0, max((rows - 1) * pitch + lanes, 0) * src.dtype.itemsize)
        spare = scratch(core, temp_buffer, src.dtype, [room] if room else [], 1, data)[1]
        _reduce_rows(partial(step, whole_reduce_sum), dst, src, rows, pitch, lanes, *spare)


_PARAMS = Parameter("params", Kind.STRUCT, SumParams)
define(
    "sum", Family.LIBRARY, _("The sum of each row, in the type of the data."),
    [(DST, SRC, _PARAMS, TEMP._replace(default=None, cpp="lacks")), (DST, SRC, TEMP, _PARAMS)], _sum, *FLOATS,
    namespace="adv", in_pyasc=False,
)  # fmt: skip


def softmax(
    dst: LocalTensor, sum: LocalTensor | None, max: LocalTensor | None, src: LocalTensor, tiling: Any,
    temp_buffer: LocalTensor | None = None, reuse_source: bool = False, basic_block: bool = False,
    *, columns: Any = None,
) -> None:  # fmt: skip
    """The softmax of each of tiling.src_m rows, in float32. `sum` and `max` get one block for each row.

    Rows are tiling.src_k elements apart. If they are padded, `columns` says how many elements count.
    """
    core = this_core()
    check_local(core, Op("softmax", Family.LIBRARY), dst, src, *filter(None, (sum, max, temp_buffer)))
    check_dtypes(core, "softmax", FLOATS, dst, src)
    rows, pitch = field(core, "src_m", tiling.src_m, 31), field(core, "src_k", tiling.src_k, 31)
    lanes = pitch if columns is None else field(core, "columns", columns, 31)
    _check_rows(core, src, pitch, lanes)
    operands = operands_of(core, dst, src, rows * pitch)
    with routine(core, "softmax", may_overflow=True) as step:
        needs = [pitch, pitch + BLOCK_BYTES // 2, 1, _partials(lanes, src.reinterpret_cast(float32))]
        batch, (wide, spread, per_row, spare) = scratch(core, temp_buffer, float32, needs, rows, *operands)

        def by_row(reduce: Any, values: LocalTensor, first: int, count: int, kept: LocalTensor | None) -> LocalTensor:
            _reduce_rows(partial(step, reduce), per_row, values, count, pitch, lanes, spare)
            if kept is not None:
                block = BLOCK_BYTES // kept.dtype.itemsize
                if kept.dtype is float32:
                    step(broadcast, kept[first * block], per_row, (count, block), (count, 1))
                else:
                    step(broadcast, spread, per_row, (count, block), (count, 1))
                    step(cast, kept[first * block], spread, RoundMode.CAST_ROUND, count * block)
            step(broadcast, spread, per_row, (count, pitch), (count, 1))
            return spread

        for first in range(0, rows, batch):
            count = min(batch, rows - first)
            x, out, size = src[first * pitch], dst[first * pitch], count * pitch
            if x.dtype is half:
                step(cast, x := wide, src[first * pitch], RoundMode.CAST_NONE, size)
            largest = by_row(partial(whole_reduce_max, order=ReduceOrder.ORDER_ONLY_VALUE), x, first, count, max)
            step(elementwise.sub, wide, x, largest, size)
            step(elementwise.exp, wide, wide, size)
            total = by_row(whole_reduce_sum, wide, first, count, sum)
            step(elementwise.div, wide if out.dtype is half else out, wide, total, size)
            if out.dtype is half:
                step(cast, out, wide, RoundMode.CAST_ROUND, size)


def softmax_of_shape(rows: int, pitch: int, columns: int, dst: LocalTensor, src: LocalTensor, *optional: Any) -> None:
    """C++'s overloads. They may have a sum and a max, and then a temporary tensor."""
    (total, largest), temp = (optional[:2], optional[2:]) if len(optional) > 1 else ((None, None), optional)
    softmax(dst, total, largest, src, SoftmaxTiling(src_m=rows, src_k=pitch), *temp, columns=columns)


def _arith_progression(core: Core, op: Op, dst: Any, first_value: Any, diff_value: Any, count: Any) -> None:
    check_local(core, op, dst)
    check_dtypes(core, op.name, op.dtypes, dst)
    count, dtype = field(core, "count", count, 31), dst.dtype
    number: Any = np.float32 if dtype.is_float() else int
    first, difference = (number(coerce(core, each, dtype)) for each in (first_value, diff_value))
    block, width, done = BLOCK_BYTES // dtype.itemsize, REPEAT_BYTES // dtype.itemsize, 0
    with routine(core, op.name) as step:
        core.ordering.barrier()
        for done in range(1, min(block, count) + 1):
            dst.set_value(done - 1, first + difference * (done - 1))
        core.ordering.barrier()
        while done < count:  # each block comes from the one before, and then each repeat, so rounding errors add up
            stride = block if done < width else width
            step(elementwise.adds, dst[done], dst[done - stride], difference * stride, min(stride, count - done))
            done += stride


define(
    "arith_progression", Family.LIBRARY, _("first_value, first_value + diff_value, and so on."),
    [(DST, Parameter("first_value", Kind.SCALAR), Parameter("diff_value", Kind.SCALAR), COUNT)], _arith_progression,
    *FLOATS, int16, int32, namespace="adv", in_pyasc=False, cpp=("ArithProgression", "Arange"),
)  # fmt: skip


def _fill(core: Core, op: Op, dst: Any, size: Any, value: Any) -> None:
    if not isinstance(dst, GlobalTensor):
        raise TypeError(_("{op} fills a GlobalTensor. For a LocalTensor, use duplicate.", op=op.name))
    check_dtypes(core, op.name, op.dtypes, dst)
    size, itemsize = field(core, "size", size, 63), dst.dtype.itemsize
    dst.region(core, "dst", 0, size * itemsize)
    with routine(core, op.name):
        piece, (tile,) = scratch(core, None, dst.dtype, [1], min(size, FILL_BYTES // itemsize))
        elementwise.duplicate(tile, value, piece)
        core.ordering.barrier()
        for first in range(0, size, piece):
            data_copy_pad(dst[first], tile, DataCopyExtParams(1, min(piece, size - first) * itemsize, 0, 0, 0))
        core.ordering.barrier()


_FILL_FORM = Parameter("dst", Kind.GLOBAL), Parameter("size", Kind.INTEGER), Parameter("value", Kind.SCALAR, default=0)
for _name, _in_cpp in (("init_global_memory", ("InitGlobalMemory", "Fill")), ("init_output", ())):
    define(
        _name, Family.LIBRARY, _("Fill GM with a value. Other cores see it only after sync_all."), [_FILL_FORM], _fill,
        *FLOATS, int16, uint16, int32, uint32, namespace="adv", in_pyasc=False, cpp=_in_cpp,
    )  # fmt: skip
