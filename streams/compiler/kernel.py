"""Writes the loops around a run of compiled stages, as LLVM IR.

for tile in tiles:
    for t in steps:
        for lane in tile:       # LLVM turns this loop into vector instructions
            stage, stage, ...
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby
from typing import Any

from streams.binding import Binding, Slot
from streams.compiler.assembly import Assembly
from streams.compiler.fingerprint import fingerprint
from streams.faults import REASON_BITS, Faults, watched
from streams.layout import FAULT_ROW, STARTING_ROW, Layout, Place

Recording = list[Place]
"""The fields that a log copies out. Its buffer is described by `RECORDING_WORDS`."""
RECORDING_WORDS = ("buffer", "times", "filled", "columns", "per_cell", "per_step")
GROUP = 10
"""Stages in one lane loop. Beyond this LLVM's time grows faster than the graph."""
INTERLEAVED = ", !llvm.loop !0"
"""Two vectors at a time, as one step is a long chain in which each result waits for the last.
The loop over lanes is never unrolled: that would stop it being vectorised, or multiply the code."""
LANE = "ptr %lane, ptr %shared, i64 %t"


def stage_digest(stage: Binding, width: int) -> str:
    """All that a stage's IR depends on. Names are not part of it, so copies compile once."""
    return fingerprint(
        width,
        [
            (type(each.part), each.constants, list(each.members))
            if isinstance(each, Binding)
            else (each.kind, each.shape, each.writable)
            for each in stage.walk()
        ],
    )


