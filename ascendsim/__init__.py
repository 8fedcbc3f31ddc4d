"""A simulator of Ascend A2 vector cores, for learning kernel numerics. Use it as pyasc: `import ascendsim as asc`."""

import sys
from importlib import import_module
from typing import Any

from .device.findings import Finding, KernelError, NotSimulatedError
from .device.settings import simulate
from .kernel import Kernel, jit, recording
from .language.control import Range as range
from .language.control import array, static_assert, static_range
from .language.jit import ConstExpr
from .numerics.dtypes import (
    DataType,
    bfloat16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from .numerics.rounding import RoundMode
from .ops import elementwise as _elementwise  # noqa: F401  (importing a file adds its rows to the table)
from .ops import rows as _rows  # noqa: F401
from .ops.casts import set_deq_scale
from .ops.copies import set_atomic_add, set_atomic_max, set_atomic_min, set_atomic_none, set_atomic_type, set_pad_value
from .ops.lanes import reset_mask, set_mask_count, set_mask_norm, set_vector_mask
from .ops.params import (
    CMPMODE,
    BinaryRepeatParams,
    BrcbRepeatParams,
    CacheLine,
    CopyRepeatParams,
    CubeFormat,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    DcciDst,
    GatherMaskParams,
    GatherRepeatParams,
    HardEvent,
    Hardware,
    MaskMode,
    PipeID,
    ReduceOrder,
    SelMode,
    TPosition,
    TransDataTo5HDParams,
    UnaryRepeatParams,
)
from .ops.queues import TBuf, TPipe, TQue, TQueBind, get_tpipe_ptr
from .ops.scalars import at_run_time as property
from .ops.scalars import number
from .ops.table import FUNCTIONS as _FUNCTIONS
from .ops.tensors import GlobalAddress, GlobalTensor, LocalTensor
from .run import Run

float16, float_, double, int_ = half, float32, float64, int32
DEFAULT_C0_SIZE = ONE_BLK_SIZE = 32  # pyasc reads them with `property`

__all__ = [
    "CMPMODE", "DEFAULT_C0_SIZE", "ONE_BLK_SIZE", "BinaryRepeatParams", "BrcbRepeatParams", "CacheLine", "ConstExpr",
    "CopyRepeatParams", "CubeFormat", "DataCopyExtParams", "DataCopyPadExtParams", "DataCopyPadParams",
    "DataCopyParams", "DataType", "DcciDst", "Finding", "GatherMaskParams", "GatherRepeatParams", "GlobalAddress",
    "GlobalTensor", "HardEvent", "Hardware", "Kernel", "KernelError", "LocalTensor", "MaskMode", "NotSimulatedError",
    "PipeID", "ReduceOrder", "RoundMode", "Run", "SelMode", "TBuf", "TPipe", "TPosition", "TQue", "TQueBind",
    "TransDataTo5HDParams", "UnaryRepeatParams", "adv", "array", "bfloat16", "double", "float16", "float32", "float64",
    "float_", "get_gather_mask_remain_count", "get_tpipe_ptr", "half", "int8", "int16", "int32", "int64", "int_", "jit",
    "number", "property", "range", "recording", "reset_mask", "set_atomic_add", "set_atomic_max", "set_atomic_min",
    "set_atomic_none", "set_atomic_type", "set_deq_scale", "set_mask_count", "set_mask_norm", "set_pad_value",
    "set_vector_mask", "simulate", "static_assert", "static_range", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

# Each row of the instruction table is a function of the package.
_instructions = {name: function for name, function in _FUNCTIONS.items() if not function.spec.namespace}
globals().update(_instructions)
__all__ += _instructions

# What a launch does not need is loaded on first use: each module, with the public names that it has.
_ON_FIRST_USE = {
    ".cpp": ("CompileError", "load_cpp", "load_operator"),
    ".language.allocators": ("LocalMemAllocator", "LocalTensorAuto", "set_flag", "wait_flag"),
    ".language.scalars": ("ceildiv", "scalar_cast"),
    ".language.struct": ("Field", "Struct", "StructField"),
    ".ops.sync": (
        "ascend_is_aic", "ascend_is_aiv", "data_cache_clean_and_invalid", "get_block_idx", "get_block_num",
        "get_sub_block_idx", "get_sub_block_num", "get_task_ratio", "pipe_barrier", "sync_all", "trap",
    ),
    ".ops.gather": ("get_gather_mask_remain_count",),
    ".ops.debug": ("ShapeInfo", "dump_tensor", "printf"),
    ".pyasc.portability": ("portability",),
    ".verification.sweep": ("edges", "verify"),
}  # fmt: skip
_MODULE_OF = {name: module for module, names in _ON_FIRST_USE.items() for name in names}
__all__ += _MODULE_OF


def __getattr__(name: str) -> Any:
    if name == "adv":
        globals()[name] = library = import_module(".library", __name__)
        return library
    if name not in _MODULE_OF:
        left_out = import_module(".ops.left_out", __name__)
        raise left_out.missing("asc", name, left_out.BASIC, __all__)
    globals()[name] = value = getattr(import_module(_MODULE_OF[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _ascendc(line: str, cell: str) -> Any:
    """A cell of Ascend C in C++. Each kernel and device function in it becomes a Python name."""
    return import_module(".cpp.magic", __name__).ascendc(line, cell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    _shell.register_magic_function(_ascendc, "cell", "ascendc")
