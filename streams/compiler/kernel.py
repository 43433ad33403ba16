"""Writes the loops around a run of compiled stages, as LLVM IR.

for tile in tiles:
    for t in steps:
        for lane in tile:       # LLVM turns this loop into vector instructions
            stage, stage, ...
        for lane in tile:       # a stage with a large table has a loop of its own
            stage

Runs do not wait for each other's results, so in such a loop the processor overlaps their turns.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from streams.compiler.entries import (
    INTERLEAVED,
    SERIAL,
    Entries,
    footer,
    passed,
    pointers,
)
from streams.compiler.failures import Check
from streams.compiler.fingerprint import fingerprint
from streams.compiler.logs import LoggedFields, table_name
from streams.graph.binding import Binding, Slot
from streams.graph.drivers import only_holds
from streams.graph.faults import (
    ARITHMETIC_FAULTS,
    ENDLESS,
    REASON_BITS,
    STUCK,
    Faults,
    swept,
)
from streams.graph.layout import STARTING_ROW, Layout, Place, stored_as

HEADER = {"clock": "i64", "width": "i64", "outside": "i1", "diverged": "i64"}
"""The cells that each part has besides its fields: the step, the tile's width, and two faults."""
NOTES = ("exception", "passes", *ARITHMETIC_FAULTS)
"""The cells that all functions of one call of a stage share: see `guards`."""
GROUP = 10
"""The most stages that share one loop over lanes. With more, LLVM would take too long, and the
64 bits in which a run reports its faults would not be enough."""
LANE = "ptr %lane, ptr %shared, i64 %t"


def stage_digest(stage: Binding, wide: bool) -> str:
    """A digest of all that a stage's IR depends on. It omits names, so copies compile once."""
    return fingerprint(
        wide,
        [
            (type(each.part), each.constants, list(each.members))
            if isinstance(each, Binding)
            else (each.kind, each.shape, each.writable)
            for each in stage.walk()
        ],
        compiled=True,
    )


def has_large_table(stage: Binding) -> bool:
    return any(slot.is_large for slot in stage.slots())


def takes_turns(stage: Binding) -> bool:
    """Whether the stage writes a large table, in which case its runs never share instructions."""
    return any(slot.is_large and slot.writable for slot in stage.slots())


