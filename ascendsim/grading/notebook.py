"""Reads a notebook's code, and works out which names each cell defines and uses. Nothing is run here."""

import ast
import json
import re
import symtable
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from ..text import _

MAX_FILE_MEGABYTES, MAX_CODE_CHARACTERS, MAX_CELLS = 100, 1_000_000, 10_000
MAX_MEGABYTES_WITHOUT_OUTPUTS = 10
ANY_NAME = "*"  # stands for whatever `from module import *` or `exec` may define
CPP_CELL = re.compile(r"\s*%%ascendc\b")
_PYTHON_CELL_MAGICS = {"time", "capture", "prun"}
# Jupyter writes UTF-8. The others come from an editor on Windows.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


class UnreadableError(ValueError):
    """A file cannot be used. The message names it, and says why."""


@dataclass(frozen=True)
class Code:
    """A cell's source, as plain Python unless it is C++, and what it does to the notebook's variables."""

    source: str
    shape: str  # the same for two sources that differ only in comments and layout
    defines: frozenset[str]
    changes: frozenset[str]  # what it defines, and what it edits in place
    uses: frozenset[str] = frozenset()
    imports: frozenset[tuple[str, str]] = frozenset()  # each name, with the dotted name that it stands for
    kind: str = "code"  # or "markdown" or "raw": code in a cell that does not run


def read_cells(path: Path, name: str | None = None) -> list[Code]:
    """The cells that hold code, in order. Tags, outputs and metadata play no part in a grade."""
    name = name or path.name
    text = _read_text(path, name)
    if not text:
        raise UnreadableError(_("{name} is empty.", name=name))
    if not text.startswith("{"):
        raise UnreadableError(_("{name} is not a notebook.", name=name))
    try:
        cells = list(islice(_sources(json.loads(text, strict=False)), MAX_CELLS + 1))
    except json.JSONDecodeError:
        raise UnreadableError(_("{name} is cut short or damaged.", name=name)) from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise UnreadableError(_("{name} is JSON, but not a notebook.", name=name)) from None
    if len(cells) > MAX_CELLS or sum(len(source) for kind, source in cells if kind == "code") > MAX_CODE_CHARACTERS:
        limits = {"cells": MAX_CELLS, "n": MAX_CODE_CHARACTERS}
        raise UnreadableError(_("{name} has over {cells:,} cells, or {n:,} characters of code.", name=name, **limits))
    return list(_with_code(cells))


def _with_code(cells: list[tuple[str, str]]) -> Iterator[Code]:
    """Text that is all code may be an answer whose type was changed by a slip of the keyboard."""
    parsed = 0  # characters of such text, which has a limit like that of code
    for kind, source in cells:
        if kind == "code":
            yield analyse(source)
        elif parsed < MAX_CODE_CHARACTERS and (code := _code_in_text(source)):
            parsed += len(code)
            if (cell := analyse(code)).defines:
                yield replace(cell, kind=kind, changes=frozenset(), uses=frozenset())


def _read_text(path: Path, name: str) -> str:
    import charset_normalizer

    try:
        fits = path.stat().st_size <= MAX_FILE_MEGABYTES * 2**20
        data = path.read_bytes() if fits else b""
    except OSError as error:
        raise UnreadableError(_("{name} cannot be opened: {cause}.", name=name, cause=error.strerror)) from None
    if len(data) > 2**20:  # as Python objects, outputs would take ten times their size
        data = _outputs().sub(rb"\1:0", data, count=3 * MAX_CELLS)
    if not fits or len(data) > MAX_MEGABYTES_WITHOUT_OUTPUTS * 2**20:
        limits = {"whole": MAX_FILE_MEGABYTES, "n": MAX_MEGABYTES_WITHOUT_OUTPUTS}
        raise UnreadableError(_("{name} is larger than {whole} MB, or {n} MB without outputs.", name=name, **limits))
    # Code is not prose, so no reading is refused as unlikely; and what is valid UTF-8 must be read as that.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=99)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default="?")
    return str(best).rstrip("\0\x1a").strip() if data else ""


@lru_cache
def _outputs() -> re.Pattern[bytes]:
    """Matches the bulky parts of a notebook's JSON, if they nest no more than 20 deep. A file may end in one."""
    value = b"(?!)"
    for _depth in range(20):
        value = rb'[\[{](?:"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)|[^"\[\]{}]++|%b)*+(?:[\]}]|\Z)' % value
    return re.compile(rb'("outputs"|"attachments"|"widgets")\s*+:\s*+' + value)


