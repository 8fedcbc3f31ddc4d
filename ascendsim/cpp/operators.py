"""An operator project: the tiling function in op_host/ decides how the kernel in op_kernel/ is launched."""

import inspect
import re
import struct
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..device.core import Core
from ..device.findings import KernelError
from ..device.site import Site
from ..device.unified_buffer import junk
from ..language.jit import bind
from ..numerics.dtypes import BY_CODE
from ..run import Run
from ..text import _, listed
from . import instances, values
from .function import CppFunction, kernel_in
from .header import GRAPH_TYPES, type_name
from .host import Host, on_host
from .host_tiling import as_compiled
from .program import CppCode, Program, Unit, read_source

SYSTEM_WORKSPACE_BYTES = 16 << 20
_TYPE_NAMES = {number: name for name, (_macro, number) in GRAPH_TYPES.items()}
_SIZES = {"bool": 1, **{type_name(dtype): dtype.itemsize for dtype in BY_CODE.values()}}
_OPTIONAL, _DYNAMIC = 1, 3
_TEMPLATE_KEYS = 1 << 48  # from here up, the keys that GET_TPL_TILING_KEY gives


@dataclass
class Operand:
    role: str  # "input", "output" or "attribute"
    name: str
    types: list[str] = field(default_factory=list)  # the nth of each tensor's go together
    kind: str = ""  # of an attribute: "Int", "Float" and so on
    default: Any = inspect.Parameter.empty
    initial: Any = None  # what the framework fills an output with


class Tiling(NamedTuple):
    """What the tiling function decided."""

    block_dim: int
    key: int
    template: tuple[int, ...]  # the arguments of GET_TPL_TILING_KEY, if that made the key
    workspace: int  # in bytes, with the system's part
    data: Any  # a named tuple of the struct's fields

    def __str__(self) -> str:
        return _(
            "Tiling: {blocks} blocks, key {key}, {workspace:,} bytes of workspace, {data}",
            blocks=self.block_dim,
            key=f"<{', '.join(map(str, self.template))}>" if self.template else self.key,
            workspace=self.workspace,
            data=repr(self.data),
        )


class TiledRun(Run):
    def __init__(self, run: Run, tiling: Tiling) -> None:
        super().__init__(run.trace, run.outputs)
        self.tiling = tiling
        self._previews.insert(0, str(tiling))


class _TilingHost(Host):
    """Answers ascendsim_operator.h. The operator declares its operands anew in each run."""

    def __init__(self, program: Program, core: Core, first: Site, given: dict[str, Any]) -> None:
        super().__init__(program, core, first)
        self._arguments = given
        self._templates: list[tuple[int, ...]] = []
        self.operands: list[Operand] = []
        self.result: Any = None

    def on_declare(self, role: str, name: str) -> None:
        self.operands.append(Operand(role, name))

    def on_option(self, option: int) -> None:
        if option == _DYNAMIC:
            self.crash(_("A DYNAMIC input or output is not simulated."))
        if option == _OPTIONAL and self.operands[-1].role != "attribute":
            self.operands[-1].default = None

    def on_types(self, numbers: list[int]) -> None:
        self.operands[-1].types = [_TYPE_NAMES.get(number, "?") for number in numbers]

    def on_kind(self, kind: str, default: Any = inspect.Parameter.empty) -> None:
        self.operands[-1].kind, self.operands[-1].default = kind, default

    def on_initial(self, value: Any) -> None:
        self.operands[-1].initial = value

    def on_described(self, has_tiling: bool) -> None:
        self.operands = [each for each in self.operands if each.role != "other"]
        self.result = has_tiling

    def on_type_size(self, number: int) -> int:
        return _SIZES.get(_TYPE_NAMES.get(number, ""), 0)

    def _nth(self, role: str, index: int) -> tuple[Operand | None, Any]:
        operand = next(iter([each for each in self.operands if each.role == role][index:]), None)
        return operand, operand and self._arguments[operand.name]

    def on_operand(self, role: str, index: int) -> int:
        if (array := self._nth(role, index)[1]) is None:
            return 0
        sides = [*array.shape, *[0] * 25][:25]
        return self.place(struct.pack("27q", array.ndim, *sides, GRAPH_TYPES[instances.element_type(array)][1]))

    def on_attribute(self, index: int) -> int:
        operand, value = self._nth("attribute", index)
        if operand is None:
            return 0
        try:
            if operand.kind == "String":
                return self.place(value.encode() + b"\0")
            if operand.kind == "ListInt":
                return self.place(struct.pack(f"{len(value) + 1}q", len(value), *value))
            return self.place(struct.pack({"Float": "f", "Bool": "?"}.get(operand.kind, "q"), value))
        except (struct.error, AttributeError, TypeError, OverflowError):
            message = _(
                "The attribute `{name}` is a {kind}, and cannot take {value}.",
                name=operand.name,
                kind=operand.kind,
                value=repr(value),
            )
            raise TypeError(message) from None

    def on_template_key(self, *arguments: int) -> int:
        self._templates.append(arguments)
        return _TEMPLATE_KEYS + len(self._templates) - 1

    def on_tiled(self, status: int, blocks: int, key: int, workspace: int, data: int, size: int) -> None:
        if status:
            raise ValueError(_("The tiling function refused these arguments: it did not return GRAPH_SUCCESS."))
        if not blocks:
            raise ValueError(_("The tiling function must call SetBlockDim, with at least 1."))
        template = self._templates[key - _TEMPLATE_KEYS] if 0 <= key - _TEMPLATE_KEYS < len(self._templates) else ()
        self.result = Tiling(
            blocks, 0 if template else key, template, workspace, self.plain_bytes(data, size).tobytes()
        )


