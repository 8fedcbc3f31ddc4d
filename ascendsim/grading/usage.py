"""Sums up the traces of one case as plain data, and looks in them for work done beside the simulator."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ..device.chip import UB_BYTES, Pipe
from ..device.trace import Instruction, Region
from ..numerics.rounding import Array
from .drivers import FILE_PREFIX
from .outcome import Call, Usage, Use

if TYPE_CHECKING:
    from ..run import Run


def summarise(runs: "list[Run]", arrays: dict[str, Array], call: Call, count_cycles: bool) -> Usage:
    """`arrays` are those that the answer was given, and `call` holds them as they were before it ran."""
    usage = Usage(uses=_uses(runs), launches=len(runs))
    replay = _Replay({_owner(array): call.args[name] for name, array in arrays.items()})
    for run in runs:
        writers = {step.core for step in run.trace.instructions if step.dst and not step.dst.in_ub}
        usage.cores = max(usage.cores, len(writers))
        usage.ub_bytes = max([usage.ub_bytes, *(int(totals.ub_bytes) for totals in run.trace.totals.values())])
        if count_cycles and run.trace.finished:
            usage.core_cycles += float(run.cost.core_cycles)
        replay.follow(run)
    usage.host_elements = replay.host_elements
    usage.from_inputs = any(replay.memory(arrays[name])[0].derived for name in call.outputs)
    for name in call.outputs:
        if count := replay.unexplained(arrays[name]):
            usage.bypass = f"{name} holds values that no instruction wrote there ({count} of them)."
    return usage


def _uses(runs: "list[Run]") -> list[Use]:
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


class _Memory:
    """What one host allocation would hold if only instructions wrote to it."""

    def __init__(self, initial: Array, is_given: bool) -> None:
        self.bytes = np.frombuffer(initial.tobytes(), np.uint8).copy()
        self.known = np.ones(len(self.bytes), bool)  # a long trace stops keeping values
        self.is_given = is_given
        self.derived = False  # whether an instruction wrote something here that came from the case's arrays

    def foreign(self, where: slice | Array, values: Array) -> int:
        """How many of these values no instruction put here. Zeros are free: a host may clear memory."""
        found = values.reshape(-1).view(np.uint8)
        differs = (found != self.bytes[where]) & self.known[where] & (found != 0)
        return int(differs.reshape(-1, values.itemsize).any(axis=1).sum()) if differs.any() else 0


class _Replay:
    """Follows the traces' reads and writes of GM, and which bytes of UB derive from the inputs."""

    def __init__(self, given: dict[int, Array]) -> None:
        self.memories = {owner: _Memory(array, True) for owner, array in given.items()}
        self.host_elements = 0

    def memory(self, array: Array) -> tuple[_Memory, int]:
        """The allocation that an array is a view of, and its offset there in bytes."""
        base = _base(array)
        if id(base) not in self.memories:
            self.memories[id(base)] = _Memory(np.zeros(base.nbytes, np.uint8), False)
        return self.memories[id(base)], array.ctypes.data - base.ctypes.data

    def unexplained(self, array: Array) -> int:
        return self.memory(array)[0].foreign(slice(None), array)

    def follow(self, run: "Run") -> None:
        homes = {name: self.memory(array) for name, array in run.arrays.items()}
        derived_ub: defaultdict[int, Array] = defaultdict(lambda: np.zeros(UB_BYTES, bool))
        derived_scalars = set()  # cores whose registers have been fed from the inputs
        for step in run.trace.instructions:
            ub, derived = derived_ub[step.core], step.core in derived_scalars
            for region in step.sources:
                derived |= bool(ub[region.start : region.stop].any()) if region.in_ub else self._read(region, homes)
            if step.dst is None:
                if derived or not step.sources:
                    derived_scalars.add(step.core)
            elif not step.dst.in_ub:
                self._write(step.dst, homes, derived)
            elif derived or _overwrites(step):
                ub[step.dst.start : step.dst.stop] = derived

    def _read(self, region: Region, homes: dict[str, tuple[_Memory, int]]) -> bool:
        memory, offset = homes[region.home.name]
        if region.values is not None and (where := _locate(region, offset)) is not None:
            self.host_elements += memory.foreign(where, region.values)
        return memory.is_given or memory.derived

    def _write(self, region: Region, homes: dict[str, tuple[_Memory, int]], derived: bool) -> None:
        memory, offset = homes[region.home.name]
        memory.derived |= derived
        where = _locate(region, offset)
        if where is None or region.values is None:
            memory.known[slice(None) if where is None else where] = False
        else:
            memory.bytes[where] = np.ascontiguousarray(region.values).view(np.uint8)


def _overwrites(step: Instruction) -> bool:
    """Whether nothing survives of what the destination's bytes held."""
    return step.dst is not None and step.dst.layout is None and (step.op == "duplicate" or step.pipe == Pipe.MTE2)


def _locate(region: Region, offset: int) -> slice | Array | None:
    """A region's bytes within the allocation; None if it strays outside its array, which is a finding already."""
    if region.start < 0 or region.stop > getattr(region.home, "nbytes", 0):
        return None
    return (
        slice(offset + region.start, offset + region.stop)
        if region.layout is None
        else offset + region.byte_addresses()
    )


def _base(array: Array) -> Array:
    return _base(array.base) if isinstance(array.base, np.ndarray) else array


def _owner(array: Array) -> int:
    return id(_base(array))
