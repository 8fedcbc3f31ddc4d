"""Shape, scale, dtype and overflow-mode sliders on any kernel, worked out from one example of its arguments."""

import inspect
import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from ..device.findings import KernelError
from ..device.settings import current_settings, simulate
from ..numerics.dtypes import DataType, as_dtype
from ..numerics.rounding import convert
from .controls import FLOATS, doubling, log
from .frame import Explorer
from .launches import MAX_STEPS
from .views import stages


def kernel(
    kernel: Any,
    /,
    *example: Any,
    cores: int = 1,
    reference: Callable[..., Any] | None = None,
    view: Callable[..., Explorer] = stages,
    **controls: Any,
) -> Explorer:
    """Put sliders on `kernel[cores](*example)`. The example's arrays are copied, never changed.

    The first array sets the shape and the type. Sizes and integers that equal its length (or rows, columns or size)
    follow the shape sliders, and arrays and types that equal its type follow the dtype. `reference` gets the input
    arrays in float64. A keyword such as `length=(16, 512, 16)` replaces that slider's stops.
    """
    if not hasattr(kernel, "fn"):
        raise TypeError("The first argument must be an @asc.jit kernel without brackets; give the cores as cores=8.")
    first = next((each for each in example if isinstance(each, np.ndarray)), None)
    if first is None or first.ndim not in (1, 2) or not first.size:
        raise TypeError("Give the kernel's arguments after it, among them an array of one or two dimensions.")
    if first.ndim == 2 and first.shape[0] == first.shape[1]:
        raise ValueError("In a square example, rows cannot be told from columns: give one that is not square.")
    names = list(inspect.signature(kernel.fn).parameters)
    outputs, own_type = _outputs(kernel, cores, names, example), as_dtype(first.dtype)
    axes = dict(zip(["length"] if first.ndim == 1 else ["rows", "columns"], first.shape, strict=True))
    starts = {**axes, "scale": 1, "dtype": own_type, "overflow": current_settings.get().overflow}
    specs: dict[str, Any] = {name: _sizes(size, first.ndim) for name, size in axes.items()}
    specs |= {
        "scale": log(1e-4, 1e4),
        "dtype": FLOATS if own_type in FLOATS else [own_type],
        "overflow": ["inf", "saturate"],
    }
    if unknown := controls.keys() - specs.keys() - {"tolerance", "op", "buffer", "step"}:
        raise TypeError(f"There is no slider {unknown.pop()}. The sliders are {', '.join(specs)}.")

    def launch(**chosen: Any) -> Any:
        shape, dtype = [chosen[name] for name in axes], as_dtype(chosen["dtype"])
        sizes = {first.size: math.prod(shape), **dict(zip(first.shape, shape, strict=True))}
        arguments, inputs = [], []
        for name, value in zip(names, example, strict=False):
            if isinstance(value, np.ndarray):
                new_shape = [sizes.get(length, length) for length in value.shape]
                new_type = dtype if value.dtype == first.dtype else as_dtype(value.dtype)
                data = np.zeros(new_shape) if name in outputs else np.resize(value, new_shape)
                value = convert(data.astype(np.float64) * chosen["scale"] if new_type is dtype else data, new_type)
                inputs += [] if name in outputs else [value.astype(np.float64)]
            elif isinstance(value, DataType):
                value = dtype if value is own_type else value
            elif isinstance(value, Integral) and not isinstance(value, bool) and value in sizes:
                value = type(value)(sizes[value])  # type: ignore[call-arg]
            arguments.append(value)
        with simulate(overflow=chosen["overflow"]):
            return kernel[cores](*arguments), reference(*inputs) if reference else None

    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None if name in controls else start)
        for name, start in starts.items()
    ]
    launch.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return view(launch, **specs | controls)


def _sizes(size: int, dimensions: int) -> list[int]:
    """Round sizes, and around the example's own some that leave a tail."""
    near = {max(size - 1, 1), size, size + 1, size + 2, size + 16}
    return sorted({*doubling(16 if dimensions == 1 else 1, max(4 * size, 4096 if dimensions == 1 else 64)), *near})


def _outputs(kernel: Any, cores: int, names: list[str], example: tuple[Any, ...]) -> set[str]:
    """The arrays that a trial launch writes before it reads them, or that are all zeros and never read."""
    with simulate(faults="record", max_steps=MAX_STEPS):
        try:
            run = kernel[cores](*(each.copy() if isinstance(each, np.ndarray) else each for each in example))
        except KernelError as error:
            run = error.run
    written_first: dict[str, bool] = {}
    for instruction in run.trace.instructions:
        for region in instruction.regions:
            if not region.in_ub:
                written_first.setdefault(region.home.name, region is instruction.dst)
    arrays = {name: value for name, value in zip(names, example, strict=False) if isinstance(value, np.ndarray)}
    return {name for name, array in arrays.items() if written_first.get(name, not array.any())}
