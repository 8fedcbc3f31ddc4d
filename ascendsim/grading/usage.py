"""Sums up the traces of one case as plain data."""

from ..device.chip import Pipe
from ..numerics.rounding import Array
from ..run import Run
from .drivers import FILE_PREFIX
from .outcome import Call, Usage, Use
from .replay import Replay


def summarise(runs: list[Run], arrays: dict[str, Array], call: Call, count_cycles: bool) -> Usage:
    """`arrays` are those that the answer was given, and `call` holds them as they were before it ran."""
    usage = Usage(uses=_uses(runs), launches=len(runs))
    replay = Replay([(array, call.args[name]) for name, array in arrays.items()])
    for run in runs:
        writers = {step.core for step in run.trace.instructions if step.dst and not step.dst.in_ub}
        usage.cores = max(usage.cores, len(writers))
        usage.ub_bytes = max([usage.ub_bytes, *(int(totals.ub_bytes) for totals in run.trace.totals.values())])
        if count_cycles and run.trace.finished:
            usage.core_cycles += float(run.cost.core_cycles)
        replay.follow(run)
    usage.host_elements = replay.host_elements
    usage.from_inputs = any(replay.is_derived(arrays[name]) for name in call.outputs)
    for name in call.outputs:
        if count := replay.unexplained(arrays[name]):
            usage.bypass = f"{name} holds values that no instruction wrote there ({count} of them)."
    return usage


def _uses(runs: list[Run]) -> list[Use]:
    uses: dict[object, Use] = {}
    for step in (step for run in runs for step in run.trace.instructions):
        if step.site.code.co_filename.startswith(FILE_PREFIX):
            continue
        dtypes = tuple(region.dtype for region in step.regions)
        key = step.op, step.form, step.site, dtypes
        if key not in uses:
            vector = step.pipe == Pipe.VECTOR and step.op != "data_copy"
            names, where, source = [repr(dtype) for dtype in dtypes], str(step.site), step.site.text
            uses[key] = Use(
                op=step.op, form=step.form, vector=vector, dtypes=names, count=0, elements=0, where=where, source=source
            )
        uses[key]["count"] += 1
        uses[key]["elements"] += int(step.dst.lanes) if step.dst else 0
    return list(uses.values())
