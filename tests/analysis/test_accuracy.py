from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from ascendsim.analysis.accuracy import accuracy

INF, NAN = np.inf, np.nan


def test_errors_of_a_half_match_exact_fractions():
    result = accuracy(np.array([0.1], np.float16), [0.1])
    error = abs(Fraction(1638, 16384) - Fraction(0.1))
    assert result.max_absolute == float(error)
    assert result.max_relative == pytest.approx(float(error * 10))
    assert result.max_ulps == float(error * 16384)
    assert result.relative_rms == pytest.approx(result.max_relative)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_correct_rounding_is_within_half_an_ulp(dtype):
    values = np.geomspace(1e-9, 6e4, 2000)
    assert 0.49 < accuracy(values.astype(dtype), values).max_ulps <= 0.5


@pytest.mark.parametrize(
    ("got", "wanted", "error"),
    [(INF, INF, 0), (NAN, NAN, 0), (-0.0, 0, 0), (INF, -INF, INF), (NAN, 1, INF), (1, NAN, INF), (INF, 1e6, INF)],
)
def test_inf_and_nan(got, wanted, error):
    result = accuracy(np.array([got], np.float16), wanted)
    assert (result.max_absolute, result.max_relative, result.max_ulps, result.relative_rms) == (error,) * 4


def test_integers_count_in_ones_and_do_not_wrap():
    assert accuracy(np.array([-128], np.int8), [127]).max_ulps == 255


def test_a_row_is_not_broadcast_against_a_matrix():
    with pytest.raises(ValueError, match=r"shape \(2, 2\) and the reference \(2,\)"):
        accuracy(np.zeros((2, 2)), np.zeros(2))
