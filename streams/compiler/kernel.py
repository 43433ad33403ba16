"""Writes the loops around a run of compiled stages, as LLVM IR.

for tile in tiles:
    for t in steps:
        for lane in tile:       # LLVM turns this loop into vector instructions
            stage, stage, ...
"""

import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from math import inf
from sys import float_info
from typing import Any

import numpy as np

from streams.binding import Binding, Slot
from streams.compiler.fingerprint import fingerprint
from streams.compiler.recording import Recording, Recordings
from streams.faults import (
    ARITHMETIC_FAULTS,
    ENDLESS,
    FAILED,
    REASON_BITS,
    STUCK,
    SUSPECT,
    Faults,
    may_be_infinite,
    swept,
    watched,
)
from streams.layout import FAULT_ROW, STARTING_ROW, Layout, Place, stored_as

HEADER = {"clock": "i64", "width": "i64", "outside": "i1", "diverged": "i1"}
"""What every part can reach beside its members: the step, the tile's width, and two faults."""
NOTES = ("exception", "passes", *ARITHMETIC_FAULTS)
"""The cells that all functions of one call of a stage share: see `guards`."""
OVERWRITES, OVERWRITTEN = "overwrites", "overwritten"
"""A stage's IR has a symbol of the first kind for each field that it may overwrite. The kernel
reads a flag of the second kind, which `native` defines once it has seen the stages' IR."""
GROUP = 10
"""Stages in one lane loop. Beyond this LLVM's time grows faster than the graph."""
INTERLEAVED = ", !llvm.loop !0"
"""Two vectors at a time, as one step is a long chain in which each result waits for the last.
The loop over lanes is never unrolled: that would stop it being vectorised, or multiply the code."""
SERIAL = ", !llvm.loop !3"
"""Tiles and steps are not for the vectoriser, which can take many minutes to find that out."""
LANE = "ptr %lane, ptr %shared, i64 %t"


def symbol_for(kind: str, field: str) -> str:
    return f"{kind}.{field.encode().hex()}"


def stage_digest(stage: Binding, wide: bool) -> str:
    """All that a stage's IR depends on. Names are not part of it, so copies compile once."""
    return fingerprint(
        wide,
        [
            (type(each.part), each.constants, list(each.members), each.in_large_world)
            if isinstance(each, Binding)
            else (each.kind, each.shape, each.writable)
            for each in stage.walk()
        ],
    )