class Kernel(Assembly):
    """The IR `text` of `start`, `reset` and `advance`, and the stage methods that it `needs`.

    With `endings`, the places of the flags that end an episode, `advance` resets runs by itself.
    """

    def __init__(
        self,
        nodes: Sequence[Binding | Recording],
        layout: Layout,
        faults: Faults,
        endings: Sequence[Place] = (),
    ) -> None:
        super().__init__()
        self.layout, self.faults = layout, faults
        self.needs: dict[str, tuple[Binding, str]] = {}
        self._globals: list[str] = []
        # Knowing that settings can always be read, LLVM takes them out of a stage's branches.
        self._shared = f"ptr noalias align 8 dereferenceable({8 * layout.shared_cells + 8}) %shared"
        stages = [node for node in nodes if isinstance(node, Binding)]
        digests = {stage: stage_digest(stage, layout.width) for stage in stages}
        self._symbol = lambda stage, hook: f"{hook}_{digests[stage]}"

        starts = self._groups(stages, "start")
        resets = self._groups(stages, "reset")
        steps: list[Any] = [self._latch(endings), *resets] if endings and resets else []
        for are_stages, run in groupby(nodes, lambda node: isinstance(node, Binding)):
            neighbours: list[Any] = list(run)
            steps += self._groups(neighbours, "step") if are_stages else neighbours
        for name, body in {"start": starts, "reset": resets, "advance": steps}.items():
            self._entry(name, body)
        declared = [f"declare i32 @{symbol}(ptr, ptr, ptr)" for symbol in self.needs]
        self.text = "\n".join([*self._globals, *declared, *self._lines, _FOOTER])

    @contextmanager
    def _over_lanes(self, name: str, inlining: str = "alwaysinline") -> Iterator[str]:
        """A function of a tile, whose body is repeated for the address of each lane."""
        header = f"internal void @{name}(ptr noalias %tile, {self._shared}, i64 %t) {inlining} #0"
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
        for first in range(0, len(calling), GROUP):
            name = f"{hook}{next(self._numbers)}"
            with self._function(f"internal void @{name}.lane({LANE}) alwaysinline"):
                self._lane(calling[first : first + GROUP], hook)
            with self._over_lanes(name, inlining) as lane:
                due = self._load(lane, STARTING_ROW * self.layout.width) if hook == "reset" else 1
                with self._if(self._let(f"icmp ne i64 {due}, 0")):
                    self._emit(f"call void @{name}.lane(ptr {lane}, ptr %shared, i64 %t)")
            names.append(name)
        return names

    def _lane(self, stages: list[Binding], hook: str) -> None:
        clock, unused = self._let("alloca i64"), self._let("alloca [8 x i64]")
        self._emit(f"store i64 %t, ptr {clock}")
        checks: list[tuple[str, int]] = []
        for stage in stages:
            outside = self._let("alloca i1")
            self._emit(f"store i1 false, ptr {outside}")
            addresses: list[str] = []
            for each in stage.walk():
                addresses += [clock, outside] if isinstance(each, Binding) else [self._find(each)]
            this = self._let(f"alloca [{len(addresses)} x ptr]")
            for index, address in enumerate(addresses):
                self._emit(f"store ptr {address}, ptr {self._at(this, index)}")
            symbol = self._symbol(stage, hook)
            self.needs[symbol] = stage, hook
            status = self._let(
                f"call i32 @{symbol}(ptr {unused}, ptr {self._at(unused, 7)}, ptr {this})"
            )
            checks.append((self._let(f"load i1, ptr {outside}"), self.faults.outside(stage)))
            # numba's status is 0 after returning a value, and -2 after returning None.
            odd = self._let(f"icmp ne i32 {status}, 0"), self._let(f"icmp ne i32 {status}, -2")
            checks.append((self._let("and i1 {}, {}".format(*odd)), self.faults.raised(stage)))
            for slot in watched(stage) if hook == "step" else ():
                value = self._load(self._find(slot), 0, "double")
                size = self._let(f"call double @llvm.fabs.f64(double {value})")
                bad = self._let(f"fcmp ueq double {size}, 0x7FF0000000000000")
                checks.append((bad, self.faults.diverged(stage, slot)))
        failed = "true"
        if self.layout.width == 1:  # a lone run can branch, where lanes must all do the same
            some = reduce(lambda a, b: self._let(f"or i1 {a}, {b}"), (each for each, _ in checks))
            failed = self._let(f"call i1 @llvm.expect.i1(i1 {some}, i1 false)")
        with self._if(failed):
            self._flag(checks)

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
        name, cells = f"@default{next(self._numbers)}", slot.cells * self.layout.width
        (bits,) = struct.unpack("q", struct.pack("d" if slot.kind is float else "q", slot.value))
        values = ", ".join([f"i64 {bits}"] * cells)
        self._globals.append(f"{name} = private constant [{cells} x i64] [{values}]")
        return name

    def _entry(self, name: str, body: list[str | Recording]) -> None:
        """Runs tiles [%first, %last) for steps [%start, %stop); returns whether any has failed."""
        width, ranges = self.layout.width, "i64 %first, i64 %last, i64 %start, i64 %stop"
        arrays = f"ptr noalias %memory, {self._shared}, ptr noalias %logs"
        with self._function(f"i64 @{name}({arrays}, {ranges}) #0", end="ret i64 %failed"):
            self._emit("%flags = alloca i64\n  store i64 0, ptr %flags")
            logs = {
                at: self._let("alloca i64")
                for at, item in enumerate(body)
                if isinstance(item, list)
            }
            words = {at: self._log_words(number) for number, at in enumerate(logs)}
            self._emit("%mode = call i32 @flush_subnormals()")
            with self._for("%first", "%last") as index:
                tile = self._at(
                    "%memory", self._let(f"mul i64 {index}, {self.layout.rows * width}")
                )
                for at, cursor in logs.items():
                    self._emit(f"store i64 {words[at]['filled']}, ptr {cursor}")
                with self._for("%start", "%stop") as t:
                    for at, item in enumerate(body):
                        if isinstance(item, str):
                            self._emit(f"call void @{item}(ptr {tile}, ptr %shared, i64 {t})")
                        else:
                            self._record(item, words[at], logs[at], tile, index, t)
                with self._for(FAULT_ROW * width, (FAULT_ROW + 1) * width) as lane:
                    flags = self._let(f"or i64 {self._load('%flags', 0)}, {self._load(tile, lane)}")
                    self._emit(f"store i64 {flags}, ptr %flags")
            self._emit("call void @restore(i32 %mode)\n  %failed = load i64, ptr %flags")

    def _log_words(self, number: int) -> dict[str, str]:
        pointers = ("buffer", "times", "columns")
        return {
            name: self._load(
                "%logs", number * len(RECORDING_WORDS) + at, "ptr" if name in pointers else "i64"
            )
            for at, name in enumerate(RECORDING_WORDS)
        }

    def _record(
        self, places: Recording, log: dict[str, str], cursor: str, tile: str, index: str, t: str
    ) -> None:
        """Copies rows to `buffer[cell, step, column]`, if the log wants this step and tile."""
        width, filled = self.layout.width, self._load(cursor, 0)
        column = self._load(log["columns"], index)
        due = self._let(f"icmp eq i64 {t}, {self._load(log['times'], filled)}")
        with self._if(self._let(f"and i1 {due}, {self._let(f'icmp sge i64 {column}, 0')}")):
            self._emit(f"store i64 {self._let(f'add i64 {filled}, 1')}, ptr {cursor}")
            row = self._at(log["buffer"], self._let(f"mul i64 {filled}, {log['per_step']}"))
            target = self._at(row, column)
            for place in places:
                with self._for(0, place.cells) as cell:
                    source = self._at(tile, place.offset * width)
                    source = self._at(source, self._let(f"mul i64 {cell}, {width}"))
                    spot = self._at(target, self._let(f"mul i64 {cell}, {log['per_cell']}"))
                    values = self._let(f"load <{width} x i64>, ptr {source}, align 8")
                    self._emit(f"store <{width} x i64> {values}, ptr {spot}, align 8")
                target = self._at(target, self._let(f"mul i64 {place.cells}, {log['per_cell']}"))


_FOOTER = """
declare i1 @llvm.expect.i1(i1, i1)
declare double @llvm.fabs.f64(double)
declare i32 @flush_subnormals()
declare void @restore(i32)
attributes #0 = { nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512" }
!0 = distinct !{!0, !{!"llvm.loop.interleave.count", i32 2}, !2, !1}
!1 = !{!"llvm.loop.vectorize.followup_all", !{!"llvm.loop.isvectorized", i32 1}, !2}
!2 = !{!"llvm.loop.unroll.disable"}
"""
