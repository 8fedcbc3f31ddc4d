"""The worked examples and edge-value tables of the vendor's manual, each run through a real kernel.

The vectors are not ours to ship. Set ASCENDSIM_CONFORMANCE to the path of their JSON file.
"""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import ascendsim as asc
from tests.kernels import gm, launch, load, store

PATH = os.environ.get("ASCENDSIM_CONFORMANCE")
VECTORS = json.loads(Path(PATH).read_text(encoding="utf-8")) if PATH else []
ROOM = 8448
SENTINEL = 0x5A


def numbers(values, dtype):
    return np.array([float(v) if isinstance(v, str) else v for v in values], dtype.dtype)


def in_room(values):
    padded = np.full(ROOM * values.itemsize, SENTINEL, np.uint8).view(values.dtype)
    padded[: len(values)] = values
    return padded


def tail(p, *roles):
    if "count" in p:
        return [p["count"]]
    strides = [p[f"{role}{kind}Stride"] for kind in ("Blk", "Rep") for role in roles]
    params = {1: lambda *s: s, 2: lambda *s: [asc.UnaryRepeatParams(*s)], 3: lambda *s: [asc.BinaryRepeatParams(*s)]}
    return [p["mask"], p["repeatTime"], *params[len(roles)](*strides)]


def vector_call(op, p, dst, a, b, bits):
    call = getattr(asc.adv if op == "broadcast" else asc, op)
    strides = [p.get(name) for name in ("dstRepStride", "srcBlkStride", "srcRepStride")]
    if op.startswith("whole_reduce"):
        call(dst, a, p["mask"], p["repeatTime"], *strides, *([asc.ReduceOrder[p["order"]]] if "order" in p else []))
    elif op.startswith(("block_reduce", "pair_reduce")):
        call(dst, a, p["repeatTime"], p["mask"], *strides)
    elif op.startswith("reduce"):
        extent = [p["count"]] if "count" in p else [p["mask"], p["repeatTime"], p["srcRepStride"]]
        call(dst, a, asc.LocalTensorAuto(a.dtype, 256), *extent, *([p["calIndex"]] if "calIndex" in p else []))
    elif op in ("duplicate", "create_vec_index"):
        call(dst, p.get("scalar", p.get("firstValue")), *tail(p, "dst"))
    elif op == "brcb":
        call(dst, a, p["repeatTime"], asc.BrcbRepeatParams(p["dstBlkStride"], p["dstRepStride"]))
    elif op == "broadcast":
        call(dst, a, p["dstShape"], p["srcShape"])
    elif op == "select":
        call(dst, bits, a, p.get("scalar", b), asc.SelMode[p["selMode"]], *tail(p, "dst", "src0", "src1"))
    else:
        modes = [kind[p[name]] for name, kind in (("roundMode", asc.RoundMode), ("cmpMode", asc.CMPMODE)) if name in p]
        if b is None:
            call(dst, a, *([p["scalar"]] if "scalar" in p else []), *modes, *tail(p, "dst", "src"))
        else:
            call(dst, a, b, *modes, *tail(p, "dst", "src0", "src1"))


def copy_call(op, p, dst, src):
    if op == "data_copy":
        rows = p.get("count") or asc.DataCopyParams(p["blockCount"], p["blockLen"], p["srcGap"], p["dstGap"])
        return asc.data_copy(dst, src, rows)
    if "setPadValue" in p:
        asc.set_pad_value(asc.number(p["setPadValue"], dst.dtype))
    rows = asc.DataCopyExtParams(p["blockCount"], p["blockLen"], p["srcStride"], p["dstStride"])
    pads = [p[name] for name in ("isPad", "leftPadding", "rightPadding", "paddingValue") if name in p]
    return asc.data_copy_pad(dst, src, rows, *([asc.DataCopyPadExtParams(dst.dtype, *pads)] if pads else []))


def run_vector(vector):
    op = re.sub("(?<=.)([A-Z])", r"_\1", vector["op"]).lower()
    p, inputs = dict(vector["params"]), vector["inputs"]
    dtype, dst_dtype = asc.DataType(vector["dtype"]), asc.DataType(vector["dst_dtype"])
    if isinstance(p.get("mask"), list):
        p["mask"] = [int(word, 16) for word in p["mask"]]
    if isinstance(p.get("scalar"), str):
        p["scalar"] = float(p["scalar"])

    def kernel(z, x, y, selection):
        if p.get("direction") == "UB->GM":
            return copy_call(op, p, gm(z), load(x, ROOM))
        dst = load(z, ROOM)
        if "direction" in p:
            copy_call(op, p, dst, gm(x))
        else:
            vector_call(op, p, dst, load(x, ROOM), load(y, ROOM) if "src1" in inputs else None, load(selection, 256))
        return store(z, dst, ROOM)

    before = in_room(numbers(inputs.get("dst", []), dst_dtype))
    z = before.copy()
    x, y = (in_room(numbers(v, dtype)) for v in (inputs.get("src", inputs.get("src0", [])), inputs.get("src1", [])))
    run = launch(
        kernel, z, x, y, in_room(numbers(inputs.get("selMask", []), asc.uint8)), overflow=p.get("overflowMode", "inf")
    )
    assert run.trace.finished, run
    return before, z


@pytest.mark.skipif(not PATH, reason="ASCENDSIM_CONFORMANCE does not name the vendor's vectors")
@pytest.mark.parametrize("vector", VECTORS or [None], ids=lambda vector: vector and vector["id"])
def test_vector(vector):
    before, got = run_vector(vector)
    expected, tolerance = vector["expected"], vector["tolerance"]
    if "index" in expected:
        value_first = vector["params"].get("order", "ORDER_VALUE_INDEX") == "ORDER_VALUE_INDEX"
        indices = got.view(f"u{got.itemsize}")[int(value_first) :: 2]
        assert indices[: len(expected["index"])].tolist() == expected["index"]
        got = got[int(not value_first) :: 2]
    for lane, value in enumerate(expected["dst"]):
        if value is None:
            continue
        want = before[lane] if value == "keep" else numbers([value], asc.DataType(vector["dst_dtype"]))[0]
        if got.dtype.kind in "iu":
            assert got[lane] == want, lane
        elif want == 0 or not np.isfinite(want):
            assert repr(float(got[lane])) == repr(float(want)), lane
        else:
            assert abs(float(got[lane]) - float(want)) <= tolerance["atol"] + tolerance["rtol"] * abs(float(want)), lane
