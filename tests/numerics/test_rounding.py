"""Conversions, against gfloat and against exact fractions."""

import math
from fractions import Fraction

import gfloat
import numpy as np
import pytest
from gfloat.formats import format_info_bfloat16, format_info_binary16, format_info_binary32

import ascendsim as asc
from ascendsim.numerics.rounding import convert, spacing, to_half
from tests.kernels import on_tiles, same_bits

Mode = asc.RoundMode
GFLOAT_FORMATS = {asc.half: format_info_binary16, asc.bfloat16: format_info_bfloat16, asc.float32: format_info_binary32}
GFLOAT_MODES = {
    Mode.CAST_RINT: gfloat.RoundMode.TiesToEven,
    Mode.CAST_ROUND: gfloat.RoundMode.TiesToAway,
    Mode.CAST_FLOOR: gfloat.RoundMode.TowardNegative,
    Mode.CAST_CEIL: gfloat.RoundMode.TowardPositive,
    Mode.CAST_TRUNC: gfloat.RoundMode.TowardZero,
}
EXACT = {
    Mode.CAST_RINT: round,
    Mode.CAST_ROUND: lambda x: int(math.copysign(1, x)) * math.floor(abs(x) + Fraction(1, 2)),
    Mode.CAST_FLOOR: math.floor,
    Mode.CAST_CEIL: math.ceil,
    Mode.CAST_TRUNC: math.trunc,
}
NARROW = [asc.half, asc.bfloat16]
ALL_BITS = np.arange(2**16, dtype=np.uint16)


def cast_in_kernel(values, dtype, mode, **settings):
    def piece(part):
        return on_tiles(lambda dst, src: asc.cast(dst, src, mode, len(part)), part, out=dtype.dtype, **settings)[0]

    return np.concatenate([piece(values[start : start + 8192]) for start in range(0, len(values), 8192)])


def decoded(dtype):
    return gfloat.decode_ndarray(GFLOAT_FORMATS[dtype], ALL_BITS.astype(np.int64))


def ties_and_boundaries(dtype):
    """In float32: every value of `dtype`, every midpoint (the one before inf too), and their float32 neighbours."""
    values = np.unique(np.abs(decoded(dtype)[np.isfinite(decoded(dtype))]))
    steps = np.r_[np.diff(values), values[-1] - values[-2]]
    points = np.r_[values, values + steps / 2, asc.float32.max, min(values[-1] + steps[-1], 3e38)].astype(np.float32)
    with np.errstate(over="ignore"):
        near = np.r_[points, np.nextafter(points, np.float32(0)), np.nextafter(points, np.float32(np.inf))]
    return np.r_[near, -near, np.float32(np.nan)].astype(np.float32)


def by_gfloat(values, dtype, mode):
    with np.errstate(all="ignore"):
        return gfloat.round_ndarray(GFLOAT_FORMATS[dtype], values.astype(np.float64), GFLOAT_MODES[mode])


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_every_bit_pattern_widens_exactly(dtype):
    with np.errstate(invalid="ignore"):
        assert same_bits(cast_in_kernel(ALL_BITS.view(dtype.dtype), asc.float32, Mode.CAST_NONE), decoded(dtype))


@pytest.mark.parametrize("mode", GFLOAT_MODES, ids=lambda mode: mode.name)
@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_ties_and_boundaries_narrow_as_gfloat_says(dtype, mode):
    values = ties_and_boundaries(dtype)
    assert same_bits(cast_in_kernel(values, dtype, mode), by_gfloat(values, dtype, mode))


def test_none_rounds_to_nearest_and_odd_sets_the_last_bit():
    values = ties_and_boundaries(asc.half)
    assert same_bits(cast_in_kernel(values, asc.half, Mode.CAST_NONE), by_gfloat(values, asc.half, Mode.CAST_RINT))
    truncated = by_gfloat(values, asc.half, Mode.CAST_TRUNC).astype(np.float16)
    odd = (truncated.view(np.uint16) | (truncated != values)).view(np.float16)
    assert same_bits(cast_in_kernel(values, asc.half, Mode.CAST_ODD), odd)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_saturation_gives_the_limits_and_zero(dtype):
    values = ties_and_boundaries(dtype)[::-1][::7]
    want = np.nan_to_num(by_gfloat(values, dtype, Mode.CAST_RINT), nan=0, posinf=dtype.max, neginf=dtype.min)
    assert same_bits(cast_in_kernel(values, dtype, Mode.CAST_RINT, overflow="saturate"), want)


