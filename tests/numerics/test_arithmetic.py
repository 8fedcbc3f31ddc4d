"""One rounding for each operation, and the orders of addition, against exact arithmetic."""

import operator
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.numerics import estimates
from ascendsim.numerics.summation import blocked_sum, running_sum, tree_sum
from tests.kernels import on_tiles


def nearest(exact, dtype):
    """A fraction rounded to nearest even, with no floating point."""
    exponent = dtype.min_exponent
    while Fraction(2) ** (exponent + 1) <= abs(exact):
        exponent += 1
    step = Fraction(2) ** (exponent - dtype.precision + 1)
    rounded = round(exact / step) * step
    return float(rounded) if abs(rounded) <= dtype.max else np.inf * (1 if exact > 0 else -1)


def samples(dtype, seed, count=200):
    random = np.random.default_rng(seed)
    return (
        random.uniform(1, 2, count) * random.choice([-1, 1], count) * 2.0 ** random.integers(-16, 15, count)
    ).astype(dtype.dtype)


@pytest.mark.parametrize("dtype", [asc.half, asc.float32], ids=str)
@pytest.mark.parametrize(
    ("op", "exact"), [("add", operator.add), ("sub", operator.sub), ("mul", operator.mul), ("div", operator.truediv)]
)
def test_arithmetic_is_correctly_rounded(dtype, op, exact):
    a, b = samples(dtype, 1), samples(dtype, 2)
    got, _ = on_tiles(lambda dst, x, y: getattr(asc, op)(dst, x, y, len(a)), a, b)
    assert got.tolist() == [
        nearest(exact(Fraction(x), Fraction(y)), dtype) for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]


@pytest.mark.parametrize("dtype", [asc.half, asc.float32], ids=str)
@pytest.mark.parametrize("op", ["exp", "ln", "sqrt"])
def test_functions_are_correctly_rounded(dtype, op):
    values = np.random.default_rng(3).uniform(0.01, 12, 200).astype(dtype.dtype)
    got, _ = on_tiles(lambda dst, x: getattr(asc, op)(dst, x, len(values)), values)
    with localcontext(prec=50):
        assert got.tolist() == [nearest(Fraction(getattr(Decimal(x), op)()), dtype) for x in values.tolist()]


def exact_tree(values):
    if len(values) == 1:
        return values[0]
    left = 1 << (len(values) - 1).bit_length() - 1
    return nearest(Fraction(exact_tree(values[:left])) + Fraction(exact_tree(values[left:])), asc.half)


def exact_sequence(values):
    total = values[0]
    for value in values[1:]:
        total = nearest(Fraction(total) + Fraction(value), asc.half)
    return total


@pytest.mark.parametrize("count", [1, 2, 3, 127, 129, 700])
def test_orders_of_addition(count):
    values = np.random.default_rng(count).uniform(0, 30, count).astype(np.float16)
    listed = values.tolist()
    blocked = exact_sequence([exact_tree(listed[start : start + 128]) for start in range(0, count, 128)])
    assert (tree_sum(values), running_sum(values)[-1], blocked_sum(values, 128)) == (
        exact_tree(listed),
        exact_sequence(listed),
        blocked,
    )
    assert on_tiles(lambda dst, x: asc.reduce_sum(dst, x, dst, count), values, count=1)[0][0] == blocked


def test_the_mask_form_of_reduce_sum_is_a_tree_all_the_way():
    values = np.zeros(128 * 13, np.float16)
    values[::128] = [2048] + [1] * 12
    got, _ = on_tiles(lambda dst, x: asc.reduce_sum(dst, x, x, 128, 13, 8), values, count=1)
    assert got[0] == exact_tree(values.tolist()) != blocked_sum(values, 128)


def test_saturating_sums_clamp_at_every_node():
    assert tree_sum(np.float16([60000, 60000, -30000, 100]), saturate=True) == 35584
    assert running_sum(np.float16([60000, 60000, -30000]), saturate=True).tolist() == [60000, 65504, 35520]


def test_the_estimates_are_coarse_but_bounded():
    values = np.linspace(0.5, 8, 20001, dtype=np.float32)
    for estimate, exact in (estimates.reciprocal, 1 / values), (estimates.rsqrt, values**-0.5):
        assert 0.002 < np.abs(estimate(values) / exact - 1).max() < 0.0034
        assert estimate(np.float32([1]))[0] == 0.998046875
