"""A verdict, put so that the learner knows what happened, where, and what to look at next."""

import math
from html import escape

import numpy as np

from ..numerics.rounding import Array
from .cases import describe, unwritten
from .judge import CaseResult, Verdict
from .outcome import IN_THE_DRIVER
from .panel import AMBER, BLUE, GREEN, GREY, PURPLE, RED, Panel
from .values import Comparison, numeral

__all__ = ["feedback"]

SHOWN_PROBLEMS, SHOWN_ELEMENTS = 3, 4
MAP_WIDTH, MAP_ROWS, MAP_COLUMNS = 512, 16, 64
# Where one cell of the map covers several elements, the later of these wins.
STATES = {"right": BLUE + "55", "wrong": RED, "inf or NaN": PURPLE, "never written": GREY}


def feedback(verdict: Verdict) -> Panel:
    """The report on a check. It has `_repr_html_()`, and `str()` gives plain text."""
    exercise, failure, cases = verdict.exercise, verdict.failure, len(verdict.results)
    if not failure:
        return Panel(f"{exercise.id}: passed" + (f" all {cases} cases" if cases > 1 else ""), GREEN)
    if verdict.status == "not_attempted":
        panel = Panel(f"{exercise.id}: not attempted", AMBER)
        panel.say(verdict.reason)
        return panel
    failed = sum(bool(result.problems) for result in verdict.results)
    tally = "stopped" if verdict.status == "timeout" else f"failed {failed} of {cases} cases" if cases > 1 else "failed"
    panel = Panel(f"{exercise.id}: {tally}", RED)
    given = failure.case.arguments() | failure.case.outputs
    if arguments := ", ".join(f"{name} = {describe(value)}" for name, value in given.items()):
        label = failure.case.label
        panel.say(f"{label} (`{arguments}`)" if label else f"`{arguments}`", "Smallest failing case")
    for problem in failure.problems[:SHOWN_PROBLEMS]:
        panel.say(problem.message, problem.code)
        if problem.source:
            panel.quote(problem.source, f"In {problem.where}")
        elif problem.where:
            panel.say(f"In {problem.where}.")
        if problem.where.endswith(IN_THE_DRIVER):
            panel.say("The driver is not at fault. Look at which lanes your own code reads and writes.")
    if wrong := next((comparison for comparison in failure.comparisons if comparison.wrong.size), None):
        _show_difference(panel, failure, wrong)
    if failure.outcome.printed:
        panel.quote(failure.outcome.printed, "It printed")
    panel.say(exercise.pitfall, "The usual trap")
    return panel


def _show_difference(panel: Panel, failure: CaseResult, comparison: Comparison) -> None:
    shape, is_output = comparison.got.shape, comparison.name in failure.case.outputs
    if comparison.got.size > 1:
        panel.add(_map(comparison))
        inputs = {name: value for name, value in failure.case.inputs.items() if value.shape == shape}
        rows = [["", *inputs, "yours", "right"]]
        for index in comparison.wrong[:SHOWN_ELEMENTS]:
            name, got, expected = comparison.element(index)
            rows.append([name, *(numeral(value.flat[index], value) for value in inputs.values()), got, expected])
        # The right value of a prediction is the answer itself.
        panel.table(rows if is_output else [row[:-1] for row in rows])
    panel.say(comparison.tolerance.reason, "Tolerance")


def _map(comparison: Comparison) -> str:
    """An SVG of where the output is wrong: a strip, or a grid of rows."""
    got = comparison.got
    states = np.select([comparison.share <= 1, unwritten(got), ~np.isfinite(got)], [0, 3, 2], 1)
    states = states.reshape(-1, got.shape[-1])
    cells = _shrink(_shrink(states, MAP_ROWS).T, MAP_COLUMNS).T
    width, height = min(24, MAP_WIDTH // cells.shape[1]), 20 if len(cells) == 1 else 8
    colours = list(STATES.values())
    boxes = "".join(
        f'<rect x="{column * width}" y="{row * height}" width="{width - 1}" height="{height - 1}" '
        f'fill="{colours[state]}"/>'
        for (row, column), state in np.ndenumerate(cells)
    )
    legend = " ".join(
        f'<span style="color:{colour}">■</span> {name}'
        for state, (name, colour) in enumerate(STATES.items())
        if state in cells
    )
    span = escape(f"{comparison.element(0)[0]} to {comparison.element(got.size - 1)[0]}")
    size = f'width="{cells.shape[1] * width}" height="{len(cells) * height}"'
    return f'<svg {size} role="img" aria-label="Where {span} is wrong">{boxes}</svg><div>{span}: {legend}</div>'


def _shrink(states: Array, most: int) -> Array:
    return np.maximum.reduceat(states, range(0, len(states), math.ceil(len(states) / most)))
