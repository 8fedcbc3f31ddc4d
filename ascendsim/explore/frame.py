"""The frame that all explorers share: controls, a verdict of one sentence, and a picture."""

import inspect
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import ipywidgets as widgets
import numpy as np
from IPython.display import display

from .controls import Control
from .picture import MARGIN, RIGHT, WIDTH, Picture, shorten

TOP = 84  # a view draws from here down, and sets the picture's height
LEVELS = {"good": "green", "doubt": "amber", "bad": "red", "plain": "blue"}
CONTROL_STYLE = """<style>
.ascendsim-controls .widget-toggle-buttons .mod-active { background: #0072b2; color: white; text-decoration: underline }
.ascendsim-controls .widget-toggle-buttons > div { white-space: nowrap }
.ascendsim-controls .noUi-handle:focus { outline: 2px solid var(--jp-brand-color1) }
</style>"""


class Verdict(NamedTuple):
    level: str  # a key of LEVELS
    sentence: str
    advice: str = ""  # goes under the picture


def controls_for(function: Callable[..., Any], specs: dict[str, Any]) -> list[Control]:
    """A control for each spec. It starts at the function's own default for that parameter, if there is one."""
    if not callable(function):
        raise TypeError(f"An explorer needs a function to call on each move, not a {type(function).__name__}.")
    signature = inspect.signature(function)
    try:
        signature.bind(**specs)
    except TypeError as error:
        raise TypeError(f"The controls must match the function's parameters {signature}: {error}.") from None
    starts = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}
    return [Control(name, spec, starts.get(name)) for name, spec in specs.items()]


class Explorer:
    """Controls, a verdict and a picture. It shows itself as the last expression of a cell.

    `verdict` is the sentence above the picture, and `ok` says whether it is free of errors and warnings. `run` is the
    launch behind the picture, if there is one, and `error` the exception that took the picture's place, if any.
    """

    def __init__(self, draw: Callable[[Picture, dict[str, Any]], Verdict], controls: list[Control]) -> None:
        self.run: Any = None
        self.error: Exception | None = None
        self._draw = draw
        self._controls = {control.name: control for control in controls}
        parts = [*(control.widget for control in controls), widgets.HTML(CONTROL_STYLE, layout={"display": "none"})]
        self._box = widgets.Box(parts, layout={"flex_flow": "row wrap"}).add_class("ascendsim-controls")
        self._handles: list[Any] = []
        self._height = TOP + 60.0
        self._held = False
        for control in controls:
            control.widget.observe(self._moved, "value")
        self._redraw()

    @property
    def values(self) -> dict[str, Any]:
        """Where each control stands."""
        return {name: control.value for name, control in self._controls.items()}

    def set(self, **values: Any) -> "Explorer":
        """Move controls from code, and draw once."""
        if unknown := sorted(values.keys() - self._controls.keys()):
            raise TypeError(f"There is no control {unknown[0]}. The controls are {', '.join(self._controls)}.")
        positions = {name: self._controls[name].position(value) for name, value in values.items()}
        with self._holding():
            for name, position in positions.items():
                self._controls[name].widget.value = position
        self._redraw()
        return self

    def svg(self) -> str:
        """The picture as it stands, in the light theme."""
        return self._picture.svg()

    def save(self, path: str | Path) -> None:
        """Write the picture as it stands to an .svg, .png or .pdf file."""
        self._picture.save(path)

    @contextmanager
    def _holding(self) -> Iterator[None]:
        self._held = True
        try:
            yield
        finally:
            self._held = False

    def _moved(self, _change: Any) -> None:
        if not self._held:
            self._redraw()

    def _redraw(self) -> None:
        picture, self.error = Picture(), None
        try:
            # Overflow is the subject here, so NumPy need not warn of it. A view may move its own controls.
            with np.errstate(all="ignore"), self._holding():
                verdict = self._draw(picture, self.values)
        except Exception as error:
            picture, self.error, verdict = Picture(), error, _apology(error)
        self.verdict, self.ok = verdict.sentence, verdict.level in ("good", "plain")
        # The height never shrinks, so the page does not jump under the pointer.
        self._height = max(self._height, picture.height)
        _add_verdict(picture, verdict, self._height, "   ·   ".join(map(str, self._controls.values())))
        self._picture = picture
        for handle in self._handles:
            handle.update(self._bundle(), raw=True)

    def _bundle(self) -> dict[str, str]:
        # An untrusted notebook shows neither inline SVG nor an SVG output, but it does show an <img>.
        svg = self._picture.svg(themed=True)
        source = "data:image/svg+xml," + quote(svg, safe=" '=/:;,()[]{}@")
        size = f'width="{WIDTH}" height="{self._picture.height:.0f}" style="max-width:100%;height:auto"'
        html = f'<img class="ascendsim-picture" alt="{escape(self.verdict)}" {size} src="{source}">'
        return {"text/html": html, "image/svg+xml": svg, "text/plain": self.verdict}

    def _ipython_display_(self) -> None:
        # Two outputs: the picture is an ordinary one, so it outlives the kernel and the widgets.
        if self._controls:
            display(self._box)
        if handle := display(self._bundle(), raw=True, display_id=True):
            self._handles.append(handle)

    def __repr__(self) -> str:
        return f"<Explorer: {self.verdict}>"


def _apology(error: Exception) -> Verdict:
    libraries = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
    where = f"It arose in {frames[-1].name}, line {frames[-1].lineno}: {frames[-1].line}. " if frames else ""
    sentence = f"These settings raised {type(error).__name__}: {error}".rstrip(".: ") + "."
    return Verdict("bad", sentence, where + "Move a control to try again.")


def _add_verdict(picture: Picture, verdict: Verdict, bottom: float, settings: str) -> None:
    colour, x, y = LEVELS[verdict.level], MARGIN + 22, 38
    picture.box(MARGIN, 8, RIGHT - MARGIN, 60, f"pale {colour}")
    picture.dots([(x, y)], colour, 24)
    if verdict.level == "good":
        picture.lines([[(x - 6, y), (x - 2, y + 5), (x + 6, y - 5)]], "paper", 2.5)
    elif verdict.level == "bad":
        picture.crosses([(x, y)], "paper", 4.5)
    else:
        picture.text(x, y, "!" if verdict.level == "doubt" else "i", "paper", 16, "middle", bold=True)
    picture.paragraph(x + 22, y, verdict.sentence, "ink", 14, max_lines=3)
    picture.paragraph(MARGIN, bottom + 18, verdict.advice, "ink", 12, max_lines=2)
    picture.lines([[(MARGIN, bottom + 38), (RIGHT, bottom + 38)]], "rule")
    picture.text(MARGIN, bottom + 51, shorten(settings, 160), "muted", 11)
    picture.height, picture.description = bottom + 64, verdict.sentence
