"""A C++ function as Python sees it. With brackets it is a kernel. Without, it is a device or a host function."""

import math
import os
import re
import struct
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from ..device.core import Core, running
from ..device.site import Site
from ..kernel import Kernel
from ..language.arguments import Arguments
from ..language.jit import bind
from ..ops.scalars import Scalar
from ..text import _, listed
from . import instances, values
from .definitions import Definition
from .errors import CompileError
from .host import Host, on_host
from .program import CppCode, Program, Unit
from .services import Services


class Module:
    """A file or a cell, with the programs that have been made of it."""

    def __init__(self, code: CppCode) -> None:
        self.code = code
        self._unit = cache(lambda *macros: Unit(code, dict(macros)))
        self._build = cache(lambda unit, entries: unit.build(entries))
        self.unit: Unit = self._unit()
        written = "\n".join(self.unit.texts.values())
        known = {each.split()[-1] for each in instances.OWN_NAME.findall(self.unit.text)} | dict(code.defines).keys()
        self.type_macros = sorted({*re.findall(r"\b(?:ORIG_)?(DTYPE_\w+)", written)} - known)
        self.needs_key = bool(re.search(r"\bTILING_KEY_(IS|VAR)\b", written))
        self._checked_type = "half"  # one with which it compiles
        self._tested_keys = re.findall(r"TILING_KEY_VAR == \(\s*(\d+|\w*)", self.unit.text)

    def functions(self, chosen: Callable[[str, Definition], bool]) -> list["CppFunction"]:
        """Some of its functions. All that can be compiled now is, so that errors show before any launch."""
        found = [(file, each) for file, each in self.unit.definitions if chosen(file, each)]
        copies = Counter(each.name for _file, each in self.unit.definitions)
        together = tuple(each.name for _file, each in found if not each.template and copies[each.name] == 1)
        if self.type_macros or self.needs_key:
            self._check()
        elif together:
            self._build(self.unit, together)
        else:
            self.unit.check()
        return [CppFunction(self, file, each, together) for file, each in found]

    def _check(self) -> None:
        """The types are not known yet. An error that half and float both give is the source's own."""
        errors = []
        for kind in ("half", "float"):
            try:
                self._checked_type = kind
                return self._unit(*instances.macros(dict.fromkeys(self.type_macros, kind), 0)).check()
            except CompileError as error:
                errors.append(error)
        if errors[0].args == errors[1].args and not re.search("static assertion|'(half|float)'", errors[0].message):
            raise errors[0]

    def program(self, entries: tuple[str, ...], arguments: Mapping[str, Any], function: Definition) -> Program:
        """For a function that is no kernel, any value will do for the macros that it does not use."""
        uses_key = function.is_kernel or "TILING_KEY_VAR" in function.launch_macros
        if "tiling_key" not in arguments and uses_key and self._tested_keys and "0" not in self._tested_keys:
            raise TypeError(_("This kernel tests TILING_KEY_IS. Say which key it gets, as in `tiling_key=1`."))
        types = instances.dtype_macros(self.type_macros, arguments)
        if not function.is_kernel:
            if unknown := function.launch_macros.intersection(self.type_macros).difference(types):
                message = _("This function depends on {name}. Give it, as in `{name}=asc.half`.", name=min(unknown))
                raise TypeError(message)
            types = dict.fromkeys(self.type_macros, self._checked_type) | types
        macros = instances.macros(types, arguments.get("tiling_key", 0) if self.needs_key else None)
        program: Program = self._build(self._unit(*macros), entries)
        return program


