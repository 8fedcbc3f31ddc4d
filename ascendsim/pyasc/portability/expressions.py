"""The walk over expressions, apart from calls."""

import ast
import inspect
from dataclasses import replace
from typing import Any

from ...language.struct import Field
from ...numerics.dtypes import DataType
from ...text import _, sentences
from . import operators
from .auto_tensors import Arm
from .references import check_attribute, check_global
from .source import FunctionSource
from .values import (
    ANYTHING,
    BIT,
    CONSTANT,
    KernelList,
    Made,
    Unknown,
    Value,
    attempt,
    convert,
    is_known,
    scalar,
    to_run_time,
)

BUILTINS = {b.__name__: b for b in (dict, float, int, isinstance, issubclass, len, list, range, repr, str, tuple, type)}
_INSTEAD_OF_BUILTIN = {
    "min": _("Write a if a < b else b."),
    "max": _("Write a if a > b else b."),
    "abs": _("Write a if a > 0 else 0 - a."),
    "print": _("Use asc.printf or asc.dump_tensor."),
    "breakpoint": _("Remove it."),
}
_FORBIDDEN: dict[Any, str] = {
    ast.Break: _("pyasc does not allow break in a kernel. Shorten the range, or put the rest of the loop under an if."),
    ast.Continue: _("pyasc does not allow continue in a kernel. Put the rest of the loop under an if."),
    ast.Raise: _("pyasc does not allow raise in a kernel. Check on the host, or use asc.static_assert for constants."),
    ast.FunctionDef | ast.Lambda: _("pyasc does not allow a function inside a kernel. Move it out, with @asc.jit."),
    ast.Dict: _("pyasc does not allow a dict literal in a kernel. Make the dict outside it."),
    ast.NamedExpr: _("pyasc does not allow := in a kernel. Assign on a line of its own."),
    ast.Starred: _("pyasc does not allow * or ** before an argument. Write the arguments out."),
    ast.Import | ast.ImportFrom: _("pyasc does not allow import in a kernel. Import outside it."),
    ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp: _("pyasc has no comprehensions. Write each item."),
}