@pytest.mark.parametrize("mode", EXACT, ids=lambda mode: mode.name)
@pytest.mark.parametrize("source", NARROW, ids=str)
def test_every_bit_pattern_becomes_the_integer_that_fractions_say(source, mode):
    exact = [
        EXACT[mode](Fraction(x)) if math.isfinite(x) else 0 if math.isnan(x) else x for x in decoded(source).tolist()
    ]
    for dtype in (asc.int8, asc.uint8, asc.int16, asc.int32) if source is asc.half else (asc.int32,):
        want = [max(dtype.min, min(dtype.max, whole)) for whole in exact]
        assert cast_in_kernel(ALL_BITS.view(source.dtype), dtype, mode).tolist() == want


@pytest.mark.parametrize("mode", EXACT, ids=lambda mode: mode.name)
def test_long_integers_round_once(mode):
    near_ties = [2**top + k * 2 ** (top - 24) + off for top in (25, 53, 54, 62) for k in range(4) for off in (-1, 0, 1)]
    values = [*near_ties, *(-each for each in near_ties), 2**63 - 1, -(2**63)]
    steps = [2 ** (abs(value).bit_length() - 24) for value in values]
    want = [EXACT[mode](Fraction(value, step)) * step for value, step in zip(values, steps, strict=True)]
    assert [int(each) for each in cast_in_kernel(np.array(values), asc.float32, mode)] == want


def test_int64_saturates_at_limits_that_are_no_float():
    assert convert(np.float32([2**63, -(2**63), 2**62, np.inf]), asc.int64).tolist() == [
        2**63 - 1,
        -(2**63),
        2**62,
        2**63 - 1,
    ]


def test_float64_goes_to_bfloat16_in_one_rounding():
    assert float(convert(1 + 2**-8 + 2**-30, asc.bfloat16)) == 1.0078125


@pytest.mark.parametrize("dtype", GFLOAT_FORMATS, ids=str)
def test_limits_are_gfloats(dtype):
    info = GFLOAT_FORMATS[dtype]
    assert (dtype.min, dtype.max, dtype.precision) == (info.min, info.max, info.precision)
    assert (dtype.smallest_normal, dtype.smallest_subnormal) == (info.smallest_normal, info.smallest_subnormal)


def test_spacing_is_the_gap_to_the_next_value():
    values = np.unique(decoded(asc.half)[:0x7C00])
    assert (spacing(values[:-1], asc.half) == np.diff(values)).all()


def test_rounding_many_lanes_to_half_at_and_beside_every_half_and_every_tie():
    halves = decoded(asc.half)[:0x7C01].clip(max=65536)
    points = np.concatenate([halves, (halves[:-1] + halves[1:]) / 2]).astype(np.float32)
    points = np.sort(np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)]))
    in_bulk = 0
    for part in (*np.array_split(points, 100), *np.array_split(-points, 100)):
        expected = gfloat.round_ndarray(format_info_binary16, part.astype(np.float64))
        with np.errstate(over="ignore"):
            values, finite = to_half(part)
        assert values.astype(np.float64).tobytes() == expected.tobytes()
        assert not finite or np.isfinite(expected).all()
        in_bulk += finite
    assert in_bulk > 180


@pytest.mark.parametrize("odd_one", [np.nan, np.inf, -np.inf, 65520, -1e38])
@pytest.mark.parametrize("lane", [0, 1234, 4095])
def test_one_lane_that_half_cannot_hold_is_found_among_many(odd_one, lane):
    given = np.ones(4096, np.float32)
    given[lane] = odd_one
    with np.errstate(over="ignore"):
        values, finite = to_half(given)
    assert not finite
    assert np.flatnonzero(~np.isfinite(values)).tolist() == [lane]
