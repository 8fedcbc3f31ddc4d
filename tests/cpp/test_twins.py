"""A C++ kernel and its Python twin give the same values, findings and cost."""

import random
import re

import numpy as np
import pytest

import ascendsim as asc
from ascendsim import cpp
from ascendsim.cpp import header
from ascendsim.ops.table import TABLE, Kind
from tests.benchmarks import kernels
from tests.benchmarks.cpp import ADD
from tests.kernels import gm, launch

# Python, C++. a, b and c are tiles.
STEPS = [
    ("asc.add(a, b, c, {n})", "Add(a, b, c, {n});"),
    ("asc.div(a, b, c, {n})", "Div(a, b, c, {n});"),
    ("asc.exp(a, b, {n})", "Exp(a, b, {n});"),
    ("asc.muls(a, b, {s}, {n})", "Muls(a, b, {s}, {n});"),
    ("asc.axpy(a, b, {s}, {n})", "Axpy(a, b, {s}, {n});"),
    ("asc.duplicate(a, {s}, {n})", "Duplicate(a, {s}, {n});"),
    ("asc.sqrt(a[{k}], b, {n})", "Sqrt(a[{k}], b, {n});"),
    (
        "asc.mul(a, b, c, {m}, 2, asc.BinaryRepeatParams(1, 1, 1, 8, 0, 8))",
        "Mul(a, b, c, {m}, 2, {{1, 1, 1, 8, 0, 8}});",
    ),
    ("asc.abs(a, b, [{m}, 0], 1, asc.UnaryRepeatParams())", "{{ uint64_t m[] = {{{m}, 0}}; Abs(a, b, m, 1, {{}}); }}"),
    ("asc.whole_reduce_sum(a, b, {m}, 2, 1, 1, 8)", "WholeReduceSum(a, b, {m}, 2, 1, 1, 8);"),
    ("asc.reduce_max(a, b, c, {n})", "ReduceMax(a, b, c, {n});"),
    ("a.set_value({n}, b.get_value({m}))", "a.SetValue({n}, b.GetValue({m}));"),
    ("for i in range(3): asc.adds(a[i * 32], b, {s}, 32)", "for (int i = 0; i < 3; i++) Adds(a[i * 32], b, {s}, 32);"),
]


def story(run):
    findings = [(each.code, each.severity, each.step, each.lane, each.passes, each.count) for each in run.findings]
    return findings, [(each.op, each.passes, each.scalar_ops) for each in run.trace.instructions], run.time_us


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_random_sequences_of_instructions(seed):
    rng, python, source = random.Random(seed), "", "using namespace AscendC;\n"
    for number in range(12):
        python += f"def f{number}(x, y, z):\n"
        source += f"void f{number}(LocalTensor<DTYPE_X> x, LocalTensor<DTYPE_X> y, LocalTensor<DTYPE_X> z) {{\n"
        for twins in rng.choices(STEPS, k=5):
            values = {"n": rng.randint(1, 260), "m": rng.randint(1, 64), "k": rng.choice([0, 16, 32, 32, 32, 3])}
            values["s"] = rng.choice([0.5, -3.0, 1e-9, 1e5])
            tiles = dict(zip("abc", rng.sample("xyz", 3), strict=True))
            one, other = (
                re.sub(r"\b[abc]\b", lambda m, tiles=tiles: tiles[m[0]], each).format(**values) for each in twins
            )
            python, source = f"{python}    {one}\n", f"{source}{other}\n"
        source += "}\n"
    in_python, in_cpp = {"asc": asc}, cpp.define(source, "<cell>", {})
    exec(python, in_python)

    def driver(data, out, compute: asc.ConstExpr):
        tiles = [asc.LocalTensorAuto(data.dtype, 256) for _ in range(3)]
        for tile in tiles:
            asc.data_copy(tile, gm(data), 256)
        compute(*tiles)
        for position, tile in enumerate(tiles):
            asc.data_copy(gm(out)[256 * position], tile, 256)

    codes = set()
    for name in in_cpp:
        for dtype in (np.float16, np.float32):
            data = (np.random.default_rng(seed).standard_normal(256) * 9).astype(dtype)
            outs = np.zeros((2, 768), dtype)
            runs = [
                launch(driver, data, out, f)
                for out, f in zip(outs, (asc.jit(in_python[name]), in_cpp[name]), strict=True)
            ]
            assert outs[0].tobytes() == outs[1].tobytes() and story(runs[0]) == story(runs[1]), name
            codes |= runs[0].codes
    assert len(codes) > 2


