"""Writes the part of a kernel that leaves ended runs alone.

Runs that share vector instructions cannot branch one by one. So an ended run takes the step with
the others, and then gets its old values back. A graph whose runs cannot end has none of this code.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from streams.compiler.assembly import Assembly
from streams.graph.binding import Binding
from streams.graph.episodes import LENGTH
from streams.graph.layout import FAULT_ROW, Layout

T = TypeVar("T")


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

    def _undone_if_ended(
        self, stages: Sequence[Binding], calls: Iterator[T], running: str
    ) -> Iterator[T]:
        """Passes on the `calls`, one for each stage. After each, an ended run's cells go back.

        Doing so stage by stage keeps few old values in the registers at a time.
        """
        for stage in stages:
            saved = list(self._written_cells(stage)) if LENGTH in self.layout.places else []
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
    def _steps(self, tile: str, hint: str) -> Iterator[str]:
        """The loop over a tile's steps. It stops as soon as all the tile's runs have ended."""
        width, n = self.layout.width, next(self._numbers)
        with self._for("%start", "%stop", hint) as t:
            if LENGTH in self.layout.places:
                lanes = self._running(tile, f"<{width} x i64>")
                bits = self._let(f"bitcast <{width} x i1> {lanes} to i{width}")
                any_running = self._let(f"icmp ne i{width} {bits}, 0")
                self._emit(f"br i1 {any_running}, label %step{n}, label %over{n}\nstep{n}:")
            yield t
        self._emit(f"br label %over{n}\nover{n}:")
