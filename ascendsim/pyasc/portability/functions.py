"""Calls. pyasc builds a device function once, for its first arguments. A method it runs as plain Python."""

import ast
import builtins
import inspect
from dataclasses import replace
from typing import Any

from ...language.jit import JitFunction
from ...numerics.dtypes import DataType, bfloat16
from ...text import _
from . import operators
from .auto_tensors import AutoTensor, note_uses
from .expressions import BUILTINS
from .instructions import call_builtin, call_function, call_method, check_instruction, need_constant
from .references import check_global, is_ours
from .source import FunctionSource
from .statements import StatementWalk
from .values import ANYTHING, CONSTANT, KernelList, Made, Unknown, Value, attempt, is_known, scalar, to_run_time


class FunctionWalk(StatementWalk):
    running: tuple[Any, ...] = ()  # the plain functions that led here

    def visit_Call(self, node: ast.Call) -> Any:
        owner = None
        if isinstance(node.func, ast.Attribute):
            owner = self.visit(node.func.value)
            function = ANYTHING if isinstance(owner, Value) else self.attribute(node.func, owner)
        else:
            function = self.visit(node.func)
        args = [self.visit(arg) for arg in node.args]
        kwargs = {keyword.arg or "**": self.visit(keyword.value) for keyword in node.keywords}
        if "**" in kwargs:
            self.generic_visit(ast.copy_location(ast.Starred(ast.Constant(None)), node))
        if "**" in kwargs or any(isinstance(arg, ast.Starred) for arg in node.args):
            return ANYTHING
        return self.call(node, owner, function, args, kwargs)

    def call(self, node: ast.Call, owner: Any, function: Any, args: list[Any], kwargs: Any) -> Any:
        name = getattr(node.func, "attr", "")
        if isinstance(owner, Value):
            if name in ("cast", "ceildiv"):
                operators.constant_arm_matters(self.source, owner, node)
            if name == "cast" and owner.dtype is bfloat16:
                return scalar(args[0] if args and isinstance(args[0], DataType) else None)
            return call_method(self.source, node, owner, name, args, kwargs)
        if isinstance(function, JitFunction):
            return self.call_device_function(node, function, args, kwargs)
        if isinstance(owner, KernelList):
            self.check_list_change(node, owner, args)
            return attempt(function, *args, **kwargs)
        if isinstance(owner, DataType | str) or any(function is builtin for builtin in BUILTINS.values()):
            return call_builtin(self.source, node, function, args, kwargs)
        if owner is CONSTANT:
            return CONSTANT
        if is_ours(owner) or is_ours(function):
            return self.call_ours(node, name or getattr(function, "__name__", ""), function, args, kwargs)
        if isinstance(owner, Made) and inspect.isfunction(inspect.getattr_static(owner.cls, name, None)):
            args = [owner, *args]
        of_a_class = isinstance(owner, Made) or isinstance(function, type)
        return self.call_plain(node, function, args, kwargs) if of_a_class else ANYTHING

    def call_ours(self, node: ast.Call, name: str, function: Any, args: list[Any], kwargs: Any) -> Any:
        if op := getattr(function, "spec", None):
            note_uses(self.source, node, self.arms, op, check_instruction(self.source, node, op, args, kwargs))
            return ANYTHING
        if name == "ceildiv" and len(args) == 2:
            total = operators.binary(self.source, node, ast.Add, *args)
            total = operators.binary(self.source, node, ast.Sub, total, 1)
            return operators.binary(self.source, node, ast.FloorDiv, total, args[1])
        result = call_function(self.source, node, name, args, kwargs)
        if name == "LocalTensorAuto" and self.source.insert_sync is not False:
            result.auto = AutoTensor(self.source, len(self.arms))
        return result

    def call_device_function(self, node: ast.Call, function: JitFunction, args: list[Any], kwargs: Any) -> Any:
        callee = FunctionSource(function, self.source)
        bound = attempt(callee.signature.bind, *args, **kwargs)
        if bound is ANYTHING:
            return ANYTHING
        bound.apply_defaults()
        arguments = {name: self.argument(node, callee, name, value) for name, value in bound.arguments.items()}
        if callee.name not in self.built:
            self.built[callee.name] = callee.fn, arguments
            walk = FunctionWalk(callee, arguments)
            # pyasc shares its table of results with a callee only once the table has an entry.
            walk.built, walk.results, walk.arms = self.built, self.results or {}, self.arms
            self.results[callee.name] = walk.run()
        elif callee.name in self.results:
            self.check_later_call(node, callee, arguments)
            for tensor in filter(None, (getattr(value, "auto", None) for value in arguments.values())):
                tensor.uses = [use for use in tensor.uses if use.is_seen]  # the call may have written it whole
        else:
            self.source.rejected(
                node,
                _(
                    "pyasc cannot find {function} again. It has no recursion, and it forgets the functions called"
                    " inside the first device function of a kernel. For the latter, call some other device "
                    "function first.",
                    function=callee.name,
                ),
            )
            return ANYTHING
        result = self.results[callee.name]
        return [_fresh(part) for part in result] if isinstance(result, list) else _fresh(result)

    def call_plain(self, node: ast.Call, function: Any, args: list[Any], kwargs: Any) -> Any:
        if isinstance(function, type):
            made = Made(function, self.depth)
            self.call_plain(node, function.__init__, [made, *args], kwargs)  # type: ignore[misc]
            return made
        function = function.fn if isinstance(function, JitFunction) else function
        if not inspect.isfunction(function) or function in self.running:
            return ANYTHING
        callee = attempt(FunctionSource, function, self.source)  # a dataclass's __init__ has no source
        bound = ANYTHING if callee is ANYTHING else attempt(callee.signature.bind, *args, **kwargs)
        if bound is ANYTHING:
            return ANYTHING
        bound.apply_defaults()
        walk = MethodWalk(callee, bound.arguments)
        walk.depth, walk.arms, walk.running = self.depth, self.arms, (*self.running, function)
        return walk.run()

    def argument(self, node: ast.Call, callee: FunctionSource, name: str, value: Any) -> Any:
        if name in callee.constexprs:
            need_constant(self.source, node, name, value)
            return ANYTHING if isinstance(value, Value) else value
        if getattr(value, "kind", None) == "LocalMemAllocator":
            self.source.rejected(node, _("pyasc cannot pass an allocator to a device function. Pass the tensors."))
        if getattr(value, "kind", None) == "GlobalTensor" and value.detail == "unbound":
            self.source.rejected(
                node, _("pyasc cannot pass a GlobalTensor before its set_global_buffer. Call that first.")
            )
        advice = _("Annotate {name} of {function} with asc.ConstExpr.", name=name, function=callee.name)
        return _fresh(to_run_time(self.source, node, value, advice))

    def check_later_call(self, node: ast.Call, callee: FunctionSource, arguments: dict[str, Any]) -> None:
        first_fn, first_arguments = self.built[callee.name]
        if first_fn is not callee.fn:
            self.source.differs(
                node,
                _(
                    "pyasc builds {function} once, and here calls an earlier function of that name. Rename one.",
                    function=callee.name,
                ),
            )
            return
        for name, value in arguments.items():
            first = first_arguments[name]
            if isinstance(value, Value):
                if isinstance(first, Value) and first.clashes(value):
                    message = _(
                        "pyasc builds {function} once, with {name} as {first}, and here it is {value}. Write a "
                        "function for each.",
                        function=callee.name,
                        name=name,
                        first=first,
                        value=value,
                    )
                    self.source.rejected(node, message)
            elif is_known([first, value]) and repr(first) != repr(value):
                message = _(
                    "pyasc builds {function} once, so this call too runs with {name} = {first!r}, not {value!r}. "
                    "Make it a run-time parameter, or write a function for each.",
                    function=callee.name,
                    name=name,
                    first=first,
                    value=value,
                )
                self.source.differs(node, message)