def test_a_kernel_with_queues(cell):
    x = np.linspace(0, 40000, 4096).astype(np.float16)
    outs = np.zeros((2, 4096), np.float16)
    runs = [kernel[4](x, x, out, x.size, 128, 2) for kernel, out in zip((kernels.add, cell(ADD)), outs, strict=True)]
    assert np.array_equal(*outs) and runs[0].codes == {"overflow"} and story(runs[0]) == story(runs[1])


def test_every_argument_of_every_form_reaches_its_row(cell, monkeypatch):
    """Each argument gets a value that is not its default, and that no other has."""
    header.generated_header()
    lines, expected, received = [], [], []
    for op, form in ((row, each) for row in TABLE.values() for each in row.forms):
        own = [each for each in form if each.cpp != "lacks"]
        pairs = {each.name: sample(each, position + 1) for position, each in enumerate(own)}
        letters = {each.generic for each in own if each.kind in (Kind.LOCAL, Kind.GLOBAL, Kind.SCALAR)}
        template = ["half" for letter in letters if len(letter) == 1] + [
            pairs[each.name][0] for each in own if each.cpp == "template"
        ]
        arguments = [pairs[each.name][0] for each in own if each.cpp == "argument"]
        for name in op.cpp_names:
            lines.append(f"{name}{'<' + ', '.join(template) + '>' if template else ''}({', '.join(arguments)});")
            expected.append((op.name, {name: value for name, (_, value) in pairs.items()}))

    def record(_core, op, **arguments):
        received.append((op.name, {name: getattr(value, "_start", value) for name, value in arguments.items()}))

    def short_cut(core, op, given):
        defaults = {each.name: each.default for each in op.forms[0]}
        record(core, op, **defaults | dict(zip(defaults, given, strict=False)))
        return True

    for op in TABLE.values():
        monkeypatch.setitem(vars(op), "run", record)
        monkeypatch.setitem(vars(op), "usual", op.usual and short_cut)
    head = "__global__ void all(__gm__ half* x) { GlobalTensor<half> gm; gm.SetGlobalBuffer(x);"
    cell("\n".join([head, "LocalTensor<half> ub(TPosition::VECCALC, 0, 64);", *lines, "}"]))[1](
        np.zeros(64, np.float16)
    )
    assert len(received) == len(expected) > 90
    for (name, sent), (got_name, got) in zip(expected, received, strict=True):
        assert (name, sent) == (got_name, {key: got[key] for key in sent})


def sample(parameter, number):
    """An argument in C++, and what the row should get."""
    kind, of = parameter.kind, parameter.type
    if kind is Kind.LOCAL and len(parameter.generic) > 1:
        return f"ub[{number}].ReinterpretCast<{parameter.generic}>()", 2 * number
    if kind in (Kind.LOCAL, Kind.GLOBAL):
        return f"{'ub' if kind is Kind.LOCAL else 'gm'}[{number}]", 2 * number
    if kind is Kind.FLAG:
        return ("false", False) if parameter.default is True else ("true", True)
    if kind is Kind.ENUM:
        return f"{of.__name__}::{list(of)[-1].name}", list(of)[-1]
    if kind is Kind.STRUCT:
        generic = [asc.half] if "dtype" in of.__dataclass_fields__ else []
        fields = list(of.__dataclass_fields__.values())[len(generic) :]
        values = [1 if each.type is bool else position for position, each in enumerate(fields, 2)]
        return f"{of.__name__}{'<half>' if generic else ''}{{{', '.join(map(str, values))}}}", of(*generic, *values)
    return str(number), number
