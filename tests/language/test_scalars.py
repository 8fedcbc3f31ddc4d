"""pyasc's rules for run-time scalars."""

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.language.struct import Field, Struct, StructField
from tests.kernels import alarms, in_kernel, launch, on_tiles


def evaluate(expression):
    """An expression's value in a kernel: n is an int32 7, h a half 2048, f a float32 0.75 and u a uint32 1."""
    results = []
    run = launch(lambda n, h, f, u: results.append(eval(expression)), 7, np.float16(2048), 0.75, np.uint32(1))
    return (results or [None])[0], run


@pytest.mark.parametrize(
    ("expression", "value", "dtype", "codes"),
    [
        ("h + f", 2048, asc.half, []),
        ("h + f * 0.1", 2048, asc.half, ["implicit-cast"]),
        ("f + h", 2048.75, asc.float32, []),
        ("n * 0.5", 0, asc.int32, ["implicit-cast"]),
        ("n * 2.0", 14, asc.int32, []),
        ("n + f", 7, asc.int32, ["implicit-cast"]),
        ("f + n", 7.75, asc.float32, []),
        ("1.0 / n", 0, asc.int32, ["implicit-cast"]),
        ("1.0 / (n + 1).cast(asc.float32)", 0.125, asc.float32, []),
        ("1 / n", 0, asc.int32, ["implicit-cast"]),
        ("1 // n", 0, asc.int32, []),
        ("n / 3", 2, asc.int32, []),
        ("-n // 2", -3, asc.int32, []),
        ("-n % 3", -1, asc.int32, []),
        ("f // 2.0", 0.375, asc.float32, []),
        ("np.float32(2) * n", 14, asc.int32, []),
        ("n << 2 | 1", 29, asc.int32, []),
        ("n >> 31", 0, asc.int32, []),
        ("n.cast(asc.int64) << 32", 7 * 2**32, asc.int64, []),
        ("asc.ceildiv(n, 2) + asc.ceildiv(15, n)", 7, asc.int32, []),
        ("n * 2**30", -(2**30), asc.int32, ["int-wrap"]),
        ("n.cast(asc.int64) * 2**30", 7 * 2**30, asc.int64, []),
        ("(n + 249).cast(asc.uint8)", 0, asc.uint8, ["int-wrap"]),
        ("(0.0 - f * 2).cast(asc.int32)", -1, asc.int32, []),
        ("h * 32", np.inf, asc.half, ["overflow"]),
        ("h * 1e-9", 0, asc.half, ["implicit-cast"]),
        ("asc.scalar_cast(f, asc.int32, asc.RoundMode.CAST_ROUND)", 1, asc.int32, []),
        ("min(n, 3)", 3, asc.int32, []),
        ("max(2, f)", 2, asc.float32, []),
    ],
)
def test_table(expression, value, dtype, codes):
    result, run = evaluate(expression)
    assert (result.value, result.dtype, alarms(run)) == (value, dtype, codes)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("-f", "0.0 - x"),
        ("~n", "x ^ -1"),
        ("f ** 0.5", "asc.sqrt"),
        ("n + 2**31", "does not fit int32"),
        ("u + 1", ".cast(asc.int32)"),
        ("u > 0", ".cast(asc.int32)"),
        ("h * n", ".cast(asc.float32).cast(asc.half)"),
        ("f % 2", ".cast(asc.int32)"),
        ("n // 0", "by zero"),
        ("n << -1", "only 0 to 31"),
        ("1 << n + 25", "only 0 to 31"),
        ("n.cast(asc.int64) >> 64", "only 0 to 63"),
    ],
)
def test_what_pyasc_refuses_stops_the_launch(expression, advice):
    _, run = evaluate(expression)
    assert not run.trace.finished
    assert advice in run.errors[0].message


def test_half_arithmetic_gets_a_note():
    assert evaluate("h + h")[1].codes == {"scalar-half"}


def test_range_indices_and_device_function_arguments_are_typed():
    @asc.jit
    def halve(value, constant: asc.ConstExpr, default=7):
        return value * 0.5, constant * 0.5, default / 2

    def body():
        return [*(i / 2 for i in range(3, 4)), *halve(6, 6), *(i / 2 for i in asc.static_range(3, 4))]

    results, run = in_kernel(body)
    assert results == [1, 0, 3, 3, 1.5]
    assert alarms(run) == ["implicit-cast"]
    assert "range" not in globals()


def test_a_scalar_operand_takes_the_tensors_type():
    ones = np.ones(16, np.float16)
    got, run = on_tiles(lambda dst, x: asc.muls(dst, x, 1e6, 16), ones)
    assert np.isinf(got).all()
    assert alarms(run) == ["implicit-cast"]
    assert on_tiles(lambda dst, x: asc.muls(dst, x, 0.1, 16), ones)[1].ok
    assert alarms(on_tiles(lambda dst, x: asc.muls(dst, x, asc.get_block_num(), 16), ones)[1]) == ["unsupported-dtype"]


class Tile(Struct):
    length = Field(asc.int32, default=8)


class Tiling(Struct):
    total = Field(asc.int32)
    scale = Field(asc.float32)
    tile = StructField(Tile)


def test_every_core_gets_its_own_copy_of_a_struct():
    seen, tiling = [], Tiling(total=100, scale=0.1)

    def kernel(t):
        t.tile.length = t.tile.length + asc.get_block_idx()
        seen.append((t.total / t.tile.length, t.scale))

    assert launch(kernel, tiling, cores=3).ok
    assert seen == [(tiles, float(np.float32(0.1))) for tiles in (12, 11, 10)]
    assert tiling.tile.length == 8


def test_a_struct_field_that_is_too_narrow_is_reported_when_read():
    seen = []
    run = launch(lambda t: seen.append(t.total), Tiling(total=2**32 + 5))
    assert (seen, alarms(run)) == ([5], ["int-wrap"])


def test_a_struct_refuses_what_it_cannot_hold():
    with pytest.raises(TypeError, match=r"Tiling\.total is of type int32"):
        Tiling(total=1.5)
    with pytest.raises(AttributeError, match="no field 'totl'"):
        Tiling(totl=1)
