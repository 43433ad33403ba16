"""Where each field lies in memory.

Runs are grouped in tiles, and memory is `[tile, row, lane]` in 8-byte cells: a number takes one
row, a small table a row per cell. So one vector instruction reads the same field of neighbouring
runs. The rows of a large table hold each run's table in one piece instead, as `[lane, cell]`, so
one vector instruction reads neighbouring cells.
Settings that all runs have in common lie once, in a second array.
"""

import dis
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.feedback import ENDINGS
from streams.graph.wiring import Wiring, is_compiled
from streams.stage import Stage
from streams.tap import Tap

FAULT_ROW, STARTING_ROW = 0, 1
WIDE_TILE = 80
WIDTHS = (WIDE_TILE, 48, 16)
"""A tile fits the first-level cache. In a wide one, rows a power of two apart would collide."""
LATENCY = 24
"""A tile's step takes as long as this many more runs would, as each result waits for the last."""
NARROW_WIDTHS = (8, 4, 1)
"""A graph with large tables may also use these, as each of its runs takes more time and cache."""
TURN_LATENCY = 4
"""The same as `LATENCY`, for runs that take turns."""
CACHE_BYTES = 400 * 2**10
"""A tile with large tables should fit the second-level cache."""
SWEPT_BYTES = 32 * 2**10
"""The tables that each step goes through from end to end should fit the first-level cache."""
MOST_LANES_PER_RUN = 1.25
"""A spare lane costs as much time and memory as a run."""
LINE = 8
"""Cells in a cache line."""
MAX_BYTES = 16 * 2**30


@dataclass(frozen=True)
class Place:
    """The first row of a per-run field, or the first cell of a shared one."""

    offset: int
    kind: Any
    shape: tuple[int, ...]
    shared: bool
    pitch: int = 0
    """For a large table, the cells from the start of one run's table to that of the next."""
    in_place: bool = False
    """Whether the one shared cell holds the address of the data, which is not copied."""

    @property
    def cells(self) -> int:
        return prod(self.shape)

    @cached_property
    def dtype(self) -> Any:
        return stored_as(self.kind)


def stored_as(kind: Any) -> Any:
    """How cells are stored: flags as integers, and everything in 8 bytes."""
    if kind is np.uint64:
        return np.uint64
    return np.float64 if np.dtype(kind).kind == "f" else np.int64


class Layout:
    """A place for every field that a compiled stage or the loop uses."""

    def __init__(self, wiring: Wiring, runs: int, workers: int, tile: int | None = None) -> None:
        self.places: dict[str, Place] = {}
        self.initial: dict[str, Any] = {}
        self.shown = set(wiring.shown())
        self.kernels: dict[Any, Any] = {}
        """The kernels loaded for this layout, which its copies with other values share."""
        self.rows, self.shared_cells = 2, 0
        stages = [node for _, node in wiring.bindings() if is_compiled(node)]
        used = [slot for stage in stages for slot in stage.slots()]
        owned = {slot.key: slot for slot in wiring.slots() if slot.role is not Role.READS}
        used += [owned[name] for name in ENDINGS if name in owned]  # the loop itself reads these
        self.steered = {driver.name for driver in wiring.drivers() if driver.is_shared()}
        """The parameters whose one shared cell an Observable sets."""
        logs = (node for node in wiring.nodes if isinstance(node, Tap))
        self.steered -= {name for log in logs for name in log.fields or ()}  # a log copies lanes
        for slot in sorted(used, key=lambda slot: slot.is_large):
            supplied = slot.key in wiring.ports or slot.key in wiring.expected
            if slot.key not in self.places and (supplied or slot.key in owned):
                self._place(owned.get(slot.key, slot), slot.key in self.steered)
        self.width = tile or self._quickest_width(stages, runs, workers)
        self.tiles = -(-runs // self.width)
        if (needed := 8 * self.rows * self.tiles * self.width) > MAX_BYTES:
            raise GraphError(
                f"{runs:,} runs of this graph need {needed / 2**30:,.0f} GiB, and the limit is "
                f"{MAX_BYTES // 2**30}. Use fewer runs at a time, or smaller tables."
            )

    def _place(self, slot: Slot, shared: bool) -> None:
        shared |= slot.role is Role.DATA or (slot.role is Role.PARAMETER and not slot.value.ndim)
        pitch = 0
        if slot.is_large:  # an odd number of lines, so that the runs' cells do not collide
            self.rows += -self.rows % LINE
            pitch = (-(-slot.cells // LINE) | 1) * LINE
        offset = self.shared_cells if shared else self.rows
        in_place = slot.field.in_place
        self.places[slot.key] = Place(offset, slot.kind, slot.shape, shared, pitch, in_place)
        self.initial[slot.key] = slot.start
        self.shared_cells += 1 if in_place else slot.cells * shared
        self.rows += (pitch or slot.cells) * (not shared)

    def _quickest_width(self, stages: list[Binding], runs: int, workers: int) -> int:
        def tiles_per_worker(width: int) -> int:
            return -(-runs // (width * workers))

        if runs < 4 or any(map(_is_uneven, stages)):
            return 1
        widths, latency = [*WIDTHS], LATENCY
        if any(place.pitch for place in self.places.values()):
            most_lanes = MOST_LANES_PER_RUN * tiles_per_worker(1)
            swept = sum(slot.cells for stage in stages for slot in _swept_tables(stage))
            widths = [
                width
                for width in (*WIDTHS, *NARROW_WIDTHS)
                if 8 * self.rows * width <= CACHE_BYTES
                and 8 * swept * width <= SWEPT_BYTES
                and width * tiles_per_worker(width) <= most_lanes
            ] or [1]
            latency = TURN_LATENCY
        if runs >= 8 * widths[0] * workers:  # so that all large batches share one kernel
            return widths[0]
        return min(widths, key=lambda width: tiles_per_worker(width) * (width + latency))


def _is_uneven(stage: Binding) -> bool:
    is_large = any(slot.is_large for slot in stage.slots())
    return is_large and isinstance(stage.part, Stage) and stage.part.has_uneven_steps()


def _swept_tables(stage: Binding) -> Iterator[Slot]:
    """The large tables that a step assigns as a whole, as in `self.w += change`."""
    for binding in (each for each in stage.walk() if isinstance(each, Binding)):
        members = (each for base in type(binding.part).__mro__ for each in vars(base).items())
        methods = [each for name, each in members if name not in ("start", "reset")]
        codes = [each.__code__ for each in methods if isinstance(each, FunctionType)]
        for name, slot in binding.members.items():
            is_large = isinstance(slot, Slot) and slot.is_large
            if is_large and any(name in _assigned_in(c) for c in codes if name in c.co_names):
                yield slot  # type: ignore[misc]


@cache
def _assigned_in(code: CodeType) -> set[str]:
    return {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_ATTR"}
