"""Races and hangs are found from ordering: between pipes, in queues, and between cores."""

import numpy as np
import pytest

import ascendsim as asc
from tests.kernels import VECCALC, VECIN, alarms, copy_out, gm, launch, load, store

F = asc.float32


def run_program(program, cores=1, **options):
    """Run one word after another. Capitals are flags or barriers; the rest work on two raw tensors and one array."""

    def kernel(x):
        a, b, memory = asc.LocalTensor(F, VECCALC, 0, 8), asc.LocalTensor(F, VECCALC, 32, 8), gm(x)
        steps = {
            "load": lambda: asc.data_copy(a, memory, 8),
            "load-b": lambda: asc.data_copy(b, memory, 8),
            "fill": lambda: asc.duplicate(a, 1.0, 8),
            "use": lambda: asc.abs(b, a, 8),
            "store": lambda: asc.data_copy(memory, a, 8),
            "get": lambda: a.get_value(0),
            "set": lambda: a.set_value(0, 1.0),
            "set-flag": lambda: asc.set_flag(asc.HardEvent.MTE2_V),
            "wait-flag": lambda: asc.wait_flag(asc.HardEvent.MTE2_V),
        }
        for word in program.split():
            if word.startswith("PIPE"):
                asc.pipe_barrier(asc.PipeID[word])
            elif word.isupper():
                asc.set_flag(asc.HardEvent[word], 1)
                asc.wait_flag(asc.HardEvent[word], 1)
            else:
                steps[word]()

    return launch(asc.jit(**options)(kernel), np.ones(8, np.float32), cores=cores)


@pytest.mark.parametrize(
    ("program", "with_auto_sync", "without"),
    [
        ("load use", "pipe-race", "pipe-race"),
        ("load MTE2_V use", None, None),
        ("load V_MTE2 use", "pipe-race", "pipe-race"),
        ("load PIPE_V PIPE_MTE2 use", "pipe-race", "pipe-race"),
        ("load PIPE_ALL use", None, None),
        ("set-flag load wait-flag use", "pipe-race", "pipe-race"),
        ("load MTE2_V use load", "pipe-race", "pipe-race"),
        ("load MTE2_V use V_MTE2 load", None, None),
        ("load load", "pipe-race", "pipe-race"),
        ("load PIPE_MTE2 load", None, None),
        ("load MTE2_V V_MTE3 store", None, None),
        ("load MTE2_S use", None, None),
        ("fill use", None, "pipe-race"),
        ("fill PIPE_V use", None, None),
        ("fill get", None, "pipe-race"),
        ("set use", None, "pipe-race"),
        ("set S_V use", None, None),
        ("load get use", None, "pipe-race"),
        ("fill V_MTE3 store store", "pipe-race", "pipe-race"),
        ("fill V_MTE3 store load-b", "pipe-race", "pipe-race"),
        ("fill V_MTE3 store MTE3_MTE2 load-b", None, None),
        ("load-b fill V_MTE3 store", "pipe-race", "pipe-race"),
        ("set-flag", "deadlock", "deadlock"),
        ("set-flag set-flag wait-flag", "deadlock", "deadlock"),
    ],
)
def test_pipes(program, with_auto_sync, without):
    for auto_sync, code in (True, with_auto_sync), (False, without):
        assert set(alarms(run_program(program, auto_sync=auto_sync))) == ({code} if code else set())
    assert run_program(program, insert_sync=True).ok


def test_a_race_names_the_flag_that_cures_it():
    assert "HardEvent.V_MTE2" in run_program("load MTE2_V use load").errors[0].message


def test_strided_regions_that_interleave_do_not_race():
    def kernel(x):
        tile, every_other = asc.LocalTensor(F, VECCALC, 0, 32), asc.DataCopyParams(2, 1, 1, 1)
        asc.data_copy(tile, gm(x), every_other)
        asc.data_copy(tile[8:], gm(x)[8:], every_other)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(gm(x)[32 + asc.get_block_idx() * 8 :], tile, every_other)

    assert launch(kernel, np.ones(64, np.float32), cores=2).findings == []


@pytest.mark.parametrize(
    ("program", "phrase"),
    [
        ("alloc enque deque free alloc alloc free", "never freed"),
        ("alloc alloc alloc", "wait here for ever"),
        ("alloc free free", "already been freed"),
        ("alloc free use", "has been freed"),
        ("alloc enque free", "deque it first"),
        ("alloc deque", "is empty"),
        ("alloc enque alloc enque", "is full"),
        ("alloc foreign", "belongs to `queue`"),
    ],
)
def test_queue_misuse(program, phrase):
    def kernel():
        pipe, queue, other = asc.TPipe(), asc.TQue(VECIN, 1), asc.TQue(VECIN, 1)
        pipe.init_buffer(queue, 2, 32)
        pipe.init_buffer(other, 1, 32)
        calls = {
            "enque": queue.enque,
            "free": queue.free_tensor,
            "foreign": other.enque,
            "use": lambda t: asc.duplicate(t, 0.0, 8),
        }
        tensor = None
        for word in program.split():
            if word in calls:
                calls[word](tensor)
            else:
                tensor = queue.alloc_tensor(F) if word == "alloc" else queue.deque(F)

    finding = launch(kernel, faults="raise").findings[0]
    assert (finding.code, finding.severity) == ("queue-misuse", "note" if phrase == "never freed" else "error")
    assert phrase in finding.message


