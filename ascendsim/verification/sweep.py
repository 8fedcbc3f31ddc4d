"""`verify`: a launch function tried on every combination of its settings, smallest first."""

import inspect
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..device.chip import BLOCK_BYTES, REPEAT_BYTES
from ..device.findings import show
from ..device.launch import progress_stream
from ..device.settings import Settings
from ..text import _, language, ngettext, sentences, speaking
from .report import VerifiedCase, VerifyReport
from .trial import Comparison, Trial, bounded_settings, try_launch

MAX_CASES = 100_000
MAX_REPEATS = 255


def edges(largest: int) -> list[int]:
    """Lengths from 1 to `largest`, on either side of a block, a repeat, 255 repeats and each power of two."""
    if isinstance(largest, bool) or not isinstance(largest, Integral) or largest < 1:
        raise ValueError(_("The largest length must be a whole number from 1 up, not {value!r}.", value=largest))
    limits = [
        size // itemsize for size in (BLOCK_BYTES, REPEAT_BYTES, MAX_REPEATS * REPEAT_BYTES) for itemsize in (1, 2, 4)
    ]
    limits += [2**power for power in range(int(largest).bit_length() + 1)]
    return sorted({int(largest), *(n for limit in limits for n in (limit - 1, limit, limit + 1) if 1 <= n <= largest)})


def verify(
    launch: Callable[..., Any], /, *, tolerance: float | None = None, executor: Executor | None = None, **controls: Any
) -> VerifyReport:
    """Call `launch` with every combination of the listed values, and report the smallest case that fails.

    `launch` takes one keyword for each control, and returns the run and a reference: an array, or a dict of arrays by
    parameter name. A case fails on a wrong value, an error, a warning, or output that was never written.

    tolerance: the relative error that is allowed. By default it follows from each output's type.
    executor: any concurrent.futures executor, or a Dask client, to spread the cases over.
    """
    from tqdm import tqdm

    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise ValueError(_("The tolerance must be a number from 0 up, not {value!r}.", value=tolerance))
    try:
        inspect.signature(launch).bind(**controls)
    except TypeError as error:
        raise TypeError(
            _("The launch function must take one keyword for each control: {error}.", error=error)
        ) from None
    choices = {name: _choices(name, given) for name, given in controls.items()}
    if math.prod(map(len, choices.values())) > MAX_CASES:
        raise ValueError(_("A sweep may have {limit:,} cases at most. List fewer values.", limit=MAX_CASES))
    positions = sorted(product(*(range(len(each)) for each in choices.values())), key=partial(_size, choices))
    cases = [{name: choices[name][index][1] for name, index in zip(choices, each, strict=True)} for each in positions]
    outcomes = _run_all(partial(_try_case, launch, bounded_settings(), tolerance, language()), cases, executor)
    quiet, file = os.environ.get("ASCENDSIM_PROGRESS") == "0", progress_stream()
    shown = tqdm(outcomes, "verify", len(cases), leave=False, file=file, delay=2, mininterval=1, unit="", disable=quiet)
    results = [VerifiedCase(case, each, *outcome) for outcome, case, each in zip(shown, cases, positions, strict=True)]
    return VerifyReport({name: [label for label, value in each] for name, each in choices.items()}, results)


def _choices(name: str, given: Any) -> list[tuple[str, Any]]:
    """A control's values with their labels. Numbers go in rising order."""
    if isinstance(given, Mapping):
        choices = [(_label(label), value) for label, value in given.items()]
    else:
        single = isinstance(given, str | type) or not isinstance(given, Iterable)
        values = [given] if single else [value for value, _count in zip(given, range(MAX_CASES + 1), strict=False)]
        if all(isinstance(value, Real) for value in values):
            values.sort(key=abs)
        choices = [(_label(value), value) for value in values]
    if not choices:
        raise ValueError(_("`{name}` has no values, so there would be nothing to verify.", name=name))
    return choices