class MethodWalk(FunctionWalk):
    """A method of the user's class, and all that it calls. Any syntax works, but a run-time value is only a name."""

    def call_device_function(self, node: ast.Call, function: JitFunction, args: list[Any], kwargs: Any) -> Any:
        return self.call_plain(node, function, args, kwargs)

    def call(self, node: ast.Call, owner: Any, function: Any, args: list[Any], kwargs: Any) -> Any:
        name = getattr(function, "__name__", "")
        at_run_time = any(isinstance(each, Value) for each in args)
        if name in ("Range", "static_range") or (at_run_time and function in (range, abs)):
            self.source.rejected(
                node,
                _(
                    "pyasc runs a method as plain Python, so this call fails there. Make it in an @asc.jit "
                    "function that the kernel calls."
                ),
            )
        elif at_run_time and function in (min, max):
            self.decide(node, Value())
        elif inspect.isfunction(function) and not is_ours(function) and not isinstance(owner, Made):
            return self.call_plain(node, function, args, kwargs)
        else:
            return super().call(node, owner, function, args, kwargs)
        return ANYTHING

    def decide(self, node: ast.AST, test: Any) -> Unknown | bool:
        if isinstance(test, Value) and test.kind in (None, "scalar"):
            self.source.differs(
                node,
                _(
                    "pyasc runs a method as plain Python, where every run-time value counts as true. Make this "
                    "choice in an @asc.jit function that the kernel calls."
                ),
            )
            return ANYTHING
        return test if isinstance(test, Unknown) else attempt(bool, test)

    def condition(self, node: ast.expr) -> Unknown | bool:
        return self.decide(node, self.visit(node))

    def generic_visit(self, node: ast.AST) -> Any:
        self.walk(node.body if isinstance(node, ast.Try) else [])
        return ANYTHING

    def visit_Name(self, node: ast.Name) -> Any:
        fn = self.source.fn
        if node.id in (*fn.__code__.co_varnames, *fn.__code__.co_cellvars, *fn.__code__.co_freevars):
            return self.names.get(node.id, ANYTHING)
        check_global(self.source, node, value := fn.__globals__.get(node.id, getattr(builtins, node.id, ANYTHING)))
        return value

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        test = self.condition(node.test)
        return self.visit(node.body if test else node.orelse) if isinstance(test, bool) else ANYTHING

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        for value in node.values:
            self.condition(value)
        return ANYTHING

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if not isinstance(node.op, ast.Not):
            return super().visit_UnaryOp(node)
        return not test if isinstance(test := self.condition(node.operand), bool) else test

    def visit_Compare(self, node: ast.Compare) -> Any:
        values = [self.visit(each) for each in (node.left, *node.comparators)]
        if len(values) == 2 and not isinstance(node.ops[0], ast.In | ast.NotIn):
            return operators.binary(self.source, node, type(node.ops[0]), *values)
        return self.decide(node, next((each for each in values if isinstance(each, Value)), ANYTHING))

    def assign(self, target: ast.expr, value: Any) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            return super().assign(target, value)
        fits = isinstance(value, list | tuple) and len(value) == len(target.elts)
        for index, part in enumerate(target.elts):
            self.assign(part, value[index] if fits else ANYTHING)

    def visit_Assert(self, node: ast.Assert) -> None:
        pass

    def visit_Return(self, node: ast.Return) -> None:
        self.returned, self.result = True, node.value and self.visit(node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old, operand = self.visit(node.target), self.visit(node.value)
        self.assign(node.target, operators.binary(self.source, node, type(node.op), old, operand))

    def visit_While(self, node: ast.While) -> None:
        self.condition(node.test)
        self.either(node, node.body, [])

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        self.assign(node.target, CONSTANT if ast.unparse(node.iter).startswith("range(") else ANYTHING)
        self.either(node, node.body, [])


def _fresh(value: Any) -> Any:
    return replace(value, constant_arm=None) if isinstance(value, Value) else value