class CppFunction(Kernel):
    language = "cpp"

    def __init__(
        self, module: Module, file: str, definition: Definition, together: tuple[str, ...], instance: str = ""
    ) -> None:
        self.module, self.file, self.definition, self.options = module, file, definition, {}
        self.instance = instance  # its template arguments, if they came with its name
        self._together = together  # the functions that share its program
        self.__name__ = definition.short_name
        self.signature = self.__signature__ = instances.signature(definition, bool(instance), module.needs_key)

    def __repr__(self) -> str:
        return f"<C++ function {self.__name__}{self.instance}>"

    @property
    def source(self) -> str:
        """The text of its file, or of its cell without the %%ascendc."""
        return self.module.code.text

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.module.code, self.file, self.definition, self._together, self.instance)

    def _run(self, cores: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        return super()._run(cores, *instances.with_types_named(self.definition, args, named))

    def prepare(self, given: dict[str, Any], options: dict[str, Any]) -> tuple[Arguments, Callable[[Core], None]]:
        program, entry = self.compiled(given)
        arrays = {}
        for each, kind in zip(self.definition.parameters, program.signatures[entry][1:], strict=True):
            if kind.kind == "pointer" and given[each.name] is not None:
                arrays[each.name] = values.in_global_memory(program, kind, given[each.name], each.name)
            else:
                values.pack(kind, given[each.name], each.name)  # so that a bad argument is refused before the launch
        arguments = Arguments(self.__name__, arrays)

        def body(core: Core) -> None:
            self._call(core, program, entry, given | arguments.for_one_core(), ())

        return arguments, body

    def __call__(self, *args: Any, **named: Any) -> Any:
        given = bind(self.__name__, self.signature, *instances.with_types_named(self.definition, args, named))
        core = running.get()
        if core is None and self.definition.is_kernel:
            raise TypeError(
                _("A kernel is launched with its number of cores in brackets: {name}[1](...).", name=self.__name__)
            )
        program, entry = self.compiled(given)
        if core is None:
            return on_host(self, lambda borrowed: self._call(borrowed, program, entry, given, (), Host))
        result = self._call(core, program, entry, given, (core.here(), *core.here().callers))
        kind = program.signatures[entry][0]
        return Scalar(result, values.dtype_of(kind)) if kind.kind == "number" else result

    def compiled(self, given: Mapping[str, Any]) -> tuple[Program, int]:
        given = {name: value for name, value in given.items() if value is not instances.FROM_THE_CALL}
        name = self.definition.name + self.instance
        if self.definition.template and not self.instance:
            name += instances.template_arguments(self.definition, given)
        entries = self._together if name in self._together else (name,)
        try:
            return self.module.program(entries, given, self.definition), entries.index(name)
        except CompileError as error:
            error.place_at(self.file, self.definition.line)
            raise

    def _call(
        self,
        core: Core,
        program: Program,
        entry: int,
        given: Mapping[str, Any],
        callers: tuple[Site, ...],
        side: type[Services] = Services,
    ) -> Any:
        result, *kinds = program.signatures[entry]
        result = result.item if result.kind == "reference" and result.item else result
        first = Site(self.file, self.definition.line, self.__name__, callers, program.sources[self.file])
        with closing(side(program, core, first)) as guest:
            addresses = [guest.place(bytes(result.size))]
            for each, kind in zip(self.definition.parameters, kinds, strict=True):
                addresses.append(guest.place(values.pack(kind, given[each.name], each.name, guest)))
            guest.run(f"asc_entry{entry}", addresses)
            return values.unpack(result, guest.memory[addresses[0] : addresses[0] + result.size].tobytes(), guest)


def kernel_in(code: CppCode, name: str | None) -> CppFunction:
    module, file = Module(code), Path(code.file).name
    wanted, bracket, arguments = (part.strip() for part in (name or "").partition("<"))
    everything = [each for _file, each in module.unit.definitions]
    kernels = [each for each in everything if each.is_kernel]
    matches = [each for each in everything if wanted in (each.name, each.short_name)] if name else kernels
    if len({each.name for each in matches}) == 1:
        found = module.functions(lambda _file, each: each == matches[0])[0]
        return CppFunction(module, found.file, found.definition, (), bracket + arguments) if bracket else found
    module.functions(lambda _file, _each: False)  # an error in the source may be the cause
    if not kernels:
        raise ValueError(_("{file} defines no `{name}` function.", file=file, name=wanted or "__global__"))
    choices = listed(dict.fromkeys(each.name for each in kernels))
    raise ValueError(_("Give one of the kernels of {file} as `name`: {choices}.", file=file, choices=choices))


def run_main(code: CppCode, command_line: Sequence[str]) -> int:
    unit = Unit(code, {})
    if not any(each.name == "main" for _file, each in unit.definitions):
        unit.check()
        raise CompileError(
            _("{file} has no main(). To launch its kernel from Python, use asc.load_cpp.", file=code.file)
        )
    program = unit.build(["main"])

    def body(core: Core) -> int:
        with closing(Host(program, core, Site(code.file, 0, "main"))) as host:
            host.max_idle_ticks = math.inf  # it may work out a large reference
            words = [host.place(os.fsencode(word) + b"\0") for word in command_line]
            argv = host.place(struct.pack(f"{len(words) + 1}q", *words, 0))
            addresses = [host.place(struct.pack("q", each)) for each in (0, len(words), argv)]
            host.run("asc_entry0", addresses)
            return host.memory[addresses[0]]

    return on_host(run_main, body, lambda finding: print(finding, file=sys.stderr))


@cache
def _module(code: CppCode) -> Module:
    return Module(code)


def _restore(code: CppCode, *rest: Any) -> CppFunction:
    return CppFunction(_module(code), *rest)
