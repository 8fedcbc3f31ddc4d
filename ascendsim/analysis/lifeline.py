"""The types that values pass through from load to store, read from the addresses in a trace.

All loop passes and cores are merged into one chain for each pair of a start and an end. Where a value takes several
routes between the two, the chain is the one with the most conversions.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import wcwidth

from ..device.chip import UB_BYTES
from ..device.site import Site
from ..device.trace import Instruction, Region, Trace
from ..numerics.dtypes import DataType
from ..numerics.rounding import Array
from ..ops.table import Family
from ..text import _, listed

_REINTERPRET = "reinterpret_cast"


class Link(NamedTuple):
    """One line at which a value appears, takes a new type or leaves UB."""

    op: str  # the call's name
    dtype: DataType  # the value's type from here on
    site: Site
    array: str | None = None  # the parameter that it loads or stores
    round_trip: bool = False  # it widens a value that was narrowed before: the lost bits do not come back
    work: tuple[str, ...] = ()  # the calls that compute on the value until the next link

    @property
    def call(self) -> str:
        return self.site.source.spell(self.op)


Route = tuple[Link, ...]


@dataclass(frozen=True, repr=False)
class Chain:
    """A value's way from a load (or duplicate, compare, set_value) to a store (or get_value)."""

    links: Route

    @property
    def dtypes(self) -> tuple[DataType, ...]:
        return tuple(link.dtype for link in self.links[:-1])

    @property
    def round_trips(self) -> tuple[Link, ...]:
        return tuple(link for link in self.links if link.round_trip)

    @property
    def title(self) -> str:
        first, last = self.links[0], self.links[-1]
        types = " -> ".join(map(repr, self.dtypes))
        return _("{start} to {end}: {types}", start=first.array or first.call, end=last.array or last.call, types=types)

    def __repr__(self) -> str:
        lines = [self.title]
        width = max(wcwidth.width(str(link.site)) for link in self.links)
        for link in self.links:
            action = link.call
            if link.array and link is self.links[-1]:
                action = _("store {array}", array=link.array)
            elif link.array:
                action = _("load {array}", array=link.array)
            if link.work:
                action = _(
                    "{action}, then {calls}", action=action, calls=listed(map(link.site.source.spell, link.work))
                )
            mark = "  <- " + _("round trip: narrowed, now widened again") if link.round_trip else ""
            lines.append(f"  {wcwidth.ljust(str(link.site), width)}  {link.dtype!r:<8}  {action}{mark}")
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Lifeline:
    """The chains of one launch, those from a load to a store first."""

    chains: tuple[Chain, ...]

    @property
    def round_trips(self) -> tuple[Link, ...]:
        """The links that widen a narrowed value, one for each line."""
        return tuple({link.site: link for chain in self.chains for link in chain.round_trips}.values())

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.chains)) or _(
            "No value was followed from a load or to a store, so there is no lifeline."
        )


def lifeline(trace: Trace) -> Lifeline:
    follower = _Follower()
    for instruction in trace.instructions:
        follower.follow(instruction)
    return Lifeline(follower.chains())


class _Follower:
    """Keeps a history for each byte of each core's UB: the routes of all that went into it, one for each start."""

    def __init__(self) -> None:
        self.histories: list[tuple[Route, ...]] = [()]
        self.numbers: dict[tuple[Route, ...], int] = {(): 0}
        self.ub: dict[int, Array] = defaultdict(lambda: np.zeros(UB_BYTES, np.int32))  # indices into `histories`
        self.seen: dict[tuple[object, ...], int] = {}  # most instructions repeat an earlier one, on equal histories
        self.work: dict[Link, dict[str, None]] = defaultdict(dict)
        self.ended: dict[tuple[Link, Link], Route] = {}

    def follow(self, instruction: Instruction) -> None:
        ub, dst = self.ub[instruction.core], instruction.dst
        if not instruction.regions:
            return
        inputs = tuple(
            (source.dtype, _read(ub, source))
            for source in instruction.sources
            if source.in_ub and source.role != "sel_mask"  # it chooses values, and adds none
        )
        array = next((region.home.name for region in instruction.regions if not region.in_ub), None)
        link = Link(
            instruction.routine or instruction.op, dst.dtype if dst else instruction.dtype, instruction.site, array
        )
        key = link, instruction.spec, inputs
        if key not in self.seen:
            self.seen[key] = self._result(link, instruction.spec.family, inputs, leaves=not (dst and dst.in_ub))
        if dst and dst.in_ub:
            where = slice(dst.start, dst.stop) if dst.layout is None else dst.byte_addresses().clip(0, UB_BYTES - 1)
            ub[where] = self.seen[key]

    def _result(
        self, link: Link, family: Family, inputs: tuple[tuple[DataType, tuple[int, ...]], ...], leaves: bool
    ) -> int:
        routes = [route for dtype, numbers in inputs for route in self._read_as(dtype, numbers, link.site)]
        if leaves:
            for route in routes:
                self.ended[route[0], link] = max(self.ended.get((route[0], link), ()), (*route, link), key=len)
            return 0
        if family not in (Family.CAST, Family.COPY, Family.MOVE):
            for route in routes:
                self.work[route[-1]][link.op] = None
        if not routes or family is Family.COMPARE:
            routes = [(link,)]
        longest: dict[Link, Route] = {}
        for route in routes:
            longest[route[0]] = max(longest.get(route[0], ()), _convert(route, link), key=len)
        history = tuple(longest.values())
        if history not in self.numbers:
            self.numbers[history] = len(self.histories)
            self.histories.append(history)
        return self.numbers[history]

    def _read_as(self, dtype: DataType, numbers: tuple[int, ...], site: Site) -> list[Route]:
        """The routes behind an operand. Bytes of another type count only if all are: else they are leftovers."""
        routes = [route for number in numbers for route in self.histories[number]]
        matching = [route for route in routes if route[-1].dtype is dtype]
        return matching or [_convert(route, Link(_REINTERPRET, dtype, site)) for route in routes]

    def chains(self) -> tuple[Chain, ...]:
        """Every route from a load to a store, and any other that shows a further load, conversion or store."""
        routes = [route for (start, end), route in self.ended.items() if start.array and end.array]
        shown = {link for route in routes for link in route}
        for route in self.ended.values():
            if not shown.issuperset([*route[1:-1], *(link for link in route if link.array)]):
                routes.append(route)
                shown.update(route)
        return tuple(map(self._chain, routes))

    def _chain(self, route: Route) -> Chain:
        links, narrowed = [route[0]], False
        for before, link in pairwise(route):
            growth = 0 if link.op == _REINTERPRET else link.dtype.itemsize - before.dtype.itemsize
            links.append(link._replace(round_trip=narrowed and growth > 0))
            narrowed = growth < 0 if growth else narrowed
        return Chain(
            tuple(link._replace(work=tuple(self.work[plain])) for link, plain in zip(links, route, strict=True))
        )


def _read(ub: Array, region: Region) -> tuple[int, ...]:
    numbers = ub[region.start : region.stop] if region.layout is None else ub.take(region.addresses(), mode="clip")
    if not numbers.size:
        return ()
    return (int(numbers[0]),) if (numbers == numbers[0]).all() else tuple(np.unique(numbers).tolist())


def _convert(route: Route, link: Link) -> Route:
    """The route after `link`. A value that a loop converts again and again is followed round it only once."""
    if link.dtype is route[-1].dtype:
        return route
    visits = [place for place, earlier in enumerate(route) if earlier == link]
    return route[: visits[1] + 1] if len(visits) > 1 else (*route, link)