@pytest.mark.parametrize(("barrier", "codes"), [(True, []), (False, ["core-race"])])
def test_sync_all_lets_cores_read_what_the_others_wrote(barrier, codes):
    order = []

    def kernel(shared, z):
        core, tile = asc.get_block_idx(), asc.LocalTensorAuto(F, 8)
        asc.duplicate(tile, core.cast(F), 8)
        store(shared + core, tile, 1)
        order.append(core)
        if barrier:
            asc.sync_all()
        order.append(core)
        asc.reduce_sum(tile, load(shared, 4), tile, 4)
        store(z + core, tile, 1)

    z = np.zeros(4, np.float32)
    assert sorted(set(alarms(launch(kernel, np.zeros(4, np.float32), z, cores=4)))) == codes
    if barrier:
        assert (z.tolist(), order) == ([6] * 4, [0, 1, 2, 3] * 2)


@pytest.mark.parametrize(
    ("cores", "callers", "chip", "hangs"), [(4, 3, "910B1", True), (48, 48, "910B1", False), (48, 48, "910B4", True)]
)
def test_sync_all_hangs_unless_every_block_can_arrive(cores, callers, chip, hangs):
    run = launch(lambda: asc.sync_all() if asc.get_block_idx() < callers else None, cores=cores, chip=chip)
    assert alarms(run) == ["deadlock"] * hangs


@pytest.mark.parametrize(("same", "severity"), [(True, "note"), (False, "error")])
def test_cores_that_write_to_one_place(same, severity):
    def kernel(z):
        tile = asc.LocalTensorAuto(asc.int32, 8)
        asc.duplicate(tile, 1 if same else asc.get_block_idx(), 8)
        copy_out(gm(z), tile, 8)

    assert [(each.code, each.severity) for each in launch(kernel, np.zeros(8, np.int32), cores=2).findings] == [
        ("core-race", severity)
    ]


@pytest.mark.parametrize(("apart", "codes"), [(1, ["core-race"]), (8, ["core-race"]), (16, [])])
def test_scalar_stores_need_a_line_each(apart, codes):
    assert (
        alarms(launch(lambda z: gm(z).set_value(asc.get_block_idx() * apart, 1), np.zeros(32, np.int32), cores=2))
        == codes
    )


@pytest.mark.parametrize(("flush", "codes"), [(True, []), (False, ["core-race"])])
def test_a_scalar_store_must_be_flushed_before_another_core_reads_it(flush, codes):
    def kernel(z):
        if asc.get_block_idx() == 0:
            gm(z).set_value(0, 1)
            if flush:
                asc.data_cache_clean_and_invalid(asc.CacheLine.ENTIRE_DATA_CACHE, gm(z))
        asc.sync_all()
        gm(z).get_value(0)

    assert alarms(launch(kernel, np.zeros(1, np.int32), cores=2)) == codes


def update_atomically(z, x, second_mode: asc.ConstExpr):
    tile = load(x + asc.get_block_idx() * 8, 8)
    (second_mode if asc.get_block_idx() == 1 else asc.set_atomic_add)(F)
    store(z, tile, 8)
    asc.set_atomic_none()


@pytest.mark.parametrize(("mode", "codes"), [(asc.set_atomic_add, []), (asc.set_atomic_max, ["core-race"])])
def test_atomic_updates_commute_only_with_their_own_kind(mode, codes):
    run = launch(update_atomically, np.zeros(8, np.float32), np.ones(16, np.float32), mode, cores=2)
    assert alarms(run) == codes


def test_an_inf_is_followed_back_through_atomic_updates():
    x = np.float32([np.inf] + [1] * 15)
    chain = launch(update_atomically, np.zeros(8, np.float32), x, asc.set_atomic_add, cores=2).explain("z", 0)
    assert [link.instruction.core for link in chain.links] == [0, 0, 1]
    assert "in the input" in chain.verdict


def test_a_queue_and_its_pipe_say_what_they_hold():
    states, ids = [], []

    def kernel():
        pipe, queue = asc.TPipe(), asc.TQue(VECIN, 1)
        pipe.init_buffer(queue, 1, 32)
        questions = queue.has_idle_buffer, queue.has_tensor_in_que, queue.vacant_in_que, queue.get_tensor_count_in_que
        states.append([ask() for ask in questions])
        queue.enque(queue.alloc_tensor(F))
        states.append([ask() for ask in questions])
        queue.free_tensor(queue.deque(F))
        ids.extend([pipe.alloc_event_id(), pipe.fetch_event_id(), pipe.fetch_event_id()])
        pipe.release_event_id(ids[0])
        ids.append(pipe.fetch_event_id())
        pipe.destroy()
        asc.TPipe().init_buffer(asc.TBuf(), 192 * 1024)

    assert launch(kernel).findings == []
    assert (states, ids) == ([[1, 0, 1, 0], [0, 1, 0, 1]], [0, 1, 1, 0])


def test_a_tensor_from_before_its_queue_got_new_buffers_is_not_taken_back():
    def kernel():
        pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1)
        pipe.init_buffer(queue, 1, 256)
        tile = queue.alloc_tensor(asc.half)
        pipe.init_buffer(queue, 1, 256)
        queue.free_tensor(tile)

    (error,) = launch(kernel).errors
    assert "was taken before `queue` got new buffers" in error.detail
