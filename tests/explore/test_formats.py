import struct

import numpy as np
import pytest

import ascendsim as asc
from ascendsim import explore
from tests.explore.examples import words_in


@pytest.mark.parametrize(
    ("value", "dtype", "words", "ok"),
    [
        (65519, "half", "stores 65,504, off by 15", True),
        (65520, "half", "overflows to inf", False),
        (257, "bfloat16", "stores 256, off by 1", True),
        (2.0**-25, "half", "becomes 0", False),
        (2.0**-24, "half", "exactly", True),
        (200, "int8", "-56", False),
    ],
)
def test_number(value, dtype, words, ok):
    explorer = explore.number(value, dtype)
    assert words in explorer.verdict
    assert explorer.ok == ok


@pytest.mark.parametrize(("dtype", "code"), [("half", ">e"), ("float32", ">f")])
def test_bits_are_those_of_struct_and_each_can_be_flipped(dtype, code):
    packed = struct.pack(code, -3.14)
    bits = "".join(f"{byte:08b}" for byte in packed)
    explorer = explore.number(-3.14, dtype)
    assert bits == "".join(words for words in words_in(explorer) if words in ("0", "1"))[: len(bits)]
    for index in range(len(bits)):
        explorer.set(value=-3.14)._controls["value"]._bits[index].click()
        flipped = int(bits, 2) ^ 1 << len(bits) - 1 - index
        assert explorer.values["value"] == struct.unpack(code, flipped.to_bytes(len(packed)))[0]


def test_cast_shows_modes_saturation_and_reinterpreting():
    explorer = explore.cast(2.5, asc.float32, asc.int32)
    assert explorer.verdict.endswith("gives 2.")
    assert explorer.set(mode="CAST_ROUND").verdict.endswith("gives 3.")
    assert "saturates at 127" in explorer.set(value=300, source="half", target="int8").verdict
    low, high = struct.unpack("<2e", struct.pack("<f", 3.14))
    assert any(words.endswith(f"{low:,.0f};  {high:.6g}") for words in words_in(explore.cast(3.14)))


def test_ranges_counts_what_each_operation_loses():
    explorer = explore.ranges([1e-9, 1e-5, 1, 300, 60000, 60000, 1e5])
    assert "1 of 7 values overflow and 1 become 0" in explorer.verdict
    assert "4 of 7 squares overflow and 2 become 0" in explorer.set(operation="squared").verdict
    assert explorer.set(dtype="bfloat16").ok
    rows = explore.ranges(np.array([[60000, 60000], [1, 2]]), operation="summed")
    assert "1 of 2 sums overflow" in rows.verdict
    assert rows.set(scale=0.5).ok


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "half total stalls at 2,048 after 2,048 values"),
        ({"accumulator": "bfloat16"}, "stalls at 256 after 256 values"),
        ({"magnitude": 300}, "inf by 222 values"),
        ({"accumulator": "float32"}, "4,096; that is exact"),
        ({"method": "tree"}, "4,096; that is exact"),
        ({"method": "blocked"}, "4,096; that is exact"),
        ({"method": "compensated"}, "4,096; that is exact"),
        ({"method": "tree", "magnitude": 300}, "inf"),
    ],
)
def test_summation(settings, words):
    assert words in explore.summation(**settings).verdict
