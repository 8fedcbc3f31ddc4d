"""From C++ text to a program that can run: preprocess, compile, instrument, link. The cache spares the last three."""

import base64
import gzip
import json
import linecache
import math
import os
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import wasmtime

from ..device.site import Site, Source
from ..text import _
from . import toolchain
from .debug_info import CType
from .definitions import Definition, definitions
from .errors import CompileError, undefined
from .header import GRAPH_TYPES, spelling
from .host_tiling import with_tiling
from .instances import spelled
from .instrument import Instrumenter

MAX_SOURCE_MEGABYTES = 8
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]  # the first that fits is taken
_MARKER = re.compile(r'^# (\d+) "((?:\\.|[^"\\])*)"(.*)$', re.M)
_LAUNCH = re.compile(r"\b(\w+)((?:\s*<(?:[^;{}()]|\([^;{}()]*\))*?>)??\s*)<<<([^;]*?)>>>(?=\s*\()")
_STANDARD = re.compile(r"__|_Z(NK?)?St")
_HOST_PRELUDE = "ascendsim_standard.h"
_HOST_HEADER = re.compile(
    r"""\bmain\s*\(|#\s*include\s*[<"](acl/|register/|tiling/|ascendsim_operator|(\w*stream|vector|string|algorithm"""
    r"""|cmath|math\.h|iomanip|random|memory|map|numeric|c?stdio(\.h)?|c?stdlib(\.h)?|cstring|cassert)>)"""
)
_FROM_NUMPY = "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh cbrt hypot fmod fmax fmin ldexp nextafter"
_DOUBLES: dict[str, Any] = {
    **{name: getattr(np, name) for name in _FROM_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("round", "lround", "llround"), lambda x: np.trunc(x) + np.trunc(2 * np.modf(x)[0])),
    **{"pow": np.power, "erf": math.erf, "erfc": math.erfc},
}
MATHEMATICS = {name + suffix: function for name, function in _DOUBLES.items() for suffix in ("", "f")}  # for the host


def read_source(path: str) -> str:
    """A file's text, in whatever encoding it has: Chinese comments are often in GBK."""
    with open(path, "rb") as file:
        content = file.read((MAX_SOURCE_MEGABYTES << 20) + 1)
    if len(content) > MAX_SOURCE_MEGABYTES << 20:
        raise CompileError(_("{file} is larger than {n} MB.", file=path, n=MAX_SOURCE_MEGABYTES))
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=99)  # code is not prose
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise CompileError(_("{file} is not a text file.", file=path))
    return re.sub(r"\r\n?", "\n", str(decoded).removeprefix("\ufeff"))


@dataclass(frozen=True)
class CppCode:
    text: str
    file: str  # a path, or the name of a notebook's cell
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    host: str = ""  # of an operator's kernel: what host_tiling.as_compiled gave

    @classmethod
    def read(cls, path: Any, defines: Mapping[str, Any], folders: Iterable[Any]) -> "CppCode":
        file = Path(path).expanduser().absolute()
        return cls.of(read_source(str(file)), str(file), defines, [file.parent, *folders])

    @classmethod
    def of(cls, text: str, file: str, defines: Mapping[str, Any], folders: Iterable[Any]) -> "CppCode":
        macros = tuple((name, spelled(value)) for name, value in defines.items())
        return cls(text, file, macros, tuple(os.path.abspath(folder) for folder in folders))