class Kernel(Recordings):
    """The IR `text` of `start`, `reset` and `advance`, and the stage methods that it `needs`.

    With `endings`, the places of the flags that end an episode, `advance` resets runs by itself.
    The stages `apart` cannot be vectorised, and get loops of their own so that the others can.
    """

    def __init__(
        self,
        nodes: Sequence[Binding | Recording],
        layout: Layout,
        faults: Faults,
        endings: Sequence[Place] = (),
        apart: Collection[Binding] = (),
    ) -> None:
        super().__init__()
        self.nodes, self.layout, self.faults, self.endings = nodes, layout, faults, endings
        self.needs: dict[str, tuple[Binding, str, bool]] = {}
        self.flags: dict[str, str] = {}
        """The `OVERWRITTEN` flags that it reads, each with the symbol that makes it true."""
        # Knowing that settings can always be read, LLVM takes them out of a stage's branches.
        self._shared = f"ptr noalias align 8 dereferenceable({8 * layout.shared_cells + 8}) %shared"
        self.stages = stages = [node for node in nodes if isinstance(node, Binding)]
        self._wide = {stage: layout.width > 1 and stage not in apart for stage in stages}
        self._digests = {stage: stage_digest(stage, self._wide[stage]) for stage in stages}

        starts = self._groups(stages, "start")
        resets = self._groups(stages, "reset")
        steps: list[Any] = [self._latch(endings), *resets] if endings and resets else []
        for are_stages, run in groupby(nodes, lambda node: isinstance(node, Binding)):
            neighbours: list[Any] = list(run)
            steps += self._groups(neighbours, "step") if are_stages else neighbours
        for name, body in {"start": starts, "reset": resets, "advance": steps}.items():
            self._entry(name)
            self._tiles(
                name, body, [slot for s in stages if name == "advance" for slot in swept(s)]
            )
        declared = [f"declare i32 @{symbol}(ptr, ptr, ptr)" for symbol in self.needs]
        declared += [f"@{flag} = external constant i1" for flag in self.flags]
        self.text = "\n".join([*self._globals, *declared, *self._lines, _FOOTER])

    @contextmanager
    def _over_lanes(self, name: str, inlining: str = "alwaysinline") -> Iterator[str]:
        """A function of a tile, whose body is repeated for the address of each lane."""
        header = f"internal i64 @{name}(ptr noalias %tile, {self._shared}, i64 %t) {inlining} #0"
        with self._function(header), self._for(0, self.layout.width, INTERLEAVED) as index:
            yield self._at("%tile", index)

    def _latch(self, endings: Sequence[Place]) -> str:
        """Notes which runs begin an episode, before any stage's `reset` can clear the flags."""
        width, ended = self.layout.width, "0"
        with self._over_lanes("latch") as lane:
            for place in endings:
                ended = self._let(f"or i64 {ended}, {self._load(lane, place.offset * width)}")
            self._emit(f"store i64 {ended}, ptr {self._at(lane, STARTING_ROW * width)}")
        return "latch"

    def _groups(self, stages: list[Binding], hook: str) -> list[str]:
        """Functions that call the hook of each stage that has it."""
        calling = [stage for stage in stages if stage.defines(hook)]
        inlining, names = "noinline" if len(calling) > 2 * GROUP else "alwaysinline", []
        alike = [list(run) for _, run in groupby(calling, self._wide.get)]
        for group in (run[at : at + GROUP] for run in alike for at in range(0, len(run), GROUP)):
            name = f"{hook}{next(self._numbers)}"
            with self._function(f"internal i64 @{name}.lane({LANE}) alwaysinline"):
                self._lane(group, hook)
            with self._over_lanes(name, inlining) as lane:
                due = self._load(lane, STARTING_ROW * self.layout.width) if hook == "reset" else 1
                with self._if(self._let(f"icmp ne i64 {due}, 0")):
                    self._call(f"{name}.lane", f"ptr {lane}, ptr %shared, i64 %t")
            names.append(name)
        return names

    def _lane(self, stages: list[Binding], hook: str) -> None:
        unused = self._let("alloca [8 x i64]")
        checks: list[tuple[str, int]] = []
        # All at the top, where LLVM can turn them into registers.
        headers = [{n: self._let(f"alloca {kind}") for n, kind in HEADER.items()} for _ in stages]
        selves = [self._let(f"alloca [{len(HEADER) * len([*s.walk()])} x ptr]") for s in stages]
        books = [self._let(f"alloca [{len(NOTES)} x i64]") for _ in stages]
        # Knowing that the step is small and not negative, LLVM drops the guards of 1 / (t + 1).
        t = self._let(f"and i64 %t, {2 ** (63 - REASON_BITS) - 1}")
        for stage, header, this, notes in zip(stages, headers, selves, books, strict=True):
            self._emit(f"store i64 0, ptr {self._at(notes, NOTES.index('passes'))}")
            for name in ARITHMETIC_FAULTS:
                self._emit(f"store i1 0, ptr {self._at(notes, NOTES.index(name))}")
            for name, value in zip(HEADER, (t, self.layout.width, 0, 0), strict=True):
                self._emit(f"store {HEADER[name]} {value}, ptr {header[name]}")
            addresses: list[str] = []
            for each in stage.walk():
                addresses += header.values() if isinstance(each, Binding) else [self._find(each)]
            for index, address in enumerate(addresses):
                self._emit(f"store ptr {address}, ptr {self._at(this, index)}")
            symbol = f"{hook}_{self._digests[stage]}"
            self.needs[symbol] = stage, hook, self._wide[stage]
            status = self._let(f"call i32 @{symbol}(ptr {unused}, ptr {notes}, ptr {this})")
            stuck = self._let(f"icmp eq i32 {status}, {ENDLESS}")
            self._return_if(stuck, STUCK * self.faults.endless(stage))
            for name, code in ("outside", self.faults.outside), ("diverged", self.faults.diverged):
                checks.append((self._let(f"load i1, ptr {header[name]}"), code(stage)))
            # numba's status is 0 after returning a value, and -2 after returning None.
            odd = self._let(f"icmp ne i32 {status}, 0"), self._let(f"icmp ne i32 {status}, -2")
            noted = {n: self._load(notes, NOTES.index(n), "i1") for n in ARITHMETIC_FAULTS}
            raised = self._let("and i1 {}, {}".format(*odd))
            for each in noted.values():  # an exception after such a fault is only its echo
                raised = self._let(f"select i1 {each}, i1 false, i1 {raised}")
            checks.append((raised, self.faults.raised(stage)))
            if hook == "step":
                checks += self._divergences(stage)
            checks += [(seen, self.faults.arithmetic(stage, n)) for n, seen in noted.items()]
        failed = "true"
        if not self._wide[stages[0]]:  # a lone run can branch, where lanes must all do the same
            some = reduce(lambda a, b: self._let(f"or i1 {a}, {b}"), (each for each, _ in checks))
            failed = self._let(f"call i1 @llvm.expect.i1(i1 {some}, i1 false)")
        with self._if(failed):
            self._flag(checks)

    def _divergences(self, stage: Binding) -> Iterator[tuple[str, int]]:
        """Checks the outputs, and whatever else could lose a NaN before the next sweep."""
        for slot in watched(stage):
            bad = self._beyond(self._find(slot), 0, f"{float_info.max!r}")
            yield bad, self.faults.diverged(stage, slot)
        for slot in swept(stage):
            base, flag = self._find(slot), symbol_for(OVERWRITTEN, slot.field.name)
            self.flags[flag] = symbol_for(OVERWRITES, slot.field.name)
            cells = [self._load(base, at * self.layout.width, "double") for at in range(slot.cells)]
            bad = "false"
            if not may_be_infinite(slot):  # 0 times infinity is NaN, and NaN survives a sum
                total = self._let(f"fmul double {cells[0]}, 0.0")
                for cell in cells[1:]:
                    terms = f"double {cell}, double 0.0, double {total}"
                    total = self._let(f"call double @llvm.fmuladd.f64({terms})")
                cells = [total]
            for cell in cells:
                bad = self._let(f"or i1 {bad}, {self._let(f'fcmp uno double {cell}, 0.0')}")
            is_due = self._let(f"load i1, ptr @{flag}")
            yield self._let(f"and i1 {bad}, {is_due}"), self.faults.diverged(stage, slot)

    def _flag(self, checks: list[tuple[str, int]]) -> None:
        """Keeps a run's first failure."""
        reason = "0"
        for failed, code in reversed(checks):
            reason = self._let(f"select i1 {failed}, i64 {code}, i64 {reason}")
        address = self._at("%lane", FAULT_ROW * self.layout.width)
        before = self._let(f"load i64, ptr {address}")
        flag = self._let(f"or i64 {reason}, {self._let(f'shl i64 %t, {REASON_BITS}')}")
        flag = self._let(f"select i1 {self._let(f'icmp ne i64 {reason}, 0')}, i64 {flag}, i64 0")
        flag = self._let(
            f"select i1 {self._let(f'icmp eq i64 {before}, 0')}, i64 {flag}, i64 {before}"
        )
        self._emit(f"store i64 {flag}, ptr {address}")

    def _find(self, slot: Slot) -> str:
        """The slot's address. An input that nobody writes is a constant, which LLVM folds."""
        if place := self.layout.places.get(slot.key):
            base, stride = ("%shared", 1) if place.shared else ("%lane", self.layout.width)
            return self._at(base, place.offset * stride)
        cells = np.broadcast_to(slot.value, slot.shape).astype(stored_as(slot.kind))
        return self._constants(cells.reshape(-1).view(np.int64).repeat(self.layout.width).tolist())

    def _beyond(self, base: str, cell: str | int, limit: str) -> str:
        """Whether the cell is NaN, or larger than the limit."""
        size = self._let(f"call double @llvm.fabs.f64(double {self._load(base, cell, 'double')})")
        return self._let(f"fcmp ugt double {size}, {limit}")

    def _entry(self, name: str) -> None:
        """Takes the address of the arguments of `_tiles`, and returns a status."""
        with self._function(f"i64 @{name}(ptr %job) #0", end="ret i64 %status"):
            kinds = ["i64"] * 4 + ["ptr"] * 3
            words = ", ".join(f"{k} {self._load('%job', at, k)}" for at, k in enumerate(kinds))
            self._emit("%thread = call ptr @PyEval_SaveThread()")
            self._emit("%mode = call i32 @flush_subnormals()")
            self._emit(f"%status = call i64 @{name}.tiles({words})")
            self._emit("call void @restore(i32 %mode)")
            self._emit("call void @PyEval_RestoreThread(ptr %thread)")

    def _tiles(self, name: str, body: list[str | Recording], checked: list[Slot]) -> None:
        """Runs tiles [%first, %last) for steps [%start, %stop)."""
        width, ranges = self.layout.width, "i64 %start, i64 %stop, i64 %first, i64 %last"
        arrays = f"ptr noalias %memory, {self._shared}, ptr noalias %logs"
        header = f"internal i64 @{name}.tiles({ranges}, {arrays}) noinline #0"
        with self._function(header, end="ret i64 %status"):
            self._emit("%seen = alloca i64\n  store i64 0, ptr %seen")
            logs = {
                at: self._let("alloca i64")
                for at, item in enumerate(body)
                if isinstance(item, list)
            }
            words = {at: self._log_words(number) for number, at in enumerate(logs)}
            with self._for("%first", "%last", SERIAL) as index:
                tile = self._at(
                    "%memory", self._let(f"mul i64 {index}, {self.layout.rows * width}")
                )
                for at, cursor in logs.items():
                    self._emit(f"store i64 {words[at]['filled']}, ptr {cursor}")
                with self._for("%start", "%stop", SERIAL) as t:
                    for at, item in enumerate(body):
                        if isinstance(item, str):
                            self._call(item, f"ptr {tile}, ptr %shared, i64 {t}")
                        else:
                            self._record(item, words[at], logs[at], tile, index, t)
                with self._for(FAULT_ROW * width, (FAULT_ROW + 1) * width) as lane:
                    self._note(self._let(f"icmp ne i64 {self._load(tile, lane)}, 0"), FAILED)
                if checked:
                    waived = self._load("%shared", self.layout.shared_cells)
                    with self._if(self._let(f"icmp eq i64 {waived}, 0")):
                        self._look_through(tile, checked)
            self._emit("%status = load i64, ptr %seen")

    def _look_through(self, tile: str, slots: list[Slot]) -> None:
        """Notes whether any of the slots has diverged. Which, and in what run, is left to NumPy."""
        width, starts = self.layout.width, [self.layout.places[slot.key].offset for slot in slots]
        firsts = self._constants([start * width for start in starts])
        lasts = self._constants([(a + s.cells) * width for a, s in zip(starts, slots, strict=True)])
        limits = [_bits(inf if may_be_infinite(slot) else float_info.max) for slot in slots]
        with self._for(0, len(slots)) as index:
            limit = self._load(self._constants(limits), index, "double")
            with self._for(self._load(firsts, index), self._load(lasts, index)) as cell:
                self._note(self._beyond(tile, cell, limit), SUSPECT)

    def _note(self, condition: str, status: int) -> None:
        bit = self._let(f"select i1 {condition}, i64 {status}, i64 0")
        self._emit(f"store i64 {self._let(f'or i64 {bit}, ' + self._load('%seen', 0))}, ptr %seen")


def _bits(value: float) -> int:
    return struct.unpack("q", struct.pack("d", value))[0]


_FOOTER = """
declare i1 @llvm.expect.i1(i1, i1)
declare double @llvm.fabs.f64(double)
declare double @llvm.fmuladd.f64(double, double, double)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @flush_subnormals()
declare void @restore(i32)
; Vectors that spill to an unaligned stack cost up to a fifth more, by the luck of the thread.
attributes #0 = { nounwind alignstack=64
  "prefer-vector-width"="512" "min-legal-vector-width"="512" }
!0 = distinct !{!0, !{!"llvm.loop.interleave.count", i32 2}, !2, !1}
!1 = !{!"llvm.loop.vectorize.followup_all", !{!"llvm.loop.isvectorized", i32 1}, !2}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = distinct !{!3, !{!"llvm.loop.isvectorized", i32 1}, !2}
"""
