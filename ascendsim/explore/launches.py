"""Launches the learner's function for an explorer, and puts what happened into a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..device.findings import Finding
from ..device.settings import Settings
from ..device.trace import GlobalArray, logging_queue_calls
from ..numerics.rounding import Array
from ..text import _, listed, ordinal, sentences
from ..verification.trial import Comparison, Trial, bounded_settings, try_launch
from .axes import format_number, percent
from .controls import Control, controls_for
from .frame import Explorer, Ruling
from .picture import Picture


class Shown(Trial):
    """A trial, with the one output that a picture shows."""

    last_output: str | None = None  # that of the move before, in case this launch writes nothing

    @cached_property
    def comparison(self) -> Comparison | None:
        """The first that has a wrong element, or else the first."""
        found = [each for each in self.comparisons if each.errors.size]
        return max(found, key=lambda each: bool(each.wrong.any()), default=None)

    @cached_property
    def array(self) -> GlobalArray | None:
        arrays = self.trace.arrays
        compared = [self.comparison.name] if self.comparison else []
        names = [*compared, *self.references, *self.run.outputs, self.last_output, *reversed(arrays)]
        return next((arrays[name] for name in names if name in arrays), None)

    @cached_property
    def wrong(self) -> Array:
        """For each element of that array, whether it differs from the reference."""
        flags = np.zeros(self.array.size if self.array else 0, bool)
        if self.array and self.comparison:
            places = np.arange(flags.size).reshape(self.array.shape)
            flags[self.aligned(self.array.name, places, self.comparison.wrong)[0]] = self.comparison.wrong
        return flags

    @cached_property
    def verdict(self) -> Ruling:
        comparison = self.comparison
        if self.fault:
            result = _worst(comparison) if comparison and comparison.wrong.any() else ""
            likely_causes = (note.detail for note in self.run.notes if note.code == "reinterpret")
            return describe(self.fault, sentences(result, next(likely_causes, "")))
        expected = self.references or list(self.run.outputs) or ["GM"]
        if missing := [name for name in expected if name not in self.run.outputs]:
            return Ruling("doubt", _("The kernel ran to its end and wrote nothing to {name}.", name=listed(missing)))
        if not comparison:
            return Ruling("good", _("The kernel ran with no error or warning."))
        if comparison.wrong.any():
            notes = (f"{note.code}: {note.detail}" for note in self.run.notes[:1])
            return Ruling("bad", sentences(_count_wrong(comparison), _worst(comparison)), sentences(*notes))
        return _agreement(comparison)


def _worst(comparison: Comparison) -> str:
    index = np.unravel_index(comparison.errors.argmax(), comparison.errors.shape)
    got, wanted = comparison.accuracy.output[index], comparison.accuracy.reference[index]
    error = comparison.errors[index]
    digits = 6 if error > 1e-5 else 9
    given = {"element": f"{comparison.name}[{', '.join(map(str, index))}]", "got": format_number(got, digits)}
    if not error:
        return _("{element} is {got}, which is exact.", **given)
    given["wanted"] = format_number(wanted, digits)
    if comparison.errors.size > 1 or error == np.inf:
        return _("{element} is {got} where {wanted} is right.", **given)
    return _("{element} is {got} where {wanted} is right, off by {error}.", error=percent(error), **given)


def _count_wrong(comparison: Comparison) -> str:
    if comparison.errors.size == 1:
        return _("There is no warning, yet the result is wrong.")
    given = {"wrong": int(comparison.wrong.sum()), "n": comparison.errors.size, "limit": percent(comparison.tolerance)}
    return _("There is no warning, yet {wrong:,} of {n:,} results are off by more than {limit}.", **given)


def _agreement(comparison: Comparison) -> Ruling:
    accuracy, n, error = comparison.accuracy, comparison.errors.size, comparison.errors.max()
    if n == 1:
        return Ruling("good", sentences(_("There is no error or warning."), _worst(comparison)))
    if not error:
        return Ruling("good", _("There is no error or warning, and all {n:,} results equal the reference.", n=n))
    advice, given = [], {"n": n, "error": percent(error), "floor": format_number(comparison.floor, 2)}
    if error < accuracy.max_relative:
        advice.append(_("Where a reference is smaller than {floor}, its error is divided by {floor}.", **given))
    if flushed := int(((accuracy.output == 0) & (accuracy.reference != 0)).sum()):
        advice.append(_("Results that became 0: {n:,}.", n=flushed))
    sentence = _("There is no error or warning, and all {n:,} results are within {error} of the reference.", **given)
    return Ruling("good", sentence, sentences(*advice))


def describe(finding: Finding, result: str = "") -> Ruling:
    where = [str(finding.site)]
    where += [_("{nth} pass", nth=ordinal(number)) for number in finding.passes[-1:]]
    where += [_("core {core}", core=finding.core)] if finding.core else []
    sentence = _("{code} in {where}: {detail}", code=finding.code, where=listed(where), detail=finding.detail)
    return Ruling("bad", sentences(sentence, result), _("See lesson {lesson}.", lesson=finding.lesson))


def settings_for_sliders() -> Settings:
    return replace(bounded_settings(), faults="record")


class LaunchExplorer(Explorer):
    """Draws a view of the launch that the controls ask for. The view's `own` controls launch nothing."""

    def __init__(
        self,
        view: Callable[..., Ruling],
        launch: Callable[..., Any],
        specs: dict[str, Any],
        tolerance: float | None,
        own: Sequence[Control] = (),
    ) -> None:
        if clash := specs.keys() & {control.name for control in own}:
            raise TypeError(_("This explorer has a control {name} of its own. Rename yours.", name=clash.pop()))
        self._view, self._launch, self._tolerance, self._settings = view, launch, tolerance, settings_for_sliders()
        self._inputs, self._own = controls_for(launch, specs), own
        self._last: tuple[list[Any], Shown] | None = None
        self._output: str | None = None
        super().__init__(self._show, [*self._inputs, *own], [launch])

    def _refresh(self) -> None:
        self._last = None
        self._redraw()

    def _show(self, picture: Picture, values: dict[str, Any]) -> Ruling:
        positions = [control.widget.value for control in self._inputs]
        arguments = {control.name: values[control.name] for control in self._inputs}
        if self._own and self._last and self._last[0] == positions:
            print(self.printed, end="")  # the same launch, so the same output
        else:
            self.run = self._last = None
            with logging_queue_calls():
                trial = try_launch(partial(self._launch, **arguments), self._settings)[0]
            self._last = positions, Shown(trial.run, trial.reference, self._tolerance)
        shown = self._last[1]
        self.run = shown.run
        shown.last_output = self._output = next(iter(shown.run.outputs), self._output)
        if shown.trace.partial:
            picture.note(_("Partial picture: the trace keeps values only for the start of a launch this large."), "red")
        verdict = self._view(picture, shown, *self._own)
        # A launch function that only guessed at the kernel's arguments has the last word.
        return self._launch.qualify(verdict, arguments) if hasattr(self._launch, "qualify") else verdict
