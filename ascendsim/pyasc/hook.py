"""Lets a pyasc script run unchanged: inside `as_pyasc()`, `import asc` gives the simulator."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from ..numerics.dtypes import DataType, int8
from ..text import _

_SUBMODULES = ("language", "runtime", "lib", "config", "host", "basic", "core", "fwk", "dtype", "struct")


@contextmanager
def as_pyasc() -> Iterator[None]:
    sys.meta_path.insert(0, finder := _PyascFinder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name in sys.modules if name.partition(".")[0] == "asc"]:
            del sys.modules[name]


class _PyascFinder(MetaPathFinder, Loader):
    """Serves `asc` and its submodules, ahead of a real pyasc, as thin modules that forward to ours."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "asc":
            return None
        if _counterpart(name) is None:
            raise ModuleNotFoundError(_("pyasc's {name} is not simulated.", name=name), name=name)
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        ours = _counterpart(module.__name__)

        def forward(name: str) -> Any:
            if name in _SUBMODULES:
                return import_module(f"{module.__name__}.{name}")
            return _known_types() if name == "KnownTypes" else getattr(ours, name)

        vars(module).update(__getattr__=forward, __all__=getattr(ours, "__all__", []))


def _known_types() -> SimpleNamespace:
    types = {name: value for name, value in vars(import_module("ascendsim")).items() if isinstance(value, DataType)}
    return SimpleNamespace(**types, bool_=int8)


def _counterpart(name: str) -> Any:
    match name.split(".")[1:]:
        case ["adv"] | ["language", "adv"]:
            return import_module("ascendsim").adv
        case ["language", "core", "struct"]:
            return import_module("ascendsim.language.struct")
        case [] | ["language"] | ["language", "basic" | "core" | "fwk", *_] | ["runtime", "jit"]:
            return import_module("ascendsim")
        case ["lib", "host"]:
            return import_module("ascendsim.library.host")
        case ["runtime"] | ["runtime", "config"] | ["lib"] | ["lib", "runtime"]:
            return import_module(name.replace("asc", "ascendsim", 1))
    return None