def _sources(notebook: Any) -> Iterator[tuple[str, str]]:
    sheets = [notebook] if "cells" in notebook else notebook["worksheets"]  # worksheets until nbformat 3
    for cell in (cell for sheet in sheets for cell in sheet["cells"]):
        # A cell whose type is damaged is tried as code: that can lose nothing, and skipping it could.
        kind = cell["cell_type"] if cell.get("cell_type") in ("markdown", "raw", "heading") else "code"
        source = cell.get("source") or cell.get("input") or ""
        lines_have_ends = isinstance(source, str) or any("\n" in line for line in source)  # the oldest have none
        text = ("" if lines_have_ends else "\n").join(source)
        yield kind, re.sub(r"\r\n?", "\n", text).encode("utf-8", "replace").decode("utf-8")


def _code_in_text(source: str) -> str:
    source = re.sub(r"\A(?:#+ )+(?=@|def |%%)|^```.*", "", source[:50_000], flags=re.M)  # keys 1 to 6 make a heading
    return source if re.match(r"(?:\s*+#.*)*+\s*+(?:@|%%|(?:def|class|import|from) |[\w, ]+=)", source) else ""


class _AsGenerators(ast.NodeTransformer):
    """From Python 3.12 on, the variables of a comprehension are listed with the cell's own. A generator's are not."""

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> ast.AST:
        item = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
        return self.generic_visit(ast.GeneratorExp(item, node.generators))

    visit_SetComp = visit_DictComp = visit_ListComp


@lru_cache(maxsize=512)  # most cells are the same in every student's copy
def analyse(source: str) -> Code:
    if CPP_CELL.match(source):
        from ..cpp import names_defined

        names = frozenset(names_defined(source))
        return Code(source, "".join(re.sub(r"//.*", "", source).split()), names, names)
    try:
        source = _plain_python(source)
        tree = ast.parse(source)
        table = symtable.symtable(ast.unparse(_AsGenerators().visit(ast.parse(source))), "cell", "exec")
        names = frozenset(each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported())
        changes = names | set(_edited_in_place(tree))
        return Code(source, ast.dump(tree), names, changes, frozenset(_globals_read(table)), frozenset(_imports(tree)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # It will not run, but the answer that it was meant to hold should be told why.
        meant = re.findall(r"^[ \t]?(?:(?:def|class)\s+(\w+)|(\w+)\s*(?::[^=\n]+)?=)", source, re.MULTILINE)
        names = frozenset(function or variable for function, variable in meant)
        return Code(source, source, names, names)


def _plain_python(source: str) -> str:
    """Keeps the Python under a magic such as %%time. Other magics become calls that a Session ignores."""
    if magic := re.match(r"(?:\s*#.*\n)*\s*%%(\w+).*", source):
        source = "\n" * magic[0].count("\n") + source[magic.end() :] if magic[1] in _PYTHON_CELL_MAGICS else ""
    try:
        ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        source = re.sub(r"^([ \t]*(?:\w+ *= *)?)%time +", r"\1", textwrap.dedent(source), flags=re.MULTILINE)
        # IPython takes these for magics even without the percent sign.
        source = re.sub(r"^(?=(?:pip|conda) +install )", "%", source, flags=re.MULTILINE)
        # IPython reads the whole cell again for each magic, which takes minutes if there are hundreds.
        if len(re.findall(r"(?m)^[ \t]*[!%?,;/]|=[ \t]*[!%]|\?[ \t]*$", source)) > 20:
            return re.sub(r"(?m)^([ \t]*(?:\w+ *= *)?)(?:!(?!=)|%\w)(?:.*\\\n)*.*", r"\1None", source)
        try:
            return TransformerManager().transform_cell(source)
        except Exception:  # its tokeniser gives up in many ways; the syntax error is reported when the cell runs
            pass
    return source


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_referenced() and symbol.is_global())
    for inner in table.get_children():
        yield from _globals_read(inner)


def _imports(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.asname or each.name.partition(".")[0], each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((each.asname or each.name, f"{node.module}.{each.name}") for each in node.names)


def _edited_in_place(node: ast.AST) -> Iterator[str]:
    """Finds `table` in `table[key] = value`, `table.key = value` and `table.update(...)`."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return
        case ast.alias(name="*") | ast.Name(id="exec" | "globals"):
            yield ANY_NAME
        case (
            ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
            | ast.Attribute(value=ast.Name(id=name), ctx=ast.Store())
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
        ):
            yield name
    for child in ast.iter_child_nodes(node):
        yield from _edited_in_place(child)


def names_behind(names: Iterable[str], cells: Sequence[Code]) -> set[str]:
    """`names`, and every name that the cells defining them use, directly or through other cells."""
    defining = defaultdict(list)
    for number, cell in enumerate(cells):
        for name in cell.defines:
            defining[name].append(number)
    found, seen = set(names), set[int]()
    new = found.copy()
    while reached := {number for name in new for number in defining[name]} - seen:
        new = {used for number in reached for used in cells[number].uses} - found
        found |= new
        seen |= reached
    return found