def _label(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return getattr(value, "__name__", None) or getattr(value, "_name_", None) or str(value)


def _size(choices: dict[str, list[tuple[str, Any]]], position: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """Whole numbers, alone or in a shape, are taken for the sides of the data. More cores do not make more data."""
    values = [choices[name][index][1] for name, index in zip(choices, position, strict=True) if name != "cores"]
    sides = [side for value in values for side in (value if isinstance(value, tuple) else [value])]
    return math.prod(max(abs(operator.index(side)), 1) for side in sides if isinstance(side, Integral)), position


def _run_all(attempt: Callable[..., Any], cases: list[dict[str, Any]], executor: Executor | None) -> Iterator[Any]:
    if executor is None:
        yield from map(attempt, cases)
        return
    futures = [executor.submit(attempt, case) for case in cases]
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _try_case(
    launch: Callable[..., Any], settings: Settings, tolerance: float | None, spoken: str, case: dict[str, Any]
) -> tuple[str, str, bool]:
    """A code and a cause, both empty for a pass, and whether values were compared. It may run in another process."""
    with speaking(spoken):
        try:
            trial, runs = try_launch(partial(launch, **case), settings, tolerance)
            # An operator may be several launches, and a fault in any of them counts.
            faults = (Trial(run, None).fault for run in (*runs, trial.run))
            if fault := next(filter(None, faults), None):
                return fault.code, str(fault), True
            return *_judge(trial), trial.reference is not None
        except Exception as error:  # such as a host tiling function that divides by zero at one length
            return "exception", f"{type(error).__name__}: {error}", True


def _judge(trial: Trial) -> tuple[str, str]:
    notes = [str(note) for note in trial.run.notes]
    if never_written := _never_written(trial):
        return "unwritten", "\n".join(
            [never_written, *(str(each) for each in trial.run.notes if each.code != "unwritten")]
        )
    for comparison in trial.comparisons:
        if comparison.wrong.any():
            return "wrong-value", "\n".join([_wrong_values(comparison), *notes])
    return "", ""


def _never_written(trial: Trial) -> str | None:
    """Elements that the reference covers count, even where they happen to hold the right value."""
    outputs, references = trial.run.outputs, trial.references
    if not outputs and any(map(np.size, references.values() or [trial.reference])):  # an empty one needs no store
        return _("The kernel ran to its end and wrote nothing to GM.")
    if missing := next((name for name in references if name not in outputs and np.size(references[name])), None):
        return _("The kernel ran to its end and wrote nothing to `{name}`.", name=missing)
    for name in (references or outputs) if "unwritten" in trial.run.codes else ():
        array = trial.trace.arrays[name]
        untouched = np.ones(array.nbytes, bool)
        for instruction in trial.trace.instructions:
            if any(source.home is array for source in instruction.sources):
                break  # an array that is also read may be updated in part
            if instruction.dst and instruction.dst.home is array:
                for start, stop in zip(*instruction.dst.runs(), strict=True):
                    untouched[start:stop] = False
        else:
            gaps = np.asarray(untouched.reshape(*array.shape, array.dtype.itemsize).any(axis=-1))
            gaps = Trial.aligned(name, gaps, references.get(name, gaps))[0]
            if count := int(gaps.sum()):
                return ngettext(
                    "{n:,} element of the output is never written: {element}.",
                    "{n:,} elements of the output are never written. The first is {element}.",
                    count,
                    element=_element(name, gaps),
                )
    return None


def _wrong_values(comparison: Comparison) -> str:
    wrong, measured = comparison.wrong, comparison.accuracy
    return sentences(
        _(
            "There is no warning, but {count:,} of {size:,} results are off by more than {tolerance:.3g}%.",
            count=int(wrong.sum()),
            size=wrong.size,
            tolerance=100 * comparison.tolerance,
        ),
        _(
            "{element} is {got}, and should be {wanted}.",
            element=_element(comparison.name, wrong),
            got=show(measured.output.flat[wrong.argmax()]),
            wanted=show(measured.reference.flat[wrong.argmax()]),
        ),
    )


def _element(name: str, flagged: Any) -> str:
    return f"`{name}[{', '.join(map(str, np.unravel_index(flagged.argmax(), flagged.shape)))}]`"
