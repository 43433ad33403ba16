"""One subscription's state, and the stepping of it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np

from streams.errors import GraphError, RunError
from streams.fields import Role
from streams.graph.binding import Binding
from streams.graph.faults import FAILED, STUCK, SUSPECT, Faults, diverges, swept
from streams.graph.feedback import ENDINGS
from streams.graph.layout import Layout, Place
from streams.graph.wiring import UPSTREAM, Wiring, is_compiled, is_python, nobody_writes
from streams.numerics.randomness import Random, seeded
from streams.runtime.interpreter import InterpretedSegment
from streams.runtime.kernel_segment import KernelSegment, Segment
from streams.runtime.log_buffers import LogBuffer, Outlet
from streams.runtime.python_segments import BatchSegment, LogSegment, RxSegment
from streams.runtime.state import State
from streams.step import Batch, Step
from streams.tap import Tap

View = tuple[dict[str, Any], list[str]]
"""The fields that an event shows at some position: those in memory, and those held in Python."""


class Simulation:
    """Steps a wired graph. Whatever it opens is closed with `resources`."""

    def __init__(
        self,
        wiring: Wiring,
        layout: Layout,
        batch: Batch,
        resources: ExitStack,
        upstream: Step | None = None,
        steps: int = 0,
    ) -> None:
        self.wiring, self.batch, self.resources = wiring, batch, resources
        self.state = State(layout, batch.run, Faults(), steps)
        self.t, self.finishing = 0, False
        self._upstream = upstream
        self._held: dict[str, np.ndarray] = {}  # declared fields that no compiled stage uses
        self._added: dict[str, np.ndarray] = {}  # what Rx operators have added in this step
        self._inputs = [name for name, port in wiring.ports.items() if port.position == UPSTREAM]
        # An Rx operator may end the loop at any step, and the loop must then have the last event.
        self.has_rx_operators = any(map(is_python, wiring.nodes))
        resets = any(node.defines("reset") for _, node in wiring.bindings())
        flags = {n: self.state.column(n) for n, port in wiring.ports.items() if port.kind is bool}
        possible = [n for n in ENDINGS if n in wiring.ports or upstream or self.has_rx_operators]
        self._endings = [(name, flags.get(name)) for name in possible if resets]
        self._starting: np.ndarray | None = np.ones(len(batch.run), bool)
        self._next_sweep, self._suspect = 4096, False
        self._threads = resources.enter_context(ThreadPoolExecutor(batch.workers))
        self._final = self.view(len(wiring.nodes))
        self._seed_streams()
        self.unopened: list[Outlet] = []
        self.can_fuse = not (batch.debug or upstream)
        """Whether a kernel can keep the time, as a log inside it needs."""
        fusible = all(is_compiled(node) or isinstance(node, Tap) for node in wiring.nodes)
        self._whole = self._fuse_whole(steps) if fusible and self.can_fuse else None
        self._segments = [(self._whole, [])] if self._whole else self._split()
        self._take_inputs()
        for segment, _ in self._segments:
            self._check(segment.start())
        self._open_logs()

    def _open_logs(self) -> None:
        while self.unopened:
            self.unopened.pop(0).open(self.resources)

    def _seed_streams(self) -> None:
        for _, stage in self.wiring.bindings():
            for member in stage.walk():
                if isinstance(member, Binding) and isinstance(member.part, Random):
                    for name, words in seeded(self.batch.seed, member.key, self.batch.run).items():
                        self.state.write(f"{member.key}.{name}", words)

    def fuse(self, nodes: Sequence[Any], endings: Sequence[Place] = ()) -> KernelSegment:
        return KernelSegment(nodes, self.state, self._threads, self.batch.workers, endings)

    def _fuse_whole(self, steps: int) -> KernelSegment:
        """When nothing in the graph needs Python, time moves inside the kernel."""
        nodes: list[Any] = list(self.wiring.nodes)
        for at, node in enumerate(nodes):
            if isinstance(node, Tap):
                names = self.wiring.logged(node, at)
                nodes[at] = LogBuffer(node, names, self.state, steps)
                self.unopened.append(nodes[at])
        endings = [self.state.places[name] for name in ENDINGS if name in self.wiring.ports]
        return self.fuse(nodes, endings)

    def _split(self) -> list[tuple[Any, list[Any]]]:
        """Segments, each with the inputs that an Rx operator must have added before it."""
        segments: list[tuple[Segment, list[Any]]] = []
        for compiled, group in groupby(enumerate(self.wiring.nodes), lambda at: is_compiled(at[1])):
            nodes: dict[int, Any] = dict(group)
            if compiled and not self.batch.debug:
                segments.append((self.fuse(list(nodes.values())), self._required(*nodes.values())))
                continue
            for position, node in nodes.items():
                if isinstance(node, Binding):
                    stage = (
                        InterpretedSegment(node, self.state, self.batch.on_failure == "flag")
                        if compiled
                        else BatchSegment(node, self)
                    )
                    segments.append((stage, self._required(node)))
                else:
                    kind = LogSegment if isinstance(node, Tap) else RxSegment
                    segments.append((kind(node, position, self), []))
        return segments

    def _required(self, *stages: Binding) -> list[Any]:
        return [
            (stage, slot)
            for stage in stages
            for slot in stage.slots()
            if slot.key in self.wiring.expected and slot.value is None
        ]

    def view(self, position: int) -> View:
        visible, places = self.wiring.visible(position), self.state.layout.places
        return {n: None for n in visible if n in places}, [n for n in visible if n not in places]

    def event(self, view: View, t: int) -> Step:
        """Step `t`, as seen at `view`."""
        offered, held = view
        values = (
            {name: self._held[name] for name in held} | self._added if held or self._added else {}
        )
        t = self._upstream.t if self._upstream else t
        return Step(t, self.batch, values, self._upstream, self.state.snapshot(), offered)

    def find(self, name: str) -> np.ndarray | None:
        """A field's present value, if it has one."""
        if name in self.state.layout.places:
            return self.state.snapshot().read(name)
        if name in self.wiring.expected and name not in self._added:
            slot = self.wiring.expected[name]
            return np.full((len(self.batch.run), *slot.shape), slot.start, slot.kind)
        return self._held.get(name, self._added.get(name))

    def assign(self, name: str, value: np.ndarray) -> None:
        if name not in self.wiring.ports:
            self._added[name] = value
        if name in self.state.layout.places:
            self.state.write(name, value)
        elif name in self.wiring.ports:
            self._held[name] = value

    def follow(self, upstream: Step) -> None:
        """Takes one step on an event from outside."""
        self._upstream = upstream
        if self._starting is not None:
            # As in a loop, `reset` finds the episode's first `x` in `next_x`, and not its outcome.
            for name in self._inputs:
                now = name.removeprefix("next_")
                if now != name and now in upstream and upstream[now].dtype == upstream[name].dtype:
                    self.assign(name, upstream[now])
            self._begin_episodes()
        self._take_inputs()
        self.advance(self.t + 1)

    def _take_inputs(self) -> None:
        for name in self._inputs if self._upstream else ():
            self.assign(name, self._upstream[name])  # type: ignore[index]

    def advance(self, stop: int, budget: int = 1) -> float:
        """Does about `budget` steps' work, and goes no further than `stop`.

        Returns the runs' mean number of steps. `t` is the least, and no event is due between.
        """
        stop = min(stop, self._next_sweep)
        if self._whole:
            self._begin_episodes()
            done, status = self._whole.advance(self.t, stop, budget)
            self._check(status)
            if not self._whole.is_level:
                return done
            self.t = int(done)
        else:
            stop = min(stop, self.t + budget)
            self._step()
            while self.t < stop and not self.has_rx_operators:
                self._step()
        if self.t == self._next_sweep:
            self._next_sweep *= 2
            self._sweep()
        return self.t

    def restart(self) -> None:
        """Begins a new episode in every run, now."""
        self._starting = np.ones(len(self.batch.run), bool)
        self._begin_episodes()

    def progress(self) -> tuple[Any, ...]:
        """A copy of all that a graph of compiled stages has changed since it began."""
        return self.state.cells.copy(), self.t, self._starting, self._next_sweep

    def resume(self, progress: tuple[Any, ...]) -> None:
        """Goes on from the `progress` of another simulation of the same graph and runs."""
        self.state.release()
        self.state.cells[...], self.t, self._starting, self._next_sweep = progress

    def _begin_episodes(self) -> None:
        if self._starting is not None:
            starting, self._starting = self._starting, None
            for segment, _ in self._segments:
                self._check(segment.reset(self.t, starting))

    def _step(self) -> None:
        if self._starting is not None:
            self._begin_episodes()
        if self._added:
            for name in self._added.keys() & self.state.layout.places.keys():
                if (slot := self.wiring.expected.get(name)) and slot.value is not None:
                    self.state.write(name, np.full_like(self._added[name], slot.value, slot.kind))
            self._added = {}
        t = self.t
        for segment, required in self._segments:
            for stage, slot in required:
                if slot.key not in self._added:
                    known = [*self.wiring.ports, *self._added]
                    raise GraphError(nobody_writes(stage, slot, known, in_loop=True))
            if status := segment.step(t):
                self._check(status)
        self.t = t + 1
        if self.unopened:
            self._open_logs()
        for name, column in self._endings:
            flags = self._ending(name) if column is None else column
            if flags is not None and 1 in flags.tobytes():  # the quickest `any` of a few flags
                ended = flags.astype(bool)
                self._starting = ended if self._starting is None else ended | self._starting

    def _ending(self, name: str) -> np.ndarray | None:
        if name in self.wiring.ports:
            flags = self.find(name)
        elif self._upstream and name in self._upstream:
            flags = self._upstream[name]
        else:
            flags = self._added.get(name)
        return None if flags is None else flags.astype(bool)

    def expect_one_event(self) -> None:
        """Then one sweep is cheaper than a look after every kernel."""
        self.state.shared[-1] = self._suspect = True

    def finished(self) -> Step:
        """The event of the step last finished, once no run is hiding a divergence."""
        if self._suspect:
            self._sweep()
        return self.event(self._final, self.t - 1)

    def _sweep(self) -> None:
        """Only at set steps, never where a slice of time happens to end, so that it repeats."""
        state, status, self._suspect = self.state, 0, bool(self.state.shared[-1])
        for _, stage in self.wiring.bindings():
            for slot in swept(stage) if is_compiled(stage) else ():
                failed = diverges(slot, state.snapshot().read(slot.key))
                status |= state.flag(failed, self.t - 1, state.faults.decayed(slot))
        self._check(status)

    def _check(self, status: int) -> None:
        if status >= STUCK:
            raise RunError(f"{self.state.faults.reason(status // STUCK)}. It may never end.")
        if status & SUSPECT:
            self._suspect = True
        if not status & FAILED or self.batch.on_failure == "flag":
            return
        if not (failures := self.state.snapshot().failures()):
            return
        run, reason = next(iter(failures.items()))
        index = int(np.flatnonzero(self.batch.run == run)[0])
        settings = ", ".join(
            f"{slot.key}={slot.value[index] if slot.value.ndim else slot.value}"
            for slot in self.wiring.slots()
            if slot.role is Role.PARAMETER
        )
        others = f" {len(failures) - 1} more failed too." if len(failures) > 1 else ""
        raise RunError(
            f"Run {run} failed: {reason}. Its settings: {settings or 'none'}.{others}", failures
        )
