"""The instruction table. An instruction is one row, and all that the package knows about it is read from that row.

The rows are in elementwise.py, casts.py, copies.py and rows.py.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

from ..device.chip import Pipe
from ..device.core import running, this_core
from ..device.findings import NotSimulatedError
from ..numerics.dtypes import DataType
from ..text import _, listed

REQUIRED: Any = inspect.Parameter.empty


class Kind(Enum):
    """What a parameter takes. T stands for the parameter's `generic`."""

    LOCAL = "LocalTensor<T>"
    GLOBAL = "GlobalTensor<T>"
    SCALAR = "a number, which is converted to T"
    INTEGER = "a count, a stride or an offset"
    MASK = "a number of leading lanes, or two 64-bit words"
    FLAG = "true or false"
    ENUM = "a member of `type`"
    STRUCT = "an instance of `type`"


class Family(Enum):
    ELEMENTWISE = "each lane of dst is computed from the same lane of the sources"
    CAST = "the same, into another type"
    COMPARE = "one bit for each lane"
    SELECT = "one source or the other, as such bits say"
    FILL = "many lanes get the same value"
    SEQUENCE = "lanes are numbered"
    MOVE = "lanes move within UB unchanged, repeat by repeat"
    COPY = "rows of bytes move, as a rule between GM and UB"
    REDUCE = "many lanes give one result"
    SCALAR = "the scalar pipe reads or writes one element"
    LIBRARY = "a routine made of other instructions"
    CUBE = "a matrix product"


class Pace(Enum):
    """How fast the vector pipe works. analysis/cost turns it into cycles."""

    FULL = "a repeat in each cycle"
    SLOW = "a fixed number of lanes in each cycle"
    REDUCE = "a tree for each repeat"
    REDUCE_TWICE = "that, and a second step which combines the repeats"
    REDUCE_IF_HALF = "as REDUCE in half, and else FULL"


class Parameter(NamedTuple):
    name: str
    kind: Kind
    type: Any = None  # the class of an ENUM or a STRUCT
    generic: str = "T"  # operands with the same letter have the same element type
    default: Any = REQUIRED
    cpp: Literal["argument", "template", "lacks"] = "argument"  # templates list the letters in order, then these
    pyasc: Literal["keeps", "drops", "lacks"] = "keeps"  # "drops": it takes the argument, and uses the default


Form = tuple[Parameter, ...]


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    family: Family
    summary: str = ""  # one line, for `help` and the manual
    forms: tuple[Form, ...] = ()
    run: Any = None  # (core, this row, each argument of one form by name)
    dtypes: tuple[DataType, ...] = ()  # those of its first source, or of dst if it has none; empty for any
    pipe: Pipe | None = Pipe.VECTOR  # None if it follows from where the operands lie
    pace: Pace = Pace.FULL
    # The result if nothing were rounded: (each of Instruction.sources, then its scalar), in float64.
    # For a reduction: (the lanes behind one result). None where that has no meaning, as for bits.
    exact: Callable[..., Any] | None = None
    formula: Any = None  # the same as the device computes it: (an Alu, then those operands as Lanes)
    usual: Any = None  # a short cut for `run` with a count: (core, this row, the required arguments) -> whether it ran
    accumulates: bool = False  # it adds to an operand, so in place it keeps a running total
    reads_dst: bool = False  # dst is the last of Instruction.sources
    widens: bool = False  # dst may be float32 although the sources are half
    may_chain: bool = False  # a repeat may read through src1 what the one before it wrote
    by_byte: bool = False  # it works bit by bit, so marks are followed bit by bit too
    omits: str = ""  # says that its forms with more arguments are not simulated
    cpp: tuple[str, ...] = ()  # its names in C++, unless the only one is `name` in CamelCase
    in_pyasc: bool = True
    namespace: str = ""  # "adv" for what Python calls as asc.adv.name

    @property
    def cpp_names(self) -> tuple[str, ...]:
        return self.cpp or (self.name.title().replace("_", ""),)

    @property
    def usages(self) -> list[str]:
        """Its forms as Python writes them, such as "dst, src, count"."""
        return list(dict.fromkeys(", ".join(filter(None, map(_usage, form))) for form in self.forms))

    def call(self, **arguments: Any) -> Any:
        """Run it as the device does, without pyasc's quirks. Give all that C++ has of one form, defaults too."""
        return self.run(this_core(), self, **arguments)

    def __repr__(self) -> str:
        return f"<Op {self.name}>"


TABLE: dict[str, Op] = {}  # by the name after `asc.`, such as "add" or "adv.broadcast"
FUNCTIONS: dict[str, Any] = {}  # likewise


def define(name: str, family: Family, summary: str, forms: Any, run: Any, *dtypes: DataType, **traits: Any) -> Any:
    """Add a row to the table. This gives its Python function, which has the row as `.spec`."""
    op = Op(name, family, summary, tuple(forms), run, dtypes, **traits)
    key = f"{op.namespace}.{name}" if op.namespace else name
    TABLE[key], FUNCTIONS[key] = op, _python_function(op)
    return FUNCTIONS[key]