class Operator:
    """Call it with the inputs, the outputs and then the attributes, as op_host/ declares them. That gives a Run."""

    language = "cpp"

    def __init__(self, host: CppCode, kernel: CppCode) -> None:
        self._codes = host, kernel
        unit = Unit(host, {})
        self._host = unit.build(["ascsim::describe", "ascsim::tile"])
        self._structs = as_compiled(unit.text, unit.texts.values(), (kind for _rank, kind in self._host.structs))
        self._kernel_for: Callable[..., CppFunction] = cache(self._load_kernel)
        self.kernel = self._kernel_for()
        self.__name__ = self.kernel.__name__
        described = self._run_host(0, {})
        if not described.operands or not described.result:
            raise ValueError(_("op_host/ must declare the operator with OP_ADD, and name its tiling function."))
        self.operands = sorted(described.operands, key=lambda each: ("input", "output", "attribute").index(each.role))
        tensors = [each for each in self.operands if each.role != "attribute"]
        if len(self.kernel.definition.parameters) != len(tensors) + 2:
            expected = listed([*(each.name for each in tensors), "workspace", "tiling"])
            raise ValueError(
                _("By op_host/, the kernel {name} must take: {expected}.", name=self.__name__, expected=expected)
            )
        of = inspect.Parameter
        parameters: list[inspect.Parameter] = []
        for each in self.operands:  # an optional input may stand before a required output
            default = each.default if each.role == "attribute" else of.empty
            name = f"{each.name}_" if each.name in [earlier.name for earlier in parameters] else each.name
            parameters.append(of(name, of.POSITIONAL_OR_KEYWORD, default=default))
        self.signature = self.__signature__ = inspect.Signature(parameters, __validate_parameters__=False)

    def __repr__(self) -> str:
        return f"<operator {self.__name__}({', '.join(self.signature.parameters)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, self._codes

    def _load_kernel(self, *macros: tuple[str, str]) -> CppFunction:
        code = self._codes[1]
        return kernel_in(replace(code, defines=(*macros, *code.defines), host=self._structs), None)

    def _run_host(self, entry: int, given: dict[str, Any]) -> _TilingHost:
        def body(core: Core) -> _TilingHost:
            with closing(_TilingHost(self._host, core, Site(self._codes[0].file, 0, ""), given)) as host:
                host.run(f"asc_entry{entry}", [0])
                return host

        return on_host(self, body)

    def tiling(self, *args: Any, **named: Any) -> Tiling:
        """What the tiling function makes of these arguments. Nothing is launched."""
        return self._plan(args, named)[0]

    def __call__(self, *args: Any, **named: Any) -> Run:
        tiling, launch = self._plan(args, named)
        try:
            return TiledRun(launch(), tiling)
        except KernelError as error:
            error.run = TiledRun(error.run, tiling)
            error.add_note(str(tiling))
            raise

    def _plan(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Tiling, Callable[[], Run]]:
        bound = list(bind(self.__name__, self.signature, args, named).values())
        tensors = [(each, value) for each, value in zip(self.operands, bound, strict=True) if each.role != "attribute"]
        types = {each.name: instances.element_type(value) for each, value in tensors if value is not None}
        nth = self._check(tensors)
        tiling = self._run_host(1, {each.name: value for each, value in zip(self.operands, bound, strict=True)}).result
        types = {each.name: each.types[: nth + 1][-1] for each, _value in tensors if each.types} | types
        macros = {f"DTYPE_{name.upper()}": kind for name, kind in types.items()}
        kernel = self._kernel_for(*macros.items()) if self.kernel.module.type_macros else self.kernel
        system = SYSTEM_WORKSPACE_BYTES if tiling.workspace >= SYSTEM_WORKSPACE_BYTES else 0
        arrays = [value for _each, value in tensors]
        arrays += [np.resize(junk(), tiling.workspace - system), np.frombuffer(bytearray(tiling.data), np.uint8)]
        choices = _instance(kernel, tiling)
        program, _entry = kernel.compiled(bind(self.__name__, kernel.signature, tuple(arrays), choices))
        layouts = [
            kind
            for rank, kind in sorted(program.structs, key=lambda each: -each[0])
            if rank and kind.size == len(tiling.data)
        ]
        shown = values.unpack(layouts[0], tiling.data) if layouts else tiling.data

        def launch() -> Run:
            for each, array in tensors:
                if each.initial is not None and array is not None:
                    array[...] = each.initial
            return kernel[tiling.block_dim](*arrays, **choices)

        return tiling._replace(data=shown), launch

    def _check(self, tensors: list[tuple[Operand, Any]]) -> int:
        """This gives which of the declared sets of types the arrays have. An absent input gets its type from that."""
        for each, value in tensors:
            if not hasattr(value, "shape") and not (value is None and each.default is None):
                raise TypeError(_("`{name}` must be an array.", name=each.name))
        present = [(each, instances.element_type(value)) for each, value in tensors if value is not None and each.types]
        allowed = list(zip(*(each.types for each, _kind in present), strict=False))
        if present and (given := tuple(kind for _each, kind in present)) not in allowed:
            raise TypeError(
                _(
                    "{name} is not declared for the types ({given}). It takes: {allowed}.",
                    name=self.__name__,
                    given=", ".join(given),
                    allowed=listed(dict.fromkeys(f"({', '.join(each)})" for each in allowed)),
                )
            )
        return allowed.index(given) if present else 0


