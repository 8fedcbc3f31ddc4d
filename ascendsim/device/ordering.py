"""What is known to happen before what.

The simulator runs instructions in program order, so it never loses a race. It finds them from ordering instead:
each pipe keeps a clock that says how much of every pipe's work it has waited for.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..numerics.rounding import Array
from . import OnFirstUse
from .chip import CACHE_LINE_BYTES, Pipe
from .global_memory import GlobalMemory
from .launch import Launch
from .trace import CLOCK_BITS, Clock, Instruction, Region
from .unified_buffer import UnifiedBuffer

if TYPE_CHECKING:
    from . import races
else:
    races = OnFirstUse(".races", __package__)

SCALAR, MTE2, VECTOR, MTE3, CUBE = PIPES = tuple(Pipe)
START: Clock = 0
_ONE = [1 << CLOCK_BITS * pipe for pipe in PIPES]  # one instruction of each pipe, as a clock
# The top bit of each count is spare. In (a | GUARDS) - b it survives just where a's count is at least b's.
GUARDS = sum(_ONE) << CLOCK_BITS - 1
_OWN = [(one << CLOCK_BITS - 1) - one for one in _ONE]  # the bits of one pipe's count
_COUNTS, _GUARD_BIT = sum(_OWN), CLOCK_BITS - 1


class PipeClock:
    """How far one pipe has come, and what it has waited for."""

    __slots__ = ("given", "holds_back", "one", "others", "stamp", "waited")

    def __init__(self, pipe: Pipe, auto_sync: bool) -> None:
        self.one, self.others = _ONE[pipe], _COUNTS - _OWN[pipe]
        self.stamp = self.waited = START  # `stamp` is that of its latest instruction
        # The scalar pipe and the cube keep their own order. Auto-sync orders the scalar pipe before the others, and
        # the vector pipe with itself. So these pipes never need to be waited for:
        in_order = pipe in (SCALAR, CUBE) or (auto_sync and pipe is VECTOR)
        self.given = GUARDS | (_OWN[SCALAR] if auto_sync else 0) | (_OWN[pipe] if in_order else 0)
        self.holds_back: Sequence[PipeClock] = ()

    def signal(self) -> Clock:
        """What is certain once the pipe has done all that it has been given so far."""
        return self.waited & self.others | self.stamp

    def wait(self, clock: Clock) -> None:
        own = self.waited
        ahead = (own | GUARDS) - clock & GUARDS
        if ahead != GUARDS:  # take the larger count of each pipe
            self.waited = clock ^ (own ^ clock) & ahead - (ahead >> _GUARD_BIT)
            if self.holds_back:
                for other in self.holds_back:
                    other.wait(clock)


class Ordering:
    """The clocks of one core's pipes."""

    def __init__(self, launch: Launch, core: "races.Reporter", ub: UnifiedBuffer) -> None:
        self._launch, self._core, self._ub = launch, core, ub
        self.pipes = [PipeClock(pipe, launch.auto_sync) for pipe in PIPES]
        self.scalar, self.mte2, self.vector, self.mte3, _cube = self.pipes
        self.scalar.holds_back = self.pipes[1:]  # it hands out all instructions, so when it waits, the others do too

    def barrier(self) -> None:
        self.scalar.wait(sum([pipe.stamp for pipe in self.pipes]))

    def may_be_running(self, earlier: Instruction, later: Instruction) -> bool:
        pipe = self.pipes[later.pipe]
        return earlier.stamp > (pipe.waited | pipe.given) & _OWN[earlier.pipe]

    def hold_back(self, instruction: Instruction, behind: Pipe) -> None:
        """Make the running instruction wait for a pipe, as a compiler would."""
        pipe, other = self.pipes[instruction.pipe], self.pipes[behind]
        pipe.wait(other.signal() - (pipe.one if other is pipe else 0))
        instruction.clock = pipe.waited

    @cached_property
    def _races(self) -> "races.Races":
        return races.Races(self._launch, self._core, self, self._ub)

    def touch_gm(self, instruction: Instruction, region: Region, memory: GlobalMemory, written: Array | None) -> None:
        """Check one access to GM against all earlier ones. `written` is what it is about to write, if it writes."""
        reads, writes = memory.reads, memory.writes
        if (writes.all and writes.may_reach(region)) or (written is not None and reads.all and reads.may_reach(region)):
            self._races.in_gm(instruction, region, memory, written)
        (reads if written is None else writes).all.append((instruction, region))
        if written is not None and instruction.pipe is SCALAR:
            memory.cached_lines.add((instruction.core, region.start // CACHE_LINE_BYTES))

    def _resolve(self, instruction: Instruction, region: Region, writes: bool, accesses: list[Any]) -> None:
        """Most often this is get_value on the latest result, for which auto-sync simply waits."""
        launch = self._launch
        if instruction.pipe is SCALAR and launch.auto_sync and accesses and not (writes or launch.on_inserted_wait):
            latest, written, wrote = accesses[-1]
            its_result = wrote and self._ub.buffers_apart and written.overlaps(region)
            if its_result and self.may_be_running(latest, instruction):
                self.hold_back(instruction, latest.pipe)
                return
        self._races.in_ub(instruction, region, writes)

    def touch_ub(self, instruction: Instruction, region: Region, writes: bool) -> None:
        """Check one access to UB against those that may still be running. The two clocks of its buffer settle most."""
        pipe = self.pipes[instruction.pipe]
        buffer: Any = region.home
        conflicting = buffer.touched if writes else buffer.written
        if (instruction.clock | pipe.given) - conflicting & GUARDS != GUARDS or not self._ub.buffers_apart:
            self._resolve(instruction, region, writes, buffer.accesses)
        buffer.touched = buffer.touched & pipe.others | instruction.stamp
        if writes:
            buffer.written = buffer.written & pipe.others | instruction.stamp
        buffer.accesses.append((instruction, region, writes))
