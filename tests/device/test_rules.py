"""Rules of the machine that stand in the vendor's manual, or follow from how pyasc places tensors."""

import io

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.device import launch as launch_module
from tests.kernels import VECIN, VECOUT, alarms, blamed_line, copy_in, gm, in_kernel, launch, load, on_tiles, store
from tests.pyasc.test_waits import GAPS, REMEDIES, simulated, source

F = asc.float32


def ones(count=16):
    return np.ones(count, np.float32)


@pytest.mark.parametrize(
    ("in_gm", "in_ub", "fill", "aiv_only", "codes"),
    [
        (32, 32, 0, True, []),
        (31, 32, 0, True, ["gm-out-of-bounds"]),
        (32, 24, 0, True, ["ub-out-of-bounds"]),
        (32, 32, 1, True, ["uninitialised"]),
        (32, 32, 0, False, ["deadlock"]),
    ],
)
def test_the_workspaces_of_sync_all(in_gm, in_ub, fill, aiv_only, codes):
    def kernel(workspace):
        asc.sync_all(gm(workspace), asc.LocalTensorAuto(asc.int32, in_ub), is_aiv_only=aiv_only)

    assert alarms(launch(kernel, np.full(in_gm, fill, np.int32), cores=4)) == codes


def test_a_queue_of_depth_zero_fills_in_a_given_tensor():
    def kernel():
        queue, tile = asc.TQue(VECIN, 0), asc.LocalTensor(F)
        asc.TPipe().init_buffer(queue, 1, 32)
        for call in queue.alloc_tensor, queue.enque, queue.deque, queue.free_tensor:
            call(tile)

    assert launch(kernel).findings == []


def test_addresses_and_positions():
    def kernel(z):
        pipe, queue, buffer = asc.TPipe(), asc.TQue(VECOUT, 1), asc.TBuf()
        pipe.init_buffer(queue, 1, 64)
        pipe.init_buffer(buffer, 64)
        first, second = queue.alloc_tensor(F), buffer.alloc_tensor(F)
        found.extend([first.get_position(), second.get_position(), second.get_phy_addr(), second[8:].get_phy_addr(1)])
        gm(gm(z)[2:].get_phy_addr(3)).set_value(0, 7.0)
        queue.free_tensor(first)
        buffer.free_tensor(second)

    found, z = [], ones()
    assert launch(kernel, z).ok
    assert (found, np.flatnonzero(z == 7).tolist()) == ([VECOUT, asc.TPosition.VECCALC, 64, 100], [5])


@pytest.mark.parametrize(("count", "fits"), [(16, True), (24, True), (32, False)])
def test_gm_padding_gives_the_room_of_aclrtmalloc(count, fits):
    def kernel(z, x):
        tile = asc.LocalTensorAuto(F, count)
        asc.data_copy(tile, gm(x), count)
        asc.adds(tile, tile, 1.0, count)
        asc.data_copy(gm(z), tile, count)

    strict = launch(kernel, ones(9), ones(9)).errors[0]
    assert (strict.code, "aclrtMalloc" in strict.detail) == ("gm-out-of-bounds", fits)
    host = np.zeros(64, np.float32)
    assert launch(kernel, host[:9], ones(9), gm_padding=True).ok == fits
    assert host.tolist() == [2] * 9 + [0] * 55


def test_junk_from_the_padding_is_still_junk():
    def kernel(z, x):
        tile = load(x, 16)
        asc.reduce_sum(tile, tile, tile, 16)
        store(z, tile, 1)

    assert alarms(launch(kernel, ones(1), ones(9), gm_padding=True)) == ["uninitialised"]


def test_an_array_that_is_not_contiguous_is_noted():
    x = np.arange(32, dtype=np.float32)[::2]
    result, run = on_tiles(lambda dst, tile: asc.abs(dst, tile, 16), x)
    assert ([each.code for each in run.findings], result.tolist()) == (["non-contiguous"], x.tolist())
    assert on_tiles(lambda dst, tile: asc.abs(dst, tile, 16), np.ascontiguousarray(x))[1].findings == []


@pytest.mark.parametrize(
    ("combine", "severities"),
    [
        (lambda dst, a, b: asc.add(dst, a, b, 8), ["warning", "warning"]),
        (lambda dst, a, b: asc.max(dst, b, a, 8), ["warning", "warning"]),
        (lambda dst, a, b: asc.reduce_sum(dst, a, dst, 16), ["warning", "warning"]),
        (lambda dst, a, b: asc.block_reduce_sum(dst, a, 1, 16, 1, 1, 8), ["warning", "note"]),
        (lambda dst, a, b: (asc.add(b, a, b, 8), asc.abs(dst, a, 8)), ["warning", "note"]),
    ],
)
def test_of_two_nans_each_is_blamed_only_if_it_gets_out(combine, severities):
    def kernel(z, x):
        zeros, both, dst = load(x, 8), asc.LocalTensorAuto(F, 16), asc.LocalTensorAuto(F, 8)
        asc.div(both, zeros, zeros, 8)
        asc.div(both[8:], zeros, zeros, 8)
        combine(dst, both, both[8:])
        store(z, dst, 1)

    findings = launch(kernel, ones(1), 0 * ones(8)).findings
    assert [(each.code, each.severity) for each in findings] == [("invalid", each) for each in severities]


