"""Where each field lies in memory.

Runs are grouped in tiles, and memory is `[tile, row, lane]` in 8-byte cells: a number takes one
row, a table a row per cell. So one vector instruction reads the same field of neighbouring runs.
Settings that all runs have in common lie once, in a second array.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Slot
from streams.graph.feedback import ENDINGS
from streams.graph.wiring import Wiring, is_compiled

FAULT_ROW, STARTING_ROW = 0, 1
WIDE_TILE = 80
WIDTHS = (WIDE_TILE, 48, 16)
"""A tile fits the first-level cache. In a wide one, rows a power of two apart would collide."""
LATENCY = 24
"""A tile's step takes as long as this many more runs would, as each result waits for the last."""
MAX_BYTES = 16 * 2**30


@dataclass(frozen=True)
class Place:
    """The first row of a per-run field, or the first cell of a shared one."""

    offset: int
    kind: Any
    shape: tuple[int, ...]
    shared: bool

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
        self.rows, self.shared_cells = 2, 0
        used = [slot for _, node in wiring.bindings() if is_compiled(node) for slot in node.slots()]
        owned = {slot.key: slot for slot in wiring.slots() if slot.role is not Role.READS}
        used += [owned[name] for name in ENDINGS if name in owned]  # the loop itself reads these
        for slot in used:
            supplied = slot.key in wiring.ports or slot.key in wiring.expected
            if slot.key not in self.places and (supplied or slot.key in owned):
                self._place(owned.get(slot.key, slot))
        narrow = runs < 4 or any(slot.is_large for slot in used)
        self.width = tile or (1 if narrow else _quickest_width(runs, workers))
        self.tiles = -(-runs // self.width)
        if (needed := 8 * self.rows * self.tiles * self.width) > MAX_BYTES:
            raise GraphError(
                f"{runs:,} runs of this graph need {needed / 2**30:,.0f} GiB, and the limit is "
                f"{MAX_BYTES // 2**30}. Use fewer runs at a time, or smaller tables."
            )

    def _place(self, slot: Slot) -> None:
        shared = slot.role is Role.DATA or (slot.role is Role.PARAMETER and not slot.value.ndim)
        offset = self.shared_cells if shared else self.rows
        self.places[slot.key] = Place(offset, slot.kind, slot.shape, shared)
        self.initial[slot.key] = slot.start
        self.shared_cells += slot.cells * shared
        self.rows += slot.cells * (not shared)


def _quickest_width(runs: int, workers: int) -> int:
    if runs >= 8 * WIDE_TILE * workers:  # so that all large batches share one kernel
        return WIDE_TILE
    return min(WIDTHS, key=lambda width: -(-runs // (width * workers)) * (width + LATENCY))
