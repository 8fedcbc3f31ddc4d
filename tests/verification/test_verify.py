import io
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import ascendsim as asc
from tests.pseudo import outside_messages, pseudo_locale


@asc.jit
def scale(x, z, n, share, factor: asc.ConstExpr):
    x_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    z_gm.set_global_buffer(z)
    start = asc.get_block_idx() * share
    count = share if share < n - start else n - start
    if count > 0:
        src, dst = asc.LocalTensorAuto(x.dtype, 512), asc.LocalTensorAuto(x.dtype, 512)
        size = asc.DataCopyExtParams(1, count * x.dtype.sizeof())
        asc.data_copy_pad(src, x_gm[start:], size, asc.DataCopyPadExtParams(x.dtype))
        asc.muls(dst, src, factor, count)
        asc.data_copy_pad(z_gm[start:], dst, size)


def launch(n=40, dtype=asc.half, cores=1, factor=2.0, value=1.5, drops_tail=False):
    x, z = np.full(n, value, dtype), np.zeros(n, dtype)
    share = max(n // cores, 1) if drops_tail else -(-n // cores)
    return scale[cores](x, z, n, share, factor), 2 * x.astype(np.float64)


def test_edges():
    lengths = asc.edges(70_000)
    assert lengths == sorted(set(lengths))
    assert (lengths[0], lengths[-1]) == (1, 70_000)
    for limit in (8, 16, 32, 64, 128, 256, 4096, 16320, 32640, 65280):
        assert {limit - 1, limit, limit + 1} <= set(lengths)
    assert asc.edges(1) == [1]
    assert asc.edges(15)[-2:] == [9, 15]


@pytest.mark.parametrize(("module", "stream"), [("ipykernel.iostream", "stdout"), ("io", "stderr")])
def test_progress_avoids_stderr_in_a_notebook_which_would_show_it_in_red(monkeypatch, module, stream):
    streams = {name: type("Stream", (io.StringIO,), {"__module__": module})() for name in ("stdout", "stderr")}
    for name, each in streams.items():
        monkeypatch.setattr(f"sys.{name}", each)
    monkeypatch.delenv("ASCENDSIM_PROGRESS", raising=False)
    asc.verify(lambda n: time.sleep(2.1) or launch(n), n=[1])
    assert [name for name, each in streams.items() if "verify" in each.getvalue()] == [stream]


def test_a_right_kernel_passes_every_case():
    report = asc.verify(launch, n=asc.edges(200), dtype=[asc.half, asc.float32], cores=[1, 7])
    assert report.ok and report and report.failures == []
    assert len(report.cases) == 4 * len(asc.edges(200))
    report.raise_if_failed()


@pytest.mark.parametrize("named", [False, True])
def test_writing_nothing_is_right_only_for_an_empty_reference(named):
    def idle(n):
        return launch(0)[0], {"z": np.zeros(n)} if named else np.zeros(n)

    assert [case.code for case in asc.verify(idle, n=[0, 1]).cases] == ["", "unwritten"]


def test_the_smallest_failure_comes_first_whatever_the_order_given():
    report = asc.verify(launch, cores=[7, 1, 3], n=[100, 9, 8, 4, 3], drops_tail=True)
    assert report.failures[0].settings == {"cores": 3, "n": 4, "drops_tail": True}
    assert {(case.settings["n"], case.settings["cores"]) for case in report.failures} == {
        (n, cores) for n in (3, 4, 8, 9, 100) for cores in (1, 3, 7) if n > cores and n % cores
    }
    assert not report
    with pytest.raises(AssertionError, match=r"(?s)cores=3, n=4.*`z\[3\]`.*cores=3.*\.XX\.X  unwritten: 4, 8, 100"):
        report.raise_if_failed()


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"dtype": asc.float32, "factor": 2.002}, "wrong-value"),
        ({"dtype": asc.half, "factor": 2.002}, ""),
        ({"dtype": asc.half, "factor": 2.02}, "wrong-value"),
        ({"dtype": asc.float32, "factor": 2.002, "tolerance": 0.01}, ""),
        ({"dtype": asc.int32, "factor": 3, "value": 1}, "wrong-value"),
        ({"value": 60000}, "overflow"),
        ({"n": 600}, "ub-out-of-bounds"),
        ({"dtype": asc.bfloat16}, "unsupported-dtype"),
        ({"cores": 0}, "exception"),
        ({"value": 0, "cores": 3, "drops_tail": True}, "unwritten"),  # the zeros that were there happen to be right
    ],
)
def test_what_fails(settings, code):
    assert [case.code for case in asc.verify(launch, **settings).cases] == [code]


def test_room_to_spare_in_an_output_is_no_failure_and_every_named_output_counts():
    def padded(wanted):
        x, z = np.ones(10, asc.half), np.zeros(16, asc.half)
        return scale[1](x, z, 10, 10, 2.0), wanted

    references = {"part": np.full(10, 2), "all": np.r_[[2] * 10, [0] * 6], "input": {"z": [2] * 10, "x": [1] * 10}}
    assert [case.code for case in asc.verify(padded, wanted=references).cases] == ["", "unwritten", "unwritten"]


def test_an_empty_array_among_the_references_does_not_hide_an_unwritten_element():
    @asc.jit
    def with_spare(x, z, spare):
        scale(x, z, 10, 10, 2.0)

    def padded():
        x, z = np.ones(10, asc.half), np.zeros(16, asc.half)
        return with_spare[1](x, z, np.zeros(0, asc.half)), {"spare": [], "z": np.r_[[2] * 10, [0] * 6]}

    (case,) = asc.verify(padded).cases
    assert case.code == "unwritten"
    assert "The first is `z[10]`" in case.cause


def test_a_fault_in_an_earlier_launch_counts():
    def two_launches():
        launch(value=60000)
        return launch()

    assert asc.verify(two_launches).failures[0].code == "overflow"


def test_a_pass_without_a_reference_says_so():
    assert "not compared" in repr(asc.verify(lambda n: launch(n)[0], n=[3]))


def test_an_endless_loop_is_a_failure():
    @asc.jit
    def endless(n):
        while n > 0:
            pass

    with asc.simulate(max_steps=100):
        assert asc.verify(lambda n: endless[1](n), n=1).failures[0].code == "step-limit"


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"n": []}, "no values"),
        ({"m": [1]}, "keyword"),
        ({"n": range(10**12)}, "at most"),
        ({"tolerance": -1}, "from 0"),
    ],
)
def test_bad_input(controls, message):
    with pytest.raises((TypeError, ValueError), match=message):
        asc.verify(launch, **controls)


def dask_client():
    from distributed import Client

    return Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)


@pytest.mark.parametrize(
    "make",
    [
        ThreadPoolExecutor,
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
        pytest.param(dask_client, marks=pytest.mark.slow),
    ],
)
def test_an_executor_gives_the_same_report_under_the_callers_settings(make):
    controls = {"n": [5, 64, 600], "cores": [1, 3], "drops_tail": [False, True], "value": [1, 60000]}
    with asc.simulate(overflow="saturate"), make() as executor:
        report = asc.verify(launch, executor=executor, **controls)
        assert report.cases == asc.verify(launch, **controls).cases
    assert any("clamped" in case.cause for case in report.failures)


def test_labels_stay_text_and_the_report_is_translatable():
    with pseudo_locale():
        report = asc.verify(launch, factor={"<b>": 3.0, "two": 2.0})
        assert outside_messages(repr(report)) <= {"wrong", "value"}
    assert "<b>&lt;" not in report._repr_html_()
    assert "&lt;b&gt;" in report._repr_html_()