def test_a_total_of_many_overflows_is_traced_without_recursion():
    def kernel(z, x):
        large, squared, total = load(x, 8), asc.LocalTensorAuto(F, 8), asc.LocalTensorAuto(F, 8)
        asc.duplicate(total, 0.0, 8)
        for _ in range(1200):
            asc.mul(squared, large, large, 8)
            asc.add(total, total, squared, 8)
        store(z, total, 8)

    assert [(each.code, each.count) for each in launch(kernel, ones(8), 1e30 * ones(8)).findings] == [
        ("overflow", 1200)
    ]


def test_the_end_of_an_earlier_tile_is_no_fault_while_it_stays_inside():
    def kernel(z, x):
        tile = asc.LocalTensorAuto(F, 64)
        for start, count in (0, 64), (64, 16):
            asc.data_copy(tile, gm(x)[start:], count)
            asc.adds(tile, tile, 1.0, 64)
            asc.data_copy(gm(z)[start:], tile, count)

    assert launch(kernel, ones(80), ones(80)).findings == []


@pytest.mark.parametrize("tail", [16, 13])
def test_a_tail_that_is_loaded_after_the_loop_leaves_a_stale_end_too(tail):
    def kernel(z, x):
        tile, total = load(x, 64), asc.LocalTensorAuto(F, 8)
        copy_in(tile, gm(x)[64:], tail)  # blamed
        asc.reduce_sum(total, tile, total, 64)
        gm(z).set_value(0, total.get_value(0))

    findings = launch(kernel, ones(1), ones(80)).findings
    assert [(each.code, each.site.callers[0].line) for each in findings] == [("stale-tail", blamed_line(kernel))]


@pytest.mark.parametrize("name", [*GAPS, *REMEDIES])
def test_each_wait_that_pyasc_misses_is_noted_and_no_remedy_is(name):
    assert ("missed-wait" in simulated(source({**GAPS, **REMEDIES}[name])).codes) == (name in GAPS)


def ub_used(kernel):
    run = launch(kernel, 50)
    assert run.findings == []
    return run.trace.totals[0].ub_bytes


def test_a_while_loop_reuses_its_tensors_as_a_range_loop_does():
    def fresh():
        return asc.LocalTensorAuto(F, 8)

    def by_range(n):
        for _ in range(n):
            tiles = [fresh(), fresh(), *(fresh() for _ in asc.static_range(3))]
            [asc.duplicate(tile, 0.0, 8) for tile in tiles]

    def by_while(n):
        while n > 0:
            tiles = [fresh(), fresh(), *(fresh() for _ in asc.static_range(3))]
            [asc.duplicate(tile, 0.0, 8) for tile in tiles]
            n -= 1

    assert ub_used(by_range) == ub_used(by_while) == 5 * 32


def test_an_endless_while_loop_is_told_so():
    def kernel():
        while True:
            asc.LocalTensorAuto(F, 1024)  # blamed

    (finding,) = launch(kernel, max_steps=1000).errors
    assert (finding.code, finding.line) == ("step-limit", blamed_line(kernel))


def test_a_mixed_launch_has_two_vector_cores_for_each_block():
    def kernel():
        places.append((asc.get_block_idx(), asc.get_block_num(), asc.get_sub_block_idx(), asc.ascend_is_aic()))

    places = []
    asc.jit(kernel, kernel_type="MIX_AIC_1_2")[2]()
    asc.jit(kernel, matmul_cube_only=True)[1]()
    assert places == [(0, 2, 0, False), (1, 2, 1, False), (2, 2, 0, False), (3, 2, 1, False), (0, 1, 0, True)]


@pytest.mark.parametrize(("seconds", "terminal", "shown"), [(0, True, True), (0, False, False), (60, True, False)])
def test_a_long_launch_shows_its_progress_on_a_terminal(monkeypatch, seconds, terminal, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.delenv("ASCENDSIM_PROGRESS", raising=False)
    monkeypatch.setattr(launch_module, "QUIET_SECONDS", seconds)
    in_kernel(lambda: asc.duplicate(asc.LocalTensorAuto(F, 8), 0.0, 8))
    assert ("core 1 of 1" in stream.getvalue()) == shown


def test_in_a_notebook_a_long_launch_keeps_its_progress_off_stderr(monkeypatch):
    out, errors = (type("Stream", (io.StringIO,), {"__module__": "ipykernel.iostream"})() for _ in range(2))
    monkeypatch.setattr("sys.stdout", out)
    monkeypatch.setattr("sys.stderr", errors)
    monkeypatch.delenv("ASCENDSIM_PROGRESS", raising=False)
    monkeypatch.setattr(launch_module, "QUIET_SECONDS", 0)
    in_kernel(lambda: asc.duplicate(asc.LocalTensorAuto(F, 8), 0.0, 8))
    assert "core 1 of 1" in out.getvalue()
    assert not errors.getvalue()
