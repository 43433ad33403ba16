"""One subscription's state, and the stepping of it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from streams.binding import Binding
from streams.errors import GraphError, RunError
from streams.faults import Faults
from streams.feedback import ENDINGS
from streams.fields import Role
from streams.interpreter import Interpreted
from streams.layout import Layout
from streams.python_steps import Batched, Logged, Mailed
from streams.randomness import Random, seeded
from streams.recorder import Recorder
from streams.segments import Fused, Segment
from streams.state import State, by_lane
from streams.step import Batch, Step
from streams.tap import Tap
from streams.wiring import UPSTREAM, Wiring, is_compiled, is_python, nobody_writes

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
        self.state = State(layout, batch.run, Faults())
        self.t, self.finishing = 0, False
        self._upstream = upstream
        self._held: dict[str, np.ndarray] = {}  # declared fields that no compiled stage uses
        self._added: dict[str, np.ndarray] = {}  # what Rx operators have added in this step
        self._inputs = [name for name, port in wiring.ports.items() if port.position == UPSTREAM]
        self._resets = any(node.defines("reset") for _, node in wiring.bindings())
        self._endings = [name for name in ENDINGS if name in wiring.ports]
        self._ending_columns = [
            self.state.column(name) if wiring.ports[name].kind is bool else None
            for name in self._endings
        ]
        # An Rx operator may end the loop at any step, and the loop must then have the last event.
        self.has_rx_operators = any(map(is_python, wiring.nodes))
        self._starting: np.ndarray | None = np.ones(len(batch.run), bool)
        self._next_sweep = 4096
        self._threads = resources.enter_context(ThreadPoolExecutor(batch.workers))
        self._final = self.view(len(wiring.nodes))
        self._seed_streams()
        self.whole: Fused | None = None
        """Set when nothing in the graph needs Python, so that time moves inside the kernel."""
        fusible = all(is_compiled(node) or isinstance(node, Tap) for node in wiring.nodes)
        if fusible and not (batch.debug or upstream):
            self.whole = self._fuse_whole(steps)
        self._segments = [(self.whole, [])] if self.whole else self._split()
        self._take_inputs()
        self._check([segment.start() for segment, _ in self._segments])

    def _seed_streams(self) -> None:
        for _, stage in self.wiring.bindings():
            for member in stage.walk():
                if isinstance(member, Binding) and isinstance(member.part, Random):
                    for name, words in seeded(self.batch.seed, member.key, self.batch.run).items():
                        self.state.write(f"{member.key}.{name}", words)

    def _fuse_whole(self, steps: int) -> Fused:
        nodes: list[Any] = [
            Recorder(node, self.wiring.visible(at), self.state, steps)
            if isinstance(node, Tap)
            else node
            for at, node in enumerate(self.wiring.nodes)
        ]
        endings = [self.state.layout.places[name] for name in self._endings]
        whole = Fused(nodes, self.state, self._threads, self.batch.workers, endings)
        self._logs = [(r, self.resources.enter_context(r.tap.open())) for r in whole.recorders]
        for recorder, write in self._logs:
            self.resources.callback(recorder.flush, write)
        return whole

    def _split(self) -> list[tuple[Any, list[Any]]]:
        """Segments, each with the inputs that an Rx operator must have added before it."""
        segments: list[tuple[Segment, list[Any]]] = []
        for compiled, group in groupby(enumerate(self.wiring.nodes), lambda at: is_compiled(at[1])):
            nodes: dict[int, Any] = dict(group)
            if compiled and not self.batch.debug:
                fused = Fused(list(nodes.values()), self.state, self._threads, self.batch.workers)
                segments.append((fused, self._required(*nodes.values())))
                continue
            for position, node in nodes.items():
                if isinstance(node, Binding):
                    stage = Interpreted(node, self.state) if compiled else Batched(node, self)
                    segments.append((stage, self._required(node)))
                else:
                    kind = Logged if isinstance(node, Tap) else Mailed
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

    def event(self, view: View | None = None) -> Step:
        """The step in progress as seen at `view`, or else the step last finished."""
        offered, held = view or self._final
        values = (
            {name: self._held[name] for name in held} | self._added if held or self._added else {}
        )
        t = self._upstream.t if self._upstream else self.t - (view is None)
        return Step(t, self.batch, values, self._upstream, self.state.snapshot(), offered)

    def find(self, name: str) -> np.ndarray | None:
        """A field's present value, if it has one."""
        if name in self.state.layout.places:
            return self.state.snapshot().read(name)
        if name in self.wiring.expected and name not in self._added:
            slot = self.wiring.expected[name]
            return np.full((len(self.batch.run), *slot.shape), slot.value or 0, slot.kind)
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
        self._take_inputs()
        self.advance(self.t + 1)

    def _take_inputs(self) -> None:
        for name in self._inputs if self._upstream else ():
            self.assign(name, self._upstream[name])  # type: ignore[index]

    def advance(self, stop: int) -> None:
        """Takes at least one step, and none past `stop`."""
        stop = min(stop, self._next_sweep)
        if self.whole:
            self._begin_episodes()
            for recorder, _ in self._logs:
                stop = min(stop, recorder.horizon)
            failed = self.whole.advance(self.t, stop)
            self.t = stop
            for recorder, write in self._logs:
                recorder.reached(stop, write)
            self._check((failed,))
        else:
            self._step()
            while self.t < stop and not self.has_rx_operators:
                self._step()
        if self.t == self._next_sweep:
            self._next_sweep *= 2
            self.sweep()

    def restart(self) -> None:
        """Begins a new episode in every run, now."""
        self._starting = np.ones(len(self.batch.run), bool)
        self._begin_episodes()

    def _begin_episodes(self) -> None:
        if self._starting is not None:
            starting, self._starting = self._starting, None
            self._check([segment.reset(self.t, starting) for segment, _ in self._segments])

    def _step(self) -> None:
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
            if segment.step(t):
                self._check((True,))
        self.t = t + 1
        if self._resets and (self._endings or self._added or self._upstream):
            for column in self._ending_columns:
                if column is None or 1 in column.tobytes():  # the quickest `any` of a few flags
                    break
            else:
                if not (self._added or self._upstream):
                    return
            flags = [flag for name in ENDINGS if (flag := self._ending(name)) is not None]
            if flags and np.count_nonzero(ended := reduce(np.logical_or, flags)):
                self._starting = ended.astype(bool)

    def _ending(self, name: str) -> np.ndarray | None:
        if name in self._endings:
            column = self._ending_columns[self._endings.index(name)]
            return self.find(name) if column is None else column
        if self._upstream and name in self._upstream:
            return self._upstream[name]
        return self._added.get(name)

    def sweep(self) -> None:
        """Looks for divergence in tables and private state: at the end, and at powers of two."""
        failed = False
        for slot in self.wiring.slots():
            place = self.state.layout.places.get(slot.key)
            if place and slot.writable and slot.kind is float:
                cells = by_lane(self.state.cells, place)
                bad = ~np.isfinite(cells) if np.isfinite(slot.value) else np.isnan(cells)
                if bad.any() and not np.isnan(slot.value):
                    runs = bad.reshape(-1, place.cells).any(axis=1)[: len(self.batch.run)]
                    failed |= self.state.flag(runs, self.t - 1, self.state.faults.decayed(slot))
        self._check((failed,))

    def _check(self, failed: Any) -> None:
        if not any(failed) or self.batch.on_failure == "flag":
            return
        failures = self.state.snapshot().failures()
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
