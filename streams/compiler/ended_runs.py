"""Writes the part of a kernel that leaves ended runs alone.

Runs that share vector instructions cannot branch one by one, so an ended run goes on stepping with
the others. Its cells are copied as it ends, and put back before the kernel leaves the tile. If that
copy would be too large, each step is undone instead. A graph whose runs cannot end has none of
this code.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

import numpy as np

from streams.compiler.assembly import Assembly
from streams.graph.binding import Binding
from streams.graph.episodes import LENGTH, RUN_END
from streams.graph.layout import FAULT_ROW, Layout

T = TypeVar("T")
COPIED_CELLS = 2**15
"""The copy of a tile lies on the thread's stack, so it can have no more cells than this."""


class EndedRuns(Assembly):
    layout: Layout

    def _running(self, lane: str, kind: str = "i64") -> str:
        """Whether the lane's run has neither ended nor failed. A vector `kind` asks many lanes."""
        if LENGTH not in self.layout.places:
            return "true"
        rows = self.layout.places[LENGTH].offset, FAULT_ROW
        addresses = [self._at(lane, row * self.layout.width) for row in rows]
        length, fault = (self._let(f"load {kind}, ptr {each}, align 8") for each in addresses)
        either = self._let(f"or {kind} {length}, {fault}")
        return self._let(f"icmp eq {kind} {either}, zeroinitializer")

    @cached_property
    def _copied_rows(self) -> int:
        """How many of an ended run's first rows are copied. Those are all but its large tables."""
        layout = self.layout
        rows = min((p.offset for p in layout.places.values() if p.pitch), default=layout.rows)
        is_needed = LENGTH in layout.places and layout.width > 1
        return rows if is_needed and rows * layout.width <= COPIED_CELLS else 0

    def _room_for_copy(self) -> tuple[str, str] | None:
        """Cells for a copy of a tile, and for a bit for each lane that is not yet copied."""
        if not self._copied_rows:
            return None
        width = self.layout.width
        return self._let(f"alloca [{self._copied_rows * width} x i64]"), self._let(
            f"alloca i{width}"
        )

    def _undone_if_ended(
        self, stages: Sequence[Binding], calls: Iterator[T], running: str
    ) -> Iterator[T]:
        """Passes on the `calls`, one for each stage. After each, an ended run's cells go back.

        Where a copy is kept, only the stage that marks the run as ended needs this.
        """
        for stage in stages:
            is_undone = stage.key == RUN_END or (
                LENGTH in self.layout.places and not self._copied_rows
            )
            saved = list(self._written_cells(stage)) if is_undone else []
            call = next(calls)
            for address, kind, old in saved:
                new = self._let(f"load {kind}, ptr {address}")
                kept = self._let(f"select i1 {running}, {kind} {new}, {kind} {old}")
                self._emit(f"store {kind} {kept}, ptr {address}")
            yield call

    def _written_cells(self, stage: Binding) -> Iterator[tuple[str, str, str]]:
        """The address, type and present value of each cell that the stage may write in a lane."""
        for place in (self.layout.places[slot.key] for slot in stage.slots() if slot.writable):
            kind = "double" if place.dtype is np.float64 else "i64"
            for row in range(place.offset, place.offset + place.cells):
                address = self._at("%lane", row * self.layout.width)
                yield address, kind, self._let(f"load {kind}, ptr {address}")

    @contextmanager
    def _steps(self, tile: str, hint: str, room: tuple[str, str] | None) -> Iterator[str]:
        """The loop over a tile's steps. It stops as soon as all the tile's runs have ended."""
        if LENGTH not in self.layout.places:
            with self._for("%start", "%stop", hint) as t:
                yield t
            return
        bits, n = f"i{self.layout.width}", next(self._numbers)
        any_running = self._let(f"icmp ne {bits} {self._running_bits(tile)}, 0")
        with self._if(any_running):
            if room:
                self._emit(f"store {bits} -1, ptr {room[1]}")
            with self._for("%start", "%stop", hint) as t:
                running = self._running_bits(tile)
                if room:
                    newly = self._let(f"xor {bits} {running}, {self._load(room[1], 0, bits)}")
                    self._emit(f"store {bits} {running}, ptr {room[1]}")
                    self._copy_lanes(newly, tile, room[0], hint)
                any_running = self._let(f"icmp ne {bits} {running}, 0")
                self._emit(f"br i1 {any_running}, label %step{n}, label %over{n}\nstep{n}:")
                yield t
            self._emit(f"br label %over{n}\nover{n}:")
            if room:
                copied = self._let(f"xor {bits} {self._load(room[1], 0, bits)}, -1")
                self._copy_lanes(copied, room[0], tile, hint)

    def _running_bits(self, tile: str) -> str:
        width = self.layout.width
        return self._let(
            f"bitcast <{width} x i1> {self._running(tile, f'<{width} x i64>')} to i{width}"
        )

    def _copy_lanes(self, chosen: str, source: str, target: str, hint: str) -> None:
        """Copies the lanes that have a bit in `chosen`."""
        width, bits, n = self.layout.width, f"i{self.layout.width}", next(self._numbers)
        with self._if(self._let(f"icmp ne {bits} {chosen}, 0")):
            self._emit(f"br label %first{n}\nfirst{n}:\n  br label %lanes{n}\nlanes{n}:")
            left = self._let(f"phi {bits} [{chosen}, %first{n}], [%rest{n}, %copied{n}]")
            lowest = self._let(f"call {bits} @llvm.cttz.{bits}({bits} {left}, i1 true)")
            lane = self._let(f"trunc i512 {self._let(f'zext {bits} {lowest} to i512')} to i64")
            with self._for(0, self._copied_rows, hint) as row:
                cell = self._let(f"add i64 {lane}, {self._let(f'mul i64 {row}, {width}')}")
                self._emit(f"store i64 {self._load(source, cell)}, ptr {self._at(target, cell)}")
            self._emit(f"br label %copied{n}\ncopied{n}:")
            self._emit(f"%rest{n} = and {bits} {left}, {self._let(f'sub {bits} {left}, 1')}")
            more = self._let(f"icmp ne {bits} %rest{n}, 0")
            self._emit(f"br i1 {more}, label %lanes{n}, label %done{n}\ndone{n}:")