def _instance(kernel: CppFunction, tiling: Tiling) -> dict[str, Any]:
    """The keywords of the launch that the key stands for."""
    template = kernel.definition.template
    numbers = [each for each in template if not each.is_type]
    chosen: dict[str, Any] = {"tiling_key": tiling.key} if kernel.module.needs_key else {}
    if not tiling.template and len(numbers) == 1:
        chosen[numbers[0].name] = tiling.key
    for each, number in zip(template, tiling.template, strict=False):
        chosen[each.name] = _TYPE_NAMES[number] if each.is_type else number
    return chosen


def operator_in(folder: Path, defines: Any, include_dirs: Any) -> Operator:
    def sources(part: str, pattern: str) -> dict[str, str]:
        files = sorted([*(folder / part).glob("*.cpp"), *(folder / part).glob("arch22/*.cpp")])  # arch22 is this chip
        texts = {str(file): read_source(str(file)) for file in files}
        if not (found := {file: text for file, text in texts.items() if re.search(pattern, text)}):
            raise ValueError(
                _("{folder} has no .cpp file with `{word}`.", folder=str(folder / part), word=pattern.partition("|")[0])
            )
        return found

    hosts, kernels = sources("op_host", "OP_ADD|TilingContext"), sources("op_kernel", "__global__")
    kernel = min(kernels, key=len)  # a variant for another chip has a longer name, such as add_apt.cpp
    folders = [folder / "op_host", folder / "op_kernel", *include_dirs]
    includes = "".join(f'#include "{Path(file).as_posix()}"\n' for file in hosts)
    host = CppCode.of(f"#include <ascendsim_operator.h>\n{includes}", str(folder / "op_host"), defines, folders)
    return Operator(host, CppCode.of(kernels[kernel], kernel, defines, [Path(kernel).parent, *folders[1:]]))
