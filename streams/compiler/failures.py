"""Writes the part of a kernel that finds out whether a run has failed, and why.

Failures are rare, so a step only asks whether anything is amiss: it adds up the fields that must
stay finite, and looks at the sum. Which field it was is worked out afterwards, from memory.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from math import inf
from sys import float_info

from streams.compiler.assembly import Assembly
from streams.graph.binding import Binding, Slot
from streams.graph.faults import (
    REASON_BITS,
    SUSPECT,
    Faults,
    is_watched,
    may_be_infinite,
    swept,
    watched,
)
from streams.graph.layout import FAULT_ROW, Layout

OVERWRITES, OVERWRITTEN = "overwrites", "overwritten"
"""A stage's IR has a symbol of the first kind for each field that it may overwrite. The kernel
reads a flag of the second kind, which `native` defines once it has seen the stages' IR."""
_LARGEST = repr(float_info.max)
Check = tuple[str | Slot, int]
"""One way to fail: a condition or a field that must stay finite, and the code of the reason."""


def symbol_for(kind: str, field: str) -> str:
    return f"{kind}.{field.encode().hex()}"


class Failures(Assembly):
    layout: Layout
    faults: Faults
    flags: dict[str, str]
    """The `OVERWRITTEN` flags that the kernel reads, each with the symbol that makes it true."""

    def _divergences(self, stage: Binding) -> list[Check]:
        return [(s, self.faults.diverged(stage, s)) for s in (*watched(stage), *swept(stage))]

    def _cells(self, slot: Slot, lane: str) -> Iterator[str]:
        """The slot's values, if it is an output or could lose a NaN before the next sweep."""
        width, first, is_due = self.layout.width, self.layout.places[slot.key].offset, "true"
        if not is_watched(slot):
            flag = symbol_for(OVERWRITTEN, slot.field.name)
            self.flags[flag] = symbol_for(OVERWRITES, slot.field.name)
            is_due = self._let(f"load i1, ptr @{flag}")
        for row in range(first, first + slot.cells):
            value = self._load(lane, row * width, "double")
            yield self._let(f"select i1 {is_due}, double {value}, double -0.0")

    def _any(self, conditions: Sequence[str]) -> str:
        return reduce(lambda a, b: self._let(f"or i1 {a}, {b}"), conditions, "false")

    def _diverges(self, slot: Slot, lane: str) -> str:
        limit = _limit(slot)
        return self._any([self._beyond(cell, f"0x{limit:X}") for cell in self._cells(slot, lane)])

    def _summed(self, checks: list[Check], lane: str, total: str) -> str:
        """Adds the slots to a total, which is then not finite if one of them has diverged."""
        terms = []
        for slot in (each for each, _ in checks if isinstance(each, Slot)):
            for cell in self._cells(slot, lane):
                if may_be_infinite(slot):
                    is_nan = self._let(f"fcmp uno double {cell}, 0.0")
                    cell = self._let(f"select i1 {is_nan}, double {cell}, double -0.0")
                terms.append(cell)
        while len(terms) > 1:  # in pairs, so that few additions wait for each other
            terms = [*terms[2:], self._let(f"fadd double {terms[0]}, {terms[1]}")]
        return self._let(f"fadd double {total}, {terms[0]}") if terms else total

    def _flag(self, checks: list[Check], lane: str) -> None:
        """Records why the run has failed, unless it has failed before."""
        reason = "0"
        for check, code in reversed(checks):
            failed = check if isinstance(check, str) else self._diverges(check, lane)
            reason = self._let(f"select i1 {failed}, i64 {code}, i64 {reason}")
        address = self._at(lane, FAULT_ROW * self.layout.width)
        before = self._let(f"load i64, ptr {address}")
        flag = self._let(f"or i64 {reason}, {self._let(f'shl i64 %t, {REASON_BITS}')}")
        flag = self._let(f"select i1 {self._let(f'icmp ne i64 {reason}, 0')}, i64 {flag}, i64 0")
        flag = self._let(
            f"select i1 {self._let(f'icmp eq i64 {before}, 0')}, i64 {flag}, i64 {before}"
        )
        self._emit(f"store i64 {flag}, ptr {address}")

    def _flag_if_amiss(self, checks: list[Check], lane: str) -> None:
        """Like `_flag`, behind a quick test. The test branches, so the runs must take turns."""
        conditions = [each for each, _ in checks if isinstance(each, str)]
        is_suspect = self._beyond(self._summed(checks, lane, "-0.0"), _LARGEST)
        with self._if(self._seldom(self._any([*conditions, is_suspect]))):
            self._flag(checks, lane)

    def _verdict(self, stages: Iterable[list[Check]], lane: str) -> tuple[str, list[Check]]:
        """Makes a run's verdict: an integer with a bit for each condition, and one for any NaN.

        The bits are added after each stage, so that few values have to stay in the registers.
        """
        verdict, total, bits = "0", "-0.0", (1 << at for at in range(63))
        coded: list[Check] = []
        for checks in stages:
            total = self._summed(checks, lane, total)
            for check, code in checks:
                if isinstance(check, str):
                    failed, check = check, str(next(bits))
                    bit = self._let(f"select i1 {failed}, i64 {check}, i64 0")
                    verdict = self._let(f"or i64 {verdict}, {bit}")
                coded.append((check, code))
        bit = self._let(f"select i1 {self._beyond(total, _LARGEST)}, i64 {-(2**63)}, i64 0")
        return self._let(f"or i64 {verdict}, {bit}"), coded

    def _flag_by_verdict(self, coded: list[Check], lane: str, verdict: str) -> None:
        before = self._load(lane, FAULT_ROW * self.layout.width)
        is_new = self._let(f"icmp ne i64 {verdict}, 0"), self._let(f"icmp eq i64 {before}, 0")
        with self._if(self._let("and i1 {}, {}".format(*is_new))):
            checks = [
                (self._has(verdict, each) if isinstance(each, str) else each, code)
                for each, code in coded
            ]
            self._flag(checks, lane)

    def _has(self, verdict: str, bit: str) -> str:
        return self._let(f"icmp ne i64 {self._let(f'and i64 {verdict}, {bit}')}, 0")

    def _seldom(self, condition: str) -> str:
        return self._let(f"call i1 @llvm.expect.i1(i1 {condition}, i1 false)")

    def _beyond(self, value: str, limit: str) -> str:
        """Whether the value is NaN, or larger than the limit."""
        size = self._let(f"call double @llvm.fabs.f64(double {value})")
        return self._let(f"fcmp ugt double {size}, {limit}")

    def _look_through(self, tile: str, slots: list[Slot]) -> None:
        """Notes whether any slot holds NaN or infinity. NumPy later finds the slot and the run."""
        width, starts = self.layout.width, [self.layout.places[slot.key].offset for slot in slots]
        firsts = self._constants([start * width for start in starts])
        lasts = self._constants([(a + s.cells) * width for a, s in zip(starts, slots, strict=True)])
        with self._for(0, len(slots)) as index:
            limit = self._load(self._constants([*map(_limit, slots)]), index, "double")
            with self._for(self._load(firsts, index), self._load(lasts, index)) as cell:
                self._note(self._beyond(self._load(tile, cell, "double"), limit), SUSPECT)

    def _note(self, condition: str, status: int) -> None:
        bit = self._let(f"select i1 {condition}, i64 {status}, i64 0")
        self._emit(f"store i64 {self._let(f'or i64 {bit}, ' + self._load('%seen', 0))}, ptr %seen")


def _limit(slot: Slot) -> int:
    """The bits of the largest value that the slot may hold."""
    return struct.unpack("q", struct.pack("d", inf if may_be_infinite(slot) else float_info.max))[0]
