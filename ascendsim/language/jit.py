"""Kernels and device functions. Nothing is compiled: they run as plain Python, once for each core."""

import builtins
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeVar, get_args, get_origin
from weakref import WeakKeyDictionary

from ..device.core import Core, running
from ..numerics.dtypes import DataType
from ..ops.scalars import Scalar, at_run_time
from ..text import _, listed
from .arguments import Arguments
from .control import KERNEL_BUILTINS
from .locate import CallPath, FrameLocator

T = TypeVar("T")
_ROOTS: WeakKeyDictionary["JitFunction", CallPath] = WeakKeyDictionary()  # kept apart, so that a kernel can be pickled

# pyasc's options. The first two change what is simulated, and the rest concern only its compiler.
OPTIONS = (
    "auto_sync", "insert_sync", "kernel_type", "auto_sync_log", "verify_sync", "opt_level", "always_compile", "debug",
    "matmul_cube_only", "bisheng_options", "run_passes", "strip_loc", "print_ir_before_all", "capture_exceptions",
    "ir_multithreading",
)  # fmt: skip


if TYPE_CHECKING:
    ConstExpr = Annotated[T, "constant"]  # to a type checker, such a parameter is simply its value
else:

    class ConstExpr(Generic[T]):
        """Marks a parameter as known at compile time, like a template argument. It stays an ordinary Python object."""

        def __new__(cls, value: T) -> Any:
            return value  # pyasc also lets a constant be wrapped, as in `TILE = asc.ConstExpr(256)`


class Instance(NamedTuple):
    """One combination of ConstExpr values and argument types. pyasc compiles each by itself."""

    constants: dict[str, Any]
    dtypes: dict[str, DataType]  # of arrays and scalars
    arrays: frozenset[str]  # which parameters those arrays are


def inserts_sync(fn: Callable[..., Any], options: dict[str, Any]) -> bool | None:
    """Whether pyasc adds the waits. None leaves it open: a device function may yet make a LocalTensorAuto."""
    asked: bool | None = options.get("insert_sync")
    return True if asked is None and "LocalTensorAuto" in fn.__code__.co_names else asked


def bind(name: str, signature: inspect.Signature, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments by name."""
    try:
        bound = signature.bind(*args, **named)
    except TypeError as error:
        usage = f"{name}({', '.join(signature.parameters)})"
        raise TypeError(_("{usage}: {problem}.", usage=usage, problem=str(error))) from None
    bound.apply_defaults()
    return dict(bound.arguments)


class JitFunction:
    __name__: str

    def __init__(self, fn: Callable[..., Any], **options: Any) -> None:
        if not isinstance(fn, FunctionType):
            raise TypeError(_("@asc.jit goes on a function made with def, not on a {kind}.", kind=type(fn).__name__))
        functools.update_wrapper(self, fn)
        self.fn: Any = fn
        self.options, self.signature = options, inspect.signature(fn)
        self.instances: list[Instance] = []  # in the order of their first launch
        self._positional = fn.__code__.co_varnames[: fn.__code__.co_argcount]
        marked = {name: _constexpr_type(each.annotation) for name, each in self.signature.parameters.items()}
        self.constexprs = {name: kind for name, kind in marked.items() if kind}  # with the type that each must have
        if unknown := [name for name in options if name not in OPTIONS]:
            raise TypeError(
                _("@asc.jit has no option {name}. It has {options}.", name=repr(unknown[0]), options=listed(OPTIONS))
            )
        if reserved := [name for name in marked if name in (*OPTIONS, "core_num", "stream")]:
            raise TypeError(
                _(
                    "pyasc keeps the name `{name}` for a launch option: rename that parameter of {function}.",
                    name=reserved[0],
                    function=fn.__name__,
                )
            )

    def __repr__(self) -> str:
        return f"<jit function {self.__name__}>"

    def __call__(self, *args: Any, **named: Any) -> Any:
        """Call it as a device function, from inside a kernel."""
        core = running.get()
        if core is None:
            raise TypeError(
                _("A kernel is launched with its number of cores in brackets: {name}[1](...).", name=self.__name__)
            )
        if self.fn.__defaults__ or len(args) > len(self._positional):
            args, named = (), bind(self.__name__, self.signature, args, named)
        passed = []
        for name, value in zip(self._positional, args):  # noqa: B905
            passed.append(self._constant(name, value) if name in self.constexprs else at_run_time(value))
        for name, value in named.items():
            named[name] = self._constant(name, value) if name in self.constexprs else at_run_time(value)
        result = self._private_copy(core.launch.front_end)(*passed, **named)
        return tuple(map(at_run_time, result)) if type(result) is tuple else at_run_time(result)

    def _constant(self, name: str, value: Any) -> Any:
        if type(value) is Scalar:
            raise TypeError(
                _(
                    "`{name}` of {function} is a ConstExpr, but this value is known only at run time.",
                    name=name,
                    function=self.__name__,
                )
            )
        if not isinstance(value, kind := self.constexprs[name]):
            raise TypeError(
                _(
                    "`{name}` of {function} must be of type {kind}, not {value}.",
                    name=name,
                    function=self.__name__,
                    kind=kind.__name__,
                    value=repr(value),
                )
            )
        return value

    def _private_copy(self, copies: dict[Any, Any]) -> Any:
        """The function with our `range`, `min` and `max` for builtins. The learner's own globals are left alone."""
        if self not in copies:
            fn, code = self.fn, self.fn.__code__
            if "iterate" in code.co_names:
                from .tile_loop import as_loops

                code = as_loops(fn)
            names = {**fn.__globals__, "__builtins__": {**vars(builtins), **KERNEL_BUILTINS}}
            copies[self] = FunctionType(code, names, fn.__name__, fn.__defaults__, fn.__closure__)
            copies[self].__kwdefaults__ = fn.__kwdefaults__
        return copies[self]

    def prepare(self, given: dict[str, Any], options: dict[str, Any]) -> tuple[Arguments, Callable[[Core], None]]:
        constants = {name: self._constant(name, given.pop(name)) for name in self.constexprs}
        arguments = Arguments(self.__name__, given)
        self._remember(Instance(constants, arguments.dtypes, frozenset(arguments.memories)))
        options["insert_sync"] = inserts_sync(self.fn, options)
        root = _ROOTS.setdefault(self, CallPath())

        def body(core: Core) -> None:
            core.use(FrameLocator(root))
            if self._private_copy(core.launch.front_end)(**arguments.for_one_core(), **constants) is not None:
                raise TypeError(
                    _(
                        "A kernel cannot return a value: {name} must copy its result to an array argument.",
                        name=self.__name__,
                    )
                )

        return arguments, body

    def _remember(self, instance: Instance) -> None:
        def key(each: Instance) -> list[Any]:  # 1, 1.0 and True are equal, yet compile differently
            return [
                each.dtypes,
                *((type(value), value if callable(value) else repr(value)) for value in each.constants.values()),
            ]

        if key(instance) not in map(key, self.instances):
            self.instances.append(instance)


def _constexpr_type(annotation: Any) -> type | None:
    """None for a run-time parameter. Only this annotation has any effect: pyasc ignores the others."""
    if isinstance(annotation, str):  # under `from __future__ import annotations`
        return object if "ConstExpr" in annotation else None
    if get_origin(annotation) is ConstExpr:
        (kind,) = get_args(annotation)
        return kind if isinstance(kind, type) else object
    return object if annotation is ConstExpr else None