class ExpressionWalk(ast.NodeVisitor):
    def __init__(self, source: FunctionSource, arguments: dict[str, Any]) -> None:
        self.source = source
        self.constexprs = {name: value for name, value in arguments.items() if name in source.constexprs}
        self.names = {name: value for name, value in arguments.items() if name not in source.constexprs}
        self.values_read: set[Value] = set()
        self.depth = 0  # how many run-time blocks are open
        self.arms: tuple[Arm, ...] = ()  # those blocks, those of the callers, and branches on unknown constants

    def generic_visit(self, node: ast.AST) -> Any:
        other = _("pyasc does not allow this syntax ({name}) in a kernel.", name=type(node).__name__)
        self.source.rejected(node, next((text for kind, text in _FORBIDDEN.items() if isinstance(node, kind)), other))
        # So that what it binds is not listed again as missing.
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                self.names.setdefault(inner.id, ANYTHING)
            elif isinstance(inner, ast.FunctionDef | ast.ClassDef | ast.alias):
                self.names[getattr(inner, "asname", None) or inner.name] = ANYTHING
        return ANYTHING

    def visit_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        for part in node.values:
            if isinstance(part, ast.FormattedValue) and isinstance(self.visit(part.value), Value):
                self.source.differs(node, _("pyasc formats an f-string before the kernel runs. Use printf's %d or %f."))
        return CONSTANT

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        return tuple(map(self.visit, node.elts))

    def visit_List(self, node: ast.List) -> Any:
        items = KernelList(map(self.visit, node.elts))
        items.depth = self.depth
        return items

    def visit_Slice(self, node: ast.Slice) -> Any:
        return slice(*(part and self.visit(part) for part in (node.lower, node.upper, node.step)))

    def visit_Name(self, node: ast.Name) -> Any:
        name, fn = node.id, self.source.fn
        problem: str
        if name in self.names:
            if isinstance(value := self.names[name], Value):
                self.values_read.add(value)
            return value
        if name in self.constexprs:
            return self.constexprs[name]
        if name in fn.__code__.co_freevars:
            problem = _("pyasc does not see the enclosing function's {name}. Pass it as an asc.ConstExpr.", name=name)
        elif name in (*fn.__code__.co_varnames, *fn.__code__.co_cellvars):
            problem = _(
                "In pyasc {name} ends with the run-time block that first binds it. Give it a value before the block, "
                "such as asc.number(0, asc.int32).",
                name=name,
            )
        elif name in fn.__globals__:
            check_global(self.source, node, fn.__globals__[name])
            return fn.__globals__[name]
        elif name in BUILTINS:
            return BUILTINS[name]
        else:
            instead = _INSTEAD_OF_BUILTIN.get(name) or _("Compute the value on the host.")
            problem = sentences(_("pyasc does not know {name}.", name=name), instead)
        if name not in fn.__globals__:
            self.source.rejected(node, problem)
            return ANYTHING
        if name in fn.__code__.co_freevars:
            enclosed = inspect.getclosurevars(fn).nonlocals[name]
            if enclosed is fn.__globals__[name]:
                return enclosed
        self.source.differs(node, sentences(problem, _("Here it takes the global of that name.")))
        return ANYTHING

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(node, self.visit(node.value))

    def attribute(self, node: ast.Attribute, owner: Any) -> Any:
        if owner is CONSTANT:
            return CONSTANT
        if isinstance(owner, Made):
            return owner.fields.get(node.attr, getattr(owner.cls, node.attr, ANYTHING))
        if not isinstance(owner, Value):
            if owner is ANYTHING:
                return ANYTHING
            check_attribute(self.source, node, owner)
            return getattr(owner, node.attr, ANYTHING)
        if node.attr == "dtype":
            return owner.dtype if isinstance(owner.dtype, DataType) else CONSTANT
        if owner.kind == "struct":
            field = owner.detail._fields.get(node.attr)
            return scalar(field.dtype) if isinstance(field, Field) else Value()
        if owner.kind == "params":
            self.source.rejected(node, _("pyasc cannot read a field of a params struct. Keep the value in a variable."))
        return Value() if owner.kind is None else ANYTHING  # the first may be a field of a Struct

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        owner, index = self.visit(node.value), self.visit(node.slice)
        if isinstance(owner, Value):
            if owner.kind == "array":
                return scalar(owner.dtype)
            if isinstance(index, slice) and (index.stop is not None or index.step is not None):
                self.source.rejected(node, _("pyasc's views have a start only. Write tensor[start:]."))
            if isinstance(getattr(index, "start", index), float):
                self.source.rejected(node, _("pyasc refuses a float as an offset. Divide with //."))
            return replace(owner, is_view=True) if owner.kind or isinstance(index, slice) else ANYTHING
        if isinstance(index, Value) and owner is not ANYTHING:
            message = _("pyasc cannot index a Python object at run time. Use asc.static_range, an if, or asc.array.")
            self.source.rejected(node, message)
            return ANYTHING
        if isinstance(owner, Unknown) or not is_known(index):
            return CONSTANT if index is not ANYTHING and (owner is CONSTANT or is_known(owner)) else ANYTHING
        return attempt(lambda: owner[index])

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return operators.binary(self.source, node, type(node.op), self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return operators.unary(self.source, node, self.visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return operators.logic(self.source, node, [self.visit(value) for value in node.values])

    def visit_Compare(self, node: ast.Compare) -> Any:
        left, right, *others = map(self.visit, (node.left, *node.comparators))
        if others:
            self.source.rejected(node, _("pyasc takes one comparison at a time. Write a < b and b < c."))
            return ANYTHING
        return operators.binary(self.source, node, type(node.ops[0]), left, right)

    def condition(self, node: ast.expr) -> Value | Unknown | bool:
        value = self.visit(node)
        if isinstance(value, Value) and value.kind in (None, "scalar"):
            return convert(self.source, node, value, BIT)
        if isinstance(value, Unknown):
            return value
        if value is None or isinstance(value, int | float):
            return bool(value)
        self.source.rejected(node, _("pyasc takes only a number or None as a condition. Write `is not None` or ==."))
        return ANYTHING

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        self.condition(node.test)
        arms = self.visit(node.body), self.visit(node.orelse)
        advice = _("In pyasc a conditional expression chooses between numbers only. Use an if statement.")
        first, second = (to_run_time(self.source, node, arm, advice) for arm in arms)
        if first is ANYTHING or second is ANYTHING:
            return ANYTHING
        if {first.kind, second.kind} - {None, "scalar"}:
            self.source.rejected(node, advice)
        elif first.clashes(second):
            self.source.rejected(
                node,
                _(
                    "pyasc needs one dtype for both arms, and finds {first} and {second}. Use .cast(dtype), or "
                    "asc.number(value, dtype) for a constant.",
                    first=first.dtype.name,
                    second=second.dtype.name,
                ),
            )
        else:
            constant = any(arm is CONSTANT or isinstance(arm, int | float) for arm in arms)
            arm = node if constant else first.constant_arm or second.constant_arm
            return Value("scalar", first.dtype or second.dtype, constant_arm=arm)
        return ANYTHING

    def check_list_change(self, node: ast.AST, items: KernelList, stored: list[Any]) -> None:
        if self.depth > items.depth:
            self.source.note(
                "rejected" if any(isinstance(value, Value) for value in stored) else "differs",
                node,
                _("pyasc changes a Python list once, when it builds the kernel, not as the block runs. Use asc.array."),
            )
