"""The C++ front end: Ascend C is compiled to WebAssembly, and every call in it reaches the simulator."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..text import _
from .errors import CompileError

__all__ = ["CompileError", "define", "load_cpp", "load_operator", "names_defined", "run_main"]

_MAGIC_LINE = re.compile(r"\A(\s*)%%ascendc\b(.*)")


def load_cpp(
    path: str | os.PathLike[str],
    name: str | None = None,
    defines: Mapping[str, Any] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
) -> Any:
    """The kernel in a file of Ascend C. It is launched like any other: `kernel[cores](x, y, z, {"length": n})`.

    name: which function, if the file has several kernels. It may give template arguments: "tile_sum<half, true>".
    defines: macros, such as {"DTYPE_X": "half"}. Without it, DTYPE_X is the type of the argument x.
    include_dirs: where headers are looked for, after the file's own folder.
    """
    from .function import kernel_in  # wasmtime is slow to import, and some machines lack it
    from .program import CppCode

    return kernel_in(CppCode.read(path, defines or {}, _folders(include_dirs)), name)


def load_operator(
    path: str | os.PathLike[str],
    defines: Mapping[str, Any] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
) -> Any:
    """The operator in a folder with op_host/ and op_kernel/.

    `operator(x, y, z)` runs the host's tiling function, and launches the kernel as that says. The Run has `.tiling`.
    """
    from .operators import operator_in

    return operator_in(Path(path).expanduser().absolute(), defines or {}, _folders(include_dirs))


def run_main(command_line: Sequence[str]) -> int:
    """Run the main() of the file that the command line starts with. This gives its exit status."""
    from .function import run_main
    from .program import CppCode

    return run_main(CppCode.read(command_line[0], {}, []), command_line)


def _folders(include_dirs: Any) -> list[Any]:
    return [include_dirs] if isinstance(include_dirs, str | os.PathLike) else list(include_dirs)


def names_defined(source: str) -> set[str]:
    """The names that `define` would give a cell, as far as that shows without the compiler."""
    from .definitions import definitions

    return {each.short_name for each in definitions(_MAGIC_LINE.sub(r"\1", source))} - {"main"}


def define(source: str, filename: str, variables: dict[str, Any]) -> dict[str, Any]:
    """Compile a cell, with or without its %%ascendc line, and put each of its functions in `variables`.

    That line may have -DNAME=VALUE and -IFOLDER. If the cell does not compile, its names are removed, so that an
    older version cannot pass for it.
    """
    from .function import Module
    from .program import CppCode

    for name in names_defined(source):
        variables.pop(name, None)
    options = match[2].split() if (match := _MAGIC_LINE.match(source)) else []
    if unknown := [option for option in options if not re.fullmatch(r"-[DI].+", option)]:
        raise CompileError(_("%%ascendc takes -DNAME=VALUE and -IFOLDER only, not `{option}`.", option=unknown[0]))
    given = (option[2:].partition("=") for option in options if option[1] == "D")
    macros = {name: value if equals else 1 for name, equals, value in given}
    folders = [".", *(option[2:] for option in options if option[1] == "I")]
    code = CppCode.of(_MAGIC_LINE.sub(r"\1", source), filename, macros, folders)
    functions = Module(code).functions(lambda file, each: file == filename and each.name != "main")
    defined = {function.__name__: function for function in functions}
    variables.update(defined)
    return defined