class Unit:
    """A source after the preprocessor. It holds the text of every header of the user's, so it is the cache's key."""

    def __init__(self, source: CppCode, defines: Mapping[str, str]) -> None:
        self.prelude = _HOST_PRELUDE if _HOST_HEADER.search(source.text) else "kernel_operator.h"
        self.files = {"user0": source.file}  # clang gets these plain names, so that no path is ever quoted or cut
        self.texts = {source.file: source.text}
        _keep_lines(source.file, source.text)
        macros: dict[str, Any] = {**defines, **dict(source.defines)}
        if types := {
            f"ORIG_{name}": GRAPH_TYPES[kind][1]
            for name, kind in macros.items()
            if name[:6] == "DTYPE_" and kind in GRAPH_TYPES
        }:
            macros = dict(GRAPH_TYPES.values()) | types | macros
        options = [f"-D{name}={value}" for name, value in macros.items()]
        options += [f"-I{folder}" for folder in source.include_dirs]
        text = toolchain.preprocess(options, f'#line 1 "user0"\n{source.text}\n', self.prelude, self.files)
        host_files = (
            sorted(Path(source.file).parent.glob("../op_host/**/*tiling*")) if os.path.isabs(source.file) else []
        )
        host_texts = (read_source(str(file)) for file in host_files if file.suffix in (".h", ".cpp"))
        self.text = with_tiling(_MARKER.sub(self._renamed, text), chain([source.host], host_texts))
        if "<<<" in self.text:
            self.text = _LAUNCH.sub(self._launch, self.text)

    def _launch(self, launch: re.Match[str]) -> str:
        name, arguments, settings = launch.groups()
        if not arguments.strip() and any(each.template and each.short_name == name for _file, each in self.definitions):
            return f"{arguments}ascsim::Launch({settings}).without_template_arguments"  # often in an unused wrapper
        return f'{name}{arguments} * ascsim::Launch({settings}).named("{name}")'

    def _renamed(self, marker: re.Match[str]) -> str:
        name = marker[2].encode().decode("unicode_escape").encode("latin-1").decode("utf-8", "replace")
        if name not in self.files and ("3" in marker[3] or name.endswith(".h.macros") or not os.path.isfile(name)):
            return f'# {marker[1]} "system" 3'
        if name not in self.files and name not in self.texts:
            self.files[f"user{len(self.files)}"], self.texts[name] = name, read_source(name)
            _keep_lines(name, self.texts[name])
        short = next(short for short, path in self.files.items() if name in (short, path))
        return f'# {marker[1]} "{short}"'

    @cached_property
    def definitions(self) -> list[tuple[str, Definition]]:
        """Each free function, with its file."""
        lines, places, file, line = [], [], "", 0
        for text in self.text.split("\n"):
            if marker := _MARKER.match(text):
                file, line = marker[2], int(marker[1])
            elif file in self.files:
                lines.append(text)
                places.append((self.files[file], line))
                line += 1
        return [
            (places[each.line - 1][0], each._replace(line=places[each.line - 1][1]))
            for each in definitions("\n".join(lines))
        ]

    def check(self) -> None:
        """Look for errors, and make nothing."""
        self._cached("", "checked", lambda: self._compile("")[:0].encode())

    def build(self, entries: Sequence[str]) -> "Program":
        """A program in which Python can call these functions."""
        kernels = {each.name for _file, each in self.definitions if each.is_kernel}
        ending = ""
        for number, name in enumerate(entries):
            result = "<void>" if name.partition("<")[0] in kernels else ""  # a kernel may be named exp or asinh
            ending += f'extern "C" void asc_entry{number}() {{ ascsim::enter{result}(::{name}); }}\n'
        path = self._cached(ending, "program", lambda: self._make(ending, len(entries)))
        try:
            return _load(path)
        except (OSError, EOFError, zlib.error):  # damaged from outside, or removed by another process
            path.unlink(missing_ok=True)
            return _load(self._cached(ending, "program", lambda: self._make(ending, len(entries))))

    def _cached(self, ending: str, suffix: str, make: Any) -> Path:
        key = toolchain.digest(self.text, ending, self.prelude, *self.texts, *self.texts.values())
        return toolchain.cached(f"{key}.{suffix}", make)

    def _compile(self, ending: str) -> str:
        text = f'{self.text}\n# 1 "system" 3\n{ending}\n'
        return toolchain.to_ir(text, self.prelude, self.files)

    def _make(self, ending: str, entries: int) -> bytes:
        ir = re.sub(r"@main(?=[()])", "@asc_main", self._compile(ending))  # the back end would wrap a main
        done = Instrumenter(ir, self.files)
        exports = [f"asc_entry{number}" for number in range(entries)]
        has_host_code = self.prelude == _HOST_PRELUDE or any(map(_HOST_HEADER.search, self.texts.values()))
        content = {
            "wasm": base64.b64encode(toolchain.link(done.ir, exports, has_host_code)).decode(),
            "sites": list(done.sites),
            "texts": self.texts,
            "parameters": {each.short_name: [p.name for p in each.parameters] for _file, each in self.definitions},
            "has_host_code": has_host_code,
            "first_calls": done.first_calls,
            "signatures": [done.debug.signature(_entered(ir, name)) for name in exports],
            "structs": done.debug.structs(self.files),
        }
        return gzip.compress(json.dumps(content).encode(), 1)  # it has a checksum


def _entered(ir: str, entry: str) -> str:
    """The debug record of the function that an entry calls."""
    symbol = re.findall(rf"@{entry}\(\).*\n.*\n.*\(ptr noundef (@\S+)\)", ir)[0]
    return str(re.findall(rf"^define .* {re.escape(symbol)}\(.* !dbg (!\d+)", ir, re.M)[0])


def _keep_lines(file: str, text: str) -> None:
    """Findings quote the text that was compiled, even if the file changes later."""
    linecache.cache[file] = (len(text), None, [f"{line}\n" for line in text.split("\n")], file)


@cache
def engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.wasm_memory64, config.cranelift_opt_level, config.parallel_compilation = True, "none", False
    config.memory_reservation = config.memory_reservation_for_growth = 0  # the default is 4 GB for each instance
    return wasmtime.Engine(config)


class CppSource(Source):
    language = "cpp"

    def spell(self, name: str) -> str:
        return spelling(name)


class Program:
    def __init__(self, content: dict[str, Any]) -> None:
        self.module = wasmtime.Module(engine(), base64.b64decode(content["wasm"]))
        self._sites: list[list[Any]] = content["sites"]
        self.sources = {file: CppSource(text.split("\n")) for file, text in content["texts"].items()}
        self._spans: dict[tuple[str, int], int] = {}  # the last line of each function, by its file and first line
        for file, line, _function, first in self._sites:
            self._spans[file, first] = max(line, self._spans.get((file, first), 0))
        self.signatures = [[CType.from_json(each) for each in types] for types in content["signatures"]]
        self.structs = [(rank, CType.from_json(each)) for rank, each in content["structs"]]
        self.spare_machines: list[Any] = []
        self.constants: dict[bytes, Any] = {}  # slots that mean the same in every run; see guest.py
        self.parameters: dict[str, list[str]] = content["parameters"]
        self.imports = {each.name or "": each.type for each in self.module.imports}
        for missing in sorted(self.imports.keys() - {"asc_host"}):
            site = content["first_calls"].get(missing)
            # Host code may well name a part of the standard library and never come to it. A Guest stops it if it does.
            if not content["has_host_code"] or not (site is None or missing in MATHEMATICS or _STANDARD.match(missing)):
                raise CompileError(undefined(missing), *([] if site is None else self._sites[site][:2]))

    def site(self, path: Sequence[int], callers: tuple[Site, ...]) -> Site:
        """The site at the end of a path of calls."""
        for number in path:
            file, line, function, first = self._sites[number]
            site = Site(file, line, function, callers, self.sources[file], (first, self._spans[file, first]))
            callers = (site, *callers)
        return callers[0]


@lru_cache(64)
def _load(path: Path) -> Program:
    return Program(json.loads(gzip.decompress(path.read_bytes())))
