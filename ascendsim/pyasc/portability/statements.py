"""The walk over statements: bindings, branches and loops."""

import ast
from dataclasses import replace
from typing import Any, NamedTuple

from ...numerics.dtypes import int32
from ...text import _
from . import operators
from .auto_tensors import Arm
from .expressions import ExpressionWalk
from .instructions import need_constant
from .source import FunctionSource
from .values import (
    ANYTHING,
    CONSTANT,
    KernelList,
    Made,
    Value,
    attempt,
    convert,
    is_constant,
    is_known,
    scalar,
    to_run_time,
)


class Binding(NamedTuple):
    node: ast.AST
    value: Any


class StatementWalk(ExpressionWalk):
    def __init__(self, source: FunctionSource, arguments: dict[str, Any], *, launched: bool = False) -> None:
        super().__init__(source, arguments)
        self.launched = launched
        self.bound: dict[str, ast.AST] = {}  # by the innermost run-time block
        self.returned = False
        self.result: Any = None
        self.built: dict[str, tuple[Any, dict[str, Any]]] = {}  # by name: a device function and its first arguments
        self.results: dict[str, Any] = {}  # by name: what it returns

    def run(self) -> Any:
        self.walk(self.source.tree.body)
        return self.result

    def walk(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if not self.returned:
                self.visit(statement)

    def visit_Pass(self, node: ast.Pass) -> None:
        pass

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def visit_With(self, node: ast.With) -> None:
        for item in node.items:
            self.visit(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, ANYTHING)
        self.walk(node.body)

    def visit_Assert(self, node: ast.Assert) -> None:
        test = self.visit(node.test)
        if isinstance(test, Value):
            self.source.rejected(node, _("pyasc asserts on constants only. Check this on the host."))
        elif is_known(test) and not isinstance(test, bool):
            self.source.rejected(node, _("pyasc asserts on True or False only. Write a comparison."))

    def visit_Return(self, node: ast.Return) -> None:
        value: Any = node.value and self.visit(node.value)
        if self.depth:
            message = _("pyasc allows no return in a run-time if or loop. Put the rest of the function under an else.")
            self.source.rejected(node, message)
            return
        self.returned = True
        if value is None:
            return
        if self.launched:
            self.source.rejected(node, _("A pyasc kernel returns nothing. Write the result to GM."))
        advice = _("A device function returns numbers and tensors only. Look a trait up in a dict, or use an if.")
        several = isinstance(value, list | tuple)
        values = [to_run_time(self.source, node, part, advice) for part in (value if several else [value])]
        self.result = values if several else values[0]

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.assign(node.target, node.value and self.visit(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Attribute):
            self.source.rejected(node, _("pyasc cannot update a field in place. Write obj.field = obj.field + value."))
        else:
            old, operand = self.visit(node.target), self.visit(node.value)
            self.assign(node.target, operators.binary(self.source, node, type(node.op), old, operand))

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                if self.depth and name in self.constexprs and name not in self.names:
                    self.source.differs(
                        target,
                        _(
                            "pyasc starts each pass, and goes on after the block, with the original {name}. Use a new "
                            "name, or asc.number({name}, asc.int32).",
                            name=name,
                        ),
                    )
                self.names[name], self.bound[name] = value, target
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                if isinstance(target, ast.List) or not all(isinstance(part, ast.Name) for part in parts):
                    self.source.rejected(target, _("pyasc unpacks into a flat tuple of names only. Use several lines."))
                fits = isinstance(value, list | tuple) and len(value) == len(parts)
                for part, item in zip(parts, value if fits else [ANYTHING] * len(parts), strict=True):
                    self.assign(part.value if isinstance(part, ast.Starred) else part, item)
            case ast.Attribute():
                self.set_attribute(target, self.visit(target.value), value)
            case ast.Subscript():
                owner, index = self.visit(target.value), self.visit(target.slice)
                if isinstance(owner, KernelList):
                    self.check_list_change(target, owner, [value])
                    if attempt(owner.__setitem__, index, value) is ANYTHING:
                        owner[:] = [ANYTHING] * len(owner)
                elif isinstance(owner, Value) and owner.kind in ("LocalTensor", "GlobalTensor"):
                    self.source.rejected(target, _("pyasc cannot assign to an element. Use set_value(index, value)."))

    def set_attribute(self, target: ast.Attribute, owner: Any, value: Any) -> None:
        if getattr(owner, "kind", None) == "params":
            self.source.differs(target, _("pyasc ignores a change to a params struct. Make a new one."))
        elif isinstance(owner, Made):
            if self.depth > owner.depth and target.attr in owner.fields:
                self.source.differs(
                    target,
                    _(
                        "pyasc changes an object once, when it builds the kernel, not as the block runs. Keep the "
                        "value in a variable of the kernel."
                    ),
                )
            owner.fields[target.attr] = value

    def visit_If(self, node: ast.If) -> None:
        test = self.condition(node.test)
        if isinstance(test, bool):
            self.walk(node.body if test else node.orelse)
        elif isinstance(test, Value):
            self.carry([self.block(node.body, Arm(node, 0)), self.block(node.orelse, Arm(node, 1))])
        else:
            self.either(node, node.body, node.orelse)

    def either(self, node: ast.AST, *branches: list[ast.stmt]) -> None:
        """Branches of which pyasc keeps one, for a constant that we do not know. What they disagree on is forgotten."""
        names, built, results, outcomes = self.names, self.built, self.results, []
        arms = self.arms
        for number, branch in enumerate(branches):
            self.arms = (*arms, Arm(node, number))
            self.names, self.built, self.results, self.returned = dict(names), dict(built), dict(results), False
            self.walk(branch)
            if not self.returned:
                outcomes.append(self.names)
            elif self.result is not None:
                self.result = ANYTHING
        self.names, self.built, self.results, self.returned, self.arms = {}, built, results, not outcomes, arms
        for outcome in outcomes:
            for name, value in outcome.items():
                other = self.names.setdefault(name, value)
                if other is not value:
                    self.names[name] = CONSTANT if is_constant(value) and is_constant(other) else ANYTHING

    def block(self, body: list[ast.stmt], arm: Arm, entry: dict[str, Any] | None = None) -> dict[str, Binding]:
        """Walk the body of a run-time loop or branch. Returns the outer names that it binds again."""
        names, bound, arms = self.names, self.bound, self.arms
        self.names, self.bound, self.arms = {**names, **(entry or {})}, {}, (*arms, arm)
        self.depth += 1
        self.walk(body)
        self.depth -= 1
        changed = {name: Binding(node, self.names[name]) for name, node in self.bound.items() if name in names}
        self.names, self.bound, self.arms = names, bound, arms
        return changed

    def carry(self, paths: list[dict[str, Binding]]) -> None:
        """Join the two ways through a run-time block. A path that leaves a name alone keeps its old value."""
        for name, binding in {**paths[1], **paths[0]}.items():
            old, node = self.names[name], binding.node
            first, second = ends = [path[name].value if name in path else old for path in paths]
            self.names[name], self.bound[name] = ANYTHING, node
            if any(value is ANYTHING for value in (old, *ends)):
                continue
            if not isinstance(old, Value):
                self.carry_constant(node, name, (old, first, second), all(name in path for path in paths))
            elif not isinstance(first, Value) or not isinstance(second, Value):
                self.source.rejected(
                    node,
                    _(
                        "{name} is a run-time value, and pyasc needs it to stay one. Write asc.number(value, dtype).",
                        name=name,
                    ),
                )
            elif first.clashes(second):
                self.source.rejected(
                    node,
                    _(
                        "pyasc needs {name} to keep one type through a run-time block, and finds {first} and "
                        "{second}. Use .cast(dtype), or a new name.",
                        name=name,
                        first=first,
                        second=second,
                    ),
                )
            else:
                self.names[name] = replace(first, constant_arm=first.constant_arm or second.constant_arm)

    def carry_constant(self, node: ast.AST, name: str, values: tuple[Any, Any, Any], set_on_both: bool) -> None:
        old, first, second = values
        if set_on_both and isinstance(old, int | float) and type(old) is type(first) is type(second):
            self.names[name] = replace(to_run_time(self.source, node, first, ""), constant_arm=node)
        elif CONSTANT not in values or not set_on_both:
            dtype = "float32" if isinstance(old, float) else "int32"
            start = f"asc.number({old if isinstance(old, int | float) else 'value'}, asc.{dtype})"
            self.source.rejected(
                node,
                _(
                    "{name} starts as a constant, which pyasc cannot change in a run-time loop or branch. Start "
                    "it as {start}, or use a new name here.",
                    name=name,
                    start=start,
                ),
            )

    def loop(self, node: ast.For | ast.While, index: dict[str, Any]) -> dict[str, Binding]:
        if node.orelse:
            self.source.rejected(node, _("pyasc has no else for loops. Put its lines after the loop."))
        stores = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        before = {name: value for name, value in self.names.items() if name in stores and isinstance(value, Value)}
        at_entry = {name: replace(value) for name, value in before.items()}
        read_outside, self.values_read = self.values_read, set()
        changed = self.block(node.body, Arm(object(), is_loop=True), {**at_entry, **index})
        # pyasc tracks what a loop carries by value, not by name, and mixes up two names for one value.
        carried = [name for name in changed if name in before]
        for name in carried:
            others = [other for other in carried if other != name]
            if before[name] in self.values_read or any(before[other] is before[name] for other in others):
                self.source.differs(
                    changed[name].node,
                    _(
                        "{name} starts as another name's value, and in this loop pyasc changes both. Start it as a "
                        "new value, such as n + 0 or t[0:].",
                        name=name,
                    ),
                )
            elif any(changed[name].value is at_entry[other] for other in others):
                self.source.differs(
                    changed[name].node,
                    _(
                        "pyasc gives {name} the value that the other name had before the loop, on every pass. Assign "
                        "a new value, such as n + 0 or t[0:].",
                        name=name,
                    ),
                )
        self.values_read |= read_outside | set(before.values())
        self.carry([changed, {}])
        return changed

    def visit_While(self, node: ast.While) -> None:
        self.condition(node.test)
        changed = self.loop(node, {})
        if any(isinstance(part, ast.Name) and part.id in changed for part in ast.walk(node.test)):
            self.source.differs(
                node, _("pyasc tests the initial values on every pass, so the loop never ends. Use for.")
            )

    def visit_For(self, node: ast.For) -> None:
        function = self.visit(node.iter.func) if isinstance(node.iter, ast.Call) else None
        form = getattr(function, "__name__", None)
        if not isinstance(node.iter, ast.Call) or form not in ("range", "Range", "static_range"):
            if function is not ANYTHING:
                message = _(
                    "pyasc loops over range, asc.range and asc.static_range only. Index a list in static_range."
                )
                self.source.rejected(node, message)
            self.assign(node.target, ANYTHING)
            self.either(node, node.body, [])
            return
        bounds = [self.visit(bound) for bound in node.iter.args]
        if form == "static_range":
            self.unroll(node, bounds)
            return
        for bound in bounds:
            convert(self.source, node, bound, int32)
        if len(bounds) == 3 and isinstance(bounds[2], int) and bounds[2] < 0:
            self.source.differs(
                node, _("pyasc tests index < stop even when counting down. Count up, and use last - i.")
            )
        name = ast.unparse(node.target)
        if name in self.names and self.names[name] is not ANYTHING:
            self.source.rejected(
                node, _("pyasc fails or crashes on an index whose name is in use. Rename this {name}.", name=name)
            )
            self.names[name] = ANYTHING
        self.loop(node, {name: scalar(int32)})

    def unroll(self, node: ast.For, bounds: list[Any]) -> None:
        for bound in bounds:
            need_constant(self.source, node, "static_range", bound)
        indices = attempt(range, *bounds)
        if indices is ANYTHING:
            self.assign(node.target, CONSTANT)
            self.either(node, node.body, [])
            return
        for index in indices:
            self.assign(node.target, index)
            self.walk(node.body)