class Kernel(Entries):
    """The loops that call the stages. `text` is their IR, and `needs` lists the methods they call.

    With `endings`, the places of the flags that end an episode, `advance` resets runs by itself.
    The stages `apart` cannot be vectorised, and get loops of their own so that the others can.
    """

    def __init__(
        self,
        nodes: Sequence[Binding | LoggedFields],
        layout: Layout,
        faults: Faults,
        endings: Sequence[Place] = (),
        apart: Collection[Binding] = (),
    ) -> None:
        super().__init__()
        self.nodes, self.layout, self.faults, self.endings = nodes, layout, faults, endings
        self.needs: dict[str, tuple[Binding, str, bool]] = {}
        self.flags = {}
        # Knowing that settings can always be read, LLVM takes them out of a stage's branches.
        self._shared = f"ptr noalias align 8 dereferenceable({8 * layout.shared_cells + 8}) %shared"
        self.stages = stages = [node for node in nodes if isinstance(node, Binding)]
        self._wide = {s: layout.width > 1 and s not in apart and not takes_turns(s) for s in stages}
        self._tables = {}
        self._digests = {stage: stage_digest(stage, self._wide[stage]) for stage in stages}

        logged = [p for node in nodes if isinstance(node, list) for p in node if p.pitch]
        self._all_tables = list(dict.fromkeys([*self._large_places(stages), *logged]))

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
        self.text = "\n".join([*self._globals, *declared, *self._lines, footer(layout.width)])

    def _of_tile(self, name: str, inlining: str = "alwaysinline") -> AbstractContextManager[None]:
        arguments = f"ptr noalias %tile, {self._shared}, i64 %t{pointers(self._tables.get(name))}"
        return self._function(f"internal i64 @{name}({arguments}) {inlining} #0")

    @contextmanager
    def _lanes(self, hint: str = INTERLEAVED) -> Iterator[tuple[str, str]]:
        """A loop whose body is repeated for the address and the index of each lane of the tile."""
        with self._for(0, self.layout.width, hint) as index:
            yield self._at("%tile", index), index

    def _latch(self, endings: Sequence[Place]) -> str:
        """Notes which runs begin an episode, before any stage's `reset` can clear the flags."""
        width, ended = self.layout.width, "0"
        with self._of_tile("latch"), self._lanes() as (lane, _):
            for place in endings:
                ended = self._let(f"or i64 {ended}, {self._load(lane, place.offset * width)}")
            self._emit(f"store i64 {ended}, ptr {self._at(lane, STARTING_ROW * width)}")
        return "latch"

    def _groups(self, stages: list[Binding], hook: str) -> list[str]:
        """Writes functions that call the hook of each stage that has it. Returns their names."""
        calling = [stage for stage in stages if stage.defines(hook) and not only_holds(stage)]
        inlining, names = "noinline" if len(calling) > 2 * GROUP else "alwaysinline", []
        alike = [list(run) for _, run in groupby(calling, partial(self._company, hook))]
        for group in (run[at : at + GROUP] for run in alike for at in range(0, len(run), GROUP)):
            name = f"{hook}{next(self._numbers)}"
            self._tables[name] = self._large_places(group)
            if hook == "step" and self._wide[group[0]]:
                self._shared_step(name, group, inlining)
            else:
                self._lone_calls(name, group, hook, inlining)
            names.append(name)
        return names

    def _company(self, hook: str, stage: Binding) -> object:
        """A key for grouping: neighbouring stages with equal keys share a loop over lanes."""
        if self.layout.width == 1 or (hook != "step" and any(map(has_large_table, self.stages))):
            return None
        return stage if has_large_table(stage) else self._wide[stage]

    def _large_places(self, stages: Sequence[Binding]) -> list[Place]:
        places = [self.layout.places.get(slot.key) for stage in stages for slot in stage.slots()]
        return list(dict.fromkeys(place for place in places if place and place.pitch))

    def _call_lane(self, name: str, lane: str, index: str, more: str = "") -> None:
        tables = [
            self._at(table_name(place), self._let(f"mul nuw nsw i64 {index}, {place.pitch}"))
            for place in self._tables[name]
        ]
        self._call(f"{name}.lane", f"ptr {lane}, ptr %shared, i64 %t{passed(tables)}{more}")

    def _lone_calls(self, name: str, stages: list[Binding], hook: str, inlining: str) -> None:
        """Writes a loop in which the runs take turns, and each records its own failure at once."""
        is_wide = self._wide[stages[0]] and not any(map(has_large_table, self.stages))
        arguments = LANE + passed(map(table_name, self._tables[name]))
        with self._function(f"internal i64 @{name}.lane({arguments}) alwaysinline"):
            flag = self._flag if is_wide else self._flag_if_amiss
            for checks in self._lane(stages, hook):
                flag(checks, "%lane")
        hint = INTERLEAVED if is_wide else SERIAL
        with self._of_tile(name, inlining), self._lanes(hint) as (lane, index):
            due = self._load(lane, STARTING_ROW * self.layout.width) if hook == "reset" else 1
            running = "true" if hook == "start" else self._running(lane)
            with self._if(self._let(f"and i1 {self._let(f'icmp ne i64 {due}, 0')}, {running}")):
                self._call_lane(name, lane, index)

    def _shared_step(self, name: str, stages: list[Binding], inlining: str) -> None:
        """Writes a loop in which the runs share vector instructions.

        Each run leaves a verdict: an integer with a bit for each way to fail. If any verdict is not
        0, which is rare, a second loop records the failures.
        """
        arguments = LANE + passed([*map(table_name, self._tables[name]), "%verdict"])
        with self._function(f"internal i64 @{name}.lane({arguments}) alwaysinline"):
            running = self._running("%lane")
            calls = self._undone_if_ended(stages, self._lane(stages, "step"), running)
            verdict, checks = self._verdict(calls, "%lane")
            verdict = self._let(f"select i1 {running}, i64 {verdict}, i64 0")
            self._emit(f"store i64 {verdict}, ptr %verdict")
        with self._of_tile(name, inlining):
            verdicts = self._let(f"alloca [{self.layout.width} x i64], align 64")
            self._emit("%amiss = alloca i64\n  store i64 0, ptr %amiss")
            with self._lanes() as (lane, index):
                verdict = self._at(verdicts, index)
                self._call_lane(name, lane, index, f", ptr {verdict}")
                amiss = self._let(f"or i64 {self._load(verdict, 0)}, {self._load('%amiss', 0)}")
                self._emit(f"store i64 {amiss}, ptr %amiss")
            with (
                self._if(self._seldom(self._let(f"icmp ne i64 {amiss}, 0"))),
                self._lanes(SERIAL) as (lane, index),
            ):
                self._flag_by_verdict(checks, lane, self._load(verdicts, index))

    def _lane(self, stages: list[Binding], hook: str) -> Iterator[list[Check]]:
        """Calls the stages for one run. After each, yields the ways in which it may have failed."""
        unused = self._let("alloca [8 x i64]")
        # All at the top, where LLVM can turn them into registers.
        headers = [{n: self._let(f"alloca {kind}") for n, kind in HEADER.items()} for _ in stages]
        selves = [self._let(f"alloca [{len(HEADER) * len([*s.walk()])} x ptr]") for s in stages]
        # LLVM keeps a note in a register only if the cell's type says that it holds one bit.
        cells = ", ".join("{ i1, [7 x i8] }" if n in ARITHMETIC_FAULTS else "i64" for n in NOTES)
        books = [self._let(f"alloca {{ {cells} }}") for _ in stages]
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
            checks: list[Check] = []
            for name, code in ("outside", self.faults.outside), ("diverged", self.faults.diverged):
                bits = self._let(f"load {HEADER[name]}, ptr {header[name]}")
                checks.append((self._let(f"icmp ne {HEADER[name]} {bits}, 0"), code(stage)))
            # numba's status is 0 after returning a value, and -2 after returning None.
            odd = self._let(f"icmp ne i32 {status}, 0"), self._let(f"icmp ne i32 {status}, -2")
            noted = {n: self._load(notes, NOTES.index(n), "i1") for n in ARITHMETIC_FAULTS}
            raised = self._let("and i1 {}, {}".format(*odd))
            for seen in noted.values():  # an exception after such a fault is only its echo
                raised = self._let(f"select i1 {seen}, i1 false, i1 {raised}")
            checks.append((raised, self.faults.raised(stage)))
            if hook == "step":
                checks += self._divergences(stage)
            checks += [(seen, self.faults.arithmetic(stage, n)) for n, seen in noted.items()]
            yield checks

    def _find(self, slot: Slot) -> str:
        """The slot's address. An input that nobody writes is a constant, which LLVM folds."""
        if place := self.layout.places.get(slot.key):
            if place.pitch:
                return table_name(place)
            if place.in_place:
                return self._load("%shared", place.offset, "ptr")
            base, stride = ("%shared", 1) if place.shared else ("%lane", self.layout.width)
            return self._at(base, place.offset * stride)
        cells = np.broadcast_to(slot.value, slot.shape).astype(stored_as(slot.kind))
        lanes = 1 if slot.is_large else self.layout.width
        return self._constants(cells.reshape(-1).view(np.int64).repeat(lanes).tolist())
