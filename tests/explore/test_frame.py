import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import ascendsim as asc
from ascendsim import explore
from ascendsim.explore.number_box import NumberControl
from tests.explore.examples import CELLS, FROM_CODE, words_in

HOSTILE = "</text><script>alert('$x$ & \"y\"')</script>"


def line(slope=1):
    return {"line": slope * np.arange(4.0)}


def ends(control):
    widget = control.widget
    if isinstance(control, NumberControl):
        return [0.0, -0.0, 1e-300, -1e300, float("inf"), float("nan"), 65520, 2.0**-24]
    if control.choices:
        return control.choices if len(control.choices) < 8 else [control.choices[0], control.choices[-1]]
    return [False, True] if isinstance(widget.value, bool) else [widget.min, widget.max]


@pytest.mark.parametrize("index", range(len(CELLS)))
def test_every_end_of_every_control_gives_a_small_valid_picture(manual, index):
    explorer = manual.explorers[index]
    start = explorer.values
    for control in explorer._controls.values():
        for value in ends(control):
            explorer.set(**start | {control.name: value})
            assert explorer.error is None, (control.name, value, explorer.verdict)
            assert len(explorer.svg()) < 40_000
            for element in ElementTree.fromstring(explorer.svg()).iter():
                assert not re.search("nan|inf", " ".join(element.get(name, "") for name in ("d", "x", "y")))


def test_the_manuals_last_example_runs(manual, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(FROM_CODE, dict(vars(manual)))
    picture = Image.open("total.png").convert("RGB")
    assert picture.width == 1680
    assert picture.getpixel((58, 76)) == (0x00, 0x80, 0x5D)  # the round badge of a good verdict
    assert (0x00, 0x72, 0xB2) in {colour for _, colour in picture.getcolors(1 << 20)}


@pytest.mark.parametrize(("suffix", "start"), [(".svg", b"<svg"), (".PNG", b"\x89PNG"), (".pdf", b"%PDF")])
def test_saves_with_hostile_labels(tmp_path, suffix, start):
    explore.curves(lambda: ({HOSTILE: [1, 2]}, HOSTILE + r"$\nosuchcommand$")).save(tmp_path / f"a{suffix}")
    assert (tmp_path / f"a{suffix}").read_bytes().startswith(start)


def test_users_text_stays_text():
    explorer = explore.curves(lambda: ({"a": [1, 2]}, HOSTILE + "\x00"), y_label=HOSTILE)
    assert HOSTILE in words_in(explorer)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(explorer._page(live=True))
    assert {tag for tag, _ in tags} == {"div", "b", "span", "img"}
    [picture] = [attributes for tag, attributes in tags if tag == "img"]
    assert picture["alt"].startswith(HOSTILE)
    assert HOSTILE in ElementTree.fromstring(unquote(picture["src"].partition(",")[2])).itertext()


def test_an_exception_becomes_a_sentence_and_the_next_move_recovers():
    explorer = explore.curves(lambda n=2: {"a": [1 / n, 1]}, n=(0, 3))
    height = explorer._picture.height
    assert "ZeroDivisionError" in explorer.set(n=0).verdict
    assert not explorer.ok
    assert explorer._picture.height == height
    assert explorer.set(n=1).ok
    assert explorer.error is None


def test_set_draws_once_and_a_refused_set_moves_nothing():
    calls = []
    explorer = explore.curves(lambda a, b: calls.append((a, b)) or {"y": [a]}, a=(0, 5), b=["x", "y"])
    explorer.set(a=3, b="y")
    with pytest.raises(ValueError, match="no stop z"):
        explorer.set(a=4, b="z")
    assert calls == [(0, "x"), (3, "y")]
    assert explorer.values == {"a": 3, "b": "y"}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: explore.curves(line, slop=(1, 2)), "must match the function's parameters"),
        (lambda: explore.curves(line, slope=3), "must be .low, high."),
        (lambda: explore.curves(line, slope=[]), "must be .low, high."),
        (lambda: explore.curves(line, slope=(5, 2)), "low <= high"),
        (lambda: explore.curves(line, slope=(2, 5)), "runs from 2 to 5"),
        (lambda: explore.curves(line, slope=(1, 5)).set(slop=2), "no control slop"),
        (lambda: explore.curves(line, y_range=(0, 1), log_y=True), "y_range"),
        (lambda: explore.curves(line).save("a.gif"), r"\.svg, \.png or \.pdf"),
        (lambda: explore.stages(3), "needs a function"),
        (lambda: explore.timeline(lambda zoom: None, zoom=(1, 2)), "zoom of its own"),
        (lambda: explore.log(0, 1), "0 < low"),
        (lambda: explore.ranges([]), "at least one"),
        (lambda: explore.number(1, asc.float64), "can be shown"),
    ],
)
def test_bad_calls_name_their_cause(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_stops():
    assert explore.log(0.5, 30) == [0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30]
    assert explore.log(1, 12) == [1, 2, 3, 5, 7, 10, 12]
    assert explore.doubling(16, 100) == [16, 32, 64]


def test_a_curve_may_start_at_minus_inf():
    drawn = explore.curves(lambda: {"a": ([-np.inf, 0, 4], [1, 2, 3])})
    assert drawn.error is None
    assert drawn.verdict == "The curves end at a: 3."


def test_a_long_curve_keeps_its_one_spike_and_marks_inf():
    ys = np.zeros(100_000)
    flat = explore.curves(lambda: {"a": ys}, y_range=(0, 1)).svg()
    ys[54_321] = 1
    spiked = explore.curves(lambda: {"a": ys}, y_range=(0, 1)).svg()
    assert flat != spiked
    assert len(spiked) < 10_000
    ys[7] = np.inf
    assert "inf or NaN" in words_in(explore.curves(lambda: {"a": ys}))


def test_an_axis_that_counts_has_whole_ticks():
    explorer = explore.curves(lambda: {"a": ([1, 2], [10, 90])})
    assert not [words for words in words_in(explorer) if re.fullmatch(r"\d\.\d", words)]