def _usage(parameter: Parameter) -> str:
    if parameter.cpp == "lacks" and parameter.pyasc == "drops":
        return ""
    default = getattr(parameter.default, "name", parameter.default)
    return parameter.name if default is REQUIRED else f"{parameter.name}={default}"


# The rest is how Python calls a row.


def _python_function(op: Op) -> Any:
    callers: dict[tuple[Any, ...], Any] = {}  # by as much of a call as decides its form
    running_core = running.get
    usual, usual_length = op.usual, sum(each.default is REQUIRED for each in op.forms[0]) if op.usual else -1

    def function(*given: Any, **named: Any) -> Any:
        core = running_core() or this_core()
        core.calling = core.locator.here()  # found here, where no frames of the simulator lie in the way
        try:
            if len(given) == usual_length and not named and usual(core, op, given):
                return None
            shape = len(given), given and type(given[-1]), *named
            return (callers.get(shape) or find_caller(shape, given, named))(core, given, named)
        finally:
            core.calling = None

    def find_caller(shape: tuple[Any, ...], given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        types = (shape, *map(type, given), *map(type, named.values()))
        if types not in callers:
            fitting = _fitting_forms(op, given, named)
            callers[types] = _caller(op, *fitting[0], len(given))
            form, names = fitting[0]
            only_last_differs = not named and all(other[:-1] == names[:-1] for _form, other in fitting)
            if len(fitting) == 1 or (only_last_differs and all(map(_suits, form, given))):
                callers[shape] = callers[types]
        return callers[types]

    calls = "\n".join(f"{op.name}({usage})" for usage in op.usages)
    types = _("Types: {dtypes}.", dtypes=listed(op.dtypes)) if op.dtypes else ""
    function.__doc__ = f"{op.summary}\n\n{calls}\n\nC++: {listed(op.cpp_names)}. {types}".rstrip()
    function.__name__ = function.__qualname__ = op.name
    function.__dict__.update(spec=op, __signature__=_signature(op.forms))
    return function


def _signature(forms: tuple[Form, ...]) -> inspect.Signature:
    """Python has no overloads. So this is the first form, then `*rest`, then the keywords of the other forms."""
    of, names = inspect.Parameter, [[each.name for each in form] for form in forms]
    shown: dict[str, inspect.Parameter] = {}
    optional = False
    for position, each in enumerate(forms[0]):
        optional = optional or any(each.name not in other[position : position + 1] for other in names)
        default = None if optional and each.default is REQUIRED else each.default
        shown[each.name] = of(each.name, of.POSITIONAL_OR_KEYWORD, default=default)
    if any(other != names[0][: len(other)] for other in names):
        shown["rest"] = of("rest", of.VAR_POSITIONAL)
    for each in (each for form in forms for each in form):
        default = None if each.default is REQUIRED else each.default
        shown.setdefault(each.name, of(each.name, of.KEYWORD_ONLY, default=default))
    return inspect.Signature(list(shown.values()))


def _fitting_forms(op: Op, given: tuple[Any, ...], named: dict[str, Any]) -> list[tuple[Form, list[str]]]:
    """The forms that a Python call may mean, each with the names of the arguments given. The best comes first."""
    suited: list[tuple[Form, list[str]]] = []
    others = suited.copy()
    for form in op.forms:
        names = [each.name for each in form]
        arguments = dict(zip(names, given, strict=False), **named)
        missing = [each for each in form if each.default is REQUIRED and each.name not in arguments]
        if len(arguments) == len(given) + len(named) and arguments.keys() <= set(names) and not missing:
            suits = all(_suits(each, arguments[each.name]) for each in form if each.name in arguments)
            (suited if suits else others).append((form, list(arguments)))
    if suited or others:  # running one that does not suit will say which argument is wrong
        return suited + others
    if op.omits and len(given) > max(map(len, op.forms)):
        raise NotSimulatedError(op.omits)
    usages = listed(f"{op.name}({usage})" for usage in op.usages)
    raise TypeError(_("These arguments fit no form of {op}. Its forms are: {usages}.", op=op.name, usages=usages))


def _caller(op: Op, form: Form, names: list[str], positional: int) -> Any:
    """A function that passes these arguments on as pyasc does. For add with a count, it is

        lambda core, given, named: run(core, op, dst=given[0], ..., count=given[3], is_set_mask=default_4)

    It is compiled, as the methods of a dataclass are, since that is several times as fast as filling a dict.
    """
    found = {name: f"given[{at}]" if at < positional else f"named[{name!r}]" for at, name in enumerate(names)}
    passed = [
        f"{each.name}={found[each.name] if each.name in found and each.pyasc != 'drops' else f'default_{place}'}"
        for place, each in enumerate(form)
    ]
    scope = {f"default_{place}": each.default for place, each in enumerate(form)}
    scope |= {"run": op.run, "op": op, "__package__": __package__}
    return eval(f"lambda core, given, named: run(core, op, {', '.join(passed)})", scope)


def _suits(parameter: Parameter, value: Any) -> bool:
    if parameter.kind in (Kind.ENUM, Kind.STRUCT):
        return isinstance(value, parameter.type)
    if parameter.kind in (Kind.LOCAL, Kind.GLOBAL):
        return value is parameter.default or hasattr(value, "region")
    return parameter.kind is not Kind.INTEGER or hasattr(value, "__index__")
