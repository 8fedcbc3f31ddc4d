"""The `precision-lost` note: an estimate or a conversion dropped digits that an output could have held.

Nearly every kernel narrows its result, so marking lanes would slow them all. Instead the lines that lose digits are
listed while the kernel runs, and their results are followed through the trace once, at the end.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..device.findings import show
from ..device.launch import Launch
from ..device.trace import Instruction, Region
from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from ..text import _, sentences
from .table import Family

MOST_LINES = 16  # a lane's flags have a bit for each line, and above those a bit for each whose result has cancelled
CANCELS = 8  # a difference this many times smaller than its operands shows the digits that they lost


class Loss(NamedTuple):
    flag: int
    first: Instruction
    lane: int
    bits_kept: int
    what: str
    advice: str


class Losses:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._by_line: dict[Any, Loss] = {}
        self._flag_of: dict[Instruction, int] = {}
        self._lanes: dict[Any, Array] = {}  # the flags in each buffer, and in each array that is read back
        self._in_scalars: dict[int, int] = defaultdict(int)  # by core; which scalar holds them is not known
        self._in_outputs: dict[Any, int] = defaultdict(int)
        self._read_back: set[Any] = set()
        self._cancelled = False

    def add(self, instruction: Instruction, given: Array, result: Array, bits_kept: int, describe: Any) -> None:
        """`describe` takes a lane's operand and result, and gives what happened and what to do."""
        line = instruction.site, instruction.spec
        if line not in self._by_line:
            exact = given.astype(np.float64)
            exact = instruction.spec.exact(exact) if given.dtype == result.dtype else exact
            error = np.abs(result.astype(np.float64) / exact - 1)
            lane = int(np.where(np.isfinite(error), error, 0).argmax())
            if not 0 < error[lane] < np.inf or len(self._by_line) == MOST_LINES:
                return
            texts = describe(show(given[lane]), show(result[lane]), error[lane])
            self._by_line[line] = Loss(1 << len(self._by_line), instruction, lane, bits_kept, *texts)
        self._flag_of[instruction] = self._by_line[line].flag

    @np.errstate(all="ignore")  # junk may be a signalling NaN
    def __call__(self) -> None:
        self._follow_all()
        # What is read back is a workspace, unless the kernel has no other result.
        outputs = [array for array in self._in_outputs if array not in self._read_back] or list(self._in_outputs)
        for loss in self._by_line.values():
            if outcome := next(filter(None, (self._outcome(loss, array) for array in outputs)), None):
                detail = sentences(loss.what, outcome, loss.advice)
                self._launch.report.add_at(loss.first, "precision-lost", "note", detail, loss.lane)

    def _follow_all(self) -> None:
        followed, flag_of, in_scalars = self._lanes, self._flag_of, self._in_scalars
        written = [array for array, memory in self._launch.memories.items() if memory.writes.all]
        wider = any(_could_hold(array.dtype, loss) for array in written for loss in self._by_line.values())
        for each in self._launch.trace.instructions if flag_of else ():
            if not (wider or self._cancelled) and each.dst and each.dst.values is None:
                break  # only a cancellation could matter, and past the cap on detail none can be seen
            concerned = each in flag_of or in_scalars or (each.dst and each.dst.home in followed)
            for source in each.sources:
                concerned = concerned or source.home in followed
            if concerned:
                self._follow(each)

    def _outcome(self, loss: Loss, array: Any) -> str | None:
        flags, dtype = self._in_outputs[array], array.dtype
        if flags & loss.flag and _could_hold(dtype, loss):
            return _("The result reaches `{name}`, whose {dtype} could hold more digits.", name=array.name, dtype=dtype)
        if flags >> MOST_LINES & loss.flag and dtype.precision:
            return _("A subtraction then cancels the leading digits, so the error shows in `{name}`.", name=array.name)
        return None

    def _follow(self, instruction: Instruction) -> None:
        dst = instruction.dst
        flags: Any = np.uint32(self._flag_of.get(instruction, 0))
        if instruction.scalar is not None:
            flags |= self._in_scalars.get(instruction.core, 0)
        for source in instruction.sources:
            if source.home not in self._lanes or instruction.spec.family is Family.COMPARE:
                continue
            carried = self._lanes[source.home][self._index(source)]
            if not carried.any():
                continue
            if not source.in_ub:
                self._read_back.add(source.home)
            if dst is None:
                self._in_scalars[instruction.core] |= int(carried[0])
                return
            if instruction.spec.accumulates and _cancels(source, dst):
                carried, self._cancelled = carried | carried << MOST_LINES, True
            flags = flags | (carried if len(carried) == dst.lanes else np.bitwise_or.reduce(carried))
        if dst is None or not (flags.any() or dst.home in self._lanes):
            return
        if not dst.in_ub:
            self._in_outputs[dst.home] |= int(np.bitwise_or.reduce(flags, axis=None))
        if dst.in_ub or self._launch.memories[dst.home].reads.all:
            index = self._index(dst)
            self._lanes[dst.home][index] = flags

    def _index(self, region: Region) -> slice | Array:
        """Where a region's flags are. They are kept for every second byte, since no float is narrower."""
        home: Any = region.home
        start, stop = (home.start, home.stop) if region.in_ub else (0, home.nbytes)
        if home not in self._lanes:
            self._lanes[home] = np.zeros((stop - start) // 2 + 1, np.uint32)
        if region.layout is None and region.dtype.itemsize > 1 and start <= region.start and region.stop <= stop:
            return slice((region.start - start) // 2, (region.stop - start) // 2, region.dtype.itemsize // 2)
        return (region.addresses().clip(start, stop) - start) // 2


def _cancels(source: Region, dst: Region) -> bool:
    if source.values is None or dst.values is None:
        return False
    return bool(np.abs(np.float64(source.values)).max() > CANCELS * np.abs(np.float64(dst.values)).max())


def _could_hold(output: DataType, loss: Loss) -> bool:
    """An integer output is meant to be rounded, unless the values were integers to begin with."""
    return loss.bits_kept < (output.precision or (0 if loss.first.dtype.precision else output.bitwidth - 1))
