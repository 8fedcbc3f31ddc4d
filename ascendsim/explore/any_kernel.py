"""Shape, scale, dtype, cores and overflow-mode sliders on any kernel, worked out from one example of its arguments."""

import inspect
import math
import os
import traceback
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..device.settings import current_settings, simulate
from ..kernel import Kernel
from ..language.arguments import Arguments
from ..numerics.dtypes import DataType, as_dtype
from ..numerics.rounding import Array, convert
from ..text import _, listed, sentences
from ..verification.trial import try_launch
from .controls import FLOATS, Control, doubling, log
from .frame import Explorer, Ruling
from .launches import settings_for_sliders
from .views import stages

AXES = {
    1: ["length"],
    2: ["rows", "columns"],
    3: ["batch", "rows", "columns"],
    4: ["batch", "heads", "rows", "columns"],
}
LABELS = {
    "length": _("length"), "batch": _("batch"), "heads": _("heads"), "rows": _("rows"), "columns": _("columns"),
    "scale": _("scale"), "dtype": _("dtype"), "cores": _("cores"), "overflow": _("overflow mode"),
}  # fmt: skip


def kernel(
    kernel: Any,
    /,
    *example: Any,
    cores: Any = 1,
    reference: Callable[..., Any] | None = None,
    view: Callable[..., Explorer] = stages,
    **controls: Any,
) -> Explorer:
    """Put sliders on `kernel[cores](*example)`. The example's arrays are copied, never changed.

    The first array sets the shape and the type. Sizes and integers that equal one of its axes, or a product of them,
    follow the shape sliders, and arrays and types that equal its type follow the dtype. `reference` gets the inputs
    in float64. A keyword such as `length=(16, 512, 16)` replaces that slider's stops.
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(_("The first argument must be a kernel without brackets; give the cores as `cores=8`."))
    if not isinstance(cores, Integral):
        controls["cores"], cores = cores, Control("cores", cores).value
    try:
        launch = Resized(kernel, example, cores, reference)
    except Exception as error:
        *_outer, (frame, _line) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals is globals() and not os.environ.get("ASCENDSIM_TRACEBACK"):
            error.__traceback__ = None  # the example is at fault, so the traceback ends at the caller's line
        raise
    sliders = launch.sliders(controls)
    if unknown := controls.keys() - sliders.keys() - {"tolerance", "op", "buffer", "step"}:
        raise TypeError(
            _("There is no slider {name}. The sliders are {names}.", name=unknown.pop(), names=listed(sliders))
        )
    return view(launch, **controls | sliders)


class Resized:
    """A launch function that fits the example to the sliders, and knows what it could not fit."""

    def __init__(self, kernel: Kernel, example: tuple[Any, ...], cores: int, reference: Any) -> None:
        self.kernel, self.reference = kernel, reference
        names = [*kernel.signature.parameters, *map(str, range(len(example)))]
        given = dict(zip(names, example, strict=False))
        tensors = {name: value for name, value in given.items() if hasattr(value, "data_ptr")}  # torch's
        self.tensor = next(iter(tensors.values()), None)
        self.example = given | Arguments(kernel.__name__, tensors).hosts
        self.arrays = {name: value for name, value in self.example.items() if isinstance(value, np.ndarray)}
        first = next(iter(self.arrays.values()), np.zeros(0))
        if first.ndim not in AXES or not first.size:
            raise TypeError(_("Give the kernel's arguments after it, among them an array of one to four dimensions."))
        self.axes, self.dtype = dict(zip(AXES[first.ndim], first.shape, strict=True)), as_dtype(first.dtype)
        # Axes of one length cannot be told apart, so they move together. An axis of 1 is like any other 1.
        self.slider_for = {n: name for name, n in self.axes.items() if n > 1 or first.ndim == 1}
        spans = [first.shape[start:stop] for start, stop in combinations(range(first.ndim + 1), 2)]
        self.factors = {math.prod(span): span for span in sorted(spans, key=len, reverse=True) if math.prod(span) > 1}
        self.starts: dict[str, Any] = {
            "scale": 1,
            "dtype": self.dtype,
            "cores": cores,
            "overflow": current_settings.get().overflow,
        }
        self.starts = {name: n for n, name in self.slider_for.items()} | self.starts
        self.outputs, self.fixed = self._outputs(cores), self._fixed_axes()
        self.factors = {each.size: each.shape for each in self.arrays.values() if each.size > 1} | self.factors
        self.inputs = [name for name in self.arrays if name not in self.outputs]
        if reference is not None and not _takes(reference, self.inputs):
            raise TypeError(
                _("`reference` must be a function of the kernel's inputs: {names}.", names=listed(self.inputs))
            )

    def _outputs(self, cores: int) -> set[str]:
        """The arrays that a trial launch writes before it reads them, or that are all zeros and never read."""
        copies = self.example | {name: array.copy() for name, array in self.arrays.items()}
        trial = try_launch(lambda: self.kernel[cores](*copies.values()), settings_for_sliders())[0]
        written_first: dict[str, bool] = {}
        for instruction in trial.trace.instructions:
            for region in instruction.regions:
                if not region.in_ub:
                    written_first.setdefault(region.home.name, region is instruction.dst)
        return {name for name, array in self.arrays.items() if written_first.get(name, not array.any())}

    def _fixed_axes(self) -> dict[str, str]:
        """Each slider that must stay, with the array that stops it: one whose size is a half or a third, say."""
        fixed: dict[str, str] = {}
        for name, array in self.arrays.items():
            for axis, length in enumerate(array.shape):
                sizes = [list(self.axes.values())[axis]] if array.ndim == len(self.axes) else self.factors
                related = [size for size in sizes if {2, 3} & {size / max(length, 1), length / size}]
                if length > 1 and length not in self.factors:
                    fixed |= {self.slider_for[n]: name for size in related for n in self.factors.get(size, ()) if n > 1}
        return fixed

    def sliders(self, asked: dict[str, Any]) -> dict[str, Control]:
        self.fixed = {name: array for name, array in self.fixed.items() if name not in asked}
        stops = {name: _sizes(n, len(self.axes)) for n, name in self.slider_for.items() if name not in self.fixed}
        kernel: Any = self.kernel  # C++ reads any array as the type that it names, unless that is left open
        generic = kernel.fn or kernel.definition.template or kernel.module.type_macros
        stops |= {"scale": log(1e-4, 1e4), "dtype": FLOATS if generic and self.dtype in FLOATS else [self.dtype]}
        stops |= {"cores": sorted({1, 2, 3, 4, 7, 8, 16, 24, 48, self.starts["cores"]})}
        stops |= {"overflow": {"inf": "inf", _("saturate"): "saturate"}}
        labels = {
            name: " = ".join(str(LABELS[a]) for a in self.axes if self.axes[a] == n)
            for n, name in self.slider_for.items()
        }
        return {
            name: Control(
                name, asked.get(name, spec), None if name in asked else self.starts[name], (LABELS | labels)[name]
            )
            for name, spec in stops.items()
        }

    def __call__(self, **chosen: Any) -> Any:
        lengths = {n: chosen.get(name, n) for n, name in self.slider_for.items()}
        sizes = {size: math.prod(lengths.get(n, n) for n in span) for size, span in self.factors.items()} | lengths
        arguments = {name: self._fitted(name, value, sizes, chosen) for name, value in self.example.items()}
        inputs = [arguments[name].astype(np.float64) for name in self.inputs]
        if self.tensor is not None:
            inputs = [self.tensor.detach().double().new_tensor(each) for each in inputs]
        with simulate(overflow=chosen["overflow"]):
            run = self.kernel[chosen["cores"]](*arguments.values())
            return run, self.reference(*inputs) if self.reference else None

    def _fitted(self, name: str, value: Any, sizes: dict[int, int], chosen: dict[str, Any]) -> Any:
        dtype = as_dtype(chosen["dtype"])
        if isinstance(value, np.ndarray):
            shape = [sizes.get(length, length) for length in value.shape]
            data: Array = np.zeros(shape, value.dtype) if name in self.outputs else np.resize(value, shape)
            return (
                convert(data.astype(np.float64) * chosen["scale"], dtype) if value.dtype == self.dtype.dtype else data
            )
        if isinstance(value, dict):
            return {key: self._fitted(key, each, sizes, chosen) for key, each in value.items()}
        if isinstance(value, Integral) and not isinstance(value, bool | Enum) and value in sizes:
            return type(value)(sizes[int(value)])  # type: ignore[call-arg]
        return dtype if value is self.dtype else value

    def _guessed(self, values: dict[str, Any]) -> Iterator[str]:
        """The arguments that may depend on the shape in a way that the example does not show."""
        for name, value in values.items():
            if isinstance(value, dict):
                yield from self._guessed(value)
            elif isinstance(value, np.ndarray):
                yield from [name] if set(value.shape) - self.factors.keys() - {1} else []
            elif isinstance(value, Integral):
                yield from [name] if int(value) > 1 and value not in self.factors else []
            elif isinstance(value, Real):  # such as 1 / n
                yield from [name] if any(abs(size * float(value) - 1) < 1e-3 for size in self.factors) else []
            elif not (value is None or callable(value) or isinstance(value, DataType | Enum | str)):
                yield name

    def qualify(self, verdict: Ruling, chosen: dict[str, Any]) -> Ruling:
        """Away from the example, a fault may be ours and not the kernel's."""
        stays = [
            _("There is no slider for {axis}: it is not clear how `{name}` follows it.", axis=LABELS[axis], name=name)
            for axis, name in self.fixed.items()
        ]
        moved = {name for name, value in chosen.items() if value != self.starts[name]}
        doubts = list(self._guessed(self.example)) if moved - {"scale", "dtype", "overflow"} else []
        if verdict.level != "bad" or not doubts:
            return verdict._replace(advice=sentences(verdict.advice, *stays))
        doubt = _(
            "The kernel may be right: the sliders left {names} as in the example. If that must follow the shape or the "
            "cores, write a launch function.",
            names=listed(f"`{name}`" for name in doubts),
        )
        return Ruling("doubt", doubt, sentences(verdict.sentence, *stays))


def _takes(function: Any, arguments: list[str]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # it has no signature, as some of NumPy's and torch's
    return True


def _sizes(size: int, dimensions: int) -> Any:
    """Round sizes, and around the example's own some that leave a tail."""
    near = {max(size - 1, 1), size, size + 1, size + 2, size + 16}
    return sorted({*doubling(16 if dimensions == 1 else 1, max(4 * size, 4096 if dimensions == 1 else 64)), *near})
